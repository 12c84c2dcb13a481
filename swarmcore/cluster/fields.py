"""A field on ranks.

Every rank has an array for the whole space, so that compiled code finds a cell by its id, but on a
grid it writes only its own cells and those in range of them. The rest costs no memory. A field
that world code has once needed whole is kept so on every rank, as is any field on a graph.
"""

import math
from typing import Any

import numpy as np

from swarmcore.cluster.layout import Array, Layout
from swarmcore.cluster.regions import Boxes
from swarmcore.cluster.shares import Samplers, Share, own_entries, wholes
from swarmcore.cluster.territory import Territory
from swarmcore.kernel.errors import InputError
from swarmcore.kernel.exact import exact_sum
from swarmcore.model.column import as_array
from swarmcore.model.draws import Draws
from swarmcore.model.engine import Engine
from swarmcore.model.ground import CellField

Span = tuple[int, int]


class SpreadField(CellField):
    def join(self, territory: Territory, engine: Engine) -> None:
        self._territory, self._engine, self._network = territory, engine, territory.network
        self.is_whole = not isinstance(territory.regions, Boxes)
        self._shown = self._array if self.is_whole else Values(self)
        territory.fields.append(self)
        if not self.is_whole:
            self._note_spans()

    def _note_spans(self) -> None:
        regions = self._territory.regions
        assert isinstance(regions, Boxes)
        self._spans = [regions.span(rank) for rank in range(self._network.size)]
        self.span = self._spans[self._network.rank]
        self.layout = Layout(self._network, np.arange(*self.span), self._array.shape)

    @property
    def flat(self) -> Array:
        return self._array.reshape(-1)

    def _values(self) -> Any:
        return self._shown

    # As the world uses it

    @property
    def values(self) -> Any:
        self._engine.check_idle()
        return self._shown

    @values.setter
    def values(self, values: Any) -> None:
        if values is self.values:
            return
        values, shape = as_array(values), self._array.shape
        if values.shape not in ((), shape):
            raise InputError(
                f"field {self.name!r} is given shape {values.shape}; give one value, or "
                f"an array of shape {shape}"
            )
        values = cast(self._column, values)
        if self.is_whole:
            self._array[...] = wholes(values)
        else:
            self.flat[slice(*self.span)] = own_entries(values, self.layout)

    def __setitem__(self, index: Any, values: Any) -> None:
        self.values[index] = cast(self._column, as_array(values))

    @property
    def random(self) -> Any:
        if self.is_whole:
            return super().random
        return Draws(lambda: Samplers(self._draws_for(self.layout.ids), self.layout))  # type: ignore[arg-type, return-value]

    def sum(self) -> Any:
        return exact_sum(self.values.reshape(-1)) if self.is_whole else self.values.total()

    def restore(self, state: dict[str, Any]) -> None:
        with self._network.together("restoring a field"):
            super().restore(state)

    # Between ranks

    def make_whole(self) -> Array:
        if not self.is_whole:
            self._array[...] = self.layout.whole(self.flat[slice(*self.span)])
            self.is_whole = True
        return self._array

    def follow_cut(self) -> None:
        if not self.is_whole:
            (first, end), flat = self.span, self.flat
            self._note_spans()
            self._clear()
            parcels = {r: _pieces(flat, (first, end), [span]) for r, span in enumerate(self._spans)}
            wanted = {rank: pieces for rank, pieces in parcels.items() if pieces}
            for pieces in self._network.swap(wanted, "moving cells").values():
                self.take(pieces)

    def ghosts(self, reach: float) -> dict[int, list[tuple[int, Array]]]:
        """The runs of this rank's cells that each other rank can perceive."""
        if self.is_whole or not self._column.visible:
            return {}
        cells = len(self.flat)
        margin = math.ceil(min(reach, cells))
        shifts = (0, cells, -cells) if self._territory.space.wrap else (0,)
        found = {
            rank: _pieces(self.flat, self.span, [(a - margin + s, b + margin + s) for s in shifts])
            for rank, (a, b) in enumerate(self._spans)
            if rank != self._network.rank and a < b
        }
        return {rank: pieces for rank, pieces in found.items() if pieces}

    def take(self, pieces: list[tuple[int, Array]]) -> None:
        for first, values in pieces:
            self.flat[first : first + len(values)] = values


class Values(Share):
    """A field's `values`, which follow it through phases and cuts."""

    def __init__(self, field: SpreadField) -> None:
        self._field = field

    @property
    def layout(self) -> Layout:  # type: ignore[override]
        return self._field.layout

    @property
    def local(self) -> Array:  # type: ignore[override]
        return self._field.flat[slice(*self._field.span)]

    @property
    def is_whole(self) -> bool:
        return self._field.is_whole

    def whole(self) -> Array:
        return self._field.make_whole()

    def __setitem__(self, index: Any, values: Any) -> None:
        if not self.put(index, values):  # each rank writes them all, and its own are among them
            self._field._array[wholes(index)] = wholes(values)


def cast(column: Any, values: Any) -> Any:
    """A value that does not fit the column is refused on every rank."""
    if not isinstance(values, Share):
        return column.cast(values)
    if values.dtype == column.dtype:
        return values
    with values.layout.network.together("converting values"):
        return values.entrywise(column.cast)


def _pieces(flat: Array, own: Span, wanted: list[Span]) -> list[tuple[int, Array]]:
    overlaps = [(max(own[0], first), min(own[1], end)) for first, end in wanted]
    return [(first, flat[first:end]) for first, end in overlaps if first < end]
