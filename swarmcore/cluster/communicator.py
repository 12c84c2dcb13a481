"""The exchanges between ranks, on MPI's collectives.

Each begins with all ranks gathering a short header that says what they are doing. A rank that has
failed, or is leaving, sends a header too, so the others learn of it at their next exchange instead
of waiting for ever. Ranks that have come to do different things are found in the same way.
"""

import atexit
import contextlib
import pickle
import sys
import time
import traceback
import zlib
from collections.abc import Callable, Iterator
from typing import Any, TypeVar

import numpy as np
from numpy.typing import NDArray

from swarmcore.cluster.operands import Operands
from swarmcore.kernel.errors import InputError, StateError
from swarmcore.model.ranks import Ranks

T = TypeVar("T")
Bytes = NDArray[np.uint8]

HEADER, INLINE = 256, 240  # bytes; a short value travels in the header
MOST_BYTES = 2**30  # in one call, since Open MPI counts them, and their offsets, in 31 bits
FAILED, LEAVING, EXITING = "failing", "closing its simulation", "exiting"

_communicators: list["Communicator"] = []  # one for each communicator, for the life of the process


def communicator_of(comm: Any) -> Ranks:
    mpi = sys.modules.get("mpi4py.MPI")
    if mpi is None or not isinstance(comm, mpi.Intracomm) or comm == mpi.COMM_NULL:
        raise InputError(f"comm is {comm!r:.80}; give one from mpi4py, such as MPI.COMM_WORLD")
    if comm.size == 1:
        return Ranks()
    for known in _communicators:
        if mpi.Comm.Compare(known.comm, comm) == mpi.CONGRUENT and not known.broken:
            return known
    if not _communicators:
        atexit.register(_at_exit)
    own = comm.Dup()  # so that our exchanges never meet the program's own
    _communicators.append(Communicator(own))
    return _communicators[-1]


def _at_exit() -> None:
    from mpi4py import MPI, run

    if MPI.Is_finalized():
        return
    if hasattr(sys, "last_value"):  # an uncaught error; abort, or other ranks may wait for ever
        sys.stderr.flush()
        time.sleep(0.3)  # for the launcher to pass the traceback on
        run.set_abort_status(1)
        return
    for known in _communicators:
        known.leave(EXITING)


class Packet:
    """A value as bytes: a count, the sizes of that many pieces, a pickle, and its buffers.

    Arrays go as their own buffers, and come back as views of what came.
    """

    def __init__(self, value: Any) -> None:
        buffers: list[pickle.PickleBuffer] = []
        text = pickle.dumps(value, 5, buffer_callback=buffers.append)
        pieces = [memoryview(text), *(buffer.raw() for buffer in buffers)]
        sizes = np.array([len(pieces), *map(len, pieces)], np.int64)
        self._pieces = [sizes.data.cast("B"), *pieces]
        self.size = sum(_padded(len(piece)) for piece in self._pieces)

    def write(self, out: Bytes) -> None:
        view, start = out.data, 0
        for piece in self._pieces:
            view[start : start + len(piece)] = piece
            start += _padded(len(piece))


def unpack(data: Bytes) -> Any:
    view = data.data
    count = view[:8].cast("q")[0]
    pieces, start = [], 8 * (1 + count)
    for size in view[8:start].cast("q"):
        pieces.append(view[start : start + size])
        start += _padded(size)
    return pickle.loads(pieces[0], buffers=pieces[1:])


def _padded(size: int) -> int:
    return -(-size // 8) * 8


def _chunks(values: NDArray[Any]) -> list[NDArray[Any]]:
    most = MOST_BYTES // values.itemsize
    return [values[start : start + most] for start in range(0, len(values), most)]


class Communicator(Ranks):
    def __init__(self, comm: Any) -> None:
        super().__init__()
        self.comm, self.rank, self.size = comm, comm.rank, comm.size
        self.broken: str | None = None  # why no more can be exchanged
        #: Set while agents take turns. It is called in place of an exchange, and raises.
        self.forbid: Callable[[], None] | None = None
        self._shared_error: BaseException | None = None  # the last error that all ranks know of
        self.operands = Operands()

    # Exchanges

    def all(self, value: T, what: str = "a value") -> list[T]:
        packet = Packet(value)
        return self._rest_of(packet, self._check_in_step(what, packet))

    def first(self, fn: Callable[[], T]) -> T:
        with self._sharing_errors():
            value = None if self.rank else fn()
            return self.all(value, "waiting for the first rank")[0]  # type: ignore[return-value]

    def sum(self, values: NDArray[Any], what: str) -> NDArray[np.int64]:
        self._check_in_step(what)
        mine, total = values.astype(np.int64).ravel(), np.empty(values.size, np.int64)
        for part, result in zip(_chunks(mine), _chunks(total), strict=True):
            self._call(self.comm.Allreduce, part, result, sent=part.nbytes)
        return total.reshape(values.shape)

    def swap(self, values: dict[int, Any], what: str) -> dict[int, Any]:
        """Send each rank its value, and return what came, by sender. It empties `values`."""
        packets = {rank: Packet(values.pop(rank)) for rank in list(values)}
        if not (total := sum(self.all(sum(each.size for each in packets.values()), what))):
            return {}
        sizes, coming = np.zeros((2, self.size), np.int64)
        for rank, packet in packets.items():
            sizes[rank] = packet.size
        starts, out = sizes.cumsum() - sizes, np.empty(sizes.sum(), np.uint8)
        self.traffic.messages += len(packets) - (self.rank in packets)
        for rank in list(packets):
            packets.pop(rank).write(out[starts[rank] :])
        self._call(self.comm.Alltoall, sizes, coming, sent=sizes.nbytes)
        came, sent = np.empty(coming.sum(), np.uint8), int(len(out) - sizes[self.rank])
        pieces = np.split(came, coming.cumsum()[:-1])
        if total <= MOST_BYTES:
            buffers = [out, sizes.tolist()], [came, coming.tolist()]
            self._call(self.comm.Alltoallv, *buffers, sent=sent)
        else:
            self._call(self._swap_in_chunks, np.split(out, starts[1:]), pieces, sent=sent)
        return {rank: unpack(pieces[rank]) for rank in np.flatnonzero(coming).tolist()}

    def _swap_in_chunks(self, going: list[Bytes], coming: list[Bytes]) -> None:
        """Each list has one piece for each rank. Between two ranks, chunks keep their order."""
        requests = [
            start(chunk, rank)
            for start, pieces in [(self.comm.Irecv, coming), (self.comm.Isend, going)]
            for rank, piece in enumerate(pieces)
            for chunk in _chunks(piece)
        ]
        for request in requests:
            request.Wait()

    def _gather_in_chunks(self, pieces: list[Bytes]) -> None:
        """Each rank has filled its own piece."""
        for rank, piece in enumerate(pieces):
            for chunk in _chunks(piece):
                self.comm.Bcast(chunk, rank)

    def _call(self, collective: Callable[..., None], *buffers: Any, sent: int) -> None:
        began = time.perf_counter()
        collective(*buffers)
        self.traffic.wait_seconds += time.perf_counter() - began
        self.traffic.exchanges += 1
        self.traffic.sent_bytes += sent

    def _headers(self, what: str, packet: Packet | None) -> Bytes:
        header, headers = np.zeros(HEADER, np.uint8), np.empty((self.size, HEADER), np.uint8)
        header[:16].view(np.int64)[:] = zlib.crc32(what.encode()), packet.size if packet else 0
        if packet and packet.size <= INLINE:
            packet.write(header[16:])
        self._call(self.comm.Allgather, header, headers, sent=HEADER)
        return headers

    def _rest_of(self, packet: Packet, headers: Bytes) -> list[Any]:
        sizes = headers.view(np.int64)[:, 1]
        if sizes.max() <= INLINE:
            return [unpack(header[16:]) for header in headers]
        came = np.empty(sizes.sum(), np.uint8)
        pieces = np.split(came, sizes.cumsum()[:-1])
        if len(came) <= MOST_BYTES:
            packet.write(out := np.empty(packet.size, np.uint8))
            self._call(self.comm.Allgatherv, out, [came, sizes.tolist()], sent=packet.size)
        else:
            packet.write(pieces[self.rank])
            self._call(self._gather_in_chunks, pieces, sent=packet.size)
        return [unpack(piece) for piece in pieces]

    def _check_in_step(self, what: str, packet: Packet | None = None) -> Bytes:
        if self.forbid is not None:
            self.forbid()
        if self.broken:
            raise StateError(self.broken)
        headers = self._headers(what, packet)
        if _differ(headers):
            self._shared_error = self._find_cause(what, None)
            raise self._shared_error
        return headers

    # Failures

    @contextlib.contextmanager
    def together(self, what: str) -> Iterator[None]:
        with self._sharing_errors():
            yield
            self._check_in_step(f"done with {what}")

    @contextlib.contextmanager
    def _sharing_errors(self) -> Iterator[None]:
        try:
            yield
        except BaseException as error:
            if error is not self._shared_error and not self.broken and self.forbid is None:
                self._shared_error = error
                if _differ(self._headers(FAILED, None)):
                    self._find_cause(FAILED, error)
            raise

    def known_to_all(self, error: BaseException) -> BaseException:
        self._shared_error = error
        return error

    def leave(self, what: str = LEAVING) -> None:
        if not self.broken and _differ(self._headers(what, None)):
            self._find_cause(what, None)

    def _find_cause(self, what: str, error: BaseException | None) -> BaseException:
        """Once headers differ, all ranks say what they were doing. Returns the error to raise."""
        self.operands.take()  # the ranks may have stopped at different points
        packet = Packet((what, None if error is None else report_of(error, self.rank)))
        doings, reports = zip(*self._rest_of(packet, self._headers("", packet)), strict=True)
        gone = [rank for rank, doing in enumerate(doings) if doing in (LEAVING, EXITING)]
        if gone or not any(reports):
            odd = gone[0] if gone else next(r for r, doing in enumerate(doings) if doing != what)
            self.broken = (
                f"rank {odd} was {doings[odd]} while rank {self.rank} was {what}; every rank must "
                "make the same calls, and a world must not depend on its process"
            )
        for report in filter(None, reports):
            return error_in(report)
        return StateError(self.broken)


def _differ(headers: Bytes) -> bool:
    tags = headers.view(np.int64)[:, 0]
    return bool((tags != tags[0]).any())


ErrorReport = tuple[bytes | None, str, str]  # an error, its line, and a note with its traceback


def report_of(error: BaseException, rank: int) -> ErrorReport:
    pickled = None
    if isinstance(error, Exception | KeyboardInterrupt):  # not SystemExit, whose status may be 0
        with contextlib.suppress(Exception):
            pickled = pickle.dumps(error)
    lines = "".join(traceback.format_exception(error)).rstrip()
    return pickled, f"rank {rank} raised {error!r}", f"It was raised on rank {rank}:\n{lines}"


def error_in(report: ErrorReport) -> BaseException:
    pickled, line, note = report
    error: BaseException = StateError(line)
    with contextlib.suppress(Exception):  # some exception classes cannot be unpickled
        error = pickle.loads(pickled or b"")
    error.add_note(note)
    return error
