"""The render mode "human": the viewer's page, whose buttons steer the program's own loop."""

import threading
import time
from collections.abc import Mapping
from typing import Any

from swarmcore.kernel.errors import InputError
from swarmcore.runtime.simulation import Simulation
from swarmcore.viewer.live import SimulationSource
from swarmcore.viewer.server import Viewer
from swarmcore.viewer.session import Session
from swarmcore.viewer.source import speed_in


class Display(SimulationSource):
    """The page never runs the world itself, since the learners would have no choices."""

    def __init__(self, sim: Simulation, steps_a_second: float) -> None:
        super().__init__(sim)
        self._speed, self._shown = steps_a_second, time.perf_counter()
        self._is_paused = self._may_step = False
        self._steered = threading.Condition()
        self.viewer = Viewer(Session(self), 0)
        self.viewer.open_browser()

    @property
    def playing(self) -> bool:
        return not self._is_paused

    def stamp(self) -> object:
        return super().stamp(), self._is_paused, self._speed

    def handle(self, command: str, message: Mapping[str, Any]) -> None:
        with self._steered:
            if command == "speed":
                self._speed = speed_in(message)
            elif command in ("play", "pause", "step") and not message.get("back"):
                self._is_paused, self._may_step = command != "play", command == "step"
            else:
                raise InputError("the program steps this environment; reset it there")
            self._steered.notify_all()

    def hold(self, duration: float) -> None:
        """Return when the next step is due. `duration` is a step's, in the unit of the speed."""
        with self._steered:
            while not self._may_step:
                due = self._shown + (duration / self._speed if self._speed else 0)
                rest = due - time.perf_counter()
                if rest <= 0 and not self._is_paused:
                    break
                self._steered.wait(None if self._is_paused else rest)
            self._may_step, self._shown = False, time.perf_counter()

    def close(self) -> None:
        self.handle("play", {})
        super().close()
