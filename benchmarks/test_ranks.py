"""Birds on MPI ranks: speed, memory, balance and traffic."""

import contextlib
import filecmp
import json
import os
import subprocess
import sys
from pathlib import Path

from harness import Side, compare, cores, record

MILLION, STEPS = 1_000_000, 20
SCRIPT, MPIEXEC = Path(__file__).with_name("ranks.py"), Path(sys.executable).with_name("mpiexec")
FILES_SCRIPT = SCRIPT.with_name("ranks_files.py")


def environment(ranks):
    return os.environ | ({"MPIR_CVAR_ENABLE_HEAVY_YIELD": "1"} if ranks > cores() else {})


@contextlib.contextmanager
def job(ranks, birds, steps, start="uniform"):
    """Yields a function that runs the steps, and a list that gets each rank's figures."""
    command = [MPIEXEC, "-n", ranks, sys.executable, SCRIPT, birds, steps, start]
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
    with subprocess.Popen(list(map(str, command)), env=environment(ranks), **pipes) as process:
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


def peaks(ranks, *arguments):
    """The highest of any rank, for each stage of ranks_files.py."""
    command = [MPIEXEC, "-n", ranks, sys.executable, FILES_SCRIPT, *arguments]
    output = subprocess.check_output(list(map(str, command)), env=environment(ranks))
    return json.loads(output)


def test_memory_with_files(tmp_path):
    found = {}
    for ranks in (1, 4):
        folder = tmp_path / str(ranks)
        folder.mkdir()
        found[ranks] = peaks(ranks, folder, 4 * MILLION) | peaks(ranks, folder)
    assert found[4].pop("digest") == found[1].pop("digest")
    assert filecmp.cmp(tmp_path / "1" / "saved", tmp_path / "4" / "saved", shallow=False)
    for stage, peak in found[4].items():
        work = f"4,000,000 birds on 4 ranks, {stage}: a rank's whole peak, of one process's"
        record(work, 100 * peak / found[1][stage], "%", under=40)


def test_balance():
    agents = [rank["agents"] for rank in figures_of(4, MILLION, 10, "corner")]
    work = "1,000,000 birds in a corner, on 4 ranks: the busiest, of the mean"
    record(work, 100 * max(agents) * 4 / MILLION, "%", under=120)
