"""Choosing the columns to record, and copying them out of a world."""

from collections.abc import Iterable

from swarmcore.kernel.errors import InputError, unknown
from swarmcore.model.divided import on_first_rank
from swarmcore.model.ground import CellField
from swarmcore.model.journal import plain_row
from swarmcore.model.world import World
from swarmcore.storage.recorder import Columns, Frame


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
    """A name is a column, `population.column`, a whole population or a field. None is all."""

    def __init__(self, world: World, names: list[str] | None) -> None:
        self._world = world
        known = {"metrics"}
        self.populations: dict[str, list[str]] = {}
        for name, population in world._stage.populations.items():
            ways = {c: {name, c, f"{name}.{c}"} for c in population.table()}
            known.update(*ways.values())
            if chosen := [c for c in ways if names is None or ways[c].intersection(names)]:
                self.populations[name] = list(dict.fromkeys(["id", *chosen]))
        fields = {n: part for n, part in world._stage.parts.items() if isinstance(part, CellField)}
        self.fields = {n: field for n, field in fields.items() if names is None or n in names}
        for name in names or ():
            if name not in known and name not in fields:
                raise InputError(unknown("column", name, {*known, *fields}))

    def frame(self) -> Frame:
        world = self._world
        return Frame(
            world._stage.steps,
            world._stage.queue.now,
            plain_row("metrics", world.metrics()),
            {name: self._columns(name, chosen) for name, chosen in self.populations.items()},
            {name: on_first_rank(field.values.copy()) for name, field in self.fields.items()},
        )

    def _columns(self, name: str, chosen: list[str]) -> Columns:
        population = self._world._stage.populations[name]
        if set(chosen).issubset(population.columns):
            return {column: on_first_rank(population._roster.read(column)) for column in chosen}
        table = population.table()
        return {column: on_first_rank(table[column]) for column in chosen}


def size_of(frame: Frame) -> int:
    """Roughly the bytes that it takes to hold a frame and write it."""
    tables = [*frame.populations.values(), *({"": values} for values in frame.fields.values())]
    cells = sum((len(table) + 3) * next(iter(table.values())).size for table in tables)
    return 8 * cells + 200 * sum(map(len, tables)) + 500 + size_of_row(frame.metrics.values())


def size_of_row(values: Iterable[object]) -> int:
    size = 100
    for value in values:
        if isinstance(value, list):
            size += size_of_row(value)
        else:
            size += 40 + len(value) if isinstance(value, str) else 40
    return size
