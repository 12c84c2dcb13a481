"""The form of a world's parameters and cast, as a page is sent it."""

import inspect
import json
import os
import typing
from typing import Any, Literal

import pydantic
from pydantic.fields import FieldInfo
from pydantic_core import to_jsonable_python

from swarmcore.model.params import (
    FileContent,
    _is_model,
    _leaves,
    as_input,
    input_name,
    is_plan,
    type_words,
)
from swarmcore.model.snapshot.pydantic_models import with_iterators
from swarmcore.runtime.simulation import Simulation, internals_of

LONGEST = 100_000  # characters of a value that the form offers to edit
MOST_GROUPS = 30  # of one parameter; more are edited as JSON
Field = dict[str, Any]


def form_of(sim: Simulation, editable: bool, cast: dict[str, int]) -> dict[str, Any]:
    doc = inspect.cleandoc(vars(internals_of(sim).builder.cls).get("__doc__") or "")
    params = sim.params
    return {
        "name": sim.name,
        "summary": " ".join(doc.split("\n\n")[0].split()),
        "seed": str(sim.seed),  # JavaScript's numbers have only 53 bits
        "editable": editable,
        "params": [
            _field(params, name, "") | {"groups": _groups(params, name)}
            for name in type(params).model_fields
        ],
        "cast": list(cast.items()),
    }


def _groups(params: pydantic.BaseModel, name: str) -> list[tuple[str, list[Field]]]:
    """For a model, or a list of them: the key of each, and its fields that have a value."""
    value, key = getattr(params, name), input_name(type(params), name)
    groups = {key: value}
    if isinstance(value, list | tuple) and len(value) <= MOST_GROUPS:
        groups = {f"{key}.{number}": each for number, each in enumerate(value)}
    if not all(isinstance(each, pydantic.BaseModel) for each in groups.values()):
        return []
    return [
        (key, [_field(each, name, f"{key}.") for name, own in each if own is not None])
        for key, each in groups.items()
    ]


def _field(owner: pydantic.BaseModel, name: str, prefix: str) -> Field:
    model = type(owner)
    field, key = model.model_fields[name], input_name(model, name)
    value = (
        None
        if name in with_iterators(owner)
        else as_input(model, {name: getattr(owner, name)})[key]
    )
    odd: list[object] = []  # what has no JSON, and so cannot come back from the page

    def described(each: object) -> str:
        odd.append(each)
        return repr(each)

    value = to_jsonable_python(value, fallback=described)
    nested = isinstance(value, dict | list)
    text = value if isinstance(value, str) else json.dumps(value, indent=1 if nested else None)
    if nested and len(short := json.dumps(value)) < 60:
        text = short
    choices = None
    if field.annotation is bool:
        choices = ["true", "false"]
    elif typing.get_origin(field.annotation) is Literal:
        choices = [str(each) for each in typing.get_args(field.annotation)]
    is_locked = bool(odd) or names_file_or_code(field)
    return {
        "name": prefix + key,
        "label": key,
        "text": "none" if value is None else text[:LONGEST],
        "type": type_words(field),
        "choices": choices,
        "help": field.description or "",
        "locked": is_locked or len(text) > LONGEST,
        "upload": is_plan(field),
    }


def names_file_or_code(field: FieldInfo, seen: frozenset[type] = frozenset()) -> bool:
    """Whether its value, at any depth, is declared as a file or as something to import."""
    for leaf in _leaves(field.annotation):
        if _is_model(leaf) and leaf not in seen:
            if any(names_file_or_code(each, seen | {leaf}) for each in leaf.model_fields.values()):
                return True
        elif isinstance(leaf, type) and issubclass(leaf, os.PathLike | FileContent):
            return True
    return any(map(_imports, [field.annotation, *field.metadata]))


def _imports(hint: Any) -> bool:
    if hint is pydantic.ImportString or type(hint) is pydantic.ImportString:  # type: ignore[comparison-overlap,unused-ignore]
        return True
    return any(map(_imports, typing.get_args(hint)))
