// Building elements. Text only ever becomes text nodes, so a model's words are never markup.

export function h(tag, attributes = {}, ...children) {
  const element = document.createElement(tag);
  for (const [name, value] of Object.entries(attributes)) {
    if (typeof value === "function") element.addEventListener(name.slice(2), value);
    else if (value !== false) element.setAttribute(name, value === true ? "" : value);
  }
  element.append(...children.filter(Boolean));
  return element;
}

const ICONS = {
  play: "M7 4.5v15l12-7.5z",
  pause: "M8 5v14M16 5v14",
  step: "M6 5.5v13l9-6.5zM19 5v14",
  back: "M18 5.5v13L9 12zM5 5v14",
  reset: "M4 4v5h5M4.5 9a8 8 0 1 1-.3 5",
  fit: "M4 9V4h5M15 4h5v5M20 15v5h-5M9 20H4v-5",
  save: "M12 4v11M7 11l5 5 5-5M5 20h14",
  theme: "M20 14a8 8 0 1 1-10-10 6.5 6.5 0 0 0 10 10z",
  home: "M4 4h6v6H4zM14 4h6v6h-6zM4 14h6v6H4zM14 14h6v6h-6z",
  close: "M6 6l12 12M18 6 6 18",
};

export function setIcon(button, name, label, key) {
  const make = (tag) => document.createElementNS("http://www.w3.org/2000/svg", tag);
  if (!button.firstChild) {
    button.appendChild(make("svg")).append(make("path"));
    button.firstChild.setAttribute("viewBox", "0 0 24 24");
  }
  button.firstChild.firstChild.setAttribute("d", ICONS[name]);
  button.setAttribute("aria-label", label);
  button.title = `${label} (${key})`;
}

export function iconButton(name, label, key, onclick) {
  const button = h("button", { type: "button", class: "icon", onclick });
  setIcon(button, name, label, key);
  return button;
}

const WHOLE = new Intl.NumberFormat("en", { maximumFractionDigits: 0 });

export function worded(value) {
  if (!Number.isFinite(value)) return "–";
  if (Math.abs(value) >= 1e12) return value.toExponential(2);
  if (Number.isInteger(value) || Math.abs(value) >= 1000) return WHOLE.format(value || 0); // not -0
  return String(Number(value.toPrecision(4)));
}

/** Give a canvas a pixel for each of the screen's, and a cleared context in CSS pixels. */
export function cleared(canvas, width, height) {
  const [across, down] = [width, height].map((side) => Math.round(side * devicePixelRatio));
  if (canvas.width !== across || canvas.height !== down) {
    [canvas.width, canvas.height] = [across, down];
  }
  const pen = canvas.getContext("2d");
  pen.setTransform(devicePixelRatio, 0, 0, devicePixelRatio, 0, 0);
  pen.clearRect(0, 0, width, height);
  return pen;
}
