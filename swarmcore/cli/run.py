"""`swarmcore run` and `swarmcore resume`."""

import contextlib
import functools
import signal
from collections.abc import Callable, Iterator
from typing import TYPE_CHECKING, Any

import click

from swarmcore.cli.driving import Progress, drive, progress_bar
from swarmcore.cli.options import (
    compile_option,
    pop_model_options,
    read_settings,
    takes_run_options,
    takes_scenario,
    until_option,
)
from swarmcore.cli.output import (
    BAD_INPUT,
    Failure,
    fail,
    fail_if_disk_full,
    is_printing_rank,
    number,
    print_json,
    print_table,
    printable,
    printing_warnings,
    reporting,
)
from swarmcore.cluster.launcher.environment import Intracomm
from swarmcore.cluster.launcher.rank import job_communicator

if TYPE_CHECKING:
    from swarmcore.runtime.launch import Listener, MakeTimer, SavedRun, Scenario
    from swarmcore.runtime.outputs import Outputs


@click.command()
@takes_scenario
@takes_run_options
def run(scenario: "Scenario", **options: Any) -> None:
    """Run WORLD: a name, a scenario.toml, or file.py:Class."""
    from swarmcore.runtime.launch import RunTimer

    run_and_report(scenario, RunTimer, print_summary, **options)


@click.command()
@click.argument("file")
@click.option("--world", help="Where the world is, as file.py:Class, if it is not installed.")
@click.option("--set", "settings", multiple=True, metavar="KEY=VALUE", help="Change a parameter.")
@click.option("--agents", multiple=True, hidden=True)
@click.option("--seed", type=int, help="Go on with another seed.")
@click.option("--steps", type=int, help="How many more steps to run.")
@until_option
@compile_option
@takes_run_options
def resume(file: str, world: str | None, **options: Any) -> None:
    """Go on from a checkpoint, by default to the end that its run had."""
    from swarmcore.runtime.launch import RunTimer, SavedRun

    model = pop_model_options(options)
    if model.pop("agents"):
        fail("a checkpoint has its agents already; leave --agents out", BAD_INPUT)
    settings = model.pop("settings")
    params = functools.partial(read_settings, pairs=settings) if settings else None
    saved = SavedRun(file, world, params=params, **model)
    run_and_report(saved, RunTimer, print_summary, **options)


def _complete(
    source: "Scenario | SavedRun",
    threads: int | None,
    outputs: "Outputs",
    make_timer: "MakeTimer",
    comm: Intracomm | None,
    listener: "Listener | None",
    progress: Progress | None,
) -> tuple[dict[str, Any], signal.Signals | None]:
    """The report with the world's `meanings`, and any signal that cut the run short."""
    from swarmcore.runtime.global_generators import owning
    from swarmcore.runtime.launch import end_of
    from swarmcore.storage.meanings import meanings_of

    with (
        reporting(),
        owning(),  # a rank that we have launched comes here without a command
        printing_warnings(),
        source.simulation(threads, listener, comm) as sim,
    ):
        steps, until = end_of(source, sim)
        sim.end_time(steps, until)  # a bad end is refused before any file is touched
        timer, earlier_turns = make_timer(sim), sim.agent_steps
        with reporting_files(), outputs.kept(sim):
            stopped_by = drive(sim, steps, until, progress, timer.timed)
        for_people = {"meanings": meanings_of(sim.world), "earlier_turns": earlier_turns}
        return timer.report() | for_people, stopped_by


def run_and_report(
    source: "Scenario | SavedRun",
    make_timer: "MakeTimer",
    show: Callable[[dict[str, Any]], None],
    outputs: "Outputs",
    threads: int | None,
    ranks: int | None,
    as_json: bool,
) -> None:
    """Run it here or on the ranks, and `show` the timer's report."""
    from swarmcore.cluster.launcher.job import call_on_ranks

    comm = job_communicator()
    launches = comm is None and ranks is not None and ranks > 1
    work = functools.partial(_complete, source, threads, outputs, make_timer)
    signals = signal.SIGINT, signal.SIGTERM
    # The ranks of a job that we start have no terminal, so their bar is drawn here.
    with reporting(clear_stdout=as_json), progress_bar(launches) as progress:
        result, stopped_by = call_on_ranks(
            work, ranks, comm, check=source.check, signals=signals, listener=echo, progress=progress
        )
    if is_printing_rank():
        if as_json:
            del result["meanings"], result["earlier_turns"]
        (print_json if as_json else show)(result)
        if stopped_by is not None:
            when = number(result["time"])
            raise Failure(f"Stopped by {stopped_by.name} at time {when}.", 128 + stopped_by)


@contextlib.contextmanager
def reporting_files() -> Iterator[None]:
    """A file that cannot be written is no fault of the model, so it gets no traceback."""
    try:
        yield
    except BrokenPipeError:
        raise
    except OSError as error:
        if error.errno is not None:  # a checkpoint's error has none, and is worded already
            fail_if_disk_full(error)
        where = f"{error.filename}: " if error.filename else ""
        why = error.strerror or error
        fail(f"{where}{why}; see that the place is writable and has room", BAD_INPUT)


def echo(text: str) -> None:
    if is_printing_rank():
        print(printable(text))


def print_summary(result: dict[str, Any]) -> None:
    seconds, turns = result["run_seconds"], result["agent_steps"] - result["earlier_turns"]
    rate = f", {round(turns / seconds):,} agent-steps a second" if turns and seconds else ""
    steps = f" ({number(result['steps'])} steps)" if result["steps"] else ""
    words = {"additions": "additions to agents who died"}
    failed = [f"{n:,} {words.get(name, name)}" for name, n in result["failed"].items() if n]
    meanings = result["meanings"]
    time, unit = number(result["time"]), meanings.time.unit
    if unit and not (steps and unit == "steps"):
        time += f" {unit}"
    print_table(
        None,
        [
            ("world", result["world"]),
            ("seed", result["seed"]),
            ("time", time + steps),
            ("agents", number(result["agents"])),
            *([("failed", ", ".join(failed))] if failed else []),
            ("took", f"{result['setup_seconds']:.3f} s to set up, {seconds:.3f} s to run{rate}"),
            ("digest", result["digest"]),
        ],
    )
    if result["metrics"]:
        click.echo()
        rows = [
            (name, number(value), *meanings.of(name)) for name, value in result["metrics"].items()
        ]
        print_table(["Metric", "", "", ""], rows)
