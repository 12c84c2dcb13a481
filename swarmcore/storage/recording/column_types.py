"""Columns of categories, references and `int | None`, which a recording holds as their values.

The manifest's `column_types` describes each. Its type is known before its first value, so that all
files of a table agree even if the first has nothing but None.
"""

from collections.abc import Mapping
from typing import Any

import numpy as np
from numpy.typing import NDArray

from swarmcore.kernel.errors import InputError
from swarmcore.model.agents.codings import HIGHEST, LOWEST, Categories, Codes, Coding
from swarmcore.model.painting.categories import labels_of
from swarmcore.model.table import Column

_TYPES = {bool: "bool", int: "int", float: "float"}


def _type_of(coding: Coding) -> str:
    if not isinstance(coding, Categories):
        return "int"
    names = [name for name in coding.names.values() if name is not None]
    types = {type(name) for name in names}
    if len(types) != 1 or (types == {int} and not LOWEST <= min(names) <= max(names) <= HIGHEST):
        return "text"
    return _TYPES.get(types.pop(), "text")


def _recorded_names(coding: Categories) -> dict[int, Any]:
    names = labels_of(coding) if _type_of(coding) == "text" else coding.names
    return {code: None if code == coding.none else name for code, name in names.items()}


def described(column: Column) -> dict[str, Any]:
    """Its entry in the manifest."""
    coding = column.coding
    assert coding is not None
    entry: dict[str, Any] = {"type": _type_of(coding)}
    if isinstance(coding, Categories):
        entry |= {"categories": list(_recorded_names(coding).values()), "visible": column.visible}
    return entry | ({"reference": True} if coding.is_reference else {})


def to_values(coding: Coding, codes: Codes) -> NDArray[Any]:
    """Categories become their names. Among other integers, None is masked."""
    if not isinstance(coding, Categories):
        return np.ma.MaskedArray(codes, codes == coding.none)
    if coding.is_numeric and _type_of(coding) == "int":
        return codes
    names = _recorded_names(coding)
    known = sorted(names)
    values = np.array([names[code] for code in known], object)
    return values.take(np.searchsorted(known, codes) if coding.is_numeric else codes)


def to_codes(coding: Coding, values: NDArray[Any], column: str) -> Codes:
    """From a column as `Recording.table` gives it."""
    if isinstance(coding, Categories):
        return places_in({v: code for code, v in _recorded_names(coding).items()}, values, column)
    if values.dtype.kind != "f":
        return coding.encode_array(values, column)
    return np.where(np.isnan(values), coding.none or 0, np.nan_to_num(values).astype(np.int64))


def places_in(places: Mapping[Any, int], values: NDArray[Any], column: str) -> Codes:
    """What `places` has for each recorded value."""
    if values.dtype.kind == "f":
        values = np.where(np.isnan(values), None, values)  # type: ignore[call-overload]
    try:
        return np.fromiter(map(places.__getitem__, values.tolist()), np.int64, len(values))
    except KeyError as error:
        raise InputError(f"the column {column!r} no longer has the category {error}") from None


def one_value(entry: Mapping[str, Any], value: Any) -> Any:
    """Undo what `Recording.table` does to integers among which some are missing."""
    if isinstance(value, float) and value != value:
        return None
    return int(value) if isinstance(value, float) and entry.get("type") == "int" else value


def continued(old: Mapping[str, Any], new: Mapping[str, Any]) -> dict[str, Any]:
    """The entries of a resumed recording, whose earlier frames keep their own categories."""
    entries = dict(new)
    for name, entry in new.items():
        if "categories" in entry and old.get(name, {}).get("type") == entry["type"]:
            both = dict.fromkeys([*old[name].get("categories", ()), *entry["categories"]])
            entries[name] = entry | {"categories": list(both)}
    return entries


def types_in(manifest: Mapping[str, Any], population: str) -> dict[str, dict[str, Any]]:
    """The entries of a population's columns, by their names in the model."""
    return dict(manifest.get("column_types", {}).get(population, {}))
