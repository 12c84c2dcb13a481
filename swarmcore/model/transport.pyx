"""All that the model asks of a run over several ranks. This base class is one process.

`swarmcore.cluster.transport` overrides it for MPI, and a replay for recorded links. Each world has
its own. A ghost is a read-only copy of another rank's agent, which lasts for one phase.
"""


cdef class Transport:
    def __init__(self, ranks):
        self.ranks, self.is_local = ranks, ranks.size == 1

    # Setting up. Each part is given in its form for one process, and may be replaced.

    def start(self, engine):
        pass

    def store(self, local, limits, order):
        """What a world reads and changes a population through."""
        return local

    def links_class(self, local):
        return local

    def traveller_table(self, local, store):
        """What journeys read and change their travellers through."""
        return local

    def domain(self, adapter):
        """How a space is shared among the ranks; None in one process."""

    def ready(self):
        """Called when the world has its first agents."""

    # A phase, in the order of the calls

    def before_phase(self, population, order, mask):
        """Move agents to the ranks that own their places. Returns the mask for this rank's."""
        return mask

    cpdef sort_rows(self, object population, Py_ssize_t lookers, Py_ssize_t grain):
        """Put the rows in cell order, if that pays for so many agents who look around."""
        population.index_space(lookers, grain, True)

    cpdef keep_rows(self, object rows):
        """A view of a table's id order, or a copy of it if ghosts are going to join that order."""
        return rows

    cpdef Py_ssize_t open_phase(self, object population, Py_ssize_t acting, double time) except -1:
        """Bring in the ghosts for turns that last this long. Returns how many act, on all ranks."""
        return acting

    cpdef lend_world(self):
        """Called when a turn uses the world object, which it must not change on ranks."""

    cpdef bint sees_everybody(self, str use) except -1:
        """Whether a turn can reach any agent at all. If not, the phase fails and names the use."""
        return True

    def postpones(self, method, /, *args, **options):
        """Whether it will call this method of the world after the phase, on every rank."""
        return False

    cpdef bint decided(self, object turn, object error, bint has_requests) except -1:
        """After the turns, which may have failed. Returns whether any rank has requests."""
        return has_requests

    cpdef bint forward(self, object turn, int type) except -1:
        """Copy requests to the owners of their targets. Returns whether any rank has some."""
        return True

    cpdef agree(self, object turn, int type):
        """Fail each request whose copy has failed on the other rank."""

    cpdef number_young(self, object turn):
        """The ids for this rank's births; None if they are simply the next ones."""

    cpdef committed(self, object turn):
        pass

    def raise_everywhere(self, error):
        """Raise an error that every rank has found."""
        raise error

    def after_phase(self):
        """Drop the ghosts. It is also called after a phase that failed."""

    # Between phases

    def earliest(self, tick):
        """The least tick that any rank gives, leaving out negative ones."""
        return tick

    def merged(self, items):
        """Tuples that begin with an id, from all ranks, in id order."""
        return items

    def check_alike(self, digest=None):
        """Refuse a world that has come to differ between ranks."""
