"""What is installed, as plain values: `swarmcore list` and `swarmcore describe` print these."""

import inspect
from typing import Any

from swarmcore.kernel.errors import InputError
from swarmcore.model.agents.agent import actions_of, form_of
from swarmcore.model.agents.codings import Categories
from swarmcore.model.agents.state import ColumnSpec, fields_of
from swarmcore.model.context import context_of
from swarmcore.model.painting.categories import labels_of
from swarmcore.model.params import type_words
from swarmcore.model.population.core import core_of
from swarmcore.model.population.population import Population
from swarmcore.model.world import World
from swarmcore.runtime.builder import structure_of
from swarmcore.runtime.launch import Scenario, WorldSpec
from swarmcore.runtime.registry import OWN, Entry, Registry
from swarmcore.storage.meanings import meanings_of


def list_plugins() -> dict[str, Any]:
    """The installed worlds and agents, and what is wrong with any plugin."""
    registry = Registry.installed()
    return {
        "worlds": [
            _entry(entry) | {"parameters": _parameters(entry.cls)}
            for entry in registry.entries("world")
        ],
        "agents": [_agent(entry) for entry in registry.entries("agent")],
        "problems": registry.problems(),
    }


def describe(world: WorldSpec) -> dict[str, Any]:
    """A world's parameters, cast, end, populations and meanings, and the agents that can join."""
    scenario = Scenario.of(world)
    registry, cls = scenario.resolve()
    entry = next(
        (entry for entry in registry.entries("world") if entry.cls is cls),
        Entry(cls.__name__, cls, OWN),
    )
    cast, fits, populations = cls.default_agents, None, None
    steps, until = cls.default_steps if cls.dt else None, cls.default_until
    try:
        structure = structure_of(cls, scenario.params, registry)
    except InputError:
        # It needs parameters, and this description is how to learn of them.
        meanings = meanings_of(cls)
    else:
        meanings = meanings_of(structure)
        cast = {role.name: count for role, count in structure.cast.items()}
        steps = structure.default_steps if context_of(structure).step_event else None
        until = structure.default_until
        populations = [_population(each) for each in structure.populations.values()]
        fits = [
            _agent(agent)
            for agent in registry.entries("agent")
            if any(each.accepts(agent.cls) for each in structure.populations.values())
        ]
    return _entry(entry) | {
        "description": inspect.cleandoc(vars(cls).get("__doc__") or ""),
        "parameters": _parameters(cls),
        "default_agents": {getattr(key, "__name__", str(key)): n for key, n in cast.items()},
        "default_steps": steps if until is None else None,
        "default_until": until,
        "agents": fits,
        "populations": populations,
        "meanings": meanings.as_json(),
    }


def _population(population: Population) -> dict[str, Any]:
    schema = core_of(population).schema
    return {
        "name": population.name,
        "state": schema.state.__name__,
        "state_alone": schema.is_plain,
        "columns": [_column(each) for each in fields_of(schema.state)],
    }


def _column(column: ColumnSpec) -> dict[str, Any]:
    coding, stored = column.coding, column.type if isinstance(column.type, type) else int
    default = stored(column.default)
    entry = {"name": column.name, "type": stored.__name__, "visible": column.visible}
    if isinstance(coding, Categories):
        labels = labels_of(coding)
        names = {code: None if code == coding.none else text for code, text in labels.items()}
        return entry | {
            "type": "category",
            "default": names[default],
            "categories": [*names.values()],
        }
    if coding is not None:
        entry["type"] = "reference" if coding.is_reference else "int | None"
    return entry | {"default": default if coding is None else coding.decode(default)}


def _entry(entry: Entry) -> dict[str, Any]:
    doc = inspect.cleandoc(vars(entry.cls).get("__doc__") or "")
    summary = " ".join(doc.split("\n\n")[0].split())
    return {"name": entry.name, "package": entry.package, "summary": summary}


def _agent(entry: Entry) -> dict[str, Any]:
    return _entry(entry) | {"form": form_of(entry.cls), "actions": actions_of(entry.cls).__name__}


def _parameters(cls: type[World]) -> list[dict[str, Any]]:
    from pydantic_core import to_jsonable_python

    return [
        {
            "name": name,
            "type": type_words(field),
            "required": field.is_required(),
            "default": None
            if field.is_required()
            else to_jsonable_python(field.get_default(call_default_factory=True), fallback=repr),
            "description": field.description or "",
        }
        for name, field in cls.Params.model_fields.items()
    ]
