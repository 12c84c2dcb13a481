"""What a page sends back from the form: checked, and applied to a scenario."""

import json
from collections.abc import Mapping
from typing import Any

import pydantic

from swarmcore.kernel.errors import InputError, unknown
from swarmcore.model.params import (
    Params,
    _model_at,
    field_name,
    input_name,
    is_plan,
    leaves_at,
    located,
    read_params,
    value_from_text,
    with_values,
)
from swarmcore.model.snapshot.stored_params import inputs_of
from swarmcore.runtime.simulation import Simulation, internals_of
from swarmcore.viewer.editing.form import names_file_or_code


def texts_in(given: Any, what: str) -> Mapping[str, str]:
    if not (isinstance(given, dict) and all(isinstance(text, str) for text in given.values())):
        raise InputError(f"{what} is {given!r:.80}; give names, each with its value as text")
    return given


def whole_from(text: Any, what: str) -> int:
    if not (isinstance(text, str) and text.strip().isdecimal() and len(text) < 40):
        raise InputError(f"{what} is {text!r:.80}; give a whole number from 0 up")
    return int(text)


def params_from(model: type[Params], given: Any) -> dict[str, Any]:
    """The changed parameters, by keys such as "people.0.count". No plan among them names a file."""
    values = {}
    for key, text in sorted(texts_in(given, "params").items()):  # a whole before its parts
        names = [part for part in key.split(".") if not part.isdecimal()]
        owner: type[pydantic.BaseModel] = _model_at(model, names)
        name = field_name(owner, names[-1]) if names else key
        if name not in owner.model_fields or field_name(model, names[0]) not in model.model_fields:
            known = [input_name(model, each) for each in model.model_fields]
            raise InputError(unknown("parameter", key, known))
        top = model.model_fields[field_name(model, names[0])]
        if names_file_or_code(owner.model_fields[name]) or (
            owner is model and names_file_or_code(top)
        ):
            raise InputError(
                f"parameter {key!r} names a file or code, which the page may not choose; "
                "give it with --set"
            )
        # An uploaded file ends with a line break, which no command line could give.
        values[key] = _value(
            model, key, text.strip() if is_plan(owner.model_fields[name]) else text
        )
    changes: dict[str, Any] = located(values, None)
    return changes


def _value(model: type[Params], key: str, text: str) -> Any:
    leaves = set(leaves_at(model, key.split(".")))
    if not text.strip() and type(None) in leaves and str not in leaves:
        return None
    is_nested = text.lstrip().startswith(("[", "{"))
    value = value_from_text(model, key, text.strip() if is_nested else text)
    may_be_text = leaves <= {str, type(None)}
    if isinstance(value, str) and value.startswith(("[", "{")) and not may_be_text:
        try:
            json.loads(text)
        except json.JSONDecodeError as error:
            raise InputError(
                f"parameter {key!r} is broken JSON, at line {error.lineno}, column {error.colno}: "
                f"{error.msg}; mend it there"
            ) from None
        except RecursionError:
            raise InputError(f"parameter {key!r} is nested too deeply; flatten it") from None
    return value


def with_edits(
    model: type[Params], present: Params, given: Mapping[str, Any], changes: Mapping[str, Any]
) -> dict[str, Any]:
    """What to give `model`, so that only `changes` differ from `present`, which `given` gave.

    A validator may have filled some parameters in from others, as a default plan brings its people.
    Those stay, where a change would have dropped them.
    """
    if not changes:
        return dict(given)
    shown = inputs_of(present, everything=True)
    were_set = present.model_fields_set & model.model_fields.keys()  # the code may be new
    tops = {key.partition(".")[0] for key in changes if "." in key}
    inner = {top: shown[top] for top in tops if not isinstance(given.get(top), list)}
    try:
        edited = with_values({**given, **inner}, changes)
        lost = were_set - read_params(model, edited).model_fields_set
    except InputError:
        if not (lost := were_set - changes.keys()):
            raise
        edited = dict(changes)
    kept = {key: shown[key] for key in (input_name(model, name) for name in lost)}
    return with_values(kept, edited) if edited == changes else kept | edited


class CastForm:
    """The agents that the form offers, in the one order in which they are added."""

    def __init__(self, sim: Simulation) -> None:
        context, installed = internals_of(sim).context, sim.registry.agent_names()
        #: The first cast, by name; each with what stands for it in a scenario.
        self._first = {
            role.name: role.name
            if role.name in installed and role.factory is sim.registry.agent(role.name)
            else role.factory
            for role in context.cast
        }
        # A world that has agents and no cast makes its own, which a cast would replace.
        is_offered = context.cast_was_read and bool(context.cast or not sim.agent_count)
        others = [
            entry.name
            for entry in sim.registry.entries("agent")
            if any(each.accepts(entry.cls) for each in context.populations.values())
        ]
        self._names = list(dict.fromkeys([*self._first, *others])) if is_offered else []

    def counts(self, sim: Simulation) -> dict[str, int]:
        present = {role.name: count for role, count in internals_of(sim).context.cast.items()}
        return {name: present.get(name, 0) for name in self._names}

    def cast_from(self, sim: Simulation, given: Any) -> dict[Any, int] | None:
        """None if it began without a cast and has none now, so that it makes its own again."""
        counts = self.counts(sim)
        for name, text in texts_in(given, "agents").items():
            if name not in counts:
                raise InputError(unknown("agent", name, counts))
            counts[name] = whole_from(text, f"the count of {name!r}")
        wanted = {name: count for name, count in counts.items() if count or name in self._first}
        return {self._first.get(name, name): count for name, count in wanted.items()} or None
