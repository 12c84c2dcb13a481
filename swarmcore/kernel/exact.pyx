"""Sums that are rounded once, at the end, so that the order of the terms cannot matter.

The accumulator is one long fixed-point number that spans the range of a double. Its base-2**32
digits are kept in 64-bit integers, so a term is two integer additions and carries can wait for a
thousand terms. Unlike the partial sums of math.fsum it has a fixed size and cannot overflow on the
way. Only the digits that terms have reached are cleared and read, which keeps short sums cheap.
"""

from cpython.exc cimport PyErr_CheckSignals
from libc.math cimport INFINITY, NAN, isnan, ldexp
from libc.stdint cimport uint64_t
from libc.string cimport memcpy

from swarmcore.kernel.buffer cimport checked
from swarmcore.kernel.platform cimport leading_zeros

import numpy

from swarmcore.kernel.arguments import all_present
from swarmcore.kernel.errors import InputError

cdef extern from *:
    const int64_t DIGIT_MASK "INT64_C(0xFFFFFFFF)"
    const uint64_t IMPLICIT_BIT "(UINT64_C(1) << 52)"

cdef enum:
    CARRY_EVERY = 1024  # a term adds under 2**52 to a digit, which holds 2**63
    BLOCK = 65536       # items of an array that are converted, and summed, at a time


cdef void exact_clear(ExactSum* total) noexcept nogil:
    total.low = total.high = total.uncarried = 0
    total.special = 0


cdef void widen(ExactSum* total, int low, int high) noexcept nogil:
    if total.low == total.high:
        total.low, total.high = low, low + 2
        total.digits[low] = total.digits[checked(low + 1, EXACT_DIGITS)] = 0
    while total.low > low:
        total.low -= 1
        total.digits[checked(total.low, EXACT_DIGITS)] = 0
    while total.high < high:
        total.digits[checked(total.high, EXACT_DIGITS)] = 0
        total.high += 1


cdef inline int carry(const int64_t* digits, int64_t* out, int low, int high) noexcept nogil:
    """Reduce each digit to 32 bits. Only the top one keeps a sign. Returns the new `high`."""
    cdef int64_t rest = 0
    cdef int i
    for i in range(low, high - 1):
        rest += digits[i]
        out[i] = rest & DIGIT_MASK
        rest >>= 32
    rest += digits[high - 1]
    if not -DIGIT_MASK <= rest <= DIGIT_MASK:
        out[high - 1] = rest & DIGIT_MASK
        rest >>= 32
        high += 1
    out[checked(high - 1, EXACT_DIGITS)] = rest
    return high


cdef void exact_add(ExactSum* total, double value) noexcept nogil:
    cdef uint64_t bits
    memcpy(&bits, &value, sizeof(bits))
    cdef int place = (bits >> 52) & 0x7FF
    cdef uint64_t mantissa = bits & (IMPLICIT_BIT - 1)
    if place == 0x7FF:
        total.special += value
        return
    if place:
        mantissa |= IMPLICIT_BIT
        place -= 1
    elif mantissa == 0:
        return

    cdef int digit = place >> 5, shift = place & 31
    if digit < total.low or digit + 2 > total.high:
        widen(total, digit, digit + 2)
    cdef int64_t sign = 1 - 2 * <int64_t>(bits >> 63)
    total.digits[digit] += sign * (<int64_t>(mantissa << shift) & DIGIT_MASK)
    total.digits[checked(digit + 1, total.high)] += sign * <int64_t>(mantissa >> (32 - shift))
    total.uncarried += 1
    if total.uncarried == CARRY_EVERY:
        total.high = carry(total.digits, total.digits, total.low, total.high)
        total.uncarried = 0


cdef double exact_value(const ExactSum* total) noexcept nogil:
    if total.special != 0:
        return NAN if isnan(total.special) else total.special  # one NaN, whichever came first
    if total.low == total.high:
        return 0

    cdef int64_t digits[EXACT_DIGITS]
    cdef int i, low = total.low
    cdef int high = carry(total.digits, digits, low, total.high)
    cdef bint negative = digits[high - 1] < 0
    if negative:
        for i in range(low, high):
            digits[i] = -digits[i]
        high = carry(digits, digits, low, high)
    while digits[high - 1] == 0:
        high -= 1
        if high == low:
            return 0

    # The leading 64 bits, the last of them set if anything follows, round as the whole would.
    cdef uint64_t second = digits[high - 2] if high - 2 >= low else 0
    cdef uint64_t third = digits[high - 3] if high - 3 >= low else 0
    cdef uint64_t leading = <uint64_t>digits[high - 1] << 32 | second
    cdef int shift = leading_zeros(leading)
    third <<= shift
    leading = leading << shift | third >> 32 | ((third & DIGIT_MASK) != 0)
    for i in range(low, high - 3):
        leading |= digits[i] != 0
    cdef double size = ldexp(<double>leading, 32 * (high - 2) - shift - 1074)
    return -size if negative else size


ctypedef fused Integer:
    int64_t
    uint64_t


cdef object sum_integers(const Integer[::1] block):
    # The halves of a block's items are summed apart, where neither can overflow.
    cdef int64_t upper = 0, lower = 0
    cdef Py_ssize_t i
    for i in range(block.shape[0]):
        upper += <int64_t>(block[i] >> 32)
        lower += <int64_t>block[i] & DIGIT_MASK
    return (<object>upper << 32) + <object>lower


def exact_sum(values):
    """Sum a 1-D array: floats to the nearest float, integers and booleans to an exact int."""
    cdef ExactSum total
    count = accumulate(values, &total)
    return exact_value(&total) if count is None else count


def partial_sum(values):
    """The sum before it is rounded, for `merge_sums`."""
    cdef ExactSum total
    cdef int i
    count = accumulate(values, &total)
    if count is not None:
        return count
    units = sum([<object>total.digits[i] << 32 * i for i in range(total.low, total.high)])
    return units, total.special


def merge_sums(parts):
    """What `exact_sum` gives for all the values that went into some partial sums."""
    if isinstance(parts[0], int):
        return sum(parts)
    units, special = map(sum, zip(*parts))
    if special != 0:
        return NAN if isnan(special) else special
    try:
        return units / (<object>1 << 1074)
    except OverflowError:
        return INFINITY if units > 0 else -INFINITY


cdef object accumulate(values, ExactSum* total):
    """The sum of integers; or None, with that of floats in `total`."""
    values = numpy.asarray(all_present(values))
    kind = values.dtype.kind
    if kind not in "fiub" or values.itemsize > 8:
        raise TypeError(f"cannot sum {values.dtype} exactly; pass floats, integers or booleans")
    if values.ndim != 1:
        raise InputError(f"values has shape {values.shape} and must be 1-D; sum one column of it")
    if kind == "b":
        return int(numpy.count_nonzero(values))

    cdef const double[::1] floats
    cdef Py_ssize_t start, i
    exact_clear(total)
    count = 0
    for start in range(0, len(values), BLOCK):
        block = numpy.ascontiguousarray(values[start:start + BLOCK], dtype=kind + "8")
        if not block.flags.aligned:
            block = block.copy()
        if kind == "i":
            count += sum_integers[int64_t](block)
        elif kind == "u":
            count += sum_integers[uint64_t](block)
        else:
            floats = block
            for i in range(floats.shape[0]):
                exact_add(total, floats[i])
        PyErr_CheckSignals()
    return None if kind == "f" else count
