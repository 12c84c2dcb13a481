"""What the runs of one variant add up to. A time of infinity is never."""

import math
import statistics
from collections import defaultdict
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

import swarmcore as sc
from swarmcore_crowd.report.layout import Place
from swarmcore_crowd.report.meter import unpack
from swarmcore_crowd.report.variants import Variant, plain

TOLERANCE = 0.05  # the 95th percentile has converged when its interval is within this share of it
FEWEST_TO_BOUND = 72  # runs; with fewer, a 95% interval of that percentile has no upper end
KINDS = "exit", "stair", "door", "line"


class Quantile(NamedTuple):
    """With its 95% interval. An end that the runs do not bound is infinite."""

    value: float
    low: float
    high: float


def median_and_p95(times: list[float | None]) -> list[Quantile]:
    """None counts as beyond all others."""
    found = sc.estimate(times, (0.5, 0.95))["quantiles"]
    return [Quantile(each["value"], each["low"], each["high"]) for each in found]


class Unfinished(NamedTuple):
    replicate: int
    seed: int
    inside: int | None  # None if the run failed
    cause: str  # "failed", "stopped", "trapped" or "stuck"
    detail: str


class Clearance(NamedTuple):
    place: Place
    people: float  # who began in it
    own_left: list[Quantile]
    empty: list[Quantile]


class Flow(NamedTuple):
    """Medians over the runs. Times and flows are of those in which there was one."""

    kind: str
    name: str
    floor: str | None
    rooms: list[str]  # that a door joins
    width: float | None
    sfpe: float | None
    people: float
    first: float | None
    last: float | None
    mean: float | None
    peak: float | None


class Results:
    """`runs` are a sweep's records, by replicate."""

    def __init__(self, variant: Variant, runs: list[dict[str, Any]]) -> None:
        self.variant, self.runs = variant, runs
        #: What the meter gave for each run; None if that failed.
        self._all = [run["metrics"].get("report") for run in runs]
        self.measured = [each for each in self._all if each]
        self.times: list[float | None] = [each and each["time"] for each in self._all]
        self.finished = [time for time in self.times if time is not None]
        self.median, self.p95 = median_and_p95(self.times)

    @property
    def has_converged(self) -> bool:
        value, low, high = self.p95
        return high < math.inf and max(high - value, value - low) <= TOLERANCE * value

    @cached_property
    def unfinished(self) -> list[Unfinished]:
        pairs = zip(self.runs, self.times, strict=True)
        return [self._explain(run) for run, time in pairs if time is None]

    def _explain(self, run: dict[str, Any]) -> Unfinished:
        metrics, which = run["metrics"], (run["replicate"], run["seed"])
        if run["error"] is not None:
            return Unfinished(*which, None, "failed", run["error"].strip().splitlines()[-1])
        found, inside = metrics["report"], metrics["inside"]
        has_exit = self.variant.layout.exits.keys() - self.variant.params.blocked_exits
        trapped = metrics["cut_off"] if has_exit else inside
        if not found["has_ended"]:
            cause, detail = "stopped", f"the time ran out at {found['ended_at']:g} s"
            detail += f", {trapped:,} with no way out" * bool(trapped)
        elif trapped:
            cause, detail = "trapped", f"{trapped:,} with no way out"
        else:
            cause, detail = "stuck", f"no progress for {self.variant.params.patience:g} s"
        counts = list(zip(self.variant.layout.places, found["left_in"], strict=True))
        counts = counts if self.variant.layout.sheet.has_floors else counts[1:]
        where = [f"{count:,} in {place.kind} {place.name}" for place, count in counts if count]
        if where:
            detail += f"; {', '.join(where[:3])}{', …' * (len(where) > 3)}"
        return Unfinished(*which, inside, cause, detail.replace(" in floor ", " on floor "))

    def typical(self, key: str) -> float | None:
        """The median over the runs that did not fail."""
        return _median([each[key] for each in self.measured])

    @cached_property
    def clearances(self) -> list[Clearance]:
        return [
            Clearance(
                place,
                _median([each["began_in"][k] for each in self.measured]) or 0,
                median_and_p95([each and each["cleared"][1][k] for each in self._all]),
                median_and_p95([each and each["cleared"][0][k] for each in self._all]),
            )
            for k, place in enumerate(self.variant.layout.places)
        ]

    @cached_property
    def flows(self) -> list[Flow]:
        """Of every exit, flight, door and line, also those that nobody used."""
        layout, figures = self.variant.layout, self.variant.sfpe_flows
        levels = layout.sheet.levels
        rows: dict[tuple[str, str, int], list[Any]] = defaultdict(list)
        for kind, name in [*figures, *(("line", name) for name in layout.scenario.lines)]:
            for level in layout.by_level(layout.doors[name]) if kind == "door" else [0]:
                rows[kind, name, level] = []
        for each in self.measured:
            for kind, name, level, *values in each["passages"]:
                rows[kind, name, level].append(values)
        found = []
        for kind, name, level in sorted(rows, key=lambda key: KINDS.index(key[0])):
            used = rows[kind, name, level]
            counts = [row[0] for row in used] + [0] * (len(self.measured) - len(used))
            floor = levels[level].name if kind == "door" and layout.sheet.has_floors else None
            width, sfpe = figures.get((kind, name), (None, None))
            rooms = layout.rooms_at(name, level) if kind == "door" else []
            people = _median(counts) or 0
            first, last, mean = (_median([row[k] for row in used]) for k in (1, 2, 3))
            # All may pass in less than the time over which the peak is taken.
            peak = _median([max(row[4], row[3] or 0) for row in used])
            found.append(
                Flow(kind, name, floor, rooms, width, sfpe, people, first, last, mean, peak)
            )
        return found

    @cached_property
    def service(self) -> NDArray[np.intp]:
        """For each cell, the worst level of service that at least half of the runs reach."""
        reached = np.zeros((6, self.variant.layout.count), np.int32)
        for each in self.measured:
            reached += unpack(each["service"]) > np.arange(6)[:, None]
        return np.asarray((2 * reached >= max(len(self.measured), 1)).sum(axis=0))

    @cached_property
    def jam(self) -> NDArray[np.float64]:
        """For each cell, the mean of the seconds for which somebody is jammed at it."""
        total = np.zeros(self.variant.layout.count)
        for each in self.measured:
            total += unpack(each["jam"])
        return total / max(len(self.measured), 1)

    def summary(self) -> dict[str, Any]:
        def number(value: float) -> float | None:
            return round(value, 9) if math.isfinite(value) else None

        def pair(found: list[Quantile]) -> dict[str, float | None]:
            return {"median": number(found[0].value), "p95": number(found[1].value)}

        return {
            "name": self.variant.name,
            "changes": plain(self.variant.changes),
            "runs": len(self.runs),
            "unfinished": len(self.unfinished),
            **pair([self.median, self.p95]),
            "median_interval": [number(end) for end in self.median[1:]],
            "p95_interval": [number(end) for end in self.p95[1:]],
            "converged": self.has_converged,
            "times": self.times,
            "unfinished_runs": [each._asdict() for each in self.unfinished],
            "clearances": [
                place._asdict() | {"people": people, "own_left": pair(own), "empty": pair(empty)}
                for place, people, own, empty in self.clearances
            ],
            "flows": [each._asdict() for each in self.flows],
        }


def _median(values: list[float | None]) -> float | None:
    known = [value for value in values if value is not None]
    return statistics.median(known) if known else None
