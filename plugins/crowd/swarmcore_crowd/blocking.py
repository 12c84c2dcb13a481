"""Sends people to other exits when the scenario blocks exits or stairs.

A blocked exit stays floor but takes nobody, so people start where they would without the block.
Whoever would head for it takes another exit of its own journey. Whoever has no way on takes the
nearest of all open exits, and if it can reach none, it stands and counts as cut off.
"""

from typing import TYPE_CHECKING, Any

import numpy as np

import swarmcore as sc
from swarmcore_crowd.scenario.journeys import add_journey
from swarmcore_crowd.scenario.params import DEFAULT_FLOW, ChoiceParams, JourneyParams

if TYPE_CHECKING:
    from swarmcore_crowd.world import Crowd


class Blocking:
    """Made in `setup()`, after the scenario's journeys. It has no state of its own."""

    def __init__(self, crowd: "Crowd") -> None:
        self._crowd, params = crowd, crowd.params
        exits = [name for name, stage in params.stages.items() if stage.kind == "exit"]
        stairs = [name for name in crowd.scenario.doors if name not in params.doors]
        for kind, known in ("exit", exits), ("stair", stairs):
            for name in getattr(params, f"blocked_{kind}s"):
                if name not in known:
                    raise sc.InputError(f"blocked_{kind}s: {sc.unknown(kind, name, known)}")
        self._blocked = [crowd.stage(name) for name in params.blocked_exits]
        usable = [name for name in exits if name not in params.blocked_exits]
        self._to_any = self._add_journey("to any open exit", {"nearest": usable} if usable else {})
        self._instead: dict[int, int] = {}  # by the id of a journey
        for name, journey in params.all_journeys().items():
            if own := {k: flow for k, flow in _stages_of(journey).items() if k in usable}:
                choice = {"quickest": own} if journey.has_quickest_choice() else {"nearest": [*own]}
                other = self._add_journey(f"{name}, to an open exit", choice)
                self._instead[crowd.journey_ids[name]] = other

    def _add_journey(self, name: str, choice: dict[str, Any]) -> int:
        """Without a choice, it leads to a stage at which people stand for good."""
        crowd, stages = self._crowd, self._crowd.stage_ids
        if not choice:
            stages = {name: crowd.journeys.add_direct_steering(name="no open exit")}
        journey = JourneyParams.model_validate({"start": choice or name})
        return add_journey(crowd.journeys, name, journey, stages)

    def redirect(self) -> None:
        """Before each step."""
        crowd, building = self._crowd, self._crowd.building
        people, journeys = crowd.people, crowd.journeys
        is_heading = any(stage.count_targeting() for stage in self._blocked)
        if is_heading:
            who = np.isin(people["stage"], [stage.id for stage in self._blocked])
            ids, own = np.asarray(people.ids)[who], np.asarray(people["journey"])[who]
            for journey in np.unique(own).tolist():
                other = self._instead.get(journey, self._to_any)
                journeys.start(ids[own == journey], other, strand=True)
        # While a timetable may yet open their way, those who are cut off wait for that.
        if (
            is_heading or crowd.steps == 1 or self._has_stranded()
        ) and not building.expects_change():
            journeys.start(journeys.cut_off(), self._to_any, strand=True)
            building.announce_cut_off()

    def _has_stranded(self) -> bool:
        people, cut_off = self._crowd.people, self._crowd.building.cut_off
        others = np.asarray(people.ids)[people["journey"] != self._to_any] if cut_off else ()
        return bool(np.isin(cut_off, others).any())


def _stages_of(journey: JourneyParams) -> dict[str, float]:
    """Each with the flow that a `quickest` choice takes it to have."""
    found: dict[str, float] = {}
    for choice in journey.start, *journey.next.values():
        names = choice.given()[1] if isinstance(choice, ChoiceParams) else [choice]
        found = dict.fromkeys(names, DEFAULT_FLOW) | found
        found |= getattr(choice, "quickest", None) or {}
    return found
