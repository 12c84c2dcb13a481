"""The fingerprint of an encoded tree. Programs pin digests, so its text must not change."""

import dataclasses
import hashlib
import json
import re
from collections.abc import Iterator
from typing import Any

import numpy as np

from swarmcore.model.distributed import Distributed, StreamedItems, blocks_of

Tree = Any  # JSON values and arrays, in lists and dicts

_LEFT_OUT = re.compile(r'\{"(empty memories|streamed items)": (\d+)\}')  # of the text of a digest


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


def text_of(tree: Tree, streamed: list[StreamedItems] | None = None) -> str:
    """Streamed items are left out of it, and added to `streamed`."""

    def summary(array: Any) -> Any:
        if streamed is not None and isinstance(array, StreamedItems):
            streamed.append(array)
            return {"streamed items": len(streamed) - 1}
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
    streamed: list[StreamedItems] = []
    text, *rest = _LEFT_OUT.split(text_of(tree, streamed))
    hashed.update(text.encode())
    for what, number, text in zip(rest[::3], map(int, rest[1::3]), rest[2::3], strict=True):
        if what == "streamed items":
            for k, block in enumerate(streamed[number].blocks()):
                hashed.update((b", " if k else b"") + text_of(block)[1:-1].encode())
        else:
            hashed.update(b'["list"')
            for done in range(0, number, 1 << 16):
                hashed.update(b', ["dict"]' * min(number - done, 1 << 16))
            hashed.update(b"]")
        hashed.update(text.encode())
    digest = hashed.hexdigest()[:32]
    return streamed[0].ranks.first(lambda: digest) if streamed else digest
