"""The options that several commands share."""

import dataclasses
import functools
from collections.abc import Callable
from typing import Any

import click

import swarmcore as sc
from swarmcore.cli.output import BAD_INPUT, fail, reporting
from swarmcore.kernel.errors import InputError

Command = Callable[..., None]

json_option = click.option("--json", "as_json", is_flag=True, help="Print one JSON object.")
threads_option = click.option("--threads", type=int, help="Threads to use; all cores by default.")
ranks_option = click.option("--ranks", type=int, help="Spread it over this many MPI processes.")
compile_option = click.option(
    "--compile/--no-compile",
    default=None,
    help="Compile Python agents at once, or never. By default, once that pays.",
)
steps_option = click.option("--steps", type=int, help="How many steps to run.")
until_option = click.option("--until", type=float, help="The time to run up to, inclusive.")


def _all_of(*options: Callable[[Command], Command]) -> Callable[[Command], Command]:
    def decorate(command: Command) -> Command:
        for option in reversed(options):
            command = option(command)
        return command

    return decorate


model_options = _all_of(
    click.option("--set", "settings", multiple=True, metavar="KEY=VALUE", help="Set a parameter."),
    click.option(
        "--agents", multiple=True, metavar="NAME=COUNT", help="Replace the default agents."
    ),
    click.option("--seed", type=int, help="Drawn and shown if not given."),
    steps_option,
    until_option,
    compile_option,
)


def pop_model_options(given: dict[str, Any]) -> dict[str, Any]:
    names = "settings", "agents", "seed", "steps", "until", "compile"
    return {name: given.pop(name) for name in names}


def read_scenario(
    world: str, settings: tuple[str, ...], agents: tuple[str, ...], **others: Any
) -> "sc.Scenario":
    scenario = sc.Scenario.of(world)
    params = read_settings(scenario.resolve()[1].Params, settings)
    return scenario.but(params=params, agents=read_agents(agents) if agents else None, **others)


def takes_scenario(command: Command) -> Command:
    """Give a command WORLD and the options of the model, and pass it the Scenario they make."""

    @functools.wraps(command)
    def with_scenario(world: str, **others: Any) -> None:
        with reporting(clear_stdout=True):
            scenario = read_scenario(world, **pop_model_options(others))
        command(scenario, **others)

    return click.argument("world")(model_options(with_scenario))


_run_options = _all_of(
    click.option(
        "--checkpoint", metavar="FILE", help="Save at the end, at intervals, and on Ctrl-C."
    ),
    click.option("--checkpoint-every", type=int, metavar="STEPS", help="Also save this often."),
    click.option(
        "--checkpoint-seconds", type=float, help="Seconds between checkpoints; 600 by default."
    ),
    click.option("--record", metavar="PATH", help="Record to a folder of Parquet tables."),
    click.option("--record-every", type=int, metavar="STEPS", help="Steps between frames."),
    click.option("--record-interval", type=float, metavar="TIME", help="Time between frames."),
    click.option("--record-columns", metavar="A,B", help="Record only these columns and parts."),
    click.option("--no-record", is_flag=True, help="Do not continue a checkpoint's recording."),
    click.option(
        "--overwrite", is_flag=True, help="Replace what is at an output's path; cut a recording."
    ),
    threads_option,
    ranks_option,
    json_option,
)


def takes_run_options(command: Command) -> Command:
    """Give a command the options that `run_and_report` takes. Those for files become `outputs`."""

    @functools.wraps(command)
    def with_outputs(*args: Any, **others: Any) -> None:
        from swarmcore.runtime.outputs import Outputs

        given = {field.name: others.pop(field.name) for field in dataclasses.fields(Outputs)}
        if others.pop("no_record"):
            if given["record"] is not None:
                fail("both --record and --no-record are given; leave one out", BAD_INPUT)
            given["record"] = False
        command(*args, outputs=Outputs(**given), **others)

    return _run_options(with_outputs)


def split(option: str, pair: str, form: str) -> tuple[str, str]:
    key, equals, value = pair.partition("=")
    if not equals or not key.strip():
        raise InputError(f"{option} {pair!r} has no '=' after a name; write {option} {form}")
    return key.strip(), value.strip()


def read_settings(model: "type[sc.Params]", pairs: tuple[str, ...]) -> dict[str, Any]:
    """The values of `--set KEY=VALUE`, for a world with these parameters."""
    from swarmcore.model.params import value_from_text

    texts = dict(split("--set", pair, "KEY=VALUE") for pair in pairs)
    return {key: value_from_text(model, key, text) for key, text in texts.items()}


def read_agents(pairs: tuple[str, ...]) -> dict[str, int]:
    counts: dict[str, int] = {}
    for name, text in (split("--agents", pair, "NAME=COUNT") for pair in pairs):
        counts[name] = counts.get(name, 0) + read_count(name, text)
    return counts


def read_count(name: str, text: str) -> int:
    try:
        if float(text).is_integer() and float(text) >= 0:
            return int(float(text))
    except ValueError:
        pass
    raise InputError(f"the count of {name!r} is {text!r}; give a whole number from 0 up")


ranges_option = click.option(
    "--range",
    "ranges",
    multiple=True,
    metavar="KEY=LOW:HIGH",
    help="Of a parameter, or of agents.NAME. Add :log for a log scale.",
)
