# Keyed random numbers: draw n of a stream is a pure function of (seed, domain, id, turn, n).
#
# The samplers here trust their parameters. With bad ones they return nonsense, but they do return.
from libc.math cimport log
from libc.stdint cimport int64_t, uint64_t

from swarmcore.kernel.platform cimport high_product

ctypedef struct Stream:
    uint64_t seed, domain  # the key
    uint64_t id, turn      # with the number of a block of four draws, Philox's counter
    uint64_t drawn         # 64-bit draws so far; set it to carry on from anywhere
    uint64_t held          # which block `bits` holds, counting from 1; 0 for none
    uint64_t bits[4]       # the draws of that block


cdef inline void seek(
    Stream* s, uint64_t seed, uint64_t domain, uint64_t id, uint64_t turn
) noexcept nogil:
    s.seed, s.domain, s.id, s.turn = seed, domain, id, turn
    s.drawn = s.held = 0


cdef inline void compute_block(Stream* s, uint64_t block) noexcept nogil:
    """Philox4x64-10."""
    cdef uint64_t a = block, b = s.id, c = s.turn, d = 0, key0 = s.seed, key1 = s.domain
    cdef uint64_t factor0 = 0xD2E7470EE14C6C93ULL, factor1 = 0xCA5A826395121157ULL
    cdef int _round
    for _round in range(10):
        a, b, c, d = (
            high_product(factor1, c) ^ b ^ key0,
            factor1 * c,
            high_product(factor0, a) ^ d ^ key1,
            factor0 * a,
        )
        key0 += 0x9E3779B97F4A7C15ULL
        key1 += 0xBB67AE8584CAA73BULL
    s.bits[0], s.bits[1], s.bits[2], s.bits[3] = a, b, c, d
    s.held = block + 1


cdef inline uint64_t next_bits(Stream* s) noexcept nogil:
    cdef uint64_t draw = s.drawn
    if s.held != (draw >> 2) + 1:
        compute_block(s, draw >> 2)
    s.drawn = draw + 1
    return s.bits[draw & 3]


cdef inline double unit_of(uint64_t bits) noexcept nogil:
    """In [0, 1)."""
    return <int64_t>(bits >> 11) * (1.0 / 9007199254740992.0)


cdef inline double next_unit(Stream* s) noexcept nogil:
    return unit_of(next_bits(s))


cdef inline double next_uniform(Stream* s, double low, double high) noexcept nogil:
    """In [low, high), or `low` if they are equal."""
    cdef double value = low + (high - low) * next_unit(s)
    return low if value == high else value  # rounding can reach the end that is excluded


cdef inline uint64_t next_below(Stream* s, uint64_t n) noexcept nogil:
    """In [0, n), each equally likely: Lemire's method, which almost never divides."""
    cdef uint64_t bits = next_bits(s)
    if bits * n < n:
        while bits * n < (0 - n) % n:
            bits = next_bits(s)
    return high_product(bits, n)


cdef inline int64_t next_integer(Stream* s, int64_t low, int64_t high) noexcept nogil:
    """In [low, high). Unsigned arithmetic lets the range be wider than an int64."""
    return <int64_t>(<uint64_t>low + next_below(s, <uint64_t>high - <uint64_t>low))


cdef inline bint next_chance(Stream* s, double p) noexcept nogil:
    return next_unit(s) < p


cdef inline double next_exponential(Stream* s, double mean) noexcept nogil:
    return 0.0 - mean * log(1.0 - next_unit(s))  # subtracted, so that it is never -0.0


cdef inline uint64_t scramble(uint64_t x) noexcept nogil:
    """The SplitMix64 finaliser: one-to-one, and each bit in flips half the bits out."""
    x = (x ^ (x >> 30)) * 0xBF58476D1CE4E5B9ULL
    x = (x ^ (x >> 27)) * 0x94D049BB133111EBULL
    return x ^ (x >> 31)


cdef inline uint64_t mix(uint64_t a, uint64_t b) noexcept nogil:
    """Hash an ordered pair. With either one fixed, no two values of the other collide."""
    return scramble(scramble(a + 0x9E3779B97F4A7C15ULL) + b)


cdef double next_normal(Stream* s, double mean, double sd) noexcept nogil
# `mean` and `sd` are those of the logarithm.
cdef double next_lognormal(Stream* s, double mean, double sd) noexcept nogil
cdef double next_gamma(Stream* s, double shape, double scale) noexcept nogil
cdef double next_triangular(Stream* s, double low, double mode, double high) noexcept nogil
cdef int64_t next_poisson(Stream* s, double mean) noexcept nogil
cdef int64_t next_binomial(Stream* s, int64_t n, double p) noexcept nogil
# Write a vector of length 1 to out[0:dims].
cdef void next_direction(Stream* s, int dims, double* out) noexcept nogil


cdef class Samplers:
    cdef int dims  # what direction() gives by default; starts as 2

    # The stream to draw from, or an error if none may be used now. Asked again for every call.
    cdef Stream* stream_now(self) except NULL


cdef class Random(Samplers):
    cdef Stream source      # where this generator has got to
    cdef readonly str name  # the path from the root, such as "ward/arrivals"
    cdef dict children      # by the last part of their paths
