// A small chart for each metric, since their scales have nothing in common.
import { cleared, h, worded } from "./dom.js";

const [HEIGHT, PAD] = [46, 4];

class Chart {
  constructor(name) {
    this.value = h("b");
    this.canvas = h("canvas", { role: "img", "aria-label": `${name} over time` });
    const caption = h("figcaption", {}, h("span", {}, name), this.value);
    this.root = h("figure", {}, caption, this.canvas);
  }

  draw(times, values, now, value, theme, width) {
    this.value.textContent = worded(value);
    const pen = cleared(this.canvas, width, HEIGHT);
    const finite = values.filter(Number.isFinite);
    if (!finite.length) return;
    const [low, high] = [Math.min(...finite), Math.max(...finite)];
    const [right, floor] = [width - 46, HEIGHT - PAD];
    const x = (time) => PAD + ((time - times[0]) / (times.at(-1) - times[0] || 1)) * (right - PAD);
    const y = (v) => floor - (high > low ? (v - low) / (high - low) : 0.5) * (floor - PAD);
    const [line, area] = [new Path2D(), new Path2D()];
    values.forEach((each, k) => {
      if (!Number.isFinite(each)) return;
      const [first, last] = [k - 1, k + 1].map((other) => !Number.isFinite(values[other]));
      line[first ? "moveTo" : "lineTo"](x(times[k]), y(each));
      if (first) area.moveTo(x(times[k]), HEIGHT);
      area.lineTo(x(times[k]), y(each));
      if (last) area.lineTo(x(times[k]), HEIGHT);
    });
    Object.assign(pen, { fillStyle: theme.accent, strokeStyle: theme.accent, lineWidth: 1.5 });
    pen.lineJoin = "round";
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
    this.list = h("div");
    this.root = h("section", { class: "charts" }, h("h2", {}, "Metrics", this.span), this.list);
  }

  /** A replay gives the time and the values of its frame; a live run is at the last sample. */
  draw({ times, series }, theme, now = times.at(-1), values = undefined) {
    const names = JSON.stringify(series.map(([name]) => name));
    if (names !== this.names) {
      this.names = names;
      this.charts = series.map(([name]) => new Chart(name));
      this.list.replaceChildren(...this.charts.map((chart) => chart.root));
    }
    this.root.hidden = !series.length;
    this.span.textContent = `time ${worded(times[0])} to ${worded(times.at(-1))}`;
    const width = this.list.clientWidth;
    series.forEach(([, samples], k) => {
      const value = values ? (values[k] ?? NaN) : samples.at(-1);
      this.charts[k].draw(times, samples, now, value, theme, width);
    });
  }
}
