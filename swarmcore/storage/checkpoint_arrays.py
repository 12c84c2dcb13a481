"""The bytes of a checkpoint, of which each rank writes and reads its own share.

A rank opens the file itself if it sees the one that the first rank does. If any does not, the bytes
go through the first rank, a block at a time. A member's CRC-32 is joined from those of its pieces.
"""

import contextlib
import functools
import itertools
import math
import os
import re
import struct
import weakref
import zipfile
import zlib
from collections.abc import Iterator
from pathlib import Path
from typing import IO, Any, BinaryIO

import numpy as np
from numpy.typing import NDArray

from swarmcore.model.distributed import Distributed, blocks_of, bytes_of
from swarmcore.model.ranks import Ranks
from swarmcore.model.snapshot.shares.stored_array import StoredArray, share_of

BLOCK_BYTES = 1 << 20
Piece = tuple[int, int, int]  # the offset, size and CRC-32 of some bytes


class SpooledArrays(Distributed):
    """The bytes of many arrays of the first rank, which wait in a file for their turn."""

    def __init__(self, file: IO[bytes] | None) -> None:
        self.file, self.dtype, self.nbytes = file, np.dtype(np.uint8), 0

    def append(self, array: NDArray[Any]) -> None:
        assert self.file is not None
        self.nbytes += self.file.write(bytes_of(array).data)

    def own_blocks(self) -> Iterator[tuple[int, NDArray[Any]]]:
        if self.file is not None:
            self.file.seek(0)
            for start, stop in _spans(0, self.nbytes):
                yield start, np.frombuffer(self.file.read(stop - start), np.uint8)

    def blocks(self) -> Iterator[NDArray[Any]]:
        return (block for _, block in self.own_blocks())


class PieceWriter:
    """Writes bytes at their offsets in a file, and notes each run of them as a piece."""

    def __init__(self, file: BinaryIO | None) -> None:
        self._file = file
        self.pieces: list[Piece] = []

    def write(self, offset: int, block: NDArray[np.uint8]) -> None:
        if len(block):
            assert self._file is not None
            if not self.pieces or offset != self.pieces[-1][0] + self.pieces[-1][1]:
                self._file.seek(offset)
                self.pieces.append((offset, 0, 0))
            self._file.write(block.data)
            start, size, crc = self.pieces[-1]
            self.pieces[-1] = start, size + len(block), zlib.crc32(block.data, crc)


def write_arrays(
    file: BinaryIO | None, folder: Path, arrays: list[Any], ranks: Ranks
) -> tuple[int, int]:
    """Append them to the first rank's `file`, which is in `folder`. Returns their size and CRC."""

    def make_room() -> tuple[str, list[int]]:
        assert file is not None
        offsets = list(itertools.accumulate((a.nbytes for a in arrays), initial=file.tell()))
        if ranks.size > 1:
            # Beyond a file's end, an NFS client may write whole pages over another's bytes.
            file.truncate(offsets[-1])
            os.fsync(file.fileno())
        return Path(file.name).name, offsets

    name, offsets = ranks.first(make_room)
    with contextlib.ExitStack() as stack:
        if ranks.rank:
            with contextlib.suppress(OSError):
                file = stack.enter_context(os.fdopen(os.open(folder / name, os.O_WRONLY), "wb"))
        is_shared = not ranks.any(file is None, "opening a checkpoint")
        writer = PieceWriter(file)
        for array, offset in zip(arrays, offsets, strict=False):
            if isinstance(array, Distributed) and is_shared:
                for start, block in array.own_blocks():
                    writer.write(offset + start * array.dtype.itemsize, bytes_of(block))
            elif isinstance(array, Distributed) or not ranks.rank:
                end = offset
                for block in blocks_of(array):
                    writer.write(end, block)
                    end += len(block)
        if file is not None:
            file.seek(offsets[-1])
            if ranks.rank:  # the first rank does this once the file is complete
                file.flush()
                os.fsync(file.fileno())
    return offsets[-1] - offsets[0], _checksum(writer.pieces, ranks)


def _checksum(pieces: list[Piece], ranks: Ranks) -> int:
    """The CRC-32 of all ranks' pieces, which together leave no gap."""
    end = max(ranks.all(max((start + size for start, size, _ in pieces), default=0), "the end"))
    crc = size = 0
    for start, length, later in sorted(pieces):
        crc, size = _followed_by(crc, start + length - size) ^ later, start + length
    shares = ranks.all(_followed_by(crc, end - size), "joining checksums")
    return functools.reduce(int.__xor__, shares)


def _followed_by(crc: int, size: int) -> int:
    """What a CRC-32 adds, by exclusive or, to that of its bytes and so many more."""
    power = 1 << 23  # x to the 8th; the highest bit stands for 1
    while size and crc:
        if size & 1:
            crc = _product(crc, power)
        power, size = _product(power, power), size >> 1
    return crc


def _product(a: int, b: int) -> int:
    """Of two polynomials, modulo that of CRC-32."""
    product = 0
    for bit in range(31, -1, -1):
        product ^= b if a >> bit & 1 else 0
        b = b >> 1 ^ (0xEDB88320 if b & 1 else 0)
    return product


class SharedMember:
    """An uncompressed member of a ZIP, which all ranks read together.

    `file` is None on a rank that does not see it. The file stays open while this object lives, so
    a later checkpoint may take its name meanwhile.
    """

    def __init__(self, file: BinaryIO | None, info: zipfile.ZipInfo, ranks: Ranks) -> None:
        self._ranks, self.size = ranks, info.file_size
        self._is_shared = not ranks.any(file is None, "opening a checkpoint")
        if file is not None:
            self._descriptor = os.dup(file.fileno())
            weakref.finalize(self, os.close, self._descriptor)
            header = os.pread(self._descriptor, 30, info.header_offset)
            self._start = info.header_offset + 30 + sum(struct.unpack("<HH", header[26:]))
        share, crc = share_of(self.size, ranks), 0
        for block in self._blocks(share.start, share.stop):
            crc = zlib.crc32(block, crc)
        if _checksum([(share.start, share.stop - share.start, crc)], ranks) != info.CRC:
            raise ValueError(f"Bad CRC-32 for file {info.filename!r}")

    def _own_block(self, start: int, stop: int) -> bytes:
        block = os.pread(self._descriptor, stop - start, self._start + start)
        if len(block) != stop - start:
            raise ValueError("it ends too soon")
        return block

    def _blocks(self, start: int, stop: int) -> Iterator[bytes]:
        ranks = self._ranks
        if self._is_shared:
            yield from (self._own_block(*span) for span in _spans(start, stop))
            return
        for rank, wanted in enumerate(ranks.all((start, stop), "asking for stored bytes")):
            for span in _spans(*wanted):
                sent = {} if ranks.rank else {rank: self._own_block(*span)}
                yield from ranks.swap(sent, "passing on stored bytes").values()

    def read(self, start: int, stop: int) -> NDArray[np.uint8]:
        data, done = np.empty(stop - start, np.uint8), 0
        for block in self._blocks(start, stop):
            data.data[done : done + len(block)] = block
            done += len(block)
        return data

    def find(self, wanted: bytes) -> list[int]:
        """Each offset at which these bytes stand. A rank searches its own share."""
        share, found, before = share_of(self.size, self._ranks), [], b""
        start = share.start
        for block in self._blocks(start, min(share.stop + len(wanted) - 1, self.size)):
            text = before + block
            found += [start + match.start() for match in re.finditer(re.escape(wanted), text)]
            before = text[max(len(text) - len(wanted) + 1, 0) :]
            start += len(text) - len(before)
        return [offset for each in self._ranks.all(found, "searching a file") for offset in each]

    def span(self, dtype: np.dtype[Any], shape: tuple[int, ...], offset: int) -> tuple[int, int]:
        """Where the bytes of an array start and stop."""
        stop = offset + math.prod(shape) * dtype.itemsize
        if dtype.hasobject or not 0 <= offset <= stop <= self.size:
            raise ValueError(f"an array of {dtype} and shape {shape} is not within its file")
        return offset, stop

    def array(self, dtype: np.dtype[Any], shape: tuple[int, ...], offset: int) -> StoredArray:
        self.span(dtype, shape, offset)
        width = dtype.itemsize

        def read(start: int, stop: int) -> NDArray[Any]:
            return np.frombuffer(self.read(offset + start * width, offset + stop * width), dtype)

        return StoredArray(read, dtype, shape, self._ranks)


def _spans(start: int, stop: int) -> Iterator[tuple[int, int]]:
    return ((each, min(each + BLOCK_BYTES, stop)) for each in range(start, stop, BLOCK_BYTES))
