from libc.stdint cimport int64_t, uint64_t

cimport swarmcore.kernel.abi

# cythonize() puts this file's folder on the C include path of whatever cimports it, however
# indirectly. The detour through ".." keeps a plugin's own platform.h from being taken for ours.
cdef extern from "../kernel/platform.h" nogil:
    uint64_t high_product "swarmcore_high_product" (uint64_t a, uint64_t b)  # the top 64 bits
    int leading_zeros "swarmcore_leading_zeros" (uint64_t bits)              # `bits` is not 0
    bint add_overflows "swarmcore_add_overflows" (int64_t a, int64_t b, int64_t* result)
    bint sub_overflows "swarmcore_sub_overflows" (int64_t a, int64_t b, int64_t* result)
    bint mul_overflows "swarmcore_mul_overflows" (int64_t a, int64_t b, int64_t* result)
    void prefetch "swarmcore_prefetch" (const void* address)
    double wall_time "swarmcore_wall_time" ()  # in seconds, on a clock that never goes back

    # Atomic, but it orders no other memory. Returns the count before.
    Py_ssize_t fetch_add "swarmcore_fetch_add" (Py_ssize_t* counter, Py_ssize_t n)
    # A thread that finds the flag set also sees all that was written before it was set.
    bint is_set "swarmcore_is_set" (const bint* flag)
    void set_flag "swarmcore_set_flag" (bint* flag)
