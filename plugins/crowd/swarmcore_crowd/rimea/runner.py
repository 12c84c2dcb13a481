"""Run the scenario files of a case, and measure how people move in them."""

import math
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

import swarmcore as sc
from swarmcore_crowd.experiments.setups import PERCENTILES, measure_flow, single_file_percentiles

FOLDER = Path(__file__).parent

# A jam is at least 10 people, within 3 m of an opening, who are slower than 0.5 m/s.
JAM_PEOPLE, JAM_REACH, JAM_SPEED = 10, 3.0, 0.5

Changes = Mapping[str, Any]  # parameter values by dotted key, as from --set


def files_of(name: str) -> list[Path]:
    return sorted([*FOLDER.glob(f"case{name}.toml"), *FOLDER.glob(f"case{name}_*.toml")])


def check_data(folder: Path | None) -> None:
    try:
        if folder is not None:
            single_file_percentiles(folder)
    except (OSError, ValueError) as error:
        raise sc.InputError(
            f"--data is {folder}; give a folder with a readable {PERCENTILES} ({error})"
        ) from None


class CaseResult(NamedTuple):
    summary: str
    passed: bool | None  # None if there is nothing to judge it by


@dataclass(frozen=True)
class CaseRunner:
    """How the cases are run. `changes` apply to every scenario, as `--set` does."""

    seeds: tuple[int, ...] = (1, 2, 3, 4, 5)
    data: Path | None = None
    changes: Changes = field(default_factory=dict)

    def simulation(self, scenario: sc.Scenario) -> sc.Simulation:
        return scenario.simulation(threads=1)

    def runs(self, name: str | Path, changes: Changes | None = None) -> Iterator[sc.Simulation]:
        """A file, or RiMEA's `case<name>.toml`, set up with each seed in turn."""
        path = name if isinstance(name, Path) else FOLDER / f"case{name}.toml"
        scenario = sc.Scenario.of(path).but(params=changes)
        for seed in self.seeds:
            with self.simulation(scenario.but(seed=seed, params=self.changes)) as sim:
                yield sim

    def time(self, name: str | Path, changes: Changes | None = None) -> float:
        """The mean evacuation time. It is NaN, and fails any comparison, if someone is stuck."""
        times = []
        for sim in self.runs(name, changes):
            sim.run()
            times.append(sim.metrics()["evacuation_time"])
        return float(np.mean(times))

    def flows(self, name: str | Path, share: float, line: str) -> list[float]:
        """Of each run, without the first and last `share`. It is 0 if someone is stuck."""
        return [measure_flow(sim, share, line) for sim in self.runs(name)]

    def flow(self, name: str) -> float:
        """The mean flow into the passage, between the 10% and 90% crossings."""
        return float(np.mean(self.flows(name, 0.1, "passage")))


class Displacement(NamedTuple):
    """The positions before and after an interval, of those who were inside throughout."""

    ids: NDArray[np.int64]
    before: NDArray[np.float64]
    after: NDArray[np.float64]
    seconds: float

    @property
    def speeds(self) -> NDArray[np.float64]:
        return np.asarray(np.linalg.norm(self.after - self.before, axis=1) / self.seconds)


def track(sim: sc.Simulation, steps: int, until: float = math.inf) -> Iterator[Displacement]:
    """Run on, `steps` at a time. Speeds come from positions, not from what a model reports."""
    people = sim.world.people
    while not sim.finished and sim.now < until:
        ids, positions, then = people.ids.copy(), people.positions.copy(), sim.now
        sim.run(steps)
        both, old, new = np.intersect1d(ids, people.ids, assume_unique=True, return_indices=True)
        yield Displacement(both, positions[old], people.positions[new], sim.now - then)


def jam_seconds(sim: sc.Simulation, openings: list[Any]) -> list[float]:
    """Run to the end, and tell for how long there was a jam at each of these points."""
    seconds = [0.0] * len(openings)
    for move in track(sim, 20):
        slow = move.after[move.speeds < JAM_SPEED]
        for k, opening in enumerate(openings):
            if np.sum(np.linalg.norm(slow - opening, axis=1) < JAM_REACH) >= JAM_PEOPLE:
                seconds[k] += move.seconds
    return seconds
