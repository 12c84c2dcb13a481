# The rules for the parameters of each sampler, shared by the scalar and the array form.
# Each raises InputError.
from libc.stdint cimport int64_t

cimport swarmcore.kernel.abi

cdef enum:
    MAX_DIMS = 64  # of a direction

cdef int check_uniform(double low, double high) except -1
cdef int check_integer(int64_t low, int64_t high) except -1
cdef int check_chance(double p) except -1
cdef int check_normal(double mean, double sd) except -1
cdef int check_exponential(double mean) except -1
cdef int check_gamma(double shape, double scale) except -1
cdef int check_triangular(double low, double mode, double high) except -1
cdef int check_poisson(double mean) except -1
cdef int check_binomial(int64_t n, double p) except -1
# The length of something to choose from. TypeError if it has no order.
cdef Py_ssize_t count_options(object sequence, bint may_be_empty) except -1


cdef class Weights:
    cdef double* totals   # running sums of the weights
    cdef Py_ssize_t last  # the last option with any weight

    # The option on which a draw from [0, 1) falls.
    cdef Py_ssize_t pick(self, double unit) noexcept nogil
