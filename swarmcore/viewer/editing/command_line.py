"""The command that repeats a run of the viewer."""

import json
import os
import shlex
import sys
from collections.abc import Mapping
from typing import Any

from pydantic_core import to_jsonable_python

from swarmcore.model.params import TextFromFile, read_params, value_from_text, with_values
from swarmcore.model.snapshot.equality import are_same
from swarmcore.model.snapshot.pydantic_models import values_of
from swarmcore.model.snapshot.stored_params import inputs_of
from swarmcore.runtime.launch import Scenario
from swarmcore.runtime.simulation import Simulation

LONGEST = 100_000  # characters; a system takes no argument much longer


def command_for(scenario: Scenario, sim: Simulation) -> str | None:
    """None if only a program or a scenario file can say what the run has."""
    world, agents, settings = (
        _world(scenario, sim),
        _agents(scenario, sim),
        _settings(scenario, sim),
    )
    if world is None or agents is None or settings is None:
        return None
    words = ["swarmcore", "run", world, "--seed", str(sim.seed)]
    for option, pairs in ("--set", settings), ("--agents", agents):
        words += [word for name, text in pairs.items() for word in (option, f"{name}={text}")]
    for option, value in ("--steps", scenario.steps), ("--until", scenario.until):
        words += [] if value is None else [option, str(value)]
    return text if len(text := shlex.join(words)) <= LONGEST else None


def _world(scenario: Scenario, sim: Simulation) -> str | None:
    if isinstance(cls := scenario.world, str):
        return cls
    if sim.name in sim.registry.world_names() and sim.registry.world(sim.name) is cls:
        return sim.name
    module = sys.modules.get(cls.__module__)
    file = getattr(module, "__file__", None) or ""
    is_there = file.endswith(".py") and getattr(module, cls.__name__, None) is cls
    return f"{os.path.relpath(file)}:{cls.__name__}" if is_there else None


def _agents(scenario: Scenario, sim: Simulation) -> dict[str, int] | None:
    if scenario.agents is None:
        return {}
    if not isinstance(scenario.agents, Mapping):
        return None
    counts, installed = {}, sim.registry.agent_names()
    for spec, count in scenario.agents.items():
        name = sim.registry.name_of(spec) if isinstance(spec, type) else spec
        if name not in installed or not isinstance(count, int):
            return None
        counts[name] = count
    return counts


def _settings(scenario: Scenario, sim: Simulation) -> dict[str, str] | None:
    """As they were given, or with a scenario's files named from here, or as they were read."""
    model, read = type(sim.params), inputs_of(sim.params, everything=True)
    given = dict(scenario.params)
    for values in given, _named_from_here(given), {key: read.get(key) for key in given}:
        try:
            texts = {key: _text(value) for key, value in values.items()}
            back = {key: value_from_text(model, key, text) for key, text in texts.items()}
            if are_same(
                values_of(read_params(model, with_values({}, back))), values_of(sim.params)
            ):
                return texts
        except (ValueError, TypeError):
            continue
    return None


def _named_from_here(value: Any) -> Any:
    if isinstance(value, dict):
        return {key: _named_from_here(item) for key, item in value.items()}
    if isinstance(value, list):
        return [_named_from_here(item) for item in value]
    if isinstance(value, TextFromFile) and value.folder and os.path.isfile(value.folder / value):
        return os.path.relpath(value.folder / value)
    return value


def _text(value: Any) -> str:
    value = to_jsonable_python(value)
    if isinstance(value, str):
        return value.strip()
    return "none" if value is None else json.dumps(value, separators=(",", ":"))
