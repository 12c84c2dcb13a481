"""Reading the tables and columns of pandas, Polars, Arrow and NumPy, without importing them."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from swarmcore.kernel.arguments import by_position, is_absent, split_missing, whole_numbers
from swarmcore.kernel.errors import InputError, unknown

ENDS = (("source", "target"), ("from", "to"))  # of edges and links


def _library(value: object) -> str:
    """That of its class, or of a base, as for a GeoDataFrame."""
    found = (cls.__module__.partition(".")[0] for cls in type(value).__mro__)
    return next((name for name in found if name in ("pandas", "polars", "pyarrow")), "")


def is_frame(value: object) -> bool:
    """Whether it is a table of one of those libraries."""
    if isinstance(value, np.ndarray):
        return value.dtype.names is not None
    return bool(_library(value)) and hasattr(type(value), "columns")


def is_table(value: Any) -> bool:
    """Whether it is a frame, a dict of columns or a list of dicts."""
    if isinstance(value, list | tuple):
        return bool(value) and isinstance(value[0], Mapping)
    return isinstance(value, Mapping) or is_frame(value)


def is_column(value: Any) -> bool:
    """Whether it is several values, and not one."""
    is_sized = hasattr(type(value), "__len__") and getattr(value, "shape", None) != ()
    return is_sized and not isinstance(value, str | bytes | Mapping) and not np.isscalar(value)


def plain_name(name: object) -> str:
    """A column's name without its letter case, its surrounding spaces or a byte-order mark."""
    return str(name).removeprefix("\ufeff").strip().casefold()


def columns_of(table: Any, *, with_index: bool = False) -> list[tuple[Any, Any]]:
    """The name and the values of each column. Names may repeat.

    `with_index` adds the named levels of a pandas index.
    """
    if isinstance(table, Mapping):
        return list(table.items())
    if is_frame(table):
        return _frame_columns(table, with_index)
    if isinstance(table, list | tuple | Iterator):
        rows = list(table)
        if all(isinstance(row, Mapping) for row in rows):
            names = dict.fromkeys(name for row in rows for name in row)
            return [(name, [row.get(name) for row in rows]) for name in names]
    is_path = isinstance(table, str) or hasattr(table, "__fspath__")
    raise InputError(
        f"{table!r:.80} is no table; "
        + ("read the file, as with pandas.read_csv(), and " if is_path else "")
        + "give a DataFrame, an Arrow table, a dict of columns, a list of dicts or a structured "
        "array"
    )


def _frame_columns(frame: Any, with_index: bool) -> list[tuple[Any, Any]]:
    library = _library(frame)
    if library == "pyarrow":
        return list(zip(frame.schema.names, frame.columns, strict=True))
    if library == "polars":
        if not hasattr(frame, "get_columns"):
            raise InputError("a LazyFrame has no rows yet; give its collect()")
        return [(column.name, column) for column in frame.get_columns()]
    if library == "pandas":
        columns, taken = list(frame.items()), set(map(plain_name, frame.columns))
        for level, name in enumerate(frame.index.names if with_index else ()):
            if name is not None and plain_name(name) not in taken:
                columns.append((name, frame.index.get_level_values(level)))
        return columns
    return [(name, np.atleast_1d(frame[name])) for name in frame.dtype.names]


def points_of(places: Any, dims: int, *, whole: bool = False) -> Any:
    """An array from a column, or from a frame's x, y and z, or else from all its columns in order.

    Anything else stays as it is. `whole` makes integers of whole floats.
    """
    convert = whole_numbers if whole else by_position
    if not is_frame(places):
        return convert(places)
    columns = columns_of(places)
    names, axes = [plain_name(name) for name, _ in columns], "xyz"[:dims]
    if dims and all(names.count(axis) == 1 for axis in axes):
        columns = [columns[names.index(axis)] for axis in axes]
    arrays = [convert(values) for _, values in columns]
    return arrays[0] if len(arrays) == 1 and not dims else np.array(arrays).T


def ends_and_weights(table: Any, weights: Any, what: str, keyword: str) -> tuple[Any, Any, Any]:
    """The columns of a table of edges or links. `weights` may name one, or be None.

    The ends are the columns with their usual names, or else the only two besides the weights.
    """
    columns = columns_of(table)
    listed = [str(name) for name, _ in columns]
    names = list(map(plain_name, listed))
    if weights is None and len(names) > 2 and "weight" in names:
        weights = "weight"
    if isinstance(weights, str):
        if plain_name(weights) not in names:
            raise InputError(f"{keyword}: {unknown('column', weights, listed)}")
        place = listed.index(weights) if weights in listed else names.index(plain_name(weights))
        names.pop(place)
        weights = columns.pop(place)[1]
    ends = next((pair for pair in ENDS if all(names.count(name) == 1 for name in pair)), ())
    places = [names.index(name) for name in ends] or range(len(names))
    others = [values for place, (_, values) in enumerate(columns) if place not in places]
    may_be_weights = len(others) == 1 and np.asarray(others[0]).dtype.kind in "iuf"
    if len(places) != 2 or (weights is None and may_be_weights):
        raise InputError(
            f"the {what} have the columns {listed!r:.200}; give the two for their ends, as "
            f'"source" and "target", and perhaps one of weights, named "weight" or as {keyword}= '
            "says"
        )
    return columns[places[0]][1], columns[places[1]][1], weights


@dataclass
class Cells:
    """One column. Text and other objects are listed once each, so that each is converted once."""

    values: NDArray[Any]  # a number for each row that is not missing, or else the distinct objects
    missing: NDArray[np.bool_]  # by row
    codes: NDArray[Any] | None = None  # for each row that is not missing: its place in `values`

    def row_of(self, place: int) -> int:
        """The first row that has `values[place]`."""
        among_present = place if self.codes is None else np.argmax(self.codes == place)
        return int(np.flatnonzero(~self.missing)[among_present])

    def by_row(self, converted: NDArray[Any], absent: Any = 0) -> NDArray[Any]:
        """A value for each row, from one for each of `values`."""
        present = converted if self.codes is None else converted[self.codes]
        if len(present) == len(self.missing):
            return present
        rows = np.full(len(self.missing), absent, converted.dtype)
        rows[~self.missing] = present
        return rows


def cells_of(column: Any, *, keep_blanks: bool = False) -> Cells:
    """None, NaN, null and masked values are missing. So is blank text, unless `keep_blanks`."""
    library = _library(column)
    if library == "polars" and not column.dtype.is_numeric():
        is_object = column.dtype.is_object()
        column, library = (column.to_list(), "") if is_object else (column.to_arrow(), "pyarrow")
    if library == "pyarrow":
        if (found := _arrow_codes(column)) is not None:
            return _coded(*found, keep_blanks)
    elif library == "pandas" and column.dtype.kind not in "biuf":
        try:
            codes, distinct = column.factorize()
        except (TypeError, NotImplementedError):  # lists, which have no hash
            return _coded(*_factorized(column.tolist()), keep_blanks)
        return _coded(codes, distinct.tolist(), keep_blanks)
    elif not library:
        if isinstance(column, list | tuple):
            return _listed(column, keep_blanks)
        column = np.asanyarray(column)
        if column.dtype.kind in "mM":  # whose tolist() can give integers
            return _coded(*_factorized(list(column)), keep_blanks)
        if column.dtype.kind not in "biuf" or column.ndim != 1:
            return _listed(column.tolist(), keep_blanks)
    return Cells(*split_missing(column))


def _listed(items: Any, keep_blanks: bool) -> Cells:
    if (types := set(map(type, items))) in ({int}, {float}, {bool}):
        numbers = np.array(items)
        if types != {int} or numbers.dtype.kind == "i":
            return Cells(*split_missing(numbers))
    return _coded(*_factorized(items), keep_blanks)


def _factorized(items: Any) -> tuple[NDArray[Any], list[Any]]:
    places: dict[Any, int] = {}
    try:
        codes = [places.setdefault(item, len(places)) for item in items]
    except TypeError:  # a value that has no hash
        return np.arange(len(items)), list(items)
    return np.array(codes, np.intp), list(places)


def _arrow_codes(column: Any) -> tuple[NDArray[Any], list[Any]] | None:
    """None for plain numbers."""
    import pyarrow as pa

    if any(test(column.type) for test in (pa.types.is_integer, pa.types.is_floating)):
        return None
    try:
        coded: Any = column.dictionary_encode()
        coded = coded.combine_chunks() if isinstance(coded, pa.ChunkedArray) else coded
    except pa.ArrowException:  # not every type can be encoded
        return _factorized(column.to_pylist())
    return coded.indices.cast(pa.int32()).fill_null(-1).to_numpy(), coded.dictionary.to_pylist()


def _coded(codes: NDArray[Any], distinct: list[Any], keep_blanks: bool) -> Cells:
    """A code of -1 is missing. Values that no row has are left out."""
    is_kept = np.zeros(len(distinct) + 1, bool)
    is_kept[codes] = True
    is_kept[-1] = False
    for place, value in enumerate(distinct):
        if isinstance(value, bytes):
            distinct[place] = value = value.decode(errors="replace")
        if (not keep_blanks and not value.strip()) if isinstance(value, str) else is_absent(value):
            is_kept[place] = False
    values, missing = np.fromiter(distinct, object, len(distinct)), ~is_kept[codes]
    codes = codes[~missing] if missing.any() else codes
    if not is_kept[:-1].all():
        values, codes = values[is_kept[:-1]], (np.cumsum(is_kept) - 1)[codes]
    return Cells(values, missing, codes)
