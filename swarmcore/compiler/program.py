"""One translation of a kind's turn, and the tying of it to a simulation."""

import contextlib
from typing import Any

from swarmcore.compiler import machine_code
from swarmcore.compiler.core import protocols
from swarmcore.compiler.core.context import FRAME, OPERATIONS, ROW, SLOTS, TURN, Context, Slot
from swarmcore.compiler.core.flow import OUT_OF_FUEL, Facts, Stop, Unreachable
from swarmcore.compiler.core.ir import Block, Word
from swarmcore.compiler.core.layout import Layout
from swarmcore.compiler.core.paths import Path, Root, Step, Steps
from swarmcore.compiler.engine import actions, agent, geometry, links, requests  # noqa: F401
from swarmcore.compiler.language import dynamic_members, externals, maths, statements  # noqa: F401
from swarmcore.kernel.errors import InputError
from swarmcore.model.engine import Engine, Kind
from swarmcore.model.native import addresses
from swarmcore.model.native.inputs import Fetch, Inputs
from swarmcore.model.native.kernel import Kernel
from swarmcore.model.native.shapes import ClassShapes
from swarmcore.model.phase.peers import peer_index

MOST_PASSES = 24
NEEDS_GIL = -1  # as in kernel.pxd


class Program:
    """It holds nothing of the simulation that it was made in, so others can use it too."""

    def __init__(self, c: Context, can_end: bool) -> None:
        self.layout, self.can_end, self.size = c.layout, can_end, c.ir.size
        self.stops = list(c.stops)  # site k is at place k - 1
        self.left_out, self.reads_memory = frozenset(c.left_out), c.reads_memory
        # Ranks watch the world only where an interpreted turn would have asked for `me.world`.
        uses_world = any(path.key is Root.WORLD for path in c.steps.taken)
        # Even reading an object of the world may change it, as with a defaultdict.
        self.has_shared_effects = uses_world and (c.has_shared_effects or c.reads_objects)
        self.needs_gil = c.without_gil is not None
        self.paths = list(c.steps.taken)
        self.code: machine_code.MachineCode | None = None
        self._steps = c.steps.described()
        self._slots = [None if isinstance(name[0], Step) else name for name in c.slots]
        self._copied = [step.number for step in c.steps.copied]
        self._appended = [step.number for step in c.steps.appended]
        self._written = list(c.written)
        self._shapes = {name: _shapes_of(c.kind.store.shapes, name) for name in c.attributes}
        slots = f"ptr noalias readonly align 8 dereferenceable({8 * len(c.slots) + 8}) {SLOTS.text}"
        self.text = c.ir.module(f"define i32 @turn({slots}, {TURN}, {FRAME}, {ROW}) nounwind")

    @property
    def obstacles(self) -> list[Stop]:
        """The places that were not compiled."""
        return [stop for stop in self.stops if stop.advice is not None]

    @property
    def endless_sites(self) -> list[int]:
        """The sites at which a turn stops only after it has looped for a long time."""
        return [site for site, stop in enumerate(self.stops, 1) if stop.reason == OUT_OF_FUEL]

    def asks_for_more(self, site: int) -> bool:
        """Whether another translation could compile what stopped a turn at this site."""
        return site > 0 and self.stops[site - 1].reason in self.left_out

    def suits(self, shapes: ClassShapes) -> bool:
        return all(_shapes_of(shapes, name) == count for name, count in self._shapes.items())

    def link(self, engine: Engine, kind: Kind) -> Kernel | None:
        """None if this simulation lacks a name that it uses."""
        roots = _roots(engine, kind)
        steps = [
            (how, parent, roots[key] if isinstance(key, Root) else key, *rest)
            for how, parent, key, *rest in self._steps
        ]
        try:
            slots = [0 if name is None else _address(engine, kind, *name) for name in self._slots]
        except InputError:
            return None
        written = [_column(engine, kind, *name) for name in self._written]
        for what, name, *_ in self._written:
            if what == "attribute":
                kind.store.columns_of(kind.store.shapes.attributes[name]).written = True
        return Kernel(
            engine, kind, self, Inputs(steps, slots, self._copied, self._appended), written
        )


def _shapes_of(shapes: ClassShapes, name: str) -> int:
    return len(shapes.attributes[name].shapes) if name in shapes.attributes else 1


def _roots(engine: Engine, kind: Kind) -> dict[Root, Any]:
    return {
        Root.ENGINE: engine,
        Root.WORLD: engine.world,
        Root.ME_CLASS: kind.population.me_class,
        Root.BEFORE_TURN: kind.before_turn,
    }


def _column(engine: Engine, kind: Kind, what: str, owner: Any, name: Any) -> Any:
    if what == "column":
        return addresses.column_of(engine.populations[owner], name)
    return kind.store.columns_of(kind.store.shapes.attributes[owner]).columns[name - agent.TAG]


def _address(engine: Engine, kind: Kind, what: str, *name: Any) -> int:
    """What a slot holds. The engine keeps each of these objects alive."""
    match what:
        case "operation":
            return OPERATIONS[name[0]].address
        case "column" | "attribute":
            return addresses.column_address(_column(engine, kind, what, *name))
        case "table":
            return id(addresses.table_of(engine.populations[name[0]]))
        case "index":
            return id(engine.populations[name[0]].index)
        case "of index":
            return id(name[0](kind.population.index, *name[1:]))
        case "filter":
            return id(engine.filter(name[0]))
        case "peers":
            return id(peer_index(engine, kind.population, name[0]))
        case "attribute itself":
            return id(kind.store.shapes.attributes[name[0]])
    return id({"store": kind.store, "kind": kind.original or kind}[what])


def translate(
    engine: Engine, kind: Kind, layout: Layout, origin: Path, wanted: set[str]
) -> Program:
    """Write the turn again until a pass learns nothing new about its types."""
    facts, shapes = Facts(), kind.store.shapes
    facts.wanted = wanted
    kind.store.pack_all(addresses.rows_of(kind))
    for number in range(MOST_PASSES + 1):
        version = shapes.version
        c = Context(facts, engine, kind, layout, Steps(origin, _roots(engine, kind)))
        can_end = _write_turn(c, gives_up=number == MOST_PASSES)
        if c.reads_objects:  # one of those may be a list to which it would append later
            for step in c.steps.appended:
                c.mark("live", id(step.found))
        if c.starts_afresh:
            facts.carried, facts.items = {}, {}
        if c.left_out and not (can_end or c.has_learnt):
            wanted |= c.left_out
        elif not c.has_learnt and shapes.version == version:
            break
    return Program(c, can_end)


def _write_turn(c: Context, gives_up: bool) -> bool:
    """Returns whether any path gets to its end."""
    ir, can_end = c.ir, False
    start = ir.block = ir.new_block()
    update = getattr(c.kind.cls, "update", None)
    if (
        code := getattr(update, "__code__", None)
        if c.kind.original is None
        else vars(c.kind.cls)["code"]
    ):
        c.position = None, code.co_filename, code.co_firstlineno, 0
    with contextlib.suppress(Unreachable):
        if gives_up:
            c.stop("variables whose types never settle", "give each variable one type")
        (_write_update if c.kind.original is None else _write_rule)(c)
        ir.do("ret i32 0")
        can_end = True
    ir.block = ir.entry
    saved = {
        name: ir.load(f"i{8 * size}", c.column(name, size, ROW)) for name, size in c.written.items()
    }
    ir.jump(start)
    _write_undoing(c, saved)
    return can_end


def _write_rule(c: Context) -> None:
    path = c.steps.given(Root.ENGINE).child(Fetch.CALL, externals.getter("rule"))
    with c.inside_action():
        protocols.call(c, externals.read(c, path), [actions.MeValue()], {})


def _write_update(c: Context) -> None:
    def update() -> None:
        method = protocols.attribute(c, agent.Self(), "update")
        protocols.call(c, method, [actions.ActionsValue()], {})

    rule = externals.read(c, c.steps.given(Root.BEFORE_TURN))
    if protocols.is_constant(rule, None):
        return update()
    with c.inside_action():
        protocols.call(c, rule, [actions.ActionsValue(), actions.MeValue()], {})
    if ("operation", "remove") not in c.slots:
        return update()
    c.when(c.ir.compare("eq", c.field("i8", TURN, "turn.removed", ""), Word("i8", "0")), update)


def _write_undoing(c: Context, saved: dict[Slot, Word]) -> None:
    """Every stop puts the hidden columns back, and returns its number."""
    ir = c.ir
    sites: list[tuple[int, Block]] = list(enumerate(c.stops.values(), 1))
    sites += [(NEEDS_GIL, c.without_gil)] if c.without_gil else []
    if not sites:
        return
    undoing = ir.new_block()
    for _, ir.block in sites:
        ir.jump(undoing)
    ir.block = undoing
    site = ir.phi(undoing, ir.register("i32"), [(Word("i32", str(k)), block) for k, block in sites])
    for name, word in saved.items():
        ir.store(word, c.column(name, c.written[name], ROW))
    ir.do(f"ret {site}")
