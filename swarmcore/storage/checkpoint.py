"""The checkpoint file: a ZIP of a state tree as JSON, and of the bytes of its arrays."""

import itertools
import json
import math
import zipfile
from pathlib import Path
from typing import Any

import numpy as np
from numpy.lib import format as npy

from swarmcore.kernel.errors import InputError
from swarmcore.kernel.platform import total_memory
from swarmcore.model.distributed import blocks_of
from swarmcore.model.snapshot.old_versions import migrate
from swarmcore.storage.checkpoint_target import HEADER, check_target, replacing_alone

FORMAT, VERSION = "swarmcore checkpoint", 4
STATE, ARRAYS = "state.json", "arrays.bin"
# The memory that loading takes, for each byte of a member.
COST = {HEADER: 1000, STATE: 16, ARRAYS: 3}


class WriteError(InputError, OSError):
    """The disk did not take a checkpoint."""


def write_checkpoint(path: Path | None, header: dict[str, Any], state: dict[str, Any]) -> None:
    """A rank without a path only gives its part of the arrays."""
    arrays: list[Any] = []
    size = 0

    def place(array: Any) -> dict[str, Any]:
        nonlocal size
        arrays.append(array)
        size += array.nbytes
        return {"$array": [npy.dtype_to_descr(array.dtype), array.shape, size - array.nbytes]}

    text = json.dumps(state, default=place, separators=(",", ":"))
    header = {"format": FORMAT, "version": VERSION} | header
    blocks = itertools.chain.from_iterable(map(blocks_of, arrays))
    if path is None:
        for _ in blocks:
            pass
        return
    check_target(path)
    try:
        with replacing_alone(path.resolve()) as file, zipfile.ZipFile(file, "w") as archive:
            # A bare ZipInfo has a fixed date, so equal states give equal files.
            archive.writestr(zipfile.ZipInfo(HEADER), json.dumps(header))
            archive.writestr(zipfile.ZipInfo(STATE), text)
            with archive.open(zipfile.ZipInfo(ARRAYS), "w", force_zip64=True) as member:
                for block in blocks:
                    member.write(block.data)
    except OSError as error:
        raise WriteError(
            f"cannot write the checkpoint {path}: {error.strerror}; any earlier one is still whole"
        ) from error


def read_checkpoint(path: Path) -> tuple[dict[str, Any], dict[str, Any]]:
    """The header and the state tree, whose arrays are read-only."""
    try:
        with zipfile.ZipFile(path) as archive:
            header = _header(path, archive)
            data = _member(path, archive, ARRAYS)

            def find(node: dict[str, Any]) -> Any:
                if node.keys() != {"$array"}:
                    return node
                descr, shape, offset = node["$array"]
                if min(shape, default=0) < 0:
                    raise ValueError(f"an array has the shape {shape}")
                dtype = npy.descr_to_dtype(descr)
                return np.frombuffer(data, dtype, math.prod(shape), offset).reshape(shape)

            state = json.loads(_member(path, archive, STATE), object_hook=find)
            if header["version"] < 3:
                migrate(state)
            return header, state
    except InputError:
        raise
    except (FileNotFoundError, IsADirectoryError, PermissionError) as error:
        raise InputError(f"cannot read the checkpoint {path}: {error.strerror}") from None
    except MemoryError:
        raise
    except Exception as error:
        with path.open("rb") as file:
            start = file.read(64)
        ours = HEADER.encode() in start or (len(start) < 41 and b"PK\3\4".startswith(start[:4]))
        if not ours:
            raise _foreign(path) from None
        raise InputError(
            f"the checkpoint {path} is truncated or damaged ({error!s:.100}); use an earlier copy"
        ) from None


def read_header(path: Path) -> dict[str, Any]:
    try:
        with zipfile.ZipFile(path) as archive:
            return _header(path, archive)
    except Exception:
        return read_checkpoint(path)[0]  # which says what is wrong


def _foreign(path: Path) -> InputError:
    return InputError(f"{path} is not a swarmcore checkpoint; give a file that --checkpoint wrote")


def _header(path: Path, archive: zipfile.ZipFile) -> dict[str, Any]:
    header = json.loads(_member(path, archive, HEADER)) if HEADER in archive.namelist() else None
    if not isinstance(header, dict) or header.get("format") != FORMAT:
        raise _foreign(path)
    if header["version"] > VERSION:
        raise InputError(
            f"{path} is a version {header['version']} checkpoint, from a newer swarmcore; this "
            f"one reads up to version {VERSION}, so upgrade it"
        )
    end = header["end"]
    if end is not None and not (type(end) in (int, float) and 0 <= end < math.inf):
        raise ValueError(f"its end is {end!r}")
    return header


def _member(path: Path, archive: zipfile.ZipFile, name: str) -> bytes:
    member = archive.getinfo(name)
    if member.file_size * COST[name] > total_memory():
        raise InputError(
            f"the checkpoint {path} is too large: its {name} has {member.file_size:,} bytes, and "
            f"this machine can load {total_memory() // COST[name]:,}; use one with more memory"
        )
    with archive.open(member) as file:
        return file.read(member.file_size + 1)  # never more, whatever a compressed one holds
