"""Calling a function on the ranks of a job that we start with `mpiexec`.

The call goes to rank 0, and its messages and outcome come back, through a private folder. The
standard streams would not do: mpiexec and the model write there too. Signals go to rank 0 as bytes
on its standard input, since an mpiexec that gets one may kill the job before it has saved.
"""

import contextlib
import functools
import importlib.util
import io
import os
import pickle
import shutil
import signal
import socket
import subprocess
import sys
import tempfile
import time
import traceback
from collections.abc import Callable, Generator, Iterator, Sequence
from pathlib import Path
from typing import Any, NoReturn, TypeVar

from swarmcore.cluster.launcher import environment, handover
from swarmcore.cluster.launcher.environment import INSTALL, Intracomm, RankInfo
from swarmcore.cluster.launcher.rank import (
    Caller,
    FormattedError,
    RankLost,
    describe_exit,
    run_as_rank,
)
from swarmcore.cluster.launcher.script import refuse_while_importing
from swarmcore.kernel.errors import InputError, checked_function, full_disk, os_errors_as_input
from swarmcore.kernel.platform import cores, handling, try_lock

T = TypeVar("T")
Tell = Callable[[Any], None]  # sends a message from rank 0 to the caller; elsewhere does nothing

CALL, MESSAGES, OUTCOME, ABORTED = "call", "messages", "outcome", "aborted"
LOCK = "lock of {}"  # the caller holds it. Only on that host is it sure to be seen as held
FULL = "full"  # what CALL is renamed to, if the disk has no room for the outcome
# Open MPI refuses more ranks than physical cores without these, in versions 4 and 5.
OVERSUBSCRIBE = {
    "OMPI_MCA_rmaps_base_oversubscribe": "1",
    "PRTE_MCA_rmaps_default_mapping_policy": ":oversubscribe",
}
MOST_RANKS_A_CORE = 32
POLL_SECONDS = 0.02  # seconds between looks at the job


class Stopped(KeyboardInterrupt):
    """A signal ended the job before it had a result."""

    def __init__(self, number: int) -> None:
        super().__init__(number)
        self.signal = signal.Signals(number)


def call_on_ranks(
    work: Callable[..., T],
    ranks: int | None,
    comm: Intracomm | None,
    *,
    check: Callable[[], object] | None = None,
    signals: Sequence[int] = (signal.SIGINT,),
    **callbacks: Callable[..., object] | None,
) -> T:
    """Call `work(comm=, **callbacks)`: here, or on a new job if `ranks` asks for one.

    Before a launch, `check` may refuse bad input. Rank 0's calls of the callbacks then happen here.
    """
    comm = environment.communicator(ranks, comm)
    if comm is not None or ranks is None or ranks == 1:
        return work(comm=comm, **callbacks)
    if check is not None:
        check()
    given = {name: checked_function(f, name) for name, f in callbacks.items() if f is not None}
    call = functools.partial(_calling_back, work, {name: name in given for name in callbacks})
    with contextlib.closing(launched(call, ranks, signals)) as job:
        while True:
            try:
                name, args = next(job)
            except StopIteration as end:
                result: T = end.value
                return result
            given[name](*args)


def _calling_back(work: Callable[..., T], given: dict[str, bool], comm: Intracomm, tell: Tell) -> T:
    def callback(name: str) -> Callable[..., None] | None:
        return (lambda *args: tell((name, args))) if given[name] else None

    return work(comm=comm, **{name: callback(name) for name in given})


def mpiexec() -> str:
    """mpi4py prefers the MPI in Python's own prefix, so its launcher comes first too."""
    places = os.pathsep.join([os.path.dirname(sys.executable), *os.get_exec_path()])
    if importlib.util.find_spec("mpi4py") is None:
        raise InputError(f"several ranks need mpi4py, which is not installed; {INSTALL}")
    if (found := shutil.which("mpiexec", path=places)) is None:
        raise InputError(f"several ranks need mpiexec, which is not on the PATH; {INSTALL}")
    return found


def environment_for(ranks: int) -> dict[str, str]:
    nodes = os.environ.get("SLURM_JOB_NUM_NODES", "")  # mpiexec uses all of an allocation
    room = cores() * (int(nodes) if nodes.isdecimal() else 1)
    if ranks > MOST_RANKS_A_CORE * room:
        raise InputError(
            f"ranks is {ranks}, on {room} cores; give at most {MOST_RANKS_A_CORE * room}, or "
            "start the job on more machines with mpiexec or srun"
        )
    # Waiting ranks of MPICH spin, and so starve the others. Yielding slows a job that has room.
    crowded = {"MPIR_CVAR_ENABLE_HEAVY_YIELD": "1"} if ranks > room else {}
    inherited = environment.without_rank_variables(os.environ)
    return handover.ONE_THREAD | OVERSUBSCRIBE | crowded | inherited


def launched(
    work: Callable[[Intracomm, Tell], T], ranks: int, signals: Sequence[int] = ()
) -> Generator[Any, None, T]:
    """Yield what rank 0 tells, and return what it returns. Closing this ends the job.

    The first of `signals` that arrives goes to rank 0, and a second ends the job.
    """
    refuse_while_importing("ranks")
    launcher, env = mpiexec(), environment_for(ranks)
    parcel, shared = handover.prepare([work], "the ranks", "use mpiexec, and give comm=")
    with tempfile.TemporaryDirectory(prefix="swarmcore-", ignore_cleanup_errors=True) as name:
        folder = Path(name)
        with os_errors_as_input(f"cannot write in {folder}", "set TMPDIR to a folder with room"):
            (folder / CALL).write_bytes(pickle.dumps((parcel, shared.dumps(work))))
        command = [launcher, "-n", str(ranks), *handover.python_calling(serve, name, int(ranks))]
        with (
            _holding_lock(folder),
            (folder / MESSAGES).open("w+b") as messages,
            _collecting_signals(signals) as received,
            _running(command, env) as job,
        ):
            passed_on = False
            while len(received) < 2:
                with contextlib.suppress(subprocess.TimeoutExpired):
                    job.wait(POLL_SECONDS)
                is_over = job.returncode is not None or (folder / ABORTED).exists()
                yield from _new_messages(messages)
                if is_over:
                    break
                if received and not passed_on and job.stdin is not None:
                    passed_on = True
                    with contextlib.suppress(BrokenPipeError):
                        job.stdin.write(bytes(received[:1]))
        result: T
        if (folder / OUTCOME).exists():
            result, error = shared.loads((folder / OUTCOME).read_bytes())
        elif (folder / FULL).exists():
            error = InputError(f"cannot write in {folder}; set TMPDIR to a folder with room")
        else:
            how = describe_exit(job.returncode)
            error = RankLost(f"{launcher} ended before the job had, with {how}; see its messages")
    if received and isinstance(error, RankLost | KeyboardInterrupt):
        raise Stopped(received[0])
    if error is not None:
        raise error
    return result


@contextlib.contextmanager
def _holding_lock(folder: Path) -> Iterator[None]:
    with (folder / LOCK.format(socket.gethostname())).open("wb") as lock:
        try_lock(lock.fileno())
        yield


def _is_abandoned(folder: Path) -> bool:
    """Whether the caller has died, as far as this machine can tell."""
    try:
        with (folder / LOCK.format(socket.gethostname())).open("r+b") as lock:
            return try_lock(lock.fileno(), without_locks=False)
    except OSError:
        return False


@contextlib.contextmanager
def _running(command: list[str], env: dict[str, str]) -> Iterator["subprocess.Popen[bytes]"]:
    try:
        # In a session of its own, a terminal's Ctrl-C does not reach it.
        job = subprocess.Popen(command, 0, stdin=subprocess.PIPE, env=env, start_new_session=True)
    except OSError as error:
        raise InputError(f"{command[0]} cannot be run ({error.strerror}); {INSTALL}") from None
    with job:
        try:
            yield job
        finally:
            job.kill()  # the ranks then end too, without a report from the launcher


@contextlib.contextmanager
def _collecting_signals(signals: Sequence[int]) -> Iterator[list[int]]:
    """Gives a list of the signals that arrive. A program that has its own handler keeps it."""
    received: list[int] = []
    usual = signal.SIG_DFL, signal.default_int_handler
    free = [number for number in signals if signal.getsignal(number) in usual]
    with handling(free, lambda number, frame: received.append(number)):
        yield received


def _new_messages(file: io.BufferedRandom) -> Iterator[Any]:
    while True:
        start = file.tell()
        size = int.from_bytes(head := file.read(8), "little")
        if len(head) < 8 or len(body := file.read(size)) < size:
            file.seek(start)
            return
        yield pickle.loads(body)


def serve(name: str, size: int) -> NoReturn:
    """The main function of a rank that `launched` started."""
    folder, here = Path(name), environment.place()
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(line_buffering=True)

    dumps: Callable[[Any], bytes] = pickle.dumps

    def work(comm: Intracomm) -> Any:
        from mpi4py.util import pkl5  # whose messages may be of any size

        nonlocal dumps
        packed = None if comm.rank else (folder / CALL).read_bytes()
        parcel, call = pickle.loads(pkl5.Intracomm(comm).bcast(packed))
        shared = handover.receive(parcel)
        dumps = shared.dumps
        if comm.rank:
            return shared.loads(call)(comm, lambda message: None)
        with (folder / MESSAGES).open("ab") as messages:

            def tell(message: object) -> None:
                body = pickle.dumps(message)
                messages.write(len(body).to_bytes(8, "little") + body)
                messages.flush()

            return shared.loads(call)(comm, tell)

    def finish(result: Any, error: BaseException | None) -> int:
        """Write the job's outcome. Only the first counts: later ones are its consequences."""
        try:
            with tempfile.NamedTemporaryFile(dir=folder, buffering=0) as draft:
                Path(draft.name).write_bytes(dumps((result, error and portable(error))))
                with contextlib.suppress(FileExistsError):
                    os.link(draft.name, folder / OUTCOME)
        except OSError as unwritten:  # on another machine, for one
            if full_disk(unwritten) is not None:
                with contextlib.suppress(OSError):  # a new name needs no room
                    (folder / CALL).rename(folder / FULL)
                return 0
            traceback.print_exception(error or unwritten)
            return 1
        return 0

    def abort(result: Any, error: BaseException | None) -> int:
        if finish(result, error) == 0:
            time.sleep(0.05)  # for mpiexec to pass on what was printed
            with contextlib.suppress(OSError):
                (folder / ABORTED).touch()
                time.sleep(1)  # for the caller to end the job
        return 1

    caller = Caller(abort, functools.partial(_is_abandoned, folder)) if here else None
    run_as_rank(RankInfo(here.rank if here else 0, size), work, finish, caller)


def portable(error: BaseException) -> BaseException:
    """An error that another process can raise. Pickling drops its traceback, so a note has it."""
    if isinstance(error, RankLost | InputError):
        return error
    text = "".join(traceback.format_exception(error)).rstrip()
    if not isinstance(error, SystemExit):  # which would end the caller, and perhaps with status 0
        with contextlib.suppress(Exception):
            copy: BaseException = pickle.loads(pickle.dumps(error))
            if isinstance(error, Exception) and not isinstance(error, FormattedError):
                copy.add_note("On rank 0:\n" + "".join(traceback.format_tb(error.__traceback__)))
            return copy
    return RankLost(f"the job failed:\n{text}")
