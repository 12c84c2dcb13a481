"""Values as bytes for MPI. Arrays go as their own buffers, and come back as views of what came."""

import pickle
from typing import Any

import numpy as np
from numpy.typing import NDArray

Bytes = NDArray[np.uint8]


class Packet:
    """A count, the sizes of that many pieces, and the pieces: a pickle, and then its buffers."""

    def __init__(self, value: Any) -> None:
        buffers: list[pickle.PickleBuffer] = []
        text = pickle.dumps(value, 5, buffer_callback=buffers.append)
        pieces = [memoryview(text), *(buffer.raw() for buffer in buffers)]
        sizes = np.array([len(pieces), *map(len, pieces)], np.int64)
        self._pieces = [sizes.data.cast("B"), *pieces]
        self.size = sum(_padded(len(piece)) for piece in self._pieces)

    def write(self, out: Bytes) -> None:
        view, start = out.data, 0
        for piece in self._pieces:
            view[start : start + len(piece)] = piece
            start += _padded(len(piece))


def unpack(data: Bytes) -> Any:
    view = data.data
    count = view[:8].cast("q")[0]
    pieces, start = [], 8 * (1 + count)
    for size in view[8:start].cast("q"):
        pieces.append(view[start : start + size])
        start += _padded(size)
    return pickle.loads(pieces[0], buffers=pieces[1:])


def _padded(size: int) -> int:
    return -(-size // 8) * 8
