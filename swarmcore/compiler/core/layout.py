"""The structure of a simulation, as far as a kernel depends on it.

It holds no sizes, addresses or parameters, so equal layouts can share a kernel.
"""

from typing import Any, NamedTuple

import numpy as np

from swarmcore.model.cell_habitat import CellHabitat
from swarmcore.model.continuous_habitat import ContinuousHabitat
from swarmcore.model.engine import Cohort, Engine, Kind
from swarmcore.model.native.addresses import fellows_of
from swarmcore.model.native.cell_operations import describe_cells

CLASSES = {"f": float, "i": int, "b": bool}


class ColumnLayout(NamedTuple):
    cls: type
    size: int  # bytes a value
    visible: bool
    is_field: bool  # the world and its actions may write it


class CohortLayout(NamedTuple):
    """A population, a stock, or the cells of a space."""

    name: str
    is_stock: bool
    columns: dict[str, ColumnLayout]
    kinds: dict[int, tuple[str, type]]  # names and classes, by number
    fellows: tuple[int, ...]  # the cohorts in its space
    space: str  # "continuous", "cells" or "none"
    dims: int
    cells: dict[str, Any]  # see describe_cells


class Layout(NamedTuple):
    cohorts: list[CohortLayout]
    own: int  # the acting cohort
    kind: int
    layers: dict[str, int]
    spread: bool  # over ranks

    @property
    def home(self) -> CohortLayout:
        return self.cohorts[self.own]

    @property
    def populations(self) -> tuple[int, ...]:
        return tuple(k for k, cohort in enumerate(self.cohorts) if not cohort.is_stock)


def layout_of(engine: Engine, kind: Kind) -> Layout:
    cohorts = list(map(_describe, engine.cohorts))
    return Layout(cohorts, kind.cohort.number, kind.number, engine.bonds.layers, engine.spread)


def _describe(cohort: Cohort) -> CohortLayout:
    habitat = cohort.habitat
    return CohortLayout(
        "" if cohort.is_ground else cohort.name,
        cohort.is_stock,
        {
            name: ColumnLayout(
                CLASSES[np.dtype(column.dtype).kind],
                np.dtype(column.dtype).itemsize,
                column.visible,
                name in cohort.fields,
            )
            for name, column in (cohort.columns("place") | cohort.fields).items()
        },
        {kind.number: (kind.name, kind.cls) for kind in cohort.kinds},
        fellows_of(cohort),
        {CellHabitat: "cells", ContinuousHabitat: "continuous"}.get(type(habitat), "none"),
        habitat.dims,
        describe_cells(habitat) if isinstance(habitat, CellHabitat) else {},
    )
