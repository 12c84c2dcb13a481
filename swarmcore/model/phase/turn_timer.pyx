"""The time of agents' turns, for the profiler.

A pass over many agents is timed whole. Samples of single turns only decide how that time is
shared among the kinds of agent in it and, where they act in turn, their commits.
"""

cimport cython
from libc.string cimport memcpy

from swarmcore.kernel.stopwatch cimport COMMITTING, DECIDING


cdef inline double mean(const TimeSampler* sampler, double seconds) noexcept nogil:
    return seconds / sampler.covered if sampler.covered else 1e-9


@cython.final
cdef class TurnTimer:
    def __cinit__(self, Stopwatch watch not None):
        self.watch = watch

    def account(self, unsigned char kind):
        """The turns of a kind of agent, and their seconds."""
        return self.accounts[kind].turns, self.accounts[kind].seconds

    def exchange(self, unsigned char kind, bytes account):
        """Replace a kind's account by an earlier result, or by an empty one. Returns the old."""
        cdef bytes old = (<char*>&self.accounts[kind])[:sizeof(KindTime)]
        account = (account or b"").ljust(sizeof(KindTime), b"\0")
        memcpy(&self.accounts[kind], <char*>account, sizeof(KindTime))
        return old

    cdef void sample(self, int kind, double deciding, double committing,
                     bint compiled) noexcept nogil:
        cdef TimeSampler* sampler = &self.accounts[kind].sampler
        cdef double most
        if compiled and sampler.skipped:
            # One sample in which the process lost its core would outweigh all the others.
            most = 2e-6 + 50 * mean(sampler, sampler.body + sampler.overhead)
            deciding, committing = min(deciding, most), min(committing, most)
        self.watch.sample(sampler, deciding, committing)

    cdef int close_pass(self, int kinds, bint with_commits) except -1:
        """Share out the time of the pending turns. The stopwatch goes on to the commit."""
        cdef KindTime* account
        cdef double estimate = 0, seconds, share
        cdef int k
        self.watch.switch(COMMITTING)
        seconds = self.watch.seconds[<int>DECIDING] - self.shared_out
        for k in range(kinds):
            account = &self.accounts[k]
            estimate += account.pending * mean(
                &account.sampler, account.sampler.body + with_commits * account.sampler.overhead
            )
        for k in range(kinds):
            account = &self.accounts[k]
            if account.pending:
                share = account.pending * mean(&account.sampler, account.sampler.body) / estimate
                account.seconds += share * seconds
                self.shared_out += share * seconds
                account.turns += account.pending
                account.pending = 0
        self.watch.seconds[<int>COMMITTING] += self.watch.seconds[<int>DECIDING] - self.shared_out
        self.watch.seconds[<int>DECIDING] = self.shared_out
