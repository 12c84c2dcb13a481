"""Running a simulation for a command: with a progress bar, and stopping cleanly on a signal."""

import contextlib
import operator
import signal
import sys
import threading
import time
from collections.abc import Callable, Iterator
from typing import TYPE_CHECKING, Any

from swarmcore.cli.output import Failure, fail_in_model, is_printing_rank, number
from swarmcore.kernel.errors import InputError
from swarmcore.runtime.simulation import internals_of

if TYPE_CHECKING:
    from swarmcore.runtime.simulation import Simulation

Ending = tuple[dict[str, Any], signal.Signals | None]  # a result, and any signal that cut it short
Reading = tuple[float, float | None]  # the time that has been run, of how much
Progress = Callable[[Reading], object]


def drive(
    sim: "Simulation",
    steps: int | None,
    until: float | None,
    progress: Progress | None = None,
    call: Callable[[Callable[[], None]], None] = operator.call,
) -> tuple[float, signal.Signals | None]:
    """Returns the seconds taken, and any signal that stopped the run.

    `progress` is told how far it is, in place of a bar. `call` wraps the run alone, to time it.
    """
    stopped_by = None
    # A launcher's Ctrl-C may reach a rank only once the others have stopped it.
    handled = [signal.SIGTERM, signal.SIGINT] if sim.ranks > 1 else [signal.SIGTERM]
    before = {each: signal.getsignal(each) for each in handled}

    def on_signal(number: int, frame: object) -> None:
        nonlocal stopped_by
        stopped_by = signal.Signals(number)
        # A second signal has its usual effect, in case the present event never ends.
        signal.signal(number, before[stopped_by] if number == signal.SIGINT else signal.SIG_DFL)
        sim.stop()

    start, end = sim.now, sim.end_time(steps, until)

    def read() -> Reading:
        return sim.now - start, None if end is None else end - start

    seconds = 0.0
    try:
        with _bar(read) if progress is None else _reporting_progress(read, progress):
            for each in handled:
                signal.signal(each, on_signal)
            started = time.perf_counter()  # only now, since the bar imports a library
            try:
                call(lambda: sim.run(steps, until))
            finally:
                seconds = time.perf_counter() - started
    except KeyboardInterrupt:
        if sim.failure is not None:
            text = f"Aborted in the middle of an event, at time {number(sim.now)}."
            raise Failure(text, 128 + signal.SIGINT) from None
        stopped_by = signal.SIGINT
    except BrokenPipeError:
        raise
    except Exception as error:
        # On ranks, InputError is how a world that cannot be distributed is refused.
        if sim.failure is None or (sim.ranks > 1 and isinstance(error, InputError)):
            raise
        heading = f"{sim.name} failed at time {number(sim.now)}, with seed {sim.seed}:\n"
        fail_in_model(error, heading)
    finally:
        if sim.ranks == 1:  # a rank keeps its handlers: a late signal must not cut a save short
            signal.signal(signal.SIGTERM, before[signal.SIGTERM])
    return seconds, next(filter(None, internals_of(sim).ranks.all(stopped_by)), None)


@contextlib.contextmanager
def relayed_bar(wanted: bool) -> Iterator[Progress | None]:
    """A bar for a job that we start, whose ranks have no terminal. Gives how to move it."""
    if not (wanted and _has_terminal()):
        yield None
        return
    latest: Reading = 0.0, None

    def note(reading: Reading) -> None:
        nonlocal latest
        latest = reading

    with _bar(lambda: latest):
        yield note


def _has_terminal() -> bool:
    return is_printing_rank() and sys.stderr is not None and sys.stderr.isatty()


@contextlib.contextmanager
def _reporting_progress(read: Callable[[], Reading], progress: Progress) -> Iterator[None]:
    over = threading.Event()

    def tell() -> None:
        while is_printing_rank() and not over.wait(0.2):
            progress(read())

    thread = threading.Thread(target=tell, name="swarmcore progress", daemon=True)
    thread.start()
    try:
        yield
    finally:
        over.set()
        thread.join()


@contextlib.contextmanager
def _bar(read: Callable[[], Reading]) -> Iterator[None]:
    if not _has_terminal():
        yield
        return
    from rich import progress
    from rich.console import Console

    class ClockProgress(progress.Progress):
        """Reads the clock whenever it is drawn, so that the run does nothing for it."""

        def get_renderables(self) -> Any:
            done, total = read()
            for task in self.task_ids:
                self.update(task, completed=done, total=total)
            return super().get_renderables()

    with ClockProgress(
        console=Console(stderr=True), transient=True, redirect_stdout=sys.stdout.isatty()
    ) as bar:
        bar.add_task("Running", total=read()[1])
        yield
