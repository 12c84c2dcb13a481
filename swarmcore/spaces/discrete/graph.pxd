from libc.stdint cimport int32_t, int64_t

from swarmcore.spaces.discrete.space cimport CellSpace


# The edges at node n lead to ends[starts[n]:starts[n + 1]], which ascend.
ctypedef struct Adjacency:
    const int64_t* starts
    const int32_t* ends


cdef class Graph(CellSpace):
    cdef Adjacency out            # the edges that leave each node
    cdef readonly bint directed   # if not, every edge is stored both ways
    cdef const double* weight_at  # by edge, as `out.ends` is. NULL if all weigh 1
    cdef const int64_t* numbers   # by id: the labels, if they are whole numbers other than the ids

    # Private.
    cdef object layout            # a graph_input.GraphData, which owns what `out` points to
    cdef bytes weight_store       # owns `weight_at`
    cdef object reversed_edges    # the bytes behind incoming(); None until first needed

    # That of the edge between two nodes. With no such edge: 0 from a node to itself, else infinity.
    cdef double weight(self, int32_t start, int32_t end) noexcept nogil
    # The edges that arrive at each node. They last as long as the graph.
    cdef int incoming(self, Adjacency* edges) except -1
