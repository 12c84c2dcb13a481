from typing import Final, final

import numpy as np
from numpy.typing import NDArray

import swarmcore as sc
from swarmcore_maps.layers import Floats, Ids, RoadMap

def check(road_map: RoadMap) -> None: ...

@final
class Network:
    node_count: Final[int]
    edge_count: Final[int]
    most_exits: Final[int]
    fingerprint: Final[str]
    bounds: Final[tuple[float, float, float, float]]
    def __init__(self, road_map: RoadMap, main_nodes: NDArray[np.bool_]) -> None: ...
    def located(self, edges: Ids, alongs: Floats) -> Floats: ...
    def no_place(self, edge: int, along: float) -> sc.InputError: ...
