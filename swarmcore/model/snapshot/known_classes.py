"""Which conversion a class of Python, NumPy or another library has."""

from typing import Any

from swarmcore.model.snapshot import conversions, library_values
from swarmcore.model.snapshot.conversions import GEOMETRY, Conversion

_BY_CLASS = conversions.CONVERSIONS | library_values.CONVERSIONS
BY_TAG = {conversion.tag: conversion for conversion in (*_BY_CLASS.values(), GEOMETRY)}
#: The tags of tables and graphs, whose inner form depends on how they were made.
OF_LIBRARIES = {conversion.tag for conversion in library_values.CONVERSIONS.values()}


def conversion_for(cls: type) -> Conversion | None:
    if cls.__module__.startswith("shapely.geometry"):
        return GEOMETRY
    return _BY_CLASS.get((cls.__module__.partition(".")[0], cls.__name__))


def content_of(conversion: Conversion, value: Any) -> tuple[Any, ...]:
    """Plain values that are equal for equal values."""
    content: tuple[Any, ...] = library_values.CONTENTS.get(conversion.tag, conversion.take_apart)(
        value
    )
    return content
