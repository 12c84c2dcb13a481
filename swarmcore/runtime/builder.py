"""What a simulation is made from, and how its world is built from that, anew or from a state."""

import contextlib
import secrets
from collections.abc import Callable, Iterator, Mapping
from typing import Any

from swarmcore.compiler.policy import Policy
from swarmcore.kernel.errors import InputError
from swarmcore.kernel.events import EventQueue
from swarmcore.kernel.platform import cores
from swarmcore.kernel.pool import Pool
from swarmcore.kernel.random import Random
from swarmcore.model.agents.cast import Cast
from swarmcore.model.context import context_of
from swarmcore.model.params import Params, read_params
from swarmcore.model.ranks import Ranks
from swarmcore.model.snapshot import stored_params
from swarmcore.model.snapshot.class_names import path_of
from swarmcore.model.snapshot.equality import are_same
from swarmcore.model.snapshot.world_state import Reading, restore_world
from swarmcore.model.transport import Transport
from swarmcore.model.world import World
from swarmcore.model.world_setup import cast_copier, listed, populate, set_up
from swarmcore.runtime import global_generators
from swarmcore.runtime.data_files import DataFiles
from swarmcore.runtime.registry import Registry
from swarmcore.runtime.what_if.change import Change
from swarmcore.storage.meanings import meanings_of

State = dict[str, Any]


class Bare(World):
    """The world of a simulation that has none."""

    dt = None


class WorldBuilder:
    """The parts that outlast a world, which a reset or a restore replaces.

    The arguments are those of `Simulation`.
    """

    def __init__(
        self,
        world: str | type[World] | None,
        seed: int | None,
        params: Mapping[str, Any] | Params | None,
        agents: Cast | None,
        threads: int | None,
        resolution: float | None,
        registry: Registry | None,
        ranks: Ranks,
        compile: bool | None,
    ) -> None:
        self.registry = registry or (Registry() if world is None else Registry.installed())
        cls = self.registry.world(world) if isinstance(world, str) else world
        cls = Bare if cls is None else cls
        if not (isinstance(cls, type) and issubclass(cls, World)):
            raise InputError(f"world is {world!r:.80}; give a name, or a subclass of sc.World")
        if not (compile is None or isinstance(compile, bool)):
            raise InputError(
                f"compile is {compile!r:.80}; give True, False, or None for once it pays"
            )
        self.cls, self.ranks, self.compile = cls, ranks, compile
        self.name = world if isinstance(world, str) else self.registry.name_of(cls)
        self.params = read_params(cls.Params, params)
        #: The parameters before their validation, if that is known.
        self.given = None if isinstance(params, Params) else dict(params or {})
        self.files = DataFiles()
        self.has_new_end = False  # whether a change of parameters has moved the default end
        self.random = Random(ranks.first(lambda: secrets.randbits(32)) if seed is None else seed)
        self.pool = Pool((cores() if ranks.size == 1 else 1) if threads is None else threads)
        self.queue = EventQueue(cls.resolution if resolution is None else resolution)
        self.listeners: list[Callable[[str], object]] = []
        self._kept: dict[object, Any] = {}
        agents = listed(agents)
        self.cast_given = agents is not None
        #: Whether `populate()` is refused if it leaves a given cast unread.
        self.checks_cast = True
        self._copy_of_cast = cast_copier(agents)
        self._unused_cast = [agents]  # the first world gets the program's own objects

    def cast(self) -> Cast | None:
        """The agents as they were given, for one more world."""
        return self._unused_cast.pop() if self._unused_cast else self._copy_of_cast()

    def change(self, params: Params, seed: int) -> None:
        """Build the next world with these."""
        self.random.reseed(seed)
        if not are_same(params, self.params):
            self._kept = {}
        self.params = params

    def build(self, agents: Cast | None, state: State | None, earlier: Params | None) -> World:
        """`earlier` are the parameters that the state ran with, if the present ones may differ."""
        self.queue.clear()
        self.setup_seed = self.random.seed  # structure may be drawn, and a run may be reseeded
        change = None
        if earlier is not None and stored_params.changed_names(earlier, self.params):
            change = Change(earlier, self.params, self._starting)
            self.has_new_end = change.has_new_end
        global_generators.seed(self.setup_seed)
        with self.files.watching():
            world = set_up(
                self.cls, self.params, agents, self.queue, self.random, self.pool, self.registry,
                self.listeners, self._kept, transport_for(self.ranks),
            )  # fmt: skip
            meanings_of(world)  # refuses bad ones
            context = context_of(world)
            if self.compile is not False:
                context.engine.compiler = Policy(context, at_once=bool(self.compile))
            if state is None:
                populate(world, self.cast_given and self.checks_cast)
        if state is not None:
            if change is None:
                restore_world(Reading(world, state))
            else:
                change.restore(world, state)
            global_generators.restore(state.get("global_generators"), self.random.seed)
            context.event_log.early = None  # setup() logged its rows in the first run
            for role in context.cast:
                role.handed.clear()  # the state has those agents, so newcomers must be new
        context.engine.transport.ready()
        return world

    def _spare(self, params: Params, seed: int, kept: dict[object, Any]) -> World:
        """It cannot become the real world: programs hold on to `schedule` and `random`."""
        queue = EventQueue(self.queue.clock.resolution)
        return set_up(
            self.cls, params, self._copy_of_cast(), queue, Random(seed), self.pool, self.registry,
            [], kept, transport_for(self.ranks),
        )  # fmt: skip

    def _starting(self, params: Params) -> World:
        global_generators.seed(self.setup_seed)
        return self._spare(params, self.setup_seed, {})

    def params_in(self, state: State) -> Params:
        return stored_params.read(state["params"], state["module"], self.cls, self.registry)

    def check_state(self, state: State) -> Params:
        """Restore into a spare world, to find any fault first. Returns the state's parameters."""
        with undamaged():
            params = self.params_in(state)
            stored_params.read_given(state, params, self.cls, self.registry)
            kept = self._kept if are_same(params, self.params) else {}
            restore_world(Reading(self._spare(params, state["setup_seed"], kept), state))
            return self.params_in(state)

    def take_given(self, state: State) -> None:
        self.given = stored_params.read_given(state, self.params, self.cls, self.registry)

    def origin(self, world: World) -> dict[str, Any]:
        """What a stored file says of the run that it comes from.

        The cast is None if it is the world's default, and leaves out what factories make.
        """
        context = context_of(world)
        cast = [
            [role.name, path_of(role.cls), count]
            for role, count in context.cast.items()
            if role.factory is role.cls
        ]
        return {
            "world": self.name,
            "class": path_of(type(world)),
            "package": self.registry.package_of(self.cls),
            "seed": context.random.seed,
            "time": world.now,
            "steps": context.steps,
            "cast": cast if self.cast_given else None,
        }

    def copy(self, params: Params) -> "WorldBuilder":
        world = self.name if self.name in self.registry.world_names() else self.cls
        twin = WorldBuilder(
            world, self.setup_seed, params, self.cast(), self.pool.threads,
            self.queue.clock.resolution, self.registry, self.ranks, self.compile,
        )  # fmt: skip
        twin.given, twin.checks_cast = self.given, self.checks_cast
        twin.files.read |= self.files.read
        return twin


def structure_of(
    cls: type[World],
    params: Mapping[str, Any] | Params,
    registry: Registry,
    agents: Cast | None = None,
) -> World:
    """A world that has been set up, but has no agents."""
    checked, queue = read_params(cls.Params, params), EventQueue(cls.resolution)
    return set_up(cls, checked, agents, queue, Random(0), Pool(1), registry, [])


def ranks_of(comm: Any) -> Ranks:
    if comm is None:
        return Ranks()
    from swarmcore.cluster.communicator import communicator_of

    return communicator_of(comm)


def transport_for(ranks: Ranks) -> Transport:
    if ranks.size == 1:
        return Transport(ranks)
    from swarmcore.cluster.transport import MpiTransport

    return MpiTransport(ranks)


@contextlib.contextmanager
def undamaged() -> Iterator[None]:
    """Blame a stored state for what goes wrong while it is read."""
    try:
        yield
    except (InputError, MemoryError):
        raise
    except Exception as error:
        raise InputError(f"the state is damaged ({error!r:.200}); use an earlier one") from error
