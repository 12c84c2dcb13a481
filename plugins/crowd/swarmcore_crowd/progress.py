"""Ends a run in which nobody gets anywhere."""

from typing import TYPE_CHECKING

import numpy as np

from swarmcore_crowd.scenario.params import QueueParams, WaitingSetParams

if TYPE_CHECKING:
    from swarmcore_crowd.world import Crowd

MIN_PROGRESS = 0.5  # m; a person makes progress by coming this much nearer to its goal
MAX_LISTED = 20  # people who are listed when the run is stuck


def check_progress(crowd: "Crowd", patience: float) -> None:
    people = crowd.people
    remaining, goal, closest = (people[c].copy() for c in ("remaining", "goal", "closest"))
    has_new_goal = goal != people["last_goal"].copy()  # `remaining` may be for the old one
    nearer = remaining < closest - MIN_PROGRESS
    people["closest"] = np.where(has_new_goal, np.inf, np.where(nearer, remaining, closest))
    people["last_goal"] = goal
    if has_new_goal.any() or nearer.any() or waits_for_timetable(crowd):
        crowd.progressed = crowd.now
    elif crowd.now - crowd.progressed >= patience:
        finish_as_stuck(crowd)


def waits_for_timetable(crowd: "Crowd") -> bool:
    """Whether a scheduled release, start, arrival or change may yet let somebody move."""
    for name, planned in crowd.scenario.stages.items():
        stage = crowd.stage(name)
        if isinstance(planned, QueueParams) and planned.every and stage.count_enqueued():
            return True
        toggles = planned.toggle_at if isinstance(planned, WaitingSetParams) else []
        if max(toggles, default=-1) >= crowd.now and stage.count_targeting():
            return True
    if crowd.building.expects_change():
        return True
    return crowd.people.max("start") >= crowd.now or any(
        not (crowd.owed[number] or placer.group.is_exhausted(crowd.now, crowd.issued[number]))
        for number, placer in crowd.sources.items()
    )


def finish_as_stuck(crowd: "Crowd") -> None:
    crowd.stuck = crowd.people.ids.tolist()
    crowd.announce(
        f"Nobody has made progress for {crowd.now - crowd.progressed:.0f} s. "
        f"Stuck: {len(crowd.stuck)}."
    )
    for person in map(crowd.people.get, crowd.stuck[:MAX_LISTED]):
        x, y = person.position
        name = crowd.journeys.stage(person.stage).name if person.stage >= 0 else None
        crowd.announce(f"  {person.kind} {person.id} at ({x:.2f}, {y:.2f}), heading for {name}")
    for number, owed in crowd.owed.items():
        if owed:
            crowd.announce(f"  {owed} of {crowd.group_names[number]} have found no room to enter")
    if len(crowd.stuck) > MAX_LISTED:
        crowd.announce(f"  and {len(crowd.stuck) - MAX_LISTED} more; world.stuck lists them all")
    crowd.finish()
