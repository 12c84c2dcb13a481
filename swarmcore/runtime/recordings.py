"""The recordings of one simulation: starting them, marking them in checkpoints, and going on."""

import contextlib
import os
import platform
import uuid
import weakref
from collections.abc import Iterable
from importlib import metadata
from pathlib import Path
from typing import TYPE_CHECKING, Any

from swarmcore.kernel.errors import InputError, StateError
from swarmcore.kernel.version import __version__
from swarmcore.model.event_log import PLANS
from swarmcore.model.population.core import core_of
from swarmcore.model.snapshot.codec import digest_of
from swarmcore.runtime.loop import Watch
from swarmcore.runtime.registry import Registry
from swarmcore.storage.recording.live import Handle, History, LiveRecording, make_way, writing
from swarmcore.storage.recording.recorder import Recorder
from swarmcore.storage.recording.selection import Selection, column_list

if TYPE_CHECKING:
    from swarmcore.runtime.simulation import Simulation

DEFAULT_FRAMES = 100  # up to its default end, for a world without steps
Bookmark = dict[str, Any]  # what a checkpoint keeps of a recording


class Recordings:
    """Belongs to one world of a simulation, and is used by the thread that owns it."""

    def __init__(self) -> None:
        self._handles: list[Handle] = []
        self._live: dict[LiveRecording, tuple[Bookmark, Watch]] = {}
        #: From the checkpoint that was loaded, until the simulation moves on.
        self.bookmarks: list[Bookmark] = []

    def start(
        self,
        sim: "Simulation",
        path: Path | None,
        every: int | None,
        interval: float | None,
        columns: str | Iterable[str] | None,
        overwrite: bool,
    ) -> History | LiveRecording:
        sim._loop.check_whole()
        if sim._runner.in_event or sim._runner.closed:
            raise StateError("a recording cannot start during an event, or after close()")
        options = {"every": every, "interval": interval, "columns": column_list(columns)}
        if path is None:
            if columns is not None:
                raise InputError("a history in memory has only metrics; give a path for columns")
            history = History(Selection(sim._world, []), sim._runner.call)
            self._attach(sim, history, _watch(sim, history._frame, options), True)
            return history
        with writing(path):
            return self._start_live(sim, path, options, overwrite)

    def _start_live(
        self, sim: "Simulation", path: Path, options: dict[str, Any], overwrite: bool
    ) -> LiveRecording:
        cls = recorder_for(path, sim.registry)
        path = path.resolve()  # the program may change its folder
        if any(live.path == path for live in self._live):
            raise InputError(f"{path} is being recorded already; close that, or give another name")
        first = sim._ranks.first  # the only rank that touches files
        found = first(lambda: cls.id_at(path) if self.bookmarks and path.exists() else None)
        ours = next((each for each in self.bookmarks if each["id"] == found), None)
        bookmark = ours if ours and _is_unchanged(sim, ours) else None
        if bookmark is not None:
            options = _same_options(path, options, bookmark["options"])
        timing = _watch(sim, id, options)  # a bad one is refused before any file is touched
        options |= {"every": timing.every, "interval": timing.interval}
        selection = Selection(sim._world, options["columns"])
        manifest = _manifest(sim, selection, options)
        if bookmark is None:
            hint = ", which a run with another seed or parameters cannot continue" if ours else ""
            first(lambda: make_way(cls, path, overwrite, hint))
            first(lambda: path.parent.mkdir(parents=True, exist_ok=True))
        else:
            manifest["id"] = bookmark["id"]
        with sim._ranks.together("starting a recording"), writing(path):
            writer = Recorder if sim.rank else cls
            mark = () if bookmark is None else (bookmark["mark"],)
            recorder = writer(path, manifest, *mark)
        if bookmark is not None:
            self.bookmarks.remove(bookmark)
        live = LiveRecording(recorder, path, selection, sim._runner.call, sim._queue, sim._ranks)
        watch = _watch(sim, live._frame, options)
        if bookmark is not None:
            watch.seen = bookmark["seen"]
        self._live[live] = {"id": manifest["id"], "path": str(path), "options": options}, watch
        event_log, undo = sim._context.event_log, live._undo
        undo.callback(self._live.pop, live)
        undo.callback(weakref.finalize(sim, live._abandoned).detach)  # it also runs at exit
        for items, item in ((event_log.sinks, live._row), (sim._loop.chores, live._tend)):
            items.append(item)  # type: ignore[arg-type]
            undo.callback(items.remove, item)  # type: ignore[arg-type]
        for row in event_log.early or ():
            live._row(*row)
        for population in sim._context.populations.values():
            if (plan := core_of(population).adapter.new_plan) and event_log.early is None:
                live._row(PLANS, sim.steps, sim.now, {"population": population.name, "plan": plan})
        self._attach(sim, live, watch, bookmark is None)
        return live

    def _attach(
        self, sim: "Simulation", handle: History | LiveRecording, watch: Watch, new: bool
    ) -> None:
        self._handles.append(handle)
        handle._undo.callback(self._handles.remove, handle)
        handle._undo.callback(sim._loop.watch(watch))
        if new and not sim._loop.owes(watch):
            try:
                handle._frame()
            except BaseException:
                handle.close()
                raise

    def flush(self) -> None:
        with contextlib.ExitStack() as stack:  # one that fails must not cost the others' rows
            for live in self._live:
                stack.callback(live._flush)

    def close(self) -> None:
        with contextlib.ExitStack() as stack:
            for handle in self._handles:
                stack.callback(handle.close)

    def mark(self, sim: "Simulation", checkpoint: Path) -> list[Bookmark]:
        """Flush, and say how far each recording has come."""
        self.flush()
        run = {"seed": sim.seed, "params": _fingerprint(sim)}
        bookmarks = self.bookmarks + [
            bookmark | run | {"seen": watch.seen, "mark": live._mark}
            for live, (bookmark, watch) in self._live.items()
        ]
        folder = checkpoint.resolve().parent
        return [each | {"nearby": os.path.relpath(each["path"], folder)} for each in bookmarks]

    def read(self, header: dict[str, Any]) -> None:
        types = {"id": str, "path": str, "nearby": str, "params": str, "seed": int, "seen": int}
        self.bookmarks = list(header.get("recordings", ()))
        for each in self.bookmarks:
            if not (
                all(isinstance(each[key], kind) for key, kind in types.items())
                and each["options"].keys() == {"every", "interval", "columns"}
                and "mark" in each
            ):
                raise TypeError(f"a recording's mark is {each!r:.60}")

    def locate(self, checkpoint: Path, registry: Registry) -> None:
        """Prefer a recording that was moved or copied along with its checkpoint."""
        for each in self.bookmarks:
            nearby = checkpoint.resolve().parent / each["nearby"]
            if _is_at(nearby, each, registry):
                each["path"] = str(nearby.resolve())

    def unfinished(self, sim: "Simulation") -> list[Path]:
        """The recordings of the loaded checkpoint that this simulation can continue."""
        ours = [(Path(each["path"]), each) for each in self.bookmarks if _is_unchanged(sim, each)]
        return sim._ranks.first(lambda: [p for p, each in ours if _is_at(p, each, sim.registry)])


def recorder_for(path: Path, registry: Registry) -> type[Recorder]:
    if cls := registry.recorder(path.suffix):
        return cls
    from swarmcore.storage.recording.folder import FolderRecorder  # which loads pyarrow

    return FolderRecorder


def _is_at(path: Path, bookmark: Bookmark, registry: Registry) -> bool:
    return path.exists() and recorder_for(path, registry).id_at(path) == bookmark["id"]


def _fingerprint(sim: "Simulation") -> str:
    return digest_of(sim.params.model_dump(mode="json"))


def _is_unchanged(sim: "Simulation", bookmark: Bookmark) -> bool:
    return (bookmark["seed"], bookmark["params"]) == (sim.seed, _fingerprint(sim))


def _same_options(path: Path, given: dict[str, Any], kept: dict[str, Any]) -> dict[str, Any]:
    for name, value in given.items():
        if value is not None and value != kept[name]:
            raise InputError(
                f"{path} was recorded with {name}={kept[name]!r}, not {value!r}; leave the "
                "option out to continue it, or record to another place"
            )
    return dict(kept)


def _watch(sim: "Simulation", call: Any, options: dict[str, Any]) -> Watch:
    every, interval, resolution = options["every"], options["interval"], sim._queue.clock.resolution
    if sim._context.step_event is None and interval is None:
        if every not in (None, 1):
            raise InputError("this simulation has no steps; record it at an `interval` of time")
        end = sim._world.default_until
        usable = end is not None and 0 < end < float("inf")
        every, interval = None, max(end / DEFAULT_FRAMES if end and usable else 1.0, resolution)
    return sim._loop.new_watch(call, every, interval)


def _manifest(sim: "Simulation", selection: Selection, options: dict[str, Any]) -> dict[str, Any]:
    origin = sim._origin()
    versions = {"swarmcore": __version__, "python": platform.python_version()}
    for package in filter(None, ["numpy", "pyarrow", origin["package"]]):
        with contextlib.suppress(metadata.PackageNotFoundError):
            versions[package] = metadata.version(package)
    start = {"step": origin.pop("steps"), "time": origin.pop("time")}
    return {
        "id": uuid.uuid4().hex,
        **origin,
        "setup_seed": sim._parts.setup_seed,
        "params": sim.params.model_dump(mode="json"),
        "agents": {role.name: count for role, count in sim._context.cast.items()},
        "resolution": sim._queue.clock.resolution,
        "start": start,
        "versions": versions,
        "options": options,
        "populations": selection.populations,
        "fields": {name: list(field.values.shape) for name, field in selection.fields.items()},
        "links": list(selection.links),
        "stocks": list(selection.stocks),
    }
