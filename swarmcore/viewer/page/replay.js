// The panel that says which run a replay shows, how it ended, and what was not recorded.
import { h } from "./dom.js";

const LONGEST_FACT = 40; // characters; a longer value is folded away

function factRows([name, value]) {
  if (value.length <= LONGEST_FACT) return [h("dt", {}, name), h("dd", {}, value)];
  return [h("details", {}, h("summary", {}, name), h("pre", { tabindex: 0 }, value))];
}

export function replayPanel({ change, folder, ending, whole, facts, missing, params }) {
  const part = (title, ...children) => h("section", {}, h("h2", {}, title), ...children);
  const list = (pairs) => h("dl", {}, ...pairs.flatMap(factRows));
  return h(
    "div",
    { class: "recording" },
    part(
      "Recording",
      change && h("p", { class: "changed", role: "status" }, change),
      h("p", {}, folder),
      h("p", { class: whole ? false : "cut-short" }, ending),
      list(facts),
    ),
    missing.length && part("Not recorded", h("ul", {}, ...missing.map((m) => h("li", {}, m)))),
    params.length && part("Parameters", list(params)),
  );
}
