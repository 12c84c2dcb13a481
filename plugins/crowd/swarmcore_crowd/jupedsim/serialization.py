"""Writers of trajectories."""

import abc
import builtins
import contextlib
import numbers
import os
import sqlite3
import weakref
from collections.abc import Iterator
from typing import TYPE_CHECKING

from swarmcore_crowd import trajectories

if TYPE_CHECKING:
    from swarmcore_crowd.jupedsim.geometry import Geometry
    from swarmcore_crowd.jupedsim.simulation import Simulation

TABLES = ("trajectory_data", "metadata", "geometry", "frame_data")


class TrajectoryWriter(abc.ABC):
    """Subclass it to record a simulation in a format of your own."""

    class Exception(builtins.Exception):
        """The trajectories cannot be written."""

    @abc.abstractmethod
    def begin_writing(self, simulation: "Simulation") -> None:
        """Called once, before the first iteration."""

    @abc.abstractmethod
    def write_iteration_state(self, simulation: "Simulation") -> None:
        """Called before the first iteration, and after each. It picks its frames itself."""

    @abc.abstractmethod
    def every_nth_frame(self) -> int:
        """The iterations from one frame to the next."""


def read_count(value: int, name: str) -> int:
    if not isinstance(value, numbers.Real) or value < 1 or value % 1:
        raise TrajectoryWriter.Exception(f"{name} is {value!r:.80}; give a whole number from 1 up")
    return int(value)


class SqliteTrajectoryWriter(TrajectoryWriter):
    """Writes version 2 of the format, which PedPy reads, over any trajectories in the file.

    It also commits when everybody is out, and when it is dropped without `close()`.
    """

    def __init__(
        self,
        *,
        output_file: str | os.PathLike[str],
        every_nth_frame: int = 4,
        commit_every_nth_write: int = 100,
    ) -> None:
        self._every = read_count(every_nth_frame, "every_nth_frame")
        self._commit_every = read_count(commit_every_nth_write, "commit_every_nth_write")
        self._path, self._writes = output_file, 0
        self._geometry: Geometry | None = None
        self._plan = 0  # that geometry's number in the file
        self._uncommitted = False  # whether rows of people await a commit
        with self._writing():
            self._db = sqlite3.connect(output_file, check_same_thread=False)
        self._finish = weakref.finalize(self, _commit_and_close, self._db)

    @contextlib.contextmanager
    def _writing(self) -> Iterator[None]:
        try:
            yield
        except sqlite3.Error as error:
            raise self.Exception(
                f"cannot write to {self._path}: {error}; give an open writer a new file in a "
                "folder that exists and has room"
            ) from error

    def begin_writing(self, simulation: "Simulation") -> None:
        with self._writing():
            found = {name.lower() for [name] in self._db.execute("SELECT name FROM sqlite_master")}
            if TABLES[0] not in found and (others := found.intersection(TABLES)):
                raise self.Exception(
                    f"{self._path} holds no trajectories, and its table {min(others)} would be "
                    "lost; give another file"
                )
            self._db.executescript("".join(f"DROP TABLE IF EXISTS {name};" for name in TABLES))
            trajectories.add_tables(self._db, 1 / simulation.delta_time() / self._every)
            self._store_geometry(simulation)
            self._db.commit()

    def _store_geometry(self, simulation: "Simulation") -> None:
        self._geometry = simulation.get_geometry()
        self._plan = trajectories.add_plan(self._db, self._geometry.polygon)

    def write_iteration_state(self, simulation: "Simulation") -> None:
        frame, between = divmod(simulation.iteration_count(), self._every)
        if not between:
            with self._writing():
                if simulation.get_geometry() is not self._geometry:
                    self._store_geometry(simulation)
                columns = map(simulation.store.column, trajectories.COLUMNS)
                trajectories.add_frame(self._db, frame, self._plan, columns)
            self._writes += 1
            self._uncommitted |= simulation.agent_count() > 0
        due = not between and self._writes % self._commit_every == 0
        if due or (self._uncommitted and not simulation.agent_count()):
            with self._writing():
                self._db.commit()
            self._uncommitted = False

    def every_nth_frame(self) -> int:
        return self._every

    def connection(self) -> sqlite3.Connection:
        return self._db

    def close(self) -> None:
        with self._writing():
            self._finish()


def _commit_and_close(db: sqlite3.Connection) -> None:
    # A script may have closed the connection itself.
    with contextlib.suppress(sqlite3.ProgrammingError), contextlib.closing(db):
        db.commit()
