"""Doing the runs of a sweep, on processes of our own or on a program's executor.

A ProcessPoolExecutor fails all its work when one process dies, and cannot say whose it was. Here
each worker has one run at a time and a pipe of its own, so a death has one name. A worker imports
the program's script only if a run needs a class from it.
"""

import contextlib
import copy
import dataclasses
import os
import pickle
import subprocess
import threading
import traceback
from collections.abc import Callable, Generator, Sequence
from concurrent.futures import Executor, Future, as_completed
from multiprocessing.connection import Connection, Pipe, wait
from typing import Any

from swarmcore.cluster.launcher import handover
from swarmcore.cluster.launcher.environment import without_rank_variables
from swarmcore.cluster.launcher.handover import Script
from swarmcore.cluster.launcher.rank import describe_exit, flush_streams
from swarmcore.kernel.errors import InputError, full_disk
from swarmcore.tools.sweep.plan import Setting, fingerprint, plain

Job = tuple[Setting, int]  # with its seed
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


def on_executor(
    jobs: Sequence[Job], executor: Executor, run: Callable[[Setting, int], Outcome] = run_one
) -> Outcomes:
    futures: dict[Future[Outcome], int] = {}
    try:
        for number, job in enumerate(jobs):
            try:
                futures[executor.submit(run, *job)] = number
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
    script = script_of(jobs)
    waiting = list(enumerate(jobs))[::-1]
    workers: dict[Any, Worker] = {}
    try:
        while waiting or workers:
            while len(workers) < count and waiting:
                worker = Worker(script, *waiting.pop())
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


def script_of(jobs: Sequence[Job]) -> Script:
    scenarios = {setting.key: setting.scenario for setting, _ in jobs}.values()
    return handover.script_for(
        scenarios, "the sweep", "worker processes", "give executor=ThreadPoolExecutor()"
    )


class Worker:
    def __init__(self, script: Script, number: int, job: Job) -> None:
        self.pipe, theirs = Pipe()
        with theirs:
            self.process = subprocess.Popen(
                handover.python_calling(serve, theirs.fileno(), first=IGNORE_CTRL_C),
                stdin=subprocess.PIPE,
                pass_fds=[theirs.fileno()],
                env=without_rank_variables(os.environ) | handover.ONE_THREAD,
            )
        self._send(script)
        self.number = number
        self._first: Job | None = job  # until the worker says that it has started

    def _send(self, message: object) -> None:
        with contextlib.suppress(ConnectionError):  # `receive` reports a death
            self.pipe.send(message)

    def give(self, number: int, job: Job) -> None:
        self.number = number
        self._send(job)

    def receive(self) -> Outcome | None:
        """None if the worker has only just started."""
        try:
            message = self.pipe.recv() if self.pipe.poll() else self._death()
        except (EOFError, OSError):
            message = self._death()
        if isinstance(message, str):
            raise InputError(f"a worker process could not import the program: {message}")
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
        why = handover.import_script(pipe.recv())
        pipe.send(why)
        if why is not None:
            return
        while True:
            job = pipe.recv_bytes()
            try:
                outcome = run_one(*pickle.loads(job))
            except Exception:
                outcome = failure(traceback.format_exc())
            flush_streams()
            pipe.send(outcome)


def _end_with_parent(lifeline: int) -> None:
    """Nothing is ever written to it, so the read returns when the parent is gone."""
    os.read(lifeline, 1)
    os._exit(1)
