// One view's messages to and from a notebook's kernel, and whether the kernel is still there.
// comm.py is the other end. Seconds are counted by a timer, so a sleeping page loses none.

const QUIET_SECONDS = 2; // a kernel that plays sends something each second
const ANSWER_SECONDS = 4;
const RESTARTED = "The kernel has restarted or stopped. Run this cell again.";
const OFFLINE = "The connection to the kernel is lost. The viewer goes on when it is back.";
const SILENT =
  "The kernel does not answer. If it is busy with a cell, wait; if it has restarted, run this " +
  "cell again.";

export class Comm {
  /** `element` is the view's. Once it is out of the document, the kernel counts the view gone. */
  constructor(model, element, { onFrame, onLost, onBack }) {
    Object.assign(this, { model, element, onFrame, onLost, onBack });
    Object.assign(this, { playing: false, asked: false, quiet: 0, lost: null, closed: false });
    this.view = Math.random().toString(36).slice(2);
    this.listeners = {
      "msg:custom": (message, buffers) => this.receive(message, buffers),
      comm_live_update: () => this.end(), // JupyterLab's sign that the kernel has gone
    };
    for (const [name, listener] of Object.entries(this.listeners)) model.on(name, listener);
    this.timer = setInterval(() => this.tick(), 1000);
  }

  /** The kernel answers every command but these two. */
  send(message) {
    if (this.closed) return;
    if (!this.asked && !["drawn", "here"].includes(message.do)) {
      [this.asked, this.quiet] = [true, 0];
    }
    try {
      this.model.send({ ...message, view: this.view });
    } catch {
      this.lose(this.lost ?? SILENT);
    }
  }

  receive({ view, playing, pulse }, [data] = []) {
    if (view !== this.view || this.closed) return;
    Object.assign(this, { playing, asked: false, quiet: 0 });
    if (data) this.onFrame(data.buffer.slice(data.byteOffset, data.byteOffset + data.byteLength));
    if (this.lost) {
      this.lost = null;
      this.onBack();
      this.send({ do: "join" });
    } else if (pulse && this.element.isConnected) this.send({ do: "here" });
  }

  tick() {
    if (!this.element.isConnected) return;
    this.quiet += 1;
    const kernel = this.model.widget_manager?.kernel; // only JupyterLab has it
    if (kernel === null) this.lose(RESTARTED);
    else if ((kernel?.connectionStatus ?? "connected") !== "connected") this.lose(OFFLINE);
    else if (this.asked && this.quiet > ANSWER_SECONDS) {
      this.lose(SILENT);
      this.asked = false;
    } else if (!this.asked && (this.lost || (this.playing && this.quiet > QUIET_SECONDS))) {
      this.send({ do: "ping" });
    }
  }

  lose(reason) {
    if (reason !== this.lost) this.onLost((this.lost = reason));
  }

  end() {
    this.lose(RESTARTED);
    this.closed = true;
    clearInterval(this.timer);
  }

  close() {
    this.send({ do: "leave" });
    this.closed = true;
    clearInterval(this.timer);
    for (const [name, listener] of Object.entries(this.listeners)) this.model.off(name, listener);
  }
}
