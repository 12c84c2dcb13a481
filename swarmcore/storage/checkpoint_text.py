"""The state tree of a checkpoint as JSON, in which an array is {"$array": [type, shape, offset]}.

The text has no line breaks, except that a long list of agents' memories has a line for each block.
So ranks can find the blocks, and read the rest without them.
"""

import itertools
import json
import math
import re
from collections.abc import Callable, Iterator
from typing import Any

import numpy as np
from numpy.lib import format as npy

from swarmcore.model.distributed import StreamedItems
from swarmcore.model.snapshot.shares import memories
from swarmcore.model.snapshot.shares.memories import StoredMemories
from swarmcore.model.snapshot.shares.stored_array import memories_node, shareable
from swarmcore.storage.checkpoint_arrays import SharedMember

INDENT = b" \t"  # starts a line of memories
_MEMORIES = re.compile(r'\{"\$memories":\d+\}')
Place = Callable[[Any], int]  # gives an array its offset
ArrayAt = Callable[[np.dtype[Any], tuple[int, ...], int], Any]  # by type, shape and offset


class ListedItems(StreamedItems):
    """The items of an encoded list that is at hand."""

    def __init__(self, node: list[Any]) -> None:
        self._node = node

    def blocks(self) -> Iterator[list[Any]]:
        size = memories.BLOCK
        return (self._node[k : k + size] for k in range(1, len(self._node), size))


class StateText:
    """Making it places the arrays that are outside the lines of memories."""

    def __init__(self, state: dict[str, Any], place: Place) -> None:
        self._lists: list[StreamedItems] = []
        parts = [[name, _with_blocks(part)] for name, part in state["parts"]]
        self._texts = _MEMORIES.split(self._dumped(state | {"parts": parts}, place))
        #: Its size in bytes, if that is known before it is written.
        self.size = None if self._lists else len(self._texts[0])

    def _dumped(self, tree: Any, place: Place) -> str:
        def describe(value: Any) -> dict[str, Any]:
            if isinstance(value, StreamedItems):
                self._lists.append(value)
                return {"$memories": len(self._lists)}
            return {"$array": [npy.dtype_to_descr(value.dtype), value.shape, place(value)]}

        return json.dumps(tree, default=describe, separators=(",", ":"))

    def pieces(self, place: Place) -> Iterator[bytes]:
        """All ranks must go through them, and the first gets all."""
        yield self._texts[0].encode()
        for items, text in zip(self._lists, self._texts[1:], strict=True):
            for k, block in enumerate(items.blocks()):
                yield (b",\n" if k else b"\n") + INDENT + self._dumped(block, place)[1:-1].encode()
            yield b"\n" + text.encode()


def _with_blocks(part: Any) -> Any:
    node = memories_node(part)
    if node is None or len(node) - 1 <= memories.BLOCK:
        return part
    return [["list", ListedItems(node)] if each is node else each for each in part]


def parsed(text: bytes, array_at: ArrayAt, lists: list[StoredMemories] | None = None) -> Any:
    def find(node: dict[str, Any]) -> Any:
        if node.keys() != {"$array"}:
            return lists[node["$memories"]] if lists and node.keys() == {"$memories"} else node
        descr, shape, offset = node["$array"]
        if min(shape, default=0) < 0:
            raise ValueError(f"an array has the shape {shape}")
        return array_at(npy.descr_to_dtype(descr), tuple(shape), offset)

    return json.loads(text, object_hook=find)


def arrays_in(data: Any, start: int = 0) -> ArrayAt:
    """`data` are the bytes of the arrays from the offset `start`."""
    return lambda dtype, shape, offset: np.frombuffer(
        data, dtype, math.prod(shape), offset - start
    ).reshape(shape)


def read_share(text: SharedMember, arrays: SharedMember, check: Callable[[int], None]) -> Any:
    """The state tree, with what grows with the run left in the file.

    `check` is given the bytes of text that every rank must hold.
    """
    starts = [0, *(k + 1 for k in text.find(b"\n")), text.size]
    indented = {k + 1 for k in text.find(b"\n" + INDENT)}
    spans, lists = [], []
    for are_memories, run in itertools.groupby(
        itertools.pairwise(starts), lambda s: s[0] in indented
    ):
        lines = list(run)
        if are_memories:
            lists.append(_stored_memories(text, arrays, [lines[0][0], *(end for _, end in lines)]))
        else:
            spans.append((lines[0][0], lines[-1][1]))
    check(sum(stop - start for start, stop in spans))
    rest = b"".join(
        (b'{"$memories":%d}' % (k - 1) if k else b"") + text.read(*span).tobytes()
        for k, span in enumerate(spans)
    )
    nodes = shareable(parsed(rest, lambda dtype, shape, offset: (shape, offset), lists))
    left = {node[1] for node in nodes}

    def array_at(dtype: np.dtype[Any], shape: tuple[int, ...], offset: int) -> Any:
        array = arrays.array(dtype, shape, offset)
        return array if array.nbytes and (shape, offset) in left else np.asarray(array)

    return parsed(rest, array_at, lists)


def _stored_memories(text: SharedMember, arrays: SharedMember, starts: list[int]) -> StoredMemories:
    def read(first: int, end: int) -> Iterator[list[Any]]:
        data = text.read(starts[first], starts[end]).tobytes()
        lines = [b"[" + line.rstrip(b",") + b"]" for line in data.splitlines()]
        ends: list[int] = []
        for line in (line for line in lines if b'"$array"' in line):
            parsed(line, lambda dtype, shape, at: ends.extend(arrays.span(dtype, shape, at)))
        start = min(ends, default=0)
        array_at = arrays_in(arrays.read(start, max(ends, default=0)), start)
        return (parsed(line, array_at) for line in lines)

    return StoredMemories(len(starts) - 1, read)
