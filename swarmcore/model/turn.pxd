cimport cython
from libc.stdint cimport int16_t, int32_t, int64_t, uint8_t, uint64_t
from libc.string cimport memset

from swarmcore.kernel.random cimport Stream, seek
from swarmcore.model.agents.listeners cimport Listeners
from swarmcore.model.engine cimport (
    NO_CLAIM, WON, WON_EARLIER, Engine, Filter, Outcome, PopulationData,
)
from swarmcore.model.link_store cimport MOST
from swarmcore.model.phase.key_index cimport Key, KeyIndex
from swarmcore.model.table cimport Number, Table, Values
from swarmcore.spaces.cell_list cimport Hit, Hits


cdef enum Status:
    OK
    ILLEGAL
    OUT_OF_FIELD
    NO_MEMORY

cdef enum RequestType:
    ENTER
    ADD
    CLAIM
    ASSIGN
    SEND
    LINK
    SPAWN
    REMOVE
    REQUEST_TYPES

# The result of a query: a stretch of the turn's hits. It lasts until the turn ends.
ctypedef struct Near:
    Py_ssize_t begin
    Py_ssize_t count

cdef enum:
    RECENT_READS = 512

# One part of a claim or a birth, or the value of an assignment.
ctypedef struct Effect:
    Values* mine    # gains `amount`, unless NULL; in a birth, the young's, which is set to it
    Values* theirs  # loses it, unless NULL; in an assignment, it is set to it
    Number amount

ctypedef struct Request:
    int64_t id          # of the asker
    int32_t row         # of the asker; -1 if that is on another rank
    int32_t number      # among the requests of its turn
    int32_t source      # the target's population
    int32_t target      # and row. SPAWN: the young's cell, or below 0 for the parent's place
    int32_t effects     # where its effects start in Turn.effects
    int32_t n_effects
    int32_t payload     # its Python part, in Turn.payloads; -1 if none
    int32_t peer        # the rank at its other end, which has a copy; -1 if both ends are here
    uint8_t ok          # it has passed each test of the commit so far
    # CLAIM: the target dies. SPAWN: the young inherits all. LINK: it is cut. ADD: the turn has read
    # the value that it adds to. SEND: the number is an integer.
    uint8_t flag
    int16_t layer       # LINK
    uint8_t inward      # LINK: from the target to who asks
    uint8_t exclusive   # CLAIM
    uint8_t continues   # ADD: it is a further column of the addition before it
    uint8_t status      # 0 at first; each step of the commit has its own use for it
    Values* column      # ADD: what to add to
    Number amount       # ADD: how much. SEND: the number. LINK: the weight. Others: the lot

ctypedef struct Requests:
    Request* at
    Py_ssize_t count
    Py_ssize_t room

# A value that a turn has replaced at once, for a kernel that must undo the turn.
ctypedef struct Change:
    int32_t source
    int32_t row
    Values* column
    Number old

# What an agent has used of its turn.
ctypedef struct Used:
    double step[3]      # the sum of its moves
    double travelled    # the sum of their lengths
    int32_t requests
    bint moved
    uint8_t claimed
    uint8_t slept
    uint8_t dropped
    uint8_t removed
    uint8_t landed      # in turn: its last move has taken effect
    uint8_t has_reads   # Turn.earlier_reads is of this turn
    int16_t n_reads     # in Turn.recent_reads
    int32_t n_changes   # in Turn.changes
    int32_t origin      # in turn: 1 + the cell where it began, once it has left that; else 0
    int32_t barred      # in turn: 1 + the cell that its last move found full; else 0
    bint wrote          # to its own row, through set() or set_int()
    int32_t drawn       # 1 + a cell that was drawn from its mobility field; 0 if none

# A broken rule. Its message is put together only if it is reported.
ctypedef struct Violation:
    Status status
    const char* rule    # a Python format string for `first` and `second`
    double first
    double second
    int64_t id          # of the agent that broke it
    int32_t row


# One worker's view of one agent's turn, and the only place where rules are checked.
# To a world's compiled actions it is `self.me`.
@cython.final
cdef class Turn:
    cdef Engine engine
    cdef PopulationData population
    cdef Table table
    cdef int32_t row
    cdef int64_t id
    cdef uint64_t serial  # changes as a Python turn starts and ends, which expires its handles
    cdef Outcome outcome        # of the agent's claim in its previous turn
    cdef Stream stream
    cdef uint64_t domain        # of the draws of turns
    cdef Used* used             # `own_used`, except in a batch
    cdef Used own_used
    cdef Violation violation        # of this turn
    cdef Violation first_violation  # of the lowest id that this worker ran in the phase
    cdef Hits hits
    cdef Listeners listeners
    cdef Requests requests[<int>REQUEST_TYPES]
    cdef Py_ssize_t pending     # requests of all types
    cdef Request* open          # the claim or birth that effects go to, or NULL
    cdef Effect* effects
    cdef Py_ssize_t n_effects
    cdef Py_ssize_t effects_room
    cdef list payloads          # the Python parts of the requests
    cdef object batch_me        # `me`, during the turn of a batch
    cdef int in_action          # how many of the world's rules and actions are running
    cdef Change* changes
    cdef Py_ssize_t changes_room
    cdef KeyIndex keys          # for the steps of a commit, each of which leaves it empty
    cdef bint any_moved         # in this phase
    cdef readonly int64_t queries     # how many queries for neighbours it has run
    cdef readonly int64_t neighbors   # how many neighbours they found
    # What this turn has read of others, while races are checked: single values, by column and row.
    cdef Key recent_reads[<int>RECENT_READS]
    cdef KeyIndex earlier_reads
    # Batch and Cython agents note only the column: the value of `begun` then, by its number.
    cdef uint64_t begun         # counts turns
    cdef uint64_t read_in[MOST]
    cdef char padding[128]      # keeps two workers off one cache line

    cdef void focus(self, int32_t row) noexcept nogil
    cdef void begin(self, int32_t row) noexcept nogil
    cdef double duration(self) noexcept nogil
    cdef Status refuse(self, const char* rule, double first=*, double second=*) noexcept nogil
    cdef Status note_broken(self, Status status, const char* rule, double first,
                            double second) noexcept nogil
    cdef void note_violation(self) noexcept nogil
    cdef object error(self, const Violation* violation)
    cdef int enforce(self, Status status) except -1

    # The agent's own row.
    cdef double get(self, const Values* column) noexcept nogil
    cdef int64_t get_int(self, const Values* column) noexcept nogil
    cdef Status set(self, Values* column, double value) noexcept nogil
    cdef Status set_int(self, Values* column, int64_t value) noexcept nogil
    cdef Status sleep(self, double delay) noexcept nogil

    # Sensing. A radius of NAN is the agent's whole sight; a filter of None is everybody.
    cdef Status sight(self, double* sight) noexcept nogil
    cdef Status look(self, double radius, Filter filter, Near* near) noexcept nogil
    cdef Status linked(self, bint inward, int layer, Filter filter, Near* near) noexcept nogil
    cdef Status collect(self, double radius, bint sending, Filter filter, Near* near) noexcept nogil
    # Filter the hits from `first` on.
    cdef void keep_kinds(self, Py_ssize_t first, Filter filter) noexcept nogil

    # Requests. After claim() come its take() and gain() calls; after spawn(), its endow() calls.
    cdef Status add(self, const Hit* target, Values* column, Number amount) noexcept nogil
    cdef Status assign(self, const Hit* target, Values* column, Number value) noexcept nogil
    cdef Status check_claim(self, const Hit* target, bint kill) noexcept nogil
    cdef Status claim(self, const Hit* target, bint kill, bint exclusive=*) noexcept nogil
    cdef Status take(self, Values* mine, Values* theirs, Number amount) noexcept nogil
    cdef Status gain(self, Values* mine, Number amount) noexcept nogil
    cdef Status spawn(self, bint inherit, const Hit* at=*) noexcept nogil  # `at` is a cell
    cdef Status endow(self, Values* column, Number value) noexcept nogil
    cdef Status remove(self) noexcept nogil
    cdef Status send(self, int64_t to, int layer, double value, int32_t payload) noexcept nogil
    cdef Status link(self, const Hit* other, int layer, double weight, bint inward) noexcept nogil
    cdef Status unlink(self, const Hit* other, int layer, bint inward) noexcept nogil

    # In turn: let the move that was just made take effect. Together, it does nothing.
    cdef Status land(self) noexcept nogil
    cdef int arrive(self) except -1  # the same at the end of a turn, which can no longer be undone
    cdef int undo_changes(self) except -1

    cdef bint file_reads(self) noexcept nogil  # empty `recent_reads`; False if memory ran out
    cdef bint has_read(self, const Values* column, int32_t row) noexcept nogil

    cdef Request* request(self, RequestType type) noexcept nogil
    cdef int32_t keep(self, object payload) except -1
    cdef int clear(self) except -1


cdef enum:
    EVERYBODY = -1  # send(to=...)
    NONE_FOUND = -2  # the target of a birth whose parent has looked for a cell in vain


cdef inline void begin_turn(
    Turn turn, int32_t row, int64_t id, int64_t* turns, char* outcome, uint64_t seed
) noexcept nogil:
    """As Turn.begin(), for a loop that has the row's id, count of turns and outcome at hand."""
    turn.row, turn.id, turn.hits.count, turn.violation.status, turn.open = row, id, 0, OK, NULL
    seek(&turn.stream, seed, turn.domain, id, turns[0])
    turns[0] += 1
    turn.begun += 1
    turn.outcome = WON if outcome[0] == WON_EARLIER else <Outcome>outcome[0]
    outcome[0] = NO_CLAIM
    turn.used = &turn.own_used
    memset(&turn.own_used, 0, sizeof(Used))


cdef inline void note_read(Turn turn, const Values* column, int32_t row) noexcept nogil:
    """The turn has read this value of another agent, a cell or a stock."""
    if turn.engine.checks_races and not column.is_label and (
        turn.used.n_reads < RECENT_READS or turn.file_reads()
    ):
        turn.recent_reads[turn.used.n_reads] = Key(<size_t>column, row)
        turn.used.n_reads += 1


cdef inline void note_column_read(Turn turn, int column) noexcept nogil:
    turn.read_in[column] = turn.begun


cdef inline bint needs_commit(Turn turn) noexcept nogil:
    """After a turn of one agent alone."""
    return turn.own_used.moved | turn.own_used.wrote | (turn.pending != 0)


cdef inline bint owns_target(const Request* request) noexcept nogil:
    """Whether this rank owns its target."""
    return request.peer < 0 or request.row < 0


cdef inline Number real(double value) noexcept nogil:
    """An amount for a column of floats."""
    cdef Number number
    number.real = value
    return number


cdef inline Number whole(int64_t value) noexcept nogil:
    """An amount for a column of integers or booleans."""
    cdef Number number
    number.whole = value
    return number


cdef list turns_for(Engine engine, PopulationData population)
cdef const Violation* first_violation(list turns) noexcept
cdef int name_agent_in(Turn turn, int32_t row, object error) except -1
