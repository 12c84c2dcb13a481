"""Lines or polygons with their attributes, as a source has them."""

import math
from collections import Counter
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from typing import Any, Literal

import numpy as np
from numpy.typing import NDArray

import swarmcore as sc
from swarmcore_maps.layers import Columns, Ids

Kind = Literal["line", "polygon"]
Shapes = NDArray[np.object_]
MOST_POINTS = 20_000_000
_DIMENSIONS = ("point", "line", "polygon")
_COLLECTION = 7  # shapely's id of that type


@dataclass(frozen=True, eq=False)
class Features:
    name: str
    shapes: Shapes  # all of one kind, none empty
    columns: Columns = field(default_factory=dict)
    crs: str | None = None  # None if the source does not say
    notes: tuple[str, ...] = ()
    # For a graph, in which each line is a directed edge:
    ends: Ids | None = None
    node_labels: NDArray[Any] | None = None


def selected(
    name: str,
    shapes: Shapes,
    columns: Mapping[str, Any],
    crs: str | None,
    kind: Kind,
    notes: Iterable[str] = (),
) -> Features:
    """The shapes of this kind, with a note of all others."""
    import shapely

    if shapely.get_num_coordinates(shapes).sum() > MOST_POINTS:
        raise sc.InputError(f"{name} has over {MOST_POINTS:,} points; cut out the part you need")
    wanted, left_out = _DIMENSIONS.index(kind), Counter[str]()
    shapes, is_deep = shapes.copy(), shapely.get_coordinate_dimension(shapes) > 2
    shapes[is_deep] = shapely.force_2d(shapes[is_deep])
    for row in np.flatnonzero(shapely.get_type_id(shapes) == _COLLECTION):
        parts = simple_parts(shapes[row])
        dimensions = shapely.get_dimensions(parts)
        left_out.update(_DIMENSIONS[each] for each in dimensions if each != wanted)
        whole = shapely.MultiLineString if kind == "line" else shapely.MultiPolygon
        shapes[row] = whole(list(parts[dimensions == wanted]))
    dimensions = np.where(shapely.is_empty(shapes), -1, shapely.get_dimensions(shapes))
    words = (*_DIMENSIONS, "empty or unreadable shape")
    left_out.update(words[each] for each in dimensions[dimensions != wanted])
    others = ", ".join(counted(count, word) for word, count in sorted(left_out.items()))
    rows = np.flatnonzero(dimensions == wanted)
    if not len(rows):
        found = f"no {kind}s, only {others}" if others else "nothing"
        raise sc.InputError(f"{name} holds {found}; give a map of {kind}s")
    points, owners = shapely.get_coordinates(shapes[rows], return_index=True)
    if len(bad := owners[~np.isfinite(points).all(axis=1)]):
        raise sc.InputError(
            f"shape {rows[bad[0]]} of {name} has a coordinate that is no finite number; mend or "
            "remove it"
        )
    notes = (*notes, *([f"left out what is no {kind}: {others}"] if others else []))
    kept = {key: column_of(values[rows]) for key, values in columns.items()}
    return Features(name, shapes[rows], kept, crs, notes)


def simple_parts(shape: Any) -> Shapes:
    """The points, lines and polygons in a shape."""
    import shapely

    parts = shapely.get_parts(shape)
    while (shapely.get_type_id(parts) > 3).any():
        parts = shapely.get_parts(parts)
    found: Shapes = parts[~shapely.is_empty(parts)]
    return found


def counted(count: int, word: str) -> str:
    return f"{count:,} {word}{'' if count == 1 else 's'}"


def objects(items: Iterable[Any]) -> Shapes:
    """An array with one entry for each item, even if the items are lists."""
    return np.fromiter(items, object)


def column_of(values: NDArray[Any]) -> NDArray[Any]:
    """Floats with NaN for a gap, integers, booleans, or objects of the kinds that JSON has."""
    if values.dtype.kind == "f":
        return values.astype(np.float64)
    if values.dtype.kind in "bi":
        return values.astype(bool if values.dtype.kind == "b" else np.int64)
    items = values.tolist()
    if not set(map(type, items)) <= {str, type(None)}:
        items = [_plain(each) for each in items]
    types = set(map(type, items))
    if types == {bool}:
        return np.array(items, bool)
    if types == {int} and min(items) >= -(2**63) and max(items) < 2**63:
        return np.array(items, np.int64)
    is_numeric = types <= {int, float, type(None)} and types & {int, float}
    if is_numeric and not any(type(each) is int and abs(each) > 2**53 for each in items):
        return np.array(items, np.float64)
    return objects(items)


def with_gaps_false(columns: Columns) -> tuple[dict[str, NDArray[Any]], list[str]]:
    """Columns of booleans with gaps become plain booleans, and a note names them."""
    filled = {
        name: values.astype(bool)
        for name, values in columns.items()
        if values.dtype.kind == "O" and set(map(type, values)) == {bool, type(None)}
    }
    notes = [f"a gap counts as false in {', '.join(map(repr, filled))}"] if filled else []
    return {**columns, **filled}, notes


def _plain(value: Any) -> Any:
    if value is None or type(value) in (str, int, bool):
        return value
    if isinstance(value, np.generic | np.ndarray):
        return _plain(value.tolist())
    if isinstance(value, float):
        return None if math.isnan(value) else value
    if isinstance(value, list | tuple):
        return [_plain(each) for each in value]
    if isinstance(value, dict):
        return {str(key): _plain(each) for key, each in value.items()}
    return str(value)
