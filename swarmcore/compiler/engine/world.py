"""What a turn may use of its world beyond plain attributes: its clock, its log, and its parts."""

from typing import Any

from swarmcore.compiler.core import protocols
from swarmcore.compiler.core.context import WOULD_RAISE, Context
from swarmcore.compiler.core.ir import TRUE, i64
from swarmcore.compiler.core.protocols import compiles, is_true
from swarmcore.compiler.core.values import UNMERGEABLE, Same, Scalar, Value, constant
from swarmcore.compiler.engine import columns
from swarmcore.compiler.engine.actions import MeValue
from swarmcore.compiler.engine.found import NeighborValue
from swarmcore.compiler.language import attributes, constants, externals, notes, numbers
from swarmcore.compiler.language.externals import External, Method
from swarmcore.model.agents.me import Stock
from swarmcore.model.context import context_of
from swarmcore.model.native.addresses import population_of, table_of
from swarmcore.model.native.inputs import Fetch
from swarmcore.model.native.late_calls import call_from
from swarmcore.model.population.core import core_of
from swarmcore.model.population.population import Population
from swarmcore.model.world import World

for _name in ("now", "steps"):
    attributes.DESCRIPTORS[Same(vars(World)[_name])] = attributes.read_ahead


def _is_logging(world: World) -> bool:
    event_log = context_of(world).event_log
    return bool(event_log.sinks) or event_log.early is not None


def _as_logged(c: Context, value: Value) -> Value:
    """An agent is logged as its id."""
    if not any(isinstance(each, MeValue | NeighborValue) for each in value.options()):
        return value
    return c.split(
        value, lambda v: columns.agent_id(c, v) if isinstance(v, MeValue | NeighborValue) else v
    )


@compiles(World.log)
def _log(c: Context, world: Value, table: Value, /, **row: Value) -> None:
    if not isinstance(world, External):
        c.stop(WOULD_RAISE)
    c.has_shared_effects = True
    row = {name: _as_logged(c, value) for name, value in row.items()}
    arguments = [constant(tuple(c.places())), Method(constant(World.log), world), table]
    c.branch(
        is_true(c, externals.read(c, world.path.child(Fetch.CALL, _is_logging))),
        lambda: notes.write_call(c, constant(call_from), arguments, row, use=notes.Use.COPIED),
    )


@compiles(World.schedule)
def _schedule(
    c: Context, world: Value, delay: Value, fn: Value, *args: Value, **options: Value
) -> Value:
    """The event is made after the turn, so there is none to return."""
    priority = options.get("priority", constant(0)).python_value()
    if options.keys() - {"priority"} or type(priority) is not int or abs(priority) > 1 << 30:
        c.stop("schedule() with a variable priority", "write the priority out")
    if not isinstance(fn, Method | externals.Function):
        c.refuse("scheduling {}", fn, "schedule a method of the world")
    c.operate("tick_after", numbers.as_real(c, delay))
    c.has_shared_effects = True
    notes.write_call(c, constant(World.schedule), [world, delay, fn, *args], options)
    return UNMERGEABLE


def _data(part: Any) -> Any:
    return population_of(part) if isinstance(part, Stock) else core_of(part).data


def _number(part: Any) -> int:
    return int(_data(part).number)


def _table(part: Any) -> object:
    return table_of(_data(part))


def population_number(c: Context, part: External) -> int:
    """The number of a stock or a population, which must be this simulation's."""
    number: int = c.steps.same(part.path.child(Fetch.CALL, _number))
    if number >= len(c.layout.populations):
        c.stop(WOULD_RAISE)
    table = c.found(part.path.child(Fetch.CALL, _table))
    c.require(c.ir.compare("eq", table, c.slot("table", number)), WOULD_RAISE)
    return number


@protocols.length.on(External)
def _length(c: Context, part: External) -> Value:
    if not issubclass(part.cls, Population) or c.layout.on_ranks:
        protocols.length.refuse(c, part)
    table = c.slot("table", population_number(c, part))
    return Scalar(
        int, c.ir.op("sub", *[c.field("i64", table, f"table.{n}") for n in ("rows", "dead")])
    )


@protocols.item.on(External)
def _item(c: Context, part: External, key: Value) -> Value:
    if part.cls is not Stock:
        protocols.item.refuse(c, part)
    number = population_number(c, part)
    fields = c.layout.populations[number].columns

    def amount(name: str) -> Value:
        if name not in fields:
            c.stop(WOULD_RAISE)
        columns.note_read(c, number, name, i64(0), TRUE)
        return columns.load(c, number, name, i64(0), seen=False)

    return constants.text_of(c, key, amount, fields)
