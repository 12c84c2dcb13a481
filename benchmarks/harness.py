"""Time one piece of work on our side and on a peer's, and set the ratio beside its target.

A benchmark is one assignment, and `make bench K=name` picks it:

    test_name = compare("What is done", Side("swarmcore", ours), Side("Peer", theirs), at_least=5)

Sides with the same `prepare` are checked and timed once, however many rows they are in.
"""

import gc
import os
import platform
import subprocess
import sys
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass, field
from functools import partial
from importlib import metadata

import pytest

PACKAGES = ["swarmcore-sim", "Cython", "numpy"]
# On Linux a process starts with its parent's peak, so a small one stands in between.
PEAK = """
import resource, subprocess, sys
subprocess.run(sys.argv[1:], check=True, stdout=subprocess.DEVNULL)
print(resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss)
"""


@dataclass(frozen=True)
class Side:
    """`prepare` is a generator function: it sets up, yields the function to time, and cleans up."""

    name: str  # if it names an installed package, the report gives its version
    prepare: Callable[[], Iterator[Callable[[], object]]]
    per: float = 1  # divides the time, to compare work of different sizes
    check: Callable[[], object] = lambda: None  # runs first; raises if the answers are wrong
    rounds: int = 5


@dataclass
class Comparison:
    work: str
    ours: Side
    peer: Side
    at_least: float | None
    at_most: float | None
    seconds: dict[str, float] = field(default_factory=dict)

    def cells(self) -> list[str]:
        times = [
            f"{side.name} {duration(self.seconds[key])}" if key in self.seconds else "not timed"
            for key, side in [("ours", self.ours), ("peer", self.peer)]
        ]
        if len(self.seconds) < 2:
            return [self.work, *times, "", "", ""]
        speed = self.seconds["peer"] / self.seconds["ours"]
        if self.at_most is None:
            ratio, target = f"{speed:.2f}× the speed", f"≥ {self.at_least}×"
            met = speed >= self.at_least
        else:
            ratio, target = f"{1 / speed:.2f}× the cost", f"≤ {self.at_most}×"
            met = 1 / speed <= self.at_most
        return [self.work, *times, ratio, target, "yes" if met else "**no**"]


COMPARISONS: list[Comparison] = []
AMOUNTS: list[list[str]] = []
BEST: dict[Callable, float | None] = {}  # the shortest round of each `prepare` that has run


def compare(
    work: str,
    ours: Side,
    peer: Side,
    *,
    at_least: float | None = None,
    at_most: float | None = None,
) -> Callable[..., None]:
    """A test of both sides. Ours should have `at_least` times the speed, or `at_most` the cost."""
    if (at_least is None) == (at_most is None):
        raise TypeError("give one target: at_least or at_most")
    comparison = Comparison(work, ours, peer, at_least, at_most)
    COMPARISONS.append(comparison)

    @pytest.mark.parametrize("key", ["ours", "peer"])
    def test(request, key):
        side = getattr(comparison, key)
        if side.prepare not in BEST:
            side.check()
            benchmark = request.getfixturevalue("benchmark")  # it warns if taken and not used
            benchmark.group = work
            BEST[side.prepare] = best_round(benchmark, side)
        if (seconds := BEST[side.prepare]) is not None:
            comparison.seconds[key] = seconds / side.per

    return test


def tenfold(work: str, prepare: Callable, size: int) -> Callable[..., None]:
    """A test that `prepare(10 * size)` costs at most 15 times as much as `prepare(size)`."""
    large, small = (Side(f"{n:,}", partial(prepare, n), rounds=3) for n in (10 * size, size))
    return compare(work, large, small, at_most=15)


def best_round(benchmark, side: Side) -> float | None:
    """In seconds, or None under --benchmark-disable."""
    with ExitStack() as last_round:

        def prepare():
            last_round.close()
            gc.collect()
            return (last_round.enter_context(contextmanager(side.prepare)()),), {}

        benchmark.pedantic(lambda timed: timed(), setup=prepare, rounds=side.rounds)
    return benchmark.stats["min"] if benchmark.stats else None


def peak_megabytes(arguments: str) -> float:
    """The most memory that `swarmcore` holds when run with these arguments."""
    return peak_of_python("-m", "swarmcore", *arguments.split())


def peak_of_python(*arguments: str) -> float:
    """In megabytes."""
    command = [sys.executable, "-c", PEAK, sys.executable, *arguments]
    unit = 1 if sys.platform == "darwin" else 1024
    return int(subprocess.check_output(command)) * unit / 1e6


def record(work: str, amount: float, unit: str, *, under: float | None = None) -> None:
    """Add a row for something other than a time."""
    verdict = (
        ["", ""] if under is None else [f"< {under} {unit}", "yes" if amount < under else "**no**"]
    )
    AMOUNTS.append([work, f"{round(amount)} {unit}".strip(), "", "", *verdict])


def duration(seconds: float) -> str:
    for unit, size in [("s", 1), ("ms", 1e-3), ("µs", 1e-6)]:
        if seconds >= size:
            return f"{seconds / size:.3g} {unit}"
    return f"{seconds / 1e-9:.3g} ns"


def cores() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


def report() -> list[str]:
    """The lines of a Markdown table of all that was measured, and of what it was measured on."""
    from cpuinfo import get_cpu_info  # comes with pytest-benchmark

    timed = [comparison for comparison in COMPARISONS if comparison.seconds]
    rows = [comparison.cells() for comparison in timed] + AMOUNTS
    if not rows:
        return []
    head = ["Work", "Ours", "Against", "Ratio", "Target", "Met"]
    versions = [f"Python {platform.python_version()}"]
    for name in dict.fromkeys(PACKAGES + [comparison.peer.name for comparison in timed]):
        with suppress(metadata.PackageNotFoundError):
            versions.append(f"{name} {metadata.version(name)}")
    processor = get_cpu_info().get("brand_raw") or "Unnamed processor"
    return [
        *(f"| {' | '.join(row)} |" for row in [head, ["---"] * len(head), *rows]),
        "",
        "Each time is the best of several rounds, on one thread unless stated.",
        f"{processor} ({platform.machine()}), {cores()} cores, {platform.system()}.",
        f"{', '.join(versions)}.",
    ]
