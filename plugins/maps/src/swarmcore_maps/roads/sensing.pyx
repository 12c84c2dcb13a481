"""Finding other agents along the roads. See sensing.pxd."""

from cpython.object cimport PyObject
from libc.math cimport INFINITY, fabs, isnan
from libc.stdint cimport INT64_MAX, int32_t, int64_t

from swarmcore.kernel.buffer cimport reserve
from swarmcore.model.engine cimport PopulationData
from swarmcore.model.table cimport Number
from swarmcore.model.turn cimport ILLEGAL, OK, real, whole
from swarmcore.spaces.cell_list cimport Hit
from swarmcore_maps.roads.edge_lists cimport Entry, end_of, first_from, is_behind
from swarmcore_maps.roads.index cimport RoadIndex, Traveller, sort_hits, spot_of, traveller_at
from swarmcore_maps.roads.itineraries cimport next_edge
from swarmcore_maps.roads.network cimport Network, Spot
from swarmcore_maps.roads.search cimport NO_WAY, Search, improve, settle

# Distances are searched as the bits of their doubles, which have the same order from 0 up. They
# are scaled down by a power of two, so that those bits lie below the mark for no way.
cdef double SCALE = 2.0 ** -600

# One population that a query looks through.
ctypedef struct Others:
    PyObject* index
    int32_t source
    const char* kinds            # by row; NULL if every kind is wanted
    const unsigned char* wanted  # by kind
    int32_t own_row              # of the agent that looks, or -1

# The nearest agent ahead that has been found so far.
ctypedef struct Nearest:
    const Entry* entry  # NULL if there is none
    int32_t source
    int64_t edge

# How far it is by road to the places on one edge.
ctypedef struct Approach:
    int64_t edge
    double to_start, to_end
    double own_along  # of the agent that looks, if it is on this road; otherwise infinity


cdef bint choose(Turn turn, int k, Filter filter, Others* others) noexcept nogil:
    """The k-th population of the space. False if none of it is wanted."""
    others.source = turn.population.same_space[k]
    others.index = <PyObject*>(<PopulationData>turn.engine.data_at[others.source]).index
    others.own_row = turn.row if others.source == turn.population.number else -1
    others.kinds = NULL
    if filter is not None and filter.populations[others.source] == 1:
        others.kinds = (<PopulationData>turn.engine.data_at[others.source]).kind.data
        others.wanted = filter.kinds
    return filter is None or filter.populations[others.source] != 0


cdef inline bint is_wanted(const Others* others, int32_t row) noexcept nogil:
    return row != others.own_row and (
        others.kinds == NULL or others.wanted[<unsigned char>others.kinds[row]]
    )


cdef bint append(Turn turn, int32_t source, int32_t row, Spot spot, double distance) noexcept nogil:
    cdef double own[4]
    cdef double other[4]
    if not reserve(<void**>&turn.hits.at, &turn.hits.room, turn.hits.count + 1, sizeof(Hit)):
        return False
    (<RoadIndex>turn.population.index).network.locate(
        spot_of(<RoadIndex>turn.population.index, turn.row), own
    )
    (<RoadIndex>turn.population.index).network.locate(spot, other)
    turn.hits.at[turn.hits.count] = Hit(
        other[0] - own[0], other[1] - own[1], 0, distance * distance, row, source
    )
    turn.hits.count += 1
    return True


cdef bint look_along(Turn turn, Filter filter, Spot start, int64_t id, double reach,
                     Nearest* nearest) noexcept nogil:
    """Note the first up to `reach` along an edge who is ahead of an agent of this id at `start`."""
    cdef Others others
    cdef const Entry* entry
    cdef const Entry* end
    cdef int k
    for k in range(turn.population.n_same_space):
        if not choose(turn, k, filter, &others):
            continue
        if not (<RoadIndex>others.index).list_edges():
            return False
        entry = first_from((<RoadIndex>others.index).lists, start, id)
        end = end_of((<RoadIndex>others.index).lists, start.edge)
        while entry != end and entry.along <= reach and not is_wanted(&others, entry.row):
            entry += 1
        if entry != end and entry.along <= reach and (
            nearest.entry == NULL or is_behind(entry, nearest.entry.along, nearest.entry.id)
        ):
            nearest[0] = Nearest(entry, others.source, start.edge)
    return True


cdef bint look_into(Turn turn, Network network, Filter filter, int32_t node, int64_t id,
                    Nearest* nearest) noexcept nogil:
    """Those at the very start of any exit stand in the junction, in everybody's way."""
    cdef int32_t k
    for k in range(network.first_exit[node], network.first_exit[node + 1]):
        if not look_along(turn, filter, Spot(network.exits[k], 0), id, 0, nearest):
            return False
    return True


cdef int64_t only_way_on(RoadIndex index, int64_t edge) noexcept nogil:
    """The one open edge that follows, other than the way back; or -1."""
    cdef int32_t k, node = index.network.end[edge]
    cdef int64_t exit, found = -1
    for k in range(index.network.first_exit[node], index.network.first_exit[node + 1]):
        exit = index.network.exits[k]
        if exit != index.network.twin[edge] and not index.traffic.barriers.seen[exit]:
            if found >= 0:
                return -1
            found = exit
    return found


cdef bint find_ahead(Turn turn, RoadIndex index, double radius, Filter filter) noexcept nogil:
    cdef Traveller traveller = traveller_at(index, turn.row)
    cdef Spot spot = traveller.spot
    cdef double to_start = -spot.along
    cdef int64_t id = turn.id, passed = 0, marked = spot.edge
    cdef bint is_last = False
    cdef Nearest nearest = Nearest(NULL, 0, 0)
    if spot.along == 0 and not look_into(
        turn, index.network, filter, index.network.start[spot.edge], id, &nearest
    ):
        return False
    while nearest.entry == NULL and spot.edge >= 0:
        if not look_along(turn, filter, spot, id, radius - to_start, &nearest):
            return False
        if nearest.entry != NULL or is_last or to_start + index.network.length[spot.edge] > radius:
            break
        to_start, id = to_start + index.network.length[spot.edge], INT64_MAX
        if not look_into(turn, index.network, filter, index.network.end[spot.edge], id, &nearest):
            return False
        if traveller.edges_left > 0:
            spot = Spot(next_edge(index.network, traveller.itinerary, spot.edge, &traveller.bit), 0)
            traveller.edges_left -= 1
        else:
            spot = Spot(-1 if traveller.edges_left == 0 else only_way_on(index, spot.edge), 0)
            # A ring would never end. Brent's method finds it: compare with the 2 ** k-th edge.
            is_last, passed = spot.edge == marked, passed + 1
            marked = marked if passed & (passed - 1) else spot.edge
    return nearest.entry == NULL or append(
        turn, nearest.source, nearest.entry.row, Spot(nearest.edge, nearest.entry.along),
        to_start + nearest.entry.along,
    )


cdef bint scan(Turn turn, const Others* others, Approach way, double radius) noexcept nogil:
    """Append those on one edge that are within the radius: near its ends, or near the agent."""
    cdef double length = (<RoadIndex>others.index).network.length[way.edge], distance
    cdef double reach = radius * (1 + 1e-9) + 1e-9 * length
    cdef double lows[3]
    cdef double highs[3]
    cdef const Entry* end = end_of((<RoadIndex>others.index).lists, way.edge)
    cdef const Entry* entry = first_from((<RoadIndex>others.index).lists, Spot(way.edge, -1), 0)
    cdef int k
    lows[:] = [0, way.own_along - reach, length - (reach - way.to_end)]
    highs[:] = [reach - way.to_start, way.own_along + reach, length]
    if lows[2] < lows[1]:
        lows[1] = lows[2]
    for k in range(0 if entry == end else 3):
        if radius == INFINITY:
            lows[k], highs[k] = 0, length
        if entry != end and entry.along < lows[k]:
            entry = first_from((<RoadIndex>others.index).lists, Spot(way.edge, lows[k]), INT64_MAX)
        while entry != end and entry.along <= highs[k]:
            distance = min(
                way.to_start + entry.along, way.to_end + (length - entry.along),
                fabs(entry.along - way.own_along),
            )
            if distance <= radius and is_wanted(others, entry.row) and not append(
                turn, others.source, entry.row, Spot(way.edge, entry.along), distance
            ):
                return False
            entry += 1
    return True


cdef inline double distance_to(const Search* search, int32_t node) noexcept nogil:
    cdef Number bits = whole(search.labels[node].cost)
    return bits.real / SCALE if bits.whole < NO_WAY else INFINITY


cdef inline void reach(Search* search, int32_t node, double distance, double radius) noexcept nogil:
    if distance <= radius and distance < distance_to(search, node):
        search.labels[node].estimate = 0
        improve(search, node, real(distance * SCALE).whole)


cdef void spread(Network network, Search* search, Spot start, double radius) noexcept nogil:
    cdef int32_t k, node
    cdef double distance
    reach(search, network.start[start.edge], start.along, radius)
    reach(search, network.end[start.edge], network.length[start.edge] - start.along, radius)
    node = settle(search, NO_WAY)
    while node >= 0:
        distance = distance_to(search, node)
        for k in range(network.first_exit[node], network.first_exit[node + 1]):
            reach(search, network.exit_ends[k], distance + network.length[network.exits[k]], radius)
        for k in range(network.first_entry[node], network.first_entry[node + 1]):
            reach(
                search, network.entry_starts[k], distance + network.length[network.entries[k]],
                radius,
            )
        node = settle(search, NO_WAY)


cdef inline Approach approach(Network network, const Search* search, int64_t edge,
                              double own_along) noexcept nogil:
    return Approach(
        edge, distance_to(search, network.start[edge]), distance_to(search, network.end[edge]),
        own_along,
    )


cdef bint scan_reached(Turn turn, Network network, const Search* search, const Others* others,
                       Spot own, double radius) noexcept nogil:
    """Scan each edge that touches a node which the search has reached, and the agent's own road."""
    cdef int64_t edge, twin = network.twin[own.edge]
    cdef int32_t k, node
    cdef Py_ssize_t j
    cdef bint is_fine = scan(turn, others, approach(network, search, own.edge, own.along), radius)
    if twin >= 0:
        is_fine &= scan(
            turn, others, approach(network, search, twin, network.length[twin] - own.along), radius
        )
    for j in range(search.n_reached):
        node = search.reached[j]
        for k in range(network.first_exit[node], network.first_exit[node + 1]):
            edge = network.exits[k]
            if edge != own.edge and edge != twin:
                is_fine &= scan(turn, others, approach(network, search, edge, INFINITY), radius)
        for k in range(network.first_entry[node], network.first_entry[node + 1]):
            edge = network.entries[k]
            if edge != own.edge and edge != twin and (
                search.labels[network.entry_starts[k]].cost == NO_WAY
            ):
                is_fine &= scan(turn, others, approach(network, search, edge, INFINITY), radius)
    return is_fine


cdef bint find_around(Turn turn, RoadIndex index, const Search* search, double radius,
                      Filter filter) noexcept nogil:
    """Without a search, on the agent's own edge alone."""
    cdef Spot own = spot_of(index, turn.row)
    cdef Others others
    cdef Py_ssize_t first
    cdef int k
    for k in range(turn.population.n_same_space):
        first = turn.hits.count
        if not choose(turn, k, filter, &others):
            continue
        if not (<RoadIndex>others.index).list_edges() or not (
            scan(turn, &others, Approach(own.edge, INFINITY, INFINITY, own.along), radius)
            if search == NULL else scan_reached(turn, index.network, search, &others, own, radius)
        ):
            return False
        sort_hits(
            turn.hits.at + first, turn.hits.count - first, (<RoadIndex>others.index).table.ids
        )
    return True


cdef bint find(Turn turn, RoadIndex index, Query query, double radius,
               Filter filter) noexcept nogil:
    if query == AHEAD:
        return find_ahead(turn, index, radius, filter)
    if query == ON_EDGE:
        return find_around(turn, index, NULL, radius, filter)
    cdef Search* search = index.traffic.searches.take()
    if search == NULL:
        return False
    spread(index.network, search, spot_of(index, turn.row), radius)
    cdef bint is_fine = find_around(turn, index, search, radius, filter)
    index.traffic.searches.give_back(search)
    return is_fine


cdef Status look(Turn turn, Query query, double radius, Filter filter, Near* near) noexcept nogil:
    cdef double sight
    near.begin, near.count = turn.hits.count, 0
    if turn.sight(&sight) != OK:
        return ILLEGAL
    if isnan(radius):
        radius = sight
    elif not 0 <= radius <= sight * (1 + 1e-9):
        return turn.refuse("cannot look {0} far; its sight is {1}", radius, sight)
    if not find(turn, <RoadIndex>turn.population.index, query, radius, filter):
        return turn.refuse(NULL)
    near.count = turn.hits.count - near.begin
    turn.queries += 1
    turn.neighbors += near.count
    return OK
