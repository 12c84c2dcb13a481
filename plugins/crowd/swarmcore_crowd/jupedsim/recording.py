"""Reading trajectories back."""

import os
import sqlite3
import weakref
from dataclasses import dataclass
from typing import Any

import shapely
from shapely.geometry.base import BaseGeometry

from swarmcore_crowd.jupedsim.reporting import runtime_error
from swarmcore_crowd.scenario.groups import Point

# Version 1 has one geometry and no table of frames. A temporary one leaves the file as it is.
FRAMES_OF_VERSION_1 = """
CREATE TEMP TABLE frame_data AS WITH RECURSIVE frames(frame) AS (
    SELECT max(frame) FROM trajectory_data UNION ALL SELECT frame - 1 FROM frames WHERE frame > 0
) SELECT frame, 0 AS geometry_hash FROM frames WHERE frame IS NOT NULL
"""


@dataclass
class RecordingAgent:
    id: int
    position: Point
    orientation: Point


@dataclass
class RecordingFrame:
    index: int
    agents: list[RecordingAgent]


@dataclass(frozen=True, kw_only=True)
class AABB:
    """An axis-aligned bounding box."""

    xmin: float
    xmax: float
    ymin: float
    ymax: float

    @property
    def width(self) -> float:
        return self.xmax - self.xmin

    @property
    def height(self) -> float:
        return self.ymax - self.ymin

    @property
    def center(self) -> Point:
        return (self.xmin + self.xmax) / 2, (self.ymin + self.ymax) / 2

    def combine(self, other: "AABB") -> "AABB":
        """The smallest box that holds both."""
        return AABB(
            xmin=min(self.xmin, other.xmin),
            xmax=max(self.xmax, other.xmax),
            ymin=min(self.ymin, other.ymin),
            ymax=max(self.ymax, other.ymax),
        )


class Recording:
    """Reads an SQLite trajectory file in version 1 or 2, written by JuPedSim or by swarmcore."""

    def __init__(self, db_connection_str: str | os.PathLike[str], uri: bool = False) -> None:
        self._name = os.fspath(db_connection_str)
        if not uri and not os.path.isfile(self._name):
            raise runtime_error(
                f"there is no file {self._name}; give that of a SqliteTrajectoryWriter"
            )
        self._db = sqlite3.connect(self._name, uri=uri, check_same_thread=False)
        weakref.finalize(self, self._db.close)
        if (version := str(self._metadata().get("version"))) not in ("1", "2"):
            raise runtime_error(
                f"{self._name} is in version {version} of the format; give one in 1 or 2"
            )
        if version == "1":
            self._rows(FRAMES_OF_VERSION_1)

    def _rows(self, query: str, *values: int) -> list[Any]:
        try:
            return self._db.execute(query, [int(value) for value in values]).fetchall()
        except sqlite3.Error as error:
            raise runtime_error(
                f"cannot read trajectories from {self._name}: {error}; give a file that a "
                "SqliteTrajectoryWriter has written"
            ) from error

    def _metadata(self) -> dict[str, str]:
        return dict(self._rows("SELECT key, value FROM metadata"))

    @property
    def fps(self) -> float:
        return float(self._metadata()["fps"])

    @property
    def num_frames(self) -> int:
        return int(self._rows("SELECT count(*) FROM frame_data")[0][0])

    def frame(self, index: int) -> RecordingFrame:
        """One frame, with its people in id order. A frame beyond the last has none."""
        columns = "id, pos_x, pos_y, ori_x, ori_y"
        rows = self._rows(f"SELECT {columns} FROM trajectory_data WHERE frame=? ORDER BY id", index)
        return RecordingFrame(index, [RecordingAgent(row[0], row[1:3], row[3:]) for row in rows])

    def geometry(self) -> BaseGeometry:
        """The union of all the geometries in the file."""
        texts = [text for (text,) in self._rows("SELECT wkt FROM geometry")]
        return shapely.union_all(shapely.from_wkt(texts))

    def geometry_id_for_frame(self, frame_id: int) -> int:
        for (number,) in self._rows("SELECT geometry_hash FROM frame_data WHERE frame=?", frame_id):
            return int(number)
        raise runtime_error(
            f"{self._name} has no frame {frame_id}; give one below {self.num_frames}"
        )

    def bounds(self) -> AABB:
        keys = "xmin", "ymin", "xmax", "ymax"
        known: dict[str, Any] = self._metadata()
        if not known.keys() >= set(keys):
            known = dict(zip(keys, self.geometry().bounds, strict=True))
        return AABB(**{key: float(known[key]) for key in keys})
