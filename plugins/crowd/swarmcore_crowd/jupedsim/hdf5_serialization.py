"""Trajectories in the HDF5 layout of the Pedestrian Dynamics Data Archive, which JuPedSim uses."""

import datetime
import hashlib
import json
import os
import weakref
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray

from swarmcore_crowd import trajectories
from swarmcore_crowd.jupedsim.build_info import __version__
from swarmcore_crowd.jupedsim.serialization import TrajectoryWriter, read_count

if TYPE_CHECKING:
    from swarmcore_crowd.jupedsim.geometry import Geometry
    from swarmcore_crowd.jupedsim.simulation import Simulation

FIELDS = {  # of the dataset `trajectory`: the type, the unit and the meaning
    "frame": ("<u4", "-", "number of the frame, from 0"),
    "id": ("<u4", "-", "id of the person"),
    "x": ("<f8", "m", "x of the centre"),
    "y": ("<f8", "m", "y of the centre"),
    "z": ("<f8", "m", "0, as the floor is flat"),
    "ox": ("<f8", "-", "x of the direction faced"),
    "oy": ("<f8", "-", "y of the direction faced"),
}
ROW = np.dtype([(name, kind) for name, (kind, _, _) in FIELDS.items()])
CHANGE = np.dtype([("frame", "<u4"), ("geometry_hash", "<i8")])
CHUNK = 4096  # rows
SPARE = 2**16  # bytes, for what HDF5 writes besides rows


class Hdf5TrajectoryWriter(TrajectoryWriter):
    """Writes a file that PedPy's archive loaders read. It needs the extra `hdf5`.

    It also commits when everybody is out, and when it is dropped without `close()`.
    """

    def __init__(
        self,
        *,
        output_file: str | os.PathLike[str],
        every_nth_frame: int = 4,
        commit_every_nth_write: int = 100,
        compression_level: int = 1,
    ) -> None:
        import h5py  # type: ignore[import-untyped]

        self._every = read_count(every_nth_frame, "every_nth_frame")
        self._commit_every = read_count(commit_every_nth_write, "commit_every_nth_write")
        if compression_level not in range(10):
            raise self.Exception(
                f"compression_level is {compression_level!r:.80}; give a whole number from 0 to 9"
            )
        self._path, self._level, self._writes = output_file, int(compression_level), 0
        try:
            if _holds_something_else(output_file):
                raise self.Exception(
                    f"{output_file} exists and holds no trajectories; give another name, or "
                    "remove it"
                )
            self._file = h5py.File(output_file, "w")
        except OSError as error:
            raise self.Exception(
                f"cannot write to {output_file}: {error}; give a file that is not open, in a "
                "folder that exists"
            ) from error
        self._frames: list[NDArray[Any]] = []  # those with people, since the last commit
        self._geometry: Geometry | None = None  # of the last frame
        self._plans: list[str] = []  # each distinct one so far, as WKT
        self._plan = ""
        self._finish = weakref.finalize(self, _commit_and_close, self._file, self._frames)

    def begin_writing(self, simulation: "Simulation") -> None:
        if not self._file or self._plans:
            raise self.Exception(f"{self._path} has been written or closed; make a new writer")
        _check_room(self._file, SPARE + len(simulation.get_geometry().as_wkt()))
        fps = 1 / simulation.delta_time() / self._every
        packing = {"compression": "gzip", "compression_opts": self._level, "shuffle": True}
        rows = _add_dataset(self._file, "trajectory", ROW, CHUNK, packing if self._level else {})
        rows.attrs.update(
            fps=fps,
            column_units=json.dumps({name: field[1] for name, field in FIELDS.items()}),
            column_descriptions=json.dumps({name: field[2] for name, field in FIELDS.items()}),
        )
        self._plan = simulation.get_geometry().as_wkt()
        self._plans.append(self._plan)
        self._file.attrs.update(
            schema_version=1,
            producer="swarmcore, with the API of JuPedSim",
            producer_version=__version__,
            created=datetime.datetime.now(datetime.UTC).isoformat(),
            dt=simulation.delta_time(),
            every_nth_frame=self._every,
            fps=fps,
            wkt_geometry=self._plan,
        )
        self._note_geometry(simulation.get_geometry(), 0)

    def write_iteration_state(self, simulation: "Simulation") -> None:
        if not (self._file and self._plans):
            raise self.Exception(
                f"{self._path} is not open; write between begin_writing() and close()"
            )
        frame, between = divmod(simulation.iteration_count(), self._every)
        if not between:
            if simulation.get_geometry() is not self._geometry:
                self._note_geometry(simulation.get_geometry(), frame)
            if simulation.agent_count():
                ids, x, y, east, north = map(simulation.store.column, trajectories.COLUMNS)
                rows = np.zeros(len(ids), ROW)
                rows["frame"], rows["id"], rows["x"], rows["y"] = frame, ids, x, y
                rows["ox"], rows["oy"] = trajectories.orientations(east, north)
                self._frames.append(rows)
            self._writes += 1
        due = not between and self._writes % self._commit_every == 0
        if self._frames and (due or not simulation.agent_count()):
            _commit(self._file, self._frames)

    def _note_geometry(self, geometry: "Geometry", frame: int) -> None:
        """Widen the bounds. From the first change on, also list the plans and when each began."""
        import h5py

        file, plan, self._geometry = self._file, geometry.as_wkt(), geometry
        bounds = zip(trajectories.BOUNDS.items(), geometry.polygon.bounds, strict=True)
        for (key, outermost), bound in bounds:
            file.attrs[key] = outermost(bound, float(file.attrs.get(key, bound)))
        if plan == self._plan:
            return
        if "geometry" not in file:
            _add_dataset(file, "geometry/wkt", h5py.string_dtype(), 8, {})
            _add_dataset(file, "geometry/hash", "<i8", 8, {})
            _add_dataset(file, "frame_geometry", CHANGE, 64, {})
        self._plan = plan
        if plan not in self._plans:
            self._plans.append(plan)
        for each in self._plans[len(file["geometry/wkt"]) :]:
            _append(file["geometry/wkt"], [each])
            _append(file["geometry/hash"], [_hash_of(each)])
        _append(file["frame_geometry"], np.array([(frame, _hash_of(plan))], CHANGE))

    def every_nth_frame(self) -> int:
        return self._every

    def close(self) -> None:
        self._finish()


def _holds_something_else(path: str | os.PathLike[str]) -> bool:
    import h5py

    if not (os.path.isfile(path) and os.path.getsize(path)):
        return False
    if not h5py.is_hdf5(path):
        return True
    with h5py.File(path, "r") as file:
        return "trajectory" not in file and bool(len(file) or len(file.attrs))


def _hash_of(plan: str) -> int:
    return int.from_bytes(hashlib.blake2b(plan.encode(), digest_size=8).digest(), signed=True)


def _add_dataset(file: Any, name: str, kind: Any, chunk: int, options: dict[str, Any]) -> Any:
    return file.create_dataset(name, (0,), kind, maxshape=(None,), chunks=(chunk,), **options)


def _append(dataset: Any, rows: Any) -> None:
    dataset.resize((len(dataset) + len(rows),))
    dataset[-len(rows) :] = rows


def _check_room(file: Any, size: int) -> None:
    """HDF5 damages its file when a write fails, and may crash. So try with zeros first."""
    path = file.filename
    if not os.path.isfile(path) and os.path.exists(path):  # such as /dev/null
        return
    try:
        descriptor = file.id.get_vfd_handle()
        start = end = os.fstat(descriptor).st_size
        try:
            while end < start + size:
                end += os.pwrite(descriptor, bytes(start + size - end), end)
        finally:
            os.ftruncate(descriptor, start)
    except OSError as error:
        file.close()
        raise TrajectoryWriter.Exception(
            f"cannot write to {path}: {error.strerror}; it has the frames up to the last commit. "
            "Give a place with room"
        ) from error


def _commit(file: Any, frames: list[NDArray[Any]]) -> None:
    if frames:
        _check_room(file, SPARE + (CHUNK + sum(map(len, frames))) * ROW.itemsize)
        _append(file["trajectory"], np.concatenate(frames))
        frames.clear()
    file.flush()


def _commit_and_close(file: Any, frames: list[NDArray[Any]]) -> None:
    if file:  # a full disk has closed it
        with file:
            _commit(file, frames)
