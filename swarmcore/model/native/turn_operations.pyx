"""What a kernel can do in any space: draws, requests, links, messages, and its own scratch space.

Each wraps the function that interpreted agents use, so rules are checked in one place. None raises:
a failure stops the turn, and the interpreter then raises the error from the agent's own line.
"""

from cpython.object cimport PyObject
from libc.math cimport INFINITY, NAN, isfinite
from libc.stdint cimport int32_t, int64_t
from libc.string cimport memcpy

cimport swarmcore.kernel.random as random
from swarmcore.kernel.buffer cimport reserve
from swarmcore.model.engine cimport Engine, Filter
from swarmcore.model.link_store cimport AgentRow
from swarmcore.model.native.frame cimport CallFrame, Note, listed, will_undo
from swarmcore.model.phase.global_lookup cimport draw_anyone
from swarmcore.model.phase.messages cimport sorted_inbox
from swarmcore.model.phase.peers cimport PeerIndex, find_peers
from swarmcore.model.space_index cimport limit_of
from swarmcore.model.table cimport Table, Values
from swarmcore.model.turn cimport NO_MEMORY, OK, SEND, SPAWN, Near, Status, Turn, note_read, whole
from swarmcore.spaces.cell_list cimport Hit

from swarmcore.model.native.operation import Operation

cdef extern from "Python.h" nogil:
    PyObject** items_of "PySequence_Fast_ITEMS" (PyObject* items)
    Py_ssize_t size_of "PyList_GET_SIZE" (PyObject* items)

cdef double MOST_COUNTED = 1e12  # as in random_checks.pyx


# Draws. Parameters that the sampler would refuse give NaN or -1.

cdef double unit(Turn turn) noexcept nogil:
    return random.next_unit(&turn.stream)


cdef int64_t below(Turn turn, int64_t count) noexcept nogil:
    return random.next_below(&turn.stream, count)


cdef double uniform(Turn turn, double low, double high) noexcept nogil:
    return random.next_uniform(&turn.stream, low, high) if 0 <= high - low < INFINITY else NAN


cdef double normal(Turn turn, double mean, double sd) noexcept nogil:
    return random.next_normal(&turn.stream, mean, sd) if sd >= 0 else NAN


cdef double lognormal(Turn turn, double mean, double sd) noexcept nogil:
    if isfinite(mean) and 0 <= sd < INFINITY:
        return random.next_lognormal(&turn.stream, mean, sd)
    return NAN


cdef double exponential(Turn turn, double mean) noexcept nogil:
    return random.next_exponential(&turn.stream, mean) if mean >= 0 else NAN


cdef double gamma(Turn turn, double shape, double scale) noexcept nogil:
    return random.next_gamma(&turn.stream, shape, scale) if scale >= 0 else NAN


cdef double triangular(Turn turn, double low, double mode, double high) noexcept nogil:
    if low <= mode <= high and isfinite(high - low):
        return random.next_triangular(&turn.stream, low, mode, high)
    return NAN


cdef int64_t poisson(Turn turn, double mean) noexcept nogil:
    return random.next_poisson(&turn.stream, mean) if 0 <= mean <= MOST_COUNTED else -1


cdef int64_t binomial(Turn turn, int64_t n, double p) noexcept nogil:
    if 0 <= n <= MOST_COUNTED and 0 <= p <= 1:
        return random.next_binomial(&turn.stream, n, p)
    return -1


cdef void direction(Turn turn, int64_t dims, double* out) noexcept nogil:
    random.next_direction(&turn.stream, <int>dims, out)


cdef int64_t weighted(Turn turn, const double* weights, int64_t count) noexcept nogil:
    """The place of the first weight at which their running total passes a draw."""
    cdef double total = 0, target
    cdef int64_t k, last = 0
    for k in range(count):
        if not weights[k] >= 0:
            return -1
        total += weights[k]
        last = k if weights[k] > 0 else last
    if not 0 < total < INFINITY:
        return -1
    target, total = random.next_unit(&turn.stream) * total, 0
    for k in range(last):
        total += weights[k]
        if total > target:
            return k
    return last


cdef inline void swap(int64_t* items, int64_t width, int64_t one, int64_t other) noexcept nogil:
    cdef int64_t k
    for k in range(width):
        items[one * width + k], items[other * width + k] = (
            items[other * width + k], items[one * width + k]
        )


cdef void shuffle(Turn turn, int64_t* items, int64_t count, int64_t width) noexcept nogil:
    """As Samplers.shuffle(), on items of `width` words."""
    cdef int64_t k
    for k in range(count - 1):
        swap(items, width, k, k + random.next_below(&turn.stream, count - k))


cdef int64_t* sample(CallFrame frame, int64_t count, int64_t wanted) noexcept nogil:
    """The places that Samplers.sample() picks: the first steps of a shuffle of all places."""
    if not 0 <= wanted <= min(count, 1 << 24):
        return NULL
    cdef bint is_sparse = wanted * wanted < count
    cdef int64_t* places = <int64_t*>frame.allocate(8 + 8 * (2 * wanted if is_sparse else count))
    cdef int64_t k, earlier, place
    if places == NULL:
        return NULL
    for k in range(0 if is_sparse else count):
        places[k] = k
    for k in range(wanted):
        place = k + random.next_below(&frame.turn.stream, count - k)
        if not is_sparse:
            swap(places, 1, k, place)
            continue
        places[wanted + k] = place
        for earlier in range(k - 1, -1, -1):  # follow it back through the swaps so far
            if places[wanted + earlier] == place:
                place = earlier
        places[k] = place
    return places


cdef void shuffle_backwards(Turn turn, int64_t* items, int64_t count,
                            int64_t width) noexcept nogil:
    """As Neighbors.shuffled()."""
    cdef int64_t k
    for k in range(count - 1, 0, -1):
        swap(items, width, k, random.next_below(&turn.stream, k + 1))


# Requests. A target is its population and its row, and an amount is the bits of a Number.

cdef inline Hit target(int64_t source, int64_t row) noexcept nogil:
    return Hit(0, 0, 0, 0, <int32_t>row, <int32_t>source)


cdef int64_t sleep(Turn turn, double delay) noexcept nogil:
    return turn.sleep(delay)


cdef int64_t add(Turn turn, int64_t source, int64_t row, Values* column,
                 int64_t amount) noexcept nogil:
    cdef Hit hit = target(source, row)
    return turn.add(&hit, column, whole(amount))


cdef int64_t assign(Turn turn, int64_t source, int64_t row, Values* column,
                    int64_t value) noexcept nogil:
    cdef Hit hit = target(source, row)
    return turn.assign(&hit, column, whole(value))


cdef int64_t claim(Turn turn, int64_t source, int64_t row, int64_t kill,
                   int64_t exclusive) noexcept nogil:
    cdef Hit hit = target(source, row)
    return turn.claim(&hit, kill != 0, exclusive != 0)


cdef int64_t effect(Turn turn, Values* mine, Values* theirs, int64_t amount) noexcept nogil:
    return turn.take(mine, theirs, whole(amount))


cdef int64_t spawn(Turn turn, int64_t inherit, int64_t cell) noexcept nogil:
    """Returns the request's place among the births."""
    if turn.spawn(inherit != 0) != OK:
        return -1
    turn.open.target = <int32_t>cell
    return turn.requests[<int>SPAWN].count - 1


cdef int64_t remove(Turn turn) noexcept nogil:
    return turn.remove()


cdef int64_t link(Turn turn, int64_t source, int64_t row, int64_t layer, double weight,
                  int64_t inward) noexcept nogil:
    cdef Hit hit = target(source, row)
    return turn.link(&hit, <int>layer, weight, inward != 0)


cdef int64_t unlink(Turn turn, int64_t source, int64_t row, int64_t layer,
                    int64_t inward) noexcept nogil:
    cdef Hit hit = target(source, row)
    return turn.unlink(&hit, <int>layer, inward != 0)


cdef int64_t send(CallFrame frame, int64_t to, int64_t layer, double value,
                  int64_t* first) noexcept nogil:
    """Returns how many requests it made, and in `first` the place of the first."""
    cdef Near none = Near(frame.turn.hits.count, 0)
    cdef const void* before = frame.turn.hits.at
    cdef Py_ssize_t earlier = frame.turn.requests[<int>SEND].count
    if listed(frame, frame.turn.send(to, <int>layer, value, -1), &none, before, first) < 0:
        return -1
    first[0] = earlier
    return frame.turn.requests[<int>SEND].count - earlier


cdef int64_t land(Turn turn) noexcept nogil:
    return turn.land()


# Senses

cdef void read(Turn turn, const Values* column, int64_t row) noexcept nogil:
    note_read(turn, column, <int32_t>row)


cdef int64_t peers(CallFrame frame, PeerIndex index, int64_t* out) noexcept nogil:
    cdef Near near
    cdef const void* before = frame.turn.hits.at
    return listed(frame, find_peers(frame.turn, index, &near), &near, before, out)


cdef double sight(Turn turn) noexcept nogil:
    return limit_of(&turn.population.index.sight, turn.row)


cdef int64_t look(CallFrame frame, double radius, Filter kind, int64_t* out) noexcept nogil:
    cdef Near near
    cdef const void* before = frame.turn.hits.at
    return listed(frame, frame.turn.look(radius, kind, &near), &near, before, out)


cdef int64_t linked(CallFrame frame, int64_t source, int64_t row, int64_t inward, int64_t layer,
                    int64_t* out) noexcept nogil:
    """The agents that one agent, which need not be the acting one, is linked with."""
    cdef Near near = Near(frame.turn.hits.count, 0)
    cdef const void* before = frame.turn.hits.at
    cdef Status status = OK if frame.turn.engine.links.gather(
        AgentRow(<int>source, <int32_t>row), inward != 0, <int>layer, &frame.turn.hits
    ) else NO_MEMORY
    near.count = frame.turn.hits.count - near.begin
    return listed(frame, status, &near, before, out)


cdef int64_t row_of(Table table, int64_t id) noexcept nogil:
    return table.row_of(id)


cdef int64_t anyone(CallFrame frame, object kind, Hit* hit) noexcept:
    """Whether there is somebody. The list of all ids may be made anew, and that can be undone."""
    cdef Engine engine = frame.turn.engine
    id_list = engine.id_lists.get(kind) if engine.id_lists else None
    checked = engine.checked_lists is not None and kind in engine.checked_lists
    try:
        return draw_anyone(frame.turn, kind, hit)
    except Exception:
        return -1
    finally:
        if engine.id_lists and engine.id_lists.get(kind) is not id_list:
            old = id_list, checked
            will_undo(frame, restore_id_list, engine, <PyObject*>kind, <PyObject*>old)


def restore_id_list(Engine engine, kind, tuple old):
    id_list, checked = old
    if id_list is None:
        del engine.id_lists[kind]
    else:
        engine.id_lists[kind] = id_list
    if not checked:
        engine.checked_lists.discard(kind)


cdef int64_t inbox(Turn turn, int64_t* out) noexcept nogil:
    """How many messages there are, and in `out` where their addresses are."""
    cdef PyObject* messages = sorted_inbox(turn.population, turn.row)
    if messages == <PyObject*>None:
        out[0] = 0
        return 0
    out[0] = <int64_t>items_of(messages)
    return size_of(messages)


# Scratch space

ctypedef struct Buffer:
    int64_t* items
    int64_t count
    int64_t room


cdef void* allocate(CallFrame frame, int64_t size) noexcept nogil:
    return frame.allocate(size)


cdef Buffer* new_list(CallFrame frame, int64_t room, int64_t width) noexcept nogil:
    """An empty one, for items of `width` words."""
    cdef Buffer* made = <Buffer*>frame.allocate(sizeof(Buffer) + 8 * width * min(room, 1LL << 32))
    if made != NULL:
        made[0] = Buffer(<int64_t*>(made + 1), 0, room)
    return made


cdef void* grow_list(CallFrame frame, Buffer* items, int64_t width) noexcept nogil:
    cdef void* larger = frame.allocate(8 * width * (2 * items.room + 8))
    if larger != NULL:
        memcpy(larger, items.items, 8 * width * items.count)
        items.items, items.room = <int64_t*>larger, 2 * items.room + 8
    return larger


ctypedef struct Sorting:
    const double* keys
    int64_t depth    # numbers in a key
    double sign      # -1 for the reverse
    bint tied


cdef inline bint precedes(Sorting* how, int64_t one, int64_t other) noexcept nogil:
    cdef const double* a = how.keys + one * how.depth
    cdef const double* b = how.keys + other * how.depth
    cdef int64_t k
    for k in range(how.depth):
        if a[k] != b[k]:
            return how.sign * a[k] < how.sign * b[k]
    how.tied = True
    return False


cdef int64_t sort(CallFrame frame, Buffer* items, int64_t width, const double* keys, int64_t depth,
                  int64_t reverse) noexcept nogil:
    """A stable merge sort by keys of `depth` numbers each. Returns whether any two were equal."""
    cdef int64_t count = items.count, run = 1, begin, left, right, middle, end, k
    cdef int64_t* order = <int64_t*>frame.allocate(8 * count * (2 + width) + 8)
    cdef Sorting how = Sorting(keys, depth, -1.0 if reverse else 1.0, False)
    if order == NULL:
        return -1
    cdef int64_t* merged = order + count
    cdef int64_t* copy = merged + count
    for k in range(count):
        order[k] = k
    while run < count:
        begin = 0
        while begin < count:
            middle, end = min(begin + run, count), min(begin + 2 * run, count)
            left, right = begin, middle
            for k in range(begin, end):
                if right < end and (left == middle or precedes(&how, order[right], order[left])):
                    merged[k], right = order[right], right + 1
                else:
                    merged[k], left = order[left], left + 1
            begin = end
        order, merged, run = merged, order, 2 * run
    memcpy(copy, items.items, 8 * width * count)
    for k in range(count):
        memcpy(items.items + k * width, copy + order[k] * width, 8 * width)
    return how.tied


cdef int64_t note(CallFrame frame, int64_t code, int64_t word) noexcept nogil:
    if not reserve(<void**>&frame.notes, &frame.notes_room, frame.n_notes + 1, sizeof(Note)):
        return NO_MEMORY
    frame.notes[frame.n_notes] = Note(code, word)
    frame.n_notes += 1
    return OK


cdef int64_t tick_after(Turn turn, double delay) noexcept nogil:
    return turn.engine.clock.after(delay)


OPERATIONS = {
    "unit": Operation(<size_t>unit, "T>d"),
    "below": Operation(<size_t>below, "Ti>i"),
    "uniform": Operation(<size_t>uniform, "Tdd>f"),
    "normal": Operation(<size_t>normal, "Tdd>f"),
    "lognormal": Operation(<size_t>lognormal, "Tdd>f"),
    "exponential": Operation(<size_t>exponential, "Td>f"),
    "gamma": Operation(<size_t>gamma, "Tdd>f"),
    "triangular": Operation(<size_t>triangular, "Tddd>f"),
    "poisson": Operation(<size_t>poisson, "Td>n"),
    "binomial": Operation(<size_t>binomial, "Tid>n"),
    "direction": Operation(<size_t>direction, "Tip>v"),
    "weighted": Operation(<size_t>weighted, "Tpi>n"),
    "shuffle": Operation(<size_t>shuffle, "Tpii>v"),
    "sample": Operation(<size_t>sample, "Fii>o"),
    "shuffle_backwards": Operation(<size_t>shuffle_backwards, "Tpii>v"),
    "sleep": Operation(<size_t>sleep, "Td>s"),
    "add": Operation(<size_t>add, "Tiipi>s"),
    "assign": Operation(<size_t>assign, "Tiipi>s"),
    "claim": Operation(<size_t>claim, "Tiiii>s"),
    "effect": Operation(<size_t>effect, "Tppi>s"),
    "spawn": Operation(<size_t>spawn, "Tii>n"),
    "remove": Operation(<size_t>remove, "T>s"),
    "link": Operation(<size_t>link, "Tiiidi>s"),
    "unlink": Operation(<size_t>unlink, "Tiiii>s"),
    "send": Operation(<size_t>send, "Fiidp>n"),
    "land": Operation(<size_t>land, "T>s"),
    "read": Operation(<size_t>read, "Tpi>v"),
    "peers": Operation(<size_t>peers, "Fpp>n"),
    "sight": Operation(<size_t>sight, "T>d"),
    "look": Operation(<size_t>look, "Fdpp>n"),
    "linked": Operation(<size_t>linked, "Fiiiip>n"),
    "row_of": Operation(<size_t>row_of, "pi>i"),
    "anyone": Operation(<size_t>anyone, "Fpp>n", needs_gil=True),
    "inbox": Operation(<size_t>inbox, "Tp>i"),
    "allocate": Operation(<size_t>allocate, "Fi>o"),
    "new_list": Operation(<size_t>new_list, "Fii>o"),
    "grow_list": Operation(<size_t>grow_list, "Fpi>o"),
    "sort": Operation(<size_t>sort, "Fpipii>n"),
    "note": Operation(<size_t>note, "Fii>s"),
    "tick_after": Operation(<size_t>tick_after, "Td>n"),
}
