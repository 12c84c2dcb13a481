cimport swarmcore.kernel.abi


# See transport.pyx. A `turn` is a Turn, and a `population` is a PopulationData.
cdef class Transport:
    cdef readonly object ranks
    cdef readonly bint is_local  # there is one process, so a shortcut may skip the calls below

    cpdef keep_rows(self, object rows)
    cpdef sort_rows(self, object population, Py_ssize_t lookers, Py_ssize_t grain)
    cpdef Py_ssize_t open_phase(self, object population, Py_ssize_t acting, double time) except -1
    cpdef lend_world(self)
    cpdef bint sees_everybody(self, str use) except -1
    cpdef bint decided(self, object turn, object error, bint has_requests) except -1
    cpdef bint forward(self, object turn, int type) except -1
    cpdef agree(self, object turn, int type)
    cpdef number_young(self, object turn)
    cpdef committed(self, object turn)
