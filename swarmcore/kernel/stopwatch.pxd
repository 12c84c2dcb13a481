cimport cython
from cpython.object cimport PyObject
from libc.stdint cimport int64_t, uint64_t

from swarmcore.kernel.platform cimport wall_time


cdef extern from "Python.h":
    """
    #define swarmcore_qualname_of(fn) (((PyFunctionObject*)(fn))->func_qualname)
    """
    bint PyFunction_Check(PyObject* fn)
    bint PyMethod_Check(object fn)
    PyObject* PyMethod_GET_FUNCTION(object method)
    PyObject* qualname_of "swarmcore_qualname_of" (PyObject* function)


cdef enum Activity:
    BETWEEN_EVENTS
    IN_EVENTS  # the queue and the world's own code, which only samples tell apart
    INDEXING
    DECIDING
    COMMITTING
    ACTIVITIES

cdef enum:
    RECENT = 64  # callbacks that are recognised by the address of their name

# Times some of many short pieces of work. Each has a body, and the engine's overhead around it.
ctypedef struct TimeSampler:
    int64_t skip      # pieces to let pass before the next sample
    int64_t skipped   # what `skip` started from
    int64_t samples
    int64_t covered   # pieces that the samples stand for
    double body       # estimated seconds, over all those
    double overhead


@cython.final
cdef class CallbackTimes:
    cdef readonly str name
    cdef readonly int64_t count
    cdef TimeSampler sampler
    cdef double body      # seconds, of the samples alone
    cdef double overhead


@cython.final
cdef class Stopwatch:
    cdef Activity activity    # what the time since `mark` is charged to
    cdef double mark
    cdef double started
    cdef double seconds[<int>ACTIVITIES]
    cdef double clock_cost    # what one look at the clock costs
    cdef uint64_t jitter      # its own random state, so that samples follow no pattern
    cdef dict callbacks       # name -> CallbackTimes
    cdef void* recent_keys[RECENT]
    cdef PyObject* recent[RECENT]
    cdef list recent_names    # keeps those keys alive
    cdef Py_ssize_t room      # the most spans in each list below; 0 if there is no trace
    cdef list first           # the earliest spans
    cdef list longest         # a heap of the longest among the later spans
    cdef double shortest      # a span must be this long to enter that heap
    cdef readonly int64_t spans_seen

    cdef Activity switch(self, Activity activity) except ACTIVITIES  # returns the one before
    cdef int span(self, str category, str name, double begin, double end) except -1
    cdef void sample(self, TimeSampler* sampler, double body, double overhead) noexcept nogil
    cdef CallbackTimes look_up(self, object fn)
    cdef int time_event(self, CallbackTimes callback, double began, double called,
                        double returned) except -1


cdef inline bint is_due(TimeSampler* sampler) noexcept nogil:
    sampler.skip -= 1
    return sampler.skip < 0


cdef inline Py_ssize_t slot_of(void* key) noexcept nogil:
    return (<uint64_t><size_t>key * 0x9E3779B97F4A7C15ULL) >> 58


cdef inline double index_begins(Stopwatch watch) noexcept:
    return 0 if watch is None else wall_time()


cdef inline void index_ends(Stopwatch watch, double began) noexcept:
    """For an index that is built in passing. Unlike switch(), it can run no Python code."""
    cdef double seconds
    if watch is not None:
        seconds = wall_time() - began
        watch.seconds[<int>watch.activity] -= seconds
        watch.seconds[<int>INDEXING] += seconds


cdef inline PyObject* function_of(object fn) noexcept:
    """The function inside a bound method, and any other callable itself."""
    return PyMethod_GET_FUNCTION(fn) if PyMethod_Check(fn) else <PyObject*>fn


cdef inline CallbackTimes callback_of(Stopwatch watch, object fn):
    cdef PyObject* function = function_of(fn)
    cdef PyObject* key
    if PyFunction_Check(function):
        key = qualname_of(function)
        if watch.recent_keys[slot_of(key)] == key:
            return <CallbackTimes>watch.recent[slot_of(key)]
    return watch.look_up(fn)
