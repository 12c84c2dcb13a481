"""The agents that share a value of a column, such as the members of a household.

A column gets its index when an agent first asks. After that the index follows the rows that have
changed: before each phase, and before each query where agents act in turn.

Agents that act together must find the groups of the phase's start. A hidden column has no copy from
then, so until it has an index, its values are kept when a phase first writes to it.
"""

cimport cython
from libc.math cimport NAN
from libc.stdlib cimport free
from libc.string cimport memcmp, memcpy, memmove

from swarmcore.kernel.buffer cimport grow, reserve
from swarmcore.model.engine cimport MOST
from swarmcore.model.phase.key_index cimport Key, find_key, free_keys, number_key
from swarmcore.model.table cimport FLOAT, load
from swarmcore.model.turn cimport OK
from swarmcore.spaces.cell_list cimport Hit

from swarmcore.kernel.errors import IllegalActionError

# Agents that act in turn do so with the GIL held, so a function that needs it is cast to this.
ctypedef bint (*CatchUp)(Turn turn) noexcept nogil


@cython.final
cdef class PeerIndex:
    def __dealloc__(self):
        free_keys(&self.values)
        free(self.groups)
        free(self.members)
        free(self.filed)

    cdef bint may_differ(self) noexcept:
        """Whether its column may have changed. Kernels write a visible one without a mark."""
        return self.column.values.is_written or self.column.visible

    cdef Py_ssize_t group_of(self, int64_t value) except -1:
        cdef Py_ssize_t known = self.values.count, number = number_key(&self.values, Key(0, value))
        if number == known:
            grow(&self.groups, &self.groups_room, known + 1, sizeof(Group))
            self.groups[number] = Group(0, 0, 0)
        return number

    cdef int build(self) except -1:
        cdef Py_ssize_t k, number
        cdef Group* group
        cdef int32_t row
        free_keys(&self.values)
        self.n_members, self.renumbered = 0, self.table.renumbered
        for k in range(self.n_filed):
            if not (self.has_none and self.filed[k] == self.none):
                number = self.group_of(self.filed[k])
                self.groups[number].room += 1
        for k in range(self.values.count):
            self.groups[k].begin = self.n_members
            self.n_members += self.groups[k].room
        grow(&self.members, &self.members_room, self.n_members, sizeof(int32_t))
        for k in range(self.n_filed):
            row = self.table.order[k]
            if (number := find_key(&self.values, Key(0, self.filed[row]))) >= 0:
                group = &self.groups[number]
                self.members[group.begin + group.count] = row
                group.count += 1

    cdef Py_ssize_t place_in(self, const Group* group, int32_t row) noexcept:
        cdef Py_ssize_t low = 0, high = group.count, middle
        while low < high:
            middle = (low + high) // 2
            if self.table.ids[self.members[group.begin + middle]] < self.table.ids[row]:
                low = middle + 1
            else:
                high = middle
        return group.begin + low

    cdef Py_ssize_t move(self, int32_t row, bint is_new) except -1:
        """List a row under its present value. Returns the work done, in members shifted."""
        cdef int64_t value = load(self.column.values.data, self.column.values.width, row).whole
        cdef Py_ssize_t number, place, behind, work = 64
        cdef Group* group
        if not is_new and value == self.filed[row]:
            return 0
        if not is_new and (number := find_key(&self.values, Key(0, self.filed[row]))) >= 0:
            group = &self.groups[number]
            place = self.place_in(group, row)
            group.count -= 1
            behind = group.begin + group.count - place
            memmove(self.members + place, self.members + place + 1, behind * sizeof(int32_t))
            work += behind
        self.filed[row] = value
        if self.has_none and value == self.none:
            return work
        number = self.group_of(value)
        group = &self.groups[number]
        if group.count == group.room:  # it moves to the end, with twice the room
            grow(&self.members, &self.members_room, self.n_members + 2 * group.room + 2,
                 sizeof(int32_t))
            memcpy(self.members + self.n_members, self.members + group.begin,
                   group.count * sizeof(int32_t))
            group.begin, group.room = self.n_members, 2 * group.room + 2
            self.n_members += group.room
        place = self.place_in(group, row)
        behind = group.begin + group.count - place
        memmove(self.members + place + 1, self.members + place, behind * sizeof(int32_t))
        self.members[place] = row
        group.count += 1
        return work + behind

    cdef int refile(self, const int32_t* rows, Py_ssize_t count) except -1:
        """It is built anew where that is less work, or once much of its memory is unused."""
        cdef const char* data = self.column.values.data
        cdef Py_ssize_t k, total = self.table.rows, known = self.n_filed, budget = 64 * total
        grow(&self.filed, &self.filed_room, total, sizeof(int64_t))
        if self.renumbered != self.table.renumbered or known > total or (
            self.n_members + self.values.count > 8 * total + 1024
        ):
            budget = -1
        elif rows == NULL:
            count = known
            if self.column.values.width == 8 and memcmp(self.filed, data, 8 * known) == 0:
                count = 0
        for k in range(count):
            if budget >= 0 and (rows == NULL or rows[k] < known):
                budget -= self.move(<int32_t>k if rows == NULL else rows[k], False)
        for k in range(known, total):
            if budget >= 0:
                budget -= self.move(<int32_t>k, True)
        self.n_filed = total
        if budget < 0:
            for k in range(total):
                self.filed[k] = load(data, self.column.values.width, k).whole
            self.build()


cpdef PeerIndex peer_index(Engine engine, PopulationData population, object name):
    """During a phase of this population."""
    cdef PeerIndex index = population.peers.get(name)
    if index is not None:
        return index
    cdef Column column = population.field(name)
    cdef Table table = population.table
    cdef Py_ssize_t k
    cdef bint is_written = engine.n_acting and column.start_phase == engine.phases
    if column.values.type == FLOAT:
        raise IllegalActionError(
            f"peers() cannot group by {name!r}, which holds floats; declare it as int or "
            "`int | None`, or as a category"
        )
    if is_written and column.start == NULL:
        raise IllegalActionError(
            f"peers() needs {name!r} as it was when this phase began; declare it with sc.visible()"
        )
    index = PeerIndex()
    index.table, index.column, index.n_filed = table, column, table.rows
    if column.coding is not None and column.coding.none is not None:
        index.has_none, index.none = True, column.coding.none
    cdef const char* data = column.values.data
    if column.visible and not engine.in_turn:
        data = column.values.seen
    grow(&index.filed, &index.filed_room, table.rows, sizeof(int64_t))
    for k in range(table.rows):
        index.filed[k] = load(data, column.values.width, k).whole
    for k in range(engine.n_acting if is_written else 0):
        index.filed[engine.acting[k]] = column.start[k]
    index.build()
    population.peers[name] = index
    return index


cdef int keep_start(Engine engine, PopulationData population, Column column, bint keeps) except -1:
    cdef Py_ssize_t k
    if column.start_phase == engine.phases or column.visible or column.values.type == FLOAT:
        return 0
    column.start_phase = engine.phases
    if keeps and column.name not in population.peers:
        grow(&column.start, &column.start_room, engine.n_acting, sizeof(int64_t))
        for k in range(engine.n_acting):
            column.start[k] = load(column.values.data, column.values.width, engine.acting[k]).whole
    else:
        free(column.start)
        column.start, column.start_room = NULL, 0


cdef int update_peers(PopulationData population, bint between_phases=True) except -1:
    cdef Table table = population.table
    cdef PeerIndex index
    cdef int32_t nobody = 0
    cdef bint are_listed = table.changed != NULL and table.n_changed <= table.changed_room
    for index in population.peers.values():
        if index.may_differ():
            index.refile(table.changed if are_listed else NULL, table.n_changed)
        elif index.n_filed != table.rows or index.renumbered != table.renumbered:
            index.refile(&nobody, 0)
        index.column.values.is_written &= not between_phases
    grow(&table.changed, &table.changed_room, 64 + table.rows // 16, sizeof(int32_t))
    table.n_changed = 0


cdef bint catch_up(Turn turn) noexcept:
    """In turn. Kernels write hidden columns unseen, so every agent that has acted is looked at."""
    cdef Engine engine = turn.engine
    cdef Py_ssize_t first = engine.peers_seen
    cdef PeerIndex index
    while engine.acting[engine.peers_seen] != turn.row:
        engine.peers_seen += 1
    try:
        if turn.table.n_changed:
            update_peers(turn.population, False)
        if engine.peers_seen > first:
            for index in turn.population.peers.values():
                if index.may_differ():
                    index.refile(engine.acting + first, engine.peers_seen - first)
    except MemoryError:
        return False
    return True


cdef bint is_gone(Turn turn, int64_t id) noexcept nogil:
    cdef int k
    for k in range(MOST):
        if turn.engine.data_at[k] == NULL:
            break
        if not (<PopulationData>turn.engine.data_at[k]).is_stock and (
            (<PopulationData>turn.engine.data_at[k]).table.row_of(id) >= 0
        ):
            return False
    return True


cdef Status find_peers(Turn turn, PeerIndex index, Near* near) noexcept nogil:
    """Those with the value that the agent has now, by ascending id. They have no offset."""
    cdef int64_t value = load(index.column.values.data, index.column.values.width, turn.row).whole
    near.begin, near.count = turn.hits.count, 0
    if turn.engine.in_turn and not (<CatchUp>catch_up)(turn):
        return turn.refuse(NULL)
    cdef Py_ssize_t k, count = 0, number = find_key(&index.values, Key(0, value))
    # A reference keeps the id of an agent that is gone, but it reads as None.
    if number < 0 or (index.column.is_reference and is_gone(turn, value)):
        return OK
    cdef Group group = index.groups[number]
    if not reserve(<void**>&turn.hits.at, &turn.hits.room, near.begin + group.count, sizeof(Hit)):
        return turn.refuse(NULL)
    cdef Hit* hits = turn.hits.at + near.begin
    cdef Hit hit = Hit(NAN, NAN, NAN, NAN, 0, turn.population.number)
    cdef const int32_t* members = index.members + group.begin
    cdef int32_t own = turn.row
    cdef bint has_dead = turn.table.dead != 0
    for k in range(group.count):
        hit.row = members[k]
        hits[count] = hit
        count += hit.row != own and not (has_dead and not turn.table.alive[hit.row])
    near.count = count
    turn.hits.count += count
    return OK
