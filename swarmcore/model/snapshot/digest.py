"""The fingerprint of an encoded tree. Programs pin digests, so its text must not change."""

import dataclasses
import hashlib
import json
import re
from collections.abc import Iterator
from typing import Any

import numpy as np

from swarmcore.model.distributed import Distributed, blocks_of

Tree = Any  # JSON values and arrays, in lists and dicts

_EMPTY_MEMORIES = re.compile(r'\{"empty memories": (\d+)\}')  # in the text of a digest


@dataclasses.dataclass(frozen=True)
class EmptyMemories:
    """Stands for a list of so many empty dicts, as the states of agents without attributes are."""

    count: int

    def __len__(self) -> int:
        return self.count

    def __iter__(self) -> Iterator[dict[str, Any]]:
        return ({} for _ in range(self.count))


def _with_one_nan(block: Any, dtype: np.dtype[Any]) -> Any:
    """The sign of a NaN depends on the processor, and on how the arithmetic was compiled."""
    if dtype.kind == "f" and block.size and np.isnan(block.view(dtype).min()):
        block = block.copy()
        numbers = block.view(dtype)
        numbers[np.isnan(numbers)] = np.nan
    return block


def text_of(tree: Tree) -> str:
    def summary(array: Any) -> Any:
        if isinstance(array, EmptyMemories):
            return {"empty memories": array.count}
        hashed = hashlib.sha256()
        for block in blocks_of(array):
            hashed.update(_with_one_nan(block, array.dtype).data)
        text = array.from_first(hashed.hexdigest()) if isinstance(array, Distributed) else None
        return [array.dtype.str, array.shape, text or hashed.hexdigest()]

    return json.dumps(tree, default=summary, check_circular=False)


def digest_of(tree: Tree) -> str:
    hashed = hashlib.sha256()
    text, *rest = _EMPTY_MEMORIES.split(text_of(tree))
    hashed.update(text.encode())
    for count, text in zip(map(int, rest[::2]), rest[1::2], strict=True):
        hashed.update(b'["list"')
        for done in range(0, count, 1 << 16):
            hashed.update(b', ["dict"]' * min(count - done, 1 << 16))
        hashed.update(b"]" + text.encode())
    return hashed.hexdigest()[:32]
