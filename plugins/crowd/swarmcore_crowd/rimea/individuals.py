"""The cases that follow each person. Every run must meet the criterion."""

import math
from pathlib import Path

import numpy as np
import shapely
from numpy.typing import NDArray

import swarmcore as sc
from swarmcore_crowd.rimea.runner import CaseResult, CaseRunner, track


def by_id(sim: sc.Simulation, column: str) -> dict[int, float]:
    people = sim.world.people
    return dict(zip(people.ids.tolist(), people[column].tolist(), strict=True))


def corridor(runner: CaseRunner) -> CaseResult:
    time = runner.time("1")
    return CaseResult(f"{time:.1f} s", 26 <= time <= 34)


def delays(runner: CaseRunner) -> CaseResult:
    late = []
    for sim in runner.runs("5"):
        starts = by_id(sim, "start")
        moved: dict[int, float] = {}
        for move in track(sim, 1):
            moved = dict.fromkeys(move.ids[move.speeds > 0].tolist(), sim.now) | moved
        late += [moved.get(id, math.inf) - start for id, start in starts.items()]
    result = f"The first step ends {min(late):.2f} to {max(late):.2f} s after it"
    return CaseResult(result, min(late) >= 0 and max(late) <= 0.5)


def bend(runner: CaseRunner) -> CaseResult:
    people = out = through = 0
    nearest = math.inf
    for sim in runner.runs("6"):
        plan = sim.world.space.plan
        people += sim.agent_count
        ends = np.concatenate([np.stack([m.before, m.after], axis=1) for m in track(sim, 1)])
        steps = shapely.linestrings(ends)
        through += int(np.sum(~shapely.covers(plan, steps)))
        nearest = min(nearest, float(np.min(shapely.distance(plan.boundary, steps))))
        out += sim.metrics()["exited"]
    result = (
        f"{out} of {people} get round; {through} steps cross a wall; "
        f"no centre is nearer to one than {nearest:.2f} m"
    )
    return CaseResult(result, out == people and not through)


def drawn_and_walked(runner: CaseRunner, name: str | Path) -> NDArray[np.float64]:
    """Two rows: each person's desired speed, and its speed for 20 s after the first 2."""
    drawn: list[float] = []
    seen: list[float] = []
    for sim in runner.runs(name):
        speeds = by_id(sim, "desired_speed")
        sim.run(until=2)
        move = next(track(sim, round(20 / sim.world.dt)))
        walked = dict(zip(move.ids.tolist(), move.speeds.tolist(), strict=True))
        drawn += speeds.values()
        seen += [walked.get(id, math.nan) for id in speeds]
    return np.array([drawn, seen])


def free_speeds(runner: CaseRunner) -> CaseResult:
    drawn, seen = drawn_and_walked(runner, "7")
    error = float(np.max(np.abs(np.divide(seen, drawn) - 1)))
    result = (
        f"Drawn {np.mean(drawn):.2f} ± {np.std(drawn):.2f} m/s, "
        f"walked {np.mean(seen):.2f} ± {np.std(seen):.2f}; off by {error:.1%} at most"
    )
    return CaseResult(result, error <= 0.02)


def exits_taken(sim: sc.Simulation) -> dict[int, str]:
    taken: dict[int, str] = {}
    sim.world.journeys.on_exit(lambda id, stage: taken.update({id: stage.name}))
    sim.run()
    return taken


def assigned_exits(runner: CaseRunner) -> CaseResult:
    names = ["main", "side"]
    free = {"journeys.out.start": {"nearest": names}}
    people = obeyed = detours = 0
    for sim, unassigned in zip(runner.runs("10"), runner.runs("10", free), strict=True):
        assigned = {id: names[int(group)] for id, group in by_id(sim, "group").items()}
        people += len(assigned)
        obeyed += len(assigned.items() & exits_taken(sim).items())
        detours += len(assigned.items() - exits_taken(unassigned).items())
    result = f"{obeyed} of {people} do; for {detours} the other exit is nearer"
    return CaseResult(result, obeyed == people)
