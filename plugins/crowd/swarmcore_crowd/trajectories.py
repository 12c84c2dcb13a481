"""Trajectories in JuPedSim's SQLite format, version 2, which PedPy reads."""

import contextlib
import itertools
import sqlite3
import zlib
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np

import swarmcore as sc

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
ID = "swarmcore_id"  # our one addition to the metadata


class SqliteTrajectories(sc.Recorder):
    """Frame k is at time k / fps, also when a recording starts late."""

    def __init__(self, path: Path, manifest: dict[str, Any], mark: Any = None) -> None:
        super().__init__(path, manifest, mark)
        params, options = manifest["params"], manifest["options"]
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
                    self._begin()
                for table in "trajectory_data", "frame_data":
                    self.db.execute(f"DELETE FROM {table} WHERE frame > ?", [self.last])
                [self.geometry] = self.db.execute("SELECT hash FROM geometry").fetchone()
                self.db.commit()
            except BaseException:
                self.db.close()
                raise

    def _begin(self) -> None:
        plan = sc.read_plan(self.manifest["params"]["plan"])
        metadata = {"version": 2, "fps": 1 / self.period, ID: self.manifest["id"]}
        metadata |= zip(("xmin", "ymin", "xmax", "ymax"), plan.bounds, strict=True)
        self.db.executescript(f"BEGIN; {SCHEMA}")
        rows = [(key, str(value)) for key, value in metadata.items()]
        self.db.executemany("INSERT INTO metadata VALUES (?, ?)", rows)
        self.db.execute("INSERT INTO geometry VALUES (?, ?)", [zlib.crc32(plan.wkb), plan.wkt])

    @contextlib.contextmanager
    def _writing(self) -> Iterator[None]:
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
                row = db.execute("SELECT value FROM metadata WHERE key = ?", [ID]).fetchone()
        except sqlite3.Error:
            return None
        return str(row[0]) if row else None

    def frame(self, frame: sc.Frame) -> None:
        number = round(frame.time / self.period)
        if abs(number * self.period - frame.time) > 1e-3 * self.period or number <= self.last:
            return  # the format has no time for the first frame of a late start
        ids, x, y, east, north = (frame.populations["people"][name] for name in COLUMNS)
        length = np.hypot(east, north)
        faces = length > 0  # before its first step, a person faces along x
        east = np.divide(east, length, out=np.ones(len(ids)), where=faces)
        north = np.divide(north, length, out=np.zeros(len(ids)), where=faces)
        rows = zip(itertools.repeat(number), *(c.tolist() for c in (ids, x, y, east, north)))
        with self._writing():
            self.db.executemany("INSERT INTO trajectory_data VALUES (?, ?, ?, ?, ?, ?)", rows)
            self.db.execute("INSERT INTO frame_data VALUES (?, ?)", [number, self.geometry])
        self.last = number

    def flush(self) -> int:
        with self._writing():
            self.db.commit()
        return self.last

    def close(self) -> None:
        self.db.close()
