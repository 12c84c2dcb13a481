"""Where the engine keeps what a kernel reads in place: offsets in its structs, and addresses."""

from cpython.object cimport PyObject

from swarmcore.kernel.clock cimport Clock
from swarmcore.kernel.pool cimport Pool
cimport swarmcore.model.engine as engines
cimport swarmcore.model.turn as turns
from swarmcore.model.agents.me cimport Stock, inheritance
from swarmcore.model.engine cimport Engine, Kind, PopulationData
from swarmcore.model.native.frame cimport CallFrame
from swarmcore.model.phase.messages cimport Message
from swarmcore.model.table cimport Column, Table, Values
from swarmcore.model.transport cimport Transport
from swarmcore.model.turn cimport Turn
from swarmcore.spaces.cell_list cimport Hit

from swarmcore.model.ranks import Ranks

NO_CLAIM, WON = engines.NO_CLAIM, engines.WON
SEND, SPAWN, NONE_FOUND = turns.SEND, turns.SPAWN, turns.NONE_FOUND
HIT_SIZE = sizeof(Hit)


cdef inline Py_ssize_t offset(object owner, const void* field):
    return <const char*>field - <const char*><PyObject*>owner


cdef dict measure_offsets():
    cdef Engine engine = Engine(Clock(1e-9), Pool(1), 0, None, None, Transport(Ranks()))
    cdef Turn turn = Turn(engine)
    cdef CallFrame frame = CallFrame(turn)
    cdef Table table = Table()
    cdef Message message = Message(0, None)
    cdef Values values
    cdef Hit hit
    return {
        "engine.now": offset(engine, &engine.now),
        "engine.next_id": offset(engine, &engine.next_id),
        "turn.id": offset(turn, &turn.id),
        "turn.outcome": offset(turn, &turn.outcome),
        "turn.wrote": offset(turn, &turn.own_used.wrote),
        "turn.moved": offset(turn, &turn.own_used.moved),
        "turn.removed": offset(turn, &turn.own_used.removed),
        "turn.any_moved": offset(turn, &turn.any_moved),
        "frame.n_notes": offset(frame, &frame.n_notes),
        "frame.inputs": offset(frame, &frame.inputs),
        "table.rows": offset(table, &table.rows),
        "table.dead": offset(table, &table.dead),
        "message.sender": offset(message, &message.sender),
        "values.data": <char*>&values.data - <char*>&values,
        "values.seen": <char*>&values.seen - <char*>&values,
        "hit.dx": <char*>&hit.dx - <char*>&hit,
        "hit.dy": <char*>&hit.dy - <char*>&hit,
        "hit.dz": <char*>&hit.dz - <char*>&hit,
        "hit.d2": <char*>&hit.d2 - <char*>&hit,
        "hit.row": <char*>&hit.row - <char*>&hit,
        "hit.source": <char*>&hit.source - <char*>&hit,
    }


OFFSETS = measure_offsets()


def column_of(PopulationData population not None, str name not None):
    return population.fields.get(name) or population.table.columns[name]


def column_address(Column column not None):
    return <size_t>&column.values


def table_of(PopulationData population not None):
    return population.table


def rows_of(Kind kind not None):
    cdef Table table = kind.population.table
    is_kind = (<Column>table.columns["_kind"]).array[:table.rows] == kind.number
    return is_kind.nonzero()[0].astype("int32")


def same_space_of(PopulationData population not None):
    """The numbers of the populations in its space, in the order in which it finds them."""
    return tuple([population.same_space[k] for k in range(population.n_same_space)])


def population_of(Stock stock not None):
    return stock.population


def inheritance_of(kind, inherit, memory):
    """The payload of a birth."""
    return inheritance(kind, inherit, memory)
