// The curves of one panel, and the score cut-off that the reader moves along them.

const byId = (id) => document.getElementById(id);
const all = (selector) => [...document.querySelectorAll(selector)];
const panels = JSON.parse(byId("panels").textContent);
const chooser = byId("chooser");
const slider = byId("threshold");
const MOST_FAINT_CURVES = 30;

// The slider runs from the lowest score to the highest, and a curve the other way.
const mirrored = (index) => Number(slider.max) - index;

// Takes more digits where two would round up to a likely target: 89.997 must not read 90.00.
function percent(value) {
  if (!Number.isFinite(value)) return "-";
  let digits = 2;
  const overstates = (text) => Number(text) > value && /\.[05]0+$/.test(text);
  while (digits < 12 && overstates(value.toFixed(digits))) digits += 1;
  const isHalf = value % 0.5 === 0.125; // it goes to even, as in Python
  return (isHalf ? value - 0.005 : value).toFixed(digits);
}

function pointsOf({ objects, tp, fp, score }) {
  return tp.map((hits, n) => ({
    score: score?.[n],
    tp: hits,
    fp: fp[n],
    fn: objects - hits,
    precision: (100 * hits) / (hits + fp[n]),
    recall: (100 * hits) / objects,
    f1: (200 * hits) / (hits + fp[n] + objects),
  }));
}

function precisionByRecall(curve) {
  const line = pointsOf(curve).map((point) => [point.recall, point.precision]);
  return line.length && curve.objects ? [[0, line[0][1]], ...line] : [];
}

function drawPrecision(panel) {
  const chart = new Chart(byId("pr-chart"), "Recall", 0, 100);
  const line = precisionByRecall(panel.curve);
  const faint = panel === panels[0] && !panel.curveB && panels.length <= MOST_FAINT_CURVES + 1;
  byId("faint").hidden = !faint;
  if (faint) {
    for (const other of panels.slice(1)) chart.line(precisionByRecall(other.curve), "line faint");
  }
  if (panel.curveB) chart.line(precisionByRecall(panel.curveB), "line b");
  if (line.length) chart.line([[0, 0], ...line, [line.at(-1)[0], 0]], "area");
  else chart.say(panel.curve.objects ? "No detections to score" : "No objects to find");
  chart.line(line, "line precision");
  return chart;
}

// Returns the index of the point that a typed value asks for, or -1, and what to say about it.
// Targets are met as `voc-eval thresholds` meets them.
function seek(curve, metric, wanted) {
  const points = pointsOf(curve);
  if (Number.isNaN(wanted)) return [-1, "Type a number."];
  if (metric === "score") {
    const index = points.findLastIndex((point) => point.score >= wanted);
    if (index < 0) return [-1, `No true or false positive has a score of ${wanted} or more.`];
    const isExact =
      curve.whole ||
      index === points.length - 1 ||
      points[index].score === wanted ||
      (curve.hundredths && wanted >= 0 && wanted <= 1 && Math.round(wanted * 100) / 100 === wanted);
    if (isExact) return [index, `These are the values for scores of ${wanted} or more.`];
    return [index, `The page has no point for ${wanted}, so the next higher score is shown.`];
  }
  if (wanted <= 0 || wanted > 100) return [-1, "Type a percentage above 0 and up to 100."];
  const other = metric === "precision" ? "recall" : "precision";
  const among = curve.whole || curve.targets ? "" : " among this page's points";
  const met = points.filter((point) => point.tp && point[metric] >= wanted);
  if (!met.length) return [-1, `No threshold${among} reaches a ${metric} of ${wanted}%.`];
  const best = met.reduce((a, b) => ((b[other] - a[other] || b.tp - a.tp) > 0 ? b : a));
  return [points.indexOf(best), `The best ${other}${among} with a ${metric} of ${wanted}% or more.`];
}

function forgetTyped(kept) {
  for (const field of all("#typed input")) if (field !== kept) field.value = "";
  byId("answer").textContent = "";
}

function drawCurves() {
  const panel = panels[chooser.selectedIndex];
  const points = pointsOf(panel.curve);
  const scores = points.map((point) => point.score);
  const [low, high] = [scores.at(-1) ?? 0, scores[0] ?? 1];
  const range = low >= 0 && high <= 1 ? [0, 1] : [low, high];
  const byRecall = drawPrecision(panel);
  const byScore = new Chart(byId("score-chart"), "Score threshold", ...range);
  const rates = ["precision", "recall", "f1"];
  for (const rate of rates) byScore.line(points.map((p) => [p.score, p[rate]]), `line ${rate}`);
  const [marker, markers] = [byRecall.dot("precision"), rates.map((rate) => byScore.dot(rate))];

  function cutAt(index) {
    const point = points[index] ?? {};
    marker(point.recall, point.precision);
    rates.forEach((rate, n) => markers[n](point.score, point[rate]));
    if (!points[index]) return;
    slider.value = mirrored(index);
    slider.setAttribute("aria-valuetext", point.score);
    byId("at-score").textContent = point.score; // in full: a rounded one keeps other detections
    for (const rate of rates) byId(`at-${rate}`).textContent = percent(point[rate]);
    for (const count of ["tp", "fp", "fn"]) {
      byId(`at-${count}`).textContent = point[count].toLocaleString("en");
    }
    byId("best").setAttribute("aria-pressed", index === panel.curve.best);
  }

  function moveTo(index) {
    forgetTyped();
    cutAt(index);
  }

  byRecall.onPoint(panel.curve.objects ? points.map((point) => point.recall) : [], moveTo);
  byScore.onPoint(scores, moveTo);
  slider.oninput = () => moveTo(mirrored(slider.valueAsNumber));
  // A slider jumps to any finger that touches it, so on a touch screen its track takes the events.
  onTapOrDrag(byId("track"), ({ target, clientX }) => {
    if (target === slider) return;
    const { left, width } = slider.getBoundingClientRect();
    slider.value = Math.round(((clientX - left) / width) * slider.max);
    slider.oninput();
  });
  byId("best").onclick = () => moveTo(panel.curve.best);
  byId("typed").onchange = ({ target }) => {
    forgetTyped(target);
    if (!target.value && !target.validity.badInput) return;
    const [index, answer] = seek(panel.curve, target.name, target.valueAsNumber);
    byId("answer").textContent = index < 0 ? `${answer} The threshold has not changed.` : answer;
    if (index >= 0) cutAt(index);
  };
  cutAt(mirrored(slider.valueAsNumber));
}

function resetCutOff({ score, best }) {
  forgetTyped();
  byId("cut-off").hidden = !score.length;
  byId("best").hidden = best === null;
  byId("at-score").style.setProperty("--digits", Math.max(0, ...score.map((s) => `${s}`.length)));
  slider.max = Math.max(score.length - 1, 0);
  slider.value = best === null ? 0 : mirrored(best);
}
