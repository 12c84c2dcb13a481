"""All that the engine asks of a kind of space. A new kind subclasses SpaceAdapter."""

import math
from collections.abc import Callable, Iterable, Mapping
from typing import TYPE_CHECKING, Any, ClassVar, Generic, TypeVar

from numpy.typing import ArrayLike

from swarmcore.canvas import Bounds, Canvas, Shape
from swarmcore.canvas.geometry import corners
from swarmcore.kernel.errors import InputError
from swarmcore.kernel.pool import Pool
from swarmcore.kernel.random_array import RandomArray
from swarmcore.model.agents.batch import BatchSenses
from swarmcore.model.agents.me import Me
from swarmcore.model.agents.neighbors import Neighbor
from swarmcore.model.compiled import CompiledLinkActions
from swarmcore.model.generic_space import GenericIndex, SpaceSenses
from swarmcore.model.space_index import SpaceIndex
from swarmcore.model.table import Table

if TYPE_CHECKING:
    from swarmcore.model.context import WorldContext
    from swarmcore.model.population.member import Member
    from swarmcore.model.population.population import Population

S = TypeVar("S")


class SpaceAdapter(Generic[S]):
    """Ties one space to one world. Subclass `SpaceAdapter[YourSpace]`, and register that.

    It needs `columns`, `place`, `random_places`, `offsets`, `bounds` and `points`. The rest have
    defaults. Nothing that an adapter holds is saved, so it keeps no state of the model.
    """

    #: For messages.
    description: ClassVar[str] = "a space from a plugin"
    #: The columns that hold an agent's place, each int or float. With one, a place is a number.
    #: With several, it is a tuple in this order.
    columns: ClassVar[Mapping[str, type]] = {}
    #: What agents in this space can sense and do: Python agents, batch agents and Cython agents.
    senses: ClassVar[tuple[type, type, type]] = (SpaceSenses, BatchSenses, CompiledLinkActions)
    #: What `me` has beside those senses: the requests that only a world's actions can make.
    requests: ClassVar[type] = Me
    #: The class of the agents that a query finds.
    neighbor: ClassVar[type] = Neighbor
    #: Whether `World.add_objects` works here.
    has_objects: ClassVar[bool] = False
    #: Spaces of a lower level are painted beneath the others, whichever was declared first.
    level: ClassVar[float] = 0
    #: Whether its fields are painted over what `paint` shows, instead of beneath it.
    has_fields_on_top: ClassVar[bool] = False

    def __init__(self, space: S, context: "WorldContext") -> None:
        self.space, self.context = space, context
        #: False for a space that is painted beside the others, instead of over them.
        self.has_coordinates = True
        #: Whether opposite edges of its picture are joined, so that a link may leave by one.
        #: It may be a flag for x and one for y.
        self.wraps: bool | tuple[bool, ...] = False
        #: The floor plan that has replaced the first, as WKT.
        self.new_plan: str | None = None

    @property
    def populations(self) -> list["Population"]:
        return [each for each in self.context.populations.values() if each.space is self.space]

    def set_up(self) -> None:
        """Called once, before the first population or field in this space is declared."""

    # Places

    def place(self, value: Any) -> Any:
        """A place as it is stored. Raise InputError if the space has no such place."""
        raise self._missing("place")

    def random_places(self, random: RandomArray) -> Any:
        """Places for new agents: an array for each column. A draw gives a number for each agent."""
        raise self._missing("random_places")

    def offsets(self, start: Any, ends: Any) -> ArrayLike:
        """The shortest ways from one place to many, which come as an array for each column.

        Return an array, or a tuple of two or three for dx, dy and dz. A length is a distance.
        """
        raise self._missing("offsets")

    def spans(self, place: Any, radius: float) -> Iterable[tuple[float, float]]:
        """Closed ranges of the first column that cover every place within `radius`.

        A query measures only the agents in them. By default it measures all.
        """
        return [(-math.inf, math.inf)]

    def table_columns(self, has: Callable[[str], bool]) -> list[str] | None:
        """The columns that place a table's rows, given which it `has`. By default, the stored."""

    def table_places(self, names: list[str], values: Any) -> Any:
        """What `add(at=)` takes, from such columns side by side. It must have a row for each."""
        return values

    def new_index(self, table: Table, pool: Pool, **limits: Any) -> SpaceIndex:
        """The places of one population. One written in Cython needs none of the methods above."""
        return GenericIndex(table, pool, self, **limits)

    # The picture

    def bounds(self) -> Bounds:
        """The left, bottom, right and top of the space in the picture."""
        raise self._missing("bounds")

    def points(self, columns: Any) -> tuple[ArrayLike, ArrayLike]:
        """The x and the y of agents in the picture, from their columns, which it reads by name."""
        raise self._missing("points")

    def floor(self) -> Any:
        """The polygon that is painted beneath everything."""
        return corners(self.bounds())

    def paint(self, canvas: Canvas) -> None:
        """Paint what never changes, such as walls. It is called once, not for each frame."""

    def paint_range(self, canvas: Canvas, member: "Member", limits: Mapping[str, Any]) -> None:
        """Paint what an agent perceives, given the limits of its population."""

    def agent_size(self, shape: Shape) -> float:
        """The diameter of an agent whose world gives none."""
        left, bottom, right, top = self.bounds()
        width, height = right - left, top - bottom
        count = sum(map(len, self.populations))
        count = 2 ** math.ceil(math.log2(count))  # so that a birth does not resize everybody
        size = min(0.3 * math.sqrt(width * height / count), max(width, height) / 55)
        return size * (1.5 if shape == "arrow" else 1)

    def cell_room(self) -> float | None:
        """For grids and graphs: the side of the square over which a cell's agents are spread."""

    # What the parts above the model ask for. None means that this space does not offer it.

    def partition(self, comm: Any) -> Any:
        """A `cluster.partition.Partition` among ranks. Without one, a run on ranks is refused."""

    def navigation(self, population: "Population", clearance: float) -> Any:
        """A `journeys.navigation.Navigation`. Without one, no stage of a journey has a place."""

    def translation(self) -> Any:
        """A `compiler.engine.spaces.Translation`. Without one, sensing is interpreted."""

    # Fields and floor plans

    def add_field(self, name: str, dtype: type, visible: bool) -> Any:
        raise InputError(f"field {name!r} is on {self.space!r:.80}; give a grid or a graph")

    def painted_fields(self) -> list[Any]:
        """Those that the default picture shows, from the bottom up."""
        return self.context.visible_fields(self.space)

    def paint_field(self, canvas: Canvas, field: Any) -> None:
        """Paint one that `add_field` has made."""

    def check_plan(self, space: Any) -> None:
        """Refuse a space that cannot take the place of this one."""
        raise InputError(f"{self.space!r:.80} has no floor plan to replace")

    def replace_plan(self, space: Any) -> None:
        """Given a space that was checked, or the `new_plan` of a stored state."""
        self.check_plan(space)

    def _missing(self, method: str) -> InputError:
        return InputError(f"{type(self).__name__} has no {method}(); a space's adapter needs one")
