"""A sweep's folder: what its runs have in common, a journal of them, and their table."""

import contextlib
import json
import os
import re
import time
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import TYPE_CHECKING, Any, BinaryIO

from swarmcore.kernel.errors import InputError, OtherSweepError, os_errors_as_input
from swarmcore.kernel.platform import try_lock
from swarmcore.kernel.version import versions
from swarmcore.storage.atomic import replacing
from swarmcore.storage.meanings import Meanings, meanings_in
from swarmcore.tools.sweep.content import fingerprint

if TYPE_CHECKING:
    import pyarrow as pa

FORMAT, VERSION = "swarmcore sweep", 2
MANIFEST, JOURNAL, RESULTS = "sweep.json", "runs.jsonl", "results.parquet"
ALL_RESULTS = "all-results.parquet"  # only if the folder has more runs than were last asked for
OURS = RESULTS, JOURNAL, ALL_RESULTS, "series", "tables", ".scratch"
SYNC_SECONDS = 1.0  # the most that a power cut loses; a killed process loses nothing
FIELDS = {"setting", "values", "replicate", "seed", "digest", "metrics", "error"}
Record = dict[str, Any]  # one run, with those fields, and perhaps its "tables" and "files"


class SweepFolder:
    def __init__(self, path: Path, journal: BinaryIO) -> None:
        self.path, self._journal = path, journal
        self._synced = 0.0  # when the journal was last put on the disk

    def adopt(
        self,
        identity: dict[str, Any],
        seed: int | None,
        drawn: int,
        package: str | None,
        check: Callable[[int], None],
    ) -> int:
        """Refuse a folder of another sweep. Returns the base seed: given, kept or else drawn.

        `package` is the world's, whose version is noted. `check` gets the version of a folder that
        is to be continued, and may refuse it.
        """
        kept = _manifest(self.path)
        seed = (drawn if kept is None else kept["seed"]) if seed is None else seed
        manifest = {"format": FORMAT, "version": VERSION, "seed": seed} | identity
        if kept is not None:
            difference = _difference(kept, identity | {"seed": seed})
            if difference is None:
                check(kept["version"])
                manifest["record"] = identity["record"] or kept.get("record")
                manifest |= meanings_in(kept, self.path).as_entry()
                if (kept["version"], kept.get("record")) == (VERSION, manifest["record"]):
                    return seed
            elif any(record["error"] is None for record in self.records()):
                raise OtherSweepError(
                    f"{self.path} holds another sweep: {difference}. Give another folder; "
                    "sc.open_sweep still reads this one"
                )
            else:
                self._journal.truncate(0)  # only failures, as before a model is mended
        manifest["versions"] = versions(package)
        self._write_manifest(manifest)
        return seed

    def note_meanings(self, meanings: Meanings) -> None:
        """Add to those of the folder's earlier runs."""
        manifest = _manifest(self.path) or {}
        kept = meanings_in(manifest, self.path)
        if (merged := kept.merged(meanings) if "meanings" in manifest else meanings) != kept:
            self._write_manifest(manifest | {"meanings": merged.as_json()})

    def _write_manifest(self, manifest: dict[str, Any]) -> None:
        with writing(self.path), replacing(self.path / MANIFEST) as file:
            file.write(json.dumps(manifest, indent=1).encode())

    def records(self) -> list[Record]:
        self._journal.seek(0)
        return _records(self._journal.read())

    def add(self, record: Record) -> None:
        descriptor = self._journal.fileno()
        size = os.fstat(descriptor).st_size
        torn = size and os.pread(descriptor, 1, size - 1) != b"\n"
        line = b"\n" * bool(torn) + json.dumps(record).encode() + b"\n"
        with writing(self.path):
            while line:
                line = line[os.write(descriptor, line) :]
            if time.monotonic() > self._synced + SYNC_SECONDS:
                os.fsync(descriptor)
                self._synced = time.monotonic()

    def write(self, asked: "pa.Table", everything: "pa.Table | None") -> None:
        import pyarrow.parquet as pq

        with writing(self.path):
            os.fsync(self._journal.fileno())
            for name, table in (ALL_RESULTS, everything), (RESULTS, asked):
                if table is None:
                    (self.path / name).unlink(missing_ok=True)
                else:
                    with replacing(self.path / name) as file:
                        pq.write_table(table, file)


def read_folder(path: Path) -> tuple[dict[str, Any], list[Record]]:
    """The manifest and the journal's runs. It writes nothing, and waits for no running sweep."""
    manifest = _manifest(path)
    if manifest is None:
        raise InputError(f"{path} has no {MANIFEST}; give a folder that a sweep's --out made")
    try:
        return manifest, _records((path / JOURNAL).read_bytes())
    except OSError as error:
        raise InputError(f"cannot read {path / JOURNAL}: {error.strerror}") from None


def _manifest(folder: Path) -> dict[str, Any] | None:
    path = folder / MANIFEST
    if not path.exists():
        return None
    try:
        kept: dict[str, Any] = json.loads(path.read_bytes())
        if kept["format"] == FORMAT and type(kept["seed"]) is int:
            if kept["version"] <= VERSION:
                return kept
            raise InputError(f"{path} is from a newer swarmcore; upgrade this one")
    except InputError:
        raise
    except (OSError, ValueError, KeyError, TypeError, RecursionError):
        pass
    raise InputError(f"{path} is damaged, or not a sweep's; give another folder")


def _records(journal: bytes) -> list[Record]:
    """A line that a crash or a full disk cut short is passed over, so its run is done again."""
    found = []
    for line in journal.splitlines():
        with contextlib.suppress(ValueError, RecursionError):
            record = json.loads(line)
            if isinstance(record, dict) and record.keys() >= FIELDS and _has_safe_names(record):
                found.append(record)
    return found


def _has_safe_names(record: Record) -> bool:
    """Paths are made of them, and must stay inside the folder."""
    tables = record.get("tables", {})
    return not tables or bool(
        isinstance(tables, dict)
        and re.fullmatch("[0-9a-f]+", str(record["setting"]))
        and all(re.fullmatch("series|tables/[a-z0-9_-]+", str(each)) for each in tables.values())
    )


@contextlib.contextmanager
def opened(path: Path) -> Iterator[SweepFolder]:
    """The folder, for this process alone."""
    with writing(path):
        path.mkdir(parents=True, exist_ok=True)
        for name, needs in [(RESULTS, JOURNAL), *((name, MANIFEST) for name in OURS)]:
            file = path / name
            if file.exists() and file.stat().st_size and not (path / needs).exists():
                raise InputError(f"{path} has a {name} but no {needs}; give another folder")
        journal = (path / JOURNAL).open("a+b", buffering=0)
    with journal:
        if not try_lock(journal.fileno()):
            raise InputError(f"another sweep is running in {path}; wait for it to end")
        for name in (MANIFEST, RESULTS, ALL_RESULTS):
            for leftover in path.glob(f".{name}.*.partial"):
                leftover.unlink(missing_ok=True)
        yield SweepFolder(path, journal)


def writing(path: Path | None) -> contextlib.AbstractContextManager[None]:
    return os_errors_as_input(f"cannot write in the folder {path}", "mend that and run again")


def _difference(kept: dict[str, Any], wanted: dict[str, Any], prefix: str = "") -> str | None:
    for key in {**kept, **wanted} if prefix else wanted:
        if not prefix and key in ("values", "libraries") and key not in kept:
            continue  # a folder of version 1
        if not prefix and key == "record" and None in (kept.get(key), wanted[key]):
            continue
        old, new = kept.get(key), wanted.get(key)
        if isinstance(old, dict) and isinstance(new, dict):
            if found := _difference(old, new, f"{prefix}{key}."):
                return found
        elif fingerprint(old) != fingerprint(new):
            if prefix == "code.":
                return f"the model's code has changed, in {key}"
            if prefix == "libraries.":
                return f"its runs had {key} {old or 'not installed'}, and these would have {new}"
            if prefix == "values.":
                return f"{key} has another value"
            return f"{prefix}{key} is {old!r:.80} there, and {new!r:.80} here"
    return None
