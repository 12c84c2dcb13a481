"""Doing the runs of a sweep on MPI ranks, which `mpi4py.futures` deals out from rank 0.

A rank that dies takes the whole job with it. So each hands its runs to a worker process, and a
run that crashes costs only itself, as on one machine.
"""

import contextlib
import functools
import signal
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import Executor
from multiprocessing.connection import wait
from typing import Any, TypeVar

from swarmcore.cluster.launcher.environment import Intracomm
from swarmcore.cluster.launcher.job import Tell, launched, portable
from swarmcore.cluster.launcher.rank import job_communicator
from swarmcore.kernel.errors import InputError
from swarmcore.kernel.platform import handling
from swarmcore.tools.sweep.one_run import Common, Job, Outcome
from swarmcore.tools.sweep.workers import Kit, Outcomes, Packed, Packer, Worker, submitted

T = TypeVar("T")
Lead = Callable[
    [Callable[[Common, Sequence[Job]], Outcomes]], T
]  # its argument runs jobs on the ranks

_workers: list[Worker] = []  # at most one, which this rank keeps from run to run


def on_new_job(common: Common, jobs: Sequence[Job], ranks: int) -> Outcomes:
    if jobs:
        yield from launched(functools.partial(_relay, *Packer()(common, jobs)), ranks)


def _relay(kit: Kit, jobs: list[Packed], comm: Intracomm, tell: Tell) -> None:
    def lead(executor: Executor) -> None:
        with contextlib.closing(_dealt(kit, jobs, executor)) as outcomes:
            for outcome in outcomes:
                tell(outcome)

    _with_executor(comm, lead)


def _dealt(kit: Kit, jobs: list[Packed], executor: Executor) -> Outcomes:
    return submitted([functools.partial(_run_apart, kit, job) for job in jobs], executor)


def leading(comm: Intracomm, lead: Lead[T]) -> T:
    """Call `lead` on rank 0, with the others as its workers. All get its result, or its error."""
    return _with_executor(
        comm, lambda pool: lead(lambda common, jobs: _dealt(*Packer()(common, jobs), pool))
    )


def _with_executor(comm: Intracomm, lead: Callable[[Executor], T]) -> T:
    from mpi4py.futures import MPICommExecutor

    pool = MPICommExecutor(comm)
    result: Any = None
    error: BaseException | None = None
    if comm.rank:
        with _serving(), pool:
            pass  # a worker rank serves jobs while it enters the executor
    else:
        executor: Any = pool.__enter__()
        try:
            result = lead(executor)
        except BaseException as raised:
            if job_communicator() is not None and not isinstance(raised, InputError):
                raise  # the job is ours to end, without waiting for the runs under way
            error = raised
        pool.__exit__()
    shared: tuple[T, BaseException | None] = comm.bcast((result, error and portable(error)))
    if (error := error or shared[1]) is not None:
        raise error
    return shared[0]


@contextlib.contextmanager
def _serving() -> Iterator[None]:
    """A signal reaches the whole job, and is for rank 0 to act on."""
    with handling(
        [signal.SIGINT, signal.SIGTERM] if job_communicator() else [signal.SIGINT], signal.SIG_IGN
    ):
        try:
            yield
        finally:
            while _workers:
                _workers.pop().close()


def _run_apart(kit: Kit, job: Packed) -> Outcome:
    if _workers and _workers[0].process.poll() is not None:
        _workers.pop().close()
    if _workers:
        _workers[0].give(0, job)
    else:
        _workers.append(Worker(kit, 0, job))
    worker = _workers[0]
    while True:
        # A child of the model's may hold a dead worker's pipe open, so look at the process too.
        has_news = wait([worker.pipe], timeout=1) or worker.process.poll() is not None
        if has_news and (outcome := worker.receive()) is not None:
            return outcome
