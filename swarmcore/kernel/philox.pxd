# Random bits for several agents side by side: the multiplications for one each wait for the last.
from libc.stdint cimport uint64_t

cimport swarmcore.kernel.platform

cdef extern from *:
    """
    /* compute_block() of random.pxd for `count` agents, rounded up to whole lanes. `step` is 0 if
       they share one block number and turn, which takes part of two rounds out of the loop. Only
       the first `words` of each block are kept. Both are constants wherever this is inlined. */
    SWARMCORE_ALWAYS_INLINE void swarmcore_philox(
        uint64_t seed, uint64_t domain, const uint64_t* blocks, const uint64_t* ids,
        const uint64_t* turns, int step, Py_ssize_t count, int words,
        uint64_t* SWARMCORE_RESTRICT out
    ) {
        const uint64_t factor0 = 0xD2E7470EE14C6C93ULL, factor1 = 0xCA5A826395121157ULL;
        for (Py_ssize_t first = 0; first < count; first += SWARMCORE_LANES) {
            uint64_t x[SWARMCORE_LANES][4], key0 = seed, key1 = domain;
            for (int lane = 0; lane < SWARMCORE_LANES; lane++) {
                x[lane][0] = blocks[step * (first + lane)];
                x[lane][1] = ids[first + lane];
                x[lane][2] = turns[step * (first + lane)];
                x[lane][3] = 0;
            }
            SWARMCORE_UNROLL(10)
            for (int round = 0; round < 10; round++) {
                for (int lane = 0; lane < SWARMCORE_LANES; lane++) {
                    swarmcore_uint128 product0 = (swarmcore_uint128)factor0 * x[lane][0];
                    swarmcore_uint128 product1 = (swarmcore_uint128)factor1 * x[lane][2];
                    x[lane][0] = (uint64_t)(product1 >> 64) ^ x[lane][1] ^ key0;
                    x[lane][1] = (uint64_t)product1;
                    x[lane][2] = (uint64_t)(product0 >> 64) ^ x[lane][3] ^ key1;
                    x[lane][3] = (uint64_t)product0;
                }
                key0 += 0x9E3779B97F4A7C15ULL;
                key1 += 0xBB67AE8584CAA73BULL;
            }
            for (int lane = 0; lane < SWARMCORE_LANES; lane++)
                for (int word = 0; word < words; word++)
                    out[words * (first + lane) + word] = x[lane][word];
        }
    }
    """
    void philox "swarmcore_philox" (
        uint64_t seed, uint64_t domain, const uint64_t* blocks, const uint64_t* ids,
        const uint64_t* turns, int step, Py_ssize_t count, int words, uint64_t* out
    ) noexcept nogil
