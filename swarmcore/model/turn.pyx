"""One agent's turn: what it may sense and ask for. Every form of agent goes through here.

Each check runs without the GIL and returns a Status. A failed one also stays on the turn, so a
compiled agent that ignores the status is still reported.
"""

cimport cython
from libc.math cimport INFINITY, fabs, isfinite, isnan
from libc.stdint cimport INT32_MAX, uint8_t
from libc.stdlib cimport free

from swarmcore.kernel.buffer cimport checked, grow, reserve
from swarmcore.model.agents.listeners cimport listener, with_id
from swarmcore.model.engine cimport LOST, NEVER, Kind, check_ghost_range
from swarmcore.model.link_store cimport ANY_LAYER, AgentRow, LinkEnd
from swarmcore.model.phase.key_index cimport add_key, clear_keys, find_key, free_keys
from swarmcore.model.space_index cimport limit_of
from swarmcore.model.table cimport BOOL, FLOAT, INT, load, publish_row, real_at, store

from swarmcore.kernel.errors import IllegalActionError, OutOfMobilityFieldError
from swarmcore.kernel.random import domain

# Agents that act in turn do so with the GIL held. Functions that need it are cast to these types.
ctypedef Status (*Landing)(Turn turn) noexcept nogil
ctypedef Status (*Setting)(Turn turn, Change change) noexcept nogil


cdef list turns_for(Engine engine, PopulationData population):
    """Every worker's turn, made ready for the rows of this population."""
    cdef Turn turn
    while len(engine.turns) < engine.pool.threads:
        engine.turns.append(Turn(engine))
    for turn in engine.turns:
        turn.population, turn.table = population, population.table
        turn.first_violation.status = OK
        turn.any_moved = False
    return engine.turns


cdef const Violation* first_violation(list turns) noexcept:
    """The violation of the lowest id that any worker met, or NULL."""
    cdef const Violation* first = NULL
    cdef Turn turn
    for turn in turns:
        if turn.first_violation.status != OK and (
            first == NULL or turn.first_violation.id < first.id
        ):
            first = &turn.first_violation
    return first


cdef int name_agent_in(Turn turn, int32_t row, object error) except -1:
    """Say on an exception which agent it came from, and when."""
    cdef Kind kind = <Kind>turn.engine.kind_at[<unsigned char>turn.population.kind.data[row]]
    who, name, now = turn.table.ids[row], kind.title, turn.engine.clock.now
    turn.engine.failed_id = who
    if not isinstance(error, IllegalActionError):
        error.add_note(f"raised by agent {who} ({name}) at time {now}")
    elif error.agent_id is None:
        error.agent_id, error.agent_class, error.time = who, name, now


@cython.final
cdef class Turn:
    def __cinit__(self, Engine engine not None):
        self.engine = engine
        self.payloads = []
        self.used, self.domain = &self.own_used, domain("an agent's turn")

    def __dealloc__(self):
        cdef int type
        for type in range(<int>REQUEST_TYPES):
            free(self.requests[type].at)
        free(self.effects)
        free(self.hits.at)
        free(self.listeners.hits.at)
        free(self.changes)
        free_keys(&self.keys)
        free_keys(&self.earlier_reads)

    cdef void focus(self, int32_t row) noexcept nogil:
        """Make this row the current agent, without counting a turn."""
        self.row = <int32_t>checked(row, self.table.rows)
        self.id = self.table.ids[row]
        self.hits.count = 0
        self.violation.status = OK
        self.open = NULL

    cdef void begin(self, int32_t row) noexcept nogil:
        begin_turn(
            self, row, self.table.ids[checked(row, self.table.rows)],
            <int64_t*>self.population.turns.data + row, self.population.outcome.data + row,
            self.engine.seed,
        )

    cdef double duration(self) noexcept nogil:
        """The time that this turn stands for, which a speed is multiplied by."""
        if self.engine.duration >= 0:
            return self.engine.duration
        cdef int64_t last = (<int64_t*>self.population.woke.data)[self.row]
        return (self.engine.clock.tick - last) * self.engine.clock.resolution

    cdef Status refuse(self, const char* rule, double first=0, double second=0) noexcept nogil:
        """Note a broken rule. A NULL one means that memory ran out."""
        return self.note_broken(ILLEGAL if rule != NULL else NO_MEMORY, rule, first, second)

    cdef Status note_broken(self, Status status, const char* rule, double first,
                            double second) noexcept nogil:
        if self.violation.status == OK:
            self.violation = Violation(status, rule, first, second, self.id, self.row)
        return status

    cdef void note_violation(self) noexcept nogil:
        """Keep this turn's violation for the report, if it is that of the lowest id so far."""
        if self.violation.status != OK and (
            self.first_violation.status == OK or self.violation.id < self.first_violation.id
        ):
            self.first_violation = self.violation

    cdef object error(self, const Violation* violation):
        if violation.status == NO_MEMORY:
            failure, self.population.index.failure = self.population.index.failure, None
            return failure or MemoryError("no memory is left for an agent's neighbours or requests")
        cls = OutOfMobilityFieldError if violation.status == OUT_OF_FIELD else IllegalActionError
        return cls(violation.rule.decode().format(violation.first, violation.second))

    cdef int enforce(self, Status status) except -1:
        """Turn a failed check into an exception, which a Python agent may catch."""
        if status != OK:
            error = self.error(&self.violation)
            self.violation.status = OK
            raise error

    cdef double get(self, const Values* column) noexcept nogil:
        return real_at(column.data, column.type, self.row)

    cdef int64_t get_int(self, const Values* column) noexcept nogil:
        if column.type == INT:
            return (<int64_t*>column.data)[self.row]
        return <int64_t>real_at(column.data, column.type, self.row)

    cdef Status set(self, Values* column, double value) noexcept nogil:
        if column.type == FLOAT:
            (<double*>column.data)[self.row] = value
            self.used.wrote, self.used.drawn = True, 0
            return OK
        if not (fabs(value) < 9223372036854775808.0 and <int64_t>value == value):
            return self.refuse("a column of integers cannot take {0}", value)
        return self.set_int(column, <int64_t>value)

    cdef Status set_int(self, Values* column, int64_t value) noexcept nogil:
        if column.type == BOOL and not 0 <= value <= 1:
            return self.refuse("a column of booleans cannot take {0:g}", value)
        # The column may be its mobility, so the drawn cell is void.
        self.used.wrote, self.used.drawn = True, 0
        store(column, self.row, real(value) if column.type == FLOAT else whole(value))
        return OK

    cdef Status sleep(self, double delay) noexcept nogil:
        if self.population.wake == NULL:
            return self.refuse("only the agents of a self-timed population can sleep")
        cdef int64_t tick = NEVER
        if delay != INFINITY:
            tick = self.engine.clock.after(delay)
            if tick < 0:
                return self.refuse(
                    "cannot sleep for {0}; give a time from 0 up that the clock's range holds at "
                    "a resolution of {1}", delay, self.engine.clock.resolution
                )
        cdef int64_t* wake = <int64_t*>self.population.wake.data + self.row
        # The longest sleep of a turn holds, so an agent cannot cut short one that an action set.
        if not self.used.slept or <uint64_t>tick > <uint64_t>wake[0]:
            wake[0] = tick
        self.used.slept = True
        return OK

    cdef Status sight(self, double* sight) noexcept nogil:
        sight[0] = limit_of(&self.population.index.sight, self.row)
        if not self.population.index.senses:
            return self.refuse(
                "these agents sense nothing; give their population a sight, in a space"
            )
        if not sight[0] >= 0:
            if self.population.index.sight.column == NULL:  # see NOT_GIVEN in cells/index.pxd
                return self.refuse(
                    "these agents perceive nothing; give add_population() a range, as in "
                    "perception=1"
                )
            return self.refuse("its sight is {0}; the world must set one from 0 up", sight[0])
        check_ghost_range(self.engine, sight[0])
        return OK

    cdef Status look(self, double radius, Filter filter, Near* near) noexcept nogil:
        cdef double sight
        near.begin = near.count = 0
        if self.sight(&sight) != OK:
            return ILLEGAL
        if isnan(radius):
            radius = sight
        elif not 0 <= radius <= sight * (1 + 1e-9):
            return self.refuse("cannot look {0} far; its sight is {1}", radius, sight)
        return self.collect(radius, False, filter, near)

    cdef Status collect(self, double radius, bint sending, Filter filter,
                        Near* near) noexcept nogil:
        """Gather from every population of the space, whatever the agent's sight."""
        cdef Py_ssize_t first
        cdef int k, source, count = -1
        cdef uint8_t nearby[MOST]
        near.begin, near.count = self.hits.count, 0
        check_ghost_range(self.engine, radius)
        if self.population.presence is not None:
            count = self.population.presence.near(
                self.population.index, self.row, radius, sending, &self.hits, nearby
            )
        for k in range(self.population.n_same_space if count < 0 else count):
            source = self.population.same_space[k] if count < 0 else nearby[k]
            if (filter is not None and filter.populations[source] == 0) or (
                sending and not (<PopulationData>self.engine.data_at[source]).in_range
            ):
                continue
            first = self.hits.count
            if not self.population.index.gather(
                self.row, radius, sending, (<PopulationData>self.engine.data_at[source]).index,
                source, &self.hits,
            ):
                return self.refuse(NULL)
            if filter is not None and filter.populations[source] == 1:
                self.keep_kinds(first, filter)
        near.count = self.hits.count - near.begin
        self.queries += 1  # for the profiler; counting is cheaper than testing for it
        self.neighbors += near.count
        return OK

    cdef void keep_kinds(self, Py_ssize_t first, Filter filter) noexcept nogil:
        cdef Py_ssize_t k, kept = first
        cdef const char* kinds
        for k in range(first, self.hits.count):
            kinds = (<PopulationData>self.engine.data_at[self.hits.at[k].source]).kind.data
            self.hits.at[kept] = self.hits.at[k]
            kept += filter.kinds[<unsigned char>kinds[self.hits.at[k].row]]
        self.hits.count = kept

    cdef Status linked(self, bint inward, int layer, Filter filter, Near* near) noexcept nogil:
        near.begin, near.count = self.hits.count, 0
        if not self.engine.links.gather(
            AgentRow(self.population.number, self.row), inward, layer, &self.hits
        ):
            return self.refuse(NULL)
        if filter is not None:
            self.keep_kinds(near.begin, filter)
        near.count = self.hits.count - near.begin
        return OK

    cdef Request* request(self, RequestType type) noexcept nogil:
        """Append a blank request. NULL, with the violation noted, if memory ran out."""
        cdef Requests* requests = &self.requests[<int>type]
        self.open = NULL
        if not reserve(<void**>&requests.at, &requests.room, requests.count + 1, sizeof(Request)):
            self.refuse(NULL)
            return NULL
        cdef Request* request = &requests.at[requests.count]
        requests.count += 1
        self.pending += 1
        request.id, request.row, request.number = self.id, self.row, self.used.requests
        request.effects, request.n_effects = <int32_t>self.n_effects, 0
        request.payload, request.peer, request.flag, request.status = -1, -1, False, 0
        self.used.requests += 1
        return request

    cdef Status add(self, const Hit* target, Values* column, Number amount) noexcept nogil:
        if column.type == BOOL:
            return self.refuse("nothing can be added to a column of booleans; count in integers")
        cdef Request* request = self.request(ADD)
        if request == NULL:
            return NO_MEMORY
        request.source, request.target = target.source, target.row
        request.column, request.amount = column, amount
        request.flag = self.engine.checks_races and self.has_read(column, target.row)
        cdef const Request* last = request - 1
        request.continues = self.requests[<int>ADD].count > 1 and (
            last.id == self.id and last.number == request.number - 1 and last.column != column
            and last.source == target.source and last.target == target.row
        )
        return OK

    cdef bint file_reads(self) noexcept nogil:
        if not self.used.has_reads:
            clear_keys(&self.earlier_reads)
            self.used.has_reads = True
        while self.used.n_reads:
            if add_key(&self.earlier_reads, self.recent_reads[self.used.n_reads - 1]) < 0:
                self.refuse(NULL)
                return False
            self.used.n_reads -= 1
        return True

    cdef bint has_read(self, const Values* column, int32_t row) noexcept nogil:
        cdef int k
        if column.number and self.read_in[column.number] == self.begun:
            return True
        if self.used.n_reads > 32:
            self.file_reads()
        for k in range(self.used.n_reads):
            if self.recent_reads[k].where == row and self.recent_reads[k].what == <size_t>column:
                return True
        return self.used.has_reads and find_key(&self.earlier_reads, Key(<size_t>column, row)) >= 0

    cdef Status assign(self, const Hit* target, Values* column, Number value) noexcept nogil:
        if self.engine.in_turn:
            return (<Setting>set_at_once)(self, Change(target.source, target.row, column, value))
        if not column.is_label:
            return self.refuse(
                "agents that act together cannot assign another's number, since all but one would "
                "be lost; use me.add or me.take, or give the population order='in_turn'"
            )
        self.open = self.request(ASSIGN)
        if self.open == NULL:
            return NO_MEMORY
        self.open.source, self.open.target = target.source, target.row
        cdef Status status = self.take(NULL, column, value)
        self.open = NULL
        return status

    cdef Status land(self) noexcept nogil:
        return (<Landing>land_at_once)(self) if self.engine.in_turn else OK

    cdef int arrive(self) except -1:
        cdef int32_t* wanted
        cdef int32_t held
        if self.population.index.cell != NULL:
            wanted = <int32_t*>self.population.index.cell.data + self.row
            held = (<int32_t*>self.population.index.cell.seen)[self.row]
            self.used.barred = 0
            if wanted[0] != held and self.population.index.limited:
                if self.population.index.hold(wanted[0]):
                    self.population.index.release(wanted[0])
                else:
                    self.used.barred, wanted[0] = 1 + wanted[0], held
                self.population.outcome.data[self.row] = LOST if self.used.barred else WON
            if wanted[0] != held and not self.used.origin:
                self.used.origin = 1 + held
        self.population.index.moved(self.row)
        publish_row(self.table, self.row)
        self.used.landed = True

    cdef int undo_changes(self) except -1:
        cdef Change change
        cdef PopulationData population
        while self.used.n_changes:
            self.used.n_changes -= 1
            change = self.changes[self.used.n_changes]
            population = <PopulationData>self.engine.data_at[change.source]
            store(change.column, change.row, change.old)
            if not population.is_stock:
                population.index.moved(change.row)
                publish_row(population.table, change.row)

    cdef Status check_claim(self, const Hit* target, bint kill) noexcept nogil:
        if self.used.claimed and not self.engine.in_turn:
            return self.refuse(
                "agents that act together can take or kill once in a turn; run a phase for each, "
                "or give the population order='in_turn'"
            )
        if target.source == self.population.number and target.row == self.row:
            return self.refuse("an agent cannot take from itself")
        if kill and (<PopulationData>self.engine.data_at[target.source]).is_stock:
            return self.refuse("only an agent can be killed")
        return OK

    cdef Status claim(self, const Hit* target, bint kill, bint exclusive=False) noexcept nogil:
        self.open = NULL
        if self.check_claim(target, kill) != OK:
            return ILLEGAL
        self.open = self.request(CLAIM)
        if self.open == NULL:
            return NO_MEMORY
        self.open.source, self.open.target, self.open.flag = target.source, target.row, kill
        self.open.exclusive, self.used.claimed = exclusive, True
        return OK

    cdef Status take(self, Values* mine, Values* theirs, Number amount) noexcept nogil:
        cdef const Effect* effect
        cdef int k
        if self.open == NULL:
            return self.refuse("an effect must follow its claim or birth")
        for k in range(self.open.n_effects):
            effect = &self.effects[self.open.effects + k]
            if NULL != mine == effect.mine or NULL != theirs == effect.theirs:
                return self.refuse("a claim or birth can name each column once")
        if self.n_effects >= INT32_MAX or not reserve(
            <void**>&self.effects, &self.effects_room, self.n_effects + 1, sizeof(Effect)
        ):
            return self.refuse(NULL)
        self.effects[self.n_effects] = Effect(mine, theirs, amount)
        self.n_effects += 1
        self.open.n_effects += 1
        return OK

    cdef Status gain(self, Values* mine, Number amount) noexcept nogil:
        return self.take(mine, NULL, amount)

    cdef Status spawn(self, bint inherit, const Hit* at=NULL) noexcept nogil:
        self.open = NULL
        if at != NULL and not (<PopulationData>self.engine.data_at[at.source]).is_cells:
            return self.refuse("a young cannot be born at an agent or a stock; give a cell")
        if self.population.index.solid:
            return self.refuse("a young would overlap its parent's body; let the world add() it")
        self.open = self.request(SPAWN)
        if self.open == NULL:
            return NO_MEMORY
        self.open.flag, self.open.target = inherit, -1 if at == NULL else at.row
        return OK

    cdef Status endow(self, Values* column, Number value) noexcept nogil:
        return self.take(column, NULL, value)

    cdef Status remove(self) noexcept nogil:
        self.used.removed = True
        return OK if self.request(REMOVE) != NULL else NO_MEMORY

    cdef Status send(self, int64_t to, int layer, double value, int32_t payload) noexcept nogil:
        cdef Near linked, near = Near(0, 0)
        cdef const Hit* hit
        cdef Py_ssize_t k
        cdef int64_t id
        cdef double reach = limit_of(&self.population.message_range, self.row)
        if not self.population.in_range and not self.engine.links.n_layers:
            return self.refuse("these agents send nothing; give them a message_range, or links")
        if not reach >= 0:
            return self.refuse("its message range is {0}; the world must set one from 0 up", reach)
        if to != EVERYBODY:
            return send_to_one(self, to, layer, reach, value, payload)
        if self.linked(False, layer, None, &linked) != OK or (
            self.population.in_range and layer == ANY_LAYER
            and self.collect(reach, True, None, &near) != OK
        ):
            return NO_MEMORY
        for k in range(linked.count + near.count):
            hit = &self.hits.at[linked.begin + k]
            id = (<PopulationData>self.engine.data_at[hit.source]).table.ids[hit.row]
            if k >= linked.count and with_id(self.hits.at + linked.begin, linked.count, id):
                continue
            if post(self, hit.source, hit.row, value, payload) != OK:
                return NO_MEMORY
        self.hits.count = linked.begin
        return OK

    cdef Status link(self, const Hit* other, int layer, double weight, bint inward) noexcept nogil:
        return change_link(self, other, layer, weight, inward, False)

    cdef Status unlink(self, const Hit* other, int layer, bint inward) noexcept nogil:
        return change_link(self, other, layer, 0, inward, True)

    cdef int32_t keep(self, object payload) except -1:
        self.payloads.append(payload)
        return len(self.payloads) - 1

    cdef int clear(self) except -1:
        cdef int type
        for type in range(<int>REQUEST_TYPES):
            self.requests[type].count = 0
        self.pending = self.n_effects = 0
        self.open = NULL
        if self.payloads:
            self.payloads.clear()


cdef inline Status post(Turn turn, int source, int32_t row, double value,
                        int32_t payload) noexcept nogil:
    cdef Request* request = turn.request(SEND)
    if request == NULL:
        return NO_MEMORY
    request.source, request.target = source, row
    request.amount.real, request.payload = value, payload
    return OK


cdef Status send_to_one(Turn turn, int64_t to, int layer, double reach, double value,
                        int32_t payload) noexcept nogil:
    cdef LinkEnd* end = turn.engine.links.end_to(
        AgentRow(turn.population.number, turn.row), layer, to
    )
    cdef const Hit* hit = NULL
    if end != NULL:
        return post(turn, end.population, turn.engine.links.row_of(end), value, payload)
    if turn.population.in_range and layer == ANY_LAYER and not find_listener(turn, to, reach, &hit):
        return NO_MEMORY
    if hit == NULL:
        return turn.refuse(
            "agent {0:.0f} is neither linked nor listening within its range, {1}", to, reach
        )
    return post(turn, hit.source, hit.row, value, payload)


cdef bint find_listener(Turn turn, int64_t id, double reach, const Hit** found) noexcept nogil:
    """The first search of a turn lists the listeners, and the second sorts them."""
    cdef Listeners* known = &turn.listeners
    cdef Near near
    cdef Hit* hit
    cdef Py_ssize_t k
    if known.hits.count and known.begun == turn.begun and known.reach == reach and (
        known.published == turn.table.published
    ):
        found[0] = listener(known, id)
        return True
    if turn.collect(reach, True, None, &near) != OK:
        return False
    if not reserve(<void**>&known.hits.at, &known.hits.room, near.count, sizeof(Hit)):
        return turn.refuse(NULL) == OK
    for k in range(near.count):
        hit = &known.hits.at[k]
        hit[0] = turn.hits.at[near.begin + k]
        hit.dy = (<PopulationData>turn.engine.data_at[hit.source]).table.ids[hit.row]
        if hit.dy == id:
            found[0] = hit
    known.hits.count, known.are_sorted, turn.hits.count = near.count, False, near.begin
    known.begun, known.published, known.reach = turn.begun, turn.table.published, reach
    return True


cdef inline int note_change(Turn turn, Change change) except -1:
    grow(&turn.changes, &turn.changes_room, turn.used.n_changes + 1, sizeof(Change))
    turn.changes[turn.used.n_changes] = change
    turn.used.n_changes += 1


cdef Status set_at_once(Turn turn, Change change) noexcept:
    """The change is given with the new value in the place of the old one."""
    cdef PopulationData population = <PopulationData>turn.engine.data_at[change.source]
    cdef Number value = change.old
    change.old = load(change.column.data, change.column.width, change.row)
    try:
        note_change(turn, change)
        store(change.column, change.row, value)
        if population is turn.population and change.row == turn.row:
            turn.used.wrote = True
        elif not population.is_stock:
            if population.index.cell != NULL:
                population.index.moved(change.row)  # on cells, this updates its cached values
            publish_row(population.table, change.row)
    except MemoryError:
        return turn.refuse(NULL)
    return OK


cdef Status land_at_once(Turn turn) noexcept:
    cdef Values* column
    cdef Number old
    cdef int k
    try:
        for k in range(turn.table.n_shown):
            column = turn.table.shown[k]
            old = load(column.seen, column.width, turn.row)
            if old.whole != load(column.data, column.width, turn.row).whole:
                note_change(turn, Change(turn.population.number, turn.row, column, old))
        turn.arrive()
    except BaseException as error:  # a space that is written in Python may raise anything
        turn.population.index.failure = error
        return turn.refuse(NULL)
    turn.used.step[:] = [0, 0, 0]
    return OK


cdef Status change_link(Turn turn, const Hit* other, int layer, double weight, bint inward,
                        bint cut) noexcept nogil:
    cdef Request* request
    cdef int twin
    if layer == ANY_LAYER and turn.engine.links.n_layers != 1:
        return turn.refuse("name one of the {0:g} layers of links", turn.engine.links.n_layers)
    if (<PopulationData>turn.engine.data_at[other.source]).is_stock or (
        other.source == turn.population.number and other.row == turn.row
    ):
        return turn.refuse("a link must lead to another agent")
    if not isfinite(weight):
        return turn.refuse("a link cannot weigh {0}; give a finite number", weight)
    layer = max(layer, 0)
    for twin in range(1 + turn.engine.links.mutual[layer]):
        request = turn.request(LINK)
        if request == NULL:
            return NO_MEMORY
        request.source, request.target, request.amount.real = other.source, other.row, weight
        request.layer, request.inward, request.flag = layer, inward != twin, cut
    return OK
