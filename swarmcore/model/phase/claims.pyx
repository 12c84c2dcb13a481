"""Settle claims on other agents, cells and stocks.

Claims are served in the order of their lots. Each value that a claim lowers has an account, which
starts with what the value is before any claim, so what an agent gains cannot be spent at once.

On ranks, each rank keeps the accounts of its own agents, and goes through the claims in rounds. A
claim is granted once it fits at both ends even if all undecided claims before it were granted. It
fails once it does not fit at one end even if none of them is. In one process, one round is enough.
"""

cimport cython
from cpython.object cimport PyObject
from libc.stdint cimport int32_t, int64_t
from libc.stdlib cimport free

from swarmcore.kernel.buffer cimport grow
from swarmcore.kernel.platform cimport add_overflows, sub_overflows
from swarmcore.model.engine cimport FAILED_CLAIM, LOST, WON, PopulationData
from swarmcore.model.phase.key_index cimport Key, clear_keys, find_key, number_key
from swarmcore.model.phase.requests cimport agree, anywhere, by_lot, lot, sort_by_lot
from swarmcore.model.table cimport (
    BOOL, FLOAT, INT, Number, Values, ValueType, load, publish_row, store,
)
from swarmcore.model.turn cimport CLAIM, Effect, Request, owns_target, whole

# An agent's time, of which an exclusive claim needs all and any other claim 1.
cdef int64_t ATTENTION = 1LL << 40

# Beside those of columns, an agent has two accounts.
cdef enum:
    LIFE
    TIME

ctypedef struct Account:
    Number most    # what is left after the claims that have been granted
    Number least   # and if the undecided ones are granted too
    bint is_short  # those do not all fit

# What one claim asks of one account.
ctypedef struct Entry:
    Py_ssize_t account
    ValueType type
    Number amount
    bint loses
    bint is_spent  # False if the amount only has to be there


cdef inline bint shift(Number* value, ValueType type, Number amount, bint loses) noexcept:
    """Change a value, and return whether it could: not to below zero, nor out of its type."""
    cdef bint fits
    if type == FLOAT:
        amount.real = -amount.real if loses else amount.real
        value.real += amount.real
        return amount.real >= 0 or value.real >= 0
    if loses:
        fits = not sub_overflows(value.whole, amount.whole, &value.whole)
    else:
        fits = not add_overflows(value.whole, amount.whole, &value.whole)
    fits &= not (falls(type, amount, loses) and value.whole < 0)
    return fits and not (type == BOOL and value.whole > 1)


cdef inline bint falls(ValueType type, Number amount, bint loses) noexcept:
    if type == FLOAT:
        return amount.real > 0 if loses else amount.real < 0
    return amount.whole > 0 if loses else amount.whole < 0


cdef inline bint shift_row(
    Values* column, int32_t row, Number amount, bint loses, bint apply
) noexcept:
    cdef Number value = load(column.data, column.width, row)
    cdef bint fits = shift(&value, column.type, amount, loses)
    if apply:
        store(column, row, value)
    return fits


cdef bint is_affordable(Turn turn, const Request* claim) noexcept:
    """Whether the claimant and the target, if on this rank, could afford this claim by itself."""
    cdef const Effect* effect
    cdef int k
    for k in range(claim.n_effects):
        effect = &turn.effects[claim.effects + k]
        if effect.mine != NULL and not shift_row(
            effect.mine, claim.row, effect.amount, False, False
        ):
            return False
        if effect.theirs != NULL and owns_target(claim) and not shift_row(
            effect.theirs, claim.target, effect.amount, True, False
        ):
            return False
    return True


cdef inline int grant(Turn turn, const Request* claim) except -1:
    """Apply a claim's effects. Its target may be a ghost, whose owner changes the real row too."""
    cdef const Effect* effect
    cdef bint fits = True
    cdef int k
    for k in range(claim.n_effects):
        effect = &turn.effects[claim.effects + k]
        if effect.mine != NULL:
            fits &= shift_row(effect.mine, claim.row, effect.amount, False, True)
        if effect.theirs != NULL:
            fits &= shift_row(effect.theirs, claim.target, effect.amount, True, True) or (
                not owns_target(claim)
            )
    if not fits:
        raise OverflowError("the claims of a phase took a column past 64 bits; use floats")
    if claim.row >= 0:
        publish_row(turn.table, claim.row)
    publish_row((<PopulationData>turn.engine.data_at[claim.source]).table, claim.target)


cdef inline Key own_account(Turn turn, int which, int source, int32_t row) noexcept:
    """The cells of a space have two numbers, which share their adapter."""
    cdef PyObject* owner = turn.engine.data_at[source]
    if (<PopulationData>owner).is_cells:
        owner = <PyObject*>(<PopulationData>owner).index.adapter
    return Key(<size_t>owner + which, row)


cdef int serve_in_turn(Turn turn, Requests* requests) except -1:
    """The claims of one turn, in the order in which they were made."""
    cdef Request* claim
    cdef PyObject* target
    cdef Py_ssize_t k, failed = 0
    for k in range(requests.count):
        claim = &requests.at[k]
        target = turn.engine.data_at[claim.source]
        claim.ok = is_affordable(turn, claim) and not (
            ((<PopulationData>target).is_cells and claim.target == turn.used.barred - 1)
            or find_key(&turn.keys, Key(claim.source, claim.target)) >= 0
        )
        claim.flag &= claim.ok
        failed += not claim.ok
        if claim.ok:
            grant(turn, claim)
        if claim.flag and k + 1 < requests.count:
            number_key(&turn.keys, Key(claim.source, claim.target))
    clear_keys(&turn.keys)
    turn.engine.failures[<int>FAILED_CLAIM] += failed
    turn.population.outcome.data[turn.row] = LOST if failed else WON


cdef int settle_claims(Turn turn, Requests* requests) except -1:
    cdef Request* claim
    cdef PyObject* target
    cdef Py_ssize_t k
    if turn.engine.in_turn:
        return serve_in_turn(turn, requests)
    cdef Accounts accounts = Accounts(turn)
    for k in range(requests.count):
        claim = &requests.at[k]
        target = turn.engine.data_at[claim.source]
        claim.amount.whole = lot(turn, (
            claim.target if (<PopulationData>target).is_cells
            else (<PopulationData>target).table.ids[claim.target]
        ), claim)
        claim.ok = claim.status != FAILED and is_affordable(turn, claim)
        accounts.has_kills |= claim.flag
        accounts.has_exclusive |= claim.exclusive
    if anywhere(turn, accounts.has_exclusive):
        pair_off(turn, requests)
    for k in range(requests.count):
        requests.at[k].status = UNDECIDED if requests.at[k].ok else FAILED
    sort_by_lot(requests)
    accounts.serve(requests)
    while anywhere(turn, False) and compare_ends(turn, requests):
        accounts.serve(requests)
    for k in range(requests.count):
        claim = &requests.at[k]
        claim.ok = claim.status == GRANTED
        claim.flag &= claim.ok
        if claim.ok:
            grant(turn, claim)
        if claim.row >= 0:
            turn.population.outcome.data[claim.row] = WON if claim.ok else LOST
            turn.engine.failures[<int>FAILED_CLAIM] += not claim.ok


cdef bint compare_ends(Turn turn, Requests* requests) except -1:
    """Decide the claims on which two ranks agree. Returns whether any rank has others left."""
    cdef Request* claim
    cdef Py_ssize_t k
    cdef bint is_open = False
    for k in range(requests.count):
        requests.at[k].ok = requests.at[k].status != FAILED
    agree(turn, CLAIM)
    for k in range(requests.count):
        claim = &requests.at[k]
        claim.status = claim.status if claim.ok else FAILED
        claim.ok = claim.status != POSSIBLE
    agree(turn, CLAIM)
    for k in range(requests.count):
        claim = &requests.at[k]
        if claim.status in (POSSIBLE, SURE):
            claim.status = GRANTED if claim.ok else UNDECIDED
        is_open |= claim.status == UNDECIDED
    return turn.engine.transport.ranks.any(is_open, "settling claims")


@cython.final
@cython.internal
cdef class Accounts:
    cdef Turn turn
    cdef bint has_kills, has_exclusive  # among the claims on this rank
    cdef Account* accounts  # by the numbers of Turn.keys
    cdef Entry* entries     # of one claim
    cdef Py_ssize_t accounts_room, n_entries, entries_room

    def __cinit__(self, Turn turn not None):
        self.turn = turn

    def __dealloc__(self):
        free(self.accounts)
        free(self.entries)

    cdef inline int enter(self, Key key, Number start, Entry entry) except -1:
        cdef Py_ssize_t known = self.turn.keys.count
        entry.account = number_key(&self.turn.keys, key)
        if entry.account == known:
            grow(&self.accounts, &self.accounts_room, known + 1, sizeof(Account))
            self.accounts[known] = Account(start, start, False)
        grow(&self.entries, &self.entries_room, self.n_entries + 1, sizeof(Entry))
        self.entries[self.n_entries] = entry
        self.n_entries += 1

    cdef inline int enter_value(self, Values* column, int32_t row, Number amount,
                                bint loses) except -1:
        """A boolean has a second account for what raises it, since it cannot pass 1."""
        cdef bint is_debit = falls(column.type, amount, loses)
        if is_debit or column.type == BOOL:
            self.enter(Key(<size_t>column + is_debit, row), load(column.data, column.width, row),
                       Entry(0, column.type, amount, loses, True))

    cdef inline int enter_party(self, const Request* claim, int source, int32_t row,
                                bint dies) except -1:
        if self.has_kills:
            self.enter(own_account(self.turn, LIFE, source, row), whole(1),
                       Entry(0, INT, whole(1), True, dies))
        if self.has_exclusive:
            self.enter(own_account(self.turn, TIME, source, row), whole(ATTENTION),
                       Entry(0, INT, whole(ATTENTION if claim.exclusive else 1), True, True))

    cdef inline int list_entries(self, const Request* claim) except -1:
        cdef const Effect* effect
        cdef int k
        self.n_entries = 0
        for k in range(claim.n_effects):
            effect = &self.turn.effects[claim.effects + k]
            if effect.mine != NULL:
                self.enter_value(effect.mine, claim.row, effect.amount, False)
            if effect.theirs != NULL and owns_target(claim):
                self.enter_value(effect.theirs, claim.target, effect.amount, True)
        if claim.row >= 0:
            self.enter_party(claim, self.turn.population.number, claim.row, False)
        if owns_target(claim):
            self.enter_party(claim, claim.source, claim.target, claim.flag)

    cdef inline int judge(self) noexcept:
        cdef Account account
        cdef const Entry* entry
        cdef Py_ssize_t k
        cdef int status = SURE
        for k in range(self.n_entries):
            entry = &self.entries[k]
            account = self.accounts[entry.account]
            if not shift(&account.most, entry.type, entry.amount, entry.loses):
                return FAILED
            if account.is_short or not shift(&account.least, entry.type, entry.amount, entry.loses):
                status = POSSIBLE
        return status

    cdef int serve(self, Requests* requests) except -1:
        """One round."""
        cdef Request* claim
        cdef Account* account
        cdef const Entry* entry
        cdef Py_ssize_t k, j
        for k in range(requests.count):
            claim = &requests.at[k]
            if claim.status == FAILED:
                continue
            self.list_entries(claim)
            if claim.status != GRANTED:
                claim.status = self.judge()
            if claim.peer < 0 and claim.status in (POSSIBLE, SURE):
                claim.status = GRANTED if claim.status == SURE else UNDECIDED
            for j in range(0 if claim.status == FAILED else self.n_entries):
                entry = &self.entries[j]
                account = &self.accounts[entry.account]
                if entry.is_spent and claim.status == GRANTED:
                    shift(&account.most, entry.type, entry.amount, entry.loses)
                if entry.is_spent and not account.is_short:
                    account.is_short = not shift(
                        &account.least, entry.type, entry.amount, entry.loses
                    )
        clear_keys(&self.turn.keys)


# Exclusive claims between agents

cdef inline Request** best_at(PopulationData population, int32_t row) except NULL:
    if population.best == NULL:
        population.best = &population.table.add_column("_best", INT, 0, "scratch", False).values
    return <Request**>population.best.data + row


cdef inline int own_ends(Turn turn, const Request* claim, Request*** ends) except -1:
    """Find the `best` entries of an exclusive claim's agents on this rank. Returns how many."""
    cdef PyObject* target = turn.engine.data_at[claim.source]
    if not (claim.ok and claim.exclusive) or (<PopulationData>target).is_stock:
        return 0
    if claim.row >= 0:
        ends[0] = best_at(turn.population, claim.row)
    if owns_target(claim):
        ends[claim.row >= 0] = best_at(<PopulationData>target, claim.target)
    return 1 + (claim.peer < 0)


cdef int pair_off(Turn turn, Requests* requests) except -1:
    """Fail each that does not have the lowest lot at both of its ends."""
    cdef Request* claim
    cdef Request** ends[2]
    cdef Py_ssize_t k
    cdef int end
    agree(turn, CLAIM)
    for k in range(requests.count):
        claim = &requests.at[k]
        for end in range(own_ends(turn, claim, ends)):
            if ends[end][0] == NULL or by_lot(claim, ends[end][0]) < 0:
                ends[end][0] = claim
    for k in range(requests.count):
        claim = &requests.at[k]
        for end in range(own_ends(turn, claim, ends)):
            if ends[end][0] == claim:
                ends[end][0] = NULL
            else:
                claim.ok = False
    agree(turn, CLAIM)
