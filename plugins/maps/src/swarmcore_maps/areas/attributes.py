"""Which columns of a file become fields, and under what names."""

import keyword
import re
import unicodedata
from collections.abc import Collection, Iterable, Mapping
from typing import Any

import numpy as np
from numpy.typing import NDArray

import swarmcore as sc
from swarmcore.adapters import GraphAdapter

from ..layers import Columns

Chosen = Iterable[str] | Mapping[str, str] | None


def field_type(values: NDArray[Any]) -> type | None:
    """None for text and the like."""
    if values.dtype.kind == "u" and values.max(initial=0) > np.iinfo(np.int64).max:
        return None
    return {"f": float, "i": int, "u": int, "b": bool}.get(values.dtype.kind)


def column_of(columns: Columns, name: Any) -> NDArray[Any]:
    if not isinstance(name, str) or name not in columns:
        raise sc.InputError(sc.unknown("column", name, list(columns)))
    return columns[name]


def choose_fields(columns: Columns, chosen: Chosen) -> dict[str, str]:
    """The name of the field for each column that gets one."""
    if chosen is None:
        return _names([name for name, values in columns.items() if field_type(values)])
    wanted = [chosen] if isinstance(chosen, str) else list(chosen)
    for name in wanted:
        if field_type(column_of(columns, name)) is None:
            raise sc.InputError(
                f"the column {name!r} holds no numbers, so it cannot be a field; leave it out, "
                f"and read it as regions[{name!r}]"
            )
    return dict(chosen) if isinstance(chosen, Mapping) else _names(wanted)


def _names(columns: Collection[str]) -> dict[str, str]:
    """A column whose own name will do keeps it, whatever the others are changed to."""
    names = {column: column for column in columns if _word(column) == column and _is_free(column)}
    taken = set(names)
    for column in columns:
        if column not in names:
            name = _word(column)
            while name in taken or not _is_free(name):
                name += "_"
            names[column] = name
            taken.add(name)
    return {column: names[column] for column in columns}


def _word(column: str) -> str:
    text = unicodedata.normalize("NFKC", column)  # as Python does to the names in a program
    if text.isidentifier() and not text.startswith("_"):
        return text
    text = "".join(each if f"a{each}".isidentifier() else "_" for each in text)
    text = re.sub("_+", "_", text).strip("_")
    return text if text.isidentifier() else f"field_{text}"


def _is_free(name: str) -> bool:
    return GraphAdapter.can_name_field(name) and not keyword.iskeyword(name)
