"""A recording as a source."""

import os
import time
from collections.abc import Mapping
from typing import Any

from swarmcore.kernel.errors import InputError
from swarmcore.render.replay import Replay
from swarmcore.viewer.charts import recorded_charts
from swarmcore.viewer.inspector import ReplayInspector
from swarmcore.viewer.source import (
    SourceView,
    number_in,
    speed_in,
)


class RecordingSource:
    def __init__(self, path: str | os.PathLike[str]) -> None:
        self._replay = replay = Replay(path)
        self._inspector = ReplayInspector(replay)
        self._last = len(replay.times) - 1
        self._place = 0.0  # in frames
        self._since: float | None = None  # the wall time of that place, if it is playing
        self._speed: float | None = 30
        charts, self._metrics = recorded_charts(replay)
        self.about: dict[str, Any] = {
            "mode": "replay",
            "name": replay.name,
            "summary": f"A recording of {self._last + 1:,} frames.",
            "unit": "frames/s",
            "last": self._last,
            "charts": charts,
        }

    @property
    def playing(self) -> bool:
        return self._since is not None

    def stamp(self) -> object:
        if self._since is not None:
            now = time.monotonic()
            self._place += 1 if self._speed is None else (now - self._since) * self._speed
            self._place = min(self._place, self._last)
            self._since = None if self._place == self._last else now
        return int(self._place), self.playing

    def look(self, selected: int | None) -> SourceView:
        replay, k = self._replay, int(self._place)
        status = {
            "time": replay.times[k],
            "steps": replay.steps[k],
            "frame": k,
            "playing": self.playing,
            "speed": self._speed,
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
