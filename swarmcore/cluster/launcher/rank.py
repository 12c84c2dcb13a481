"""Running as a rank of a job: however this process ends, the job ends and says why.

Left alone, MPI hangs when one rank raises, and reports success when one calls `os._exit(0)`. So
the ranks meet once more after their work, and one that has failed and waits there in vain aborts
the job. And the process that the launcher started stays behind as a watcher, while a fork of it
does the work: a rank cannot report its own death.
"""

import contextlib
import os
import signal
import socket
import sys
import threading
import time
import traceback
import warnings
from collections.abc import Callable
from typing import Any, NamedTuple, NoReturn

from swarmcore.cluster.launcher.environment import (
    Intracomm,
    RankInfo,
    without_rank_variables,
    world,
)
from swarmcore.kernel.errors import InputError, StateError

#: Reports the job's result or its error, and returns the exit status.
Finish = Callable[[Any, BaseException | None], int]

# Seconds that a failed rank waits for the others. They give rank 0 time to close its files.
WAIT_SECONDS, WAIT_SECONDS_OF_FIRST = 5.0, 1.0
LOOK_SECONDS = 0.2  # between a watcher's looks at whether its job is still wanted
JOINED, GOODBYE = b"+", b"."  # what a rank tells its watcher

_joined: tuple[int, Intracomm] | None = None


class Caller(NamedTuple):
    """The process that has started a job through `mpiexec`, and waits for its outcome."""

    abort: Finish  # for an ending that the ranks have not agreed on
    is_gone: Callable[[], bool]


class RankLost(StateError):
    """A job ended without a result, and not by an exception that all its ranks share."""


class FormattedError(Exception):
    """An error whose `text` is its whole report, traceback and all."""

    text: str


def job_communicator() -> Intracomm | None:
    """The job's communicator, if this process is inside `run_as_rank`."""
    return _joined[1] if _joined is not None and _joined[0] == os.getpid() else None


def describe_exit(status: int) -> str:
    if status < 0:
        return f"signal {-status} ({signal.strsignal(-status)})"
    return f"exit status {status}"


def run_as_rank(
    here: RankInfo, work: Callable[[Intracomm], Any], finish: Finish, caller: Caller | None = None
) -> NoReturn:
    """Do `work` on every rank, call `finish` on one, and exit.

    A job that we started has a `caller`, and ends with it. Each byte on its rank 0's standard
    input is a signal for that rank, and the end of that input kills it.
    """
    global _joined
    # Python's own handler could not end a start of MPI that waits for a rank which is gone.
    on_interrupt = signal.signal(signal.SIGINT, signal.SIG_DFL)
    abort = finish if caller is None else caller.abort
    say = _fork_watcher(here.rank, abort, caller)
    try:
        comm = world(here.size)
    except InputError as refusal:
        if here.rank:
            time.sleep(WAIT_SECONDS)  # or the launcher may kill rank 0 before it has said why
        status = 2 if here.rank else finish(None, refusal)
        say(GOODBYE)
        sys.exit(status)
    meeting = comm.Dup()
    _joined = os.getpid(), comm
    for name in os.environ.keys() - without_rank_variables(os.environ).keys():
        del os.environ[name]

    result, error = None, None
    try:
        signal.signal(signal.SIGINT, on_interrupt)
        say(JOINED)
        result = work(comm)
    except BaseException as raised:
        error = raised
    for number in (signal.SIGINT, signal.SIGTERM):
        signal.signal(number, signal.SIG_IGN)
    flush_streams()
    if not _all_arrive(meeting, error is not None):
        assert error is not None
        error = _of_rank(comm.rank, _text(error)) if comm.rank else error
        status = abort(None, error) or 1
        say(GOODBYE)
        time.sleep(0.1)  # for the launcher to pass the report on
        comm.Abort(status)
    failures = meeting.gather(None if error is None else (str(error), _text(error)))
    status = 0 if failures is None else finish(result, _with_others(error, failures))
    flush_streams()
    status = meeting.bcast(status)
    say(GOODBYE)
    sys.exit(status)


def _all_arrive(meeting: Intracomm, failed: bool) -> bool:
    arrival = meeting.Ibarrier()
    deadline = time.monotonic() + (WAIT_SECONDS if meeting.rank else WAIT_SECONDS_OF_FIRST)
    while not arrival.Test():
        if failed and time.monotonic() > deadline:
            return False
        time.sleep(0.002)
    return True


def _text(error: BaseException) -> str:
    if isinstance(error, FormattedError):
        return error.text
    return "".join(traceback.format_exception(error))


def _of_rank(rank: int, text: str) -> RankLost:
    return RankLost(f"rank {rank} failed:\n{text.rstrip()}")


def _with_others(
    error: BaseException | None, failures: list[tuple[str, str] | None]
) -> BaseException | None:
    """Rank 0's error, with a note for each other one that it does not tell of."""
    told = "" if error is None else _text(error)
    for rank, failure in enumerate(failures):
        if rank and failure is not None and (error is None or failure[0] not in told):
            other = _of_rank(rank, failure[1])
            told += failure[1]
            if error is None:
                error = other
            else:
                error.add_note(f"Also, {other}")
    return error


def flush_streams() -> None:
    for stream in filter(None, (sys.stdout, sys.stderr)):
        with contextlib.suppress(OSError, ValueError):
            stream.flush()


def _fork_watcher(rank: int, finish: Finish, caller: Caller | None) -> Callable[[bytes], None]:
    """Fork, and return in the child how to tell the parent how far it has come."""
    if "mpi4py.MPI" in sys.modules:  # MPI does not survive a fork
        return lambda word: flush_streams()
    flush_streams()
    ours, theirs = socket.socketpair()
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", DeprecationWarning)  # about the idle threads of BLAS
        child = os.fork()
    if child:
        ours.close()
        try:
            status = _watch(child, theirs, rank, finish, caller)
        except BaseException:
            status = 1
            traceback.print_exc()
        flush_streams()
        os._exit(status)
    theirs.close()
    if caller is not None and rank == 0:
        with open(os.devnull) as nothing:
            os.dup2(nothing.fileno(), 0)

    def end_with_watcher() -> None:
        with contextlib.suppress(OSError):
            ours.recv(1)
        os._exit(1)

    def say(word: bytes) -> None:
        flush_streams()
        ours.send(word)

    threading.Thread(target=end_with_watcher, name="swarmcore watcher", daemon=True).start()
    return say


def _watch(
    child: int, line: socket.socket, rank: int, finish: Finish, caller: Caller | None
) -> int:
    # Launchers signal a rank's whole process group, so the child gets these by itself.
    signals: set[int] = set()
    for number in (signal.SIGINT, signal.SIGTERM, signal.SIGUSR1, signal.SIGUSR2):
        signal.signal(number, lambda number, frame: signals.add(number))

    def kill() -> None:
        signals.add(signal.SIGKILL)
        os.kill(child, signal.SIGKILL)

    def pass_on() -> None:
        with contextlib.suppress(OSError):
            while received := os.read(0, 1):
                os.kill(child, received[0])
            kill()

    def end_with(caller: Caller, launcher: int) -> None:
        """Open MPI neither passes on the end of its input, nor takes its ranks with it."""
        while os.getppid() == launcher and not caller.is_gone():
            time.sleep(LOOK_SECONDS)
        with contextlib.suppress(OSError):
            kill()

    if caller is not None:
        threading.Thread(target=end_with, args=(caller, os.getppid()), daemon=True).start()
    said = line.recv(1)  # nothing if it has died
    if caller is not None and rank == 0 and said == JOINED:
        threading.Thread(target=pass_on, daemon=True).start()
    status = os.waitstatus_to_exitcode(os.waitpid(child, 0)[1])
    with contextlib.suppress(BlockingIOError):
        said += line.recv(1, socket.MSG_DONTWAIT)
    if GOODBYE in said and status >= 0:
        return status
    if -status in signals:
        status = 128 - status
    else:
        lost = RankLost(f"rank {rank} died in the middle of the job, with {describe_exit(status)}")
        status = finish(None, lost) or 1
    if not said:  # before MPI has started, MPICH ends the others only for a death by signal
        flush_streams()
        os.kill(os.getpid(), signal.SIGKILL)
    return status
