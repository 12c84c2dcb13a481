"""A recording as a source. It is opened again, whole, whenever its folder has changed."""

import os
import time
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from swarmcore.canvas import Canvas
from swarmcore.kernel.errors import InputError
from swarmcore.render.replay import Replay
from swarmcore.storage.recording.ending import WRITING, ending_of, revision_of
from swarmcore.viewer.charts import recorded_charts
from swarmcore.viewer.inspector import ReplayInspector
from swarmcore.viewer.recording_facts import change_between, facts_of
from swarmcore.viewer.source import LONGEST_LINE, MOST_LINES, SourceView, number_in, speed_in

CHECK_SECONDS = 0.5  # between looks at the folder while nothing is drawn


class RecordingSource:
    def __init__(self, path: str | os.PathLike[str]) -> None:
        self._path = Path(path).absolute()
        self._place = 0.0  # in frames
        self._since: float | None = None  # the wall time of that place, if it is playing
        self._speed: float | None = 30
        self._change: str | None = None  # what has happened to the folder since it was first opened
        self._unreadable: str | None = None  # why it cannot be opened at present
        self._checked = time.monotonic()
        self._show(Replay(self._path))

    def _show(self, replay: Replay) -> None:
        self._replay, self._revision, self._last = replay, replay.revision, len(replay.times) - 1
        self._inspector = ReplayInspector(replay)
        charts, self._metrics = recorded_charts(replay)
        self.about: dict[str, Any] = {
            "mode": "replay",
            "name": replay.name,
            "summary": f"A recording of {self._last + 1:,} frames.",
            "unit": "frames/s",
            "last": self._last,
            "recording": facts_of(replay, self._path, self._change),
            "charts": charts,
        }

    @property
    def playing(self) -> bool:
        return self._since is not None

    def _follow(self) -> bool:
        """Open the folder again if it has changed. Returns whether it had."""
        old, revision, self._checked = self._replay, revision_of(self._path), time.monotonic()
        if revision == self._revision and not self._has_died():
            return False
        try:
            new = Replay(self._path)
        except (InputError, OSError) as error:
            self._revision, self._unreadable, self._since = revision, str(error), None
            self.about = self.about | {"charts": self.about["charts"] | {"series": [], "notes": []}}
            return True
        change, is_continued = change_between(old, new)
        if not is_continued:
            self._place, self._since = 0, None
        self._change = change or self._change
        self._unreadable = None
        self._show(new)
        return True

    def _has_died(self) -> bool:
        """Whether the run that was writing has been killed, which changes no file."""
        replay = self._replay
        if replay.ending != WRITING or self._unreadable:
            return False
        return ending_of(self._path, replay.manifest, len(replay.times)) != WRITING

    def stamp(self) -> object:
        if time.monotonic() - self._checked > CHECK_SECONDS:
            self._follow()
        if self._since is not None:
            now = time.monotonic()
            self._place += 1 if self._speed is None else (now - self._since) * self._speed
            self._place = min(self._place, self._last)
            self._since = None if self._place == self._last else now
        return int(self._place), self.playing, self._revision, self._replay

    def look(self, selected: int | None) -> SourceView:
        self._follow()
        if self._unreadable is None:
            try:
                return self._look(selected)
            except InputError:
                if not self._follow():  # otherwise it has changed while it was being read
                    raise
        if self._unreadable is None:
            return self._look(selected)
        title = "The recording has changed. It is shown again as soon as it can be read."
        problem = {"title": title, "detail": self._unreadable[:2000]}
        return SourceView(Canvas(), {"playing": False, "speed": self._speed, "problem": problem})

    def _look(self, selected: int | None) -> SourceView:
        replay, k = self._replay, int(self._place)
        status = {
            "time": replay.times[k],
            "steps": replay.steps[k] if replay.steps[-1] or not self._last else None,
            "frame": k,
            "playing": self.playing,
            "speed": self._speed,
            "said": [text[:LONGEST_LINE] for text in replay.said(k, MOST_LINES)],
            "values": [float(values[k]) for values in self._metrics],
        }
        agent, last_seen = self._inspector.inspect(k, selected)
        canvas = replay.paint(k)
        status["problem"] = replay.note and {"title": f"Note: {replay.note}"[:2000], "detail": ""}
        return SourceView(canvas, status, agent, last_seen=last_seen)

    def handle(self, command: str, message: Mapping[str, Any]) -> None:
        match command:
            case "play":
                self._place = 0 if self._place == self._last else self._place
                self._since = time.monotonic()
            case "pause":
                self._since = None
            case "step":
                self._seek(self._place + (-1 if message.get("back") else 1))
            case "seek":
                self._seek(number_in(message, "frame"))
            case "reset":
                self._seek(0)
            case "speed":
                self._speed = speed_in(message)
            case _:
                raise InputError(f"a recording has no command {command!r:.80}")

    def _seek(self, frame: float) -> None:
        self._place, self._since = min(max(int(frame), 0), self._last), None

    def close(self) -> None:
        self._since = None
