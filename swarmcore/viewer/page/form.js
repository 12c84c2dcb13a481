// The seed, the cast and the parameters. Values travel as text, which the server reads and checks.
// What has been typed stays, through any reset, until it is applied or undone.
import { h } from "./dom.js";

const LARGEST_UPLOAD = 8e6; // bytes

const section = (title, ...rows) =>
  rows.length && h("section", {}, title && h("h2", {}, title), ...rows);

export class Form {
  /** `onChange` asks for a redraw. */
  constructor(send, onChange) {
    Object.assign(this, { send, onChange, controls: new Map(), sent: null, ownProblem: null });
    this.worlds = new Map(); // for each, the texts that were typed, by their controls' keys
    const onsubmit = (event) => {
      event.preventDefault();
      this.apply();
    };
    this.root = h("form", { onsubmit });
  }

  get hasEdits() {
    return [...this.worlds.values()].some((edits) => edits.size);
  }

  show(about) {
    if (!this.worlds.has(about.name)) this.worlds.set(about.name, new Map());
    if (about.name !== this.name) this.sent = this.ownProblem = null;
    [this.name, this.edits] = [about.name, this.worlds.get(about.name)];
    if (this.sent && about.applied === this.sent.mark) {
      for (const [key, text] of this.sent.texts) if (this.edits.get(key) === text) this.edits.delete(key);
      this.sent = null;
    }
    const focused = this.root.getRootNode().activeElement;
    const wasOpen = [...this.root.querySelectorAll("details[open]")].map((each) => each.dataset.key);
    const scrolled = this.root.parentNode?.scrollTop;
    this.controls = new Map();
    this.root.replaceChildren(...this.sections(about).filter(Boolean));
    for (const each of this.root.querySelectorAll("details")) {
      each.open = wasOpen.includes(each.dataset.key) || Boolean(each.querySelector(".changed"));
    }
    this.root.parentNode.scrollTop = scrolled;
    const again = this.controls.get(focused?.dataset?.key);
    again?.focus({ preventScroll: true });
    again?.setSelectionRange?.(focused.selectionStart, focused.selectionEnd);
    this.mark();
  }

  sections({ editable, summary, seed, cast, params, command }) {
    const help = !editable && "The program that made this simulation sets the rest.";
    const locked = !editable;
    const row = (field) => this.row("params", { ...field, locked: locked || field.locked }, !locked);
    const grouped = params.filter(({ groups }) => groups.length);
    const button = (text, onclick) => h("button", { type: "button", onclick }, text);
    this.undo = button("Undo", () => this.undoEdits());
    this.undo.title = "Put back the values of this run";
    const copy = button("Copy", () => navigator.clipboard.writeText(command));
    const noCommand = h("p", {}, "No command line can hold this run's world, agents or values.");
    const repeat = command ? [h("pre", {}, command), copy] : [noCommand];
    const commandLine = editable && section("To repeat this run", ...repeat);
    commandLine?.classList?.add("command");
    return [
      section("", h("p", {}, summary), this.row("seed", { name: "seed", text: seed, help })),
      section("Agents", ...cast.map(([name, n]) => this.row("agents", { name, text: `${n}`, locked }))),
      ...grouped.flatMap((whole) => [
        ...whole.groups.map(([title, fields]) => section(title, ...fields.map(row))),
        section("", h("details", { "data-key": whole.name }, h("summary", {}, `${whole.name} as JSON`), row(whole))),
      ]),
      section("Parameters", ...params.filter((each) => !grouped.includes(each)).map(row)),
      commandLine,
      h(
        "div",
        { class: "actions" },
        h("button", { class: "primary" }, "Apply and reset"),
        button("New seed", () => this.reseed()),
        this.undo,
      ),
    ];
  }

  /** `part` is the part of the message that the value goes in. */
  row(part, { name, label = name, text, choices, type = "", help, locked = false, upload }, editable) {
    const key = `${part} ${name}`;
    const attributes = { name, title: type, disabled: locked, spellcheck: "false", "data-key": key };
    const shown = this.edits.get(key) ?? text;
    const isLong = (length) => upload || [text, shown].some((each) => each.length > length || /^[[{]|\n/.test(each));
    const wide = !choices && isLong(14);
    let input = h("input", { ...attributes, autocomplete: "off" });
    if (choices) input = h("select", attributes, ...choices.map((each) => h("option", {}, each)));
    else if (isLong(30)) input = h("textarea", { ...attributes, rows: upload || shown.length > 30 ? 3 : 1 });
    input.value = text;
    Object.assign(input, { messagePart: part, initial: input.value, value: shown });
    input.addEventListener("input", () => this.note(input));
    this.controls.set(key, input);
    this.note(input);
    const row = h("label", { class: wide && "wide" }, h("span", {}, label), input, help && h("small", {}, help));
    return upload && editable ? h("div", {}, row, this.uploader(input)) : row;
  }

  uploader(input) {
    const onchange = async ({ target }) => {
      const [file] = target.files;
      const tooLarge = file?.size > LARGEST_UPLOAD;
      this.ownProblem = tooLarge && { title: `${file.name} has over 8 MB; give it with --set` };
      if (file && !tooLarge) this.fill(this.controls.get(input.dataset.key), await file.text());
      target.value = "";
      this.onChange();
    };
    return h("input", { type: "file", class: "upload", "aria-label": `Upload ${input.name}`, onchange });
  }

  fill(input, text) {
    input.value = text;
    this.note(input);
  }

  note(input) {
    const changed = input.classList.toggle("changed", input.value !== input.initial);
    if (changed) this.edits.set(input.dataset.key, input.value);
    else this.edits.delete(input.dataset.key);
    this.onChange();
  }

  undoEdits() {
    for (const input of this.controls.values()) this.fill(input, input.initial);
    this.edits.clear();
    this.ownProblem = null;
  }

  reseed() {
    this.fill(this.controls.get("seed seed"), crypto.getRandomValues(new Uint32Array(1))[0]);
    this.apply();
  }

  apply() {
    const texts = new Map([...this.edits].filter(([key]) => this.controls.has(key)));
    const message = { do: "reset", mark: Math.random().toString(36).slice(2) };
    for (const [key, text] of texts) {
      const { messagePart: part, name } = this.controls.get(key);
      message[part] = part === "seed" ? text : { ...message[part], [name]: text };
    }
    [this.sent, this.ownProblem] = [{ mark: message.mark, texts }, null];
    this.send(message);
  }

  /** Why this tab's edits were refused, for as long as any of them is still there. */
  refusal({ refusal: latest }) {
    if (latest && latest.mark === this.sent?.mark) this.sent.refusal = latest; // another tab's may follow
    const refusal = this.sent?.refusal;
    const stands = refusal && (this.edits.size || !this.sent.texts.size);
    this.mark(stands ? refusal.title : null);
    return this.ownProblem || (stands ? refusal : null);
  }

  /** The fields that a message names, or else all that were sent, until they are edited again. */
  mark(message = null) {
    const sent = message === null ? [] : [...this.sent.texts.keys()].filter((key) => this.controls.has(key));
    const named = sent.filter((key) => {
      const { messagePart: part, name } = this.controls.get(key);
      return message.includes(part === "seed" ? "the seed" : `'${name}'`) || message.includes(`'${name}.`);
    });
    for (const [key, input] of this.controls) {
      const isBad = (named.length ? named : sent).includes(key) && input.value === this.sent.texts.get(key);
      input.setAttribute("aria-invalid", isBad);
    }
    this.undo.hidden = !this.edits.size;
  }
}
