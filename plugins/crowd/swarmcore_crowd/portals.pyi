from typing import Self, final

from swarmcore_crowd.wall_grid import WallGrid

@final
class Portals:
    def __new__(cls, grid: WallGrid) -> Self: ...
