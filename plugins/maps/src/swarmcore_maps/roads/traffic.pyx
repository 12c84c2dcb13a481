"""The changing side of one world's road network. See traffic.pxd."""

cimport cython

from swarmcore.kernel.platform cimport is_set, set_flag
from swarmcore.model.engine cimport Engine
from swarmcore.model.table cimport Column, Table
from swarmcore_maps.roads.columns cimport Barriers
from swarmcore_maps.roads.costs cimport BAD_COST, NO_FAULT, TOO_UNEVEN, Fault
from swarmcore_maps.roads.router cimport Way, cost_of_way, find_way
from swarmcore_maps.roads.search cimport Search

import operator

import numpy as np

import swarmcore as sc
from swarmcore_maps.roads.place import Place

cdef tuple NO_COSTS = ("id", "start", "end", "twin", "speed", "closed")
cdef Py_ssize_t MOST_PASSING = 4


cdef void count_loads(Traffic traffic, bint in_phase) noexcept with gil:
    """It runs no Python code, so it keeps the GIL while other threads wait for it."""
    cdef Table table
    cdef Column edges
    cdef const int64_t* edge
    cdef Py_ssize_t k
    if traffic.is_counted:
        return
    traffic.loads[:] = 0
    for table, edges in traffic.edge_columns:
        # Between phases, rows may have been reordered since they were last published.
        edge = <const int64_t*>(edges.values.seen if in_phase else edges.values.data)
        for k in range(table.rows):
            traffic.loads[edge[k]] += table.alive[k]
    set_flag(&traffic.is_counted)


def cost_error(Costs costs not None, str name):
    """The error for costs that no search can use."""
    if costs.fault != BAD_COST and costs.fault != TOO_UNEVEN:
        return MemoryError("no memory is left to search for a route")
    found = f"edge {costs.faulty_edge} costs {costs.cost_of(costs.faulty_edge):g} by {name!r}"
    if costs.fault == BAD_COST:
        return sc.InputError(f"{found}; give every edge a cost from 0 up")
    return sc.InputError(
        f"{found}, beside which the others cannot be told apart; close it, or give it infinity"
    )


@cython.final
cdef class Traffic:
    def __init__(self, Network network not None, given):
        """`given` has the columns that never change."""
        self.network, self.searches = network, Searches(network.node_count, network.edge_count)
        self.columns, self.texts, self.costs = {}, {}, {}
        self.fields, self.passing, self.edge_columns = [], [], []
        self.first_node, self.goal_nodes = np.zeros(1, np.int32), np.zeros(0, np.int32)
        self.loads = np.zeros(network.edge_count, np.int32)
        for name, values in given.items():
            if values.dtype.kind in "fiub":
                self.columns[name] = EdgeColumn(values)
            else:
                self.texts[name] = values.view()
                self.texts[name].flags.writeable = False

    def add_field(self, str name, EdgeColumn field not None):
        """It takes the place of a column of that name."""
        self.columns[name] = field
        self.texts.pop(name, None)
        self.costs = {key: costs for key, costs in self.costs.items() if key[0] != name}
        self.fields.append(field)
        if name in ("speed", "closed") and {"speed", "closed"} <= self.columns.keys():
            self.speed = self.columns["speed"]
            self.barriers = Barriers(self.speed, self.columns["closed"])

    def add_goal(self, const int32_t[::1] nodes not None):
        self.goal_nodes = np.concatenate([self.goal_nodes, nodes])
        self.first_node = np.append(self.first_node, np.int32(len(self.goal_nodes)))
        return self.network.node_count + len(self.first_node) - 2

    def cost_names(self):
        return ["time", *[name for name in self.columns if name not in NO_COSTS]]

    cpdef int refresh(self) except -1:
        cdef EdgeColumn field
        cdef Costs costs
        for field in self.fields:
            field.publish()
        self.barriers.publish()
        for costs in self.costs.values():
            costs.refresh(key_count(self))

    def costs_for_agents(self, double top_speed):
        """One for each of `cost_names()`. They are kept for good."""
        self.passing = [key for key in self.passing if key != ("time", top_speed)]
        return [self.costs_by(name, top_speed) for name in self.cost_names()]

    def refresh_if_idle(self, Engine engine):
        if engine is None or not engine.busy:
            self.refresh()

    cpdef Costs costs_by(self, str name, double top_speed):
        cdef Costs costs
        key = name, top_speed if name == "time" else 0
        if key not in self.costs:
            if name not in self.cost_names():
                raise sc.InputError(sc.unknown("measure of routes", name, self.cost_names()))
            column = self.speed if name == "time" else self.columns[name]
            costs = self.costs[key] = Costs(self.network, column, self.barriers, key[1])
            costs.refresh(key_count(self))
        return self.costs[key]

    cdef Costs costs_for_world(self, str name, double top_speed):
        """A world may ask with any number of speeds, so only the latest few are kept."""
        if name == "time" and (name, top_speed) not in self.costs:
            self.passing.append((name, top_speed))
            if len(self.passing) > MOST_PASSING:
                self.costs.pop(self.passing.pop(0))
        return self.costs_by(name, top_speed)

    cdef int32_t load_of(self, int64_t edge) noexcept nogil:
        if not is_set(&self.is_counted):
            count_loads(self, True)
        return self.loads[edge]

    def load(self):
        count_loads(self, False)
        loads = np.array(self.loads, np.int64)
        loads.flags.writeable = False
        return loads

    cdef bint goal_at_node(self, int64_t number, Goal* goal) noexcept nogil:
        cdef int64_t k = number - self.network.node_count
        if number < 0 or k >= self.first_node.shape[0] - 1:
            return False
        goal[0] = Goal(<int32_t>number, NULL, 1, Spot(-1, 0))
        if k >= 0:
            goal.key += self.network.edge_count
            goal.nodes = &self.goal_nodes[self.first_node[k]]
            goal.n_nodes = self.first_node[k + 1] - self.first_node[k]
        return True

    cdef bint goal_at_spot(self, Spot spot, Goal* goal) noexcept nogil:
        if not self.network.holds(spot):
            return False
        if spot.along == 0:
            return self.goal_at_node(self.network.start[spot.edge], goal)
        if spot.along == self.network.length[spot.edge]:
            return self.goal_at_node(self.network.end[spot.edge], goal)
        goal[0] = Goal(<int32_t>(self.network.node_count + spot.edge), NULL, 0, spot)
        return True

    cdef int read_goal(self, object given, Goal* goal) except -1:
        try:
            if type(given) is Place:
                if self.goal_at_spot(Spot(operator.index(given[0]), given[1]), goal):
                    return 0
            elif self.goal_at_node(operator.index(given), goal):
                return 0
        except (TypeError, OverflowError):
            raise sc.InputError(
                f"{given!r:.80} is no place on the roads; give a node's number or a Place, which "
                "the world finds for a point with nearest_node() or nearest()"
            ) from None
        if type(given) is Place:
            raise self.network.no_place(*given)
        raise sc.InputError(f"there is no node {given}; give 0 to {self.network.node_count - 1:,}")

    def route(self, int64_t edge, double along, given, str by, double top_speed):
        """Its edges, where it begins on the first and ends on the last, and its cost; or None."""
        cdef Costs costs = self.costs_for_world(by, top_speed)
        cdef Goal goal
        cdef Way way
        cdef Py_ssize_t k
        self.read_goal(given, &goal)
        if not self.network.holds(Spot(edge, along)):
            raise self.network.no_place(edge, along)
        cdef Fault fault = costs.ready()
        if fault != NO_FAULT:
            raise cost_error(costs, by)
        cdef Search* search = self.searches.take()
        if search == NULL:
            raise MemoryError
        cdef int64_t[::1] edges
        try:
            if not find_way(costs, search, Spot(edge, along), &goal, &way):
                return None
            edges = np.full(way.count + 1, way.start.edge)
            for k in range(way.count):
                edges[k + 1] = way.edges[k]
            return edges.base, way.start.along, way.stop, cost_of_way(costs, &way)
        finally:
            self.searches.give_back(search)


cdef Py_ssize_t key_count(Traffic traffic) noexcept:
    return traffic.network.node_count + traffic.network.edge_count + len(traffic.first_node)
