"""The arrays of a stored state that grow with the run, of which each rank reads only its share."""

import math
from collections.abc import Callable, Iterator
from typing import Any

import numpy as np
from numpy.typing import DTypeLike, NDArray

from swarmcore.model import distributed
from swarmcore.model.distributed import Distributed
from swarmcore.model.links import Links
from swarmcore.model.ranks import Ranks
from swarmcore.model.snapshot.shares.memories import StoredMemories

Array = NDArray[Any]


class StoredArray(Distributed):
    """An array that is still in its file. All ranks must read together, each what it needs.

    `read(start, stop)` gives those entries of the flat array.
    """

    def __init__(
        self,
        read: Callable[[int, int], Array],
        dtype: np.dtype[Any],
        shape: tuple[int, ...],
        ranks: Ranks,
    ) -> None:
        self.read, self.dtype, self.shape, self._ranks = read, dtype, shape, ranks

    def __len__(self) -> int:
        return self.shape[0]

    @property
    def nbytes(self) -> int:
        return math.prod(self.shape) * self.dtype.itemsize

    def __array__(self, dtype: DTypeLike | None = None, copy: bool | None = None) -> Array:
        return np.asarray(self.read(0, math.prod(self.shape)).reshape(self.shape), dtype)

    def copy(self) -> "StoredArray":
        return self  # nothing can change it

    def entrywise(self, fn: Callable[[Array], Array]) -> "StoredArray":
        dtype = fn(np.empty(0, self.dtype)).dtype
        return StoredArray(lambda *span: fn(self.read(*span)), dtype, self.shape, self._ranks)

    def blocks(self) -> Iterator[Array]:
        size, wanted = math.prod(self.shape), 0 if self._ranks.rank else distributed.BLOCK
        for start in range(0, size, distributed.BLOCK):
            yield self.read(start, min(start + wanted, size))

    def from_first(self, value: Any) -> Any:
        return self._ranks.first(lambda: value)


def share_of(count: int, ranks: Ranks) -> slice:
    """This rank's run of so many things."""
    return slice(count * ranks.rank // ranks.size, count * (ranks.rank + 1) // ranks.size)


def rows_of(values: Any, rows: slice) -> Any:
    """Some rows of a stored or an ordinary array."""
    if isinstance(values, StoredArray) and len(values.shape) == 1:
        return values.read(*rows.indices(len(values))[:2])
    return np.asarray(values)[rows]


def own_rows(values: Any, ranks: Ranks) -> Any:
    return rows_of(values, share_of(len(values), ranks))


def shareable(state: dict[str, Any]) -> Iterator[list[Any]]:
    """The ["array", values] nodes of a state where populations, fields and links keep theirs.

    A world's own part may have arrays under the same names, and must be given those whole.
    """
    for _, part in state["parts"]:
        yield from _shareable_in(part)
    yield from filter(_is_array, state.get("moved", ()))


def _shareable_in(part: Any) -> Iterator[list[Any]]:
    entries = entries_of(part)
    named: list[Any] = [entries.get(name) for name in ("values", "source", "target", "weight")]
    return filter(_is_array, [*entries_of(entries.get("columns")).values(), *named])


def memories_node(part: Any) -> list[Any] | None:
    """The encoded list of memories, if this tree looks like that of a population."""
    entries = entries_of(part)
    node = entries.get("agents") if "columns" in entries else None
    return node if type(node) is list and node[:1] == ["list"] else None


def reads_shares(context: Any, name: str) -> bool:
    """Whether this part of a world can be restored from stored arrays."""
    is_links = isinstance(context.parts[name], Links)
    return is_links or name in context.populations or name in context.fields


def read_whole(part: Any) -> Any:
    """Read into the tree of a part all that was left in its file, and return it."""
    for node in _shareable_in(part):
        if isinstance(node[1], StoredArray):
            node[1] = np.asarray(node[1])
    if (items := memories_node(part)) and isinstance(items[-1], StoredMemories):
        items[1:] = items[1].trees()
    return part


def entries_of(tree: Any) -> dict[str, Any]:
    """Those of an encoded dict that have a name."""
    if type(tree) is not list or tree[:1] != ["dict"]:
        return {}
    pairs = zip(tree[1::2], tree[2::2], strict=False)
    return {key: value for key, value in pairs if type(key) is str}


def _is_array(tree: Any) -> bool:
    return type(tree) is list and len(tree) == 2 and tree[0] == "array"
