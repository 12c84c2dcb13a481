"""The price of walking at each node of a lattice, from the zones and the people there."""

cimport cython

from swarmcore.model.table cimport address
from swarmcore_crowd.zones cimport Zones

import numpy as np

cdef double LOAD_UNITS = 1024  # of a person on a square metre
cdef double ZONE_MARGIN = 0.7  # of the spacing; a node so near a slow zone counts as in it

cdef enum:
    WINDOW = 37  # the nodes within 3.5 spacings of one, over which a person is spread

# For each of them, nearest first: its offset, its weight, and the one from which it is reached.
cdef int[WINDOW] OFFSET_X, OFFSET_Y, PARENT, PARENT_WAY
cdef double[WINDOW] WEIGHT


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


@cython.final
cdef class Prices:
    """Up to `free_density`, people cost nothing. Each further one on a square metre adds `slope`.

    The density is the mean of so many `samples`.
    """

    def __cinit__(self, Lattice lattice not None, double free_density, double slope, int samples):
        self.lattice = lattice
        self.memory = np.zeros(len(lattice), np.int32), np.zeros(len(lattice), np.float32)
        self.load, self.delay = <int32_t*>address(self.memory[0]), <float*>address(self.memory[1])
        self.free_load = <float>(free_density * LOAD_UNITS * samples)
        self.slope = <float>(slope / (LOAD_UNITS * samples))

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
        """Spread one at each node over the floor round it. The opposite weight takes them away."""
        cdef Lattice lattice = self.lattice
        cdef int32_t[WINDOW] at
        cdef bint[WINDOW] is_seen
        cdef double total
        cdef int32_t* load
        cdef Py_ssize_t person
        cdef int k
        weight *= LOAD_UNITS / (lattice.spacing * lattice.spacing)
        for person in range(nodes.shape[0]):
            if not 3 * lattice.columns + 3 <= nodes[person] < (lattice.rows - 3) * lattice.columns - 3:
                continue
            at[0], is_seen[0], total = nodes[person], True, 1
            for k in range(1, WINDOW):
                at[k] = at[0] + OFFSET_X[k] + OFFSET_Y[k] * lattice.columns
                is_seen[k] = is_seen[PARENT[k]] & ~(lattice.cut[at[PARENT[k]]] >> PARENT_WAY[k]) & 1
                total += is_seen[k] * WEIGHT[k]
            total = weight / total
            for k in range(WINDOW):
                load = self.load + at[k]
                self.crowded -= load[0] > self.free_load
                load[0] += is_seen[k] * <int32_t>(total * WEIGHT[k])
                self.crowded += load[0] > self.free_load

    def at(self, const int32_t[::1] nodes not None):
        """The prices at some nodes."""
        return np.array([price_at(self, node) for node in range(len(self.lattice))])[nodes]
