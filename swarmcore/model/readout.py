"""What a program reads from a world: its tables and its metrics, as copies."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from swarmcore.kernel.errors import InputError, unknown
from swarmcore.model.context import context_of
from swarmcore.model.distributed import Distributed
from swarmcore.model.population.core import core_of
from swarmcore.model.population.population import Population
from swarmcore.model.world import World


def whole_table(population: Population) -> dict[str, NDArray[Any]]:
    return {name: np.asarray(values) for name, values in population.table().items()}


def table_of(world: World, population: str | None) -> dict[str, NDArray[Any]]:
    """Of several populations, one table in id order. A column that some lack is NaN there.

    Where its values are names, or may be None, it is None.
    """
    populations = world.populations
    if population is not None:
        if population not in populations:
            raise InputError(unknown("population", population, populations))
        return whole_table(populations[population])
    tables = [whole_table(each) for each in populations.values()]
    if len(tables) < 2:
        return tables[0] if tables else {"id": np.empty(0, np.int64)}
    for name, table in zip(populations, tables, strict=True):
        table["population"] = np.full(len(table["id"]), name, object)
    order = np.argsort(np.concatenate([table["id"] for table in tables]), kind="stable")
    named = {
        name
        for population, table in zip(populations.values(), tables, strict=True)
        for name in table
        if core_of(population).coding(name) and table[name].dtype == object
    }
    return {
        name: np.concatenate(
            [t.get(name, np.full(len(t["id"]), None if name in named else np.nan)) for t in tables]
        )[order]
        for name in dict.fromkeys(name for table in tables for name in table)
    }


def plain_metrics(world: World) -> dict[str, Any]:
    return {
        name: value.tolist() if isinstance(value, np.generic | np.ndarray | Distributed) else value
        for name, value in context_of(world).event_log.named(world.metrics()).items()
    }
