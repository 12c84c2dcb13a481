"""A kernel: the machine code of one kind's turn, which may stop and leave the turn to Python.

A turn writes a few words and appends requests, and its draws are keyed. So one that reaches a line
that was not compiled, or would raise, is undone and played again by the interpreter, with the same
draws. The kernel itself puts back the hidden columns; `undo` does the rest.
"""

cimport cython

cimport swarmcore.model.native.agent_store as agent_store
from swarmcore.model.native.frame cimport truncate
from swarmcore.model.native.inputs cimport UNFIT
from swarmcore.model.phase.allowance cimport set_moved
from swarmcore.model.table cimport Values, copy_value
from swarmcore.model.turn cimport REQUEST_TYPES, Requests, name_agent_in

import sys

cdef extern from "Python.h":
    """
    #define swarmcore_has_trace() (PyThreadState_Get()->c_tracefunc != NULL)
    """
    bint has_trace "swarmcore_has_trace" ()

cdef object monitoring = getattr(sys, "monitoring", None)  # from Python 3.12
cdef int MISSES = 256  # turns given up between two checks of whether the kernel is worth trying


cpdef bint is_traced() except -1:
    return has_trace() or (monitoring is not None and bool(
        monitoring.get_tool(monitoring.DEBUGGER_ID) or monitoring.get_tool(monitoring.COVERAGE_ID)
    ))


cdef void undo(CallFrame frame, int32_t row, char outcome, Py_ssize_t notes) noexcept nogil:
    cdef Requests* requests
    cdef Values* column
    cdef int k
    for k in range(<int>REQUEST_TYPES):
        requests = &frame.turn.requests[k]
        while requests.count and requests.at[requests.count - 1].row == row:
            requests.count -= 1
            frame.turn.pending -= 1
            frame.turn.n_effects -= requests.at[requests.count].n_effects
    for k in range(frame.turn.table.n_shown):
        column = frame.turn.table.shown[k]
        copy_value(column.data, row, column.seen, row, column.width)
    if frame.turn.used.n_changes:
        with gil:
            frame.turn.undo_changes()
    (<int64_t*>frame.turn.population.turns.data)[row] -= 1
    frame.turn.population.outcome.data[row] = outcome
    set_moved(frame.turn.population.index.allowance, row, 0)
    frame.n_notes = notes


cdef int undo_with_gil(CallFrame frame) except -1 nogil:
    with gil:
        frame.undo_changes()


cdef int make_calls(Kernel kernel, CallFrame frame, int32_t row, Py_ssize_t begin,
                    Py_ssize_t end) except -1:
    """Make the calls that the turn of this row has left as notes."""
    cdef Turn first = kernel.engine.turns[0]
    cdef Py_ssize_t made = frame.made.count
    first.id = first.table.ids[row]  # ranks put the rows of a log in order by it
    try:
        frame.evaluate(begin, end)
    except Exception as error:
        name_agent_in(first, row, error)
        raise
    finally:
        truncate(&frame.made, made)


@cython.final
cdef class Kernel:
    def __cinit__(self, Engine engine not None, Kind kind not None, program,
                  Inputs inputs not None, list written not None):
        self.engine, self.kind, self.store = engine, kind, kind.store
        self.objects = self.store.shared
        self.program, self.inputs, self.written = program, inputs, written
        self.written_fields = [column for column in written if column.role == "state"]
        self.has_gaps = bool(program.obstacles or program.left_out)
        self.reads_memory = program.reads_memory
        self.has_shared_effects = program.has_shared_effects
        self.shapes_version, self.stops = -1, {}

    def load(self, size_t address):
        """Use the machine code at this address, which `self.program` keeps alive."""
        self.code = <TurnFunction>address

    cpdef bint open(self) except -1:
        self.tried, self.missed = self.native + self.replayed, 0
        return self.refresh() != UNFIT

    cdef int refresh(self) except -1:
        cdef int freshness = UNFIT
        self.python_runs = self.engine.python_runs
        if self.shapes_version != self.store.shapes.version:
            if self.program.suits(self.store.shapes):
                self.shapes_version = self.store.shapes.version
        if self.shapes_version == self.store.shapes.version and not is_traced():
            freshness = self.inputs.refresh()
        self.fits = freshness != UNFIT
        return freshness

    cdef int give_up(self, int32_t site) except -1:
        self.replayed += 1
        self.missed += 1
        if site:
            self.asks_for_more |= site not in self.stops and self.program.asks_for_more(site)
            self.stops[site] = self.stops.get(site, 0) + 1
        if self.missed == MISSES:
            if self.native + self.replayed - self.tried < MISSES + MISSES // 4:
                self.kind.kernel = None
                self.phases_left += 1
            self.tried, self.missed = self.native + self.replayed, 0

    cdef int finish(self, CallFrame frame) except -1:
        cdef Py_ssize_t notes = frame.n_notes
        frame.n_notes = 0
        self.with_objects += frame.touched
        try:
            if notes:
                make_calls(self, frame, frame.turn.row, 0, notes)
        finally:
            frame.keep_changes()
        # It has changed nothing that it reads itself, but another kind's kernel may read it.
        self.engine.python_runs += 1
        self.python_runs = self.engine.python_runs

    cdef Py_ssize_t take_exposed(self, CallFrame frame, const int32_t* row, RunEnd* how) except -1:
        cdef int packing = self.store.pack(row[0])
        cdef Py_ssize_t taken
        if packing == agent_store.UNFIT:
            self.give_up(0)
            how[0] = STOPPED
            return 0
        if self.shapes_version != self.store.shapes.version:
            self.refresh()
        try:
            taken = take_turns(self, frame, row, 1, NULL, how)
            how[0] = UNCOMMITTED if taken else STOPPED
            return taken
        finally:
            if packing == agent_store.BORROWED:
                self.with_objects += 1
                self.store.expose(row[0])
