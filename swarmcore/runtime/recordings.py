"""The recordings of one simulation: starting them, marking them in checkpoints, and going on."""

import contextlib
import math
import os
import uuid
import weakref
from collections.abc import Callable, Iterable
from pathlib import Path
from typing import Any

from swarmcore.kernel.errors import InputError, StateError
from swarmcore.kernel.version import versions
from swarmcore.model.cells.node_labels import numbering_mark
from swarmcore.model.context import context_of
from swarmcore.model.event_log import PLANS
from swarmcore.model.population.core import core_of
from swarmcore.model.snapshot import stored_params
from swarmcore.model.snapshot.digest import digest_of
from swarmcore.model.world import World
from swarmcore.runtime.builder import WorldBuilder
from swarmcore.runtime.loop import Loop, Observer, add_removable
from swarmcore.runtime.registry import Registry
from swarmcore.runtime.thread_owner import ThreadOwner
from swarmcore.storage.meanings import meanings_of
from swarmcore.storage.recording.live import Feed, History, LiveRecording, writing
from swarmcore.storage.recording.place import claiming_place, clear_path, refuse_to_cut
from swarmcore.storage.recording.recorder import Recorder
from swarmcore.storage.recording.row_buffer import RowBuffer
from swarmcore.storage.recording.selection import Selection, column_list

DEFAULT_FRAMES = 100  # up to its default end, for a world without steps
Bookmark = dict[str, Any]  # what a checkpoint keeps of a recording


class Recordings:
    """Belongs to one world of a simulation, and is used by the thread that owns it."""

    def __init__(self, builder: WorldBuilder, world: World, loop: Loop, owner: ThreadOwner) -> None:
        self._builder, self._world, self._loop, self._owner = builder, world, loop, owner
        self._context, self._ranks = context_of(world), builder.ranks
        self._open: list[contextlib.ExitStack] = []  # each closes one recording or history
        self._feeds: dict[Feed, tuple[Bookmark, Observer]] = {}
        #: From the checkpoint that was loaded, until the simulation moves on.
        self.bookmarks: list[Bookmark] = []

    def start(
        self,
        path: Path | None,
        every: int | None,
        interval: float | None,
        columns: str | Iterable[str] | None,
        overwrite: bool,
    ) -> History | LiveRecording:
        self._loop.check_whole()
        if self._owner.in_event or self._owner.closed:
            raise StateError("a recording cannot start during an event, or after close()")
        options = {"every": every, "interval": interval, "columns": column_list(columns)}
        if path is not None:
            with writing(path), contextlib.ExitStack() as claim:
                return self._start_on_disk(path, options, overwrite, claim)
        if columns is not None:
            raise InputError("a history in memory has only metrics; give a path for columns")
        rows, context, world = RowBuffer("metrics"), self._context, self._world
        undo = contextlib.ExitStack()

        def add_frame(subject: object) -> None:
            metrics = context.event_log.plain("metrics", world.metrics())
            rows.add(context.steps, context.queue.now, metrics)

        self._attach(undo, self._observer(add_frame, options), is_new=True)
        return History(undo, self._owner.call, rows)

    def _start_on_disk(
        self, path: Path, options: dict[str, Any], overwrite: bool, claim: contextlib.ExitStack
    ) -> LiveRecording:
        cls = recorder_for(path, self._builder.registry)
        path = path.resolve()  # the program may change its folder
        if any(feed.path == path for feed in self._feeds):
            raise InputError(f"{path} is being recorded already; close that, or give another name")
        first = self._ranks.first  # the only rank that touches files
        found = first(lambda: cls.id_at(path) if self.bookmarks and path.exists() else None)
        ours = next((each for each in self.bookmarks if each["id"] == found), None)
        bookmark = ours if ours and self._is_unchanged(ours) else None
        if bookmark is not None:
            options = _same_options(path, options, bookmark["options"])
        timing = self._observer(id, options)  # a bad one is refused before any file is touched
        options |= {"every": timing.every, "interval": timing.interval}
        selection = Selection(self._world, options["columns"])
        manifest = self._manifest(selection, options)
        first(lambda: claim.enter_context(claiming_place(cls, path)))
        if bookmark is None:
            first(lambda: clear_path(cls, path, overwrite, self._why_not(ours) if ours else ""))
        else:
            if not overwrite:
                first(lambda: refuse_to_cut(cls, path, bookmark["mark"]))
            manifest["id"] = bookmark["id"]
        with self._ranks.together("starting a recording"), writing(path):
            mark = () if bookmark is None else (bookmark["mark"],)
            recorder = (Recorder if self._ranks.rank else cls)(path, manifest, *mark)
        feed, undo = Feed(recorder, path, selection, self._builder.queue), contextlib.ExitStack()
        live = LiveRecording(undo, self._owner.call, feed, self._ranks)
        observer = self._observer(feed.add_frame, options)
        observer.sees_end = self._world.records_end and feed.picture is not None
        if bookmark is not None:
            self.bookmarks.remove(bookmark)
            observer.seen = bookmark["seen"]
            if feed.picture is not None:
                feed.picture.mark |= bookmark.get("picture", {})
        self._feeds[feed] = {"id": manifest["id"], "path": str(path), "options": options}, observer
        undo.enter_context(claim.pop_all())
        loop = self._loop  # not `self`, which the finalizer below would then keep alive
        undo.callback(lambda: feed.close(loop.failure, loop.was_stopped))
        undo.callback(self._feeds.pop, feed)
        undo.callback(weakref.finalize(self, _close_abandoned, live, os.getpid()).detach)
        undo.callback(add_removable(self._context.event_log.sinks, feed.add_row))
        undo.callback(add_removable(self._loop.between_events, feed.flush_if_due))
        self._add_earlier_rows(feed)
        self._attach(undo, observer, is_new=bookmark is None)
        return live

    def _add_earlier_rows(self, feed: Feed) -> None:
        """What setup() logged or, once the run has begun, the floor plans that have changed."""
        context = self._context
        for row in context.event_log.early or ():
            feed.add_row(*row)
        for population in context.populations.values():
            if (plan := core_of(population).adapter.new_plan) and context.event_log.early is None:
                change = {"population": population.name, "plan": plan}
                feed.add_row(PLANS, context.steps, context.queue.now, change)

    def _observer(self, call: Callable[[Any], object], options: dict[str, Any]) -> Observer:
        every, interval = options["every"], options["interval"]
        if self._context.step_event is None and interval is None:
            if every not in (None, 1):
                raise InputError("this simulation has no steps; record it at an `interval` of time")
            end = self._world.default_until
            gap = end / DEFAULT_FRAMES if end is not None and 0 < end < math.inf else 1.0
            every, interval = None, max(gap, self._builder.queue.clock.resolution)
        return self._loop.new_observer(call, every, interval)

    def _manifest(self, selection: Selection, options: dict[str, Any]) -> dict[str, Any]:
        origin = self._builder.origin(self._world)
        params, cls = self._builder.params, self._builder.cls
        start = {"step": origin.pop("steps"), "time": origin.pop("time")}
        return {
            "id": uuid.uuid4().hex,
            **origin,
            "setup_seed": self._builder.setup_seed,
            "params": stored_params.readable(params),
            "exact_params": stored_params.as_text(params, cls.Params, self._builder.registry),
            "module": cls.__module__,
            "agents": {role.name: count for role, count in self._context.cast.items()},
            "resolution": self._builder.queue.clock.resolution,
            "start": start,
            "versions": versions(origin["package"]),
            "options": options,
            "populations": selection.populations,
            **({"column_types": types} if (types := selection.column_types()) else {}),
            "fields": {name: list(field.values.shape) for name, field in selection.fields.items()},
            "links": list(selection.links),
            "stocks": list(selection.stocks),
            **meanings_of(self._world).as_entry(),
            "picture": selection.picture and sorted(selection.picture.names),
            **self._numbering(),
        }

    def _numbering(self) -> dict[str, bool]:
        return numbering_mark(*(adapter.space for adapter in self._context.adapters))

    def _attach(self, undo: contextlib.ExitStack, observer: Observer, is_new: bool) -> None:
        """Subscribe the observer. A new one gets a frame now, unless the loop is about to."""
        undo.callback(add_removable(self._open, undo))
        undo.callback(self._loop.subscribe(observer))
        if is_new and not self._loop.is_due(observer):
            observer.called_at = self._builder.queue.clock.tick
            try:
                observer.call(None)
            except BaseException:
                undo.close()
                raise

    def flush(self) -> None:
        with contextlib.ExitStack() as stack:  # one that fails must not cost the others' rows
            for feed in self._feeds:
                stack.callback(feed.flush)

    def close(self) -> None:
        with contextlib.ExitStack() as stack:
            for undo in self._open:
                stack.callback(self._owner.call, undo.close)

    def _run(self) -> dict[str, Any]:
        """What a run must share with a recording to continue it."""
        params = stored_params.readable(self._builder.params)
        return {"seed": self._builder.random.seed, "params": digest_of(params), **self._numbering()}

    def _is_unchanged(self, bookmark: Bookmark) -> bool:
        return self._run().items() <= bookmark.items()

    def _why_not(self, bookmark: Bookmark) -> str:
        """Why this run cannot continue a recording, as the end of a sentence about that."""
        if not self._numbering().items() <= bookmark.items():
            return ", whose ids of nodes differ from this version's"
        return ", which a run with another seed or parameters cannot continue"

    def mark(self, checkpoint: Path) -> list[Bookmark]:
        """Flush, and say how far each recording has come."""
        self.flush()
        bookmarks: list[Bookmark] = self.bookmarks + [
            bookmark
            | self._run()
            | {"seen": observer.seen, "mark": feed.mark}
            | {"picture": dict(feed.picture.mark) if feed.picture else {}}
            for feed, (bookmark, observer) in self._feeds.items()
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
                and all(v is None or len(v) == 3 for v in each.get("picture", {}).values())
            ):
                raise TypeError(f"a recording's mark is {each!r:.60}")

    def locate(self, checkpoint: Path) -> None:
        """Prefer a recording that was moved or copied along with its checkpoint."""
        for each in self.bookmarks:
            nearby = checkpoint.resolve().parent / each["nearby"]
            if self._is_at(nearby, each):
                each["path"] = str(nearby.resolve())

    def left_alone(self) -> list[tuple[str, str]]:
        """The recordings of the loaded checkpoint that this simulation cannot continue, and why."""
        others = [each for each in self.bookmarks if not self._is_unchanged(each)]
        return [(each["path"], self._why_not(each)) for each in others]

    def to_continue(self) -> list[Path]:
        """The other recordings of the loaded checkpoint, which must all be found."""
        ours = [each for each in self.bookmarks if self._is_unchanged(each)]
        return self._ranks.first(lambda: [self._found(each) for each in ours])

    def _found(self, bookmark: Bookmark) -> Path:
        path = Path(bookmark["path"])
        if not self._is_at(path, bookmark):
            what = "something else is there now" if path.exists() else "that is gone"
            raise InputError(
                f"the checkpoint's run was recording to {path}, but {what}; give --record "
                "(record=) the place to which it was moved, or a new one to record from here on, "
                "or go on without by --no-record (record=False)"
            )
        return path

    def _is_at(self, path: Path, bookmark: Bookmark) -> bool:
        registry = self._builder.registry
        return path.exists() and recorder_for(path, registry).id_at(path) == bookmark["id"]


def recorder_for(path: Path, registry: Registry) -> type[Recorder]:
    if cls := registry.recorder(path.suffix):
        return cls
    from swarmcore.storage.recording.folder import FolderRecorder  # which loads pyarrow

    return FolderRecorder


def _close_abandoned(live: LiveRecording, process: int) -> None:
    """Called when a simulation is dropped without `close()`, or Python exits."""
    if os.getpid() == process:  # a forked child must not write its parent's rows
        live.close()


def _same_options(path: Path, given: dict[str, Any], kept: dict[str, Any]) -> dict[str, Any]:
    for name, value in given.items():
        if value is not None and value != kept[name]:
            raise InputError(
                f"{path} was recorded with {name}={kept[name]!r}, not {value!r}; leave the "
                "option out to continue it, or record to another place"
            )
    return dict(kept)
