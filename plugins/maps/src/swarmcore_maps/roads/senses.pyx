"""Planning, moving and sensing on roads, as interpreted agents call them."""

cimport cython
from libc.math cimport NAN, isnan
from libc.stdint cimport int64_t

from swarmcore.model.agents.handle cimport Handle, issue, turn_of
from swarmcore.model.agents.link_senses cimport LinkSenses
from swarmcore.model.agents.neighbors cimport found_at, look, neighbors_in, read_radius
from swarmcore.model.space_index cimport limit_of
from swarmcore.model.table cimport object_at
from swarmcore.model.turn cimport Near, Turn
cimport swarmcore_maps.roads.driving as driving
cimport swarmcore_maps.roads.sensing as sensing
from swarmcore_maps.roads.columns cimport EdgeColumn
from swarmcore_maps.roads.costs cimport NO_FAULT, Costs
from swarmcore_maps.roads.index cimport ARRIVED, RoadIndex, spot_of, traveller_at
from swarmcore_maps.roads.router cimport Goal

import swarmcore as sc
from swarmcore_maps.roads.traffic import cost_error


cdef inline RoadIndex index_of(Handle handle):
    return <RoadIndex?>turn_of(handle).population.index


cdef Costs read_wish(Handle handle, object given, object by, Goal* goal):
    """Fill in the goal, and return the costs that `by` names."""
    cdef RoadIndex index = index_of(handle)
    if by not in index.cost_names:
        raise sc.IllegalActionError(sc.unknown("measure of routes", by, index.cost_names))
    try:
        index.traffic.read_goal(given, goal)
    except sc.InputError as error:
        raise sc.IllegalActionError(str(error)) from None
    cdef Costs costs = index.costs[index.cost_names.index(by)]
    if costs.ready() != NO_FAULT:
        raise cost_error(costs, by)
    return costs


cdef double go(Handle handle, object distance, bint wanders) except? -1:
    cdef double moved = 0, wanted = NAN
    try:
        wanted = wanted if distance is None else distance
    except TypeError:
        pass
    if distance is not None and isnan(wanted):
        raise sc.IllegalActionError(f"cannot move {distance!r:.80}; give a distance from 0 up")
    cdef Turn turn = turn_of(handle)
    index_of(handle)
    turn.enforce(driving.move(turn, wanted, wanders, &moved))
    turn.enforce(turn.land())
    return moved


cdef Near ask(Handle handle, sensing.Query query, object kind, object radius) except *:
    cdef double reach = read_radius(radius)
    cdef Turn turn = turn_of(handle)
    cdef Near near
    index_of(handle)
    turn.enforce(
        sensing.look(turn, query, reach, None if kind is None else turn.engine.filter(kind), &near)
    )
    return near


@cython.final
cdef class Road(Handle):
    """A directed edge, for this turn. Its load and its columns are attributes."""

    cdef int64_t edge

    def __getattr__(self, name):
        if name.startswith("__"):
            raise AttributeError(name)
        cdef RoadIndex index = index_of(self)
        cdef EdgeColumn column = index.traffic.columns.get(name)
        if column is not None and column.is_visible:
            return object_at(column.seen, column.type, self.edge)
        if name == "load":
            return index.traffic.load_of(self.edge)
        if name in index.traffic.texts:
            return index.traffic.texts[name][self.edge]
        known = [*index.column_names, "load", *index.traffic.texts]
        raise AttributeError(sc.unknown("visible column of roads", name, known), name=name)

    def __setattr__(self, name, value):
        raise sc.IllegalActionError(
            f"{name!r} of a road cannot be set in a turn; let the world's step() change it, as in "
            f"roads[{name!r}] += roads.count(cars)"
        )

    def __eq__(self, other):
        return self.edge == (<Road>other).edge if isinstance(other, Road) else NotImplemented

    def __hash__(self):
        return self.edge

    def __repr__(self):
        return f"<edge {self.edge}>"


cdef Road road_at(Handle handle, int64_t edge):
    cdef Road road = <Road>issue(Road.__new__(Road), turn_of(handle))
    road.edge = edge
    return road


cdef class RoadSenses(LinkSenses):
    """An agent reads its own moves back at once. Others see them after the commit."""

    @property
    def edge(self):
        """The id of the directed edge that it is on."""
        return spot_of(index_of(self), self.turn.row).edge

    @property
    def along(self):
        """How far it is from the start of its edge."""
        return spot_of(index_of(self), self.turn.row).along

    @property
    def position(self):
        """Its x and y."""
        cdef RoadIndex index = index_of(self)
        cdef double point[4]
        index.network.locate(spot_of(index, self.turn.row), point)
        return point[0], point[1]

    @property
    def road(self):
        """Its edge, with `load`, `speed` and the other columns as attributes."""
        return road_at(self, spot_of(index_of(self), self.turn.row).edge)

    @property
    def next_road(self):
        """The following edge of its route, or None."""
        index_of(self)
        cdef int64_t edge = driving.following_edge(self.turn)
        return None if edge < 0 else road_at(self, edge)

    @property
    def sight(self):
        """How far it senses others."""
        return limit_of(&index_of(self).sight, self.turn.row)

    # Routes

    def plan(self, goal, by="time"):
        """Take the cheapest route to a node or a Place. False, and no route, if there is none."""
        cdef Goal wanted
        cdef Costs costs = read_wish(self, goal, by, &wanted)
        cdef Turn turn = turn_of(self)
        cdef bint is_found = False
        turn.enforce(driving.plan(turn, &wanted, costs, &is_found))
        turn.enforce(turn.land())
        return is_found

    def cost_to(self, goal, by="time"):
        """What the cheapest route would cost; infinity if there is none."""
        cdef Goal wanted
        cdef Costs costs = read_wish(self, goal, by, &wanted)
        cdef Turn turn = turn_of(self)
        cdef double cost = 0
        turn.enforce(driving.cost_to(turn, &wanted, costs, &cost))
        return cost

    @property
    def has_route(self):
        """Whether it has one, and is not yet at its end."""
        return traveller_at(index_of(self), self.turn.row).edges_left >= 0

    @property
    def has_arrived(self):
        """Whether it stands at the end of its latest route."""
        return traveller_at(index_of(self), self.turn.row).edges_left == ARRIVED

    @property
    def is_blocked(self):
        """Whether it has come to an edge of its route that is closed, or whose speed is 0."""
        index_of(self)
        return driving.is_blocked(self.turn)

    @property
    def distance_left(self):
        """To the end of its route: 0 once it has arrived, and otherwise infinity without one."""
        index_of(self)
        return driving.distance_left(self.turn)

    # Moving

    @property
    def max_move(self):
        """How far `move()` would take it now."""
        index_of(self)
        return driving.max_move(self.turn)

    def move(self, distance=None):
        """Go along its route, as far as it can or at most `distance`. Returns how far it went."""
        return go(self, distance, False)

    def wander(self, distance=None):
        """As `move`, but it drops its route, and takes any open edge at each node."""
        return go(self, distance, True)

    # Others

    def ahead(self, kind=None, radius=None):
        """The nearest agent in front, on its edge or further along its route; or None."""
        cdef Near near = ask(self, sensing.AHEAD, kind, radius)
        return found_at(self.turn, self.turn.hits.at + near.begin) if near.count else None

    def on_edge(self, kind=None, radius=None):
        """The others in sight on its own edge, before and behind it."""
        return neighbors_in(turn_of(self), ask(self, sensing.ON_EDGE, kind, radius))

    def neighbors_by_road(self, kind=None, radius=None):
        """The others in sight, as measured along the roads in any direction."""
        return neighbors_in(turn_of(self), ask(self, sensing.BY_ROAD, kind, radius))

    def neighbors(self, kind=None, radius=None):
        """The others in sight, as the crow flies."""
        return look(self, kind, radius)
