"""Passive objects: a population that never acts."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from swarmcore.model.compiled import CompiledAgent
from swarmcore.model.population.population import Population


class Thing(CompiledAgent):
    """The kind of every object. Being compiled, it needs no Python object for each."""


class Objects(Population):
    """Made by `World.add_objects`. The column `carrier` has the id of who carries each, or -1."""

    passive = True

    def accepts(self, cls: type) -> bool:
        return False

    def create(self, count: int = 1, **options: Any) -> NDArray[np.int64]:
        """Add objects, with `at` and columns as for agents. Returns their ids."""
        return self.add(self._core.context.roles.named(self.name, Thing), count, **options)
