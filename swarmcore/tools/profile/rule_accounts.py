"""The turns and time of each rule. The engine's timer has one account for each kind of agent."""

import contextlib
import os
from collections.abc import Iterator
from typing import Any

from swarmcore.model.context import WorldContext
from swarmcore.model.engine import Kind, PopulationData
from swarmcore.model.phase.turn_timer import TurnTimer


class RuleAccounts:
    """For as long as a rule runs, its own account takes the place of each kind's."""

    def __init__(self, timer: TurnTimer) -> None:
        self._timer = timer
        self._aside: dict[Kind, bytes | None] = {}  # by stand-in: the account that is not in use
        self._running: list[Kind] = []
        self.totals: dict[Kind, tuple[int, float]] = {}  # turns and seconds, by stand-in

    @contextlib.contextmanager
    def watching(self, context: WorldContext) -> Iterator[None]:
        context.before_rule.append(self._open)
        context.after_phase.append(self._close)
        try:
            yield
        finally:
            self._close()
            context.before_rule.remove(self._open)
            context.after_phase.remove(self._close)

    def _open(self, population: PopulationData, rule: Any, order: str | None) -> None:
        self._close()
        self._running = list(population.acting_kinds)
        for kind in self._running:
            self._aside[kind] = self._timer.exchange(kind.number, self._aside.get(kind))

    def _close(self) -> None:
        for kind in self._running:
            self.totals[kind] = self._timer.account(kind.number)
            self._aside[kind] = self._timer.exchange(kind.number, self._aside[kind])
        self._running = []


def names_of(stand_in: Kind) -> tuple[str, str]:
    """The name of a rule, and its qualified name. A lambda is known by its line."""
    name, code = stand_in.cls.__name__, vars(stand_in.cls)["code"]
    if name == "<lambda>":
        name = f"lambda at {os.path.basename(code.co_filename)}:{code.co_firstlineno}"
    return name, name if code is None else code.co_qualname
