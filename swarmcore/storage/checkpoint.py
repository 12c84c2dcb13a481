"""The checkpoint file: a ZIP of a state tree as JSON, and of the bytes of its arrays."""

import collections
import contextlib
import json
import math
import tempfile
import zipfile
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any, BinaryIO

from swarmcore.kernel.errors import InputError
from swarmcore.kernel.platform import total_memory
from swarmcore.model.ranks import Ranks
from swarmcore.model.snapshot.old_versions import migrate
from swarmcore.storage.checkpoint_arrays import SharedMember, SpooledArrays, write_arrays
from swarmcore.storage.checkpoint_target import HEADER, check_target, replacing_alone
from swarmcore.storage.checkpoint_text import StateText, arrays_in, parsed, read_share

FORMAT, VERSION = "swarmcore checkpoint", 4
STATE, ARRAYS = "state.json", "arrays.bin"
# The memory that loading takes, for each byte of a member.
COST = {HEADER: 1000, STATE: 16, ARRAYS: 3}


class WriteError(InputError, OSError):
    """The disk did not take a checkpoint."""


def write_checkpoint(
    path: Path, header: dict[str, Any], state: dict[str, Any], ranks: Ranks
) -> None:
    """All ranks must call it. The file is the same however many they are."""
    header = {"format": FORMAT, "version": VERSION} | header
    ranks.first(lambda: check_target(path))
    try:
        target = path.resolve()
        # The file gets its name only after every rank has said that its share is on the disk.
        with contextlib.ExitStack() as stack, ranks.together("writing a checkpoint"):
            file = archive = spool = None
            if not ranks.rank:
                file = stack.enter_context(replacing_alone(target))
                archive = stack.enter_context(zipfile.ZipFile(file, "w"))
                # A bare ZipInfo has a fixed date, so equal states give equal files.
                archive.writestr(zipfile.ZipInfo(HEADER), json.dumps(header))
                if ranks.size > 1:
                    spool = stack.enter_context(tempfile.TemporaryFile(dir=target.parent))
            arrays = _write_state(archive, state, SpooledArrays(spool))
            _write_arrays(archive, file, target.parent, arrays, ranks)
    except OSError as error:
        raise WriteError(
            f"cannot write the checkpoint {path}: {error.strerror}; any earlier one is still whole"
        ) from error


def _write_state(
    archive: zipfile.ZipFile | None, state: dict[str, Any], spooled: SpooledArrays
) -> list[Any]:
    """Returns the arrays that it refers to. On ranks, those in blocks of memories are spooled."""
    arrays: list[Any] = []
    size: int = 0

    def place(array: Any, keep: Callable[[Any], None] = arrays.append) -> int:
        nonlocal size
        keep(array)
        offset, size = size, size + int(array.nbytes)
        return offset

    text, info = StateText(state, place), zipfile.ZipInfo(STATE)
    pieces = text.pieces(place if spooled.file is None else lambda a: place(a, spooled.append))
    if archive is None:
        collections.deque(pieces, 0)
    else:
        info.file_size = text.size or 0
        with archive.open(info, "w", force_zip64=text.size is None) as member:
            member.writelines(pieces)
    return [*arrays, spooled]


def _write_arrays(
    archive: zipfile.ZipFile | None,
    file: BinaryIO | None,
    folder: Path,
    arrays: list[Any],
    ranks: Ranks,
) -> None:
    """`zipfile` takes a member's bytes only in sequence, so this one is entered by hand."""
    if archive is None or file is None:
        write_arrays(None, folder, arrays, ranks)
        return
    info = zipfile.ZipInfo(ARRAYS)
    info.header_offset, info.external_attr, info.CRC = file.tell(), 0o600 << 16, 0
    file.write(info.FileHeader(zip64=True))
    info.file_size, info.CRC = write_arrays(file, folder, arrays, ranks)
    info.compress_size, archive.start_dir = info.file_size, file.tell()
    file.seek(info.header_offset)
    file.write(info.FileHeader(zip64=True))
    archive.filelist.append(info)


def read_checkpoint(
    path: Path, ranks: Ranks | None = None
) -> tuple[dict[str, Any], dict[str, Any]]:
    """The header and the state tree, whose arrays must not be changed.

    On ranks, columns, fields, links and memories stay in the file until each reads its share.
    """
    with _explaining(path, is_ours=True):
        if ranks is None or ranks.size == 1:
            header, state = _read_whole(path)
        else:
            header, state = _read_on_ranks(path, ranks)
        if header["version"] < 3:
            migrate(state)
        return header, state


def _read_whole(path: Path) -> tuple[dict[str, Any], dict[str, Any]]:
    with _explaining(path), zipfile.ZipFile(path) as archive:
        header = _header(path, archive)
        data = _member(path, archive, ARRAYS)
        return header, parsed(_member(path, archive, STATE), arrays_in(data))


def _read_on_ranks(path: Path, ranks: Ranks) -> tuple[dict[str, Any], dict[str, Any]]:
    with contextlib.ExitStack() as stack:
        file, header, infos = None, {}, []
        # Only the first rank need see the file.
        with contextlib.suppress(Exception) if ranks.rank else _explaining(path):
            file = stack.enter_context(path.open("rb"))
            with zipfile.ZipFile(file) as archive:
                header = _header(path, archive)
                infos = [archive.getinfo(STATE), archive.getinfo(ARRAYS)]
        own = _described(infos)
        header, infos = ranks.first(lambda: (header, infos))
        if any(info.compress_type != zipfile.ZIP_STORED for info in infos):  # by another program
            return ranks.first(lambda: _read_whole(path))
        file = file if own == _described(infos) else None
        _check_size(path, ARRAYS, infos[1].file_size // ranks.size)
        text, arrays = (SharedMember(file, info, ranks) for info in infos)
        return header, read_share(text, arrays, lambda size: _check_size(path, STATE, size))


def _described(infos: list[zipfile.ZipInfo]) -> list[tuple[int, ...]]:
    return [(info.header_offset, info.file_size, info.CRC) for info in infos]


@contextlib.contextmanager
def _explaining(path: Path, is_ours: bool = False) -> Iterator[None]:
    """Say what an error in reading means. `is_ours` says that the header has been read."""
    try:
        yield
    except InputError:
        raise
    except (FileNotFoundError, IsADirectoryError, PermissionError) as error:
        raise InputError(f"cannot read the checkpoint {path}: {error.strerror}") from None
    except MemoryError:
        raise
    except Exception as error:
        if not is_ours:
            with path.open("rb") as file:
                start = file.read(64)
            is_cut_short = len(start) < 41 and b"PK\3\4".startswith(start[:4])
            if not (HEADER.encode() in start or is_cut_short):
                raise _foreign(path) from None
        raise InputError(
            f"the checkpoint {path} is truncated or damaged ({error!s:.100}); use an earlier copy"
        ) from None


def read_header(path: Path) -> dict[str, Any]:
    with _explaining(path), zipfile.ZipFile(path) as archive:
        return _header(path, archive)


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


def _check_size(path: Path, name: str, size: int) -> None:
    if size * COST[name] > total_memory():
        raise InputError(
            f"the checkpoint {path} is too large: a process must read {size:,} bytes of {name}, "
            f"and this machine can load {total_memory() // COST[name]:,}; use one with more memory"
        )


def _member(path: Path, archive: zipfile.ZipFile, name: str) -> bytes:
    member = archive.getinfo(name)
    _check_size(path, name, member.file_size)
    with archive.open(member) as file:
        return file.read(member.file_size + 1)  # never more, whatever a compressed one holds
