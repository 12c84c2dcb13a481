"""Printing results and errors."""

import contextlib
import json
import math
import os
import signal
import sys
import traceback
import warnings
from collections.abc import Iterable, Iterator, Sequence
from typing import IO, Any, NoReturn

import click

from swarmcore.cluster.launcher.rank import FormattedError, RankLost, job_communicator
from swarmcore.kernel.errors import FontWarning, InputError, ResumeWarning, full_disk, model_frames
from swarmcore.kernel.platform import flush_c_output

BAD_INPUT, MODEL_FAILED = 2, 1


def printable(text: object) -> str:
    """Control characters in a model's or a file's text must not reach the terminal as commands."""
    return "".join(c if c.isprintable() or c in "\n\t" else repr(c)[1:-1] for c in str(text))


class Failure(click.ClickException, FormattedError):
    """How a command ends badly. It is shown only at the top, and so by one process of a job."""

    def __init__(self, text: str, status: int, cause: str | None = None) -> None:
        super().__init__(printable(text if cause is None else cause))
        self.text, self.status = printable(text), status
        vars(self)["exit_code"] = status

    def __reduce__(self) -> tuple[Any, ...]:
        return Failure, (self.text, self.status, self.message), vars(self)

    def show(self, file: IO[Any] | None = None) -> None:
        notes = map(printable, getattr(self, "__notes__", ()))
        click.echo("\n".join([self.text, *notes]), file, err=True)


def fail(message: object, status: int) -> NoReturn:
    raise Failure(f"Error: {message}", status)


def fail_if_disk_full(error: BaseException) -> None:
    """That is no fault of the model, whoever was writing, so it gets no traceback."""
    if (message := full_disk(error)) is not None:
        fail(message, BAD_INPUT)


def fail_in_model(error: BaseException, heading: str = "") -> NoReturn:
    """Show the traceback without the engine's own frames, unless those are all that it has."""
    fail_if_disk_full(error)
    report = traceback.TracebackException.from_exception(error)
    report.stack = traceback.StackSummary.from_list(model_frames(error) or report.stack)
    raise Failure(heading + "".join(report.format()).rstrip(), MODEL_FAILED, str(error))


@contextlib.contextmanager
def reporting(clear_stdout: bool = False) -> Iterator[None]:
    """End with one message and status 2 for bad input, or a traceback and status 1 otherwise.

    `clear_stdout` sends what models and plugins print to standard error, so that JSON stands alone.
    """
    try:
        with _stdout_redirected() if clear_stdout else contextlib.nullcontext():
            yield
    except InputError as error:
        fail(error, BAD_INPUT)
    except RankLost as error:
        fail(error, MODEL_FAILED)
    except MemoryError:
        fail("memory ran out; ask for fewer agents, or a smaller world", BAD_INPUT)
    except KeyboardInterrupt as error:
        by = getattr(error, "signal", signal.SIGINT)
        raise Failure(f"Stopped by {by.name}.", 128 + by) from None
    except SystemExit as error:
        if job_communicator() is None or error.code == 128 + signal.SIGTERM:
            raise
        fail_in_model(error)  # one rank's exit is the failure of the job
    except (click.ClickException, BrokenPipeError):
        raise
    except Exception as error:
        fail_in_model(error)


@contextlib.contextmanager
def _stdout_redirected() -> Iterator[None]:
    with contextlib.ExitStack() as stack:
        # Compiled agents and child processes print without `sys.stdout`.
        if sys.stdout is sys.__stdout__ and sys.stdout and sys.stderr:  # None if closed
            sys.stdout.flush()
            stack.callback(os.close, kept := os.dup(1))
            stack.callback(os.dup2, kept, 1)
            stack.callback(flush_c_output)
            stack.callback(sys.stdout.flush)
            os.dup2(2, 1)
        with contextlib.redirect_stdout(sys.stderr):
            yield


@contextlib.contextmanager
def printing_warnings() -> Iterator[None]:
    """Ours are shown as one line each, without a place in the source."""
    usual = warnings.showwarning

    def show(message: Warning | str, category: type[Warning], *place: Any) -> None:
        if category in (ResumeWarning, FontWarning):
            print_note(str(message))
        else:
            usual(message, category, *place)

    with warnings.catch_warnings(action="always", category=ResumeWarning):
        warnings.simplefilter("always", FontWarning)
        warnings.showwarning = show  # type: ignore[assignment]
        yield


def is_printing_rank() -> bool:
    """Whether this process prints: of a job's ranks, only the first does."""
    comm = job_communicator()
    return comm is None or comm.rank == 0


def print_note(text: str) -> None:
    click.echo(printable(f"Note: {text}"), err=True)


def print_json(value: Any) -> None:
    click.echo(json.dumps(_finite(value), default=str))


def _finite(value: Any) -> Any:
    """JSON has no NaN or infinity."""
    if isinstance(value, dict):
        return {str(key): _finite(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [_finite(item) for item in value]
    return None if isinstance(value, float) and not math.isfinite(value) else value


def print_table(header: Sequence[str] | None, rows: Iterable[Sequence[object]]) -> None:
    from rich.console import Console
    from rich.table import Table
    from rich.text import Text

    table = Table(box=None, show_header=header is not None, header_style="bold", pad_edge=False)
    rows = list(rows)
    for title in header or [""] * len(rows[0]):
        table.add_column(Text(printable(title)), overflow="fold")
    for row in rows:
        table.add_row(*(Text(printable(cell)) for cell in row))
    console = Console(width=None if sys.stdout.isatty() else 200, highlight=False)
    with console.capture() as captured:
        console.print(table)
    click.echo("\n".join(line.rstrip() for line in captured.get().splitlines()))


def number(value: object) -> str:
    if isinstance(value, int) and not isinstance(value, bool):
        return f"{value:,}"
    return f"{value:.6g}" if isinstance(value, float) else str(value)
