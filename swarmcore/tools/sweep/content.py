"""Telling values apart by their content, and showing them in a table."""

import enum
import hashlib
import inspect
import json
import logging
import uuid
from collections.abc import Mapping, Set
from pathlib import PurePath
from typing import Any

import numpy as np
from pydantic import BaseModel

from swarmcore.cluster.user_code.bytecode import plain_form
from swarmcore.cluster.user_code.reach import MAIN, Place, defaults_of
from swarmcore.cluster.user_code.settings import settings_of
from swarmcore.model.params import FileContent
from swarmcore.model.snapshot.class_names import class_at, is_library
from swarmcore.model.snapshot.codec import Encoder
from swarmcore.model.snapshot.digest import Tree, digest_of
from swarmcore.spaces.space import Space

MOST_SHOWN = 1000  # entries of an array
_PROCESS = uuid.uuid4().hex


def fingerprint(value: Any) -> str:
    """Of a JSON value."""
    return hashlib.sha256(json.dumps(value, sort_keys=True).encode()).hexdigest()[:32]


def content_of(value: Any) -> str:
    """A fingerprint that differs between values which could give different runs."""
    met: list[object] = []

    def refer(each: Any) -> Tree:
        if inspect.isfunction(each) or inspect.isclass(each) or inspect.ismodule(each):
            if any(each is other for other in met):
                return ["met", each.__name__]
            met.append(each)
            return ["code", encoder.encode(_parts_of_code(each), "a function")]
        if inspect.isroutine(each) or isinstance(each, np.ufunc):
            owner = getattr(each, "__self__", None)
            parts = each.__name__, getattr(each, "__func__", None), owner
            return ["routine", encoder.encode(parts, "a function")]
        if isinstance(each, Space):
            return ["space", type(each).__name__, encoder.encode(each.__reduce__()[1:], "a space")]
        if isinstance(each, logging.Logger):
            return ["logger", each.name]
        # What cannot be looked into equals only itself, and only in this process.
        return ["opaque", _PROCESS, id(each)] if _is_opaque(each) else None

    encoder = Encoder(refer, True)
    return digest_of(encoder.encode(value, "a parameter"))


def _parts_of_code(code: Any) -> tuple[Any, ...]:
    module = str(getattr(code, "__module__", None) or "builtins")
    name = "" if module in MAIN else module, getattr(code, "__qualname__", code.__name__)
    if inspect.ismodule(code) or (
        is_library(module.partition(".")[0]) and class_at(module, name[1]) is code
    ):
        return name
    if inspect.isclass(code):
        return name, settings_of([code])
    cells = zip(code.__code__.co_freevars, code.__closure__ or (), strict=True)
    held = {key: Place(cell, key, "").read() for key, cell in cells}
    return name, plain_form(code.__code__), held, defaults_of(code), settings_of([code])


def _is_opaque(value: Any) -> bool:
    if isinstance(value, np.ndarray | np.generic | Mapping | Set | enum.Enum | str | bytes):
        return False
    try:
        value.__reduce_ex__(4)
    except Exception:
        return not hasattr(value, "state")
    return False


def is_json(value: Any, typed: bool = False) -> bool:
    """Whether `plain` keeps all that tells it from other values.

    With `typed`, its annotation says whether it is a tuple, a set, an enum, a path or a model.
    """
    cls = type(value)
    if value is None or cls in (bool, int, float, str) or (typed and isinstance(value, str)):
        return True
    if cls is dict:
        return all(
            (type(k) is str or (typed and is_json(k, True))) and is_json(v, typed)
            for k, v in value.items()
        )
    if cls is list or (typed and cls in (tuple, set, frozenset)):
        return all(is_json(item, typed) for item in value)
    if typed and isinstance(value, BaseModel):
        fields = type(value).model_fields.values()
        return not any(f.exclude for f in fields) and is_json(dict(value), True)
    return typed and isinstance(value, enum.Enum | PurePath)


def plain(value: Any) -> Any:
    """The nearest JSON value, the same in every process. An object gets its kind and content."""
    if value is None or type(value) in (bool, int, float, str):
        return value
    if isinstance(value, enum.Enum):
        return plain(value.value)
    if isinstance(value, np.generic | np.ndarray) and value.size <= MOST_SHOWN:
        return plain(value.tolist())
    if isinstance(value, Mapping):
        return {str(key): plain(item) for key, item in value.items()}
    if isinstance(value, Set):
        return sorted(map(plain, value), key=repr)
    if isinstance(value, list | tuple):
        return [plain(item) for item in value]
    if isinstance(value, int | float):
        return value
    name = getattr(value, "__qualname__", None) if callable(value) else None
    if name is not None and class_at(getattr(value, "__module__", None) or "", name) is value:
        return name
    if isinstance(value, str | PurePath | FileContent) or type(value).__module__ in _AS_TEXT:
        return str(value)
    return f"{name or type(value).__name__} {content_of(value)[:12]}"


_AS_TEXT = ("datetime", "decimal", "fractions", "ipaddress", "uuid")


def plain_metric(value: Any) -> Any:
    """As `plain`, but whole, and an object as its text."""
    if isinstance(value, np.generic | np.ndarray):
        value = value.tolist()
    if isinstance(value, Mapping):
        return {str(key): plain_metric(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [plain_metric(item) for item in value]
    return plain(value) if isinstance(value, enum.Enum | Set | int | float | None) else str(value)
