"""The form of a world's parameters and cast, and the checks on what a page sends back."""

import inspect
import json
import os
import typing
from collections.abc import Mapping
from typing import Any, Literal

import pydantic
from pydantic_core import to_jsonable_python

from swarmcore.kernel.errors import InputError, unknown
from swarmcore.model.params import Params, _is_model, _leaves, located, type_words, value_from_text
from swarmcore.runtime.simulation import Simulation, internals_of

LONGEST = 100_000  # characters of a value that the form offers to edit


def form_of(sim: Simulation, editable: bool) -> dict[str, Any]:
    doc = inspect.cleandoc(vars(internals_of(sim).builder.cls).get("__doc__") or "")
    return {
        "name": sim.name,
        "summary": " ".join(doc.split("\n\n")[0].split()),
        "seed": str(sim.seed),  # JavaScript's numbers have only 53 bits
        "editable": editable,
        "params": [_field(sim.params, name) for name in type(sim.params).model_fields],
        "cast": list(_cast(sim).items()),
    }


def _field(params: Params, name: str) -> dict[str, Any]:
    field = type(params).model_fields[name]
    # Through its parent, since a nested model may not have built a serializer of its own yet.
    dumped = params.model_dump(include={name}, exclude_none=True).get(name, getattr(params, name))
    value = to_jsonable_python(dumped, fallback=repr, exclude_none=True)
    nested = isinstance(value, dict | list)
    text = value if isinstance(value, str) else json.dumps(value, indent=1 if nested else None)
    if nested and len(short := json.dumps(value)) < 30:
        text = short
    choices = None
    if field.annotation is bool:
        choices = ["true", "false"]
    elif typing.get_origin(field.annotation) is Literal:
        choices = [str(each) for each in typing.get_args(field.annotation)]
    return {
        "name": name,
        "text": "none" if value is None else text[:LONGEST],
        "type": type_words(field),
        "choices": choices,
        "help": field.description or "",
        "locked": len(text) > LONGEST or _names_file_or_import(field.annotation, set()),
    }


def _names_file_or_import(hint: Any, seen: set[type]) -> bool:
    """Whether a value of this type, at any depth, names a file or something to import."""
    for leaf in _leaves(hint):
        if _is_model(leaf) and leaf not in seen:
            seen.add(leaf)
            if any(
                _names_file_or_import(field.annotation, seen)
                for field in leaf.model_fields.values()
            ):
                return True
        elif isinstance(leaf, type) and issubclass(leaf, os.PathLike):
            return True
    return _imports(hint)


def _imports(hint: Any) -> bool:
    if hint is pydantic.ImportString or type(hint) is pydantic.ImportString:  # type: ignore[comparison-overlap,unused-ignore]
        return True
    return any(map(_imports, typing.get_args(hint)))


def _cast(sim: Simulation) -> dict[str, int]:
    """The cast, and with a count of 0 the installed agents that could join it."""
    if not internals_of(sim).context.cast_was_read:
        return {}
    cast = {role.name: count for role, count in internals_of(sim).context.cast.items()}
    for entry in sim.registry.entries("agent"):
        if any(each.accepts(entry.cls) for each in internals_of(sim).context.populations.values()):
            cast.setdefault(entry.name, 0)
    return cast


def _texts(given: Any, what: str) -> Mapping[str, str]:
    if not (isinstance(given, dict) and all(isinstance(text, str) for text in given.values())):
        raise InputError(f"{what} is {given!r:.80}; give names, each with its value as text")
    return given


def params_from(model: type[Params], given: Any) -> dict[str, Any]:
    """The changed parameters. No text among them will be taken as the name of a file."""
    values = {}
    for name, text in _texts(given, "params").items():
        if name not in model.model_fields:
            raise InputError(unknown("parameter", name, model.model_fields))
        field = model.model_fields[name]
        if _names_file_or_import(field.annotation, set()) or any(map(_imports, field.metadata)):
            raise InputError(
                f"parameter {name!r} names a file or code, which the page may not choose; "
                "give it with --set"
            )
        values[name] = value_from_text(model, name, text)
        if text.lstrip().startswith(("[", "{")):
            try:
                values[name] = json.loads(text)
            except (ValueError, RecursionError):
                continue  # TOML, or else text, which the parameter's own check will judge
    changes: dict[str, Any] = located(values, None)
    return changes


def cast_from(sim: Simulation, given: Any) -> dict[Any, int]:
    """Only the agents that the form offered."""
    offered, installed = _cast(sim), sim.registry.agent_names()
    roles = {role.name: role for role in internals_of(sim).context.cast}
    cast: dict[Any, int] = {}
    for name, text in _texts(given, "agents").items():
        if name not in offered:
            raise InputError(unknown("agent", name, offered))
        count = whole_from(text, f"the count of {name!r}")
        role = roles.get(name)
        if role and not (name in installed and role.factory is sim.registry.agent(name)):
            cast[role.factory] = count
        elif role or count:
            cast[name] = count
    return cast


def whole_from(text: Any, what: str) -> int:
    if not (isinstance(text, str) and text.strip().isdecimal() and len(text) < 40):
        raise InputError(f"{what} is {text!r:.80}; give a whole number from 0 up")
    return int(text)
