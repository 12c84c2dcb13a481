"""A recording in progress: feeding its recorder, and flushing it in time."""

import contextlib
import os
import sys
import threading
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path
from typing import Any

from swarmcore.kernel.events import EventQueue
from swarmcore.model.event_log import plain_row
from swarmcore.model.ranks import Ranks
from swarmcore.storage.closing import Closing
from swarmcore.storage.recording.picture_log import PICTURE
from swarmcore.storage.recording.recorder import Columns, Recorder
from swarmcore.storage.recording.row_buffer import RowBuffer
from swarmcore.storage.recording.selection import Selection, size_of, size_of_row

FLUSH_SECONDS = 3.0
FLUSH_BYTES = 32 * 2**20

Call = Callable[[Callable[[], Any]], Any]  # does some work between two events


class RecordingHandle(Closing):
    """What `sim.record` returns. Any thread may use it. `undo` detaches it from the simulation."""

    def __init__(self, undo: contextlib.ExitStack, call: Call) -> None:
        self._undo, self._call = undo, call

    def close(self) -> None:
        """Stop recording. What was recorded can still be read."""
        self._call(self._undo.close)


class History(RecordingHandle):
    """The metrics of each frame, in memory."""

    def __init__(self, undo: contextlib.ExitStack, call: Call, rows: RowBuffer) -> None:
        super().__init__(undo, call)
        self.rows = rows

    def table(self) -> Columns:
        """A dict of arrays: `step`, `time` and each metric."""
        table: Columns = self._call(self.rows.arrays)
        return table


class LiveRecording(RecordingHandle):
    """A recording on the disk."""

    def __init__(self, undo: contextlib.ExitStack, call: Call, feed: "Feed", ranks: Ranks) -> None:
        super().__init__(undo, call)
        self.path, self._feed, self._ranks = feed.path, feed, ranks

    def flush(self) -> None:
        """Write all that has been recorded."""
        with self._ranks.together("flushing a recording"):
            self._call(self._feed.flush)

    def abandon(self) -> None:
        """Close it as a run that has failed, whose rows after a checkpoint a resume may replace."""
        self._feed.abandoned = True
        with contextlib.suppress(OSError):  # the run's own failure is the one to report
            self.close()

    def table(
        self, name: str = "metrics", step: int | None = None, columns: Sequence[str] | None = None
    ) -> Columns:
        """Flush, and read a table of the folder."""
        from swarmcore.storage.recording.reader import open_recording

        self.flush()
        return open_recording(self.path).table(name, step, columns)


class Feed:
    """Hands frames and rows to a recorder, on the thread that owns the model.

    After a failure it takes nothing more, and `run` and `save` raise until it is closed. So a
    recording has no gaps, and no checkpoint counts on rows that were never written.
    """

    def __init__(
        self, recorder: Recorder, path: Path, selection: Selection, queue: EventQueue
    ) -> None:
        self.path, self._recorder, self._selection, self._queue = path, recorder, selection, queue
        self.mark: Any = None  # how far the recorder had come at its last flush
        self.picture, self.abandoned = selection.picture, False
        self._failure: BaseException | None = None
        self._reported = self._closed = self._overdue = False
        self._unwritten = 1  # bytes; not 0, so that the first flush gets a mark
        self._timer: threading.Timer | None = None
        self._shares = share_writer(recorder, path, selection.ranks)

    def add_frame(self, subject: object = None) -> None:
        if self._closed:  # by an observer that came just before
            return
        self._check()
        try:
            frame, large = self._selection.divided_frame(self._shares is not None)
            for row in self.picture.rows() if self.picture else ():
                self._recorder.row(PICTURE, frame.step, frame.time, row)
                self._unwritten += size_of_row(row.values())
            if self._shares is not None and large:
                self._shares.write(frame, large, self._write)
            self._recorder.frame(frame)
            # A flush takes frames that have the same tables, so this one is flushed alone.
            self._added(FLUSH_BYTES if large else size_of(frame, self._selection.new_links))
        except BaseException as error:
            self._fail(error)
        self._check()

    def add_row(self, table: str, step: int, time: float, row: dict[str, Any]) -> None:
        """A failure waits until the event is over, so that it leaves the state whole."""
        if self._failure is None:
            try:
                values = plain_row(table, row)
                self._recorder.row(table, step, time, values)
                self._added(size_of_row(values.values()))
            except BaseException as error:
                self._fail(error)
                if not isinstance(error, Exception):
                    raise

    def _added(self, size: int) -> None:
        self._unwritten += size
        if self._unwritten >= FLUSH_BYTES or self._overdue:
            self._write()
        elif self._timer is None:
            self._timer = threading.Timer(FLUSH_SECONDS, self._set_overdue)
            self._timer.name, self._timer.daemon = "swarmcore recording", True
            self._timer.start()

    def _set_overdue(self) -> None:
        self._overdue = self._queue.attention = True

    def flush_if_due(self) -> None:
        if self._overdue or self._failure is not None:
            self.flush()

    def flush(self) -> None:
        if self._failure is None:
            try:
                self._write()
            except BaseException as error:
                self._fail(error)
        if not self._closed:
            self._check()

    def _write(self) -> None:
        self._cancel_timer()
        # The amount is cleared first: a write that has failed halfway is not tried again.
        unwritten, self._unwritten = self._unwritten, 0
        if unwritten:
            self.mark = self._recorder.flush()

    def _cancel_timer(self) -> None:
        if self._timer is not None:
            self._timer.cancel()
        self._timer, self._overdue = None, False

    def _fail(self, error: BaseException) -> None:
        self._failure = _explained(error, self.path) if isinstance(error, OSError) else error
        self._queue.attention = True
        with contextlib.suppress(Exception):  # the rows before a bad one are good
            self._write()

    def _check(self) -> None:
        if self._failure is not None:
            self._reported = True
            raise self._failure

    def close(self, failure: BaseException | None, was_stopped: bool) -> None:
        """`failure` is the model's."""
        is_interrupted = isinstance(failure or sys.exception(), KeyboardInterrupt)
        self._recorder.ending = "stopped" if is_interrupted else "failed"
        try:
            if not self._reported:
                self.flush()
            if failure is None and self._failure is None and not self.abandoned:
                self._recorder.ending = "stopped" if is_interrupted or was_stopped else "ended"
                with writing(self.path):
                    self._recorder.finish()
        finally:
            self._closed = True
            self._cancel_timer()
            with writing(self.path):
                self._recorder.close()


def share_writer(recorder: Recorder, path: Path, ranks: Ranks) -> Any:
    """None in one process, and for a plugin's recorder, which takes whole frames."""
    if ranks.size == 1 or not ranks.first(lambda: hasattr(recorder, "parts_of")):
        return None
    from swarmcore.storage.recording.shares import ShareWriter  # which loads pyarrow

    return ShareWriter(recorder, path, ranks)


@contextlib.contextmanager
def writing(path: Path) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise _explained(error, path) from error


def _explained(error: OSError, path: Path) -> OSError:
    if str(error.strerror).startswith("cannot write the recording"):
        return OSError(*error.args)
    why = os.strerror(error.errno) if error.errno else error
    return OSError(error.errno, f"cannot write the recording {path}: {why}")
