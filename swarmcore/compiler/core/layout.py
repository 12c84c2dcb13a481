"""The structure of a simulation, as far as a kernel depends on it.

It holds no sizes, addresses or parameters, so equal layouts can share a kernel.
"""

from typing import Any, NamedTuple

import numpy as np

from swarmcore.model.agents.codings import Coding
from swarmcore.model.engine import Engine, Kind, PopulationData
from swarmcore.model.native.addresses import same_space_of

CLASSES = {"f": float, "i": int, "b": bool}


class ColumnLayout(NamedTuple):
    cls: type
    size: int  # bytes a value
    visible: bool
    is_field: bool  # the world and its actions may write it
    coding: Coding | None


class PopulationLayout(NamedTuple):
    """A population, a stock, or the cells of a space."""

    name: str
    is_stock: bool
    columns: dict[str, ColumnLayout]
    kinds: dict[int, tuple[str, type]]  # names and classes, by number
    same_space: tuple[int, ...]  # the populations in its space
    space: Any  # the Translation of its kind of space, or None
    has_places: bool
    dims: int
    facts: dict[str, Any]  # what that translation may take for granted


class Layout(NamedTuple):
    populations: list[PopulationLayout]
    own: int  # the acting population
    kind: int
    layers: dict[str, int]
    on_ranks: bool

    @property
    def home(self) -> PopulationLayout:
        return self.populations[self.own]

    @property
    def agent_populations(self) -> tuple[int, ...]:
        return tuple(k for k, population in enumerate(self.populations) if not population.is_stock)

    @property
    def kinds(self) -> dict[int, tuple[str, type]]:
        """Those of all populations."""
        return {k: kind for population in self.populations for k, kind in population.kinds.items()}

    @property
    def column_names(self) -> list[str]:
        return sorted({name for population in self.populations for name in population.columns})


def layout_of(engine: Engine, kind: Kind) -> Layout:
    populations, own = list(map(_describe, engine.populations)), kind.population.number
    return Layout(populations, own, kind.number, engine.links.layers, not engine.transport.is_local)


def _describe(population: PopulationData) -> PopulationLayout:
    index = population.index
    space = None if population.is_stock else index.adapter.translation()
    return PopulationLayout(
        "" if population.is_cells else population.name,
        population.is_stock,
        {
            name: ColumnLayout(
                CLASSES[np.dtype(column.dtype).kind],
                np.dtype(column.dtype).itemsize,
                column.visible,
                name in population.fields,
                column.coding,
            )
            for name, column in (population.columns("place") | population.fields).items()
        },
        {kind.number: (kind.name, kind.cls) for kind in population.kinds},
        same_space_of(population),
        space,
        index.space is not None,
        index.dims,
        {} if space is None else space.facts(index),
    )
