// The notebook widget: the app, over anywidget's channel. notebook.py supplies STYLE.
import { App } from "./app.js";
import { Comm } from "./comm.js";
import { h } from "./dom.js";

/** JupyterLab and VS Code name their themes on the body. Elsewhere the system's applies. */
function followNotebookTheme(app, signal) {
  const follow = () => {
    const { jpThemeLight, vscodeThemeKind } = document.body.dataset;
    if (vscodeThemeKind) app.setTheme(!vscodeThemeKind.endsWith("light"));
    else if (jpThemeLight) app.setTheme(jpThemeLight === "false");
  };
  const observer = new MutationObserver(follow);
  const attributeFilter = ["data-jp-theme-light", "data-vscode-theme-kind"];
  observer.observe(document.body, { attributeFilter });
  signal.addEventListener("abort", () => observer.disconnect());
  // The app has just followed the system, and the notebook's theme comes before that.
  matchMedia("(prefers-color-scheme: dark)").addEventListener("change", follow, { signal });
  follow();
}

/** The wheel is the notebook's, except from a click in the widget until one outside it. */
function shareWheel({ classList }, host, signal) {
  const options = { capture: true, passive: true, signal };
  const note = (event) => classList.toggle("inactive", !event.composedPath().includes(host));
  classList.add("inactive");
  for (const name of ["click", "focusin"]) document.addEventListener(name, note, options);
  const withhold = (event) => classList.contains("inactive") && event.stopPropagation();
  host.shadowRoot.addEventListener("wheel", withhold, options);
}

export default {
  render({ model, el }) {
    const host = el.appendChild(h("div"));
    host.dataset.lmSuppressShortcuts = "true"; // or JupyterLab would take our keys
    const shadow = host.attachShadow({ mode: "open" });
    shadow.append(h("style", {}, STYLE));
    const comm = new Comm(model, host, {
      onFrame: (frame) => app.receive(frame),
      onLost: (reason) => app.disconnected(reason),
      onBack: () => app.reconnected(),
    });
    const app = new App(shadow, (message) => comm.send(message));
    app.root.classList.add("embedded");
    app.root.addEventListener("keydown", (event) => {
      app.key(event);
      event.stopPropagation();
    });
    const removal = new AbortController();
    followNotebookTheme(app, removal.signal);
    shareWheel(app.root, host, removal.signal);
    comm.send({ do: "join" });
    return () => {
      removal.abort();
      comm.close();
      app.dispose();
    };
  },
};
