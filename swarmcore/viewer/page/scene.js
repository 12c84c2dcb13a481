// The picture, with a camera that the mouse, fingers and keys move.
import { cleared, h } from "./dom.js";
import { Painter } from "./layers.js";
import { drawLegends, drawRing, drawTexts, layOutLegends } from "./overlay.js";

export class Scene {
  /** `onChange` asks for a redraw; `onPick` gets a point of the world, and how near is near. */
  constructor(onChange = () => {}, onPick = () => {}) {
    Object.assign(this, { onChange, onPick, picture: null, moved: false });
    this.below = h("canvas");
    this.above = h("canvas");
    const label = "The world. Arrows pan, plus and minus zoom, Enter inspects the central agent.";
    const attributes = { class: "scene", tabindex: 0, role: "application", "aria-label": label };
    this.root = h("div", attributes, this.below, this.above);
    this.painter = new Painter(this.below, onChange);
    this.camera = { x: 0, y: 0, scale: 1 };
    this.listen();
  }

  /** A layer that is only a key is one from the last picture. */
  show(picture) {
    const known = new Map(this.picture?.layers.map((layer) => [layer.key, layer]));
    const layers = picture.layers.map((layer) => (layer.type ? layer : known.get(layer.key)));
    this.picture = { ...picture, layers };
  }

  draw(theme, spot, width = this.root.clientWidth, height = this.root.clientHeight) {
    if (!this.picture || !width || !height) return;
    Object.assign(this, { width, height });
    const pen = cleared(this.above, width, height);
    const legends = layOutLegends(pen, this.picture.legends, width);
    const [left, bottom, right, top] = this.picture.bounds;
    const room = Math.max(height - legends.height, 1);
    this.fitted = 0.95 * Math.min(width / (right - left || 1), room / (top - bottom || 1));
    if (!this.moved) {
      const y = (bottom + top - legends.height / this.fitted) / 2;
      this.camera = { x: (left + right) / 2, y, scale: this.fitted };
    }
    const { x, y, scale } = this.camera;
    const toScreen = (a, b) => [width / 2 + (a - x) * scale, height / 2 - (b - y) * scale];
    this.painter.draw(this.picture, this.camera, theme, width, height);
    drawTexts(pen, this.picture.layers, theme, scale, toScreen);
    if (spot) drawRing(pen, toScreen(...spot), (spot[2] * scale) / 2, theme);
    drawLegends(pen, legends, theme, width, height);
  }

  /** Call it straight after draw(): WebGL forgets its picture once that is on the screen. */
  copyTo(canvas) {
    [canvas.width, canvas.height] = [this.above.width, this.above.height];
    for (const part of [this.below, this.above]) canvas.getContext("2d").drawImage(part, 0, 0);
    return canvas;
  }

  fit() {
    this.moved = false;
    this.onChange();
  }

  pan(right, down) {
    this.camera.x -= right / this.camera.scale;
    this.camera.y += down / this.camera.scale;
    this.moved = true;
    this.onChange();
  }

  /** About a point that is given in pixels from the centre. */
  zoom(factor, right = 0, down = 0) {
    if (!this.fitted) return;
    this.pan(-right, -down);
    const scale = this.camera.scale * factor;
    this.camera.scale = Math.min(Math.max(scale, this.fitted / 8), this.fitted * 1e4);
    this.pan(right, down);
  }

  pick(right, down, pixels) {
    const { x, y, scale } = this.camera;
    this.onPick({ x: x + right / scale, y: y - down / scale, slack: pixels / scale });
  }

  listen() {
    const on = (name, listener) => this.root.addEventListener(name, listener, { passive: false });
    const place = (event) => {
      const box = this.root.getBoundingClientRect();
      return [event.clientX - box.x - box.width / 2, event.clientY - box.y - box.height / 2];
    };
    const apart = (a, b) => Math.hypot(a[0] - b[0], a[1] - b[1]);
    const pointers = new Map();
    let dragged = false;
    on("pointerdown", (event) => {
      if (event.button) return;
      this.root.setPointerCapture(event.pointerId);
      dragged = pointers.set(event.pointerId, place(event)).size > 1;
    });
    on("pointermove", (event) => {
      const [from, to] = [pointers.get(event.pointerId), place(event)];
      if (!from || !(dragged ||= apart(from, to) > 4)) return;
      pointers.set(event.pointerId, to);
      const other = [...pointers.values()].find((each) => each !== to);
      if (other) this.zoom(apart(to, other) / apart(from, other) || 1, ...other);
      else this.pan(to[0] - from[0], to[1] - from[1]);
    });
    on("pointerup", (event) => {
      if (pointers.delete(event.pointerId) && !dragged) this.pick(...place(event), 8);
    });
    on("pointercancel", (event) => pointers.delete(event.pointerId));
    on("wheel", (event) => {
      event.preventDefault();
      const pixels = event.deltaY * (event.deltaMode ? 30 : event.ctrlKey ? 5 : 1);
      this.zoom(Math.exp(-pixels / 500), ...place(event));
    });
  }
}
