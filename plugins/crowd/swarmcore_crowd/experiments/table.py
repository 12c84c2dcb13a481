"""What was measured in each experiment, and how far the walker may be from it."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from functools import partial
from pathlib import Path

import numpy as np

from swarmcore_crowd.experiments import setups

Simulate = Callable[[int], float]  # from a seed
SPREAD = {"normal": [1.34, 0.26], "min": 0.5, "max": 2.2}  # of free speeds
CORRIDOR_SPEEDS = {0.5: 1.33, 1.12: 1.17, 1.62: 0.96, 2.07: 0.61, 3.0: 0.30}  # by density
LONG_DOOR_FLOWS = {0.8: 1.29, 0.9: 1.68, 1.0: 1.9, 1.1: 2.12, 1.2: 2.37}  # by width
OPENING_FLOWS = {2.4: 6.07, 3.6: 8.96, 5.0: 13.82}


@dataclass(frozen=True)
class Experiment:
    """One measured value, and how to simulate it."""

    name: str
    unit: str
    measured: float
    low: float  # the range that counts as agreement
    high: float
    fitted: bool  # whether the walker's constants were fitted to it
    simulate: Simulate

    def mean(self, seeds: Iterable[int]) -> float:
        return float(np.mean([self.simulate(seed) for seed in seeds]))


def _flow(name: str, value: float, low: float, fitted: bool, simulate: Simulate) -> Experiment:
    return Experiment(name, "/s", value, low * value, 1.1 * value, fitted, simulate)


def _ratio(first: Simulate, second: Simulate) -> Simulate:
    return lambda seed: first(seed) / second(seed)


def _doors(folder: Path | None) -> Iterator[Experiment]:
    if folder:
        yield _flow("Gate, 0.5 m", 1.148, 0.9, True, partial(setups.gate, folder))
    for width in (0.8, 0.9, 1.0, 1.1, 1.2, 1.3, 1.4, 1.5, 1.6):
        name, fitted = f"Door {width} m, 0.2 m long", width in (0.8, 1.0, 1.4, 1.6)
        yield _flow(name, 1.85 * width, 0.8, fitted, partial(setups.thin_door, width))
    for width, value in LONG_DOOR_FLOWS.items():
        name, fitted = f"Door {width} m, 2.8 m long", width != 1.1
        yield _flow(name, value, 0.75, fitted, partial(setups.long_door, width))
    for width, value in OPENING_FLOWS.items():
        name, fitted = f"Opening {width} m, 1 m long", width != 3.6
        yield _flow(name, value, 0.65, fitted, partial(setups.bottleneck, width))


def _corridors(folder: Path | None) -> Iterator[Experiment]:
    for width in 1.8, 3, 5, 10:
        for density, value in CORRIDOR_SPEEDS.items():
            low, high = min(0.8 * value, value - 0.05), max(1.1 * value, value + 0.05)
            name, fitted = f"Corridor {width} m, {density} /m²", width in (1.8, 5) and density > 0.5
            simulate = partial(setups.corridor, width, density)
            yield Experiment(name, "m/s", value, low, high, fitted, simulate)
    simulate = partial(setups.two_way, 4, 0.97)
    yield Experiment("Two ways, 4 m, 0.97 /m²", "m/s", 1.01, 0.808, 1.1615, True, simulate)
    rows = setups.single_file_percentiles(folder) if folder else np.empty((0, 4))
    for density, low, median, high in rows[(rows[:, 0] > 0.45) & (rows[:, 0] < 2.95)].tolist():
        name, most = f"Single file, {density:.1f} /m", max(1.25 * median, median + 0.08)
        fitted, simulate = (
            round(density, 1) in (0.7, 1.1, 1.5, 2.1),
            partial(setups.single_file, density),
        )
        yield Experiment(name, "m/s", median, low, min(high, most), fitted, simulate)


def _comparisons() -> Iterator[Experiment]:
    """Each is the ratio of two simulations."""
    for width in 2, 3, 5, 10:
        simulate = _ratio(partial(setups.hall, width, True), partial(setups.hall, width, False))
        name = f"Bend {width} m, against straight"
        yield Experiment(name, "×", 1, 0.8, 1.1, width in (2, 10), simulate)
    simulate = _ratio(partial(setups.two_way, 4, 0.97), partial(setups.corridor, 4, 0.97))
    yield Experiment("Two ways, against one", "×", 1, 0.6, 1, False, simulate)
    for name, setup in {
        "door 1.0 m": partial(setups.thin_door, 1.0),
        "corridor 5 m, 1.12 /m²": partial(setups.corridor, 5, 1.12),
        "corridor 5 m, 2.07 /m²": partial(setups.corridor, 5, 2.07),
        "two ways": partial(setups.two_way, 4, 0.97),
        "bend 5 m": partial(setups.hall, 5, True),
    }.items():
        simulate = _ratio(partial(setup, desired_speed=SPREAD), setup)
        yield Experiment(f"Mixed speeds, against one: {name}", "×", 1, 0.6, 1, False, simulate)


def all_experiments(folder: Path | None = None) -> list[Experiment]:
    return [*_doors(folder), *_corridors(folder), *_comparisons()]


def report(folder: Path | None, seeds: int) -> Iterator[str]:
    """The lines of two Markdown tables."""
    for fitted, title in (True, "Fitted"), (False, "Not fitted"):
        yield f"| {title} | Measured | Simulated | Off by | Allowed | Met |"
        yield "|---" * 6 + "|"
        for each in (each for each in all_experiments(folder) if each.fitted == fitted):
            value = each.mean(range(seeds))
            measured = "" if each.unit == "×" else f"{each.measured:.2f} {each.unit}"
            yield (
                f"| {each.name} | {measured} | {value:.2f} | {value / each.measured - 1:+.0%} "
                f"| {each.low:.2f} to {each.high:.2f} "
                f"| {'yes' if each.low <= value <= each.high else '**no**'} |"
            )
        yield ""
