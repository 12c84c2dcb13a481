cimport cython
from cpython.object cimport PyObject
from libc.stdint cimport int64_t, uint64_t
from posix.time cimport CLOCK_MONOTONIC, clock_gettime, timespec

cimport swarmcore.kernel.abi


cdef extern from "Python.h":
    """
    #define swarmcore_qualname_of(fn) (((PyFunctionObject*)(fn))->func_qualname)
    """
    bint PyFunction_Check(PyObject* fn)
    bint PyMethod_Check(object fn)
    PyObject* PyMethod_GET_FUNCTION(object method)
    PyObject* qualname_of "swarmcore_qualname_of" (PyObject* function)


cdef enum Part:
    BETWEEN_EVENTS
    IN_EVENTS  # the queue and the world's own code, which only samples tell apart
    INDEXING
    DECIDING
    COMMITTING
    PARTS

cdef enum:
    RECENT = 64  # callbacks that are recognised by the address of their name

# Times some of many short pieces of work. Each has a body, and the engine's overhead around it.
ctypedef struct Sampler:
    int64_t skip      # pieces to let pass before the next sample
    int64_t skipped   # what `skip` started from
    int64_t samples
    int64_t covered   # pieces that the samples stand for
    double body       # estimated seconds, over all those
    double overhead


@cython.final
cdef class Callback:
    cdef readonly str name
    cdef readonly int64_t count
    cdef Sampler sampler
    cdef double body      # seconds, of the samples alone
    cdef double overhead


@cython.final
cdef class Stopwatch:
    cdef Part part            # that the time since `mark` goes to
    cdef double mark
    cdef double started
    cdef double seconds[<int>PARTS]
    cdef double reading       # what one look at the clock costs
    cdef uint64_t jitter      # its own random state, so that samples fall in with no rhythm
    cdef dict callbacks       # name -> Callback
    cdef void* recent_keys[RECENT]
    cdef PyObject* recent[RECENT]
    cdef list recent_names    # keeps those keys alive
    cdef Py_ssize_t room      # for spans in each of the next two; 0 if there is no trace
    cdef list first
    cdef list longest         # of the later ones; a heap
    cdef double shortest      # that it takes to get in there
    cdef readonly int64_t spans_seen

    cdef Part switch(self, Part part) except PARTS  # returns the part before
    cdef int span(self, str category, str name, double begin, double end) except -1
    cdef void sample(self, Sampler* sampler, double body, double overhead) noexcept nogil
    cdef Callback look_up(self, object fn)
    cdef int time_event(self, Callback callback, double began, double called,
                        double returned) except -1


cdef inline double wall_time() noexcept nogil:
    cdef timespec now
    clock_gettime(CLOCK_MONOTONIC, &now)
    return now.tv_sec + 1e-9 * now.tv_nsec


cdef inline bint is_due(Sampler* sampler) noexcept nogil:
    sampler.skip -= 1
    return sampler.skip < 0


cdef inline Py_ssize_t slot_of(void* key) noexcept nogil:
    return (<uint64_t><size_t>key * 0x9E3779B97F4A7C15ULL) >> 58


cdef inline Part switch_to(Stopwatch watch, Part part) except PARTS:
    """As switch(), where there may be no stopwatch."""
    return part if watch is None else watch.switch(part)


cdef inline double index_begins(Stopwatch watch) noexcept:
    return 0 if watch is None else wall_time()


cdef inline void index_ends(Stopwatch watch, double began) noexcept:
    """For an index that is built in passing. Unlike switch(), it can run no Python code."""
    cdef double seconds
    if watch is not None:
        seconds = wall_time() - began
        watch.seconds[<int>watch.part] -= seconds
        watch.seconds[<int>INDEXING] += seconds


cdef inline Callback callback_of(Stopwatch watch, object fn):
    cdef PyObject* function = PyMethod_GET_FUNCTION(fn) if PyMethod_Check(fn) else <PyObject*>fn
    cdef PyObject* key
    if PyFunction_Check(function):
        key = qualname_of(function)
        if watch.recent_keys[slot_of(key)] == key:
            return <Callback>watch.recent[slot_of(key)]
    return watch.look_up(fn)
