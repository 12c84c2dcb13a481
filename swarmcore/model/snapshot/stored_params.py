"""A world's parameters in a state or a recording, and changing some of them afterwards."""

import base64
import inspect
import json
from collections.abc import Callable, Mapping
from typing import Any

import numpy as np
import pydantic
from numpy.lib import format as npy

from swarmcore.kernel.errors import InputError, StateError
from swarmcore.model.agents.agent import AGENT_BASES
from swarmcore.model.params import (
    FileContent,
    Params,
    as_input,
    field_name,
    holds_files,
    input_name,
    located,
    read_params,
    with_values,
)
from swarmcore.model.snapshot.class_names import class_at, class_finder, is_library
from swarmcore.model.snapshot.codec import Encoder
from swarmcore.model.snapshot.decoder import Decoder
from swarmcore.model.snapshot.digest import Tree, digest_of
from swarmcore.model.snapshot.equality import are_same
from swarmcore.model.snapshot.pydantic_models import MISSING, put_values, values_of, with_iterators
from swarmcore.model.world import World

LONGEST_TEXT = 1 << 24  # characters of exact parameters in a manifest, besides files' content


def refer(value: Any) -> Tree:
    """A function or class of the user's own modules goes by its name."""
    if inspect.isfunction(value) or (inspect.isclass(value) and not issubclass(value, AGENT_BASES)):
        module, name = value.__module__, value.__qualname__
        if class_at(module, name) is value and not is_library(module.partition(".")[0]):
            return ["definition", module, name]
    return None


def finder(stored_home: str, world: type, otherwise: Callable[[Tree], Any] | None = None) -> Any:
    """What undoes `refer`. A file can name no library's function, since a model would call it."""

    def find(tree: Tree) -> Any:
        if tree[0] != "definition":
            if otherwise is None:
                raise ValueError(f"a parameter is {tree!r:.80}")
            return otherwise(tree)
        _, module, name = tree
        found = class_at(world.__module__ if module == stored_home else module, name)
        if refer(found) is None:
            raise InputError(f"the stored parameters need {module}:{name}; import its module first")
        return found

    return find


def _encoder(model: type[Params], registry: Any) -> Encoder:
    return Encoder(refer, registry=registry, params_class=model)


def _decoder(home: str, world: type[World], registry: Any) -> Decoder:
    find_class = class_finder(home, world, registry)
    return Decoder(finder(home, world), find_class)


def read(stored: Any, home: str, world: type[World], registry: Any) -> Params:
    """From their tree, or from pydantic's JSON, which is all that older files have."""
    if not isinstance(home, str):
        raise TypeError(f"the stored module is {home!r:.80}")
    if isinstance(stored, dict):
        params = read_params(world.Params, located(as_input(world.Params, stored), None))
        fields = world.Params.model_fields.items()
        defaults = [name for name, field in fields if are_same(field.default, vars(params)[name])]
        params.model_fields_set.difference_update(defaults)
        return params
    params = _decoder(home, world, registry).decode(stored)
    if not isinstance(params, world.Params):
        raise InputError(f"the stored parameters are not those of {world.__name__}")
    return params


# What was given, before validation


def given_tree(given: Mapping[str, Any] | None, params: Params, registry: Any) -> Tree:
    """[key] for a value that validation has left as it was, and [key, tree] for any other.

    What stands for a file's content gets no tree either, so that the file is not read again.
    None if the parameters themselves say as much.
    """
    if given is None:
        return None
    encoder, values, rows = _encoder(type(params), registry), values_of(params), []
    for key, value in given.items():
        tree = MISSING
        held = values.get(field_name(type(params), key), MISSING)
        if not (holds_files(type(params), key) or are_same(value, held)):
            tree = encoder.attempt(lambda: encoder.encode(value, key))  # noqa: B023
        rows.append([key] if tree is MISSING else [key, tree])
    keys = sorted([input_name(type(params), name)] for name in params.model_fields_set)
    return None if all(len(row) == 1 for row in rows) and sorted(rows) == keys else rows


def read_given(
    state: Mapping[str, Any], params: Params, world: type[World], registry: Any
) -> dict[str, Any] | None:
    if isinstance(state["params"], dict) or state["given"] is None:
        return None
    inputs = inputs_of(params, everything=True)
    if not all(type(row) is list for row in state["given"]):
        raise ValueError(f"the given parameters are {state['given']!r:.80}")
    decode = _decoder(state["module"], world, registry).decode
    return {
        key: located(decode(rest[0]), None)
        if rest and not holds_files(type(params), key)
        else inputs[key]
        for key, *rest in state["given"]
        if rest or key in inputs
    }


def inputs_of(params: Params, everything: bool = False) -> dict[str, Any]:
    """Their values as validation takes them: those that were set, or `everything`."""
    values = {
        name: value for name, value in params if everything or name in params.model_fields_set
    }
    inputs: dict[str, Any] = located(as_input(type(params), values), None)
    return inputs


def with_changes(
    params: Params, given: Mapping[str, Any] | None, changes: Mapping[str, Any]
) -> tuple[Params, dict[str, Any]]:
    """The parameters as they would have been with these changes, and what is then given.

    Validation runs on what was first given, with and without the changes. Only a value that comes
    out differently is replaced, so that no validator is applied to its own result.
    """
    model, stored = type(params), inputs_of(params, everything=True)
    given = inputs_of(params) if given is None else dict(given)
    before = _validated(model, given, stored)
    tops = {str(key).partition(".")[0] for key in with_values({}, changes)}
    inner = {top: stored[top] for top in tops - changes.keys() - given.keys() if top in stored}
    given = with_values(given | inner, changes)
    after = read_params(model, given)
    changed = params.model_copy()
    for name, value in values_of(after).items():
        is_asked = input_name(model, name) in tops or name in tops
        is_reset = name in params.model_fields_set - after.model_fields_set
        old = values_of(params if is_asked else before).get(name, MISSING)
        if not is_reset and not are_same(value, old):
            put_values(changed, {name: value})
    changed.model_fields_set.update(after.model_fields_set)
    for name in vars(changed).keys() - values_of(changed).keys():
        del vars(changed)[name]  # a cached property
    return changed, given


def _validated(model: type[Params], given: dict[str, Any], stored: Mapping[str, Any]) -> Params:
    """What no longer validates, such as the name of a plan's file, becomes its stored value."""
    try:
        return model.model_validate(given)
    except pydantic.ValidationError as error:
        keys = {key for each in error.errors() for key in each["loc"][:1] or given}
        given |= {key: stored[key] for key in stored if key in keys}
    return read_params(model, given)


def changed_names(old: Params, new: Params) -> list[str]:
    before = values_of(old)
    return [
        name for name, v in values_of(new).items() if not are_same(v, before.get(name, MISSING))
    ]


# For recordings


def readable(params: Params) -> dict[str, Any]:
    """pydantic's JSON, in which a value that has none is described in words."""
    if iterators := with_iterators(params):
        others = params.model_copy(update=dict.fromkeys(iterators))
        return readable(others)
    try:
        return params.model_dump(mode="json", warnings=False)
    except (ValueError, TypeError):
        return {name: _readable_field(params, name) for name in params.model_dump(warnings=False)}


def _readable_field(params: Params, name: str) -> Any:
    try:
        return params.model_dump(mode="json", include={name}, warnings=False)[name]
    except (ValueError, TypeError, KeyError):
        value = getattr(params, field_name(type(params), name), None)
    if isinstance(value, np.generic | np.ndarray) and value.size <= 1000:
        return json.loads(json.dumps(value.tolist(), default=str))
    content = digest_of(Encoder(lambda each: None, True).encode(value, name))
    return f"<{getattr(value, '__qualname__', type(value).__name__)} {content[:12]}>"


def as_text(params: Params, model: type[Params], registry: Any) -> str | None:
    """Their tree as JSON; None if they have no stored form, or a very long one."""
    encoder = _encoder(model, registry)
    try:
        tree = encoder.encode(params, "params")
    except StateError:
        return None
    text = text_of_tree(tree)
    files = sum(len(each.data) for each in encoder.mutables() if isinstance(each, FileContent))
    return text if len(text) - files * 4 // 3 <= LONGEST_TEXT else None


def text_of_tree(tree: Tree) -> str:
    def packed(array: Any) -> dict[str, Any]:
        data = base64.b64encode(array.tobytes()).decode()
        return {"$array": [npy.dtype_to_descr(array.dtype), array.shape, data]}

    return json.dumps(tree, default=packed, separators=(",", ":"))


def from_text(text: str) -> Tree:
    def unpacked(node: dict[str, Any]) -> Any:
        described, shape, data = node["$array"]
        return np.frombuffer(base64.b64decode(data), npy.descr_to_dtype(described)).reshape(shape)

    return json.loads(text, object_hook=unpacked)
