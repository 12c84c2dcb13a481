"""Choosing the columns to record, and copying them out of a world."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from swarmcore.kernel.errors import InputError, unknown
from swarmcore.model import distributed
from swarmcore.model.agents.codings import Coding
from swarmcore.model.agents.me import Stock
from swarmcore.model.context import context_of
from swarmcore.model.distributed import Distributed, on_first_rank
from swarmcore.model.event_log import plain_row
from swarmcore.model.links import Links
from swarmcore.model.population.core import core_of
from swarmcore.model.world import World
from swarmcore.storage.recording import column_types
from swarmcore.storage.recording.picture_log import PictureLog
from swarmcore.storage.recording.recorder import Columns, Frame


def column_list(columns: str | Iterable[str] | None) -> list[str] | None:
    if columns is None:
        return None
    if isinstance(columns, str):
        columns = [name.strip() for name in columns.split(",") if name.strip()]
    names = list(columns) if isinstance(columns, Iterable) else [columns]
    if not all(isinstance(name, str) for name in names):
        raise InputError(f"columns is {columns!r:.80}; give a list of names")
    return sorted(set(names))


@dataclass(frozen=True)
class Table:
    """The columns of a population, field or layer. On ranks, each still has its own entries."""

    kind: str
    source: str
    columns: dict[str, Any]
    codings: dict[str, Coding] = field(default_factory=dict)  # of the columns that hold codes
    types: dict[str, Any] = field(default_factory=dict)  # their entries in the manifest

    @property
    def rows(self) -> int:
        return int(next(iter(self.columns.values())).size)

    @property
    def is_large(self) -> bool:
        """Whether it is spread over ranks, and more than one of them should hold."""
        is_spread = all(isinstance(each, Distributed) for each in self.columns.values())
        return is_spread and self.rows > distributed.BLOCK

    def decoded(self, columns: Iterable[Any]) -> Columns:
        """Some of its rows as they are recorded, given their stored values in each column."""
        codings = self.codings
        return {
            name: column_types.to_values(codings[name], values) if name in codings else values
            for name, values in zip(self.columns, columns, strict=True)
        }

    def gathered(self) -> Columns:
        """All rows on the first rank, and none on the others."""
        return self.decoded(map(on_first_rank, self.columns.values()))


class Selection:
    """A name is a column, `population.column`, or a population, field, layer or stock.

    "picture" is whatever else painting reads. None is all.
    """

    def __init__(self, world: World, names: list[str] | None) -> None:
        self._world, self.ranks = world, context_of(world).engine.transport.ranks
        known = {"metrics", "picture"}
        self.populations: dict[str, list[str]] = {}
        for name, population in context_of(world).populations.items():
            ways = {c: {name, c, f"{name}.{c}"} for c in population.table()}
            known.update(*ways.values())
            if chosen := [c for c in ways if names is None or ways[c].intersection(names)]:
                self.populations[name] = list(dict.fromkeys(["id", *chosen]))
        parts = context_of(world).parts
        fields = context_of(world).fields
        known.update(fields, (n for n, part in parts.items() if isinstance(part, Links | Stock)))
        wanted = [(n, part) for n, part in parts.items() if names is None or n in names]
        self.fields = {n: fields[n] for n, _ in wanted if n in fields}
        self.links = {n: part for n, part in wanted if isinstance(part, Links)}
        self.stocks = {n: part for n, part in wanted if isinstance(part, Stock)}
        self._latest: dict[str, Columns] = {}  # of each layer
        #: How many links the latest frame does not share with the one before.
        self.new_links = 0
        for name in names or ():
            if name not in known:
                raise InputError(unknown("column", name, known))
        self._types = self.column_types()
        self.picture = PictureLog(world) if names is None or "picture" in names else None

    def column_types(self) -> dict[str, dict[str, Any]]:
        """By population, the manifest's entries for the columns that it stores as codes."""
        found: dict[str, dict[str, Any]] = {}
        for name, chosen in self.populations.items():
            for column in core_of(self._world.populations[name]).data.fields.values():
                if column.name in chosen and column.coding is not None:
                    found.setdefault(name, {})[column.name] = column_types.described(column)
        return found

    def frame(self) -> Frame:
        return self.divided_frame(False)[0]

    def divided_frame(self, divide: bool) -> tuple[Frame, list[Table]]:
        """With `divide`, large tables are left out of the frame and stay on their ranks."""
        context, self.new_links = context_of(self._world), 0
        metrics = context.event_log.plain("metrics", self._world.metrics())
        stocks = {name: plain_row(name, stock.state()) for name, stock in self.stocks.items()}
        frame, large = Frame(context.steps, context.queue.now, metrics, {}, {}, {}, stocks), []
        for table in self._tables():
            if divide and table.is_large:
                large.append(table)
            elif table.kind == "population":
                frame.populations[table.source] = table.gathered()
            elif table.kind == "field":
                frame.fields[table.source] = table.gathered()["value"]
            else:
                frame.links[table.source] = self._links(table.source, table.gathered())
        return frame, large

    def _tables(self) -> Iterator[Table]:
        for name, chosen in self.populations.items():
            yield self._population(name, chosen)
        for name, cells in self.fields.items():
            yield Table("field", name, {"value": cells.values.copy()})
        for name, links in self.links.items():
            yield Table("links", name, links.state())

    def _links(self, name: str, table: Columns) -> Columns:
        old = self._latest.get(name)
        # Bits are compared, as they are after a resume: -0.0 is not 0.0.
        if old is None or not all(
            np.array_equal(values.view(np.int64), old[column].view(np.int64))
            for column, values in table.items()
        ):
            self._latest[name] = table
            self.new_links += len(table["source"])
        return self._latest[name]

    def _population(self, name: str, chosen: list[str]) -> Table:
        population = context_of(self._world).populations[name]
        core = core_of(population)
        table = {} if set(chosen).issubset(population.columns) else population.table()
        codings = {c: coding for c in chosen if (coding := core.coding(c)) is not None}
        columns = {
            c: table[c] if c in table and c not in codings else core.store.read(c) for c in chosen
        }
        return Table("population", name, columns, codings, self._types.get(name, {}))


def size_of(frame: Frame, new_links: int) -> int:
    """Roughly the bytes that it takes to hold a frame and write it."""
    tables = [*frame.populations.values(), *({"": values} for values in frame.fields.values())]
    cells = sum((len(table) + 3) * next(iter(table.values())).size for table in tables)
    rows = sum(size_of_row(row.values()) for row in (frame.metrics, *frame.stocks.values()))
    links = 48 * new_links + 300 * len(frame.links)
    return 8 * cells + 200 * sum(map(len, tables)) + 500 + rows + links


def size_of_row(values: Iterable[object]) -> int:
    size = 100
    for value in values:
        if isinstance(value, list):
            size += size_of_row(value)
        else:
            size += 40 + len(value) if isinstance(value, str) else 40
    return size
