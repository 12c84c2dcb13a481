"""A world's parameters: checked by pydantic, and reported in the user's terms."""

import contextlib
import copy
import enum
import functools
import hashlib
import json
import os
import tomllib
import typing
from collections.abc import Mapping, MutableMapping, Sequence
from pathlib import Path
from typing import Annotated, Any, Literal, Self, TypeVar

import pydantic
from pydantic import Field as Field
from pydantic.fields import FieldInfo
from pydantic_core import core_schema

from swarmcore.kernel.errors import InputError, unknown

P = TypeVar("P", bound=pydantic.BaseModel)
_OPEN = (Any, object, list, tuple, dict, set, frozenset)  # annotations that do not say all
_NO_FILES = (MutableMapping, list, tuple, int, float, type(None), pydantic.BaseModel)


class Params(pydantic.BaseModel):
    """Subclass it inside a World, as `Params`. It gives checks, help and command-line keys."""

    model_config = pydantic.ConfigDict(
        extra="forbid", allow_inf_nan=False, validate_default=True, frozen=True, defer_build=True
    )


class TextFromFile(str):
    """Text that remembers the folder of its scenario file, in case it is a relative path."""

    folder: Path | None  # None for text that must never be taken as a file's name

    @classmethod
    def of(cls, text: str, folder: Path | None) -> "TextFromFile":
        located = cls(text)
        located.folder = folder
        return located


def located(value: Any, folder: Path | None) -> Any:
    """A copy of parameters in which all text is a TextFromFile."""
    if isinstance(value, dict):
        return {key: located(item, folder) for key, item in value.items()}
    if isinstance(value, list):
        return [located(item, folder) for item in value]
    return TextFromFile.of(value, folder) if isinstance(value, str) else value


def _read_plan(value: Any) -> str:
    from swarmcore.spaces.continuous.floor_plan import plan_text

    return plan_text(value, getattr(value, "folder", Path()))


#: A parameter that takes a floor plan, as WKT text or the name of a file, and holds its text.
Plan = Annotated[str, pydantic.BeforeValidator(_read_plan)]


def is_plan(field: FieldInfo) -> bool:
    inner = [getattr(each, "__metadata__", ()) for each in typing.get_args(field.annotation)]
    marks = [*field.metadata, *(mark for each in inner for mark in each)]
    return any(getattr(each, "func", None) is _read_plan for each in marks)


def check_plans(model: pydantic.BaseModel) -> None:
    """For values that skip validation: a stored plan must be a plan, and never a file's name."""
    for name, field in type(model).model_fields.items():
        if is_plan(field) and isinstance(text := vars(model).get(name), str):
            _read_plan(TextFromFile.of(text, None))


class FileContent:
    """The type of a parameter that is given as a file's name, and holds what was read from it.

    Subclass it, with `read`. The parameter also takes a table of `file` and options.
    """

    name: str  # of the file, without its folder; or of the class of the object that was given
    data: bytes
    options: dict[str, Any]
    parameter: str  # the name of the field, for messages

    @classmethod
    def read(cls, source: Any, options: dict[str, Any]) -> tuple[bytes, dict[str, Any]]:
        """The `data` and the `options` to hold; those must be values of JSON's kinds.

        `source` is a Path to read; or an instance, whose options change; or any other object that
        a program gave. It is never text, which a stored file or a page could have chosen.
        """
        raise NotImplementedError(f"{cls.__name__} must have a classmethod read(source, options)")

    @classmethod
    def of(cls, value: Any, parameter: str = "") -> Self:
        """What a parameter of this type holds when it is given this value."""
        if isinstance(value, cls):
            return value
        options = dict(value) if isinstance(value, Mapping) else {"file": value}
        source = options.pop("file", None)
        if source is None or isinstance(source, int | float):
            raise InputError(
                f'it is {value!r:.80}; give the name of a file, or {{file="...", ...}}'
            )
        if isinstance(source, str | os.PathLike):
            source = _path_to_read(source)
        elif isinstance(source, cls):
            options = source.options | options
        elif isinstance(source, FileContent):
            raise InputError(f"{source.name} is a {type(source).__name__}; give a {cls.__name__}")
        name = source.name if isinstance(source, Path | FileContent) else type(source).__name__
        data, options = cls.read(source, options)
        content = cls.__new__(cls)
        content.restore((name, data, _options_as_json(options), parameter))
        return content

    def state(self) -> tuple[str, bytes, str, str]:
        return self.name, self.data, _options_as_json(self.options), self.parameter

    def restore(self, state: tuple[str, bytes, str, str]) -> None:
        if [type(each) for each in state] != [str, bytes, str, str]:
            raise InputError(f"a stored {type(self).__name__} is damaged; use a whole copy")
        self.name, self.data, options, self.parameter = state
        self.options = dict(json.loads(options))

    def __eq__(self, other: object) -> bool:
        return type(other) is type(self) and other.state() == self.state()

    def __hash__(self) -> int:
        return hash(self.state())

    def __repr__(self) -> str:
        """Short, and yet different for different content."""
        options = "".join(f", {key}={value!r:.40}" for key, value in self.options.items())
        digest = hashlib.sha256(self.data + self.state()[2].encode()).hexdigest()
        return f"{self.name} ({digest[:12]}{options})"

    @classmethod
    def __get_pydantic_core_schema__(cls, source: Any, handler: Any) -> core_schema.CoreSchema:
        def validated(value: Any, info: core_schema.ValidationInfo) -> FileContent:
            return cls.of(value, info.field_name or "")

        shown = core_schema.plain_serializer_function_ser_schema(
            lambda value: repr(value) if isinstance(value, cls) else value, when_used="json"
        )
        return core_schema.with_info_plain_validator_function(
            validated, json_schema_input_schema=core_schema.str_schema(), serialization=shown
        )


def _path_to_read(name: str | os.PathLike[str]) -> Path:
    if (folder := getattr(name, "folder", Path())) is None:
        raise InputError(
            f"it is {str(name)!r:.80}, but no file may be named here; give it with --set"
        )
    if "://" in str(name) or not str(name).strip():
        raise InputError(f"it is {str(name)!r:.80}; give the name of a file on this machine")
    return folder / os.path.expanduser(name)


def _options_as_json(options: dict[str, Any]) -> str:
    try:
        return json.dumps(options, sort_keys=True, default=lambda each: each.tolist())
    except (AttributeError, TypeError, ValueError):
        raise InputError(f"the options are {options!r:.80}; give numbers, text and lists") from None


def takes_file(leaves: Sequence[Any]) -> bool:
    return any(isinstance(leaf, type) and issubclass(leaf, FileContent) for leaf in leaves)


def holds_files(model: type[pydantic.BaseModel], key: str) -> bool:
    """Whether a parameter has a FileContent at any depth."""
    leaves = _leaves_of(model, key)
    return takes_file(
        [*leaves, *(c for each in leaves if _is_model(each) for c in classes_in(each))]
    )


def check_contents(model: type[pydantic.BaseModel], stored: Mapping[str, Any]) -> None:
    """For stored values: where a file's content belongs, there must be no file's name."""

    def check(name: str, value: Any, allowed: list[Any]) -> None:
        if isinstance(value, dict | list | tuple):
            for item in value.values() if isinstance(value, dict) else value:
                check(name, item, allowed)
        elif isinstance(value, str | os.PathLike) and not {str, value} & {*allowed}:
            raise InputError(f"the stored parameter {name!r} names a file; use a whole copy")

    for name, field in model.model_fields.items():
        if takes_file(leaves := _leaves(field.annotation)):
            has_keys = typing.get_origin(field.annotation) is dict
            check(name, stored.get(name), leaves[has_keys:])


class _FileWithOptions(dict[str, Any]):
    """What a value becomes when a key such as "roads.speed" reaches into it."""


class _FileOrText(dict[str, Any]):
    """Text set over a table without a `file`. If it names a file, the table has its options."""


def read_params(model: type[P], values: Mapping[str, Any] | P | None) -> P:
    if isinstance(values, model):
        return values
    if not isinstance(values, Mapping | None):
        raise InputError(f"params is {values!r:.80}; give a dict of names and values")
    given = _prepared(model, dict(values or {}), ())
    try:
        return model.model_validate(given)
    except pydantic.ValidationError as error:
        complaints = [_complaint(model, given, each) for each in error.errors()[:5]]
        raise InputError("; ".join(complaints)) from None


def as_input(model: type[pydantic.BaseModel], values: Mapping[str, Any]) -> dict[str, Any]:
    """Values by the names of their fields, as validation takes them: by aliases, at any depth."""
    inputs = {}
    for name, value in values.items():
        if name not in model.model_computed_fields:
            inner = [hint for hint in _leaves_of(model, name) if _is_model(hint)]
            inputs[input_name(model, name)] = _inner_input(inner, value)
    return inputs


def _inner_input(models: list[type[pydantic.BaseModel]], value: Any) -> Any:
    """Models become dicts, so that a key such as "a.b" can reach into them."""
    if isinstance(value, pydantic.BaseModel):
        given = {name: item for name, item in value if name in value.model_fields_set}
        return as_input(type(value), given)
    if type(value) is dict and models:
        for model in models:
            if value.keys() <= {*model.model_fields, *model.model_computed_fields}:
                return as_input(model, value)
        return {key: _inner_input(models, item) for key, item in value.items()}
    if type(value) in (list, tuple) and models:
        return [_inner_input(models, item) for item in value]
    return value


def input_name(model: type[pydantic.BaseModel], name: str) -> str:
    """The key under which a field is given."""
    alias = getattr(model.model_fields.get(name), "validation_alias", None)
    choices = alias.choices if isinstance(alias, pydantic.AliasChoices) else [alias]
    return next((each for each in choices if isinstance(each, str)), name)


def field_name(model: type[pydantic.BaseModel], key: str) -> str:
    """The name of the field that is given under this key; else the key."""
    return next((name for name in model.model_fields if input_name(model, name) == key), key)


@functools.lru_cache(maxsize=1024)
def is_typed(model: type[pydantic.BaseModel], name: str) -> bool:
    """Whether a field's annotation leaves nothing open, at any depth."""
    hints = _leaves_of(model, name)
    inner: list[Any] = [
        cls for hint in hints if _is_model(hint) for cls in classes_in(hint) if _is_model(cls)
    ]
    hints += [hint for cls in inner for key in cls.model_fields for hint in _leaves_of(cls, key)]
    return not any(hint is each for hint in hints for each in _OPEN)


def classes_in(model: type[pydantic.BaseModel]) -> set[type]:
    """The model, and the classes that its fields are declared with, at any depth."""
    found: set[type] = set()
    pending: list[Any] = [model]
    while pending:
        if (cls := pending.pop()) not in found:
            found.add(cls)
            fields = cls.model_fields.values() if _is_model(cls) else ()
            hints = [hint for field in fields for hint in _leaves(field.annotation)]
            pending += [type(h) if isinstance(h, enum.Enum) else h for h in hints if _is_named(h)]
    return found


def _is_named(hint: Any) -> bool:
    return isinstance(hint, type | enum.Enum)


def _prepared(model: type[pydantic.BaseModel], value: Any, path: tuple[str | int, ...]) -> Any:
    """Do what pydantic would not: place a scenario's paths, and refuse true as the number 1."""
    if type(value) is _FileOrText and not takes_file(leaves_at(model, path)):
        value = value["file"]
    if type(value) is _FileWithOptions and not takes_file(leaves_at(model, path)):
        raise _no_place(".".join(map(str, (*path, [*value][-1]))))
    if type(value) is dict and takes_file(leaves_at(model, path)):
        return value
    if type(value) is dict:
        return {key: _prepared(model, item, (*path, key)) for key, item in value.items()}
    if type(value) is list:
        return [_prepared(model, item, (*path, k)) for k, item in enumerate(value)]
    if not isinstance(value, bool | TextFromFile):
        return value
    leaves = set(leaves_at(model, path)) - {type(None), ...}
    if isinstance(value, TextFromFile):
        return value.folder / value if value.folder and leaves == {Path} else value
    leaves = {leaf for leaf in leaves if not _is_model(leaf)}
    if leaves and leaves <= {int, float}:
        name = ".".join(map(str, path))
        raise InputError(f"parameter {name!r} is {value}, but it should be a number")
    return value


def leaves_at(model: type[pydantic.BaseModel], path: Sequence[str | int]) -> list[Any]:
    """What the parameter at a path takes, or its items do."""
    names = [key for key in path if isinstance(key, str) and not key.isdigit()]
    return (_leaves_of(_model_at(model, names), names[-1]) if names else []) or [object]


def _complaint(model: type[pydantic.BaseModel], given: Any, error: Mapping[str, Any]) -> str:
    path = error["loc"]
    keys = _as_written(path, given, error["type"] == "missing")
    name = ".".join(keys)
    if error["type"] == "extra_forbidden":
        holder = _model_at(model, path)
        beside = [input_name(holder, each) for each in holder.model_fields]
        return unknown("parameter", name, [".".join([*keys[:-1], key]) for key in beside])
    if error["type"] in ("union_tag_invalid", "union_tag_not_found"):
        key = error["ctx"]["discriminator"].strip("'")
        if "tag" not in error["ctx"]:
            return f"parameter {f'{name}.{key}'!r} has no default; give it a value"
        tags = [tag.strip("'") for tag in error["ctx"]["expected_tags"].split(", ")]
        return f"parameter {name!r}: {unknown(key, error['ctx']['tag'], tags)}"
    if error["type"] == "missing":
        return f"parameter {name!r} has no default; give it a value"
    if error["type"] == "value_error":
        return (f"parameter {name!r}: " if name else "") + str(error["ctx"]["error"])
    rule = error["msg"].replace("Input should", "it should")
    return f"parameter {name!r} is {error['input']!r:.80}, but {rule}"


def _as_written(path: Sequence[str | int], given: Any, missing: bool) -> list[str]:
    """A path without the labels that pydantic adds for the members of a union."""
    keys = []
    for depth, key in enumerate(path, 1):
        if isinstance(key, int):
            given = given[key] if isinstance(given, list | tuple) and key < len(given) else ...
        elif isinstance(given, Mapping) and key in given:
            given = given[key]
        elif given is not ... and depth > 1 and not (missing and depth == len(path)):
            continue
        else:
            given = ...  # within a default, where labels cannot be told from keys
        keys.append(str(key))
    return keys


def _model_at(
    model: type[pydantic.BaseModel], path: Sequence[str | int]
) -> type[pydantic.BaseModel]:
    """The model that holds the last key of a path. In a union, that is one which knows the key."""
    models = [model]
    for key in path[:-1]:
        hints = [h for each in models for h in _leaves_of(each, key)]
        inner = [hint for hint in hints if _is_model(hint)]
        tagged = [m for m in models if any(key in _leaves_of(m, name) for name in m.model_fields)]
        models = inner or tagged or models
    return next((each for each in models if path and path[-1] in each.model_fields), models[0])


def _is_model(hint: Any) -> bool:
    return isinstance(hint, type) and issubclass(hint, pydantic.BaseModel)


def _leaves_of(model: type[pydantic.BaseModel], key: str | int) -> list[Any]:
    field = model.model_fields.get(field_name(model, str(key)))
    return [] if field is None else _leaves(field.annotation)


def _leaves(hint: Any) -> list[Any]:
    """The plain types and literal values in an annotation."""
    arguments = typing.get_args(hint)
    if typing.get_origin(hint) is Annotated:
        return _leaves(arguments[0])
    return [leaf for argument in arguments for leaf in _leaves(argument)] if arguments else [hint]


def value_from_text(model: type[Params], key: str, text: str) -> Any:
    """Read a value from the command line: as in TOML or JSON, but text needs no quotes."""
    leaves = leaves_at(model, key.split("."))
    if takes_file(leaves):
        leaves = [str, *(leaf for leaf in leaves if not takes_file([leaf]))]
    elif takes_file(leaves_at(model, key.split(".")[:-1])):  # an option, which has no type
        leaves = [object, type(None)]
    if text.lower() in ("none", "null") and type(None) in leaves and text not in leaves:
        return None
    textual = all(leaf in (str, type(None)) or isinstance(leaf, str) for leaf in leaves)
    if textual and not text.startswith(("[", "{")):
        return text
    try:
        return tomllib.loads(f"value = {text}")["value"]
    except (ValueError, RecursionError):
        with contextlib.suppress(ValueError, RecursionError):
            return json.loads(text) if text.startswith(("[", "{")) else text
        return text


def with_values(params: Mapping[str, Any], values: Mapping[str, Any]) -> dict[str, Any]:
    """A copy of `params` with `values` set. A key "people.0.count" reaches inside."""
    if not isinstance(values, Mapping):
        raise InputError(f"params is {values!r:.80}; give a dict of names and values")
    merged = dict(params)
    # A file goes before its options, which it would otherwise replace.
    holders = {str(key).rpartition(".")[0] for key in values}
    files = {key: v for key, v in values.items() if key in holders and isinstance(v, str | Path)}
    for key, value in {**files, **values}.items():
        *path, last = str(key).split(".")
        inner: Any = merged
        try:
            for part in path:
                place = int(part) if isinstance(inner, list) else part
                found = inner.get(place, {}) if isinstance(inner, dict) else inner[place]
                if not isinstance(found, _NO_FILES):
                    found = _FileWithOptions(file=found)
                inner[place] = inner = copy.copy(found)
            old = inner.get(last) if isinstance(inner, dict) else None
            if isinstance(value, str | Path) and type(old) is dict and "file" not in old:
                value = _FileOrText(old, file=value)
            inner[int(last) if isinstance(inner, list) else last] = value
        except (IndexError, TypeError, ValueError):
            raise _no_place(key) from None
    return merged


def _no_place(key: str) -> InputError:
    return InputError(f"there is no place {key!r} among the parameters; check it")


def type_words(field: FieldInfo) -> str:
    """What a parameter takes, for people."""
    hint = field.annotation
    if typing.get_origin(hint) is Literal:
        return " | ".join(map(str, typing.get_args(hint)))
    names = {float: "number", int: "whole number", bool: "true | false", str: "text"}
    origin = typing.get_origin(hint)
    leaves = [origin] if origin in (list, tuple, dict) else _leaves(hint)
    words = [names.get(leaf) or getattr(leaf, "__name__", str(leaf)) for leaf in leaves]
    bounds = [
        f"{sign} {getattr(rule, name)}"
        for rule in field.metadata
        for name, sign in (("gt", ">"), ("ge", ">="), ("lt", "<"), ("le", "<="))
        if hasattr(rule, name)
    ]
    return " ".join([" | ".join(word for word in words if word != "NoneType"), *bounds])
