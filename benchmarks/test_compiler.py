"""What the compiler costs: the time that it takes, and agents that it can do little for."""

import statistics
import subprocess
import sys
import time
from functools import partial
from pathlib import Path

from ports import PORTS

import swarmcore as sc
from harness import Side, compare, record

# Prints the seconds of compiling for each kernel, in a process that has loaded no compiler yet.
PROBE = """
import sys, swarmcore as sc, ports
with ports.PORTS[sys.argv[1]].simulation(compile=True, small=True) as sim:
    print(sc.profile(sim, steps=1, lines=False)["parts"]["compiler"])
"""


def compiling_seconds(port):
    command = [sys.executable, "-c", PROBE, port]
    return float(subprocess.check_output(command, cwd=Path(__file__).parent))


def test_compiling(monkeypatch, tmp_path):
    """The first round caches the bytecode, as an ordinary install does."""
    monkeypatch.delenv("PYTHONDONTWRITEBYTECODE", raising=False)
    monkeypatch.setenv("PYTHONPYCACHEPREFIX", str(tmp_path / "bytecode"))
    first, cached = {port: [] for port in PORTS}, {port: [] for port in PORTS}
    for attempt in range(3):
        monkeypatch.setenv("SWARMCORE_CACHE", str(tmp_path / str(attempt)))
        for port in PORTS:
            first[port].append(compiling_seconds(port))
            cached[port].append(compiling_seconds(port))
    for when, times, under in [("the first time", first, 500), ("from the cache", cached, 100)]:
        best = [1000 * min(each) for each in times.values()]
        record(f"Compiling a port {when}: the median", statistics.median(best), "ms", under=under)
        record(f"Compiling a port {when}: the slowest", max(best), "ms", under=under)


class Walker(sc.Agent[sc.ContinuousActions]):
    """It ends a share of its turns with a line that needs the interpreter."""

    def __init__(self, share):
        self.share, self.crowding = share, 0.0

    def update(self, actions):
        for other in actions.neighbors():
            self.crowding += 1 / (1 + other.distance)
        actions.move(actions.random.direction())
        if actions.random.random() < self.share:
            time.monotonic()


class Square(sc.World):
    class Params(sc.Params):
        share: float = 1.0

    def setup(self):
        space = sc.ContinuousSpace((100, 100), wrap=True)
        self.walkers = self.add_population(
            "walkers", sc.ContinuousActions, space, sight=2, max_speed=1
        )

    def populate(self):
        self.walkers.add(partial(Walker, self.params.share), 2000)

    def step(self):
        self.walkers.act()


def square(name, share, compile):
    def prepare():
        options = {"params": {"share": share}, "compile": compile}
        with sc.Simulation(Square, seed=1, threads=1, **options) as sim:
            yield lambda: sim.run(steps=300)

    return Side(name, prepare)


def no_cliff(share):
    return compare(
        f"{share:.0%} of turns end in a line that needs the interpreter",
        square("default", share, None),
        square("`--no-compile`", share, False),
        at_most=1.1,
    )


test_few_go_back, test_most_go_back, test_all_go_back = map(no_cliff, [0.1, 0.6, 1.0])
