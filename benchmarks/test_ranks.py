"""Birds on MPI ranks: speed, memory, balance and traffic."""

import contextlib
import json
import os
import subprocess
import sys
from pathlib import Path

from harness import Side, compare, cores, record

MILLION, STEPS = 1_000_000, 20
SCRIPT, MPIEXEC = Path(__file__).with_name("ranks.py"), Path(sys.executable).with_name("mpiexec")


@contextlib.contextmanager
def job(ranks, birds, steps, start="uniform"):
    """Yields a function that runs the steps, and a list that gets each rank's figures."""
    command = [MPIEXEC, "-n", ranks, sys.executable, SCRIPT, birds, steps, start]
    env = os.environ | ({"MPIR_CVAR_ENABLE_HEAVY_YIELD": "1"} if ranks > cores() else {})
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
    with subprocess.Popen(list(map(str, command)), env=env, **pipes) as process:
        assert process.stdout.readline() == "ready\n"

        def run():
            print(file=process.stdin, flush=True)
            assert process.stdout.readline() == "done\n"

        yield run, (figures := [])
        figures += json.loads(process.stdout.readline())


def figures_of(*arguments):
    with job(*arguments) as (run, figures):
        run()
    return figures


def flock(name, ranks):
    def prepare():
        with job(ranks, MILLION, STEPS) as (run, _):
            yield run

    return Side(name, prepare, per=MILLION * STEPS, rounds=3)


test_speed = compare(
    "A bird-step among 1,000,000 birds on ranks",
    flock("two ranks:", 2),
    flock("one rank:", 1),
    at_least=1.6,
)


def test_memory_and_traffic():
    (one,), four = figures_of(1, 4 * MILLION, 10), figures_of(4, 4 * MILLION, 10)
    most = {name: max(rank[name] for rank in four) for name in one}
    work = "4,000,000 birds on 4 ranks:"
    record(
        f"{work} a rank's peak, of one process's", 100 * most["peak"] / one["peak"], "%", under=40
    )
    record(f"{work} a rank sends, a step", most["sent_bytes"] / 10 / 1e3, "kB")
    record(f"{work} a rank's parcels, a step", most["messages"] / 10, "")
    record(f"{work} collective calls, a step", most["exchanges"] / 10, "")


def test_balance():
    agents = [rank["agents"] for rank in figures_of(4, MILLION, 10, "corner")]
    work = "1,000,000 birds in a corner, on 4 ranks: the busiest, of the mean"
    record(work, 100 * max(agents) * 4 / MILLION, "%", under=120)
