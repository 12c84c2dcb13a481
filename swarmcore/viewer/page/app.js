// The whole viewer, whatever carries its messages: `send` takes commands, `receive` frames.
import { Charts, explain } from "./charts.js";
import { h, iconButton, setIcon, worded } from "./dom.js";
import { Form } from "./form.js";
import { Gallery } from "./gallery.js";
import { replayPanel } from "./replay.js";
import { Scene } from "./scene.js";
import { unpack } from "./wire.js";

const SPEEDS = [1, 2, 5, 10, 20, 30, 60, 120, 500, null];
const CHART_REST = 150; // ms between redraws while playing
const KEYS = [
  ["Space", "play, pause"],
  [". ,", "step on, step back"],
  ["[ ]", "slower, faster"],
  ["R", "reset"],
  ["Arrows + − 0", "pan, zoom, fit"],
  ["Enter Esc", "inspect, let go"],
  ["S T", "save, theme"],
];

export class App {
  constructor(parent, send) {
    Object.assign(this, { send, status: {}, chartedAt: 0, frames: 0, onName: () => {} });
    this.onTheme = () => {};
    this.form = new Form(send, () => this.redraw());
    this.scene = new Scene(
      () => this.redraw(),
      (place) => send({ do: "select", ...place }),
    );
    this.charts = new Charts();
    this.gallery = new Gallery(send);
    parent.append(this.build());
    this.system = matchMedia("(prefers-color-scheme: dark)");
    this.system.onchange = () => this.chosenTheme || this.setTheme(this.system.matches);
    this.system.onchange();
    this.resizing = new ResizeObserver(() => this.redraw());
    this.resizing.observe(this.scene.root);
  }

  build() {
    const command = (name) => () => this.send({ do: name });
    const slider = (label, max, oninput) =>
      h("input", { type: "range", "aria-label": label, min: 0, max, oninput });
    this.home = iconButton("home", "All worlds", "G", command("gallery"));
    this.name = h("h1", {}, "swarmcore");
    this.play = iconButton("play", "Play", "Space", () => this.toggle());
    this.play.classList.add("primary");
    this.step = iconButton("step", "Step", ".", command("step"));
    this.back = iconButton("back", "Step back", ",", () => this.stepBack());
    const cancel = h("button", { type: "button", onclick: command("cancel") }, "Cancel");
    this.work = h("span");
    const working = [h("progress"), this.work, cancel];
    this.busy = h("div", { class: "busy", role: "status", hidden: true }, ...working);
    this.speed = slider("Speed", SPEEDS.length - 1, () => this.changeSpeed(0));
    this.speedText = h("span", { class: "speed" });
    this.clock = h("div", { class: "clock running" });
    this.timeline = slider("Time", 0, () => this.send({ do: "seek", frame: +this.timeline.value }));
    this.timeline.className = "timeline";
    this.problem = h("div", { class: "problem", role: "alert", hidden: true });
    this.setup = h("aside", { class: "setup", "aria-label": "Set-up" }, this.form.root);
    this.agentName = h("span");
    this.agentState = h("dl");
    const letGo = iconButton("close", "Let go", "Esc", command("select"));
    const agentTitle = h("h2", {}, this.agentName, letGo);
    this.agent = h("section", { class: "agent", hidden: true }, agentTitle, this.agentState);
    this.lines = h("pre", { tabindex: 0 });
    this.said = h("section", { class: "said", hidden: true }, h("h2", {}, "Said"), this.lines);
    const keys = KEYS.flatMap(([key, does]) => [h("dt", {}, key), h("dd", {}, does)]);
    const help = h("details", {}, h("summary", {}, "Keys"), h("dl", {}, ...keys));
    const reset = iconButton("reset", "Reset", "R", command("reset"));
    const group = (...children) => h("div", { class: "group running" }, ...children);
    const header = h(
      "header",
      {},
      this.home,
      this.name,
      group(this.play, this.back, this.step, reset),
      group(this.speed, this.speedText),
      this.clock,
      group(
        iconButton("fit", "Fit", "0", () => this.scene.fit()),
        iconButton("save", "Save a picture", "S", () => this.save()),
      ),
      iconButton("theme", "Light or dark", "T", () => this.chooseTheme(!this.dark)),
    );
    const readings = [this.agent, this.said, this.charts.root, help];
    const panels = h(
      "div",
      { class: "panels running" },
      this.setup,
      h("main", {}, this.scene.root, this.timeline, this.busy),
      h("aside", { class: "readings", "aria-label": "Readings" }, ...readings),
    );
    this.home.hidden = true;
    const parts = [header, this.problem, panels, this.gallery.root];
    // After a click, Space is to play, and not to press that button again.
    const onclick = ({ detail, target }) =>
      detail && target.closest("button, summary") && this.scene.root.focus({ preventScroll: true });
    return (this.root = h("div", { class: "app", "data-mode": "waiting", onclick }, ...parts));
  }

  get theme() {
    return this.about.themes[this.dark ? "dark" : "light"];
  }

  setTheme(dark) {
    this.dark = dark;
    this.root.dataset.theme = dark ? "dark" : "light";
    if (this.about?.mode === "gallery") this.gallery.draw(this.theme);
    this.redraw();
  }

  /** From now on, in place of the system's. */
  chooseTheme(dark) {
    this.chosenTheme = true;
    this.setTheme(dark);
    this.onTheme(dark);
  }

  // Frames

  receive(buffer) {
    const { about, picture, status, preview } = unpack(buffer);
    if (about) this.introduce(about);
    if (about && String(picture.bounds) !== String(this.scene.picture?.bounds)) this.scene.fit();
    if (preview) this.gallery.add(preview, this.theme);
    this.scene.show(picture);
    this.status = status;
    this.owing = true;
    this.redraw();
  }

  introduce(about) {
    if (about.name !== this.about?.name) this.scene.fit();
    this.about = about;
    this.root.dataset.mode = about.mode;
    this.name.textContent = about.name ?? "swarmcore";
    this.onName(about.name);
    this.home.hidden = !about.home || about.mode === "gallery";
    this.gallery.root.hidden = about.mode !== "gallery";
    this.timeline.hidden = about.mode !== "replay";
    this.timeline.max = about.last ?? 0;
    if (about.mode === "gallery") this.gallery.list(about, this.theme);
    this.back.hidden = !(about.mode === "replay" || about.steps_back);
    if (about.mode === "replay") this.setup.replaceChildren(replayPanel(about.recording));
    if (about.mode === "live") this.form.show(about);
  }

  /** A hidden tab gets no animation frames, so it asks for no more of the server's. */
  redraw() {
    this.pending ??= requestAnimationFrame(() => {
      this.pending = null;
      if (!this.about) return;
      if (this.owing) {
        this.owing = false;
        this.root.dataset.frames = ++this.frames;
        this.send({ do: "drawn" });
      }
      const { gl } = this.scene.painter;
      const noWebGL = { title: "This browser has no WebGL 2. Turn it on, or use swarmcore render." };
      const refusal = this.about.mode === "live" ? this.form.refusal(this.status) : null;
      this.showProblem(this.ended ?? refusal ?? this.status.problem ?? (gl ? null : noWebGL));
      if (this.about.mode === "gallery") return;
      this.showStatus();
      this.scene.draw(this.theme, this.status.agent?.spot);
    });
  }

  showStatus() {
    const { playing, ended, speed, time, steps, agents, agent, frame, said = [] } = this.status;
    setIcon(this.play, playing ? "pause" : "play", playing ? "Pause" : "Play", "Space");
    this.play.disabled = this.step.disabled = Boolean(ended || this.ended);
    this.back.disabled = Boolean(this.ended) || !(frame ?? steps);
    this.busy.hidden = !this.status.busy || Boolean(this.ended);
    const backTo = this.status.back_to;
    this.work.textContent = backTo == null ? "Setting up…" : `Going back to step ${worded(backTo)}…`;
    if (!this.speed.matches(":active")) this.speed.value = SPEEDS.indexOf(speed);
    if (!this.timeline.matches(":active")) this.timeline.value = frame ?? 0;
    this.speedText.textContent = speed ? `${speed} ${this.about.unit}` : "full speed";
    this.speed.setAttribute("aria-valuetext", this.speedText.textContent);
    const readings = Object.entries({ step: steps, time, agents }).filter(([, v]) => v != null);
    this.clock.replaceChildren(
      ended ? h("span", { class: "ended" }, "ended") : "",
      ...readings.map(([name, v]) => h("span", {}, `${name} `, h("b", { class: name }, worded(v)))),
    );
    this.agent.hidden = !agent;
    if (agent) {
      const gone = agent.last_seen != null;
      const absence = gone ? " is gone" : agent.state.length ? "" : " is not here";
      this.agentName.textContent = `Agent ${agent.id}${absence}`;
      const state = agent.state.filter(([name]) => name !== "id");
      if (gone) state.unshift(["last seen", `at time ${worded(agent.last_seen)}`]);
      const rows = state.flatMap(([name, value]) => [h("dt", {}, name), h("dd", {}, value)]);
      this.agentState.replaceChildren(...rows);
    }
    this.said.hidden = !said.length;
    if (this.lines.textContent !== said.join("\n")) {
      this.lines.textContent = said.join("\n");
      this.lines.scrollTop = this.lines.scrollHeight;
    }
    const charts = this.status.charts ?? this.about.charts;
    if (charts && time != null) {
      const unit = time === steps && /^steps?$/.test(charts.time.unit) ? "" : charts.time.unit;
      explain(this.clock.querySelector(".time").parentNode, { ...charts.time, unit });
    }
    if (charts && !(playing && performance.now() - this.chartedAt < CHART_REST)) {
      this.chartedAt = performance.now();
      const { values } = this.status;
      this.charts.draw(charts, this.theme, values && time, values);
    }
  }

  showProblem(problem) {
    const text = JSON.stringify(problem);
    if (text === this.problemText) return;
    this.problemText = text;
    this.problem.hidden = !problem;
    const { title = "", detail } = problem ?? {};
    this.problem.replaceChildren(h("b", {}, title), detail ? h("pre", {}, detail) : "");
  }

  disconnected(title = "The viewer has closed. Start it again, and open its new URL.") {
    this.ended = { title };
    this.status = { ...this.status, playing: false };
    this.showProblem(this.ended);
    this.redraw();
  }

  dispose() {
    this.system.onchange = null;
    this.resizing.disconnect();
    for (const scene of [this.scene, this.gallery.scene]) {
      scene?.painter.gl?.getExtension("WEBGL_lose_context")?.loseContext();
    }
  }

  reconnected() {
    this.ended = null;
    this.showProblem(null);
    this.redraw();
  }

  // Commands

  toggle() {
    this.send({ do: this.status.playing ? "pause" : "play" });
  }

  stepBack() {
    if (!this.back.hidden) this.send({ do: "step", back: true });
  }

  changeSpeed(notches) {
    this.speed.value = +this.speed.value + notches;
    this.send({ do: "speed", speed: SPEEDS[this.speed.value] });
  }

  save() {
    const download = `${this.about.name}-${this.status.steps ?? this.status.time}.png`;
    this.scene.draw(this.theme, this.status.agent?.spot);
    this.scene.copyTo(h("canvas")).toBlob((blob) => {
      const href = URL.createObjectURL(blob);
      h("a", { href, download }).click();
      setTimeout(() => URL.revokeObjectURL(href), 10000);
    });
  }

  key(event) {
    const { target, key } = event;
    const { scene, send } = this;
    if (!this.about || event.ctrlKey || event.metaKey || event.altKey) return;
    // A control keeps the keys that it has a use for.
    if (target.matches("input:not([type=range]), textarea, select")) return;
    if (target.matches("button, summary") && (key === " " || key === "Enter")) return;
    if (target.matches("input, pre") && key.startsWith("Arrow")) return;
    if (this.about.mode === "gallery" && key.toLowerCase() !== "t") return;
    const action = {
      " ": () => this.toggle(),
      ".": () => send({ do: "step" }),
      ",": () => this.stepBack(),
      "[": () => this.changeSpeed(-1),
      "]": () => this.changeSpeed(1),
      "+": () => scene.zoom(1.4),
      "=": () => scene.zoom(1.4),
      "-": () => scene.zoom(1 / 1.4),
      0: () => scene.fit(),
      r: () => send({ do: "reset" }),
      s: () => this.save(),
      t: () => this.chooseTheme(!this.dark),
      g: () => this.about.home && send({ do: "gallery" }),
      arrowleft: () => scene.pan(60, 0),
      arrowright: () => scene.pan(-60, 0),
      arrowup: () => scene.pan(0, 60),
      arrowdown: () => scene.pan(0, -60),
      enter: () => scene.pick(0, 0, Math.max(scene.width, scene.height)),
      escape: () => send({ do: "select" }),
    }[key.toLowerCase()];
    if (!action) return;
    event.preventDefault();
    action();
  }
}
