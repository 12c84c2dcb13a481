from collections.abc import Sequence
from typing import Self, final

from shapely.geometry.base import BaseGeometry

@final
class Zones:
    def __new__(cls, areas: Sequence[BaseGeometry], paces: Sequence[float]) -> Self: ...
