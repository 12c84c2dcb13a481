"""A field on ranks.

Every rank has an array for the whole space, so that compiled code finds a cell by its id, but on a
grid it writes only its own cells and those in range of them. The rest costs no memory. A field
that world code has once needed whole is kept so on every rank, as is any field on a graph.
"""

import math
from typing import Any

import numpy as np

from swarmcore.cluster.array_layout import Array, ArrayLayout
from swarmcore.cluster.distributed_array import (
    DistributedArray,
    DistributedSamplers,
    cast,
    gathered,
    own_entries,
)
from swarmcore.cluster.domain import Domain
from swarmcore.cluster.partition import BoxPartition
from swarmcore.kernel.exact import exact_sum
from swarmcore.model.cells.fields import CellField
from swarmcore.model.distributed import made_whole
from swarmcore.model.engine import Engine
from swarmcore.model.population.column_random import Draws
from swarmcore.model.population.column_view import as_array
from swarmcore.model.snapshot.shares.stored_array import StoredArray

Span = tuple[int, int]


class DistributedField(CellField):
    def join(self, domain: Domain, engine: Engine, is_whole: bool) -> None:
        """Called once, when the field has been declared."""
        self._domain, self._engine, self._comm = domain, engine, domain.comm
        self.is_whole = is_whole or not isinstance(domain.partition, BoxPartition)
        self._shown = self._array if self.is_whole else FieldValues(self)
        domain.fields.append(self)
        if not self.is_whole:
            self._note_spans()

    def _note_spans(self) -> None:
        partition = self._domain.partition
        assert isinstance(partition, BoxPartition)
        self._spans = [partition.span(rank) for rank in range(self._comm.size)]
        self.span = self._spans[self._comm.rank]
        self.layout = ArrayLayout(self._comm, np.arange(*self.span), self._array.shape)

    @property
    def flat(self) -> Array:
        return self._array.reshape(-1)

    def arrays(self) -> list[Any]:
        return [self._shown, self._array]

    # As the world uses it

    @property
    def values(self) -> Any:
        self._engine.check_idle()
        return self._shown

    @values.setter
    def values(self, values: Any) -> None:
        if values is self.values:
            return
        values = cast(self._column, self._fitting(as_array(values)))
        if self.is_whole:
            self._array[...] = gathered(values)
        else:
            self.flat[slice(*self.span)] = own_entries(values, self.layout)

    def __setitem__(self, index: Any, values: Any) -> None:
        self.values[self._by_id(index)] = cast(self._column, as_array(values))

    @property
    def random(self) -> Any:
        if self.is_whole:
            return super().random
        return Draws(lambda: DistributedSamplers(self._draws_for(self.layout.ids), self.layout))  # type: ignore[arg-type, return-value]

    def sum(self) -> Any:
        return exact_sum(self.values.reshape(-1)) if self.is_whole else self.values.total()

    def restore(self, state: dict[str, Any]) -> None:
        with self._comm.together("restoring a field"):
            values = state["values"]
            if self.is_whole or not isinstance(values, StoredArray) or not values.shape:
                super().restore(made_whole(state))
                return
            own = self._fitting(values).read(*self.span)
            own = own.view(np.uint8) if own.dtype == bool else own  # so that it must be 0 or 1
            super().restore(state | {"values": DistributedArray(self.layout, own)})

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
            packets = {r: _pieces(flat, (first, end), [span]) for r, span in enumerate(self._spans)}
            wanted = {rank: pieces for rank, pieces in packets.items() if pieces}
            for pieces in self._comm.swap(wanted, "moving cells").values():
                self.take(pieces)

    def ghosts(self, reach: float) -> dict[int, list[tuple[int, Array]]]:
        """The runs of this rank's cells that each other rank can perceive."""
        if self.is_whole or not self._column.visible:
            return {}
        cells, partition = len(self.flat), self._domain.partition
        assert isinstance(partition, BoxPartition)
        margin = math.ceil(min(reach, cells))
        shifts = (0, cells, -cells) if partition.wrap[0] else (0,)
        found = {
            rank: _pieces(self.flat, self.span, [(a - margin + s, b + margin + s) for s in shifts])
            for rank, (a, b) in enumerate(self._spans)
            if rank != self._comm.rank and a < b
        }
        return {rank: pieces for rank, pieces in found.items() if pieces}

    def take(self, pieces: list[tuple[int, Array]]) -> None:
        for first, values in pieces:
            self.flat[first : first + len(values)] = values


class FieldValues(DistributedArray):
    """A field's `values`, which stay valid through phases and new partitions."""

    def __init__(self, field: DistributedField) -> None:
        self._field = field

    @property
    def layout(self) -> ArrayLayout:  # type: ignore[override]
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
        if not self.put(index, values):  # every rank writes all of these cells, its own included
            self._field.flat.reshape(self.shape)[gathered(index)] = gathered(values)


def _pieces(flat: Array, own: Span, wanted: list[Span]) -> list[tuple[int, Array]]:
    overlaps = [(max(own[0], first), min(own[1], end)) for first, end in wanted]
    return [(first, flat[first:end]) for first, end in overlaps if first < end]
