"""Doing the runs of a sweep, on processes of our own or on a program's executor.

A ProcessPoolExecutor fails all its work when one process dies, and cannot say whose it was. Here
each worker has one run at a time and a pipe of its own, so a death has one name.
"""

import contextlib
import functools
import os
import socket
import subprocess
import threading
import traceback
import weakref
from collections.abc import Callable, Generator, Sequence
from concurrent.futures import Executor, Future, ProcessPoolExecutor, as_completed
from multiprocessing.connection import Connection, Pipe, wait
from typing import TYPE_CHECKING, Any, NamedTuple

from swarmcore.cluster.launcher import handover
from swarmcore.cluster.launcher.environment import without_rank_variables
from swarmcore.cluster.launcher.rank import describe_exit, flush_streams
from swarmcore.kernel.errors import InputError
from swarmcore.runtime import global_generators
from swarmcore.tools.sweep.content import is_json
from swarmcore.tools.sweep.one_run import Common, Job, Outcome, failure, run_one

if TYPE_CHECKING:
    from swarmcore.cluster.launcher.parcel import Parcel, Shared

Packed = tuple[bytes, int, int]  # a job, for a process that has its kit
Outcomes = Generator[tuple[int, Outcome], None, None]  # by the job's number, as they finish

# Ctrl-C reaches the whole process group, and is for the parent to act on.
IGNORE_CTRL_C = "import signal; signal.signal(signal.SIGINT, signal.SIG_IGN)"
_receiving = threading.Lock()  # an executor's process may have several threads


class Kit(NamedTuple):
    """What another process needs once for all jobs."""

    parcel: "Parcel"
    common: bytes  # which each run reads anew, so that none sees what another has changed
    sender: tuple[str, int]  # the machine and the process


class Packer:
    """It keeps its kit for later batches, unless they bring objects that it may not cover."""

    def __init__(self) -> None:
        self._made: tuple[Kit, Shared] | None = None

    def __call__(self, common: Common, jobs: Sequence[Job]) -> tuple[Kit, list[Packed]]:
        changes = {id(job.params): (job.params, job.agents) for job in jobs}
        if self._made is None or not all(is_json(params) for params, _ in changes.values()):
            parcel, shared = handover.prepare(
                [common, *changes.values()],
                "worker processes",
                "give executor=ThreadPoolExecutor()",
            )
            self._made = Kit(parcel, shared.dumps(common), _this_process()), shared
        kit, shared = self._made
        data = {key: shared.dumps(each) for key, each in changes.items()}
        return kit, [(data[id(job.params)], job.seed, job.runs) for job in jobs]


def _this_process() -> tuple[str, int]:
    return socket.gethostname(), os.getpid()


def run_packed(kit: Kit, changes: bytes, seed: int, runs: int) -> Outcome:
    """In a process other than the program's, the global generators follow the run's seed."""
    is_apart = kit.sender != _this_process()
    with global_generators.owning() if is_apart else contextlib.nullcontext():
        with _receiving:
            shared = handover.receive(kit.parcel)
        try:
            common, job = shared.loads(kit.common), Job(*shared.loads(changes), seed, runs)  # type: ignore[call-arg]
        except Exception:
            return failure(traceback.format_exc())
        return run_one(common, job, is_own=True)


class _Run:
    """One job for a program's executor. It is packed only if that executor pickles it."""

    def __init__(self, common: Common, job: Job, number: int, pack: Callable[[], Any]) -> None:
        self._common, self._job, self._number, self._pack = common, job, number, pack

    def __call__(self) -> Outcome:
        return run_one(self._common, self._job)

    def __reduce__(self) -> tuple[Any, ...]:
        kit, jobs = self._pack()
        return functools.partial, (run_packed, kit, *jobs[self._number])


class OnExecutor:
    def __init__(self, executor: Executor) -> None:
        self._executor, self._packer = executor, Packer()

    def __call__(self, common: Common, jobs: Sequence[Job]) -> Outcomes:
        pack = functools.cache(lambda: self._packer(common, jobs))
        if jobs and isinstance(self._executor, ProcessPoolExecutor):
            pack()  # in this thread, whose settings of NumPy and decimal are the ones to send
        runs = [_Run(common, job, number, pack) for number, job in enumerate(jobs)]
        yield from submitted(runs, self._executor)

    def close(self) -> None:
        """The executor is the program's, and stays open."""


def submitted(runs: Sequence[Callable[[], Outcome]], executor: Executor) -> Outcomes:
    futures: dict[Future[Outcome], int] = {}
    try:
        for number, run in enumerate(runs):
            try:
                futures[executor.submit(run)] = number
            except RuntimeError as error:  # broken, or shut down
                yield number, failure(f"the executor refused the run: {error!r}")
        for future in as_completed(futures):
            try:
                outcome = future.result()
            except InputError:  # the sweep's own: a run's error comes back in its outcome
                raise
            except Exception as error:
                outcome = failure(f"the executor lost the run: {error!r}")
            yield futures.pop(future), outcome
    finally:
        for future in futures:
            future.cancel()


class OnProcesses:
    """Workers start when there is a job for them, and stay for the next batch."""

    def __init__(self, count: int) -> None:
        self._count, self._packer = count, Packer()
        self._idle: list[Worker] = []
        weakref.finalize(self, _close_all, self._idle)

    def __call__(self, common: Common, jobs: Sequence[Job]) -> Outcomes:
        if not jobs:
            return
        kit, packed = self._packer(common, jobs)
        waiting = list(enumerate(packed))[::-1]
        busy: dict[Any, Worker] = {}
        try:
            while waiting or busy:
                while len(busy) < self._count and waiting:
                    worker = self._worker_for(kit, *waiting.pop())
                    busy[worker.pipe] = worker
                # A model's child may hold a dead worker's pipe open, so look at processes too.
                ready = wait(list(busy), timeout=1)
                for pipe, worker in list(busy.items()):
                    if pipe not in ready and worker.process.poll() is None:
                        continue
                    number, outcome = worker.number, worker.receive()
                    if outcome is not None:
                        if waiting and worker.process.poll() is None:
                            worker.give(*waiting.pop())
                        else:
                            self._idle.append(busy.pop(pipe))
                        yield number, outcome
        finally:
            _close_all(list(busy.values()))

    def _worker_for(self, kit: Kit, number: int, job: Packed) -> "Worker":
        while self._idle:
            worker = self._idle.pop()
            if worker.kit is kit and worker.process.poll() is None:
                worker.give(number, job)
                return worker
            worker.close()
        return Worker(kit, number, job)

    def close(self) -> None:
        _close_all(self._idle)


def _close_all(workers: list["Worker"]) -> None:
    while workers:
        workers.pop().close()


class Worker:
    def __init__(self, kit: Kit, number: int, job: Packed) -> None:
        self.pipe, theirs = Pipe()
        with theirs:
            self.process = subprocess.Popen(
                handover.python_calling(serve, theirs.fileno(), first=IGNORE_CTRL_C),
                stdin=subprocess.PIPE,
                pass_fds=[theirs.fileno()],
                env=without_rank_variables(os.environ) | handover.ONE_THREAD,
            )
        self._send(kit)
        self.kit, self.number = kit, number
        self._first: Packed | None = job  # until the worker says that it has started

    def _send(self, message: object) -> None:
        with contextlib.suppress(ConnectionError):  # `receive` reports a death
            self.pipe.send(message)

    def give(self, number: int, job: Packed) -> None:
        self.number = number
        self._send(job)

    def receive(self) -> Outcome | None:
        """None if the worker has only just started."""
        try:
            message = self.pipe.recv() if self.pipe.poll() else self._death()
        except (EOFError, OSError):
            message = self._death()
        if isinstance(message, str):
            raise InputError(message)
        if message is None:
            self._send(self._first)
            self._first = None
        outcome: Outcome | None = message
        return outcome

    def _death(self) -> Outcome:
        with contextlib.suppress(subprocess.TimeoutExpired):
            self.process.wait(5)
        self.process.kill()
        how = describe_exit(self.process.wait())
        when = "" if self._first is None else " before the run began"
        return failure(f"its process died{when}, with {how}")

    def close(self) -> None:
        self.process.kill()
        self.process.communicate()
        self.pipe.close()


def serve(descriptor: int) -> None:
    """The main function of a worker process."""
    os.set_inheritable(descriptor, False)
    pipe = Connection(descriptor)
    lifeline = os.dup(0)
    with open(os.devnull) as nothing:
        os.dup2(nothing.fileno(), 0)
    threading.Thread(target=_end_with_parent, args=(lifeline,), daemon=True).start()
    with contextlib.suppress(EOFError, ConnectionError), global_generators.owning():
        try:
            handover.receive((kit := pipe.recv()).parcel)
        except InputError as error:
            pipe.send(str(error))
            return
        pipe.send(None)
        while True:
            outcome = run_packed(kit, *pipe.recv())
            flush_streams()
            pipe.send(outcome)


def _end_with_parent(lifeline: int) -> None:
    """Nothing is ever written to it, so the read returns when the parent is gone."""
    os.read(lifeline, 1)
    os._exit(1)
