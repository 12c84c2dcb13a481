"""Tables and graphs of other libraries, as plain values and arrays.

A library is imported only when a value of it is met.
"""

import importlib
from typing import Any

import numpy as np

from swarmcore.kernel.errors import InputError
from swarmcore.model.snapshot.conversions import Conversion

GRAPHS = ("Graph", "DiGraph", "MultiGraph", "MultiDiGraph")
SPARSE = [f"{form}_{kind}" for form in ("csr", "csc") for kind in ("array", "matrix")]


def _library(name: str) -> Any:
    try:
        return importlib.import_module(name)
    except ImportError:
        package = name.partition(".")[0]
        raise InputError(f"the stored state holds a value of {package}; install it") from None


# Arrow


def _table_bytes(table: Any) -> tuple[bytes]:
    import pyarrow as pa

    sink = pa.BufferOutputStream()
    with pa.ipc.new_stream(sink, table.schema) as writer:
        writer.write_table(table)
    return (sink.getvalue().to_pybytes(),)


def _table(data: bytes) -> Any:
    import pyarrow as pa

    table = pa.ipc.open_stream(data).read_all()
    table.validate(full=True)
    return table


def _table_content(table: Any) -> tuple[Any, ...]:
    """Unlike the bytes, this is the same however the table was cut or joined."""
    import pyarrow as pa

    def content(column: Any) -> Any:
        kind = column.type
        if pa.types.is_temporal(kind) and not pa.types.is_interval(kind):
            kind = pa.int32() if kind.bit_width == 32 else pa.int64()
            column = column.cast(kind)
        is_plain = pa.types.is_integer(kind) or pa.types.is_floating(kind)
        return column.to_numpy() if is_plain and not column.null_count else column.to_pylist()

    return tuple(
        (f.name, str(f.type), content(c)) for f, c in zip(table.schema, table, strict=True)
    )


def _column_table(column: Any) -> Any:
    import pyarrow as pa

    return pa.table({"": column})


def _in_arrow(tag: str, as_table: Any, from_table: Any) -> tuple[Conversion, Any]:
    conversion = Conversion(
        tag, lambda value: _table_bytes(as_table(value)), lambda data: from_table(_table(data))
    )
    return conversion, lambda value: _table_content(as_table(value))


# pandas. Arrow alone would turn tuples into arrays, and numbers that name columns into text.


def _values(column: Any) -> Any:
    """Those of a Series or an Index."""
    return column.to_numpy(copy=True) if isinstance(column.dtype, np.dtype) else column.array


def _frame_parts(frame: Any) -> tuple[Any, ...]:
    columns = [_values(column) for _, column in frame.items()]
    return columns, frame.index, frame.columns, frame.attrs


def _frame(columns: list[Any], index: Any, names: Any, attrs: dict[str, Any]) -> Any:
    pandas = _library("pandas")
    series = {k: pandas.Series(values, dtype=values.dtype) for k, values in enumerate(columns)}
    frame = pandas.DataFrame(series, index=range(len(index)))
    frame.index, frame.columns, frame.attrs = index, names, attrs
    return frame


def _series(values: Any, index: Any, name: Any, attrs: dict[str, Any]) -> Any:
    series = _library("pandas").Series(values, index, values.dtype, name)
    series.attrs = attrs
    return series


def _index(values: Any, name: Any, frequency: str | None) -> Any:
    index = _library("pandas").Index(values, values.dtype, name=name, tupleize_cols=False)
    return index if frequency is None else type(index)(index, freq=frequency)


def _extension_table(values: Any) -> Any:
    import pyarrow as pa

    return pa.Table.from_pandas(_library("pandas").DataFrame({"values": values}))


def _extension_parts(values: Any) -> tuple[Any, ...]:
    return *_table_bytes(_extension_table(values)), repr(values.dtype)


def _extension(data: bytes, dtype: str) -> Any:
    """Arrow gives one kind of text for all three that pandas has."""
    pandas, table = _library("pandas"), _table(data)
    for mapper in None, pandas.ArrowDtype:
        values = table.to_pandas(types_mapper=mapper)["values"].array
        if repr(values.dtype) == dtype:
            break
    return values.copy()


def _pandas_scalar(name: str) -> Conversion:
    return Conversion(f"pandas.{name}", lambda _: (), lambda: getattr(_library("pandas"), name))


def _timestamp(moment: Any, zone: Any) -> Any:
    stamp = _library("pandas").Timestamp(moment)
    return stamp if zone is None else stamp.tz_localize("UTC").tz_convert(zone)


_INDEX = Conversion(
    "pandas.Index", lambda i: (_values(i), i.name, getattr(i, "freqstr", None)), _index
)
_EXTENSION = Conversion("pandas.array", _extension_parts, _extension)
_EXTENSIONS = (
    "Integer", "Floating", "Boolean", "String", "ArrowString", "ArrowExtension", "Datetime",
    "Period", "Interval",
)  # fmt: skip


# NetworkX and SciPy


def _graph_parts(graph: Any) -> tuple[Any, ...]:
    """Its own dicts, since the order of each node's neighbours decides results."""
    incoming = graph._pred if graph.is_directed() else None  # noqa: SLF001
    return type(graph).__name__, graph.graph, graph._node, graph._adj, incoming  # noqa: SLF001


def _graph(name: str, attributes: Any, nodes: Any, outgoing: Any, incoming: Any) -> Any:
    graph = getattr(_library("networkx"), GRAPHS[GRAPHS.index(name)])()
    graph.graph, graph._node, graph._adj = attributes, nodes, outgoing  # noqa: SLF001
    if incoming is not None:
        graph._pred = incoming  # noqa: SLF001
    return graph


def _sparse(name: str, shape: Any, *arrays: Any) -> Any:
    matrix = getattr(_library("scipy.sparse"), SPARSE[SPARSE.index(name)])(arrays, shape=shape)
    matrix.check_format()
    return matrix


_GRAPH = Conversion("networkx", _graph_parts, _graph)
_SPARSE = Conversion(
    "scipy.sparse", lambda m: (type(m).__name__, m.shape, m.data, m.indices, m.indptr), _sparse
)
_IN_ARROW = {
    ("pyarrow", "Table"): _in_arrow("arrow.Table", lambda t: t, lambda t: t),
    ("pyarrow", "ChunkedArray"): _in_arrow("arrow.column", _column_table, lambda t: t[0]),
    ("polars", "DataFrame"): _in_arrow(
        "polars.DataFrame", lambda f: f.to_arrow(), lambda t: _library("polars").from_arrow(t)
    ),
    ("polars", "Series"): _in_arrow(
        "polars.Series",
        lambda s: s.to_frame().to_arrow(),
        lambda t: _library("polars").from_arrow(t).to_series().rename(t.column_names[0]),
    ),
}

#: By the package and name of the class.
CONVERSIONS: dict[tuple[str, str], Conversion] = {
    ("pandas", "DataFrame"): Conversion("pandas.DataFrame", _frame_parts, _frame),
    ("pandas", "Series"): Conversion(
        "pandas.Series", lambda s: (_values(s), s.index, s.name, s.attrs), _series
    ),
    **{
        ("pandas", f"{kind}Index"): _INDEX
        for kind in ("", "Datetime", "Timedelta", "Period", "Categorical", "Interval")
    },
    ("pandas", "RangeIndex"): Conversion(
        "pandas.RangeIndex",
        lambda i: (i.start, i.stop, i.step, i.name),
        lambda *steps: _library("pandas").RangeIndex(*steps[:3], name=steps[3]),
    ),
    ("pandas", "MultiIndex"): Conversion(
        "pandas.MultiIndex",
        lambda i: (list(i.levels), [np.array(each) for each in i.codes], None, list(i.names)),
        lambda *parts: _library("pandas").MultiIndex(*parts),
    ),
    ("pandas", "Categorical"): Conversion(
        "pandas.Categorical",
        lambda c: (np.array(c.codes), c.categories, bool(c.ordered)),
        lambda *parts: _library("pandas").Categorical.from_codes(*parts),
    ),
    **{("pandas", f"{kind}Array"): _EXTENSION for kind in _EXTENSIONS},
    ("pandas", "Timestamp"): Conversion("pandas.Timestamp", lambda t: (t.asm8, t.tz), _timestamp),
    ("pandas", "Timedelta"): Conversion(
        "pandas.Timedelta", lambda t: (t.asm8,), lambda span: _library("pandas").Timedelta(span)
    ),
    ("pandas", "NAType"): _pandas_scalar("NA"),
    ("pandas", "NaTType"): _pandas_scalar("NaT"),
    **{("networkx", name): _GRAPH for name in GRAPHS},
    **{("scipy", name): _SPARSE for name in SPARSE},
    **{key: conversion for key, (conversion, _) in _IN_ARROW.items()},
}
#: What stands for a value in digests and comparisons, by its tag, where its stored parts cannot.
CONTENTS: dict[str, Any] = {
    **{conversion.tag: content for conversion, content in _IN_ARROW.values()},
    _EXTENSION.tag: lambda values: (repr(values.dtype), *_table_content(_extension_table(values))),
}
