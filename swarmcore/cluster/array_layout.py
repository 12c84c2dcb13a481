"""Which entries of an array a rank holds, when each rank holds a part of it."""

import itertools
import math
from collections.abc import Iterator
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

from swarmcore.cluster.blocks import Blocks
from swarmcore.cluster.communicator import Communicator

Array = NDArray[Any]

_serials = itertools.count()


class ArrayLayout:
    """The whole array has an entry for each id of any rank, in ascending order.

    Without a `shape` it is flat. A rank's part is flat in any case.
    """

    def __init__(
        self, comm: Communicator, ids: Array, shape: tuple[int, ...] | None = None
    ) -> None:
        self.comm, self.ids, self.serial = comm, ids, next(_serials)
        self.dims = 1 if shape is None else len(shape)
        if shape is not None:
            self.shape = shape

    @cached_property
    def shape(self) -> tuple[int, ...]:
        return (sum(self.comm.all(len(self.ids), "counting entries")),)

    @cached_property
    def positions(self) -> Array:
        """Where this rank's entries stand in the flattened whole array."""
        span: list[int] = self.ids[[0, -1]].tolist() if len(self.ids) else []
        ends = list(itertools.chain(*self.comm.all(span, "spanning"))) or [0]
        if max(ends) - min(ends) < math.prod(self.shape):
            return self.ids - min(ends)
        return self._blocks.places()

    @cached_property
    def _blocks(self) -> Blocks:
        return Blocks(self.comm, self.ids, math.prod(self.shape))

    def _gathered(self, values: Array) -> Array:
        whole = np.concatenate(self.comm.all(values, "gathering an array"))
        self.comm.traffic.gathered_bytes += whole.nbytes
        return whole

    def where(self, mask: Array) -> "ArrayLayout":
        """Of the entries that a mask picks, given this rank's part of the mask."""
        return ArrayLayout(self.comm, self.ids[mask])

    def whole(self, values: Array) -> Array:
        order = np.argsort(self._gathered(self.ids), kind="stable")
        return self._gathered(values)[order].reshape(self.shape + values.shape[1:]).copy()

    def own(self, whole: Array) -> Array:
        """This rank's entries of an array that every rank has."""
        part: Array = whole.reshape(math.prod(self.shape), *whole.shape[self.dims :])
        return part[self.positions]

    def blocks(self, values: Array, takers: int) -> Iterator[tuple[int, Array]]:
        """The flattened whole array in pieces, each after its first index, for so many ranks."""
        width = math.prod(values.shape[1:])
        for start, block in self._blocks.deal(values, takers):
            yield start * width, block.reshape(-1)

    def taken_from(self, other: "ArrayLayout", values: Array) -> Array | None:
        """A part laid out as `other`, in this layout. None unless both have the same ids."""
        if other is self:
            return values
        if other.shape != self.shape:
            return None
        same = np.array_equal(self.ids, other.ids)
        stays = np.ones(len(values), bool) if same else find(self.ids, other.ids)[1]
        gone = self.comm.all((other.ids[~stays], values[~stays]), "lining up two arrays")
        if not any(len(ids) for ids, _ in gone):
            return values
        ids = np.concatenate([other.ids[stays], *(ids for ids, _ in gone)])
        order = np.argsort(ids, kind="stable")
        places, found = find(ids[order], self.ids)
        if self.comm.any(not found.all(), "checking two arrays"):
            return None
        return np.concatenate([values[stays], *(part for _, part in gone)])[order[places]]


def find(known: Array, wanted: Array) -> tuple[Array, Array]:
    """Where each wanted value stands among ascending ones, and whether it is there."""
    if not len(known):
        return np.zeros(wanted.shape, np.intp), np.zeros(wanted.shape, bool)
    places = np.minimum(np.searchsorted(known, wanted), len(known) - 1)
    return places, known[places] == wanted
