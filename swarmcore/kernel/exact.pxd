from libc.stdint cimport int64_t

cimport swarmcore.kernel.abi

cdef enum:
    EXACT_DIGITS = 70  # the 2,098 binary places of a double, and room for any number of carries

# A sum of doubles with no rounding. It owns no memory, and all zero bytes is an empty sum.
ctypedef struct ExactSum:
    int low, high                 # only digits[low:high] are in use; the others hold garbage
    int uncarried                 # additions since the carries were last passed on
    double special                # the sum of the infinities and NaNs, or 0
    int64_t digits[EXACT_DIGITS]  # digit i counts units of 2**(32 * i - 1074)

cdef void exact_clear(ExactSum* total) noexcept nogil
cdef void exact_add(ExactSum* total, double value) noexcept nogil
# The nearest double, ties to even; zero is always +0.0. Adding may go on afterwards.
cdef double exact_value(const ExactSum* total) noexcept nogil
