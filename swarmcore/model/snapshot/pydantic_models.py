"""Parameters and other pydantic models, taken apart and put together without their validators."""

import contextlib
import functools
import inspect
import types
from collections.abc import Callable, Iterator, Mapping
from typing import Any

import pydantic
from pydantic import BaseModel

from swarmcore.kernel.errors import InputError
from swarmcore.model.params import as_input, check_contents, check_plans, located, read_params

MISSING = object()


def values_of(model: BaseModel) -> dict[str, Any]:
    """Its fields and all else that it holds, except what a `cached_property` can give again."""
    held = vars(model) | (model.__pydantic_extra__ or {}) | (model.__pydantic_private__ or {})
    return {
        name: value
        for name, value in held.items()
        if not isinstance(inspect.getattr_static(type(model), name, 0), functools.cached_property)
    }


def with_iterators(model: BaseModel) -> set[str]:
    """The fields that pydantic would use up in making their JSON."""

    def holds_one(value: Any) -> bool:
        inner = vars(value) if isinstance(value, BaseModel) else value
        items = inner.values() if isinstance(inner, dict) else inner
        is_container = isinstance(inner, dict | list | tuple)
        return any(map(holds_one, items)) if is_container else isinstance(value, Iterator)

    return {name for name, value in model if holds_one(value)}


def inputs_for(model: BaseModel, names: list[str]) -> dict[str, Any]:
    """For values without a stored form: pydantic's own JSON of those that are not defaults."""
    inputs = {}
    for name in model.model_fields_set.intersection(names) - with_iterators(model):
        with contextlib.suppress(pydantic.PydanticUserError, ValueError, TypeError, KeyError):
            inputs[name] = model.model_dump(mode="json", include={name}, warnings="error")[name]
    return dict(sorted(inputs.items()))


def rebuild(
    cls: type[BaseModel], values: dict[str, Any], given: list[str], inputs: Mapping[str, Any] | None
) -> BaseModel:
    """`given` names the fields that were set. `inputs` is None if `values` lacks nothing.

    Validators run only to fill in what is lacking, which includes fields that the class has gained.
    """
    check_contents(cls, values)
    check_contents(cls, inputs or {})
    fields, is_open = cls.model_fields, cls.model_config.get("extra") == "allow"
    lacking = [name for name in fields if name not in values]
    has_lost = not (is_open or fields.keys() >= set(given))
    lacks_private = inputs is not None and not cls.__private_attributes__.keys() <= values.keys()
    if has_lost or lacks_private or not all(_stands_alone(cls, name, inputs) for name in lacking):
        known = {name: values[name] for name in given if name in values} | dict(inputs or {})
        model = read_params(cls, located(as_input(cls, known), None))
    else:
        model = cls.__new__(cls)
        model.__setstate__(
            {
                "__pydantic_extra__": {} if is_open else None,
                "__pydantic_private__": {} if cls.__private_attributes__ else None,
            }
        )
        filled = {name: _validated(cls, name, inputs or {}) for name in lacking}
        values = dict.fromkeys(fields) | filled | values
    object.__setattr__(model, "__pydantic_fields_set__", set(given))
    put_values(model, values)
    check_plans(model)
    return model


def _stands_alone(cls: type[BaseModel], name: str, inputs: Mapping[str, Any] | None) -> bool:
    """Whether a field has a value to validate, and no validator among the methods of its class."""
    methods = cls.__pydantic_decorators__.field_validators.values()
    has_value = name in (inputs or {}) or not cls.model_fields[name].is_required()
    return has_value and not any({name, "*"} & set(each.info.fields) for each in methods)


def _validated(cls: type[BaseModel], name: str, inputs: Mapping[str, Any]) -> Any:
    field = cls.model_fields[name]
    if name not in inputs and not cls.model_config.get("validate_default"):
        return field.get_default(call_default_factory=True)
    value = inputs[name] if name in inputs else field.get_default(call_default_factory=True)
    config = pydantic.ConfigDict(arbitrary_types_allowed=True)
    hint: Any = types.GenericAlias(
        tuple, field.rebuild_annotation()
    )  # a bare model takes no config
    try:
        return pydantic.TypeAdapter(hint, config=config).validate_python([located(value, None)])[0]
    except pydantic.ValidationError:
        raise InputError(f"the parameter {name!r} has no stored value, and no default") from None


def put_values(model: BaseModel, values: Mapping[str, Any]) -> None:
    """Set them, even in a frozen model, and without validation."""
    cls = type(model)
    for name, value in values.items():
        if name in cls.__private_attributes__ and model.__pydantic_private__ is not None:
            model.__pydantic_private__[name] = value
        elif name not in cls.model_fields and model.__pydantic_extra__ is not None:
            model.__pydantic_extra__[name] = value
        else:
            vars(model)[name] = value


def split(model: BaseModel, encode: Callable[[str, Any], Any]) -> tuple[list[Any], list[str]]:
    """Names and trees in turn, and the names for which `encode` gives MISSING."""
    pairs: list[Any] = []
    lacking = []
    for name, value in values_of(model).items():
        if (tree := encode(name, value)) is MISSING:
            lacking.append(name)
        else:
            pairs += name, tree
    return pairs, lacking
