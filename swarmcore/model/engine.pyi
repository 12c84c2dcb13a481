from collections import deque
from collections.abc import Callable, Iterable
from typing import Any, Final, Self, final

import numpy as np
from numpy.typing import NDArray

from swarmcore.kernel.clock import Clock
from swarmcore.kernel.pool import Pool
from swarmcore.model.agents.cast import Role
from swarmcore.model.agents.codings import Coding
from swarmcore.model.agents.state import ColumnSpec
from swarmcore.model.link_store import LinkStore
from swarmcore.model.native.agent_store import AgentObjects, AgentStore
from swarmcore.model.phase.turn_timer import TurnTimer
from swarmcore.model.phase.wake_queue import WakeQueue
from swarmcore.model.space_index import SpaceIndex
from swarmcore.model.table import Column
from swarmcore.model.transport import Transport

TYPES: dict[type, int]
FORMS: dict[str, int]
GRANTED: int
FAILURE_NAMES: tuple[str, ...]

@final
class PopulationData:
    me_class: type
    batch_me_class: type
    neighbor_class: type
    wake_queue: WakeQueue | None
    message_loss: float
    message_delay: int
    changes: int
    deaths: int
    noted_changes: int
    is_watched: bool
    in_flight: Final[deque[Any]]
    def __new__(
        cls,
        engine: Engine,
        name: str,
        fields: Iterable[ColumnSpec],
        new_index: Callable[..., SpaceIndex] | None = None,
        message_range: float | str | None = None,
        self_timed: bool = False,
    ) -> Self: ...
    def __len__(self) -> int: ...
    name: Final[str]
    number: Final[int]
    is_stock: Final[bool]
    is_cells: Final[bool]
    agents: Final[AgentObjects | Any]  # None until a Python kind joins
    index: Final[SpaceIndex]
    fields: Final[dict[str, Column]]
    kinds: Final[list[Kind]]
    acting_kinds: Final[list[Kind]]
    def add_field(self, engine: Engine, field: ColumnSpec) -> None: ...
    def columns(self, *roles: str) -> dict[str, Column]: ...
    def row_bytes(self) -> int: ...
    def table_bytes(self) -> int: ...
    def some_agents(self, most: int) -> list[Any]: ...
    def index_space(self, lookers: int, grain: int, may_sort: bool) -> int: ...
    def open_inbox(self) -> int: ...
    def drop_dead(self) -> int: ...

@final
class Kind:
    title: str
    before_turn: Callable[..., Any] | None
    def __init__(
        self,
        engine: Engine,
        population: PopulationData,
        role: Role,
        form: str,
        actions_class: type,
        agent: object,
        memory_fields: Iterable[ColumnSpec],
    ) -> None: ...
    original: Final[Kind | None]
    name: Final[str]
    number: Final[int]
    population: Final[PopulationData]
    cls: Final[type]
    form: Final[int]
    factory: Final[Callable[[], Any]]
    agent: Final[Any]
    is_plain: Final[bool]
    store: Final[AgentStore | Any]  # None unless it is a Python kind
    actions_class: Final[type]
    memory: Final[dict[str, Column]]

@final
class Filter:
    def by_kind(self) -> NDArray[np.bool_]: ...

@final
class Engine:
    seed: int
    retired: bool
    delays_messages: bool
    ghost_range: float
    next_id: int
    phases: int
    agent_steps: int
    compiler: Any
    def __new__(
        cls,
        clock: Clock,
        pool: Pool,
        seed: int,
        world: Any,
        agent_names: Callable[[], list[str]],
        transport: Transport,
    ) -> Self: ...
    transport: Final[Transport]
    failed_id: Final[int]
    clock: Final[Clock]
    pool: Final[Pool]
    links: Final[LinkStore]
    world: Final[Any]
    phase: Final[str]
    rule: Final[Callable[..., object] | None]
    in_turn: Final[bool]
    checks_races: Final[bool]
    codings: Final[dict[str, set[Coding | None]]]
    failure: Final[BaseException | None]
    populations: Final[list[PopulationData]]
    kinds: Final[list[Kind]]
    column_numbers: Final[dict[str, int]]
    timer: Final[TurnTimer | None]
    def set_timer(self, timer: TurnTimer | None) -> None: ...
    def count_failures(self) -> dict[str, int]: ...
    def restore_failures(self, counts: dict[str, int]) -> None: ...
    def queries(self) -> tuple[int, int]: ...
    def column_number(self, name: str) -> int: ...
    def number_of_phase(self, name: str) -> int: ...
    def filter(self, wanted: str | type) -> Filter: ...
    def check_idle(self) -> int: ...
