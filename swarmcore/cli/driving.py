"""Running a simulation for a command: with a progress bar, and stopping cleanly on a signal."""

import contextlib
import operator
import signal
import sys
from collections.abc import Callable, Iterator

import swarmcore as sc
from swarmcore.cli.output import Failure, fail_in_model, is_printing_rank, number
from swarmcore.kernel.errors import InputError
from swarmcore.kernel.platform import repeating

Progress = Callable[[float, float | None], object]  # the time that has been run, of how much


def drive(
    sim: "sc.Simulation",
    steps: int | None,
    until: float | None,
    progress: Progress | None = None,
    call: Callable[[Callable[[], None]], None] = operator.call,
) -> signal.Signals | None:
    """Returns any signal that stopped the run.

    `progress` is told how far it is, in place of a bar. `call` wraps the run alone, to time it.
    """
    from swarmcore.runtime.simulation import internals_of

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

    def show_clock(show: Progress) -> None:
        show(sim.now - start, None if end is None else end - start)

    try:
        with contextlib.ExitStack() as stack:
            show = progress or stack.enter_context(progress_bar())
            if show is not None and is_printing_rank():
                # Another thread reads the clock, so that the run does nothing for the bar.
                stack.callback(show_clock, show)
                stack.enter_context(repeating(0.1, lambda: show_clock(show), "progress"))
            for each in handled:
                signal.signal(each, on_signal)
            call(lambda: sim.run(steps, until))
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
    return next(filter(None, internals_of(sim).ranks.all(stopped_by)), None)


@contextlib.contextmanager
def progress_bar(wanted: bool = True) -> Iterator[Progress | None]:
    """Gives how to move the bar, or None if there is no terminal to show one."""
    if not (wanted and is_printing_rank() and sys.stderr is not None and sys.stderr.isatty()):
        yield None
        return
    from rich import progress
    from rich.console import Console

    with progress.Progress(
        console=Console(stderr=True), transient=True, redirect_stdout=sys.stdout.isatty()
    ) as bar:
        task = bar.add_task("Running", total=None)
        yield lambda done, total: bar.update(task, completed=done, total=total)
