"""Trajectories in JuPedSim's SQLite format, version 2, which PedPy reads."""

import contextlib
import itertools
import sqlite3
import zlib
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray

import swarmcore as sc

if TYPE_CHECKING:
    from shapely.geometry.base import BaseGeometry

SCHEMA = """
CREATE TABLE trajectory_data (
    frame INTEGER NOT NULL, id INTEGER NOT NULL, pos_x REAL NOT NULL, pos_y REAL NOT NULL,
    ori_x REAL NOT NULL, ori_y REAL NOT NULL
);
CREATE INDEX frame_id_idx ON trajectory_data (frame, id);
CREATE TABLE metadata (key TEXT NOT NULL UNIQUE PRIMARY KEY, value TEXT NOT NULL);
CREATE TABLE geometry (hash INTEGER NOT NULL, wkt TEXT NOT NULL);
CREATE UNIQUE INDEX geometry_hash ON geometry (hash);
CREATE TABLE frame_data (frame INTEGER NOT NULL, geometry_hash INTEGER NOT NULL);
"""
COLUMNS = ("id", "x", "y", "heading_x", "heading_y")
ID_KEY = "swarmcore_id"  # the metadata key of the recording's id, which JuPedSim's files lack
# Until a run ends cleanly, this key holds the last frame of those that did, or -1.
FINISHED_KEY = "swarmcore_finished"
BOUNDS = {"xmin": min, "ymin": min, "xmax": max, "ymax": max}


def add_tables(db: sqlite3.Connection, fps: float, **more: object) -> None:
    db.executescript(f"BEGIN; {SCHEMA}")
    rows = [(key, str(value)) for key, value in {"version": 2, "fps": fps, **more}.items()]
    db.executemany("INSERT INTO metadata VALUES (?, ?)", rows)


def add_plan(db: sqlite3.Connection, plan: "BaseGeometry") -> int:
    """Store a plan, widen the stored bounds to hold it, and return its hash for frames."""
    number, known = zlib.crc32(plan.wkb), dict(db.execute("SELECT key, value FROM metadata"))
    db.execute("INSERT OR IGNORE INTO geometry VALUES (?, ?)", [number, plan.wkt])
    for (key, outermost), bound in zip(BOUNDS.items(), plan.bounds, strict=True):
        value = outermost(bound, float(known.get(key, bound)))
        db.execute("INSERT OR REPLACE INTO metadata VALUES (?, ?)", [key, str(value)])
    return number


def orientations(east: NDArray[Any], north: NDArray[Any]) -> tuple[NDArray[Any], NDArray[Any]]:
    """Headings as unit vectors. Before its first step, a person faces along x."""
    length = np.hypot(east, north)
    return (
        np.divide(east, length, out=np.ones(len(east)), where=length > 0),
        np.divide(north, length, out=np.zeros(len(east)), where=length > 0),
    )


def add_frame(
    db: sqlite3.Connection, number: int, plan: int, columns: Iterable[NDArray[Any]]
) -> None:
    """Store one frame. `columns` has an array for each name in COLUMNS."""
    ids, x, y, east, north = columns
    east, north = orientations(east, north)
    rows = zip(itertools.repeat(number), *(c.tolist() for c in (ids, x, y, east, north)))
    db.executemany("INSERT INTO trajectory_data VALUES (?, ?, ?, ?, ?, ?)", rows)
    db.execute("INSERT INTO frame_data VALUES (?, ?)", [number, plan])


def last_finished(db: sqlite3.Connection) -> int:
    noted = db.execute("SELECT value FROM metadata WHERE key = ?", [FINISHED_KEY]).fetchone()
    [frame] = noted or db.execute("SELECT coalesce(max(frame), -1) FROM frame_data").fetchone()
    return int(frame)


class SqliteTrajectories(sc.Recorder):
    """Frame k is at time k / fps, also when a recording starts late."""

    def __init__(self, path: Path, manifest: dict[str, Any], mark: Any = None) -> None:
        super().__init__(path, manifest, mark)
        params, options = manifest["params"], manifest["options"]
        if params.get("floors"):
            raise sc.InputError(
                f"{path} would have JuPedSim's format, which holds one floor; record to a folder"
            )
        if not {"plan", "dt", "journeys", "people"} <= params.keys():
            raise sc.InputError(
                f"{path.name} would hold the trajectories of a crowd, but the world is "
                f"{manifest['world']!r}; record it to a folder, by a name without .sqlite"
            )
        if not set(COLUMNS) <= set(manifest["populations"].get("people", ())):
            raise sc.InputError(
                f"{path.name} needs the columns {', '.join(COLUMNS[1:])}; choose those, or none"
            )
        if not isinstance(mark, int | None):
            raise sc.InputError(f"the checkpoint's place in {path} is {mark!r:.40}; record anew")
        self.period = options["interval"] or params["dt"] * (options["every"] or 1)
        self.last = -1 if mark is None else mark
        with self._writing():
            self.db = sqlite3.connect(path, check_same_thread=False)
            try:
                if mark is None:
                    add_tables(self.db, 1 / self.period, **{ID_KEY: manifest["id"]})
                    add_plan(self.db, sc.read_plan(params["plan"]))
                finished = [FINISHED_KEY, str(min(last_finished(self.db), self.last))]
                self.db.execute("INSERT OR REPLACE INTO metadata VALUES (?, ?)", finished)
                for table in "trajectory_data", "frame_data":
                    self.db.execute(f"DELETE FROM {table} WHERE frame > ?", [self.last])
                latest = "SELECT geometry_hash FROM frame_data ORDER BY frame DESC"
                first = self.db.execute("SELECT hash FROM geometry ORDER BY rowid")
                [self.geometry] = self.db.execute(latest).fetchone() or first.fetchone()
                self.db.commit()
            except BaseException:
                self.db.close()
                if mark is None:  # a file without tables would be in the way of the next try
                    path.unlink(missing_ok=True)
                raise

    @staticmethod
    @contextlib.contextmanager
    def _writing() -> Iterator[None]:
        try:
            yield
        except sqlite3.Error as error:  # a full disk, a lock: reported as for any other file
            raise OSError(str(error)) from error

    @classmethod
    def id_at(cls, path: Path) -> str | None:
        if not path.is_file():
            return None
        try:
            # Not read-only: after a crash, the first reader must roll the journal back.
            with contextlib.closing(sqlite3.connect(path)) as db:
                row = db.execute("SELECT value FROM metadata WHERE key = ?", [ID_KEY]).fetchone()
        except sqlite3.Error:
            return None
        return str(row[0]) if row else None

    @classmethod
    def finished_after(cls, path: Path, mark: Any) -> bool:
        with cls._writing(), contextlib.closing(sqlite3.connect(path)) as db:
            return isinstance(mark, int) and last_finished(db) > mark

    def frame(self, frame: sc.Frame) -> None:
        number = round(frame.time / self.period)
        if abs(number * self.period - frame.time) > 1e-3 * self.period or number <= self.last:
            return  # the format can only hold times that are multiples of the period
        people = frame.populations["people"]
        with self._writing():
            add_frame(self.db, number, self.geometry, (people[name] for name in COLUMNS))
        self.last = number

    def row(self, table: str, step: int, time: float, values: dict[str, Any]) -> None:
        """The frames that follow a change of the building have its new plan."""
        if table == "plans" and values.keys() == {"population", "plan"}:
            with self._writing():
                self.geometry = add_plan(self.db, sc.read_plan(values["plan"]))

    def flush(self) -> int:
        with self._writing():
            self.db.commit()
        return self.last

    def finish(self) -> None:
        with self._writing():
            self.db.execute("DELETE FROM metadata WHERE key = ?", [FINISHED_KEY])
            self.db.commit()

    def close(self) -> None:
        self.db.close()
