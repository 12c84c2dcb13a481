"""Arrays of which each rank holds a part, as far as the model must know of them.

In one process there are none, and these functions do what NumPy does.
"""

from collections.abc import Callable, Iterator
from typing import Any

import numpy as np
from numpy.typing import NDArray

from swarmcore.kernel.exact import exact_sum
from swarmcore.model.ranks import Ranks

BLOCK = 1 << 16  # rows that a rank is sent at a time, when an array is streamed


class Distributed:
    """An array that acts as the whole one would. All ranks must do the same with it."""

    dtype: np.dtype[Any]
    shape: tuple[int, ...]

    def copy(self) -> Any:
        raise NotImplementedError

    def tolist(self) -> Any:
        return np.asarray(self).tolist()

    def entrywise(self, fn: Callable[[NDArray[Any]], NDArray[Any]]) -> Any:
        raise NotImplementedError

    def total(self) -> Any:
        raise NotImplementedError

    def blocks(self) -> Iterator[NDArray[Any]]:
        """The flat array, a piece at a time. The pieces are empty except on the first rank."""
        raise NotImplementedError

    def own_blocks(self) -> Iterator[tuple[int, NDArray[Any]]]:
        """This rank's run of the flat array, a piece at a time, each after its first index.

        The runs follow the order of the ranks. All get as many pieces, so some may be empty.
        """
        raise NotImplementedError

    def from_first(self, value: Any) -> Any:
        """What the first rank gives, such as what it has made of the blocks."""
        raise NotImplementedError


class StreamedItems:
    """Stands in ["list", items] for more items than one rank should hold."""

    ranks: Ranks

    def blocks(self) -> Iterator[list[Any]]:
        """The items, some at a time. All ranks must go through them, and the first gets all."""
        raise NotImplementedError


def entrywise(fn: Callable[[NDArray[Any]], NDArray[Any]], values: Any) -> Any:
    """`fn(values)`, for a function that maps each entry by itself."""
    return values.entrywise(fn) if isinstance(values, Distributed) else fn(values)


def total_of(values: Any) -> Any:
    return values.total() if isinstance(values, Distributed) else exact_sum(values)


def frozen(values: Any) -> Any:
    """Make a fresh copy read-only, which tells the state's encoder not to copy it again."""
    if not isinstance(values, Distributed):
        values.setflags(write=False)
    return values


def blocks_of(values: Any) -> Iterator[NDArray[np.uint8]]:
    """The bytes of any array, in pieces."""
    for block in values.blocks() if isinstance(values, Distributed) else [values]:
        yield bytes_of(block)


def bytes_of(values: NDArray[Any]) -> NDArray[np.uint8]:
    return np.ascontiguousarray(values).reshape(-1).view(np.uint8)


def made_whole(tree: Any) -> Any:
    """Nested lists and dicts, with ordinary arrays on every rank."""
    if type(tree) is list and tree and isinstance(items := tree[-1], StreamedItems):
        whole = [item for block in items.blocks() for item in block]
        return tree[:-1] + items.ranks.first(lambda: whole)
    if type(tree) is list:
        return [made_whole(item) for item in tree]
    if type(tree) is dict:
        return {key: made_whole(item) for key, item in tree.items()}
    return np.asarray(tree) if isinstance(tree, Distributed) else tree


def on_first_rank(values: Any) -> Any:
    """An ordinary array on the first rank, and an empty one on the others."""
    if not isinstance(values, Distributed):
        return values
    shape, flat = values.shape, np.concatenate([np.empty(0, values.dtype), *values.blocks()])
    return flat.reshape(shape) if flat.size == np.prod(shape) else flat
