"""The set-ups of the walking experiments. Each takes a seed, and what it gives to every person."""

import math
from pathlib import Path
from typing import Any

import numpy as np
import shapely
from numpy.typing import NDArray

import swarmcore as sc

PERCENTILES = "rimea16_percentile_reference.csv"


def make_run(seed: int, plan: Any, exit: Any, people: dict[str, Any], **more: Any) -> sc.Simulation:
    params = {
        "plan": plan,
        "stages": {"out": {"kind": "exit", "area": exit}},
        "journeys": {"out": {"start": "out"}},
        "people": [people],
    }
    return sc.Simulation("crowd", seed=seed, params=params | more, threads=1)


def measure_flow(sim: sc.Simulation, share: float = 0, line: str = "line") -> float:
    """Run to the end. Returns people a second over a line, without the first and last `share`."""
    with sim:
        sim.run()
        if sim.world.stuck:
            return 0.0
        times = [time for _, time in sim.world.crossings[line]]
    first, last = round(share * (len(times) - 1)), round((1 - share) * (len(times) - 1))
    return float((last - first) / (times[last] - times[first]))


def room_with_opening(
    room: float, width: float, length: float, depth: float = 12
) -> tuple[Any, Any, dict[str, Any]]:
    """A room above y = 0 with an opening in that wall, its exit, and a line across its middle."""
    plan = shapely.union_all(
        [
            shapely.box(-room / 2, 0, room / 2, depth),
            shapely.box(-width / 2, -length, width / 2, 0),
            shapely.box(-room / 2, -length - 4, room / 2, -length),
        ]
    )
    exit = shapely.box(-room / 2, -length - 4, room / 2, -length - 3)
    return plan, exit, {"line": [(-width, -length / 2), (width, -length / 2)]}


def gate(folder: Path, seed: int) -> float:
    """The flow from the measured start positions, each moved up to 1 cm so that seeds differ."""
    starts = np.loadtxt(folder / "gate_starts.csv", delimiter=",", skiprows=1, usecols=(1, 2))
    random = sc.Random(seed)
    starts += [[random.uniform(-0.01, 0.01) for _ in "xy"] for _ in starts]
    people, lines = {"positions": starts.tolist()}, {"line": [(-0.5, 0), (0.5, 0)]}
    exit = shapely.box(-3.5, -2, 3.5, -1.6)
    return measure_flow(make_run(seed, folder / "gate.wkt", exit, people, lines=lines))


def bottleneck(width: float, seed: int) -> float:
    plan, exit, lines = room_with_opening(20, width, 1)
    disc = shapely.Point(0, 0).buffer(math.sqrt(2 * 350 / 3 / math.pi))
    people = {"count": 350, "area": disc & shapely.box(-10, 0, 10, 12)}
    return measure_flow(make_run(seed, plan, exit, people, lines=lines), 0.1)


def long_door(width: float, seed: int) -> float:
    plan, exit, lines = room_with_opening(4, width, 2.8)
    people = {"count": 60, "area": shapely.box(-2, 3, 2, 3 + 60 / 3.3 / 4)}
    return measure_flow(make_run(seed, plan, exit, people, lines=lines))


def thin_door(width: float, seed: int, **person: Any) -> float:
    """150 people in a room 10 m wide, before a door in a wall 0.2 m thick."""
    plan, exit, lines = room_with_opening(10, width, 0.2, depth=8)
    people = {"count": 150, "area": shapely.box(-5, 0, 5, 8), **person}
    return measure_flow(make_run(seed, plan, exit, people, lines=lines), 0.1)


def measure_speed(width: float, people: dict[str, Any], seed: int) -> float:
    """The mean speed from 10 s to 20 s in the middle of a crowd that starts in the first 60 m."""
    with make_run(
        seed, shapely.box(0, 0, 120, width), shapely.box(119, 0, 120, width), people
    ) as sim:
        sim.run(until=10)
        before = sim.world.people.positions[:, 0]
        sim.run(until=20)
        walked = sim.world.people.positions[:, 0] - before
    return float(walked[(before > 30) & (before < 42)].mean() / 10)


def corridor(width: float, density: float, seed: int, **person: Any) -> float:
    people = {"count": round(60 * width * density), "area": shapely.box(0, 0, 60, width)}
    return measure_speed(width, people | person, seed)


def single_file(density: float, seed: int) -> float:
    random = sc.Random(seed)
    positions = [(x + random.uniform(-0.02, 0.02), 0.3) for x in np.arange(0.5, 70, 1 / density)]
    return measure_speed(0.6, {"positions": positions}, seed)


def two_way(width: float, density: float, seed: int, **person: Any) -> float:
    """Two streams start mixed in 30 m. The mean speed in the middle 10 m, from 5 s to 15 s."""
    ends = {"east": shapely.box(39, 0, 40, width), "west": shapely.box(0, 0, 1, width)}
    people = {"count": round(30 * width * density), "area": shapely.box(5, 0, 35, width)}
    params = {
        "plan": shapely.box(0, 0, 40, width),
        "stages": {name: {"kind": "exit", "area": area} for name, area in ends.items()},
        "journeys": {"out": {"start": {"round_robin": dict.fromkeys(ends, 1)}}},
        "people": [people | person],
    }
    speeds = []
    with sc.Simulation("crowd", seed=seed, params=params, threads=1) as sim:
        crowd = sim.world.people
        for time in range(5, 16):
            sim.run(until=time)
            onward = np.where(crowd["stage"] == sim.world.stage_id("east"), 1, -1) * crowd["vx"]
            speeds += [onward[middle].mean()] if (middle := abs(crowd["x"] - 20) < 5).any() else []
    return float(np.mean(speeds))


def hall(width: float, bends: bool, seed: int, **person: Any) -> float:
    """The flow of a hall that is filled for 20 m at 2 /m², straight on or after a right angle."""
    line: list[tuple[float, float]]
    if bends:
        plan = shapely.box(-23, 0, width, width) | shapely.box(0, -14, width, 0)
        exit, line = shapely.box(0, -14, width, -13), [(0, -4), (width, -4)]
    else:
        plan = shapely.box(-23, 0, 14, width)
        exit, line = shapely.box(13, 0, 14, width), [(6, 0), (6, width)]
    people = {"count": round(40 * width), "area": shapely.box(-23, 0, -3, width), **person}
    return measure_flow(make_run(seed, plan, exit, people, lines={"line": line}), 0.1)


def single_file_percentiles(folder: Path) -> NDArray[np.float64]:
    """Rows of a density, and the 10th, 50th and 90th percentile of the speeds measured at it."""
    text = (folder / PERCENTILES).read_text("utf-8-sig")
    return np.loadtxt(text.replace(",", ".").splitlines()[5:], delimiter=";", ndmin=2)
