"""What stores and containers share: a line of puts, a line of gets, and their statistics."""

cimport cython
from libc.math cimport INFINITY, NAN

from swarmcore.kernel.events cimport EventQueue
from swarmcore.kernel.queueing.processes cimport Process, is_delay
from swarmcore.kernel.queueing.signals cimport check_callbacks

from swarmcore.kernel.errors import InputError
from swarmcore.kernel.events import stored_as

STATUSES = ("waiting", "done", "withdrawn", "timed out")


@cython.final
cdef class Transfer(Signal):
    """A put or a get. Leaving its `with` withdraws it, if it still waits."""

    def __repr__(self):
        what = "put" if self.is_put else "get"
        return f"<{what} {self.number} of {self.issuer!r}: {self.status}>"

    @property
    def status(self):
        return STATUSES[<int>self.stage]

    def cancel(self):
        """Leave the line. Harmless if it has done so."""
        if self.stage == WAITING and self.issuer is not None:
            (<Buffer>self.issuer).answer(self, WITHDRAWN, None)
            (<Buffer>self.issuer).serve()

    def __enter__(self):
        return self

    def __exit__(self, kind, error, traceback):
        if kind is not GeneratorExit:  # a generator that is being collected must change nothing
            self.cancel()

    def payload(self):
        return self.result, self.what, self.priority

    def load(self, payload):
        if self.is_blank:
            (self.result, self.what, self.priority), self.is_blank = payload, False

    cdef int kind(self) noexcept:
        return 2 * <int>self.stage + self.is_put

    cdef bint went_without(self) noexcept:
        return self.stage != DONE

    cdef int claim(self, Process process) except -1:
        if self.may_be_misread:
            raise InputError(
                f"{self!r} has a function to call, and is also yielded; give a filter as "
                "get(where=...)"
            )

    cdef int abandon(self) except -1:
        if self.stage == DONE and not self.is_put:
            (<Buffer>self.issuer).count_time()
            (<Buffer>self.issuer).take_back(self)
            self.stage, self.result = WITHDRAWN, None
        self.cancel()

    cdef int call_back(self, tuple call, bint is_good) except -1:
        if self.stage != WITHDRAWN:
            Signal.call_back(self, call, self.stage == DONE)


@cython.final
cdef class Line:
    def __cinit__(self):
        self.transfers = []

    cdef Transfer first(self):
        """None if nobody waits."""
        if not self.length:
            return None
        while (<Transfer>self.transfers[self.head]).stage != WAITING:
            self.head += 1
        return <Transfer>self.transfers[self.head]

    cdef list waiting(self):
        return [each for each in self.transfers if (<Transfer>each).stage == WAITING]

    def state(self):
        cdef Transfer each
        waiting = [(each, each.calls, each.timer) for each in self.waiting()]
        return waiting, self.served, self.queued, self.waited, self.longest

    def restore(self, state):
        cdef Transfer each
        waiting, self.served, self.queued, self.waited, self.longest = state
        self.transfers, self.head, self.length = [], 0, len(waiting)
        for each, calls, timer in waiting:
            if (<Transfer?>each).stage != WAITING:
                raise InputError(f"the stored {each!r} is damaged")
            each.calls, each.timer = calls, timer
            self.transfers.append(each)


cdef class Buffer(Issuer):
    def __cinit__(self, EventQueue queue not None, capacity=INFINITY, *args, str name="", **kw):
        self.queue, self.name = queue, name or type(self).__name__.lower()
        self.puts, self.gets = Line(), Line()
        self.room = self.declared = self._checked(capacity)
        self.since = self.counted = self.queue.clock.tick

    def _checked(self, capacity):
        if not (is_delay(capacity) and capacity > 0):
            raise InputError(
                f"the capacity of {self!r} is {capacity!r:.80}; give a number above 0, or math.inf"
            )
        return capacity

    @property
    def capacity(self):
        """It can be changed. If it is lowered, nothing is thrown away."""
        return self.room

    @capacity.setter
    def capacity(self, capacity):
        self.room = self._checked(capacity)
        self.serve()

    @property
    def queue_length(self):
        """The gets that wait."""
        return self.gets.length

    @property
    def put_queue_length(self):
        return self.puts.length

    cdef Transfer ask(self, bint is_put, object what, object priority, object timeout,
                      object then, object on_timeout, tuple args):
        cdef Transfer transfer = Transfer.__new__(Transfer)
        cdef Line line = self.puts if is_put else self.gets
        if timeout is None or timeout == INFINITY:
            timeout = None
        else:
            self.queue.clock.tick_after(timeout)
        if then is not None or on_timeout is not None or args:
            check_callbacks((then, on_timeout))
            transfer.calls = [(then, on_timeout, args)]
        transfer.is_put, transfer.what, transfer.priority = is_put, what, priority
        self.issue(transfer)
        self.count_time()
        if not line.length and len(line.transfers) == 1:
            line.transfers[0], line.head = transfer, 0
        else:
            if len(line.transfers) > 2 * line.length + 8:
                line.transfers, line.head = line.waiting(), 0
            line.transfers.append(transfer)
        line.length += 1
        try:
            self.offer(transfer)
        except BaseException:  # of a filter, or of comparing priorities
            transfer.cancel()
            raise
        if timeout is not None and transfer.stage == WAITING:
            transfer.timer = self.queue.schedule(timeout, self._expire, transfer)
        return transfer

    @stored_as("buffer.expire")
    def _expire(self, Transfer transfer not None):
        if transfer.stage == WAITING and transfer.issuer is self:
            self.timed_out += 1
            self.answer(transfer, TIMED_OUT, None)
            self.serve()

    cdef int answer(self, Transfer transfer, TransferState stage, object result) except -1:
        cdef Line line = self.puts if transfer.is_put else self.gets
        self.count_time()
        line.length -= 1
        if stage == DONE:
            line.served += 1
            line.waited += self.counted - transfer.asked
            line.longest = max(line.longest, self.counted - transfer.asked)
        transfer.stage = stage
        if transfer.is_put:
            transfer.what = transfer.priority = None
        return transfer.settle(result, None)

    cdef double amount(self) noexcept:
        return 0

    cdef int offer(self, Transfer transfer) except -1:
        return self.serve()

    cdef int serve(self) except -1:
        pass

    cdef int take_back(self, Transfer get) except -1:
        pass

    # Statistics

    cdef void count_time(self) noexcept:
        """Call it before the level or a line changes."""
        cdef double span = self.queue.clock.tick - self.counted
        self.counted = self.queue.clock.tick
        self.held += span * self.amount()
        self.gets.queued += span * self.gets.length
        self.puts.queued += span * self.puts.length

    def reset_statistics(self):
        """Begin them anew, as after a warm-up."""
        cdef Line line
        self.since = self.counted = self.queue.clock.tick
        self.held = self.timed_out = 0
        for line in self.puts, self.gets:
            line.queued = line.waited = line.longest = line.served = 0

    def statistics(self):
        """Means over time, and over those who were served. NaN before there are any."""
        cdef double span = self.queue.clock.tick - self.counted, tick = self.queue.clock.resolution
        cdef double whole_span = (self.queue.clock.tick - self.since) or NAN
        cdef Line line
        found = {"mean_level": (self.held + span * self.amount()) / whole_span}
        for kind, line in ("", self.gets), ("put_", self.puts):
            found[f"mean_{kind}queue"] = (line.queued + span * line.length) / whole_span
            found[f"mean_{kind}wait"] = line.waited * tick / line.served if line.served else NAN
            found[f"longest_{kind}wait"] = line.longest * tick if line.served else NAN
        counts = {"served": self.gets.served, "put": self.puts.served, "timed_out": self.timed_out}
        return found | counts

    # State

    cdef Signal blank(self, int kind):
        cdef Transfer transfer = Transfer.__new__(Transfer)
        if not 0 <= kind <= 2 * <int>TIMED_OUT + 1:
            return Issuer.blank(self, kind)
        transfer.stage, transfer.is_put = <TransferState>(kind // 2), kind % 2
        return transfer

    def state(self):
        return {
            "capacity": self.room,
            "declared": self.declared,
            "counts": (self.issued, self.since, self.counted, self.timed_out, self.held),
            "puts": self.puts.state(),
            "gets": self.gets.state(),
        }

    def restore(self, state):
        self.room = self._checked(state["capacity"])
        self.issued, self.since, self.counted, self.timed_out, self.held = state["counts"]
        self.puts.restore(state["puts"])
        self.gets.restore(state["gets"])
        if state["declared"] != self.declared:  # a parameter has changed since it was saved
            self.capacity = self.declared
