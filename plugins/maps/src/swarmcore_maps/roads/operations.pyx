"""What machine code can do on roads. A failure stops the turn, and the interpreter then raises."""

from cpython.object cimport PyObject
from libc.stdint cimport int32_t, int64_t

from swarmcore.model.engine cimport Filter, PopulationData
from swarmcore.model.native.frame cimport CallFrame, listed
from swarmcore.model.table cimport load
from swarmcore.model.turn cimport ILLEGAL, OK, Near, Turn
cimport swarmcore_maps.roads.driving as driving
cimport swarmcore_maps.roads.sensing as sensing
from swarmcore_maps.roads.columns cimport EdgeColumn
from swarmcore_maps.roads.costs cimport Costs
from swarmcore_maps.roads.index cimport ARRIVED, RoadIndex, published, spot_of, traveller_at
from swarmcore_maps.roads.network cimport Spot
from swarmcore_maps.roads.router cimport Goal

from swarmcore.translating import Operation

cdef extern from "Python.h" nogil:
    PyObject* item_of "PyList_GET_ITEM" (PyObject* items, Py_ssize_t k)


cdef int64_t edge(Turn turn) noexcept nogil:
    return spot_of(<RoadIndex>turn.population.index, turn.row).edge


cdef double along(Turn turn) noexcept nogil:
    return spot_of(<RoadIndex>turn.population.index, turn.row).along


cdef void position(Turn turn, double* out) noexcept nogil:
    (<RoadIndex>turn.population.index).network.locate(
        spot_of(<RoadIndex>turn.population.index, turn.row), out
    )


cdef void position_of(Turn turn, int64_t source, int64_t row, double* out) noexcept nogil:
    cdef PyObject* index = <PyObject*>(<PopulationData>turn.engine.data_at[source]).index
    (<RoadIndex>index).network.locate(published(<RoadIndex>index, row), out)


cdef int64_t value(Turn turn, int64_t column, int64_t edge, int64_t size) noexcept nogil:
    """The bits of a value."""
    cdef PyObject* found = item_of(<PyObject*>(<RoadIndex>turn.population.index).columns, column)
    return load((<EdgeColumn>found).seen, <int>size, edge).whole


cdef int64_t load_of(Turn turn, int64_t edge) noexcept nogil:
    return (<RoadIndex>turn.population.index).traffic.load_of(edge)


cdef bint read_goal(RoadIndex index, int64_t number, int64_t is_place, double along,
                    Goal* goal) noexcept nogil:
    if is_place:
        return index.traffic.goal_at_spot(Spot(number, along), goal)
    return index.traffic.goal_at_node(number, goal)


cdef inline PyObject* costs_by(Turn turn, int64_t by) noexcept nogil:
    return item_of(<PyObject*>(<RoadIndex>turn.population.index).costs, by)


cdef int64_t plan(Turn turn, int64_t number, int64_t is_place, double along,
                  int64_t by) noexcept nogil:
    cdef Goal goal
    cdef bint is_found = False
    if not read_goal(<RoadIndex>turn.population.index, number, is_place, along, &goal):
        return -1
    if driving.plan(turn, &goal, <Costs>costs_by(turn, by), &is_found) != OK:
        return -1
    return is_found != 0


cdef int64_t cost_to(Turn turn, int64_t number, int64_t is_place, double along, int64_t by,
                     double* cost) noexcept nogil:
    cdef Goal goal
    if not read_goal(<RoadIndex>turn.population.index, number, is_place, along, &goal):
        return ILLEGAL
    return driving.cost_to(turn, &goal, <Costs>costs_by(turn, by), cost)


cdef int64_t move(Turn turn, double distance, int64_t wanders, double* moved) noexcept nogil:
    return driving.move(turn, distance, wanders != 0, moved)


cdef int64_t has_route(Turn turn) noexcept nogil:
    return traveller_at(<RoadIndex>turn.population.index, turn.row).edges_left >= 0


cdef int64_t has_arrived(Turn turn) noexcept nogil:
    return traveller_at(<RoadIndex>turn.population.index, turn.row).edges_left == ARRIVED


cdef int64_t is_blocked(Turn turn) noexcept nogil:
    return driving.is_blocked(turn) != 0


cdef int64_t look(CallFrame frame, int64_t query, double radius, Filter kind,
                  int64_t* first) noexcept nogil:
    cdef Near near
    cdef const void* before = frame.turn.hits.at
    return listed(
        frame, sensing.look(frame.turn, <sensing.Query><int32_t>query, radius, kind, &near), &near,
        before, first,
    )


AHEAD, ON_EDGE, BY_ROAD = sensing.AHEAD, sensing.ON_EDGE, sensing.BY_ROAD
OPERATIONS = {
    "roads.edge": Operation(<size_t>edge, "T>i"),
    "roads.along": Operation(<size_t>along, "T>d"),
    "roads.position": Operation(<size_t>position, "Tp>v"),
    "roads.position_of": Operation(<size_t>position_of, "Tiip>v"),
    "roads.following_edge": Operation(<size_t>driving.following_edge, "T>i"),
    "roads.value": Operation(<size_t>value, "Tiii>i"),
    "roads.load": Operation(<size_t>load_of, "Ti>i"),
    "roads.plan": Operation(<size_t>plan, "Tiidi>n"),
    "roads.cost_to": Operation(<size_t>cost_to, "Tiidip>s"),
    "roads.move": Operation(<size_t>move, "Tdip>s"),
    "roads.max_move": Operation(<size_t>driving.max_move, "T>d"),
    "roads.distance_left": Operation(<size_t>driving.distance_left, "T>d"),
    "roads.has_route": Operation(<size_t>has_route, "T>i"),
    "roads.has_arrived": Operation(<size_t>has_arrived, "T>i"),
    "roads.is_blocked": Operation(<size_t>is_blocked, "T>i"),
    "roads.look": Operation(<size_t>look, "Fidpp>n"),
}
