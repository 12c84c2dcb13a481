from typing import Any, Self, final

from swarmcore.model.engine import PopulationData

@final
class PlaneZone:
    def __new__(cls, centre: Any = (0, 0), radius: float = 0, edges: Any = None) -> Self: ...

def find_in_plane(population: PopulationData, zones: list[Any]) -> list[int]: ...
