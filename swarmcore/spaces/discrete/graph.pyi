from collections.abc import Hashable, Iterable, Mapping, Sequence
from typing import Any, Final, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray
from typing_extensions import disjoint_base

from swarmcore.kernel.random import Random
from swarmcore.spaces.discrete.graph_input import Nodes
from swarmcore.spaces.discrete.space import CellSpace

@disjoint_base
class Graph(CellSpace):
    def __init__(
        self,
        nodes: int | Iterable[Hashable],
        edges: Iterable[Sequence[Hashable]] | NDArray[Any],
        *,
        directed: bool = True,
        weights: ArrayLike | str | None = None,
        blocked: Iterable[Hashable] | None = None,
        capacity: ArrayLike | None = None,
        positions: ArrayLike | Mapping[Any, ArrayLike] | None = None,
    ) -> None: ...
    @classmethod
    def from_networkx(
        cls, graph: Any, *, weight: Hashable | None = "weight", **options: Any
    ) -> Self: ...
    @classmethod
    def uniform(cls, n: int, degree: float, random: Random | int, **options: Any) -> Self: ...
    @classmethod
    def clustered(cls, n: int, degree: float, random: Random | int, **options: Any) -> Self: ...
    @classmethod
    def ring(cls, n: int, degree: int = 2, **options: Any) -> Self: ...
    @classmethod
    def small_world(
        cls, n: int, degree: int, rewire: float, random: Random | int, **options: Any
    ) -> Self: ...
    @classmethod
    def scale_free(cls, n: int, degree: int, random: Random | int, **options: Any) -> Self: ...
    def to_networkx(self) -> Any: ...
    def __reduce__(self) -> tuple[Any, ...]: ...
    directed: Final[bool]
    labels: Final[Sequence[Hashable]]
    edges: Final[NDArray[np.int64]]
    weights: Final[NDArray[np.float64] | None]
    positions: Final[NDArray[np.float64] | None]
    def centres(self) -> NDArray[np.float64] | None: ...
    def id_of(self, label: Hashable) -> int: ...

def labelled_nodes(space: object) -> Nodes | None: ...
def listed_ids(space: object) -> NDArray[np.int64] | None: ...
