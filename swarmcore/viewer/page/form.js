// The seed, the cast and the parameters. Values travel as text, which the server reads and checks.
import { h } from "./dom.js";

function control({ name, text, choices, type = "", locked = false }) {
  const attributes = { name, title: type, disabled: locked, spellcheck: "false" };
  let input = h("input", { ...attributes, autocomplete: "off" });
  if (choices) input = h("select", attributes, ...choices.map((each) => h("option", {}, each)));
  else if (text.length > 30 || text.includes("\n")) input = h("textarea", { ...attributes, rows: 3 });
  input.value = text;
  input.initial = input.value;
  return input;
}

function row(input, help) {
  const wide = input.tagName === "TEXTAREA" && "wide";
  return h("label", { class: wide }, h("span", {}, input.name), input, help && h("small", {}, help));
}

export function buildForm(about, send) {
  const locked = !about.editable;
  const seed = control({ name: "seed", text: about.seed });
  const cast = about.cast.map(([name, count]) => control({ name, text: String(count), locked }));
  const params = about.params.map((each) => control({ ...each, locked: locked || each.locked }));
  const changed = (input) => input.value !== input.initial;
  const texts = (inputs) => Object.fromEntries(inputs.map((input) => [input.name, input.value]));
  const apply = (event) => {
    event.preventDefault();
    const message = { do: "reset", seed: seed.value, params: texts(params.filter(changed)) };
    send(cast.some(changed) ? { ...message, agents: texts(cast) } : message);
  };
  const reseed = (event) => {
    seed.value = crypto.getRandomValues(new Uint32Array(1))[0];
    apply(event);
  };
  const mark = ({ target }) => target.classList.toggle("changed", changed(target));
  const section = (title, rows) => rows.length && h("section", {}, h("h2", {}, title), ...rows);
  return h(
    "form",
    { onsubmit: apply, oninput: mark },
    h(
      "section",
      {},
      h("p", {}, about.summary),
      row(seed, locked && "The program that made this simulation sets the rest."),
    ),
    section("Agents", cast.map((input) => row(input))),
    section("Parameters", params.map((input, k) => row(input, about.params[k].help))),
    h(
      "div",
      { class: "actions" },
      h("button", { class: "primary" }, "Apply and reset"),
      h("button", { type: "button", onclick: reseed }, "New seed"),
    ),
  );
}
