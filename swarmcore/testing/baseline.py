"""The first run of a world, with which the checks compare theirs."""

import traceback
from collections.abc import Iterable, Iterator

from swarmcore.kernel.errors import model_frames
from swarmcore.runtime.launch import Scenario
from swarmcore.runtime.simulation import Simulation
from swarmcore.testing import untracked_state
from swarmcore.testing.asked_rules import rules_of
from swarmcore.testing.frames import StateFrame
from swarmcore.testing.report import Difference
from swarmcore.testing.run_plan import RunPlan, Stop, Visit, first_difference, kept, stops_of, walk
from swarmcore.testing.untracked_state import listing


class Skipped(Exception):
    """A check cannot be made, for this reason."""


class Failed(Exception):
    """A check has found a fault."""

    def __init__(self, message: str, found: Difference | None, cause: str | None) -> None:
        super().__init__(message, found, cause)
        self.message, self.difference, self.cause = message, found, cause


class Baseline:
    """Setting it up refuses bad input; `begin` then makes the first run."""

    def __init__(self, scenario: Scenario, brief: bool) -> None:
        self.plan, self.expected = RunPlan(scenario), list[StateFrame]()
        self._generators, self._brief = [untracked_state.generators()], brief
        self.first = self.plan.simulation()
        try:
            self._end = self.first.end_time(scenario.steps, scenario.until)
        except BaseException:
            self.first.close()
            raise
        self._shared: list[untracked_state.Digests] = []
        self._in_rules: list[str] = []
        self.note(self.first)

    def begin(self) -> None:
        stops: list[Stop] = []

        def noted() -> Iterator[Stop]:
            for stop in stops_of(self.first, self._end, self._brief):
                stops.append(stop)
                yield stop

        with self.first as sim:
            self.expected = kept(walk(sim, noted()))
            self.note(sim)
        self.plan = RunPlan(self.plan.scenario, tuple(stops))

    def compare(self, frames: Iterable[StateFrame]) -> Difference | None:
        return first_difference(self.expected, frames)

    def repeat(self, visit: Visit | None = None) -> Difference | None:
        with self.plan.simulation() as sim:
            self.note(sim)
            found = self.compare(self.plan.frames(sim, visit))
            self.note(sim)
            return found

    def note(self, sim: Simulation) -> None:
        """Remember what the model's code and the global generators hold now."""
        self._in_rules += rules_of(sim).changed()
        self._shared.append(untracked_state.shared(sim))
        self._generators.append(untracked_state.generators())

    def outside_cause(self) -> str | None:
        """What the runs so far have changed outside their simulations."""
        causes = []
        if used := untracked_state.changed(*self._generators, untracked_state.generators()):
            causes.append(
                f"it uses {listing(used)}; draw from `actions.random`, `me.random` or "
                "the world's `random`"
            )
        if places := untracked_state.changed(*self._shared):
            causes.append(
                f"it changes {listing(places)}, which is state shared on a class or "
                "module; keep that in an attribute of the world or of an agent"
            )
        if others := [place for place in self._in_rules if place not in places]:
            causes.append(
                f"a rule uses {listing(others)}, which changes but is no part of the state; keep "
                "that in a column, or in an attribute of the world"
            )
        return ". Also, ".join(causes) or None

    def set_cause(self) -> str | None:
        if not (places := self.expected[-1].sets() or self.expected[0].sets()):
            return None
        return f"the order of a set, as in {listing(places)}; loop over sorted(a_set)"


def described(error: BaseException) -> str:
    """With the model's last lines, and none of the engine's."""
    lines = traceback.format_exception_only(error) + traceback.format_list(model_frames(error)[-3:])
    return "".join(lines).rstrip()
