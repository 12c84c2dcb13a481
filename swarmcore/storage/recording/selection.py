"""Choosing the columns to record, and copying them out of a world."""

from collections.abc import Iterable
from typing import Any

import numpy as np

from swarmcore.kernel.errors import InputError, unknown
from swarmcore.model.agents.me import Stock
from swarmcore.model.context import context_of
from swarmcore.model.distributed import on_first_rank
from swarmcore.model.event_log import plain_row
from swarmcore.model.links import Links
from swarmcore.model.population.core import core_of
from swarmcore.model.world import World
from swarmcore.storage.recording import column_types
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


class Selection:
    """A name is a column, `population.column`, or a population, field, layer or stock.

    None is all.
    """

    def __init__(self, world: World, names: list[str] | None) -> None:
        self._world = world
        known = {"metrics"}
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

    def column_types(self) -> dict[str, dict[str, Any]]:
        """By population, the manifest's entries for the columns that it stores as codes."""
        found: dict[str, dict[str, Any]] = {}
        for name, chosen in self.populations.items():
            for column in core_of(self._world.populations[name]).data.fields.values():
                if column.name in chosen and column.coding is not None:
                    found.setdefault(name, {})[column.name] = column_types.described(column)
        return found

    def frame(self) -> Frame:
        world, self.new_links = self._world, 0
        return Frame(
            context_of(world).steps,
            context_of(world).queue.now,
            plain_row("metrics", context_of(world).event_log.named(world.metrics())),
            {name: self._columns(name, chosen) for name, chosen in self.populations.items()},
            {name: on_first_rank(field.values.copy()) for name, field in self.fields.items()},
            {name: self._links(name) for name in self.links},
            {name: plain_row(name, stock.state()) for name, stock in self.stocks.items()},
        )

    def _links(self, name: str) -> Columns:
        table, old = self.links[name].table(), self._latest.get(name)
        # Bits are compared, as they are after a resume: -0.0 is not 0.0.
        if old is None or not all(
            np.array_equal(values.view(np.int64), old[column].view(np.int64))
            for column, values in table.items()
        ):
            self._latest[name] = table
            self.new_links += len(table["source"])
        return self._latest[name]

    def _columns(self, name: str, chosen: list[str]) -> Columns:
        population = context_of(self._world).populations[name]
        core, columns = core_of(population), {}
        table = {} if set(chosen).issubset(population.columns) else population.table()
        for column in chosen:
            coding = core.coding(column)
            is_ready = coding is None and column in table
            values = on_first_rank(table[column] if is_ready else core.store.read(column))
            columns[column] = values if coding is None else column_types.to_values(coding, values)
        return columns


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
