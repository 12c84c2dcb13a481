// A small chart for each metric, since their scales have nothing in common.
import { cleared, h, worded } from "./dom.js";

const [HEIGHT, PAD] = [46, 4];

/** Put the unit after a reading, and the description in its tooltip. */
export function explain(reading, { unit, description }) {
  if (unit) reading.append(" ", h("span", { class: "unit" }, unit));
  if (description) reading.title = description;
  return reading;
}

class Chart {
  constructor({ name, unit, description }) {
    this.value = h("b");
    this.canvas = h("canvas", { role: "img", "aria-label": `${name} over time` });
    const reading = explain(h("span", { class: "reading" }, this.value), { unit });
    const caption = h("figcaption", {}, h("span", {}, name), reading);
    this.root = h("figure", {}, caption, description && h("p", {}, description), this.canvas);
  }

  draw({ times, values }, [start, end], now, value, theme, width) {
    this.value.textContent = worded(value);
    const pen = cleared(this.canvas, width, HEIGHT);
    const finite = values.filter(Number.isFinite);
    if (!finite.length) return;
    const [low, high] = [Math.min(...finite), Math.max(...finite)];
    const [right, floor] = [width - 46, HEIGHT - PAD];
    const x = (time) => PAD + ((time - start) / (end - start || 1)) * (right - PAD);
    const y = (v) => floor - (high > low ? (v - low) / (high - low) : 0.5) * (floor - PAD);
    const [line, area] = [new Path2D(), new Path2D()];
    values.forEach((each, k) => {
      if (!Number.isFinite(each)) return;
      const [first, last] = [k - 1, k + 1].map((other) => !Number.isFinite(values[other]));
      line[first ? "moveTo" : "lineTo"](x(times[k]), y(each));
      if (first && last) line.lineTo(x(times[k]) + 0.1, y(each)); // a dot, between two gaps
      if (first) area.moveTo(x(times[k]), HEIGHT);
      area.lineTo(x(times[k]), y(each));
      if (last) area.lineTo(x(times[k]), HEIGHT);
    });
    Object.assign(pen, { fillStyle: theme.accent, strokeStyle: theme.accent, lineWidth: 1.5 });
    pen.lineJoin = pen.lineCap = "round";
    pen.stroke(line);
    pen.beginPath();
    pen.arc(x(now), y(value), 3, 0, 2 * Math.PI);
    pen.fill();
    pen.globalAlpha = 0.12;
    pen.fill(area);
    Object.assign(pen, { globalAlpha: 0.6, fillStyle: theme.ink, textAlign: "right" });
    pen.font = "10px system-ui, sans-serif";
    if (high > low) {
      pen.fillText(worded(high), width, 10, 40);
      pen.fillText(worded(low), width, HEIGHT - 2, 40);
    }
    pen.globalAlpha = 1;
  }
}

export class Charts {
  constructor() {
    this.span = h("small");
    this.notes = h("p", { class: "notes" });
    this.list = h("div");
    const title = h("h2", {}, "Metrics", this.span);
    this.root = h("section", { class: "charts" }, title, this.notes, this.list);
  }

  /** A replay gives the time and the values of its frame; a live run is at the last sample. */
  draw({ time, series, notes }, theme, now = undefined, values = undefined) {
    const labels = JSON.stringify(series.map((each) => [each.name, each.unit, each.description]));
    if (labels !== this.labels) {
      this.labels = labels;
      this.charts = series.map((each) => new Chart(each));
      this.list.replaceChildren(...this.charts.map((chart) => chart.root));
    }
    this.root.hidden = !series.length;
    if (!series.length) return;
    const [start, end] = [Math.min(...series.map(({ times }) => times[0])), series[0].times.at(-1)];
    this.span.textContent = `time ${worded(start)} to ${worded(end)} ${time.unit}`.trim();
    this.span.title = time.description;
    this.notes.textContent = notes.join(" ");
    const width = this.list.clientWidth;
    series.forEach((each, k) => {
      const value = values ? (values[k] ?? NaN) : each.values.at(-1);
      this.charts[k].draw(each, [start, end], now ?? end, value, theme, width);
    });
  }
}
