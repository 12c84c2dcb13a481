"""Walking experiments, simulated: `python -m swarmcore_crowd.experiments` prints the comparison.

The gate and the single file need measurements that are not ours to ship. `--data FOLDER` adds them
from gate.wkt, gate_starts.csv and rimea16_percentile_reference.csv there.
"""

import argparse
import functools
import math
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import shapely
from numpy.typing import NDArray

import swarmcore as sc

PERCENTILES = "rimea16_percentile_reference.csv"


@dataclass(frozen=True)
class Experiment:
    """One measured value, and how to simulate it."""

    name: str
    unit: str
    measured: float
    low: float  # the range that counts as agreement
    high: float
    fitted: bool  # whether the walker's constants were fitted to it
    simulate: Callable[[int], float]  # from a seed

    def mean(self, seeds: Iterable[int]) -> float:
        return float(np.mean([self.simulate(seed) for seed in seeds]))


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


def room_with_opening(room: float, width: float, length: float) -> tuple[Any, Any, dict[str, Any]]:
    """A room above y = 0 with an opening in that wall, its exit, and a line across its middle."""
    plan = shapely.union_all(
        [
            shapely.box(-room / 2, 0, room / 2, 12),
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


def door(width: float, length: float, seed: int) -> float:
    plan, exit, lines = room_with_opening(4, width, length)
    people = {"count": 60, "area": shapely.box(-2, 3, 2, 3 + 60 / 3.3 / 4)}
    return measure_flow(make_run(seed, plan, exit, people, lines=lines))


def measure_speed(width: float, length: float, people: dict[str, Any], seed: int) -> float:
    """The mean speed in the middle of a long corridor, before its ends have any effect there."""
    plan = shapely.box(0, 0, length + 40, width)
    with make_run(seed, plan, shapely.box(length + 39, 0, length + 40, width), people) as sim:
        sim.run(until=10)
        before = sim.world.people.positions[:, 0]
        sim.run(until=20)
        walked = sim.world.people.positions[:, 0] - before
    return float(walked[abs(before - 0.5 * length) < 15].mean() / 10)


def corridor(width: float, density: float, seed: int) -> float:
    people = {"count": round(100 * width * density), "area": shapely.box(0, 0, 100, width)}
    return measure_speed(width, 100, people, seed)


def single_file(density: float, seed: int) -> float:
    random = sc.Random(seed)
    positions = [(x + random.uniform(-0.02, 0.02), 0.3) for x in np.arange(0.5, 100, 1 / density)]
    return measure_speed(0.6, 100, {"positions": positions}, seed)


def single_file_percentiles(folder: Path) -> NDArray[np.float64]:
    """Rows of a density, and the 10th, 50th and 90th percentile of the speeds measured at it."""
    text = (folder / PERCENTILES).read_text("utf-8-sig")
    return np.loadtxt(text.replace(",", ".").splitlines()[5:], delimiter=";", ndmin=2)


def all_experiments(folder: Path | None = None) -> list[Experiment]:
    def near(
        name: str, unit: str, value: float, fitted: bool, low: float, *call: Any
    ) -> Experiment:
        simulate = functools.partial(call[0], *call[1:])
        return Experiment(name, unit, value, low * value, 1.1 * value, fitted, simulate)

    found = [near("Gate, 0.5 m", "/s", 1.148, True, 0.9, gate, folder)] if folder else []
    for width, value in (2.4, 6.07), (3.6, 8.96), (5.0, 13.82):
        found.append(near(f"Bottleneck, {width} m", "/s", value, True, 0.9, bottleneck, width))
    for density, value in (0.5, 1.34), (1.14, 1.2), (2.06, 0.66):
        name = f"Corridor 1.8 m wide, {density} /m²"
        found.append(near(name, "m/s", value, True, 0.9, corridor, 1.8, density))
    for width, value in (0.8, 1.29), (0.9, 1.68), (1.0, 1.9), (1.1, 2.12), (1.2, 2.37):
        found.append(near(f"Door {width} m, 2.8 m long", "/s", value, True, 0.8, door, width, 2.8))
    for width in 1.0, 1.2:
        name = f"Door {width} m, 0.2 m long"
        found.append(near(name, "/s", 1.85 * width, False, 0.8, door, width, 0.2))
    found.append(near("Corridor 5 m wide, 2.06 /m²", "m/s", 0.66, False, 0.9, corridor, 5, 2.06))
    if folder:
        rows = single_file_percentiles(folder)
        for density, low, median, high in rows[(rows[:, 0] > 0.85) & (rows[:, 0] < 2.55)][::2]:
            simulate = functools.partial(single_file, density)
            name = f"Single file, {density:.1f} /m"
            found.append(Experiment(name, "m/s", median, low, high, True, simulate))
    return found


def report(folder: Path | None, seeds: int) -> list[str]:
    """The lines of two Markdown tables."""
    lines = []
    for fitted, title in (True, "Fitted"), (False, "Not fitted"):
        lines += [f"| {title} | Measured | Simulated | Off by | Allowed | Met |", "|---" * 6 + "|"]
        for each in (each for each in all_experiments(folder) if each.fitted == fitted):
            value = each.mean(range(seeds))
            lines.append(
                f"| {each.name} | {each.measured:.2f} {each.unit} | {value:.2f} "
                f"| {value / each.measured - 1:+.0%} | {each.low:.2f} to {each.high:.2f} "
                f"| {'yes' if each.low <= value <= each.high else '**no**'} |"
            )
        lines.append("")
    return lines


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", type=Path, metavar="FOLDER")
    parser.add_argument("--seeds", type=int, default=20)
    options = parser.parse_args()
    print("\n".join(report(options.data, options.seeds)))
