"""A store holds items, such as parts or messages, and a container an amount, such as fuel."""

cimport cython
from libc.float cimport DBL_EPSILON
from libc.math cimport INFINITY, floor

from swarmcore.kernel.queueing.buffers cimport DONE, WAITING, Buffer, Transfer
from swarmcore.kernel.queueing.processes cimport is_delay

from bisect import bisect_left, bisect_right

from swarmcore.kernel.errors import InputError


@cython.final
cdef class Store(Buffer):
    """Items leave by lowest priority, and then in order of coming."""

    cdef list stock, priorities  # in that order; those before `head` have left
    cdef Py_ssize_t head

    def __init__(self, queue, capacity=INFINITY, items=(), *, name=""):
        self.stock = list(items)
        self.priorities = [0] * len(self.stock)
        if len(self.stock) > self.room:
            raise InputError(
                f"{self!r} begins with {len(self.stock)} items; give at most {self.room:g}"
            )

    def _checked(self, capacity):
        if Buffer._checked(self, capacity) != INFINITY and capacity % 1:
            raise InputError(f"the capacity of {self!r} is {capacity}; give a whole number")
        return capacity

    @property
    def items(self):
        """In the order in which they would leave."""
        return tuple(self.stock[self.head:])

    @property
    def level(self):
        return len(self.stock) - self.head

    def put(self, item, then=None, /, *args, priority=0, timeout=None, on_timeout=None):
        """Add an item once there is room. Yielding it gives True, or None if it timed out."""
        if priority != priority:
            raise InputError("the priority is nan; give one that can be compared")
        if self.amount() >= self.room:  # or a priority that cannot be compared would fail a get
            bisect_right(self.priorities, priority, self.head)
        return self.ask(True, item, priority, timeout, then, on_timeout, args)

    def get(self, then=None, /, *args, where=None, timeout=None, on_timeout=None):
        """Take the first item for which `where(item)` is true. Yielding it gives that, or None.

        Otherwise `then(get, *args)` is called, with the item in `get.value`.
        """
        if not (where is None or callable(where)):
            raise InputError(f"where is {where!r:.80}; give a function of an item")
        cdef Transfer get = self.ask(False, where, None, timeout, then, on_timeout, args)
        get.may_be_misread = then is not None and where is None and not args
        return get

    cdef double amount(self) noexcept:
        return len(self.stock) - self.head

    cdef int offer(self, Transfer transfer) except -1:
        cdef Py_ssize_t k
        if not transfer.is_put:
            for k in range(self.head, len(self.stock)):
                if transfer.what is None or transfer.what(self.stock[k]):
                    transfer.priority = self.priorities[k]
                    self.answer(transfer, DONE, self.take(k))
                    break
        return self.serve()

    cdef object take(self, Py_ssize_t k):
        item = self.stock[k]
        if k > self.head:
            del self.stock[k], self.priorities[k]
            return item
        self.stock[k] = self.priorities[k] = None
        self.head += 1
        if self.head > 32 + len(self.stock) // 2:
            del self.stock[:self.head], self.priorities[:self.head]
            self.head = 0
        return item

    cdef int serve(self) except -1:
        cdef Transfer put
        while self.puts.length and self.amount() < self.room:
            put = self.puts.first()
            self.count_time()
            self.add(put.what, put.priority, False)
            self.answer(put, DONE, True)

    cdef int add(self, item, priority, bint is_first) except -1:
        """No get that waits wants any item that is there, so each is asked about this one alone."""
        cdef Transfer get
        cdef Py_ssize_t k
        if self.gets.first() is not None:
            for k in range(self.gets.head, len(self.gets.transfers)):
                get = <Transfer>self.gets.transfers[k]
                if get.stage == WAITING and (get.what is None or get.what(item)):
                    get.priority = priority
                    return self.answer(get, DONE, item)
        k = len(self.stock)
        if is_first:
            k = bisect_left(self.priorities, priority, self.head)
        elif k > self.head and priority < self.priorities[k - 1]:
            k = bisect_right(self.priorities, priority, self.head)
        self.stock.insert(k, item)
        self.priorities.insert(k, priority)

    cdef int take_back(self, Transfer get) except -1:
        self.gets.served -= 1
        return self.add(get.result, get.priority, True)

    def state(self):
        held = {"items": self.stock[self.head:], "priorities": self.priorities[self.head:]}
        return Buffer.state(self) | held

    def restore(self, state):
        self.stock, self.priorities, self.head = list(state["items"]), list(state["priorities"]), 0
        if len(self.stock) != len(self.priorities):
            raise InputError(f"the stored items of {self!r} are damaged")
        Buffer.restore(self, state)


@cython.final
cdef class Container(Buffer):
    """Puts go in order of asking, each once all of it fits; and so do gets."""

    cdef readonly double level
    cdef double error  # the most that rounding has added up to, since it was last empty or full

    def __init__(self, queue, capacity=INFINITY, level=0, *, name=""):
        if not (is_delay(level) and 0 <= level <= self.room and level < INFINITY):
            raise InputError(f"the level of {self!r} is {level!r:.80}; give 0 to {self.room:g}")
        self.level = level

    def put(self, amount, then=None, /, *args, timeout=None, on_timeout=None):
        """Yielding it gives True, or None if it timed out."""
        return self.ask(True, self.checked(amount), None, timeout, then, on_timeout, args)

    def get(self, amount, then=None, /, *args, timeout=None, on_timeout=None):
        """Yielding it gives True, or None if it timed out."""
        return self.ask(False, self.checked(amount), None, timeout, then, on_timeout, args)

    cdef object checked(self, amount):
        cdef double most = max(self.room, self.declared)
        if not ((type(amount) is float or type(amount) is int or is_delay(amount))
                and 0 <= <double>amount <= most and <double>amount < INFINITY):
            raise InputError(
                f"the amount is {amount!r:.80}; give from 0 to {most:g}, which {self!r} holds"
            )
        return <double>amount

    cdef double amount(self) noexcept:
        return self.level

    cdef int serve(self) except -1:
        """Amounts that differ only by rounding count as equal, so that 3 × 0.1 fills 0.3."""
        cdef Transfer put, get
        self.count_time()
        while True:
            put, get = self.puts.first(), self.gets.first()
            if put is not None and (
                self.level + <double>put.what <= self.room * (1 + 1e-12) + self.error
            ):
                self.change(put.what, self.room)
                self.answer(put, DONE, True)
            elif get is not None and <double>get.what * (1 - 1e-12) <= self.level + self.error:
                self.change(-<double>get.what, INFINITY)
                self.answer(get, DONE, True)
            else:
                return 0

    cdef void change(self, double amount, double most) noexcept:
        if amount != floor(amount) or self.level != floor(self.level):
            self.error += DBL_EPSILON * max(self.level, self.level + amount)
        self.level += amount
        if not 0 < self.level < most:
            self.level, self.error = min(max(self.level, 0.0), most), 0

    cdef int take_back(self, Transfer get) except -1:
        self.gets.served -= 1
        self.change(get.what, INFINITY)
        return self.serve()

    def state(self):
        return Buffer.state(self) | {"level": self.level, "error": self.error}

    def restore(self, state):
        self.level, self.error = state["level"], state["error"]
        Buffer.restore(self, state)
