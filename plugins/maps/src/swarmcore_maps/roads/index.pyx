"""One population on a road network: its places, its routes, and its indexes."""

cimport cython
from libc.math cimport INFINITY
from libc.stdint cimport uint8_t, uint64_t
from libc.stdlib cimport free, malloc, qsort
from libc.string cimport memcpy

from swarmcore.kernel.platform cimport is_set, set_flag
from swarmcore.kernel.random cimport Stream, next_unit, seek
from swarmcore.model.space_index cimport limit_of
from swarmcore.model.table cimport FLOAT, INT, Column, address
from swarmcore.spaces.box cimport read_box
from swarmcore.spaces.cell_list cimport Hits, Points
from swarmcore_maps.roads.itineraries cimport next_edge, size_of

import numpy as np

import swarmcore as sc
import swarmcore.adapters as adapters
from swarmcore_maps.roads import place

cdef Py_ssize_t LEAST_COLLECTED = 1 << 20  # bytes
ARRIVED_MARK = ARRIVED


cdef int compare(const void* one, const void* other) noexcept nogil:
    return -1 if is_nearer(<const Hit*>one, <const Hit*>other) else 1


cdef inline bint is_nearer(const Hit* one, const Hit* other) noexcept nogil:
    return one.d2 < other.d2 or (one.d2 == other.d2 and one.dz < other.dz)


cdef void sort_hits(Hit* hits, Py_ssize_t count, const int64_t* ids) noexcept nogil:
    cdef Py_ssize_t k, hole
    cdef Hit hit
    for k in range(count):
        hits[k].dz = ids[hits[k].row]  # which is otherwise 0 in a plane
    if count > 32:
        qsort(hits, count, sizeof(Hit), compare)
    for k in range(1, count):
        hit, hole = hits[k], k
        while hole and is_nearer(&hit, &hits[hole - 1]):
            hits[hole] = hits[hole - 1]
            hole -= 1
        hits[hole] = hit
    for k in range(count):
        hits[k].dz = 0


# These two run no Python code, so they keep the GIL while other threads wait for it.

cdef bint build_lists(RoadIndex index) noexcept with gil:
    try:
        if not index.has_lists:
            index.lists.build(<int64_t*>index.edge.seen, <double*>index.along.seen,
                              index.table.ids, index.table.alive, index.table.rows)
            set_flag(&index.has_lists)
    except MemoryError:
        return False
    return True


cdef bint build_cells(RoadIndex index, double reach) noexcept with gil:
    if index.has_cells:
        return True
    cdef Py_ssize_t row, rows = index.table.rows
    cdef double side = max(index.cells.box.size[0], index.cells.box.size[1])
    cdef double point[4]
    cdef Points points
    cdef double* axes = <double*>malloc((2 * rows + 1) * sizeof(double))
    if axes == NULL:
        return False
    for row in range(rows):
        index.network.locate(published(index, row), point)
        axes[row], axes[rows + row] = point[0], point[1]
    points.axis[0], points.axis[1], points.count = axes, axes + rows, rows
    points.ids = index.table.ids
    points.alive, points.in_id_order = index.table.alive, index.table.in_id_order
    try:
        index.cells.build(&points, min(max(reach, side / 1e6), side), None)
        set_flag(&index.has_cells)
    except MemoryError:
        return False
    finally:
        free(axes)
    return True


cdef int collect(RoadIndex index) except -1:
    """Copy the itineraries that are still followed, and drop the rest."""
    cdef Py_ssize_t row, size = 0
    cdef Itinerary** own = <Itinerary**>index.itinerary.data
    for row in range(index.table.rows):
        if own[row] != NULL and index.table.alive[row]:
            size += size_of(own[row])
    index.collect_at = max(2 * size, LEAST_COLLECTED, 16 * index.table.rows)
    if 3 * size > 2 * index.itineraries.used:
        return 0
    cdef Itineraries kept = Itineraries()
    cdef char* memory = <char*>kept.allocate(size)
    if memory == NULL:
        raise MemoryError
    for row in range(index.table.rows):
        if own[row] != NULL and index.table.alive[row]:
            own[row] = <Itinerary*>memcpy(memory, own[row], size_of(own[row]))
            memory += size_of(own[row])
        else:
            own[row] = NULL
    memcpy(index.itinerary.seen, own, index.table.rows * sizeof(int64_t))
    index.itineraries = kept


@cython.final
cdef class RoadIndex(SpaceIndex):
    def __cinit__(self, table, pool, space, Traffic traffic not None, sight=None,
                  max_speed=INFINITY, **options):
        for name in options:
            raise sc.InputError(sc.unknown("option for roads", name, ["sight", "max_speed"]))
        self.space, self.traffic, self.network = space, traffic, traffic.network
        self.senses, self.is_round = sight is not None, True
        self.read_limit(&self.sight, "sight", sight or 0)
        self.read_limit(&self.max_speed, "max_speed", max_speed)
        self.allowance.is_limited = True  # it counts time here, since speeds differ by edge
        cdef Column edges = self.table.add_column("edge", INT, 0, "place", True)
        self.edge = &edges.values
        self.along = &self.table.add_column("along", FLOAT, 0, "place", True).values
        self.itinerary = &self.table.add_column("_itinerary", INT, 0, "scratch", True).values
        self.bit = &self.table.add_column("_bit", INT, 0, "engine", True).values
        self.edges_left = &self.table.add_column("_left", INT, NO_ROUTE, "engine", True).values
        traffic.edge_columns.append((self.table, edges))
        self.itineraries, self.collect_at = Itineraries(), LEAST_COLLECTED
        self.lists, self.cells = EdgeLists(self.network.edge_count), CellList()
        left, bottom, right, top = self.network.bounds
        size = right - left + 2, top - bottom + 2
        read_box(&self.cells.box, size, False, (left - 1, bottom - 1))

    def complete(self):
        is_fixed = self.max_speed.column == NULL and self.max_speed.value > 0
        top_speed = self.max_speed.value if is_fixed else INFINITY
        self.cost_names = self.traffic.cost_names()
        self.costs = self.traffic.costs_for_agents(top_speed)
        self.column_names = [name for name, each in self.traffic.columns.items() if each.is_visible]
        self.columns = [self.traffic.columns[name] for name in self.column_names]

    cdef int measure(self, bint whole, bint in_phase) except -1:
        self.traffic.refresh()
        if self.itineraries.used > self.collect_at:
            collect(self)

    # Finding agents

    cdef bint list_edges(self) noexcept nogil:
        return is_set(&self.has_lists) or build_lists(self)

    cdef bint gather(self, int32_t row, double radius, bint sending, SpaceIndex other,
                     int32_t source, Hits* hits) noexcept nogil:
        cdef double point[4]
        cdef Py_ssize_t first = hits.count
        cdef double sight = limit_of(&self.sight, row)
        if not (is_set(&(<RoadIndex>other).has_cells) or build_cells(
            <RoadIndex>other, sight if radius < sight < INFINITY else radius
        )):
            return False
        self.network.locate(spot_of(self, row), point)
        point[2] = 0
        if not (<RoadIndex>other).cells.gather(
            point, radius, row if other is self else -1, source, hits
        ):
            return False
        sort_hits(hits.at + first, hits.count - first, other.table.ids)
        return True

    # Keeping the indexes and the loads up to date

    cdef int entered(self, int32_t row) except -1:
        cdef Spot spot = spot_of(self, row)
        cdef double point[4]
        self.traffic.loads[spot.edge] += self.traffic.is_counted
        if self.has_lists:
            self.lists.insert(spot, self.table.ids[row], row)
        if self.has_cells:
            self.network.locate(spot, point)
            point[2] = 0
            self.cells.insert(row, point, self.table.ids)

    cdef int left(self, int32_t row) except -1:
        cdef Spot spot = published(self, row)
        self.traffic.loads[spot.edge] -= self.traffic.is_counted
        if self.has_lists:
            self.lists.remove(spot, self.table.ids[row])
        if self.has_cells:
            self.cells.remove(row)
            self.has_cells = not self.cells.wants_build(False)

    cdef int moved(self, int32_t row) except -1:
        cdef Spot old = published(self, row), new = spot_of(self, row)
        cdef double point[4]
        if not self.table.alive[row] or (old.edge == new.edge and old.along == new.along):
            return 0
        if old.edge != new.edge:
            self.left(row)
            return self.entered(row)
        if self.has_lists:
            self.lists.shift(old, self.table.ids[row], new.along)
        if self.has_cells:
            self.network.locate(new, point)
            point[2] = 0
            self.cells.move(row, point, self.table.ids)
            self.has_cells = not self.cells.wants_build(False)

    cdef int forget(self) except -1:
        self.has_lists = self.has_cells = self.traffic.is_counted = False

    # Places

    def places(self, places, Py_ssize_t count):
        """An array of Spots."""
        if count == 2 and not isinstance(places, tuple) and np.shape(places) == (2,) and (
            np.isin(places, np.arange(self.network.node_count)).all()
        ):
            raise sc.InputError(
                f"{places!r} could be two nodes or one point; give roads.at_node(nodes), or the "
                "point as a tuple"
            )
        edges, alongs = self.space.geometry.places(places)
        if len(edges) not in (1, count):
            raise sc.InputError(f"{len(edges):,} places are given; give one, or {count:,}")
        spots = np.empty(count, place.SPOT)
        spots["edge"], spots["along"] = edges, alongs
        return spots

    def positions(self, read):
        return self.network.located(read("edge"), read("along"))[:, :2].copy()

    def coordinates(self, read):
        x, y = self.positions(read).T
        return {"x": x.copy(), "y": y.copy()}

    cdef int scatter(self, Py_ssize_t first, object places, object seed) except -1:
        cdef Py_ssize_t row
        cdef Stream stream
        cdef uint64_t key = seed, placing = adapters.PLACING_DOMAIN
        cdef double[::1] draws
        if places is None:
            draws = np.empty(self.table.rows - first)
            for row in range(first, self.table.rows):
                seek(&stream, key, placing, self.table.ids[row], 0)
                draws[row - first] = next_unit(&stream)
            places = self.places(self.space.geometry.spread(draws.base), len(draws))
        for row in range(first, self.table.rows):
            self.put(<int32_t>row, places, row - first)

    cdef int inherit(self, int32_t parent, int32_t young, int32_t cell) except -1:
        write(self, young, standing(published(self, parent)))

    cdef int put(self, int32_t row, object places, Py_ssize_t k) except -1:
        write(self, row, standing((<const Spot*>address(places))[k]))

    cdef object place_of(self, int32_t row):
        cdef double point[4]
        self.network.locate(published(self, row), point)
        return point[0], point[1]

    # What the world reads

    @property
    def size(self):
        """How many agents it has."""
        return self.table.rows - self.table.dead

    def edges_to_go(self):
        """For each agent, in id order: how many edges it has yet to enter, or a mark below 0."""
        return (<Column>self.table.columns["_left"]).array[living_rows(self)]

    def count(self, const uint8_t[:] mask):
        """By edge: how many a mask in id order picks, or all."""
        cdef int64_t[::1] counts = np.zeros(self.network.edge_count, np.int64)
        cdef Py_ssize_t k, picked = 0
        cdef int32_t row
        if mask is not None and len(mask) != self.table.rows - self.table.dead:
            raise IndexError(len(mask))
        for k in range(self.table.rows):
            row = self.table.order[k]
            if self.table.alive[row]:
                counts[(<int64_t*>self.edge.data)[row]] += mask is None or mask[picked] != 0
                picked += 1
        return counts.base

    def route_of(self, int64_t id):
        """The edges of an agent's route, with its present one, and where it ends; or None."""
        cdef int32_t row = self.table.row_of(id)
        if row < 0:
            raise sc.StateError(f"there is no agent {id} here: it was removed, or never was")
        cdef Traveller traveller = traveller_at(self, row)
        if traveller.itinerary == NULL:
            return None
        edges = [traveller.spot.edge]
        for _ in range(traveller.edges_left):
            traveller.spot.edge = next_edge(
                self.network, traveller.itinerary, traveller.spot.edge, &traveller.bit
            )
            edges.append(traveller.spot.edge)
        return np.array(edges), traveller.spot.along, traveller.itinerary.stop

    # State

    def state(self):
        cdef const int32_t[::1] rows = living_rows(self)
        cdef const Itinerary** own = <const Itinerary**>self.itinerary.data
        cdef Py_ssize_t size = 0
        cdef int32_t row
        for row in rows:
            size += 0 if own[row] == NULL else size_of(own[row])
        routes = np.empty(size, np.uint8)
        cdef char* memory = address(routes)
        for row in rows:
            if own[row] != NULL:
                memcpy(memory, own[row], size_of(own[row]))
                memory += size_of(own[row])
        return {"network": self.network.fingerprint, "routes": routes}

    def updated_columns(self, columns, state):
        if state["network"] != self.network.fingerprint:
            raise sc.InputError(
                f"the stored agents are on other roads than {self.space!r}; give the map that they "
                "were stored with, or start a new run"
            )
        return columns

    def check(self):
        cdef Py_ssize_t row
        for row in range(self.table.rows):
            if not self.network.holds(spot_of(self, row)):
                raise self.network.no_place(spot_of(self, row).edge, spot_of(self, row).along)

    def restore(self, state):
        cdef const uint8_t[::1] routes = np.ascontiguousarray(state["routes"])
        cdef Py_ssize_t left = len(routes)
        cdef char* memory = <char*>self.itineraries.allocate(left)
        cdef Traveller traveller
        cdef int32_t row
        if memory == NULL:
            raise MemoryError
        if left:
            memcpy(memory, &routes[0], left)
        damaged = sc.InputError("the stored routes are damaged; use an earlier state")
        cdef const int32_t[::1] rows = living_rows(self)
        for row in rows:
            traveller = traveller_at(self, row)
            if traveller.edges_left < 0:
                continue
            traveller.itinerary = <Itinerary*>memory
            if not is_sound(self.network, traveller, left):
                raise damaged
            (<int64_t*>self.itinerary.data)[row] = <int64_t>memory
            (<int64_t*>self.itinerary.seen)[row] = <int64_t>memory
            memory += size_of(traveller.itinerary)
            left -= size_of(traveller.itinerary)
        if left:
            raise damaged


cdef object living_rows(RoadIndex index):
    """In id order."""
    rows = index.table.order_array[:index.table.rows]
    return rows[(<Column>index.table.columns["_alive"]).array[rows].astype(bool)]


cdef bint is_sound(Network network, Traveller traveller, Py_ssize_t room) noexcept:
    """Whether a stored route fits in `room` bytes, and leads along the network to its end."""
    cdef const Itinerary* itinerary = traveller.itinerary
    cdef int64_t _, edge = traveller.spot.edge
    if not (
        room >= <Py_ssize_t>sizeof(Itinerary) and 0 <= itinerary.bits <= 8 * room
        and size_of(itinerary) <= room and traveller.edges_left <= network.node_count + 1
    ):
        return False
    for _ in range(traveller.edges_left):
        edge = next_edge(network, itinerary, edge, &traveller.bit)
        if edge < 0:
            return False
    return network.holds(Spot(edge, itinerary.stop))
