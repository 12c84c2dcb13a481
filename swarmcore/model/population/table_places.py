"""Where the rows of a table go: its columns of places, or what `at` says."""

from collections.abc import Hashable
from typing import Any

import numpy as np
from numpy.typing import NDArray

from swarmcore.kernel.errors import InputError
from swarmcore.model.population.core import PopulationCore
from swarmcore.model.population.table_cells import TableColumn, plain_label
from swarmcore.model.population.table_names import NamedColumns
from swarmcore.spaces.discrete.graph import Graph
from swarmcore.spaces.tables import is_column

CELL = "location_id"


class TablePlaces:
    """`at` is what `Population.add` takes. `keywords` names those that gave columns of places."""

    def __init__(
        self, core: PopulationCore, table: NamedColumns, at: Any, keywords: dict[str, Any]
    ) -> None:
        self.index, self.space, self.table = core.data.index, core.adapter.space, table
        stored = [name for name in core.data.columns("place") if name != "carrier"]
        self.has_cells, self.is_graph = CELL in stored, isinstance(self.space, Graph)
        self.adapter = core.adapter
        self.axes = list("xyz"[: self.index.dims]) if self.has_cells else stored
        given = {name for name in (*stored, *"xyz") if name in keywords}
        self.axes = self.adapter.table_columns((given or table).__contains__) or self.axes
        self.keywords = {k: v for k, v in keywords.items() if k in (*self.axes, *stored)}
        self.names: list[object] = []  # of the columns that were read
        if at is not None and self.keywords:
            raise InputError(f"both at= and {next(iter(self.keywords))}= give places; give one")
        if at is None:
            self.at = self._from_usual_columns()
        elif (names := self._names_in(at)) is None:
            self.at = at
        else:
            self.at = self._cells() if names == [CELL] and self.has_cells else self._points(names)

    def _has(self, name: str) -> bool:
        return name in self.keywords or name in self.table

    def _column(self, name: str) -> TableColumn:
        if name in self.keywords:
            values = self.keywords[name]
            column = TableColumn(name, values if is_column(values) else [values] * self.table.rows)
        else:
            column = TableColumn(*self.table.take(name, "at"))
        column.check_present()
        self.names.append(column.name)
        return column

    def _names_in(self, at: Any) -> list[str] | None:
        """The columns that `at` names. None if it gives places, which on a graph may be text."""
        names = [at] if isinstance(at, str) else at
        if not (isinstance(names, list | tuple) and names):
            return None
        if not all(isinstance(name, str) for name in names):
            return None
        if self.is_graph and all(self._is_node(name) for name in names):
            if all(name in self.table for name in names):
                raise InputError(
                    f"at={at!r:.80} names both a node and a column; give the column itself, or a "
                    "list with the node for each row"
                )
            return None
        return list(names)

    def _is_node(self, name: str) -> bool:
        return not isinstance(self.space.labels, range) and name in self.space.labels

    def _from_usual_columns(self) -> Any:
        given = [axis for axis in self.axes if self._has(axis)]
        has_cell = self.has_cells and self._has(CELL)
        if has_cell and (not given or CELL in self.keywords):
            return self._cells()
        if not given:
            return None
        for axis in self.axes:
            if axis not in given:
                raise InputError(
                    f"the table has a column {given[0]!r} but none called {axis!r}; add it, name "
                    "the columns of places with at=, or drop them to place the agents at random"
                )
        points = self._points(self.axes)
        if has_cell and not self.keywords and self.table.rows:
            for row in np.flatnonzero((self._cells() != points).any(axis=1))[:1]:
                raise InputError(
                    f"columns {self.axes} and {CELL!r} give different cells in row {row}; choose "
                    f"with at={tuple(self.axes)} or at={CELL!r}"
                )
        return points

    def _cells(self) -> Any:
        column = self._column(CELL)
        ids, count = column.whole_values(), len(self.space)
        column.refuse(
            (ids < 0) | (ids >= count),
            f"which is no cell's id; give 0 to {count - 1:,}, or name other columns with at=",
        )
        return self.index.as_given(column.cells.by_row(ids))

    def _points(self, names: list[str]) -> Any:
        columns = [self._column(name) for name in names]
        if self.is_graph and len(columns) == 1:
            return self._nodes(columns[0])
        if self.is_graph or not self.axes:
            parts = [column.cells.by_row(column.values) for column in columns]
            return parts[0] if len(parts) == 1 else np.column_stack([p.astype("O") for p in parts])
        if len(columns) == len(self.axes):
            parts = [self._coordinates(column) for column in columns]
            values = parts[0] if len(parts) == 1 else np.column_stack(parts)
            return self.adapter.table_places(names, values)
        if len(columns) == 1 and all(
            is_column(point) and len(point) == len(self.axes) for point in columns[0].values
        ):
            return columns[0].cells.by_row(np.array(columns[0].values.tolist()))
        raise InputError(
            f"at names the columns {names}, but a place has {len(self.axes)} coordinates; name a "
            f"column for each of {', '.join(self.axes)}"
        )

    def _nodes(self, column: TableColumn) -> NDArray[Any]:
        """Labels. A file does not tell 7 from "7", so each finds the other."""
        if isinstance(self.space.labels, range):
            return column.cells.by_row(column.whole_values())
        labels = set(self.space.labels)

        def node_of(value: Any) -> Any:
            value = tuple(value) if isinstance(value, list) else value
            spellings = value, plain_label(value), str(value).strip().removesuffix(".0")
            for spelling in spellings if isinstance(value, Hashable) else ():
                if spelling in labels:
                    return spelling
            raise InputError(f"which is no node; give one of {self.space.labels[:6]!r:.200}")

        return column.cells.by_row(column.each(node_of, object))

    def _coordinates(self, column: TableColumn) -> NDArray[Any]:
        if self.has_cells:
            if column.values.dtype.kind == "f":
                is_between = column.values != np.floor(column.values)
                column.refuse(is_between, "but cells have whole coordinates; round it down")
            return column.cells.by_row(column.whole_values())
        is_whole = column.values.dtype.kind in "iu"
        return column.cells.by_row(column.values) if is_whole else column.floats()

    def name_bad_row(self) -> None:
        """Raise for the first row whose place is not in the space, if there is one."""
        if not self.names or not self.table.rows or self._problem(0, self.table.rows) is None:
            return
        start, end = 0, self.table.rows
        while end - start > 1:
            middle = (start + end) // 2
            start, end = (start, middle) if self._problem(start, middle) else (middle, end)
        names = ", ".join(map(repr, self.names))
        raise InputError(f"row {start} of {names}: {self._problem(start, end)}") from None

    def _problem(self, start: int, end: int) -> InputError | None:
        try:
            self.index.places(self.at[start:end], end - start)
        except InputError as error:
            return error
        return None
