"""How the run of a recording's folder has ended, and whether the folder has changed."""

import os
from pathlib import Path
from typing import Any

from swarmcore.kernel.platform import try_lock
from swarmcore.storage.recording.manifest import MANIFEST, SCRATCH
from swarmcore.storage.recording.parquet_parts import parts_in

ENDED, STOPPED, FAILED, KILLED, WRITING = "ended", "stopped", "failed", "killed", "writing"


def ending_of(path: Path, manifest: dict[str, Any], frames: int) -> str:
    if (path / SCRATCH).exists():  # which only a run that is killed leaves behind
        return WRITING if _is_locked(path) else KILLED
    if manifest.get("ending") in (ENDED, STOPPED, FAILED):
        return str(manifest["ending"])
    # Without `ending`, it is from a version that did not tell a stop from the end.
    is_whole = "finished" not in manifest or manifest["finished"].get("metrics") == frames
    return ENDED if is_whole else FAILED


def _is_locked(folder: Path) -> bool:
    """This takes the lock for a moment if it is free, so ask only about a run that may be alive."""
    descriptor = os.open(folder, os.O_RDONLY)
    try:
        return not try_lock(descriptor, without_locks=False)
    finally:
        os.close(descriptor)


def revision_of(path: Path) -> tuple[object, ...]:
    """A value that changes whenever frames are added, cut or replaced, or a run starts or ends.

    The metrics are written last and removed first, so they stand for all tables.
    """
    try:
        parts = parts_in(path / "metrics")
        files = [each.stat() for each in (path / MANIFEST, *parts[:1], *parts[-1:])]
    except OSError:
        return ()
    stamps = [(each.st_ino, each.st_mtime_ns, each.st_size) for each in files]
    return len(parts), (path / SCRATCH).exists(), *stamps
