"""The native turns of a large phase, on all threads, with the results of turns in id order.

Kernels first take every turn that they can, in storage order. Then, in id order, the calls that
they noted are made, and the turns that they left are interpreted. Such a turn may raise, or change
something that kernels read. In that case the native turns of higher ids came too early, so they are
undone, from a copy of the columns made at the start.

No signal reaches a thread. So one that meets a very long loop leaves its other turns to Python.
"""

cimport cython
from cpython.object cimport PyObject
from cpython.sequence cimport PySequence_Fast_ITEMS
from libc.stdint cimport INT64_MAX, int64_t, uint8_t, uint64_t

from swarmcore.kernel.buffer cimport reserve
from swarmcore.model.engine cimport PYTHON, Kind
from swarmcore.model.link_store cimport MOST
cimport swarmcore.model.native.agent_store as agent_store
cimport swarmcore.model.native.inputs as inputs
from swarmcore.model.native.agent_store cimport AgentObjects, is_exposed
from swarmcore.model.native.frame cimport CallFrame, TurnNotes
from swarmcore.model.native.kernel cimport NEEDS_GIL, Kernel, make_calls, run_turns
from swarmcore.model.table cimport Column, Table, address
from swarmcore.model.turn cimport REQUEST_TYPES, Requests

import numpy as np

cdef int ORDERED_PHASES = 32  # that run without threads after one was undone, or left many turns

ctypedef struct Work:
    PyObject** frames
    const int32_t* rows      # NULL for every row
    PyObject* kernels[MOST]  # by kind; NULL for the other forms
    int64_t* native          # by worker and then by kind: turns taken
    const uint8_t* endless[MOST]  # by kind and then by site: whether it ends a very long loop


cdef void run_chunk(void* job, Py_ssize_t begin, Py_ssize_t end, int worker) noexcept nogil:
    cdef Work* work = <Work*>job
    cdef PyObject* frame = work.frames[worker]
    cdef const uint8_t* kinds = <const uint8_t*>(<CallFrame>frame).turn.population.kind.data
    cdef const uint8_t* alive = (<CallFrame>frame).turn.table.alive
    cdef PyObject* kernel
    cdef Py_ssize_t k = begin, first, notes
    cdef int32_t row, site
    while k < end:
        row = <int32_t>k if work.rows == NULL else work.rows[k]
        kernel = work.kernels[kinds[row]]
        if kernel == NULL or not alive[row] or (<CallFrame>frame).has_looped or is_exposed(
            (<Kernel>kernel).objects, row
        ):
            if kernel != NULL and alive[row]:
                leave(<CallFrame>frame, row, 0)
            k += 1
            continue
        first, notes = k, (<CallFrame>frame).n_notes
        k = run_turns(<Kernel>kernel, <CallFrame>frame, work.rows, first, end, NULL, &site)
        work.native[worker * MOST + kinds[row]] += k - first
        if site:
            site = 0 if site == NEEDS_GIL else site
            (<CallFrame>frame).has_looped = work.endless[kinds[row]][site]
            leave(<CallFrame>frame, (<CallFrame>frame).turn.row, site)
            k += 1
        elif (<CallFrame>frame).n_notes > notes:
            note(<CallFrame>frame, (<CallFrame>frame).turn.row, notes)


cdef void leave(CallFrame frame, int32_t row, int32_t site) noexcept nogil:
    if reserve(<void**>&frame.left, &frame.left_room, frame.n_left + 2, sizeof(int32_t)):
        frame.left[frame.n_left], frame.left[frame.n_left + 1] = row, site
        frame.n_left += 2
    else:
        frame.failed = True


cdef void note(CallFrame frame, int32_t row, Py_ssize_t begin) noexcept nogil:
    if reserve(<void**>&frame.noted, &frame.noted_room, frame.n_noted + 1, sizeof(TurnNotes)):
        frame.noted[frame.n_noted] = TurnNotes(frame.turn.id, row, begin, frame.n_notes)
        frame.n_noted += 1
    else:
        frame.failed = True


cdef bint may_run(PhasePlan plan, Turn turn) except -1:
    cdef Kernel kernel
    cdef Kind kind
    if plan.ordered_phases:
        plan.ordered_phases -= 1
        return False
    for kind in turn.population.acting_kinds:
        if kind.form == PYTHON and kind.kernel is None:
            return False
    if len(plan.kernels) > 1 and any([kernel.inputs.appended for kernel in plan.kernels]):
        return not any([kernel.inputs.copied for kernel in plan.kernels])
    return True


@cython.final
cdef class ParallelPhase:
    cdef Turn turn
    cdef Table table
    cdef PhasePlan plan
    cdef object rows
    cdef object picked  # the rows, or a slice if that is quicker
    cdef dict saved     # Column -> its values in `picked`
    cdef list left      # (id, row, site), by id
    cdef list noted     # (id, row, frame, begin, end), with the lowest id last
    cdef list tables    # keeps the arrays of `work.endless` alive
    cdef Work work

    def __cinit__(self, PhasePlan plan not None, Turn turn not None, rows):
        cdef Kernel kernel
        self.plan, self.turn, self.table, self.rows = plan, turn, turn.table, rows
        self.tables = []
        for kernel in plan.kernels:
            endless = np.zeros(len(kernel.program.stops) + 1, bool)
            endless[kernel.program.endless_sites] = True
            self.tables.append(endless)
            self.work.kernels[kernel.kind.number] = <PyObject*>kernel
            self.work.endless[kernel.kind.number] = <const uint8_t*>address(endless)

    cdef inline Kernel kernel_at(self, int32_t row):
        return <Kernel>self.work.kernels[(<uint8_t*>self.turn.population.kind.data)[row]]

    cdef bint pack(self) except -1:
        """Returns whether the kernels still fit."""
        cdef const int32_t* rows = <int32_t*>address(self.rows)
        cdef Kernel kernel
        cdef Py_ssize_t k
        cdef AgentObjects agents = (<Kernel>self.plan.kernels[0]).objects
        for k in range(0 if agents.objects is None else len(self.rows)):
            if is_exposed(agents, rows[k]):
                kernel = self.kernel_at(rows[k])
                if kernel.store.pack(rows[k]) == agent_store.BORROWED:
                    kernel.store.expose(rows[k])
        return all([kernel.refresh() != inputs.UNFIT for kernel in self.plan.kernels])

    cdef int save(self) except -1:
        """Copy what kernels may write. A visible column has a copy: the one that neighbours see."""
        cdef Kernel kernel
        cdef Column column
        columns = {column for kernel in self.plan.kernels for column in kernel.written}
        columns |= {
            self.table.columns[name] for name in ("_outcome", "_wake", "_load")
            if name in self.table.columns
        }
        self.picked = slice(self.table.rows) if 4 * len(self.rows) > self.table.rows else self.rows
        self.saved = {column: column.array[self.picked].copy() for column in columns}

    cdef int run_kernels(self, Py_ssize_t grain) except -1:
        cdef Kernel kernel
        cdef CallFrame frame
        cdef TurnNotes each
        cdef Py_ssize_t k
        rows, frames = self.rows, self.turn.engine.frames
        if len(rows) < self.table.rows - (self.table.end_ghost - self.table.first_ghost):
            rows = rows if self.table.in_id_order else np.sort(rows)
            self.work.rows = <int32_t*>address(rows)
        native = np.zeros((len(frames), MOST), np.int64)
        self.work.frames = PySequence_Fast_ITEMS(frames)
        self.work.native = <int64_t*>address(native)
        for frame in frames:
            frame.inputs, frame.has_looped = NULL, False
        self.turn.engine.pool.run(run_chunk, &self.work, len(rows), grain)
        for kernel in self.plan.kernels:
            kernel.native += native[:, kernel.kind.number].sum()
        self.left, self.noted = [], []
        for frame in frames:
            if frame.failed:
                raise MemoryError("no memory is left for the turns of a phase")
            for k in range(0, frame.n_left, 2):
                self.left.append((self.table.ids[frame.left[k]], frame.left[k], frame.left[k + 1]))
            for k in range(frame.n_noted):
                each = frame.noted[k]
                self.noted.append((each.id, each.row, frame, each.begin, each.end))
        if 4 * len(self.left) > len(rows):
            self.plan.ordered_phases = ORDERED_PHASES
        self.left.sort()
        self.noted.sort(reverse=True)

    cdef int64_t run_the_rest(self, OrderedTurn ordered_turn) except -1:
        """Returns the highest id that is done with."""
        cdef Kernel kernel
        cdef int64_t id = INT64_MAX
        cdef int32_t row, site
        cdef uint64_t before
        try:
            for left_id, row, site in [*self.left, (INT64_MAX, -1, 0)]:
                while self.noted and self.noted[len(self.noted) - 1][0] < left_id:
                    id, noted_row, frame, begin, end = self.noted.pop()
                    make_calls(self.kernel_at(noted_row), frame, noted_row, begin, end)
                id, before = left_id, self.turn.engine.python_runs
                if row < 0:
                    break
                if site:
                    self.kernel_at(row).give_up(site)
                ordered_turn(self.turn, row, site != 0)
                if self.turn.engine.python_runs != before and not all([
                    kernel.refresh() == inputs.SAME and not kernel.reads_memory
                    for kernel in self.plan.kernels
                ]):
                    self.plan.ordered_phases = ORDERED_PHASES
                    break
        finally:
            if id < INT64_MAX:
                self.undo_after(id)
        return id

    cdef int undo_after(self, int64_t id) except -1:
        cdef Column column
        cdef Kernel kernel
        columns = self.table.columns
        early = np.zeros(self.table.rows, bool)
        early[self.rows] = True
        early[[row for _, row, _ in self.left]] = False
        early &= (<Column>columns["id"]).array[:self.table.rows] > id
        early &= (<Column>columns["_alive"]).array[:self.table.rows]
        kinds = (<Column>columns["_kind"]).array[:self.table.rows]
        early &= np.isin(kinds, [kernel.kind.number for kernel in self.plan.kernels])
        rows = np.arange(self.table.rows)[self.picked][early[self.picked]]
        for column, values in self.saved.items():
            column.array[rows] = values[early[self.picked]]
        for column in self.table.numeric:
            if column.visible:
                column.array[rows] = column.seen_array[rows]
        (<Column>columns["_turns"]).array[rows] -= 1
        self.turn.population.index.allowance.undo(rows)
        for kernel in self.plan.kernels:
            kernel.native -= np.count_nonzero(kinds[rows] == kernel.kind.number)
        for worker in self.turn.engine.turns:
            drop_requests(worker, <const uint8_t*>address(early))


cdef void drop_requests(Turn turn, const uint8_t* dropped) noexcept:
    cdef Requests* requests
    cdef Py_ssize_t k, kept
    cdef int type
    for type in range(<int>REQUEST_TYPES):
        requests, kept = &turn.requests[type], 0
        for k in range(requests.count):
            requests.at[kept] = requests.at[k]
            kept += not dropped[requests.at[k].row]
        turn.pending -= requests.count - kept
        requests.count = kept


cdef Py_ssize_t run_in_parallel(
    PhasePlan plan, Turn turn, object rows, Py_ssize_t grain, OrderedTurn ordered_turn
) except -1:
    cdef CallFrame frame, first
    if not turn.engine.pool.splits(len(rows), grain) and (
        turn.table.in_id_order or len(rows) < 2 * grain
    ):
        return 0  # neither threads nor the order of storage would gain anything
    if not plan.kernels or not may_run(plan, turn):
        return 0
    cdef ParallelPhase phase = ParallelPhase(plan, turn, rows)
    if not phase.pack():
        return 0
    phase.save()
    frames = turn.engine.frames
    first = frames[0]
    try:
        phase.run_kernels(grain)
        frames[0] = CallFrame(turn)  # for the turns in between, as `first` has notes waiting
        last = phase.run_the_rest(ordered_turn)
    finally:
        frames[0] = first
        for frame in frames:
            frame.n_notes = frame.n_noted = frame.n_left = 0
    if last == INT64_MAX:
        return len(rows)
    return np.searchsorted((<Column>turn.table.columns["id"]).array[rows], last, "right")
