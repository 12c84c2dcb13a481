"""Preferential attachment, the one graph builder in which each draw depends on all before it.

A node appears among the ends of the edges once for each edge that it has, so a uniform draw from
those ends picks it in proportion to its degree.
"""

from cpython.exc cimport PyErr_CheckSignals
from libc.stdint cimport int32_t, int64_t, uint64_t

from swarmcore.kernel.random cimport Stream, next_below, seek


def attach(int64_t[::1] ends not None, int32_t links, uint64_t seed):
    """Fill a flat list of edges, which starts with those among the first `links + 1` nodes."""
    import numpy

    cdef Py_ssize_t node = <Py_ssize_t>links + 1
    cdef Py_ssize_t filled = links * node, before, target
    cdef Stream stream
    if links < 1 or not numpy.array_equal(numpy.unique(ends[:filled]), numpy.arange(node)):
        raise ValueError("the list must start with the edges among the first nodes")
    cdef Py_ssize_t nodes = node + (ends.shape[0] - filled) // links // 2
    cdef int64_t[::1] last_chosen_by = numpy.zeros(nodes, "int64")
    seek(&stream, seed, 0, 0, 0)
    while node < nodes:
        PyErr_CheckSignals()
        before = filled
        while filled < before + 2 * <Py_ssize_t>links:
            target = ends[next_below(&stream, before)]
            if last_chosen_by[target] != node:
                last_chosen_by[target] = node
                ends[filled], ends[filled + 1] = node, target
                filled += 2
        node += 1
