"""The rules of planning a route and of moving along it. See driving.pxd."""

from libc.math cimport INFINITY, isnan
from libc.stdint cimport int32_t

from swarmcore.kernel.random cimport Stream, next_below
from swarmcore.model.phase.allowance cimport moved_earlier, set_moved
from swarmcore.model.space_index cimport limit_of
from swarmcore.model.turn cimport OK
from swarmcore_maps.roads.costs cimport NO_FAULT
from swarmcore_maps.roads.index cimport (
    ARRIVED, RoadIndex, Traveller, spot_of, standing, traveller_at, write,
)
from swarmcore_maps.roads.itineraries cimport next_edge
from swarmcore_maps.roads.network cimport Spot
from swarmcore_maps.roads.router cimport Way, cost_of_way, find_way
from swarmcore_maps.roads.search cimport Search

cdef double SLACK = 1 + 1e-9

# What a move may still use, and what it has used.
ctypedef struct Budget:
    double speed  # the agent's own limit
    double time, distance
    double time_used, distance_used


cdef inline void note_move(Turn turn, Traveller traveller) noexcept nogil:
    write(<RoadIndex>turn.population.index, turn.row, traveller)
    turn.used.moved, turn.any_moved, turn.used.landed = True, True, False


cdef Status set_out(Turn turn, RoadIndex index, const Goal* goal, Costs costs, bint* is_found,
                    double* cost) noexcept nogil:
    """Find a route. With `cost` it is only priced; otherwise the agent takes it."""
    cdef Traveller traveller = standing(spot_of(index, turn.row))
    cdef Way way
    cdef Search* search = NULL if costs.ready() != NO_FAULT else index.traffic.searches.take()
    if search == NULL:
        return turn.refuse(NULL)
    is_found[0] = find_way(costs, search, traveller.spot, goal, &way)
    if cost != NULL:
        cost[0] = cost_of_way(costs, &way) if is_found[0] else INFINITY
    elif is_found[0] and way.count == 0 and way.start.along >= way.stop:
        traveller.edges_left = ARRIVED
    elif is_found[0]:
        traveller = Traveller(way.start, index.itineraries.add(index.network, &way), 0, way.count)
    index.traffic.searches.give_back(search)
    if traveller.edges_left >= 0 and traveller.itinerary == NULL:
        return turn.refuse(NULL)
    if cost == NULL:
        note_move(turn, traveller)
        if turn.engine.duration < 0 and (<int64_t*>index.edges_left.seen)[turn.row] < 0:
            turn.used.travelled = turn.duration()  # it is self-timed, and has stood for that time
    return OK


cdef Status plan(Turn turn, const Goal* goal, Costs costs, bint* is_found) noexcept nogil:
    return set_out(turn, <RoadIndex>turn.population.index, goal, costs, is_found, NULL)


cdef Status cost_to(Turn turn, const Goal* goal, Costs costs, double* cost) noexcept nogil:
    cdef bint is_found
    return set_out(turn, <RoadIndex>turn.population.index, goal, costs, &is_found, cost)


cdef inline double speed_of(RoadIndex index, int64_t edge) noexcept nogil:
    return (<const double*>index.traffic.speed.seen)[edge]


cdef inline bint is_open(RoadIndex index, int64_t edge) noexcept nogil:
    return not index.traffic.barriers.seen[edge]


cdef inline bint is_held(RoadIndex index, Spot spot) noexcept nogil:
    """Whether an agent cannot go further on its edge. At its very start, it has not entered it."""
    return not (is_open(index, spot.edge) if spot.along == 0 else speed_of(index, spot.edge) > 0)


cdef inline bint is_spent(const Budget* budget) noexcept nogil:
    return not (budget.time_used < budget.time and budget.distance_used < budget.distance)


cdef inline bint go_along(RoadIndex index, Spot* spot, double end, Budget* budget) noexcept nogil:
    """Move towards `end` on one edge. Returns whether that is reached."""
    if spot.along >= end:
        return True
    cdef double speed = min(budget.speed, speed_of(index, spot.edge))
    if is_spent(budget) or is_held(index, spot[0]) or not speed > 0:
        return False
    cdef double step = min(
        speed * (budget.time - budget.time_used), budget.distance - budget.distance_used
    )
    cdef bint reaches = end - spot.along <= step * SLACK
    step = end - spot.along if reaches else step
    spot.along = end if reaches else spot.along + step
    budget.distance_used += step
    budget.time_used += step / speed
    return reaches


cdef void follow(RoadIndex index, Traveller* traveller, Budget* budget) noexcept nogil:
    cdef int64_t edge, bit
    while traveller.edges_left > 0:
        if not go_along(index, &traveller.spot, index.network.length[traveller.spot.edge], budget):
            return
        bit = traveller.bit
        edge = next_edge(index.network, traveller.itinerary, traveller.spot.edge, &bit)
        if is_spent(budget) or not is_open(index, edge):
            return
        traveller.spot, traveller.bit = Spot(edge, 0), bit
        traveller.edges_left -= 1
    if traveller.edges_left == 0 and go_along(
        index, &traveller.spot, traveller.itinerary.stop, budget
    ):
        traveller[0] = Traveller(traveller.spot, NULL, 0, ARRIVED)


cdef int64_t any_exit(RoadIndex index, int32_t node, int64_t back, Stream* stream) noexcept nogil:
    """An open edge from the node, and `back` only if there is no other; -1 if there is none."""
    cdef int32_t k, first = index.network.first_exit[node], end = index.network.first_exit[node + 1]
    cdef int64_t edge, count = 0
    for k in range(first, end):
        count += index.network.exits[k] != back and is_open(index, index.network.exits[k])
    count = <int64_t>next_below(stream, count) + 1 if count > 1 else count
    for k in range(first, end if count else first):
        edge = index.network.exits[k]
        count -= edge != back and is_open(index, edge)
        if count == 0:
            return edge
    return back if back >= 0 and is_open(index, back) else -1


cdef void wander(RoadIndex index, Spot* spot, Budget* budget, Stream* stream) noexcept nogil:
    cdef int64_t edge
    if spot.along == 0 and budget.speed > 0 and not is_spent(budget):  # at a node, facing no way
        edge = any_exit(index, index.network.start[spot.edge], -1, stream)
        spot.edge = spot.edge if edge < 0 else edge
    while go_along(index, spot, index.network.length[spot.edge], budget) and not is_spent(budget):
        edge = any_exit(index, index.network.end[spot.edge], index.network.twin[spot.edge], stream)
        if edge < 0:
            return
        spot[0] = Spot(edge, 0)


cdef inline Budget budget_of(Turn turn, RoadIndex index, double distance) noexcept nogil:
    """The allowance and `travelled` count time on roads."""
    cdef double used = moved_earlier(index.allowance, turn.row) + turn.used.travelled
    return Budget(limit_of(&index.max_speed, turn.row), turn.duration() - used, distance, 0, 0)


cdef Status move(Turn turn, double distance, bint wanders, double* moved) noexcept nogil:
    cdef Traveller traveller = traveller_at(<RoadIndex>turn.population.index, turn.row)
    cdef Budget budget = budget_of(
        turn, <RoadIndex>turn.population.index, INFINITY if isnan(distance) else distance
    )
    if not budget.speed >= 0:
        return turn.refuse("its speed is {0}; the world must set one from 0 up", budget.speed)
    if distance < 0:
        return turn.refuse("cannot move {0:.10g}; give a distance from 0 up", distance)
    if distance > budget.speed * turn.duration() * SLACK:
        return turn.refuse(
            "cannot move {0:.10g} in one turn; its speed allows {1:.10g}, and move() without a "
            "distance goes as far as it can", distance, budget.speed * turn.duration(),
        )
    if wanders and budget.time == INFINITY and budget.distance == INFINITY:
        return turn.refuse("cannot wander without end; give a distance")
    if wanders:
        traveller = standing(traveller.spot)
        wander(<RoadIndex>turn.population.index, &traveller.spot, &budget, &turn.stream)
    elif traveller.edges_left < 0:
        moved[0] = 0
        return OK
    else:
        follow(<RoadIndex>turn.population.index, &traveller, &budget)
    moved[0] = budget.distance_used
    turn.used.travelled += budget.time_used
    set_moved(turn.population.index.allowance, turn.row, turn.used.travelled)
    note_move(turn, traveller)
    return OK


cdef double max_move(Turn turn) noexcept nogil:
    cdef Traveller traveller = traveller_at(<RoadIndex>turn.population.index, turn.row)
    cdef Budget budget = budget_of(turn, <RoadIndex>turn.population.index, INFINITY)
    follow(<RoadIndex>turn.population.index, &traveller, &budget)
    if budget.distance_used > budget.speed * turn.duration():  # by the slack, so that it is legal
        return budget.speed * turn.duration()
    return budget.distance_used


cdef double length_left(RoadIndex index, Traveller traveller) noexcept nogil:
    cdef double total = -traveller.spot.along
    cdef int64_t _, edge = traveller.spot.edge
    if traveller.itinerary == NULL:
        return 0 if traveller.edges_left == ARRIVED else INFINITY
    for _ in range(traveller.edges_left):
        total += index.network.length[edge]
        edge = next_edge(index.network, traveller.itinerary, edge, &traveller.bit)
    return total + traveller.itinerary.stop


cdef double distance_left(Turn turn) noexcept nogil:
    return length_left(
        <RoadIndex>turn.population.index, traveller_at(<RoadIndex>turn.population.index, turn.row)
    )


cdef int64_t following_edge(Turn turn) noexcept nogil:
    cdef Traveller traveller = traveller_at(<RoadIndex>turn.population.index, turn.row)
    if traveller.edges_left <= 0:
        return -1
    return next_edge(
        (<RoadIndex>turn.population.index).network, traveller.itinerary, traveller.spot.edge,
        &traveller.bit,
    )


cdef bint is_blocked(Turn turn) noexcept nogil:
    cdef Traveller traveller = traveller_at(<RoadIndex>turn.population.index, turn.row)
    cdef Spot spot = traveller.spot
    if traveller.edges_left < 0:
        return False
    if spot.along < (<RoadIndex>turn.population.index).network.length[spot.edge]:
        return is_held(<RoadIndex>turn.population.index, spot)
    return traveller.edges_left > 0 and not is_open(
        <RoadIndex>turn.population.index, following_edge(turn)
    )
