from collections.abc import Iterable, Sequence
from typing import Any, Final, Self, TypeAlias

from numpy.typing import NDArray
from shapely import MultiPolygon, Polygon
from shapely.geometry.base import BaseGeometry
from typing_extensions import disjoint_base

from swarmcore.spaces.continuous.obstacles import Circle, Obstacle
from swarmcore.spaces.continuous.walls import Walls
from swarmcore.spaces.space import Space

_Vector: TypeAlias = Sequence[float] | NDArray[Any]

@disjoint_base
class ContinuousSpace(Space):
    def __init__(
        self,
        size: _Vector,
        *,
        wrap: bool | Sequence[bool] = False,
        origin: _Vector | None = None,
        obstacles: Iterable[Obstacle] = (),
    ) -> None: ...
    @classmethod
    def from_plan(cls, plan: str | BaseGeometry, obstacles: Iterable[Obstacle] = ()) -> Self: ...
    def __reduce__(self) -> tuple[Any, ...]: ...
    size: Final[tuple[float, ...]]
    origin: Final[tuple[float, ...]]
    dims: Final[int]
    wrap: Final[bool | tuple[bool, ...]]
    wrap_by_axis: Final[tuple[bool, ...]]
    obstacles: Final[tuple[Circle | Polygon | MultiPolygon, ...]]
    plan: Final[Polygon | MultiPolygon | None]
    walls: Final[Walls | None]
    def contains(self, point: _Vector) -> bool: ...
    def onto_floor(self, point: _Vector) -> tuple[float, ...] | None: ...
    def wrapped(self, point: _Vector) -> tuple[float, ...]: ...
    def offset(self, a: _Vector, b: _Vector) -> tuple[float, ...]: ...
    def distance(self, a: _Vector, b: _Vector) -> float: ...
    def line_of_sight(self, a: _Vector, b: _Vector) -> bool: ...
    def nearest_wall(self, point: _Vector, within: float = ...) -> tuple[float, ...] | None: ...
    def cast_ray(self, point: _Vector, direction: _Vector, reach: float) -> float: ...
    def end_of_move(self, point: _Vector, step: _Vector) -> tuple[float, ...]: ...
