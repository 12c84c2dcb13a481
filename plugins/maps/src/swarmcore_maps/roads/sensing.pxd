from swarmcore.model.engine cimport Filter
from swarmcore.model.turn cimport Near, Status, Turn


# The queries of agents on roads. Each appends hits whose distance is measured by road. A radius of
# NAN is the agent's whole sight; a filter of None is everybody.
cdef enum Query:
    AHEAD    # the nearest in front, along its route
    ON_EDGE  # those on its own edge
    BY_ROAD  # those that the roads lead to, whatever their direction and whether or not closed


cdef Status look(Turn turn, Query query, double radius, Filter filter, Near* near) noexcept nogil
