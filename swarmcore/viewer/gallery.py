"""The installed worlds, as a source with nothing to play."""

import time
from collections.abc import Mapping
from typing import Any

from swarmcore.canvas import Canvas
from swarmcore.kernel.errors import InputError, unknown
from swarmcore.runtime.catalog import list_plugins
from swarmcore.runtime.simulation import Simulation
from swarmcore.viewer.source import SourceView

PREVIEW_STEPS, PREVIEW_SECONDS = 60, 0.15


class Gallery:
    playing = False

    def __init__(self) -> None:
        found = list_plugins()
        keys = ("name", "package", "summary")
        worlds = [{key: world[key] for key in keys} for world in found["worlds"]]
        self._names: list[str] = [world["name"] for world in worlds]
        self._previews: dict[str, Canvas] = {}
        self.about: dict[str, Any] = {
            "mode": "gallery",
            "worlds": worlds,
            "problems": found["problems"],
        }

    def installed(self, name: object) -> str:
        """A page may name an installed world, and never a file."""
        if not (isinstance(name, str) and name in self._names):
            raise InputError(unknown("world", str(name)[:80], self._names))
        return name

    def preview(self, name: str) -> Canvas:
        """A world some steps in, or nothing if it fails; opening it will then say why."""
        if name not in self._previews:
            try:
                with Simulation(name, seed=1, threads=1) as sim:
                    deadline = time.monotonic() + PREVIEW_SECONDS
                    for _ in range(PREVIEW_STEPS):
                        if not sim.finished and time.monotonic() < deadline:
                            sim.step()
                    self._previews[name] = sim.paint()
            except (Exception, SystemExit):
                self._previews[name] = Canvas()
        return self._previews[name]

    def stamp(self) -> object:
        return None

    def look(self, selected: int | None) -> SourceView:
        return SourceView(Canvas(), {})

    def handle(self, command: str, message: Mapping[str, Any]) -> None:
        raise InputError("no world is open; choose one")

    def close(self) -> None:
        pass
