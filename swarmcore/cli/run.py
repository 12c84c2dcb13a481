"""`swarmcore run` and `swarmcore resume`."""

import contextlib
import signal
import sys
import time
from collections.abc import Callable, Iterator
from typing import TYPE_CHECKING, Any

import click

from swarmcore.cli.options import (
    json_option,
    read_settings,
    takes_outputs,
    takes_scenario,
    threads_option,
    until_option,
)
from swarmcore.cli.output import (
    BAD_INPUT,
    fail,
    fail_in_model,
    number,
    print_json,
    print_table,
    printable,
    reporting,
    stdout_kept_clear,
)
from swarmcore.kernel.errors import InputError

if TYPE_CHECKING:
    from swarmcore.launch import Outputs, Scenario
    from swarmcore.simulation import Simulation


@click.command()
@takes_scenario
@takes_outputs
@threads_option
@json_option
def run(scenario: "Scenario", outputs: "Outputs", threads: int | None, as_json: bool) -> None:
    """Run WORLD: a name, a scenario.toml, or file.py:Class."""
    complete(
        lambda: (scenario.simulation(threads, echo), scenario.until),
        scenario.steps,
        outputs,
        as_json,
    )


@click.command()
@click.argument("file")
@click.option("--world", help="Where the world is, as file.py:Class, if it is not installed.")
@click.option("--set", "settings", multiple=True, metavar="KEY=VALUE", help="Change a parameter.")
@click.option("--agents", multiple=True, hidden=True)
@click.option("--seed", type=int, help="Go on with another seed.")
@click.option("--steps", type=int, help="How many more steps to run.")
@until_option
@takes_outputs
@threads_option
@json_option
def resume(
    file: str,
    world: str | None,
    settings: tuple[str, ...],
    agents: tuple[str, ...],
    seed: int | None,
    steps: int | None,
    until: float | None,
    outputs: "Outputs",
    threads: int | None,
    as_json: bool,
) -> None:
    """Go on from a checkpoint, by default to the end that its run had."""
    from swarmcore.launch import reopen, resumed_until

    def start() -> tuple["Simulation", float | None]:
        if agents:
            raise InputError("a checkpoint has its agents already; leave --agents out")
        sim = reopen(file, world, seed, None, threads)
        if settings:  # only the world knows how to read them
            sim = reopen(file, world, seed, read_settings(type(sim.params), settings), threads)
        sim.listen(echo)
        return sim, resumed_until(sim, steps, until)

    complete(start, steps, outputs, as_json)


def complete(
    start: Callable[[], tuple["Simulation", float | None]],
    steps: int | None,
    outputs: "Outputs",
    as_json: bool,
) -> None:
    """Run what `start` gives, up to the time that it gives, and report."""
    from swarmcore.launch import summary

    with reporting(), stdout_kept_clear(as_json):
        sim, until = start()
        with sim:
            sim.end_time(steps, until)  # a bad end is refused before any file is touched
            with reporting_files(), outputs.kept(sim):
                seconds, stopped_by = drive(sim, steps, until)
            result = summary(sim, seconds)
    if as_json:
        print_json(result)
    else:
        print_summary(result)
    if stopped_by is not None:
        click.echo(f"Stopped by {stopped_by.name} at time {number(sim.now)}.", err=True)
        sys.exit(128 + stopped_by)


@contextlib.contextmanager
def reporting_files() -> Iterator[None]:
    """A full disk is no fault of the model, so it gets no traceback."""
    try:
        yield
    except BrokenPipeError:
        raise
    except OSError as error:
        where = f"{error.filename}: " if error.filename else ""
        why = error.strerror or error
        fail(f"{where}{why}; see that the place is writable and has room", BAD_INPUT)


def echo(text: str) -> None:
    print(printable(text))


def drive(
    sim: "Simulation", steps: int | None, until: float | None
) -> tuple[float, signal.Signals | None]:
    """Run, with a progress bar. Returns the seconds taken, and any signal that stopped the run."""
    stopped_by = None

    def on_terminate(number: int, frame: object) -> None:
        nonlocal stopped_by
        stopped_by = signal.SIGTERM
        signal.signal(signal.SIGTERM, signal.SIG_DFL)  # a second one ends an event that will not
        sim.stop()

    end = sim.end_time(steps, until)
    before = signal.getsignal(signal.SIGTERM)
    seconds = 0.0
    try:
        with progress_bar(sim, end):
            signal.signal(signal.SIGTERM, on_terminate)
            started = time.perf_counter()  # only now, since the bar imports a library
            try:
                sim.run(steps, until)
            finally:
                seconds = time.perf_counter() - started
    except KeyboardInterrupt:
        if sim.failure is not None:
            click.echo(f"Aborted in the middle of an event, at time {number(sim.now)}.", err=True)
            sys.exit(128 + signal.SIGINT)
        stopped_by = signal.SIGINT
    except BrokenPipeError:
        raise
    except Exception as error:
        if sim.failure is None:
            raise
        click.echo(f"{sim.name} failed at time {number(sim.now)}, with seed {sim.seed}:", err=True)
        fail_in_model(error)
    finally:
        signal.signal(signal.SIGTERM, before)
    return seconds, stopped_by


@contextlib.contextmanager
def progress_bar(sim: "Simulation", end: float | None) -> Iterator[None]:
    if not (sys.stderr and sys.stderr.isatty()):
        yield
        return
    from rich.console import Console
    from rich.progress import Progress

    start = sim.now

    class ClockProgress(Progress):
        """Reads the clock whenever it is drawn, so that the run does nothing for it."""

        def get_renderables(self) -> Any:
            for task in self.task_ids:
                self.update(task, completed=sim.now - start)
            return super().get_renderables()

    with ClockProgress(
        console=Console(stderr=True), transient=True, redirect_stdout=sys.stdout.isatty()
    ) as bar:
        bar.add_task("Running", total=None if end is None else end - start)
        yield


def print_summary(result: dict[str, Any]) -> None:
    seconds, turns = result["run_seconds"], result["agent_steps"]
    rate = f", {round(turns / seconds):,} agent-steps a second" if turns and seconds else ""
    steps = f" ({number(result['steps'])} steps)" if result["steps"] else ""
    print_table(
        None,
        [
            ("world", result["world"]),
            ("seed", result["seed"]),
            ("time", number(result["time"]) + steps),
            ("agents", number(result["agents"])),
            ("took", f"{result['setup_seconds']:.3f} s to set up, {seconds:.3f} s to run{rate}"),
            ("digest", result["digest"]),
        ],
    )
    if result["metrics"]:
        click.echo()
        print_table(["Metric", ""], [(k, number(v)) for k, v in result["metrics"].items()])
