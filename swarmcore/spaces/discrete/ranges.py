"""Ranges: the cells around its own that an agent can move to or perceive.

A range lists each open cell once, even where it goes all the way round a wrapped grid. `own` says
whether the centre is among them. A range reaches past blocked cells on grids, but not on graphs.
"""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from itertools import islice

from swarmcore.kernel.errors import InputError
from swarmcore.spaces.scalars import MAX_CELLS, read_flag, read_whole, shown

MAX_OFFSETS = 1_000_000


class Range:
    """The base of all ranges. Those that have no size to choose have a `size` of 0."""

    size: int | str = 0
    own: bool = True

    def __post_init__(self) -> None:
        object.__setattr__(self, "own", read_flag(self.own, "own"))
        if not isinstance(self.size, str):
            object.__setattr__(self, "size", read_whole(self.size, "the size of a range", 0))
        elif not self.size:
            raise InputError("the size of a range is ''; give a whole number or a column's name")


@dataclass(frozen=True)
class Moore(Range):
    """On a square grid, the cells up to `size` away along every axis: a square or a cube.

    `size` is a whole number, or the name of a column that holds one for each agent.
    """

    size: int | str = 1
    own: bool = True


@dataclass(frozen=True)
class VonNeumann(Range):
    """On a square grid, the cells up to `size` steps away without diagonals: a diamond."""

    size: int | str = 1
    own: bool = True


@dataclass(frozen=True)
class Hops(Range):
    """The cells up to `size` steps away: along the edges of a graph, or across a hexagonal grid."""

    size: int | str = 1
    own: bool = True


@dataclass(frozen=True)
class Offsets(Range):
    """The cells at given offsets, such as a knight's moves. Only `own` decides about the centre.

    On a hexagonal grid they are axial: (1, 0) is the next cell in the row, and (0, 1) is the cell
    in the next row that lies half a cell further along x.
    """

    offsets: Iterable[Sequence[int]]
    own: bool = True

    def __post_init__(self) -> None:
        super().__post_init__()
        try:
            rows = [tuple(islice(row, 4)) for row in islice(self.offsets, MAX_OFFSETS + 1)]
        except TypeError:
            rows = [()]
        if {len(row) for row in rows} not in (set(), {2}, {3}):
            raise InputError(
                f"the offsets are {shown(self.offsets)}, but must all have 2 parts or all 3; "
                "give a list such as [(1, 0), (0, 1)]"
            )
        if len(rows) > MAX_OFFSETS:
            raise InputError(f"there are over {MAX_OFFSETS:,} offsets; give fewer, or use Moore")
        found = {
            tuple(read_whole(part, "part of an offset", -MAX_CELLS) for part in row) for row in rows
        }
        object.__setattr__(self, "offsets", tuple(sorted(found)))


@dataclass(frozen=True)
class OwnCell(Range):
    """The centre alone."""


@dataclass(frozen=True)
class Anywhere(Range):
    """Every open cell of the space, even one that no path leads to."""

    own: bool = True


@dataclass(frozen=True)
class Nothing(Range):
    """No cell at all."""

    own = False
