// What is drawn over the layers with a 2-D pen: text, the chosen agent's ring, and the legends.
import { worded } from "./dom.js";

const FAMILY = "system-ui, sans-serif";
const [ROW, BAR, MARGIN] = [24, 110, 14];

export function drawTexts(pen, layers, theme, scale, toScreen) {
  pen.textBaseline = "middle";
  for (const { type, point, text, color, size, align } of layers) {
    if (type !== "text" || size * scale < 4) continue;
    pen.font = `${size * scale * 0.8}px ${FAMILY}`;
    pen.fillStyle = theme[color] ?? color;
    pen.textAlign = align;
    pen.fillText(text, ...toScreen(...point));
  }
}

export function drawRing(pen, [x, y], radius, theme) {
  for (const [color, width] of [[theme.floor, 5], [theme.ink, 2]]) {
    pen.beginPath();
    pen.arc(x, y, radius + 5, 0, 2 * Math.PI);
    [pen.strokeStyle, pen.lineWidth] = [color, width];
    pen.stroke();
  }
}

function piecesOf({ label, palette, low, high, names }) {
  const pieces = label ? [{ text: label, faint: true }] : [];
  if (names.length) return [...pieces, ...names.map((text, k) => ({ text, dot: palette[k] }))];
  return [...pieces, { text: worded(low) }, { bar: palette }, { text: worded(high) }];
}

/** Lay legends out in rows, as words are. Returns the pieces, and the height that they need. */
export function layOutLegends(pen, legends, width) {
  pen.font = `12px ${FAMILY}`;
  const placed = [];
  let [x, row] = [MARGIN, 0];
  for (const pieces of legends.map(piecesOf)) {
    for (const piece of pieces) {
      piece.width = (piece.bar ? BAR : pen.measureText(piece.text).width) + (piece.dot ? 20 : 8);
    }
    let needed = pieces.reduce((sum, piece) => sum + piece.width, 0);
    for (const piece of pieces) {
      if (x > MARGIN && x + Math.max(needed, piece.width) > width) [x, row] = [MARGIN, row + 1];
      placed.push({ ...piece, x, row });
      [x, needed] = [x + piece.width, 0];
    }
    x += 22;
  }
  return { placed, height: placed.length ? (row + 1) * ROW + 10 : 0 };
}

export function drawLegends(pen, { placed, height }, theme, width, bottom) {
  const paint = (color) => (pen.fillStyle = theme[color] ?? color);
  paint("floor");
  pen.fillRect(0, bottom - height, width, height);
  pen.font = `12px ${FAMILY}`;
  [pen.textAlign, pen.textBaseline] = ["left", "middle"];
  for (const { text, faint, dot, bar, x, row } of placed) {
    const y = bottom - height + 5 + (row + 0.5) * ROW;
    for (let k = 0; bar && k < BAR; k++) {
      paint(bar[Math.floor((k * bar.length) / BAR)]);
      pen.fillRect(Math.round(x) + k, y - 4, 1, 8);
    }
    if (dot) {
      paint(dot);
      pen.beginPath();
      pen.arc(x + 5, y, 5, 0, 2 * Math.PI);
      pen.fill();
      [pen.strokeStyle, pen.lineWidth] = [theme.faint, 1];
      if (dot === "floor") pen.stroke(); // the legend's own background
    }
    paint("ink");
    pen.globalAlpha = faint ? 0.65 : 1;
    if (text) pen.fillText(text, x + (dot ? 14 : 0), y);
    pen.globalAlpha = 1;
  }
}
