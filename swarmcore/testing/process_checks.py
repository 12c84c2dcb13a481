"""The checks that run a world in other processes: fresh ones, and ranks."""

import contextlib
import errno
import functools
import os
import pickle
import subprocess
import tempfile
from collections.abc import Sequence
from pathlib import Path

from swarmcore.cluster.launcher import handover
from swarmcore.cluster.launcher.environment import INSTALL, Intracomm, place, without_rank_variables
from swarmcore.cluster.launcher.job import call_on_ranks
from swarmcore.cluster.shared_state_check import CannotDistribute, Diverged
from swarmcore.kernel.errors import InputError, full_disk
from swarmcore.testing import untracked_state
from swarmcore.testing.baseline import Baseline, Failed, Skipped, described
from swarmcore.testing.frames import StateFrame
from swarmcore.testing.run_plan import FEWEST, RunPlan, first_difference

RANKS = 2
#: A fresh process: its PYTHONHASHSEED, and whether a run with another seed comes first in it.
Start = tuple[int, bool]


def check_process(baseline: Baseline) -> str:
    """Several hash seeds are tried, since a small set often has the same order under two."""
    own = os.environ.get("PYTHONHASHSEED")
    hashes = [number for number in (1, 2, 3, 4) if str(number) != own][:3]
    starts = [(number, number == hashes[-1]) for number in hashes]
    runs = _in_fresh_processes(baseline.plan, starts)
    for (number, second), frames in zip(starts, runs, strict=True):
        if not (found := baseline.compare(frames)):
            continue
        again, twice = _in_fresh_processes(baseline.plan, [(number, False)] * 2)
        if first_difference(again, twice):
            cause = (
                baseline.outside_cause() or "the process's id, the wall clock, or id() of objects"
            )
        elif second and first_difference(again, frames):
            otherwise = "a cache on a class or module keeps something of an earlier simulation"
            cause = baseline.outside_cause() or otherwise
            raise Failed("it differs after a run with another seed", found, cause)
        else:
            hashed = "the order of a set of strings, or hash(); loop over sorted(a_set)"
            cause = baseline.set_cause() or hashed
            if not any(first_difference(again, each) for each in runs):
                left = "or else something that this process has changed in a class or module"
                cause = baseline.outside_cause() or f"{cause}; {left}"
        raise Failed(f"it differs in a fresh process with PYTHONHASHSEED={number}", found, cause)
    return f"the same in {len(starts)} fresh processes, each with another PYTHONHASHSEED"


def _packed(plan: RunPlan, to: str) -> bytes:
    """With the caller's settings, but without what the runs so far have left in its modules."""
    try:
        parcel, shared = handover.prepare([plan], to, "do without this check", with_state=False)
    except InputError as error:
        raise Skipped(str(error)) from None
    return pickle.dumps((parcel, shared.dumps(plan)))


def _unpacked(packed: bytes) -> RunPlan:
    try:
        parcel, data = pickle.loads(packed)
        plan: RunPlan = handover.receive(parcel).loads(data)
        plan.scenario.resolve()
    except Exception as error:
        raise Skipped(f"the world is not the same in another process: {error}") from None
    return plan


def _in_fresh_processes(plan: RunPlan, starts: Sequence[Start]) -> list[list[StateFrame]]:
    packed = _packed(plan, "another process")
    env = handover.ONE_THREAD | without_rank_variables(os.environ)
    with contextlib.ExitStack() as stack:
        folder = Path(stack.enter_context(tempfile.TemporaryDirectory(prefix="swarmcore-")))
        jobs = []
        for k, (number, second) in enumerate(starts):
            (folder / f"{k}.call").write_bytes(pickle.dumps((packed, second)))
            job = subprocess.Popen(
                handover.python_calling(serve, str(folder / f"{k}.call")),
                stdin=subprocess.DEVNULL,
                stdout=subprocess.DEVNULL,
                stderr=stack.enter_context((folder / f"{k}.errors").open("wb")),
                env=env | {"PYTHONHASHSEED": str(number)},
            )
            jobs.append(stack.enter_context(job))
            stack.callback(job.kill)
        runs = []
        for k, job in enumerate(jobs):
            if job.wait() == os.EX_IOERR:
                raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC), str(folder))
            if job.wait() or not (folder / f"{k}.outcome").exists():
                said = (folder / f"{k}.errors").read_text(errors="replace")[-1000:].strip()
                text = f"a fresh process ended with status {job.returncode}\n{said}"
                raise Failed(text.strip(), None, None)
            outcome = pickle.loads((folder / f"{k}.outcome").read_bytes())
            if isinstance(outcome, Exception):
                raise outcome
            runs.append(outcome)
        return runs


def serve(call: str) -> None:
    """The main function of a fresh process."""
    packed, second = pickle.loads(Path(call).read_bytes())
    outcome: list[StateFrame] | Exception
    try:
        plan = _unpacked(packed)
        if second:
            RunPlan(plan.with_another_seed().scenario, plan.stops[:FEWEST]).record()
        outcome = plan.record()
    except Skipped as skipped:
        outcome = skipped
    except Exception as error:
        outcome = Failed(f"in a fresh process: {described(error)}", None, None)
    try:
        Path(call).with_suffix(".outcome").write_bytes(pickle.dumps(outcome))
    except OSError as error:
        if full_disk(error) is None:
            raise
        raise SystemExit(os.EX_IOERR) from None  # its error output is on the same disk


def check_ranks(baseline: Baseline) -> str:
    if place() is not None:
        raise Skipped("this process is itself a rank of a job")
    packed = _packed(baseline.plan, "the ranks")
    try:
        frames = call_on_ranks(functools.partial(_on_ranks, packed), RANKS, None)
    except InputError as error:
        if isinstance(error, Diverged):
            raise Failed(str(error), None, _hidden_state_hint(baseline)) from None
        if INSTALL in str(error) or isinstance(error, CannotDistribute):
            raise Skipped(str(error)) from None
        raise
    if found := baseline.compare(frames):
        raise Failed(f"it differs on {RANKS} ranks", found, _hidden_state_hint(baseline))
    return f"the same on {RANKS} ranks"


def _on_ranks(packed: bytes, comm: Intracomm) -> list[StateFrame]:
    return _unpacked(packed).record(comm)


def _hidden_state_hint(baseline: Baseline) -> str:
    """Ranks refuse shared state that they detect, so a difference points to undetected state."""
    with baseline.plan.simulation() as sim:
        places = untracked_state.changed_transients(sim, baseline.first)
    what = untracked_state.listing(places) or "an object that a module or another package holds"
    return f"agents change {what}, of which each rank has its own; use a column, field or stock"
