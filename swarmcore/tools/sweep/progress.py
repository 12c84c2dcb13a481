"""Showing how many of the runs are done."""

import contextlib
import sys
from collections.abc import Callable, Iterator

from swarmcore.kernel.errors import InputError

Progress = Callable[[int, int], object]  # runs done, of all


def check_progress(progress: object) -> None:
    if not (progress is None or isinstance(progress, bool) or callable(progress)):
        raise InputError(f"progress is {progress!r:.80}; give True, or a function of two counts")


@contextlib.contextmanager
def shown(progress: Progress | bool | None, title: str = "Sweeping") -> Iterator[Progress]:
    """True gives a bar, on a terminal."""
    if callable(progress):
        yield progress
    elif progress and sys.stderr and sys.stderr.isatty():
        from rich import progress as bars
        from rich.console import Console

        columns = *bars.Progress.get_default_columns(), bars.MofNCompleteColumn()
        console = Console(stderr=True)
        with bars.Progress(*columns, console=console, transient=True, refresh_per_second=4) as bar:
            task = bar.add_task(title, total=None)
            yield lambda done, total: bar.update(task, completed=done, total=total)
    else:
        yield lambda done, total: None
