from cpython.object cimport PyObject
from libc.stdint cimport int32_t, int64_t, uint8_t, uint64_t

from swarmcore.kernel.clock cimport Clock
from swarmcore.kernel.pool cimport Pool
from swarmcore.model.link_store cimport MOST, LinkStore
from swarmcore.model.native.agent_store cimport AgentObjects, AgentStore
from swarmcore.model.phase.turn_timer cimport TurnTimer
from swarmcore.model.population.presence cimport Presence
from swarmcore.model.space_index cimport Limit, SpaceIndex
from swarmcore.model.table cimport Column, Table, Values
from swarmcore.model.transport cimport Transport


cdef enum:
    NEVER = -1  # the wake of an agent that sleeps for good

# Visible columns go by number. The first numbers are what a query itself tells of a neighbour.
cdef enum:
    DX
    DY
    DZ
    DISTANCE
    LINK_WEIGHT
    ID

cdef enum Form:
    PYTHON
    BATCH
    COMPILED

# What the summary of a run counts.
cdef enum Failure:
    FAILED_CLAIM
    FAILED_BIRTH
    FAILED_MOVE
    ADDITION_TO_DEAD
    FAILURES

cdef enum Outcome:
    NO_CLAIM
    WON
    LOST
    WON_EARLIER  # WON, but before a later phase in which the agent did not act


# The compiled side of a population, or of a stock, which has one row and no agent.
cdef class PopulationData:
    cdef readonly str name
    cdef readonly int number      # in Engine.populations
    cdef readonly bint is_stock
    cdef readonly bint is_cells  # a stock whose rows are cells, and whose columns are fields
    cdef Table table
    cdef LinkStore links
    cdef readonly SpaceIndex index
    cdef Values* turns            # INT: how many turns each agent has had; keys its draws
    cdef Values* kind             # BYTE: its number in Engine.kinds
    cdef Values* outcome          # BYTE: an Outcome, until its next turn
    cdef readonly AgentObjects agents  # None until a Python kind joins
    cdef dict plans               # the name of a phase, or a rule's class -> its PhasePlan
    cdef dict peers               # the name of a column -> its PeerIndex
    cdef Column inbox             # each None, or a list of Messages; None until one is sent
    cdef Values* unsorted         # BOOL: the row's inbox must be sorted before it is read
    cdef bint in_range            # it has a message range, and so sends and hears over it
    cdef Values* wake             # INT: tick of the next wake, or NEVER. NULL unless self-timed
    cdef Values* woke             # INT: tick of the last one
    cdef Values* best             # the best claim on each row during a commit; NULL before any
    cdef Limit message_range
    cdef public double message_loss   # the chance, for each receiver
    cdef public int64_t message_delay  # in ticks
    cdef readonly object in_flight    # delayed messages: a deque of (tick, population, id, Message)
    cdef Values* visible[MOST]    # by Engine.column_number; NULL where hidden or absent
    cdef uint8_t same_space[MOST]    # the numbers of the populations in its space, its own included
    cdef int n_same_space
    cdef Presence presence        # shared by them; None unless they are many
    cdef readonly dict fields     # name -> Column, for the columns that the world may write
    cdef readonly list kinds
    cdef readonly list acting_kinds     # `kinds`, or their stand-ins while a rule runs
    cdef public object me_class         # of `me`, for Python agents
    cdef public object batch_me_class   # and for batches
    cdef public object neighbor_class   # of a handle to one of these agents
    cdef object handle_pools            # of such handles, once an agent has queried
    cdef public object wake_queue       # a WakeQueue, if self-timed
    cdef public uint64_t changes        # counts the births and deaths
    cdef public uint64_t deaths
    cdef public uint64_t noted_changes  # `changes`, when its next wake was last scheduled
    cdef public bint is_watched         # some part wants to be told after every phase
    cdef list departed                  # the ids of the latest deaths while anyone() needs them

    cpdef int open_inbox(self) except -1
    cpdef int drop_dead(self) except -1
    cdef int mark_dead(self, int32_t row) except -1
    cdef int enter(self, int32_t row) except -1
    cdef Column field(self, object name)
    cpdef int index_space(self, Py_ssize_t lookers, Py_ssize_t grain, bint may_sort) except -1
    cdef int32_t row_of(self, int64_t id) except -1  # raises for an agent that it does not have


# One class of agent in one population. While a rule runs, each kind has a stand-in: a Python kind
# of the same name and number, whose class is that of the rule and whose agents have no attributes.
cdef class Kind:
    cdef readonly str name
    cdef readonly int number          # in Engine.kinds
    cdef readonly PopulationData population
    cdef readonly object cls
    cdef public str title             # what errors call its agents: the name of a class
    cdef readonly Form form
    cdef readonly object factory      # makes a fresh agent
    cdef readonly object agent        # the one object of a batch or compiled kind
    cdef readonly object actions_class  # what the population offers to this kind
    cdef readonly dict memory         # name -> Column, for batch and compiled kinds
    cdef list actions                 # compiled: one object for each worker
    cdef public object before_turn    # Python and batch: the world's method of that name, or None
    cdef readonly AgentStore store    # Python: where the agents' attributes are
    cdef readonly bint is_plain       # its class is its factory
    cdef readonly Kind original       # of a stand-in; otherwise None
    cdef dict stand_ins               # by the class of the rule
    cdef object kernel                # Python: the Kernel that takes this phase's turns, or None
    cdef object spare_actions         # Python: the last turn's handles, reused if nobody kept them
    cdef object spare_me
    cdef object spare_random

    cdef Kind stand_in(self, object rule_class)


# Which agents a query is about.
cdef class Filter:
    cdef object wanted             # a class, or the name of a kind or population
    cdef uint8_t kinds[MOST]       # by kind: 1 if wanted
    cdef uint8_t populations[MOST]     # by population: 0 none of it, 1 some, 2 all


# What the populations of one simulation share.
cdef class Engine:
    cdef readonly Clock clock
    cdef readonly Pool pool
    cdef readonly LinkStore links
    cdef public uint64_t seed
    cdef public int64_t next_id
    cdef public uint64_t phases        # run so far; keys shuffles and the lots of claims
    cdef public int64_t agent_steps    # turns taken so far
    cdef readonly object world
    cdef readonly str phase            # the name of the running phase
    cdef int phase_number              # and its number, for compiled code
    cdef double now                    # when it runs
    cdef double duration               # of this phase's turns; negative for a wake
    cdef readonly object rule          # the function that this phase runs, or None
    cdef readonly bint in_turn         # in this phase a commit follows each turn
    cdef readonly bint checks_races    # its agents act together, but the world has not said so
    cdef const int32_t* acting         # its rows, in the order of their turns
    cdef Py_ssize_t n_acting
    cdef Py_ssize_t peers_seen         # in turn: how many of those the PeerIndexes have looked at
    cdef int64_t failures[<int>FAILURES]  # so far, on this rank
    cdef bint alone                    # in this phase one agent moves at a time
    cdef bint busy                     # compiled code holds pointers into the tables
    cdef public bint delays_messages   # some population does
    cdef public bint retired           # its simulation has been reset
    cdef readonly object failure       # the exception that left a phase half done
    cdef readonly list populations
    cdef PyObject* data_at[MOST]     # the same, for use without the GIL
    cdef readonly list kinds
    cdef PyObject* kind_at[MOST]
    cdef PyObject* acting_kind_at[MOST]  # the same, or the stand-in while a rule runs
    cdef list turns                    # one Turn for each worker
    cdef list frames                   # and one CallFrame, once a kernel has run
    cdef public object compiler        # a compiler.policy.Policy; None if agents are interpreted
    cdef uint64_t python_runs          # counts the times that a phase has run the model's code
    cdef readonly dict column_numbers  # name -> number
    cdef readonly dict codings         # name of a visible column -> the set of its Codings
    cdef uint8_t is_coded[MOST]        # by column number: what is stored is not always the value
    cdef dict phase_numbers            # name -> number
    cdef dict filters                  # what was asked for -> Filter
    cdef object agent_names            # of all registered agents, present or not
    cdef readonly TurnTimer timer          # None unless it is being profiled
    cdef readonly Transport transport
    cdef dict id_lists  # by kind: the IdList that anyone() draws from
    cdef set checked_lists             # the kinds whose id lists this phase has checked, or None
    cdef public double ghost_range     # on ranks, how far around them agents have ghosts
    cdef const char* unservable        # what an agent did that needed more ghosts, or NULL
    cdef readonly int64_t failed_id    # of the last agent that raised an error

    cpdef int column_number(self, str name) except -1
    cdef int show(self, PopulationData population, Column column) except -1  # to neighbours
    cpdef int number_of_phase(self, str name) except -1
    cpdef Filter filter(self, object wanted)
    cpdef int check_idle(self) except -1
    cdef int make_current(self, PopulationData population, bint whole, bint in_phase) except -1
    cdef int _measure(self, PopulationData population, bint whole, bint in_phase) except -1
    cdef int _fill(self, Filter filter) except -1


cdef inline void check_ghost_range(Engine engine, double reach) noexcept nogil:
    if reach > engine.ghost_range:
        engine.unservable = "an agent raised its own range and used it in one turn"


cdef inline Outcome outcome_of(PopulationData population, Py_ssize_t row) noexcept nogil:
    """The outcome of a row's last claim, as its agent is told."""
    cdef Outcome outcome = <Outcome>population.outcome.data[row]
    return WON if outcome == WON_EARLIER else outcome
