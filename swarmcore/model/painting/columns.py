"""A population's columns as they are stored, which is quicker to read than in id order."""

from typing import Any

from numpy.typing import NDArray

from swarmcore.model.distributed import entrywise, frozen
from swarmcore.model.population.core import core_of
from swarmcore.model.population.population import Population


class Columns:
    """A population's columns by name: read-only, and all in the same, arbitrary order."""

    def __init__(self, population: Population) -> None:
        self._core = core_of(population)
        self._decoded: dict[str, NDArray[Any]] = {}

    def __getitem__(self, name: str) -> NDArray[Any]:
        stored = self._core.store.stored(self._core.readable(name))
        if (coding := self._core.coding(name)) is None:
            return stored
        if name not in self._decoded:
            self._decoded[name] = frozen(entrywise(coding.decode_array, stored))
        return self._decoded[name]
