"""The rules for the parameters of each sampler. Every test is written so that NaN fails it."""

cimport cython
from cpython.mem cimport PyMem_Free, PyMem_Malloc
from cpython.sequence cimport PySequence_Check
from libc.math cimport INFINITY, isfinite

from swarmcore.kernel.buffer cimport checked

from swarmcore.kernel.arguments import all_present
from swarmcore.kernel.errors import InputError

# Beyond this, rounding would start to show in the samplers of counts.
cdef double MAX_COUNT = 1e12


cdef int check_uniform(double low, double high) except -1:
    if not 0 <= high - low < INFINITY:
        raise InputError(f"low is {low} and high is {high}; use a finite range with low <= high")


cdef int check_integer(int64_t low, int64_t high) except -1:
    if low >= high:
        raise InputError(f"no integer has {low} <= x < {high}; high is excluded, so use low < high")


cdef int check_chance(double p) except -1:
    if not 0 <= p <= 1:
        raise InputError(f"p is {p}, which is no probability; use a number from 0 to 1")


cdef int check_normal(double mean, double sd) except -1:
    if not (isfinite(mean) and 0 <= sd < INFINITY):
        raise InputError(f"mean is {mean} and sd is {sd}; use finite numbers with sd >= 0")


cdef int check_exponential(double mean) except -1:
    if not 0 <= mean < INFINITY:
        raise InputError(f"mean is {mean}; use a finite number >= 0 (for a rate, pass 1 / rate)")


cdef int check_gamma(double shape, double scale) except -1:
    if not (0 < shape < INFINITY and 0 <= scale < INFINITY):
        raise InputError(
            f"shape is {shape} and scale is {scale}; use finite numbers, shape > 0 and scale >= 0"
        )


cdef int check_triangular(double low, double mode, double high) except -1:
    if not (low <= mode <= high and isfinite(high - low)):
        raise InputError(
            f"low, mode and high are {low}, {mode} and {high}; "
            "use a finite range with low <= mode <= high"
        )


cdef int check_poisson(double mean) except -1:
    if not 0 <= mean <= MAX_COUNT:
        raise InputError(f"mean is {mean}; use 0 to {MAX_COUNT:g}, or normal() for a larger one")


cdef int check_binomial(int64_t n, double p) except -1:
    if not 0 <= n <= MAX_COUNT:
        raise InputError(f"n is {n}; use 0 to {MAX_COUNT:g}, or normal() for a larger one")
    return check_chance(p)


cdef Py_ssize_t count_options(object sequence, bint may_be_empty) except -1:
    if not PySequence_Check(sequence):
        raise TypeError(
            f"cannot choose from a {type(sequence).__name__}, which is not a sequence; "
            "pass a list, such as sorted(items)"
        )
    cdef Py_ssize_t count = len(sequence)
    if count == 0 and not may_be_empty:
        raise InputError("cannot choose from an empty sequence; check that it has an item first")
    return count


@cython.final
cdef class Weights:
    """The relative chances of `count` options."""

    def __cinit__(self, weights, Py_ssize_t count):
        if len(weights) != count:
            raise InputError(f"{len(weights)} weights for {count} options; give one for each")
        self.totals = <double*>PyMem_Malloc(count * sizeof(double)) if count < 1LL << 48 else NULL
        if self.totals == NULL:
            raise MemoryError(f"no room for {count} weights")
        cdef double weight, total = 0
        cdef Py_ssize_t filled = 0
        if not isinstance(weights, (list, tuple)) and hasattr(all_present(weights), "to_pylist"):
            weights = weights.to_pylist()  # Arrow's own items are no numbers
        for item in weights:
            if filled == count:
                break
            weight = item
            if not 0 <= weight < INFINITY:
                raise InputError(f"weight {filled} is {weight}; use finite numbers >= 0")
            if weight > 0:
                self.last = filled
            total += weight
            self.totals[checked(filled, count)] = total
            filled += 1
        if not 0 < total < INFINITY:
            raise InputError(f"the weights add up to {total}; use a finite total above 0")

    def __dealloc__(self):
        PyMem_Free(self.totals)

    cdef Py_ssize_t pick(self, double unit) noexcept nogil:
        cdef double target = unit * self.totals[self.last]
        cdef Py_ssize_t middle, low = 0, high = self.last
        while low < high:
            middle = (low + high) // 2
            if self.totals[checked(middle, self.last)] > target:
                high = middle
            else:
                low = middle + 1
        return low
