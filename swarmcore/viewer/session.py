"""One source shown to any number of tabs, from a thread of its own.

A tab gets a frame only once it has drawn the last, and each frame says all there is to say. So a
slow tab skips frames, a stalled one gets none, and nothing waits in a queue for either.
"""

import contextlib
import os
import queue
import threading
import time
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from swarmcore.canvas import THEMES, Canvas
from swarmcore.kernel.errors import refuse_given
from swarmcore.runtime.launch import Scenario, WorldSpec
from swarmcore.runtime.registry import Registry
from swarmcore.runtime.simulation import Simulation
from swarmcore.viewer.gallery import Gallery
from swarmcore.viewer.live import SimulationSource
from swarmcore.viewer.picking import Picker, marker_of
from swarmcore.viewer.problems import problem_of
from swarmcore.viewer.source import Source, SourceView, TimeBudget, number_in
from swarmcore.viewer.wire import KeyedCanvas, pack

Viewable = Simulation | Scenario | WorldSpec | None

FRAMES_SHARE = 0.08  # of a run's time
SENDING = 0.7e-9  # seconds a byte, spent on another thread where it cannot be timed
SHORTEST_FRAME, IDLE = 1 / 60, 0.05
MOST_COMMANDS = 256


def is_recording(what: object) -> bool:
    """A folder that merely has a world's name does not count as a recording."""
    if not (isinstance(what, str | os.PathLike) and os.path.isdir(what)):
        return False
    return isinstance(what, Path) or what not in Registry.installed().world_names()


def source_of(what: Viewable, threads: int | None, **changes: Any) -> Source:
    if not (what is None or isinstance(what, Simulation) or is_recording(what)):
        if isinstance(what, str | os.PathLike):
            from swarmcore.render.files import refuse_other_file

            refuse_other_file(what)
        return SimulationSource(Scenario.of(what).but(**changes), threads)
    refusal = "{} applies only to a world or a scenario; leave it out"
    refuse_given(refusal, **changes, threads=threads)
    if isinstance(what, str | os.PathLike):
        from swarmcore.viewer.recorded import RecordingSource

        return RecordingSource(what)
    return SimulationSource(what) if isinstance(what, Simulation) else Gallery()


@dataclass(eq=False)
class Tab:
    send: Callable[[bytes], object]  # must not block
    ready: bool = True
    version: int = -1
    about: object = None
    sent: KeyedCanvas | None = None
    shown: KeyedCanvas | None = None  # what a click is aimed at
    preview: str | None = None  # the world whose picture it has asked for


class Session:
    def __init__(self, source: Source) -> None:
        self.source = source
        self.tabs: list[Tab] = []
        self._gallery = source if isinstance(source, Gallery) else None
        self._opened: dict[str, Source] = {}  # from the gallery, by world
        self._commands: queue.Queue[tuple[Tab | None, Any]] = queue.Queue(MOST_COMMANDS)
        self._wake = threading.Event()
        self._closed = False
        self._budget = TimeBudget(FRAMES_SHARE)
        self._picture, self._status = KeyedCanvas(Canvas()), dict[str, Any]()
        self._version, self._looked = 0, 0.0
        self._stamp: object = self
        self._selected: int | None = None
        self._picker = Picker()
        self._problem: dict[str, str] | None = None  # the error of the latest command
        self._thread = threading.Thread(target=self._serve, name="swarmcore viewer", daemon=True)
        self._thread.start()

    # From any thread

    def join(self, send: Callable[[bytes], object]) -> Tab:
        self.tabs.append(tab := Tab(send))
        self._wake.set()
        return tab

    def leave(self, tab: Tab) -> None:
        self.tabs.remove(tab)

    def receive(self, tab: Tab | None, message: object) -> None:
        if not isinstance(message, dict):
            return
        if tab is not None and message.get("do") == "drawn":
            tab.shown, tab.ready = tab.sent, True
        else:
            with contextlib.suppress(queue.Full):
                self._commands.put_nowait((tab, message))
        self._wake.set()

    def close(self) -> None:
        """An event that never ends is left behind, on its daemon thread."""
        self._closed = True
        self._wake.set()
        self._thread.join(10)

    # On the session's thread

    def _serve(self) -> None:
        while not self._closed:
            self._wake.clear()
            for _ in range(self._commands.qsize()):
                self._problem, self._stamp = None, self
                try:
                    self._handle(*self._commands.get())
                except BaseException as error:  # whatever a model raises, the page must go on
                    self._problem = problem_of(error)
            self._wake.wait(self._show())
        for source in {self.source, *self._opened.values()}:
            source.close()

    def _handle(self, tab: Tab | None, message: Mapping[str, Any]) -> None:
        command, gallery = message.get("do"), self._gallery
        if command == "select":
            before, self._selected = self._selected, None
            if tab and tab.shown and "x" in message:
                x, y, slack = (number_in(message, key) for key in ("x", "y", "slack"))
                self._selected = self._picker.pick(tab.shown.canvas, x, y, slack, before)
        elif gallery and tab and command == "preview":
            tab.preview = gallery.installed(message.get("world"))
        elif gallery and command == "open":
            name = gallery.installed(message.get("world"))
            if name not in self._opened:
                self._opened[name] = SimulationSource(Scenario(name))
                gallery.about = gallery.about | {"opened": list(self._opened)}
            self._switch(self._opened[name])
        elif gallery and command == "gallery":
            self._switch(gallery)
        else:
            self.source.handle(str(command), message)
            if command == "reset":
                self._selected = None

    def _switch(self, source: Source) -> None:
        """A run that is left rests, and is there again when its world is chosen."""
        if self.source.playing:
            self.source.handle("pause", {})
        self.source, self._selected = source, None

    def _show(self) -> float | None:
        """Send what is due. Returns how long to sleep; None is until a tab sends something."""
        ready = [tab for tab in tuple(self.tabs) if tab.ready]
        if not ready:
            return None
        rest = self._looked + SHORTEST_FRAME - time.perf_counter()
        if self.source.playing and (rest := max(rest, self._budget.wait)) > 0:
            return rest
        started, held, size = time.thread_time(), 0.0, 0
        if (stamp := self.source.stamp()) != self._stamp:
            self._stamp, self._looked = stamp, time.perf_counter()
            held = self._look()
        for tab in ready:
            if tab.version != self._version or tab.preview:
                frame = self.frame_for(tab)
                tab.ready, size = False, size + len(frame)
                tab.send(frame)
        if size:
            self._budget.spend(held + time.thread_time() - started + size * SENDING)
        return SHORTEST_FRAME / 2 if self.source.playing else IDLE

    def _look(self) -> float:
        try:
            look = self.source.look(self._selected)
        except BaseException as error:
            look = SourceView(Canvas(), self._status | {"problem": problem_of(error)})
        self._picture = KeyedCanvas(look.canvas, self._picture)
        problem = self._problem or look.status.get("problem")
        self._status = look.status | {"problem": problem, "agent": None}
        if self._selected is not None:
            self._status["agent"] = {
                "id": self._selected,
                "last_seen": look.last_seen,
                "spot": marker_of(look.canvas, self._selected),
                "state": [(key, _as_text(value)) for key, value in (look.agent or {}).items()],
            }
        self._version += 1
        return look.seconds

    def frame_for(self, tab: Tab) -> bytes:
        held = tab.sent.keys if tab.sent else ()
        frame = {"picture": self._picture.described(held), "status": self._status}
        if tab.about is not (about := self.source.about):
            tab.about = about
            frame["about"] = about | {"themes": THEMES, "home": self._gallery is not None}
        if self._gallery and (name := tab.preview):
            picture, tab.preview = KeyedCanvas(self._gallery.preview(name)), None
            frame["preview"] = {"world": name, "picture": picture.described()}
        tab.sent, tab.version = self._picture, self._version
        return pack(frame)


def _as_text(value: Any) -> str:
    if isinstance(value, np.generic | np.ndarray):
        value = value.tolist()
    if isinstance(value, list | tuple):
        return ", ".join(map(_as_text, value[:20]))
    return f"{value:.7g}" if isinstance(value, float) else str(value)[:500]
