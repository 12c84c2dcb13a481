// The page: the app, over a WebSocket.
import { App } from "./app.js";

const socket = new WebSocket(new URL("socket", location.href.replace(/^http/, "ws")));
socket.binaryType = "arraybuffer";
const app = new App(document.body, (message) => {
  if (socket.readyState === WebSocket.OPEN) socket.send(JSON.stringify(message));
});
app.onName = (name) => (document.title = name ? `${name} · swarmcore` : "swarmcore");
socket.onmessage = (event) => app.receive(event.data);
socket.onclose = () => app.disconnected();
document.addEventListener("keydown", (event) => app.key(event));
