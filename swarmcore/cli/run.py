"""`swarmcore run` and `swarmcore resume`."""

import contextlib
import functools
import signal
from collections.abc import Callable, Iterator
from typing import TYPE_CHECKING, Any

import click

from swarmcore.cli.driving import Ending, Progress, drive, relayed_bar
from swarmcore.cli.options import (
    compile_option,
    json_option,
    ranks_option,
    read_settings,
    takes_outputs,
    takes_scenario,
    threads_option,
    until_option,
)
from swarmcore.cli.output import (
    BAD_INPUT,
    Failure,
    fail,
    is_printing_rank,
    number,
    print_json,
    print_table,
    printable,
    reporting,
    stdout_kept_clear,
)
from swarmcore.cluster.launcher.rank import job_communicator

if TYPE_CHECKING:
    from mpi4py.MPI import Intracomm

    from swarmcore.runtime.launch import Listener, Outputs, Scenario
    from swarmcore.runtime.simulation import Simulation

#: Gives a simulation, and the time to run it up to.
Start = Callable[["Intracomm | None", "Listener | None"], tuple["Simulation", float | None]]


@click.command()
@takes_scenario
@takes_outputs
@threads_option
@ranks_option
@json_option
def run(
    scenario: "Scenario", outputs: "Outputs", threads: int | None, ranks: int | None, as_json: bool
) -> None:
    """Run WORLD: a name, a scenario.toml, or file.py:Class."""
    start = functools.partial(_set_up, scenario, threads)
    work = functools.partial(_complete, start, scenario.steps, outputs)
    run_and_report(work, scenario.check, ranks, print_summary, as_json)


def _set_up(
    scenario: "Scenario", threads: int | None, comm: "Intracomm | None", listener: "Listener | None"
) -> tuple["Simulation", float | None]:
    return scenario.simulation(threads, listener, comm), scenario.until


@click.command()
@click.argument("file")
@click.option("--world", help="Where the world is, as file.py:Class, if it is not installed.")
@click.option("--set", "settings", multiple=True, metavar="KEY=VALUE", help="Change a parameter.")
@click.option("--agents", multiple=True, hidden=True)
@click.option("--seed", type=int, help="Go on with another seed.")
@click.option("--steps", type=int, help="How many more steps to run.")
@until_option
@compile_option
@takes_outputs
@threads_option
@ranks_option
@json_option
def resume(
    file: str,
    world: str | None,
    settings: tuple[str, ...],
    agents: tuple[str, ...],
    seed: int | None,
    steps: int | None,
    until: float | None,
    compile: bool | None,
    outputs: "Outputs",
    threads: int | None,
    ranks: int | None,
    as_json: bool,
) -> None:
    """Go on from a checkpoint, by default to the end that its run had."""
    from swarmcore.runtime.launch import check_resumable, reopen

    if agents:
        fail("a checkpoint has its agents already; leave --agents out", BAD_INPUT)
    reopener = functools.partial(reopen, file, world, seed, compile=compile, threads=threads)
    start = functools.partial(_reopen, reopener, settings, steps, until)
    work = functools.partial(_complete, start, steps, outputs)
    run_and_report(work, lambda: check_resumable(file, world), ranks, print_summary, as_json)


def _reopen(
    reopener: Callable[..., "Simulation"],
    settings: tuple[str, ...],
    steps: int | None,
    until: float | None,
    comm: "Intracomm | None",
    listener: "Listener | None",
) -> tuple["Simulation", float | None]:
    from swarmcore.runtime.launch import resumed_until

    sim = reopener(None, comm=comm)
    if settings:  # only the world knows how to read them
        sim.close()
        sim = reopener(read_settings(type(sim.params), settings), comm=comm)
    if listener is not None:
        sim.listen(listener)
    return sim, resumed_until(sim, steps, until)


def _complete(
    start: Start,
    steps: int | None,
    outputs: "Outputs",
    comm: "Intracomm | None",
    listener: "Listener | None",
    progress: Progress | None,
) -> Ending:
    from swarmcore.runtime.launch import summary

    with reporting():
        sim, until = start(comm, listener)
        with sim:
            sim.end_time(steps, until)  # a bad end is refused before any file is touched
            with reporting_files(), outputs.kept(sim):
                seconds, stopped_by = drive(sim, steps, until, progress)
            return summary(sim, seconds), stopped_by


def run_and_report(
    work: Callable[..., Ending],
    check: Callable[[], object],
    ranks: int | None,
    show: Callable[[dict[str, Any]], None],
    as_json: bool,
) -> None:
    """Do `work(comm=, listener=, progress=)` here or on the ranks, and report."""
    from swarmcore.cluster.launcher.job import call_on_ranks

    comm = job_communicator()
    launches = comm is None and ranks is not None and ranks > 1
    with reporting(), stdout_kept_clear(as_json), relayed_bar(launches) as progress:
        result, stopped_by = call_on_ranks(
            work,
            ranks,
            comm,
            check=check,
            signals=(signal.SIGINT, signal.SIGTERM),
            listener=echo,
            progress=progress,
        )
    if is_printing_rank():
        (print_json if as_json else show)(result)
        if stopped_by is not None:
            when = number(result["time"])
            raise Failure(f"Stopped by {stopped_by.name} at time {when}.", 128 + stopped_by)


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
    if is_printing_rank():
        print(printable(text))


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
