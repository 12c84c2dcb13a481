"""A session's views in a notebook: which are still there, and stopping Play when none is.

A view says when it leaves, unless its page was closed or reloaded. So while the run plays, each
view gets a pulse once a second, and answers it. `page/comm.js` is the other end.
"""

import sys
import threading
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from swarmcore.viewer.live import SimulationSource
from swarmcore.viewer.session import Session, Tab

Send = Callable[[dict[str, Any], list[bytes]], object]

PULSE = 1.0  # seconds
MOST_MISSED = 10  # unanswered pulses, after which a view counts as gone
MOST_VIEWS = 8  # each holds a picture


@dataclass
class View:
    tab: Tab
    missed: int = 0


class Views:
    """The views of every widget that shows one session. A widget is known by its `send`."""

    def __init__(self, session: Session) -> None:
        self.session = session
        self._widgets: set[Send] = set()
        self._views: dict[tuple[Send, str], View] = {}
        self._lock = threading.RLock()
        self._closed = threading.Event()
        self._reading = True  # a kernel may leave answers unread while a cell runs
        ipython = sys.modules.get("IPython")
        self._shell = ipython.get_ipython() if ipython else None
        if self._shell:
            self._shell.events.register("pre_run_cell", self._cell_starts)
            self._shell.events.register("post_run_cell", self._cell_ends)
        threading.Thread(target=self._pulse, name="swarmcore widget", daemon=True).start()

    @property
    def closed(self) -> bool:
        return self._closed.is_set()

    def add_widget(self, send: Send) -> None:
        self._widgets.add(send)
        self._stop_playing()

    def remove_widget(self, send: Send) -> None:
        """The session closes with its last widget."""
        with self._lock:
            if send not in self._widgets:
                return
            self._widgets.remove(send)
            for key in [key for key in self._views if key[0] == send]:
                self._leave(key)
        if self._widgets:
            self._stop_if_unseen()
            return
        self._closed.set()
        if self._shell:
            self._shell.events.unregister("pre_run_cell", self._cell_starts)
            self._shell.events.unregister("post_run_cell", self._cell_ends)
        self.session.close()

    def receive(self, send: Send, message: dict[str, Any]) -> None:
        key, command = (send, str(message.get("view"))), message.get("do")
        with self._lock:
            self._reading = True
            if command in ("join", "leave"):  # one that joins again may have lost a frame
                self._leave(key)
            if command != "leave":
                view = self._views.get(key) or self._join(key)
                view.missed = 0
                if command not in ("drawn", "here"):
                    self._tell(key)  # that the kernel has heard
                if command not in ("join", "here", "ping"):
                    self.session.receive(view.tab, message)
        if command == "leave":
            self._stop_if_unseen()

    def _join(self, key: tuple[Send, str]) -> View:
        views = self._views
        if len(views) == MOST_VIEWS:
            self._leave(max(views, key=lambda other: views[other].missed))
        views[key] = View(self.session.join(lambda frame: self._tell(key, frame)))
        return views[key]

    def _leave(self, key: tuple[Send, str]) -> None:
        if view := self._views.pop(key, None):
            self.session.leave(view.tab)

    def _tell(self, key: tuple[Send, str], *frames: bytes, pulse: bool = False) -> None:
        send, name = key
        send({"view": name, "playing": self.session.source.playing, "pulse": pulse}, list(frames))

    def _cell_starts(self, info: object) -> None:
        self._reading = False

    def _cell_ends(self, result: object) -> None:
        self._reading = True

    def _present(self) -> dict[tuple[Send, str], View]:
        with self._lock:
            return {key: view for key, view in self._views.items() if view.missed < MOST_MISSED}

    def _pulse(self) -> None:
        while not self._closed.wait(PULSE):
            if self.session.source.playing:
                self._stop_if_unseen()
                for key, view in self._present().items():
                    view.missed += self._reading
                    self._tell(key, pulse=True)

    def _stop_if_unseen(self) -> None:
        if not self._present():
            self._stop_playing()

    def _stop_playing(self) -> None:
        """A run that the program started goes on."""
        source = self.session.source
        if isinstance(source, SimulationSource):
            source.stop_playing()  # at once, since the next cell may want to run the simulation
        elif source.playing:
            self.session.receive(None, {"do": "pause"})
