"""Standard output on a full disk: one message, wherever the write that fails is made."""

import contextlib
import io
import os
import sys
from collections.abc import Iterator
from typing import Any, NoReturn

from swarmcore.cli.output import BAD_INPUT, printable
from swarmcore.kernel.errors import full_disk


class _Output(io.FileIO):
    """It remembers a full disk, which the caller may not report, and then drops the rest."""

    failure: str | None = None

    def write(self, data: Any, /) -> int:
        if self.failure is not None:
            return memoryview(data).nbytes
        try:
            return super().write(data)
        except OSError as error:
            if full_disk(error) is not None:
                error.filename = "standard output"
                self.failure = full_disk(error)
            raise


@contextlib.contextmanager
def reporting_full_disk() -> Iterator[None]:
    """Around a whole command, with its help and the last flush of its output."""
    output = None
    try:
        with _watching_stdout() as output:
            yield
    except SystemExit as leaving:
        if leaving.code or output is None or output.failure is None:
            raise  # a command that failed has said why
    except Exception as error:
        if (message := full_disk(error)) is None:
            raise
        _exit_with(message)
    if output is not None and output.failure is not None:
        _exit_with(output.failure)


@contextlib.contextmanager
def _watching_stdout() -> Iterator[_Output | None]:
    before = sys.stdout
    if before is not sys.__stdout__ or not isinstance(before, io.TextIOWrapper) or before.isatty():
        yield None
        return
    before.flush()
    output = _Output(before.fileno(), "w", closefd=False)
    by_line = before.line_buffering or before.write_through
    # With a buffer even under `python -u`, which would lose the rest of a partial write.
    text = io.TextIOWrapper(
        io.BufferedWriter(output), before.encoding, before.errors, line_buffering=by_line
    )
    vars(sys).update(stdout=text, __stdout__=text)
    try:
        yield output
    finally:
        try:
            text.flush()
        except OSError:
            # Python flushes again as it exits, and would print the error.
            _discard(output.fileno())
            if output.failure is None:  # a closed pipe, for one
                raise SystemExit(1) from None
        finally:
            vars(sys).update(stdout=before, __stdout__=before)


def _discard(descriptor: int) -> None:
    with open(os.devnull, "wb") as nothing:
        os.dup2(nothing.fileno(), descriptor)


def _exit_with(message: str) -> NoReturn:
    try:
        print(printable(f"Error: {message}"), file=sys.stderr, flush=True)
    except OSError:  # it is on the same disk
        _discard(2)
    raise SystemExit(BAD_INPUT)
