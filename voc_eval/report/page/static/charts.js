// Line charts in SVG. The y axis is always a percentage.

const MARGIN = { left: 28, right: 10, top: 10, bottom: 36 };
const DRAG = 10; // pixels that a finger goes sideways before it drags

function shape(parent, name, attributes, text = "") {
  const element = document.createElementNS(parent.namespaceURI, name);
  for (const [key, value] of Object.entries(attributes)) element.setAttribute(key, value);
  element.textContent = text;
  return parent.appendChild(element);
}

// Round numbers that cover the range, about five of them.
function ticks(low, high) {
  const rough = high / 5 - low / 5 || Math.abs(low) || 1;
  const power = 10 ** Math.floor(Math.log10(rough));
  const step = power * [1, 2, 5, 10].find((factor) => factor * power >= rough * 0.999);
  const first = Math.floor(low / step);
  const steps = Math.min(Math.max(Math.ceil(high / step) - first, 1), 10);
  return Array.from({ length: steps + 1 }, (_, n) => (first + n) * step);
}

// A finger that comes down may be about to scroll the page, so it must first show its way.
function onTapOrDrag(element, point) {
  let start, dragging;
  element.onpointerdown = (event) => {
    [start, dragging] = [event, event.pointerType === "mouse"];
    if (dragging) point(event);
  };
  element.onpointermove = (event) => {
    if (!event.buttons || !start) return;
    const [across, down] = [event.clientX - start.clientX, event.clientY - start.clientY];
    dragging ||= Math.abs(across) > Math.max(DRAG, 2 * Math.abs(down));
    if (dragging) point(event);
  };
  element.onclick = point;
}

class Chart {
  constructor(svg, title, low, high) {
    const { width, height } = svg.getBoundingClientRect();
    const marks = ticks(low, high);
    const [right, bottom] = [width - MARGIN.right, height - MARGIN.bottom];
    const share = (value) => (value - marks[0]) / (marks.at(-1) - marks[0]) || 0;
    this.svg = svg;
    this.x = (value) => MARGIN.left + share(value) * (right - MARGIN.left);
    this.y = (value) => bottom - (value / 100) * (bottom - MARGIN.top);

    svg.replaceChildren();
    svg.setAttribute("viewBox", `0 0 ${width} ${height}`); // so that it scales onto paper
    for (const mark of marks) {
      const x = this.x(mark);
      shape(svg, "line", { class: "grid", x1: x, x2: x, y1: MARGIN.top, y2: bottom });
      shape(svg, "text", { x, y: bottom + 15 }, Number(mark.toPrecision(6)));
    }
    for (const mark of ticks(0, 100)) {
      const y = this.y(mark);
      shape(svg, "line", { class: "grid", x1: MARGIN.left, x2: right, y1: y, y2: y });
      shape(svg, "text", { class: "side", x: MARGIN.left - 6, y }, mark);
    }
    shape(svg, "text", { x: (MARGIN.left + right) / 2, y: height - 4 }, title);
  }

  // Points are [x, y]. Those that are undefined are left out.
  line(points, style) {
    const places = points
      .filter((point) => point.every(Number.isFinite))
      .map(([x, y]) => `${this.x(x).toFixed(1)},${this.y(y).toFixed(1)}`);
    shape(this.svg, "polyline", { class: style, points: places.join(" ") });
  }

  // Returns a function that moves the dot.
  dot(style) {
    const circle = shape(this.svg, "circle", { class: `dot ${style}`, r: 4 });
    return (x, y) => {
      const defined = Number.isFinite(x + y);
      circle.setAttribute("visibility", defined ? "visible" : "hidden");
      if (!defined) return;
      circle.setAttribute("cx", this.x(x));
      circle.setAttribute("cy", this.y(y));
    };
  }

  say(text) {
    const { width } = this.svg.viewBox.baseVal;
    shape(this.svg, "text", { x: (width + MARGIN.left) / 2, y: this.y(50) + 4 }, text);
  }

  // Calls back with the index of the x that is nearest to a click, a tap or a drag.
  onPoint(xs, callback) {
    const point = (event) => {
      const at = event.clientX - this.svg.getBoundingClientRect().left;
      const distances = xs.map((x) => Math.abs(this.x(x) - at));
      if (xs.length) callback(distances.indexOf(distances.reduce((a, b) => Math.min(a, b))));
    };
    onTapOrDrag(this.svg, point);
  }
}
