// Choosing a class. Panel 0 is that of all classes. Names only ever go into textContent.

const classTable = byId("class-table");
const heat = document.querySelector(".heat");
const nameOf = (index) => chooser.options[index].textContent;
const entry = (name, text) => Object.assign(document.createElement(name), { textContent: text });
const LINK = "#class=";

function showMetrics(panel) {
  const notes = panel.notes.map(([term, value]) => {
    const pair = document.createElement("div"); // so that no line ends between the two
    pair.append(entry("dt", term), entry("dd", value));
    return pair;
  });
  byId("chosen-ap").textContent = panel.ap;
  byId("notes").replaceChildren(...notes);
  all("#errors tbody tr").forEach((row, n) => {
    const [count, misses, cost, share] = panel.errors[n];
    row.cells[1].textContent = count;
    row.cells[2].textContent = misses;
    row.querySelector("b").textContent = cost;
    row.querySelector("i").style.setProperty("--share", share);
  });
  byId("reason").textContent = panel.reason ?? "";
}

function showPairs({ pairs = [] }) {
  const rows = pairs.map((cells) => {
    const row = document.createElement("tr");
    row.append(...cells.map((text) => entry("td", text)));
    row.cells[0].className = row.cells[1].className = "text name";
    return row;
  });
  document.querySelector("#pairs tbody").replaceChildren(...rows);
  document.querySelector("#pairs .scroll").hidden = !rows.length;
  document.querySelector("#pairs .nothing").hidden = rows.length > 0;
}

// Marks the class's row and column, and scrolls the matrix, but not the page, to where they cross.
function showInMatrix(index) {
  for (const cell of all(".heat .crossed")) cell.classList.remove("crossed");
  const row = heat.querySelector(`tr[data-class="${index}"]`);
  byId("among-others").hidden = !index || Boolean(row);
  const frame = heat.parentElement;
  if (!row) return frame.scrollTo(0, 0);
  const column = [...heat.rows].map((other) => other.cells[row.rowIndex]);
  for (const cell of [...row.cells, ...column]) cell.classList.add("crossed");
  const [own, corner] = [row.cells[row.rowIndex], heat.rows[0].cells[0]];
  frame.scrollTo(
    own.offsetLeft - (frame.clientWidth + corner.offsetWidth - own.offsetWidth) / 2,
    own.offsetTop - (frame.clientHeight + corner.offsetHeight - own.offsetHeight) / 2,
  );
}

function showInComparison(index) {
  for (const row of all("#comparison tr[data-class]")) {
    row.classList.toggle("current", Number(row.dataset.class) === index);
  }
  centre(document.querySelector("#comparison tbody .current"));
}

function showMistakes(index) {
  for (const shelf of all(".shelf")) {
    for (const tile of shelf.querySelectorAll("figure")) {
      tile.hidden = index ? Number(tile.dataset.panel) !== index : !("overall" in tile.dataset);
    }
    shelf.querySelector(".nothing").hidden = Boolean(shelf.querySelector("figure:not([hidden])"));
  }
}

// However many classes there are, the table is one stop for Tab.
function makeTabStop(button) {
  classTable.querySelector("[tabindex='0']")?.setAttribute("tabindex", -1);
  button.tabIndex = 0;
}

function choose(index) {
  chooser.selectedIndex = index;
  for (const label of all(".chosen")) label.textContent = nameOf(index);
  for (const row of all("tr[data-panel]")) {
    const [current, button] = [Number(row.dataset.panel) === index, row.querySelector("button")];
    row.classList.toggle("current", current);
    button.setAttribute("aria-pressed", current);
    button.tabIndex = current ? 0 : -1;
  }
  byId("pooled").hidden = index > 0 || panels.length <= 2;
  showMetrics(panels[index]);
  showMistakes(index);
  showPairs(panels[index]);
  showInMatrix(index);
  showInComparison(index);
  resetCutOff(panels[index].curve);
  drawCurves();
}

// Scrolls a long table to a row, and leaves the page where it is.
function centre(row) {
  const frame = row?.closest(".scroll");
  if (row) frame.scrollTop = row.offsetTop - frame.clientHeight / 2;
}

const revealRow = () => centre(classTable.querySelector("tbody .current"));

// The table is as tall as the cards beside it, so a choice can move its footer over the chosen row.
function uncover(row) {
  const covered = row.getBoundingClientRect().bottom - classTable.tFoot.getBoundingClientRect().top;
  if (covered > 0 && !classTable.tFoot.contains(row)) classTable.parentElement.scrollTop += covered;
}

// A choice must show: goes to the curves, unless enough of something that it changed is in view.
function revealChoice() {
  const below = document.querySelector(".bar").offsetHeight;
  const isInView = (part) => {
    const { top, bottom, height } = part.getBoundingClientRect();
    const seen = Math.min(bottom, innerHeight) - Math.max(top, below);
    return height > 0 && seen >= Math.min(0.8 * height, innerHeight / 2);
  };
  const changed = all("#curves .charts, #cut-off, #errors, #comparison, .shelf, #matrix, #pairs");
  if (!changed.some(isInView)) byId("curves").scrollIntoView();
}

function writeLink() {
  const index = chooser.selectedIndex;
  const hash = index ? LINK + encodeURIComponent(nameOf(index)) : "";
  try {
    history.replaceState(null, "", location.href.split("#")[0] + hash);
  } catch {} // a page inside a notebook's frame has no address to change
}

// Returns the panel that the address names, or else that of all classes.
function readLink() {
  if (!location.hash.startsWith(LINK)) return 0;
  const name = new URLSearchParams(location.hash.slice(1).replaceAll("+", "%2B")).get("class");
  return Math.max([...chooser.options].findLastIndex((option) => option.textContent === name), 0);
}

chooser.addEventListener("change", () => {
  choose(chooser.selectedIndex);
  writeLink();
  revealRow();
  revealChoice();
});
classTable.addEventListener("click", (event) => {
  const row = event.target.closest("tr[data-panel]");
  if (!row) return;
  choose(Number(row.dataset.panel));
  uncover(row);
  writeLink();
  revealChoice();
});
classTable.addEventListener("keydown", (event) => {
  const steps = { ArrowUp: -1, ArrowDown: 1, PageUp: -10, PageDown: 10, Home: -1e9, End: 1e9 };
  const buttons = all("tr[data-panel] button");
  const at = buttons.indexOf(event.target);
  if (at < 0 || !(event.key in steps)) return;
  event.preventDefault();
  const isAround = at === buttons.length - 1 && event.key === "ArrowDown"; // from "All classes"
  const next = buttons[isAround ? 0 : Math.min(Math.max(at + steps[event.key], 0), buttons.length - 1)];
  makeTabStop(next);
  next.focus();
});
addEventListener("hashchange", () => {
  // A link to a section has done its scrolling by now, and must not cost the address its class.
  if (location.hash && !location.hash.startsWith(LINK)) return chooser.selectedIndex && writeLink();
  choose(readLink());
  revealRow();
  if (chooser.selectedIndex) revealChoice();
});
// Names can be long and cells many, so a cell of the heat map gets its tooltip when it is needed.
heat.tBodies[0].addEventListener("pointerover", ({ target }) => {
  if (!target.matches("td")) return;
  const called = heat.rows[0].cells[target.cellIndex].textContent;
  const truth = target.parentElement.cells[0].textContent;
  target.title = `${truth}, detected as ${called}: ${target.textContent || 0}`;
});

document.documentElement.classList.add("live");
choose(readLink());
revealRow();
// After a reload the browser returns to where the reader was.
const isFresh = performance.getEntriesByType("navigation")[0]?.type === "navigate";
if (chooser.selectedIndex && isFresh) revealChoice();
addEventListener("resize", drawCurves);
