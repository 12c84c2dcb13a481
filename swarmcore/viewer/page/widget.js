// The notebook widget: the app, over anywidget's channel. notebook.py supplies STYLE.
import { App } from "./app.js";
import { h } from "./dom.js";

export default {
  render({ model, el }) {
    const view = Math.random().toString(36).slice(2);
    const send = (message) => model.send({ ...message, view });
    const host = el.appendChild(h("div"));
    host.dataset.lmSuppressShortcuts = "true"; // or JupyterLab would take our keys
    const shadow = host.attachShadow({ mode: "open" });
    shadow.append(h("style", {}, STYLE));
    const app = new App(shadow, send);
    app.root.classList.add("embedded");
    app.root.addEventListener("keydown", (event) => {
      app.key(event);
      event.stopPropagation();
    });
    const receive = (message, [data]) => {
      if (message.view !== view) return;
      app.receive(data.buffer.slice(data.byteOffset, data.byteOffset + data.byteLength));
    };
    model.on("msg:custom", receive);
    send({ do: "join" });
    return () => {
      model.off("msg:custom", receive);
      send({ do: "leave" });
      app.dispose();
    };
  },
};
