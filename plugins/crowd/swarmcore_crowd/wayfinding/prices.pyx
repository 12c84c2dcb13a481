"""The price of walking at each node of a lattice, from the zones and the people there."""

cimport cython
from libc.math cimport sqrt
from libc.stdint cimport uint8_t

from swarmcore.model.table cimport address
from swarmcore_crowd.zones cimport Zones

import numpy as np

cdef double LOAD_UNITS = 1024  # of a person on a square metre
cdef double ZONE_MARGIN = 0.7  # of the spacing; a node so near a slow zone counts as in it

cdef double CORNER_REACH = 3   # widths of its stream, at which a corner's surcharge ends
cdef double WIDEST_STREAM = 25  # m

cdef enum:
    WINDOW = 37  # the nodes within 3.5 spacings of one, over which a person is spread

# For each of them, nearest first: its offset, its weight, and the one from which it is reached.
cdef int[WINDOW] OFFSET_X, OFFSET_Y, PARENT, PARENT_WAY
cdef double[WINDOW] WEIGHT
cdef int[4] BACK_DIAGONAL = [5, 7, 3, 1]  # the direction towards the middle, by quadrant


cdef int lay_out_window() except -1:
    ways = [(1, 0), (1, 1), (0, 1), (-1, 1), (-1, 0), (-1, -1), (0, -1), (1, -1), (0, 0)]
    offsets = sorted([(x * x + y * y, x, y) for x in range(-3, 4) for y in range(-3, 4)])
    places = [(x, y) for _, x, y in offsets]
    for k, (square, x, y) in enumerate(offsets[:WINDOW]):
        steps = max(abs(x), abs(y), 1)
        way = round(x / steps), round(y / steps)
        OFFSET_X[k], OFFSET_Y[k], WEIGHT[k] = x, y, (1 - square / 12.25) ** 2
        PARENT[k], PARENT_WAY[k] = places.index((x - way[0], y - way[1])), ways.index(way)


lay_out_window()


cdef inline double look_round(Lattice lattice, int32_t node, bint* is_seen) noexcept:
    """Find which nodes of the window are seen from its middle. Returns their total weight."""
    cdef double total = WEIGHT[0]
    cdef int k, parent
    is_seen[0] = True
    for k in range(1, WINDOW):
        parent = PARENT[k]
        is_seen[k] = is_seen[parent] & ~(
            lattice.cut[node + OFFSET_X[parent] + OFFSET_Y[parent] * lattice.columns]
            >> PARENT_WAY[k]
        ) & 1
        total += is_seen[k] * WEIGHT[k]
    return total


cdef object add_surcharge(Prices prices, int32_t corner, double width):
    """Add to the nodes that one reaches from a corner without turning back. Returns new ones."""
    cdef Lattice lattice = prices.lattice
    cdef int32_t reach = <int32_t>(CORNER_REACH * width / lattice.spacing), node, count = 0
    cdef int32_t column = corner % lattice.columns, row = corner // lattice.columns
    cdef uint8_t[::1] is_reached = np.empty(reach + 1, np.uint8)  # in the present row
    cdef int32_t[::1] fresh = np.empty((2 * reach + 1) ** 2, np.int32)
    cdef int32_t x, y, across, up, quadrant
    cdef bint diagonal, below, is_own
    cdef double amount
    for quadrant in range(4):
        across, up = 1 - 2 * (quadrant & 1), 1 - (quadrant & 2)
        is_reached[:] = False
        for y in range(min(reach, lattice.rows - 1 - row if up > 0 else row) + 1):
            diagonal = False
            for x in range(min(reach, lattice.columns - 1 - column if across > 0 else column) + 1):
                node, below = corner + across * x + up * y * lattice.columns, is_reached[x]
                is_reached[x] = (
                    x == 0 == y
                    or (below and not lattice.cut[node] >> (6 if up > 0 else 2) & 1)
                    or (x and is_reached[x - 1] and not lattice.cut[node] >> (2 + 2 * across) & 1)
                    or (diagonal and not lattice.cut[node] >> BACK_DIAGONAL[quadrant] & 1)
                )
                diagonal = below
                amount = width / (lattice.spacing * sqrt(x * x + y * y + 1)) - 1 / CORNER_REACH
                is_own = (x or across > 0) and (y or up > 0)  # the axes are in two quadrants
                if is_reached[x] and amount > 1e-6 and is_own:
                    fresh[count] = node
                    count += prices.surcharge[node] == 0
                    prices.surcharge[node] += <float>amount
    return np.array(fresh[:count])


@cython.final
cdef class Prices:
    """Up to `free_density`, people cost nothing. An excess of x /m² adds `slope` x (2 + x).

    The density is the mean of so many `samples`.
    """

    def __cinit__(self, Lattice lattice not None, double free_density, double slope, int samples):
        self.lattice = lattice
        self.memory = [lattice.zeros(kind) for kind in ("i4", "f4", "f4", "f4")]
        self.scale, self.surcharged = <float*>address(self.memory[2]), []
        self.surcharge = <float*>address(self.memory[3])
        self.load, self.delay = <int32_t*>address(self.memory[0]), <float*>address(self.memory[1])
        self.free_load = <float>(free_density * LOAD_UNITS * samples)
        self.density, self.slope = <float>(1 / (LOAD_UNITS * samples)), <float>slope

    def add_zones(self, Zones zones not None):
        cdef const int32_t[::1] nodes
        cdef const double[:, ::1] places
        cdef double pace, margin = ZONE_MARGIN * self.lattice.spacing
        cdef Py_ssize_t k
        cdef int corner
        for bounds in np.asarray(zones.zones)[:, :4] + np.array([-1, -1, 1, 1]) * margin:
            nodes, places = self.lattice.nodes_within(bounds)
            for k in range(nodes.shape[0]):
                pace = zones.pace_at(places[k, 0], places[k, 1])
                for corner in range(4):
                    pace = min(pace, zones.pace_at(
                        places[k, 0] + (margin if corner & 1 else -margin),
                        places[k, 1] + (margin if corner & 2 else -margin),
                    ))
                self.delay[nodes[k]] = <float>(1 / pace - 1)

    def add_people(self, const int32_t[::1] nodes not None, double weight):
        """Count one at each node in the density round it. The opposite weight takes them away.

        The density at a node is a weighted mean over the floor that is seen from it.
        """
        cdef Lattice lattice = self.lattice
        cdef int32_t rim = 6 * lattice.columns + 6, count = len(lattice), node
        cdef bint[WINDOW] is_seen, unused
        cdef Py_ssize_t person
        cdef int k
        weight *= LOAD_UNITS / (lattice.spacing * lattice.spacing)
        for person in range(nodes.shape[0]):
            if not rim <= nodes[person] < count - rim:
                continue
            look_round(lattice, nodes[person], is_seen)
            for k in range(WINDOW):
                node = nodes[person] + OFFSET_X[k] + OFFSET_Y[k] * lattice.columns
                if not is_seen[k]:
                    continue
                if not self.scale[node]:
                    self.scale[node] = <float>(1 / look_round(lattice, node, unused))
                self.crowded -= self.load[node] > self.free_load
                self.load[node] += <int32_t>(weight * WEIGHT[k] * self.scale[node])
                self.crowded += self.load[node] > self.free_load

    def set_corners(self, const int32_t[::1] nodes not None, const double[::1] widths not None,
                    double power):
        """Raise the prices round corners that streams of these widths are about to pass.

        All shortest routes touch a corner, so a stream would jam there before its density had a
        price. With a price that falls as a `power` of the distance, routes pass side by side.
        """
        if widths.shape[0] != nodes.shape[0] or not np.all(np.greater(widths, 0)):
            raise ValueError(f"each of {nodes.shape[0]} corners needs one width above 0")
        surcharges = self.memory[3]
        for each in self.surcharged:
            surcharges[each] = 0
        self.surcharged = [
            add_surcharge(self, nodes[k], min(widths[k], WIDEST_STREAM))
            for k in range(nodes.shape[0]) if 0 <= nodes[k] < len(self.lattice)
        ]
        for each in self.surcharged:
            surcharges[each] = (1 + surcharges[each]) ** power - 1

    def at(self, const int32_t[::1] nodes not None):
        """The prices at some nodes."""
        return np.array([price_at(self, node) for node in np.arange(len(self.lattice))[nodes]])
