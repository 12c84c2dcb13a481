"""The memories of many Python agents on ranks, which are encoded and decoded a block at a time.

The codec numbers changeable values as it meets them. A block is handled apart from the rest of the
state, from the number that it starts at, so it must share no such value with the rest.
"""

import copy
import dataclasses
from collections.abc import Callable, Iterator
from typing import Any

from swarmcore.kernel.errors import InputError, StateError
from swarmcore.model.distributed import StreamedItems
from swarmcore.model.snapshot.digest import EmptyMemories, Tree

BLOCK = 1 << 12  # memories; fewer than this are not worth dividing


class SpreadMemories:
    """Each rank has those of its own agents, and `places` says where they stand among all."""

    def __init__(self, store: Any, count: int, places: Any, own: list[Any]) -> None:
        self._store, self._count, self._places, self.own = store, count, places, own
        self.ranks = store.engine.transport.ranks

    def own_blocks(self) -> Iterator[list[tuple[int, Any]]]:
        for start in range(0, self._count, BLOCK):
            first, end = self._places.searchsorted([start, start + BLOCK]).tolist()
            yield list(zip(self._places[first:end].tolist(), self.own[first:end], strict=True))

    def blocks(self) -> Iterator[list[Any]]:
        """All memories in order on the first rank, and nothing on the others."""
        for pairs in self.own_blocks():
            if merged := self._store.merged_on_first(pairs):
                yield [memory for _, memory in merged]

    def whole(self) -> list[Any]:
        pairs = list(zip(self._places.tolist(), self.own, strict=True))
        return [memory for _, memory in self._store.engine.transport.merged(pairs)]

    def encoded(self, encoder: Any) -> Tree:
        """The tree of their list; None if some share a value, so that they must be met together."""
        mutables: list[object] = []
        for pairs in self.own_blocks():
            apart = encoder.apart(0)
            for place, memory in pairs:
                apart.encode(memory, f"[{place}]")
            mutables += apart.mutables()
        if self.ranks.any(len(set(map(id, mutables))) < len(mutables), "comparing memories"):
            return None
        count = sum(self.ranks.all(len(mutables), "numbering memories"))
        return ["list", EncodedMemories(self, encoder, encoder.skip(1 + count) + 1, count)]


class EncodedMemories(StreamedItems):
    """Their trees, which use `count` numbers from `first`. It must be used before they change."""

    def __init__(self, memories: SpreadMemories, encoder: Any, first: int, count: int) -> None:
        self.ranks = memories.ranks
        self._memories, self._encoder, self._first, self._count = memories, encoder, first, count

    def blocks(self) -> Iterator[list[Tree]]:
        number = self._first
        for block in self._memories.blocks():
            apart = self._encoder.apart(number)
            yield [apart.encode(memory, "a memory") for memory in block]
            number = apart.skip(0)
        if self.ranks.rank == 0 and number != self._first + self._count:
            raise StateError(
                "the agents' memories change their form on the way to the first rank; keep plain "
                "values and arrays in them, or use one process"
            )

    def decoded(self, decoder: Any) -> SpreadMemories:
        """This rank's own as they would be read back. It needs no other rank."""
        back = copy.copy(self._memories)
        back.own = []
        for pairs in self._memories.own_blocks():
            apart = self._encoder.apart(0)
            trees = [apart.encode(memory, f"[{place}]") for place, memory in pairs]
            back.own += decoder.apart(trees, 0)[0]
        decoder.skip(1 + self._count)
        return back


class StoredMemories:
    """Blocks that are still in their file. `read(start, stop)` gives the trees of some.

    All ranks must read together.
    """

    def __init__(self, blocks: int, read: Callable[[int, int], Iterator[list[Tree]]]) -> None:
        self._blocks, self._read = blocks, read
        self._starts = [0]  # of each block, among the memories
        self._numbers: list[int] = []  # of each block's first changeable value
        self._decoder: Any = None

    def __len__(self) -> int:
        return self._starts[-1]

    def trees(self) -> list[Tree]:
        return [tree for block in self._read(0, self._blocks) for tree in block]

    def decoded(self, decoder: Any) -> "StoredMemories":
        """Each block is decoded and dropped, since only that tells where the next one starts."""
        self._decoder, self._starts, self._numbers = decoder, [0], []
        number = decoder.skip(1) + 1
        for k in range(self._blocks):
            (trees,) = self._read(k, k + 1)
            self._starts.append(len(self) + len(trees))
            self._numbers.append(number)
            decoder.skip(decoder.apart(trees, number)[1] - number)
            number = decoder.skip(0)
        return self

    def __getitem__(self, own: slice) -> list[Any]:
        starts, memories = self._starts, []
        blocks = [
            k for k in range(self._blocks) if starts[k] < own.stop and own.start < starts[k + 1]
        ]
        span = (blocks[0], blocks[-1] + 1) if blocks else (0, 0)
        for k, trees in zip(blocks, self._read(*span), strict=True):
            values, _ = self._decoder.apart(trees, self._numbers[k])
            memories += values[max(own.start - starts[k], 0) : own.stop - starts[k]]
        return memories


class Numbered:
    """The values that a decoder has made, as a list of them would be, but with gaps."""

    def __init__(self, values: list[Any], count: int) -> None:
        self._values, self.count = dict(enumerate(values)), count

    def __len__(self) -> int:
        return self.count

    def append(self, value: Any) -> None:
        self._values[self.count], self.count = value, self.count + 1

    def __setitem__(self, number: int, value: Any) -> None:
        self._values[number] = value

    def __getitem__(self, number: int) -> Any:
        if number not in self._values and 0 <= number < self.count:
            raise InputError(
                "the stored state cannot be spread over ranks: an agent's memory shares a "
                "changeable object with another agent or the world; give each its own copy, or "
                "use one process"
            )
        return self._values[number]


@dataclasses.dataclass(frozen=True)
class OwnMemories:
    """Stands for so many memories, of which it has those of this rank's share of the rows."""

    count: int
    own: list[Any]

    def __len__(self) -> int:
        return self.count


def memories_in(memories: Any, own: slice) -> Any:
    """Those of this rank's share of the rows, which are at `own` among all."""
    if isinstance(memories, EmptyMemories):
        return EmptyMemories(own.stop - own.start)
    return memories.own if isinstance(memories, OwnMemories) else memories[own]
