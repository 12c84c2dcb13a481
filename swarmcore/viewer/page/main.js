// The page: the app, over a WebSocket.
import { App } from "./app.js";

const socket = new WebSocket(new URL("socket", location.href.replace(/^http/, "ws")));
socket.binaryType = "arraybuffer";
const app = new App(document.body, (message) => {
  if (socket.readyState === WebSocket.OPEN) socket.send(JSON.stringify(message));
});
app.onName = (name) => {
  document.title = name ? `${name} · swarmcore` : "swarmcore";
  // The browser's Back and Forward go between the gallery and its worlds.
  if (!app.about.home || history.state?.world === (name ?? null)) return;
  history[history.state ? "pushState" : "replaceState"]({ world: name ?? null }, "");
};
addEventListener("popstate", ({ state }) => {
  if (state) app.send(state.world ? { do: "open", world: state.world } : { do: "gallery" });
});
socket.onmessage = (event) => app.receive(event.data);
socket.onclose = () => app.disconnected();
document.addEventListener("keydown", (event) => app.key(event));
addEventListener("beforeunload", (event) => app.form.hasEdits && !app.ended && event.preventDefault());

// A cookie outlasts the port, which is another each time. The browser's storage does not.
const theme = /(?:^|; )swarmcore-theme=(\w+)/.exec(document.cookie)?.[1];
if (theme) app.chooseTheme(theme === "dark");
app.onTheme = (dark) => {
  const kept = `max-age=${365 * 86400}; path=/; samesite=strict`;
  document.cookie = `swarmcore-theme=${dark ? "dark" : "light"}; ${kept}`;
};
