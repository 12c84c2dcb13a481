/* All the C that depends on the operating system, the processor, or on GCC and Clang.
   platform.pxd declares it for Cython. */
#ifndef SWARMCORE_PLATFORM_H
#define SWARMCORE_PLATFORM_H

#include <stdint.h>
#include <time.h>

#define SWARMCORE_ALWAYS_INLINE static inline __attribute__((always_inline))
#define SWARMCORE_RESTRICT __restrict
#define SWARMCORE_PRAGMA(text) _Pragma(#text)
#define SWARMCORE_UNROLL(times) SWARMCORE_PRAGMA(GCC unroll times)

/* How many blocks of random bits fit in the registers at once. x86-64 has half as many as Arm. */
#ifdef __aarch64__
#define SWARMCORE_LANES 4
#else
#define SWARMCORE_LANES 2
#endif

typedef unsigned __int128 swarmcore_uint128;
#define swarmcore_high_product(a, b) ((uint64_t)(((swarmcore_uint128)(a) * (b)) >> 64))
#define swarmcore_leading_zeros __builtin_clzll
#define swarmcore_add_overflows __builtin_add_overflow
#define swarmcore_sub_overflows __builtin_sub_overflow
#define swarmcore_mul_overflows __builtin_mul_overflow
#define swarmcore_prefetch __builtin_prefetch

#define swarmcore_fetch_add(counter, n) __atomic_fetch_add(counter, n, __ATOMIC_RELAXED)
#define swarmcore_is_set(flag) __atomic_load_n(flag, __ATOMIC_ACQUIRE)
#define swarmcore_set_flag(flag) __atomic_store_n(flag, 1, __ATOMIC_RELEASE)

static inline double swarmcore_wall_time(void) {
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return now.tv_sec + 1e-9 * now.tv_nsec;
}

#endif
