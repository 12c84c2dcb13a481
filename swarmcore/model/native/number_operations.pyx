"""Arithmetic for kernels that gives Python's results, bit for bit, or else stops the turn.

The functions of `math` are those of the C library that the interpreter calls. A kernel calls them
through pointers, so its compiler cannot fold or replace them.
"""

from libc cimport math
from libc.math cimport NAN, copysign, fabs, floor, fma, fmod, rint, sqrt
from libc.stdint cimport INT64_MIN, int64_t

from swarmcore.kernel.platform cimport mul_overflows

from swarmcore.model.native.operation import Operation

ctypedef double (*Unary)(double) noexcept nogil
ctypedef double (*Binary)(double, double) noexcept nogil


cdef double modulo(double a, double b) noexcept nogil:
    """`a % b`, which has the sign of b."""
    cdef double rest = fmod(a, b)
    if rest == 0:
        return copysign(0, b)
    return rest + b if (b < 0) != (rest < 0) else rest


cdef double floor_divide(double a, double b) noexcept nogil:
    cdef double rest = fmod(a, b), quotient = (a - rest) / b, whole
    if rest != 0 and (b < 0) != (rest < 0):
        quotient -= 1
    if quotient == 0:
        return copysign(0, a / b)
    whole = floor(quotient)
    return whole + 1 if quotient - whole > 0.5 else whole


cdef int64_t whole_power(int64_t base, int64_t exponent, int64_t* result) noexcept nogil:
    """Returns whether the exponent is negative, or the result too large."""
    result[0] = 1
    while exponent > 0:
        if exponent & 1 and mul_overflows(result[0], base, result):
            return True
        exponent >>= 1
        if exponent and mul_overflows(base, base, &base):
            return True
    return exponent != 0


cdef int64_t gcd(int64_t a, int64_t b) noexcept nogil:
    if a == INT64_MIN or b == INT64_MIN:
        return -1
    while b:
        a, b = b, a % b
    return -a if a < 0 else a


cdef double round_to(double value, int64_t digits) noexcept nogil:
    """`round(value, digits)`, which goes by the exact decimal value of a double."""
    cdef double scale = 1, scaled, lost, whole
    cdef int64_t _
    if not 0 <= digits <= 22:  # beyond, a power of ten is not exact
        return NAN
    for _ in range(digits):
        scale *= 10
    scaled = value * scale
    if not fabs(scaled) < 2.0 ** 51:
        return NAN
    whole, lost = rint(scaled), fma(value, scale, -scaled)
    if fabs(scaled - whole) == 0.5 and lost != 0:  # only the product's rounding made it a tie
        whole = copysign(scaled + copysign(0.5, lost), value)
    return whole / scale


cdef double hypot(double x, double y, double z) noexcept nogil:
    """The length of a vector, correctly rounded.

    Python's differs from that only where the length lies almost halfway between two doubles, and
    then by version. So such a case gives NaN, as do sizes whose squares could lose bits.
    """
    cdef double parts[3]
    cdef double total = 0, lost = 0, square, larger, root, rest
    cdef int k
    parts[:] = [x, y, z]
    for k in range(3):
        if parts[k] != 0:
            if not 1e-120 < fabs(parts[k]) < 1e120:
                return NAN
            square = parts[k] * parts[k]
            larger = total + square
            lost += fma(parts[k], parts[k], -square)
            lost += (max(total, square) - larger) + min(total, square)
            total = larger
    if total == 0:
        return 0
    root = sqrt(total)
    rest = (fma(-root, root, total) + lost) / (2 * root)
    if root + rest * (1 + 1e-9) != root + rest * (1 - 1e-9):
        return NAN
    return root + rest


cdef object unary(Unary function):
    return Operation(<size_t>function, "d>f", pure=True)


cdef object binary(Binary function):
    return Operation(<size_t>function, "dd>f", pure=True)


# These have the names of `math`.
MATH_OPERATIONS = {
    "acos": unary(math.acos), "acosh": unary(math.acosh), "asin": unary(math.asin),
    "asinh": unary(math.asinh), "atan": unary(math.atan), "atanh": unary(math.atanh),
    "cbrt": unary(math.cbrt), "cos": unary(math.cos), "cosh": unary(math.cosh),
    "erf": unary(math.erf), "erfc": unary(math.erfc), "exp": unary(math.exp),
    "exp2": unary(math.exp2), "expm1": unary(math.expm1), "log10": unary(math.log10),
    "log1p": unary(math.log1p), "log2": unary(math.log2), "sin": unary(math.sin),
    "sinh": unary(math.sinh), "tan": unary(math.tan), "tanh": unary(math.tanh),
    "atan2": binary(math.atan2), "fmod": binary(fmod), "pow": binary(math.pow),
    "remainder": binary(math.remainder), "nextafter": binary(math.nextafter),
}
OPERATIONS = MATH_OPERATIONS | {
    "log": unary(math.log),
    "modulo": binary(modulo),
    "floor_divide": binary(floor_divide),
    "whole_power": Operation(<size_t>whole_power, "iip>s"),
    "gcd": Operation(<size_t>gcd, "ii>n", pure=True),
    "round_to": Operation(<size_t>round_to, "di>f", pure=True),
    "hypot": Operation(<size_t>hypot, "ddd>f", pure=True),
}
