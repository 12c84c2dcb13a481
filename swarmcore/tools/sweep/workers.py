"""Doing the runs of a sweep, on processes of our own or on a program's executor.

A ProcessPoolExecutor fails all its work when one process dies, and cannot say whose it was. Here
each worker has one run at a time and a pipe of its own, so a death has one name.
"""

import contextlib
import copy
import dataclasses
import functools
import os
import subprocess
import threading
import traceback
from collections.abc import Callable, Generator, Sequence
from concurrent.futures import Executor, Future, ProcessPoolExecutor, as_completed
from multiprocessing.connection import Connection, Pipe, wait
from typing import TYPE_CHECKING, Any

from swarmcore.cluster.launcher import handover
from swarmcore.cluster.launcher.environment import without_rank_variables
from swarmcore.cluster.launcher.rank import describe_exit, flush_streams
from swarmcore.kernel.errors import InputError, full_disk
from swarmcore.runtime import global_generators
from swarmcore.tools.sweep.plan import Setting, fingerprint, plain

if TYPE_CHECKING:
    from swarmcore.cluster.launcher.parcel import Parcel

Job = tuple[Setting, int]  # with its seed
Packed = tuple[bytes, int]  # a job for a process that has received the model's parcel
Outcome = dict[str, Any]  # digest, metrics and error
Outcomes = Generator[tuple[int, Outcome], None, None]  # by the job's number, as they finish

# Ctrl-C reaches the whole process group, and is for the parent to act on.
IGNORE_CTRL_C = "import signal; signal.signal(signal.SIGINT, signal.SIG_IGN)"


def failure(text: str) -> Outcome:
    return {"digest": None, "metrics": {}, "error": text.encode(errors="replace").decode()}


def run_one(setting: Setting, seed: int) -> Outcome:
    try:
        scenario = setting.scenario
        scenario = dataclasses.replace(scenario, seed=seed, agents=copy.deepcopy(scenario.agents))
        with scenario.simulation(threads=1) as sim:
            if fingerprint(plain(sim.params.model_dump())) != fingerprint(setting.params):
                raise InputError("a file that a parameter names has changed since the sweep began")
            sim.run(scenario.steps, scenario.until)
            return {"digest": sim.digest(), "metrics": plain(sim.metrics()), "error": None}
    except (Exception, SystemExit) as error:
        return failure(full_disk(error) or traceback.format_exc())


def packed(jobs: Sequence[Job]) -> tuple["Parcel", list[Packed]]:
    settings = {setting.key: setting for setting, _ in jobs}
    parcel, shared = handover.prepare(
        settings.values(), "worker processes", "give executor=ThreadPoolExecutor()"
    )
    data = {key: shared.dumps(setting) for key, setting in settings.items()}
    return parcel, [(data[setting.key], seed) for setting, seed in jobs]


def run_packed(parcel: "Parcel", setting: bytes, seed: int) -> Outcome:
    """In a process that is there for the sweep, so its global generators follow the run's seed."""
    try:
        with global_generators.owning():
            return run_one(handover.receive(parcel).loads(setting), seed)
    except InputError:
        raise
    except Exception:
        return failure(traceback.format_exc())


class _Run:
    """One job for a program's executor. It is packed only if that executor pickles it."""

    def __init__(self, job: Job, number: int, pack: Callable[[], Any]) -> None:
        self._job, self._number, self._pack = job, number, pack

    def __call__(self) -> Outcome:
        return run_one(*self._job)

    def __reduce__(self) -> tuple[Any, ...]:
        parcel, jobs = self._pack()
        return functools.partial, (run_packed, parcel, *jobs[self._number])


def on_executor(jobs: Sequence[Job], executor: Executor) -> Outcomes:
    pack = functools.cache(lambda: packed(jobs))
    if isinstance(executor, ProcessPoolExecutor):
        pack()  # in this thread, whose settings of NumPy and decimal are the ones to send
    yield from submitted([_Run(job, number, pack) for number, job in enumerate(jobs)], executor)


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
            yield futures[future], outcome
    finally:
        for future in futures:
            future.cancel()


def on_processes(jobs: Sequence[Job], count: int) -> Outcomes:
    parcel, packed_jobs = packed(jobs)
    waiting = list(enumerate(packed_jobs))[::-1]
    workers: dict[Any, Worker] = {}
    try:
        while waiting or workers:
            while len(workers) < count and waiting:
                worker = Worker(parcel, *waiting.pop())
                workers[worker.pipe] = worker
            # A child of the model's may hold a dead worker's pipe open, so look at processes too.
            ready = wait(list(workers), timeout=1)
            for pipe, worker in list(workers.items()):
                if pipe not in ready and worker.process.poll() is None:
                    continue
                number, outcome = worker.number, worker.receive()
                if outcome is not None:
                    if waiting and worker.process.poll() is None:
                        worker.give(*waiting.pop())
                    else:
                        workers.pop(pipe).close()
                    yield number, outcome
    finally:
        for worker in workers.values():
            worker.close()


class Worker:
    def __init__(self, parcel: "Parcel", number: int, job: Packed) -> None:
        self.pipe, theirs = Pipe()
        with theirs:
            self.process = subprocess.Popen(
                handover.python_calling(serve, theirs.fileno(), first=IGNORE_CTRL_C),
                stdin=subprocess.PIPE,
                pass_fds=[theirs.fileno()],
                env=without_rank_variables(os.environ) | handover.ONE_THREAD,
            )
        self._send(parcel)
        self.number = number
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
    with contextlib.suppress(EOFError, ConnectionError):
        try:
            with global_generators.owning():
                handover.receive(parcel := pipe.recv())
        except InputError as error:
            pipe.send(str(error))
            return
        pipe.send(None)
        while True:
            outcome = run_packed(parcel, *pipe.recv())
            flush_streams()
            pipe.send(outcome)


def _end_with_parent(lifeline: int) -> None:
    """Nothing is ever written to it, so the read returns when the parent is gone."""
    os.read(lifeline, 1)
    os._exit(1)
