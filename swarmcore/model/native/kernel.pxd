cimport cython
from cpython.object cimport PyObject
from libc.stdint cimport int32_t, int64_t, uint64_t

from swarmcore.model.engine cimport Engine, Kind
from swarmcore.model.native.agent_store cimport AgentStore, is_exposed
from swarmcore.model.native.frame cimport Frame
from swarmcore.model.native.inputs cimport Inputs


cdef enum:
    NEEDS_GIL = -1  # a site: the turn works on Python objects, and was tried on a thread

# Takes the turn that has been begun. Returns 0, or the number of the site at which it stopped.
ctypedef int32_t (*Code)(
    const int64_t* slots, PyObject* turn, PyObject* frame, int64_t row
) noexcept nogil


# The machine code of one Python kind, tied to one simulation.
@cython.final
cdef class Kernel:
    cdef Engine engine
    cdef readonly Kind kind
    cdef AgentStore store
    cdef readonly object program  # what the compiler knows of it
    cdef readonly Inputs inputs
    cdef Code code                # NULL until load()
    cdef bint reads_memory        # that Python may change unseen, such as an array's
    cdef bint has_shared_effects  # that a run on ranks must watch for
    cdef list written             # the hidden Columns that it may change
    cdef int64_t shapes_version   # of the class's shapes, when they were last checked
    cdef uint64_t python_runs     # the engine's count, when the inputs were last read
    cdef readonly bint fits       # they were as it needs
    cdef int64_t tried, missed    # in this phase, since it was last asked whether that pays
    cdef readonly int64_t native  # turns that it has taken, ever
    cdef readonly int64_t replayed  # and those that it has left to the interpreter
    cdef readonly int64_t with_objects  # native turns that worked on Python objects
    cdef readonly dict stops      # site -> how many of those stopped there

    cpdef bint open(self) except -1  # for a phase; whether it fits
    cdef int refresh(self) except -1  # returns a Freshness
    cdef int give_up(self, int32_t site) except -1  # on one turn
    cdef int finish(self, Frame frame) except -1    # a turn that has notes or changes
    cdef bint take_exposed(self, Frame frame, int32_t row) except -1


cdef bint is_traced() except -1  # by a debugger or coverage
cdef void undo(Frame frame, int32_t row, char outcome, Py_ssize_t notes) noexcept nogil
cdef int make_calls(Kernel kernel, Frame frame, int32_t row, Py_ssize_t begin,
                    Py_ssize_t end) except -1


cdef inline int32_t attempt(Kernel kernel, Frame frame, int32_t row) noexcept nogil:
    """Run a turn. If it stops at a site, all but its changes to Python objects is undone."""
    cdef char outcome = frame.turn.cohort.outcome.data[row]
    cdef Py_ssize_t notes = frame.n_notes
    cdef int32_t site
    while True:
        frame.turn.begin(row)
        frame.arena_used = 0
        site = kernel.code(kernel.inputs.slots, <PyObject*>frame.turn, <PyObject*>frame, row)
        if site == 0:
            return 0
        undo(frame, row, outcome, notes)
        if not (frame.outgrown and frame.grow() and not frame.touched):
            return site


cdef inline bint take_packed(Kernel kernel, Frame frame, int32_t row) except -1:
    if kernel.python_runs != kernel.engine.python_runs:
        kernel.refresh()
    frame.inputs = <PyObject*>kernel.inputs
    cdef int32_t site = attempt(kernel, frame, row) if kernel.fits else 0
    if site or not kernel.fits:
        if frame.touched:
            frame.undo_changes()
        kernel.give_up(site)
        return False
    kernel.native += 1
    if frame.n_notes or frame.touched:
        kernel.finish(frame)
    return True


cdef inline bint take_turn(Kernel kernel, Frame frame, int32_t row) except -1:
    """With the GIL, in the interpreter's order. False if the interpreter must take the turn."""
    if is_exposed(kernel.store.shared, row):
        return kernel.take_exposed(frame, row)
    return take_packed(kernel, frame, row)
