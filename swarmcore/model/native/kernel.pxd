cimport cython
from cpython.object cimport PyObject
from libc.stdint cimport int32_t, int64_t, uint8_t, uint64_t
from libc.string cimport memcpy

from swarmcore.kernel.philox cimport philox
from swarmcore.model.engine cimport Engine, Kind
from swarmcore.model.native.agent_store cimport AgentObjects, AgentStore, is_exposed
from swarmcore.model.native.frame cimport CallFrame
from swarmcore.model.native.inputs cimport Inputs
from swarmcore.model.turn cimport Turn, begin_turn, needs_commit


cdef enum:
    NEEDS_GIL = -1  # in place of a site: the turn needs Python objects, but is on a thread
    WINDOW = 16     # turns whose random bits are worked out together

# Takes the turn that has been begun. Returns 0, or a *site*: the number of the stop it reached.
ctypedef int32_t (*TurnFunction)(
    const int64_t* slots, PyObject* turn, PyObject* frame, int64_t row
) noexcept nogil

# Commits a single turn, with the GIL. Returns whether that may have moved columns or run Python.
ctypedef bint (*Commit)(Turn turn) except -1 nogil

# How a run of turns has ended.
cdef enum RunEnd:
    DONE
    UNCOMMITTED  # the last turn is finished, but has not been counted or committed
    STOPPED      # the interpreter must take the turn after those taken


# The machine code of one Python kind, tied to one simulation.
@cython.final
cdef class Kernel:
    cdef Engine engine
    cdef readonly Kind kind
    cdef AgentStore store
    cdef AgentObjects objects
    cdef readonly object program  # what the compiler knows of it
    cdef readonly Inputs inputs
    cdef TurnFunction code        # NULL until load()
    cdef bint reads_memory        # it reads NumPy arrays, whose changes refresh() cannot see
    cdef bint has_shared_effects  # it may change the world, which a run on ranks must check
    cdef bint has_gaps            # its turn has lines that were not compiled
    cdef list written_fields      # those of `written` that are the world's
    cdef list written             # the hidden Columns that it may change
    cdef int64_t shapes_version   # of the class's shapes, when they were last checked
    cdef uint64_t python_runs     # the engine's count, when the inputs were last read
    cdef readonly bint fits       # the inputs were then what it was compiled for
    cdef bint asks_for_more       # a turn has met a case that another kernel could compile
    cdef int64_t tried, missed    # all turns before the last check, and those given up since
    cdef readonly int64_t native  # turns that it has taken, ever
    cdef readonly int64_t replayed  # and those that it has left to the interpreter
    cdef readonly int64_t with_objects  # native turns that worked on Python objects
    cdef readonly int64_t phases_left   # phases that it gave up on halfway
    cdef readonly dict stops      # site -> how many of those stopped there

    cpdef bint open(self) except -1  # begin a phase; returns whether it fits
    cdef int refresh(self) except -1  # returns a Freshness
    cdef int give_up(self, int32_t site) except -1    # leave a turn to the interpreter
    cdef int finish(self, CallFrame frame) except -1  # a turn that has notes or changes
    cdef Py_ssize_t take_exposed(self, CallFrame frame, const int32_t* row, RunEnd* how) except -1


cpdef bint is_traced() except -1  # by a debugger or coverage
cdef void undo(CallFrame frame, int32_t row, char outcome, Py_ssize_t notes) noexcept nogil
cdef int undo_with_gil(CallFrame frame) except -1 nogil  # to Python objects
cdef int make_calls(Kernel kernel, CallFrame frame, int32_t row, Py_ssize_t begin,
                    Py_ssize_t end) except -1


cdef inline void draw_ahead(
    Turn turn, const int32_t* rows, Py_ssize_t first, uint64_t* blocks
) noexcept nogil:
    """The first block of random bits of each of the next WINDOW turns."""
    cdef uint64_t[WINDOW] zeros, ids, turns
    cdef Py_ssize_t k, row
    for k in range(<int>WINDOW):
        row = first + k if rows == NULL else rows[first + k]
        zeros[k], ids[k] = 0, turn.table.ids[row]
        turns[k] = (<const int64_t*>turn.population.turns.data)[row]
    philox(turn.engine.seed, turn.domain, zeros, ids, turns, 1, WINDOW, 4, blocks)


cdef inline Py_ssize_t run_turns(
    Kernel kernel, CallFrame frame, const int32_t* rows, Py_ssize_t first, Py_ssize_t end,
    Commit commit, int32_t* site,
) except -1 nogil:
    """Take the turns of rows[first:end], or of those rows if `rows` is NULL, while that is simple.

    It ends before a row that is dead, exposed or of another kind, and before one that stops: then
    `site` says where, and all but its changes to Python objects is undone. It ends after a turn
    that has notes or such changes. Every other turn is counted and committed, unless `commit` is
    NULL. Returns where it ended.
    """
    cdef PyObject* turn = <PyObject*>frame.turn
    cdef const int64_t* ids = frame.turn.table.ids
    cdef const uint8_t* alive = frame.turn.table.alive
    cdef const char* kinds = frame.turn.population.kind.data
    cdef int64_t* turns = <int64_t*>frame.turn.population.turns.data
    cdef char* outcomes = frame.turn.population.outcome.data
    cdef const int64_t* slots = kernel.inputs.slots
    cdef bint has_objects = kernel.objects.stale != NULL
    cdef bint has_inbox = frame.turn.population.inbox is not None
    cdef char kind = <char>kernel.kind.number, outcome
    cdef uint64_t seed = kernel.engine.seed
    cdef Py_ssize_t notes = frame.n_notes, k = first
    cdef TurnFunction code = kernel.code
    cdef int32_t row, stopped, streak = 0
    cdef uint64_t blocks[4 * WINDOW]
    cdef Py_ssize_t window_end = first + WINDOW
    cdef bint is_ahead = False
    site[0] = 0
    while k < end:
        row = <int32_t>k if rows == NULL else rows[k]
        if not alive[row] or kinds[row] != kind or (
            has_objects and is_exposed(kernel.objects, row)
        ):
            break
        outcome, frame.arena_used = outcomes[row], 0
        if k == window_end:
            # If the last turns of two windows have drawn, it pays to draw ahead for the next.
            streak = streak + 1 if (<Turn>turn).stream.drawn else 0
            is_ahead, window_end = streak >= 2 and k + WINDOW <= end, k + WINDOW
            if is_ahead:
                draw_ahead(<Turn>turn, rows, k, blocks)
        begin_turn(<Turn>turn, row, ids[row], turns + row, outcomes + row, seed)
        if is_ahead:
            memcpy((<Turn>turn).stream.bits, blocks + 4 * (k + WINDOW - window_end), 32)
            (<Turn>turn).stream.held = 1
        stopped = code(slots, turn, <PyObject*>frame, row)
        if stopped:
            undo(frame, row, outcome, notes)
            if frame.outgrown and frame.regrow():
                if frame.touched:
                    undo_with_gil(frame)
                continue
            site[0] = stopped
            break
        k += 1
        if (frame.n_notes != notes) | frame.touched:
            break
        if commit != NULL:
            kernel.engine.agent_steps += 1
            if has_inbox | needs_commit(<Turn>turn) and commit(<Turn>turn):
                break
    return k


cdef inline Py_ssize_t take_turns(
    Kernel kernel, CallFrame frame, const int32_t* rows, Py_ssize_t count, Commit commit,
    RunEnd* how,
) except -1:
    """As run_turns(), with the GIL and in the interpreter's order. The first row must be alive and
    of the kernel's kind. Returns how many it has taken."""
    cdef int32_t site = 0
    cdef Py_ssize_t taken = 0
    if is_exposed(kernel.objects, rows[0]):
        return kernel.take_exposed(frame, rows, how)
    if kernel.python_runs != kernel.engine.python_runs:
        kernel.refresh()
    if kernel.fits:
        frame.inputs = <PyObject*>kernel.inputs
        taken = run_turns(kernel, frame, rows, 0, count, commit, &site)
        kernel.native += taken
    how[0] = DONE
    if site or not kernel.fits:
        how[0] = STOPPED
        if frame.touched:
            frame.undo_changes()
        kernel.give_up(site)
    elif frame.n_notes or frame.touched:
        how[0] = UNCOMMITTED
        kernel.finish(frame)
    return taken
