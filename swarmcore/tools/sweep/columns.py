"""The names and types of the columns in a sweep's tables."""

import json
from collections.abc import Collection, Iterable
from typing import Any

import pyarrow as pa

OWN_COLUMNS = ("replicate", "seed", "digest", "error")
_NUMBERS = [pa.bool_(), pa.int64(), pa.float64()]


def free_name(name: str, taken: Collection[str], prefix: str) -> str:
    while name in taken:
        name = prefix + name
    return name


def key_names(keys: Iterable[str], also_taken: Collection[str] = ()) -> dict[str, str]:
    """The column of each varied key."""
    names: dict[str, str] = {}
    for key in keys:
        names[key] = free_name(key, {*OWN_COLUMNS, *also_taken, *names.values()}, "params.")
    return names


def column(values: list[Any]) -> Any:
    """Of one type whatever comes first: numbers, text, lists of numbers, or else JSON text."""
    kinds = {type(value) for value in values} - {type(None)}
    if kinds == {bool} or kinds == {str}:
        return pa.array(values)
    if kinds == {int} and all(value is None or -(2**63) <= value < 2**63 for value in values):
        return pa.array(values, pa.int64())
    if kinds <= {bool, int, float} and kinds != {int}:
        return pa.array([None if value is None else float(value) for value in values], pa.float64())
    if kinds == {list} and all(type(x) in (int, float) for value in values for x in value or ()):
        lists = [value and [float(x) for x in value] for value in values]
        return pa.array(lists, pa.list_(pa.field("element", pa.float64())))
    return _as_text(values)


def _as_text(values: list[Any]) -> Any:
    texts = [
        value if value is None or isinstance(value, str) else json.dumps(value) for value in values
    ]
    return pa.array(texts, pa.string())


def common_schema(one: pa.Schema, other: pa.Schema) -> pa.Schema:
    """One that holds the values of both."""
    types = dict(zip(one.names, one.types, strict=True))
    for name, kind in zip(other.names, other.types, strict=True):
        types[name] = _common_type(types.get(name, kind), kind)
    return pa.schema(types)


def _common_type(one: Any, other: Any) -> Any:
    if one == other or pa.null() in (one, other):
        return other if one == pa.null() else one
    if pa.types.is_list(one) and pa.types.is_list(other):
        return pa.list_(pa.field("element", _common_type(one.value_type, other.value_type)))
    kinds = [_as_number(each) for each in (one, other)]
    return pa.string() if None in kinds else max(kinds, key=_NUMBERS.index)


def _as_number(kind: Any) -> Any:
    checks: Any = pa.types.is_boolean, pa.types.is_integer, pa.types.is_floating
    return next((wide for wide, fits in zip(_NUMBERS, checks, strict=True) if fits(kind)), None)


def conformed(table: pa.Table, schema: pa.Schema) -> pa.Table:
    if table.schema.equals(schema):
        return table

    def converted(field: Any) -> Any:
        if field.name not in table.column_names:
            return pa.nulls(table.num_rows, field.type)
        values = table[field.name]
        if field.type == pa.string() and values.type != pa.string():
            return _as_text(values.to_pylist())
        return values.cast(field.type, safe=False)

    return pa.Table.from_arrays([converted(field) for field in schema], schema=schema)
