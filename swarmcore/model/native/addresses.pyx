"""Where the engine keeps what a kernel reads in place: offsets in its structs, and addresses."""

from cpython.object cimport PyObject

from swarmcore.kernel.clock cimport Clock
from swarmcore.kernel.pool cimport Pool
from swarmcore.model cimport engine as engines
from swarmcore.model cimport turn as turns
from swarmcore.model.engine cimport Cohort, Engine, Kind
from swarmcore.model.mail cimport Message
from swarmcore.model.native.frame cimport Frame
from swarmcore.model.requests cimport Stock, legacy
from swarmcore.model.table cimport Column, Table, Values
from swarmcore.model.turn cimport Turn
from swarmcore.spaces.cell_list cimport Hit

from swarmcore.model.border import Ranks

NO_CLAIM, WON = engines.NO_CLAIM, engines.WON
SEND, SPAWN = turns.SEND, turns.SPAWN
HIT_SIZE = sizeof(Hit)


cdef inline Py_ssize_t offset(object owner, const void* field):
    return <const char*>field - <const char*><PyObject*>owner


cdef dict measure_offsets():
    cdef Engine engine = Engine(Clock(1e-9), Pool(1), 0, None, None, Ranks().border())
    cdef Turn turn = Turn(engine)
    cdef Frame frame = Frame(turn)
    cdef Table table = Table()
    cdef Message message = Message(0, None)
    cdef Values values
    cdef Hit hit
    return {
        "engine.now": offset(engine, &engine.now),
        "turn.id": offset(turn, &turn.id),
        "turn.outcome": offset(turn, &turn.outcome),
        "turn.wrote": offset(turn, &turn.own_used.wrote),
        "turn.moved": offset(turn, &turn.own_used.moved),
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


def column_of(Cohort cohort not None, str name not None):
    return cohort.fields.get(name) or cohort.table.columns[name]


def column_address(Column column not None):
    return <size_t>&column.values


def table_of(Cohort cohort not None):
    return cohort.table


def rows_of(Kind kind not None):
    cdef Table table = kind.cohort.table
    is_kind = (<Column>table.columns["_kind"]).array[:table.rows] == kind.number
    return is_kind.nonzero()[0].astype("int32")


def fellows_of(Cohort cohort not None):
    """The numbers of the cohorts in its space, in the order in which it finds them."""
    return tuple([cohort.fellows[k] for k in range(cohort.n_fellows)])


def cohort_of(Stock stock not None):
    return stock.cohort


def bequest(kind, inherit, memory):
    """The payload of a birth."""
    return legacy(kind, inherit, memory)
