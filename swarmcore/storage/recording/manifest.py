"""The file that says what a recording's folder holds, and how to repeat its run."""

import json
import re
from collections.abc import Collection
from pathlib import Path
from typing import Any

from swarmcore.kernel.errors import InputError
from swarmcore.kernel.platform import total_memory
from swarmcore.storage.atomic import replacing

FORMAT, VERSION = "swarmcore recording", 1
MANIFEST, SCRATCH = "manifest.json", ".scratch"
AS_OF = ("as_of_step", "as_of_time")  # the columns that name the frame which holds a frame's links
_FOLDER = re.compile("[a-z0-9][a-z0-9_-]*")


def damaged(recording: Path, why: str) -> InputError:
    return InputError(f"the recording {recording} is damaged ({why}); use a whole copy")


def folder_for(table: str, taken: Collection[str]) -> str:
    """A name that is safe on any file system, and in a glob pattern."""
    stem = re.sub("[^a-z0-9_-]+", "_", table.lower())[:60].strip("_-") or "table"
    name, number = stem, 1
    while name in taken:
        name = f"{stem}-{(number := number + 1)}"
    return name


def write_manifest(folder: Path, manifest: dict[str, Any]) -> None:
    with replacing(folder / MANIFEST, folder / SCRATCH) as file:
        whole = {"format": FORMAT, "version": VERSION} | manifest
        file.write(json.dumps(whole, indent=1).encode() + b"\n")


def read_manifest(folder: Path) -> dict[str, Any]:
    path = folder / MANIFEST
    foreign = InputError(f"{folder} is not a swarmcore recording; give a folder that --record made")
    if not folder.exists():
        raise InputError(f"there is no recording {folder}; give a folder that --record made")
    if not path.is_file():
        raise foreign
    if (size := path.stat().st_size) * 32 > total_memory():
        raise InputError(f"{path} is too large, with {size:,} bytes; give a whole recording")
    try:
        data = path.read_bytes()
    except OSError as error:
        raise InputError(f"cannot read {path}: {error.strerror}") from None
    try:
        manifest: dict[str, Any] = json.loads(data)
        if manifest["format"] != FORMAT:
            raise foreign
        if manifest["version"] > VERSION:
            raise InputError(
                f"{folder} is a version {manifest['version']} recording, from a newer swarmcore; "
                f"this one reads up to version {VERSION}, so upgrade it"
            )
        if not (isinstance(manifest["id"], str) and "metrics" in manifest["tables"]):
            raise ValueError("it lacks an id or the metrics")
        for table in manifest["tables"].values():
            if not (_FOLDER.fullmatch(table["folder"]) and table["kind"] and table["source"]):
                raise ValueError(f"a table is {table!r:.60}")
        if not all(type(rows) is int for rows in manifest.get("finished", {}).values()):
            raise ValueError(f"its finished rows are {manifest['finished']!r:.60}")
        for columns in manifest.get("column_types", {}).values():
            for entry in columns.values():
                names = [entry["type"], *entry.get("categories", ())]
                if not entry["type"] or any(isinstance(name, list | dict) for name in names):
                    raise ValueError(f"a column is {entry!r:.60}")
    except InputError:
        raise
    except (ValueError, KeyError, TypeError, AttributeError, RecursionError) as error:
        if FORMAT.encode() not in data[:100]:
            raise foreign from None
        raise damaged(folder, f"{MANIFEST}: {error!r:.100}") from None
    return manifest
