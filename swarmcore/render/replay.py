"""Any frame of a recording as a canvas, painted by its own world where that can be done."""

import contextlib
import functools
import math
import numbers
import os
from collections import Counter
from collections.abc import Iterator
from pathlib import Path
from types import SimpleNamespace
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from swarmcore.canvas import PALETTE, Bounds, Canvas
from swarmcore.canvas.coloring import Scale
from swarmcore.kernel.errors import InputError
from swarmcore.kernel.events import EventQueue
from swarmcore.kernel.pool import Pool
from swarmcore.kernel.random import Random
from swarmcore.model.agents.attributes import attributes_of
from swarmcore.model.agents.me import Stock
from swarmcore.model.cells.node_labels import present_ids
from swarmcore.model.context import context_of
from swarmcore.model.event_log import ANNOUNCEMENTS, PLANS
from swarmcore.model.links import Links
from swarmcore.model.painting import categories, graph_layout
from swarmcore.model.painting.links import MOST_LINKS
from swarmcore.model.painting.panels import project
from swarmcore.model.painting.picture import paint
from swarmcore.model.painting.seating import seats_by_place
from swarmcore.model.snapshot import stored_params
from swarmcore.model.world import World
from swarmcore.model.world_setup import bind, set_up
from swarmcore.render.replay_populations import (
    RecordedKinds,
    RecordedPopulation,
    RecordedRows,
    ReplayTransport,
    Table,
    row_of,
)
from swarmcore.render.replay_state import RecordedState
from swarmcore.runtime.registry import Registry
from swarmcore.storage.meanings import meanings_in
from swarmcore.storage.recording.column_types import one_value, places_in, types_in
from swarmcore.storage.recording.ending import ending_of, revision_of
from swarmcore.storage.recording.manifest import damaged
from swarmcore.storage.recording.reader import Moment, open_recording
from swarmcore.storage.recording.row_buffer import column_name, own_name

PARTS = ("field", "links", "stock")  # the kinds of table that are put back into a world's parts


class ReplayFrame(NamedTuple):
    number: int
    populations: dict[str, Table]
    fields: dict[str, NDArray[Any]]
    links: dict[str, Table]
    stocks: dict[str, dict[str, float]]


class Replay:
    """A recording's frames, by number from 0. One thread at a time may use it.

    `note` says what the latest picture lacks, or is None if it is what the run showed.
    """

    def __init__(self, path: str | os.PathLike[str], registry: Registry | None = None) -> None:
        self.revision = self._checked = revision_of(Path(path))
        self._recording = recording = open_recording(path)
        self.manifest = recording.manifest
        self.name, self.seed = str(recording.manifest.get("world")), recording.manifest.get("seed")
        self.meanings = meanings_in(recording.manifest, path)
        self.metrics = recording.table("metrics")
        self.steps, self.times = self.metrics.pop("step"), self.metrics.pop("time")
        if not len(self.times):
            raise InputError(f"{path} has no frame yet; open it once its run has written one")
        #: "ended", "stopped", "failed", "killed" or "writing", when it was opened.
        self.ending = ending_of(recording.path, self.manifest, len(self.times))
        #: The populations, columns, fields, links and stocks that the world has and this lacks.
        self.unrecorded: list[str] = []
        self._unpainted: list[str] = []  # those of them that leave a gap in the picture
        self._state: RecordedState | None = None
        registry = registry or Registry.installed()
        self._kinds, self._latest = RecordedKinds(registry), ReplayFrame(-1, {}, {}, {}, {})
        self._layers: dict[str, tuple[Moment, Table]] = {}  # the latest read, by table
        self._rows: dict[str, RecordedRows] = {}
        self._painters: list[World] = []  # the best first
        self._bounds: Bounds | None = None
        self._network = _NetworkLayout()
        self._space_of = functools.lru_cache(4)(lambda first, plan: first.from_plan(plan))
        self.note: str | None = None
        for table in self._frame(0).populations.values():
            self._kinds.numbers(table)
        try:
            self._rebuild(registry)
        except Exception as error:  # the plugin is missing, or has changed
            self.note = f"plain markers, since the world cannot be set up: {error}"

    def _rebuild(self, registry: Registry) -> None:
        manifest, known = self._recording.manifest, registry.agent_names()
        cls, counts = registry.world(self.name), Counter[str]()
        for name, _, count in manifest["cast"] or ():
            counts[self._kinds.present_name(name)] += count
        cast = {name: count for name, count in counts.items() if name in known} or None
        exact = manifest.get("exact_params")
        stored = stored_params.from_text(exact) if exact else manifest["params"]
        params = stored_params.read(stored, manifest.get("module", ""), cls, registry)
        queue, random = EventQueue(manifest["resolution"]), Random(manifest["setup_seed"])
        world = set_up(
            cls, params, cast, queue, random, Pool(1), registry, [], None, ReplayTransport()
        )
        context, self._kinds.world = context_of(world), world
        if missing := manifest["populations"].keys() - context.populations.keys():
            raise InputError(f"it has no population {min(missing)!r}")
        state = RecordedState(self._recording, world)
        self._kinds.classes = {role.name: role.cls for role in context.cast}
        self._kinds.make_agent = state.agent
        for name, population in context.populations.items():
            if (kept := manifest["populations"].get(name)) is None:
                self._unpainted.append(f"the population {name}")
            elif lacking := [each for each in population.table() if each not in kept]:
                self.unrecorded.append(f"{', '.join(lacking)} of {name}")
        self._rows = {
            n: RecordedPopulation.take_over(p, self._kinds) for n, p in context.populations.items()
        }
        # A part that was not recorded must not be painted as setup() left it.
        recorded = {t["source"] for t in manifest["tables"].values() if t["kind"] in PARTS}
        for name, part in list(context.parts.items()):
            if (name in context.fields or isinstance(part, Links | Stock)) and name not in recorded:
                what = "field" if name in context.fields else "stock"
                what = "links" if isinstance(part, Links) else what
                self._unpainted.append(f"the {what} {name}")
                del context.parts[name]
                context.fields.pop(name, None)
                for attribute in [k for k, value in attributes_of(world).items() if value is part]:
                    delattr(world, attribute)
        self.unrecorded[:0] = self._unpainted
        state.watch()
        self._state, self._painters = state, [world, bind(World(), context, params)]

    @property
    def world(self) -> World | None:
        """The recording's world as `setup()` left it, or None if it cannot be set up."""
        return self._painters[0] if self._painters else None

    def paint(self, k: int) -> Canvas:
        with self._unchanged():
            return self._paint(self._frame(k))

    def _paint(self, frame: ReplayFrame) -> Canvas:
        notes, canvas = [], None
        for world in self._painters:
            try:
                self._enter(world, frame)
                canvas = paint(world)
            except Exception as error:  # whatever a world's code does when it lacks something
                notes.append(f"the world's own picture needs more than was recorded: {error}")
            else:
                break
        if self._state is not None:
            lacking = ", ".join([*self._unpainted, *(values := self._state.missing())])
            if values and self.manifest.get("picture", ()) is None:
                lacking += "; add `picture` to the recorded columns to keep such attributes"
            gaps = [f"the picture may differ from the run's, since the recording lacks {lacking}"]
            self.note = "; ".join(notes[:1] + (gaps if lacking else [])) or None
        return canvas or self._plain(frame)

    @contextlib.contextmanager
    def _unchanged(self) -> Iterator[None]:
        """Refuse what was read inside, if it may be another run's. Further frames do no harm."""
        try:
            yield
        finally:
            path = self._recording.path
            if (revision := revision_of(path)) != self._checked:
                if not self._is_continued():
                    raise InputError(
                        f"the recording {path} has been replaced or cut since it was opened; "
                        "open it again"
                    ) from None
                self._checked = revision

    def _is_continued(self) -> bool:
        try:
            now = open_recording(self._recording.path)
            times = now.times[: len(self.times)]
        except InputError:
            return False
        return now.manifest["id"] == self.manifest["id"] and np.array_equal(times, self.times)

    def said(self, k: int, most: int | None = None) -> list[str]:
        """The announcements up to a frame, or the last `most` of them."""
        with self._unchanged():
            times, texts = self._announcements
        end = int(np.searchsorted(times, self.times[k], "right"))
        return list(map(str, texts[0 if most is None else max(end - most, 0) : end]))

    @functools.cached_property
    def _announcements(self) -> tuple[Any, Any]:
        table = (
            self._recording.table(ANNOUNCEMENTS) if ANNOUNCEMENTS in self._recording.tables else {}
        )
        return (table["time"], table["text"]) if "text" in table else ([], [])

    def inspect(self, k: int, id: int) -> dict[str, Any] | None:
        """An agent's `population` and recorded columns, or None if it is not in the frame."""
        with self._unchanged():
            frame = self._frame(k)
        for name, table in frame.populations.items():
            if (row := row_of(table, id)) is not None:
                found = {column: values.item(row) for column, values in table.items()}
                for own, entry in types_in(self._recording.manifest, name).items():
                    if (column := column_name(own)) in found:
                        found[column] = one_value(entry, found[column])
                if "kind" in found:
                    found["kind"] = self._kinds.present_name(str(found["kind"]))
                return {"population": name} | found
        return None

    def references(self, population: str) -> list[str]:
        """Its recorded columns that hold the ids of agents."""
        types = types_in(self._recording.manifest, population)
        return [column_name(name) for name, entry in types.items() if entry.get("reference")]

    def is_gone(self, k: int, id: int) -> bool:
        """Whether it is sure that a frame has no such agent: every population was recorded."""
        is_whole = self._recording.manifest.get("options", {}).get("columns") is None
        return is_whole and all(row_of(t, id) is None for t in self._frame(k).populations.values())

    def _frame(self, k: int) -> ReplayFrame:
        count = len(self.times)
        if not (isinstance(k, numbers.Integral) and -count <= k < count):
            raise InputError(f"frame is {k!r:.80}; give a whole number from 0 to {count - 1}")
        if (k := k % count) != self._latest.number:
            frame, recording = ReplayFrame(k, {}, {}, {}, {}), self._recording
            step, time = int(self.steps[k]), float(self.times[k])
            for name, entry in recording.manifest["tables"].items():
                if entry["kind"] == "links":
                    frame.links[entry["source"]] = self._links(name, step, time)
                if entry["kind"] not in ("population", "field", "stock"):
                    continue
                table = recording.table(name, step, time=time)
                del table["step"], table["time"]
                if entry["kind"] == "stock":
                    frame.stocks[entry["source"]] = {
                        own_name(key): value for key, v in table.items() for value in v.tolist()
                    }
                    continue
                if (needed := "value" if entry["kind"] == "field" else "id") not in table:
                    raise damaged(recording.path, f"the table {name!r} has no {needed}")
                if entry["kind"] == "field":
                    frame.fields[entry["source"]] = table["value"]
                else:
                    frame.populations[entry["source"]] = table
            self._latest = frame
        return self._latest

    def _links(self, name: str, step: int, time: float) -> Table:
        """A layer is read again only where it has changed."""
        recording = self._recording
        if not (written := recording.links_written(name, step, time)):
            raise damaged(recording.path, f"the links {name!r} lack step {step}")
        _, as_of = written[-1]
        if name not in self._layers or self._layers[name][0] != as_of:
            table = recording.table(name, as_of[0], ["source", "target", "weight"], time=as_of[1])
            self._layers[name] = as_of, table
        return self._layers[name][1]

    def _enter(self, world: World, frame: ReplayFrame) -> None:
        context: Any = context_of(world)
        context.steps = int(self.steps[frame.number])
        context.queue = SimpleNamespace(now=float(self.times[frame.number]))
        manifest = self._recording.manifest
        if self._state is not None:
            self._state.enter(context.queue.now)
        for name, rows in self._rows.items():
            space, adapter = rows.index.space, rows.index.adapter
            agents, ids = frame.populations.get(name), present_ids(space, manifest, warn=False)
            if ids is not None and agents and "location_id" in agents:
                agents = {**agents, "location_id": ids[agents["location_id"]]}
            rows.fill(agents, offer_all=type(world) is not World)
            adapter.new_plan = plan = self._plan_of(name, context.queue.now)
            adapter.space = space if plan is None else self._space_of(space, plan)
            context.populations[name].space = adapter.space
        for name, values in frame.fields.items():
            field = context.parts[name]
            if (ids := present_ids(field.space, manifest, warn=False)) is not None:
                values = values[np.argsort(ids)]
            field.values = values.reshape(field.values.shape)
        for name, table in frame.links.items():
            context.parts[name].shown = table
        for name, amounts in frame.stocks.items():
            context.parts[name].restore(amounts)

    @functools.cached_property
    def _plans(self) -> Table:
        recording = self._recording
        is_ours = PLANS in recording.tables and "plan" in (table := recording.table(PLANS))
        return table if is_ours and "population" in table else {}

    def _plan_of(self, population: str, time: float) -> str | None:
        """The latest floor plan that a population's space was given after the start."""
        if not (plans := self._plans):
            return None
        taken = plans["plan"][(plans["population"] == population) & (plans["time"] <= time)]
        return str(taken[-1]) if len(taken) else None

    def _plain(self, frame: ReplayFrame) -> Canvas:
        if self._bounds is None:  # one view for all frames
            ends = [self._frame(k) for k in (0, len(self.times) // 2, -1)]
            self._bounds = _around([_places(each, None) for each in ends])
        left, bottom, right, top = self._bounds
        canvas, tables = Canvas(), frame.populations.values()
        canvas.view(self._bounds)
        canvas.polygons([(left, bottom), (right, bottom), (right, top), (left, top)], "floor")
        if len(points := _places(frame, self._network)):
            index = np.concatenate([self._kinds.numbers(table) for table in tables])
            colors = {kind.name: PALETTE[kind.number % len(PALETTE)] for kind in self._kinds.kinds}
            width, height = right - left, top - bottom
            size = min(0.5 * math.sqrt(width * height / len(points)), max(width, height) / 55)
            ids = np.concatenate([table["id"] for table in tables])
            on_cells = [np.full(len(table["id"]), "location_id" in table) for table in tables]
            seats = seats_by_place(points, ids, np.concatenate(on_cells), min(1.0, 2 * size))
            points, sizes = np.column_stack(seats.points), seats.fit(np.full(len(ids), size))
            mark = functools.partial(canvas.markers, rarest_on_top=True)
            for layer in frame.links.values():
                if 0 < len(layer["source"]) <= MOST_LINKS:
                    canvas.lines(points[_edges(ids, layer)], "faint")
            if not (colored := self._by_category(frame)):
                mark(points, sizes, index, ids=ids, categories=colors)
                return canvas
            limits = np.cumsum([len(table["id"]) for table in tables])
            for (name, table), end in zip(frame.populations.items(), limits, strict=True):
                rows = slice(end - len(table["id"]), end)
                shades, scale = colored.get(name) or self._by_kind(index[rows], colors)
                if len(shades):
                    mark(points[rows], sizes[rows], shades, ids=ids[rows], **scale)
        return canvas

    @staticmethod
    def _by_kind(numbers: NDArray[Any], colors: dict[str, str]) -> tuple[NDArray[Any], Scale]:
        present, places = np.unique(numbers, return_inverse=True)
        return places, Scale(categories=dict(list(colors.items())[k] for k in present))

    def _by_category(self, frame: ReplayFrame) -> dict[str, tuple[NDArray[Any], Scale]]:
        """The colours of the populations with visible categories, as their world's default."""
        sizes, chosen = dict.fromkeys(frame.populations, 0), {}
        for name, table in frame.populations.items():
            for column, entry in types_in(self._recording.manifest, name).items():
                names = entry.get("categories", ())
                fits = 0 < len(names) <= categories.MOST and column_name(column) in table
                if entry.get("visible") and fits and name not in chosen:
                    sizes[name], chosen[name] = len(names), (column, names)
        colored, skips = {}, categories.default_skips(sizes)
        for name, (column, names) in chosen.items():
            values = frame.populations[name][column_name(column)]
            with contextlib.suppress(InputError):  # frames from before its type changed
                colored[name] = (
                    places_in({each: k for k, each in enumerate(names)}, values, column),
                    Scale(
                        categories=categories.colors_for(map(str, names), {}, skips[name]),
                        label=column if len(sizes) == 1 else f"{name}: {column}",
                    ),
                )
        return colored


def _edges(ids: NDArray[Any], layer: Table) -> NDArray[np.intp]:
    """The links that have both ends among these ids, as pairs of places in `ids`."""
    ends, order = np.column_stack([layer["source"], layer["target"]]), np.argsort(ids)
    return order[np.searchsorted(ids[order], ends[np.isin(ends, ids).all(axis=1)])]


class _NetworkLayout:
    """Places for linked agents that have no coordinates, within a square of side 1."""

    def __init__(self) -> None:
        self.ids, self._edges = np.empty(0, np.int64), np.empty((0, 2), np.intp)
        self._places = np.empty(0, complex)

    def places(self, frame: ReplayFrame) -> graph_layout.Places:
        """The places of `ids`. They start from where they were, so that a film does not jump."""
        tables = [t for t in frame.populations.values() if not _is_placed(t)]
        ids = np.sort(np.concatenate([table["id"] for table in tables]))
        shown = [layer for layer in frame.links.values() if len(layer["source"]) <= MOST_LINKS]
        edges = np.concatenate([self._edges[:0], *(_edges(ids, layer) for layer in shown)])
        if not (np.array_equal(ids, self.ids) and 0 < len(edges) <= 2 * len(self._edges)):
            self._places = graph_layout.lay_out(len(ids), edges)
        elif not np.array_equal(edges, self._edges):
            self._places = graph_layout.relax(self._places, edges, 6, 0.7)
        self.ids, self._edges = ids, edges
        x, y = self._places.real, self._places.imag
        middle = complex(x.min() + x.max(), y.min() + y.max()) / 2
        return np.asarray((self._places - middle) / (max(np.ptp(x), np.ptp(y)) or 1))


def _is_placed(table: Table) -> bool:
    return "x" in table and "y" in table


def _places(frame: ReplayFrame, network: _NetworkLayout | None) -> NDArray[np.float64]:
    """Those with no coordinates stand in rows, unless there are links.

    Without a `network`, the corners of its square stand for them.
    """
    found = [np.empty((0, 2))]
    for table in frame.populations.values():
        if _is_placed(table):
            found.append(np.column_stack(project(*(table[a] for a in "xyz" if a in table))))
            continue
        if not (frame.links and len(table["id"])):
            places = graph_layout.rows(len(table["id"]))
        elif network is None:
            places = np.array([-0.5 - 0.5j, 0.5 + 0.5j])
        else:
            places = network.places(frame)[np.searchsorted(network.ids, table["id"])]
        found.append(np.column_stack([places.real, places.imag]))
    return np.concatenate(found)


def _around(clouds: list[NDArray[np.float64]]) -> Bounds:
    points = np.concatenate(clouds)
    points = points[np.isfinite(points).all(axis=1)]
    if not len(points):
        return 0, 0, 1, 1
    margin = 0.03 * np.ptp(points, axis=0).max() or 1
    (left, bottom), (right, top) = points.min(axis=0) - margin, points.max(axis=0) + margin
    return float(left), float(bottom), float(right), float(top)
