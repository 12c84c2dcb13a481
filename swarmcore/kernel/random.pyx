# cython: binding=False, embedsignature=True, embedsignature.format=clinic
"""Random numbers that depend on a key and a count, never on who else has drawn.

Philox turns a key and a counter into 256 bits, so an agent's stream needs no stored state and any
thread can produce it. The samplers are our own because a library's may change between versions.
None keeps a spare value for its next call: the count of draws is the whole state.

The directives above make the methods plain C methods, which the interpreter calls faster.
"""

from cpython.list cimport PyList_GET_SIZE
from cpython.object cimport PyObject
from cpython.sequence cimport PySequence_Fast_ITEMS
from libc.math cimport INFINITY, NAN, exp, log1p, pow, sqrt
from libc.stdint cimport INT64_MAX, INT64_MIN, UINT64_MAX

cimport swarmcore.kernel.random_checks as checks
from swarmcore.kernel.arguments cimport item_at, read_fields, whole, uint64
from swarmcore.kernel.buffer cimport checked
from swarmcore.kernel.fast_calls cimport own_inherited_methods

from swarmcore.kernel.errors import InputError, StateError

cdef enum:
    SMALL_MEAN = 30  # up to here, walking through the possible counts is the fastest way
    MAX_NAME = 500   # characters in the path of a stream, which also bounds their nesting


cdef double next_normal(Stream* s, double mean, double sd) noexcept nogil:
    """Marsaglia's polar method."""
    cdef double x = 0, y, square = 0
    while not 0 < square < 1:
        x = 2 * next_unit(s) - 1
        y = 2 * next_unit(s) - 1
        square = x * x + y * y
    return mean + sd * (x * sqrt(-2 * log(square) / square))


cdef double next_lognormal(Stream* s, double mean, double sd) noexcept nogil:
    return exp(next_normal(s, mean, sd))


cdef double next_gamma(Stream* s, double shape, double scale) noexcept nogil:
    """Marsaglia and Tsang's method, which needs a shape of at least 1."""
    if not 0 < shape < INFINITY:
        return NAN
    if shape < 1:
        scale *= pow(1 - next_unit(s), 1 / shape)
        shape += 1
    cdef double centre = shape - 1.0 / 3, spread = 1 / sqrt(9 * centre), x, v, u
    while True:
        x = next_normal(s, 0, 1)
        v = 1 + spread * x
        if v <= 0:
            continue
        v = v * v * v
        u = 1 - next_unit(s)
        if u < 1 - 0.0331 * (x * x) * (x * x) or log(u) < x * x / 2 + centre * (1 - v + log(v)):
            return centre * v * scale


cdef double next_triangular(Stream* s, double low, double mode, double high) noexcept nogil:
    cdef double u = next_unit(s), width = high - low
    if width == 0:
        return low
    cdef double rising = (mode - low) / width
    if u < rising:
        return min(low + width * sqrt(u * rising), mode)
    return max(high - width * sqrt((1 - u) * (1 - rising)), mode)


cdef int64_t next_poisson(Stream* s, double mean) noexcept nogil:
    """Count the arrivals of a unit-rate process by time `mean`, leaping over most of them."""
    if not 0 < mean < 1e18:
        return 0
    cdef int64_t leap, count = 0
    cdef double arrival
    while mean > SMALL_MEAN:
        leap = <int64_t>mean
        arrival = next_gamma(s, leap, 1)
        if arrival >= mean:  # too far; the arrivals before this one are uniform up to it
            return count + next_binomial(s, leap - 1, mean / arrival)
        count += leap
        mean -= arrival

    cdef double u = next_unit(s), mass = exp(-mean)
    cdef int64_t k = 0
    while u >= mass > 1e-18:  # rounding may leave a sliver of u that no count covers
        u -= mass
        k += 1
        mass *= mean / k
    return count + k


cdef int64_t next_binomial(Stream* s, int64_t n, double p) noexcept nogil:
    """Count how many of n uniform numbers lie below p."""
    if n <= 0 or not p > 0:
        return 0
    if p > 0.5:
        return n - next_binomial(s, n, 1 - p)

    cdef int64_t rank
    cdef double below, pivot
    if n * p > SMALL_MEAN:
        # Draw the one that should lie nearest to p. That settles all on its far side, and
        # leaves a problem whose mean is about the square root of this one's.
        rank = <int64_t>(n * p)
        below = next_gamma(s, rank, 1)
        pivot = below / (below + next_gamma(s, n + 1 - rank, 1))
        if pivot >= p:
            return next_binomial(s, rank - 1, p / pivot)
        return rank + next_binomial(s, n - rank, (p - pivot) / (1 - pivot))

    cdef double u = next_unit(s), mass = exp(n * log1p(-p)), odds = p / (1 - p)
    cdef int64_t k = 0
    while u >= mass > 1e-20 and k < n:
        u -= mass
        k += 1
        mass *= odds * (n + 1 - k) / k
    return k


cdef void next_direction(Stream* s, int dims, double* out) noexcept nogil:
    # A point of the unit ball, found by trial, is cheapest while the ball fills much of its cube.
    cdef bint in_ball = dims <= 3
    cdef double square = 0
    cdef int axis
    while dims > 0 and (square == 0 or (in_ball and square > 1)):
        square = 0
        for axis in range(dims):
            out[axis] = 2 * next_unit(s) - 1 if in_ball else next_normal(s, 0, 1)
            square += out[axis] * out[axis]
    cdef double length = sqrt(square)
    for axis in range(dims):
        out[axis] /= length


def domain(str name not None):
    """Hash a name to 64 bits, the same in every process and on every machine."""
    cdef bytes encoded = name.encode("utf-8", "surrogatepass")
    cdef uint64_t result = len(encoded)
    cdef unsigned char byte
    for byte in encoded:
        result = mix(result, byte)
    return result


cdef class Samplers:
    """The distributions. A subclass says which stream they draw from."""

    def __cinit__(self):
        self.dims = 2

    cdef Stream* stream_now(self) except NULL:
        raise StateError("Samplers has no stream of its own; use Random(seed)")

    def random(self):
        """A float with 0 <= x < 1."""
        return next_unit(self.stream_now())

    def uniform(self, double low=0.0, double high=1.0):
        """A float with low <= x < high."""
        checks.check_uniform(low, high)
        return next_uniform(self.stream_now(), low, high)

    def integer(self, low, high):
        """An int with low <= x < high."""
        cdef int64_t first = whole(low, "low", INT64_MIN, INT64_MAX)
        cdef int64_t end = whole(high, "high", INT64_MIN, INT64_MAX)
        checks.check_integer(first, end)
        return next_integer(self.stream_now(), first, end)

    def chance(self, double p):
        """True with probability p."""
        checks.check_chance(p)
        return next_chance(self.stream_now(), p)

    def normal(self, double mean=0.0, double sd=1.0):
        """A float from the bell curve with this mean and standard deviation."""
        checks.check_normal(mean, sd)
        return next_normal(self.stream_now(), mean, sd)

    def exponential(self, double mean=1.0):
        """The wait for an event that comes at a rate of 1 / mean."""
        checks.check_exponential(mean)
        return next_exponential(self.stream_now(), mean)

    def lognormal(self, double mean=0.0, double sd=1.0):
        """A float whose logarithm is normal(mean, sd)."""
        checks.check_normal(mean, sd)
        return next_lognormal(self.stream_now(), mean, sd)

    def gamma(self, double shape, double scale=1.0):
        """A float from the gamma distribution, whose mean is shape * scale."""
        checks.check_gamma(shape, scale)
        return next_gamma(self.stream_now(), shape, scale)

    def triangular(self, double low, double mode, double high):
        """A float from low to high, most likely near mode."""
        checks.check_triangular(low, mode, high)
        return next_triangular(self.stream_now(), low, mode, high)

    def poisson(self, double mean):
        """How many independent events happen when `mean` are expected."""
        checks.check_poisson(mean)
        return next_poisson(self.stream_now(), mean)

    def binomial(self, n, double p):
        """How many of n trials succeed, each with probability p."""
        cdef int64_t trials = whole(n, "n", INT64_MIN, INT64_MAX)
        checks.check_binomial(trials, p)
        return next_binomial(self.stream_now(), trials, p)

    def direction(self, dims=None):
        """A vector of length 1, as a tuple; all directions are equally likely."""
        cdef double vector[checks.MAX_DIMS]
        cdef int axes = whole(self.dims if dims is None else dims, "dims", 1, checks.MAX_DIMS)
        next_direction(self.stream_now(), axes, vector)
        if axes == 2:
            return vector[0], vector[1]
        return tuple([vector[axis] for axis in range(axes)])

    def choice(self, sequence, weights=None):
        """One item, with chances in proportion to the weights if there are any."""
        cdef Py_ssize_t count = checks.count_options(sequence, False)
        if weights is None:
            return item_at(sequence, next_below(self.stream_now(), count))
        cdef checks.Weights table = checks.Weights(weights, count)
        return item_at(sequence, table.pick(next_unit(self.stream_now())))

    def shuffle(self, items):
        """Put a list into a random order, in place."""
        if not isinstance(items, list):
            raise TypeError(
                f"only a list can be shuffled in place, not a {type(items).__name__}; "
                "use sample(items, len(items)) for a shuffled copy"
            )
        cdef Stream* s = self.stream_now()
        cdef PyObject** slots = PySequence_Fast_ITEMS(items)
        cdef Py_ssize_t i, other, count = PyList_GET_SIZE(items)
        for i in range(count - 1):
            other = i + next_below(s, count - i)
            other = checked(other, count)  # a macro, which may work out its argument twice
            slots[i], slots[other] = slots[other], slots[i]

    def sample(self, sequence, k):
        """A list of the items at k different places, in random order."""
        cdef Py_ssize_t i, other, count = checks.count_options(sequence, True)
        cdef Py_ssize_t wanted = whole(k, "k, the number to sample,", 0, count)
        # The first k steps of a shuffle. Noting only what has moved makes the cost follow k.
        cdef dict moved = {}
        cdef list chosen = [None] * wanted
        for i in range(wanted):
            other = i + next_below(self.stream_now(), count - i)
            chosen[i] = item_at(sequence, moved.get(other, other))
            moved[other] = moved.pop(i, i)
        return chosen


cdef list parts_of(object name):
    if not isinstance(name, str):
        raise TypeError(f"the name of a stream must be a str, not {type(name).__name__}")
    cdef list parts = str.split(name, "/")
    if "" in parts:
        raise InputError(f"the stream name {name!r} has an empty part; use 'a' or 'a/b'")
    return parts


cdef Random child_of(Random parent, str part):
    if part not in parent.children:
        path = f"{parent.name}/{part}" if parent.name else part
        parent.children.setdefault(part, Random(parent.source.seed, path))
    return parent.children[part]


cdef int list_descendants(Random parent, str prefix, list out) except -1:
    cdef Random child
    for part, child in sorted(parent.children.items()):
        # Merely asking for a stream must not change the state.
        if child.source.drawn or child.source.seed != parent.source.seed:
            out.append([prefix + part, child.source.seed, child.source.drawn])
        list_descendants(child, f"{prefix}{part}/", out)


cdef class Random(Samplers):
    """A generator, with independent named streams below it."""

    def __cinit__(self, seed, str name not None=""):
        if len(name) > MAX_NAME:
            raise InputError(
                f"the stream name {name[:30]!r}... is too long; use {MAX_NAME} characters at most"
            )
        self.name = name
        self.children = {}
        # No agent has this id, so a stream and a population may share a name.
        seek(&self.source, uint64(seed, "seed"), domain(name), UINT64_MAX, 0)

    cdef Stream* stream_now(self) except NULL:
        return &self.source

    def __repr__(self):
        return f"Random({self.source.seed}, {self.name!r})"

    @property
    def seed(self):
        return self.source.seed

    def stream(self, name):
        """The generator of this name, the same one each time. "a/b" is stream b of stream a."""
        found = self.children.get(name)
        if found is None:
            found = self
            for part in parts_of(name):
                found = child_of(found, part)
        return found

    def reseed(self, seed):
        """Start again from this seed, and so do all the streams below."""
        seek(&self.source, uint64(seed, "seed"), self.source.domain, UINT64_MAX, 0)
        for child in list(self.children.values()):
            child.reseed(self.source.seed)

    def state(self):
        """The seed and the count of draws, with [path, seed, draws] for each stream in use."""
        streams = []
        list_descendants(self, "", streams)
        return {"seed": self.source.seed, "drawn": self.source.drawn, "streams": streams}

    def restore(self, state):
        """Go back to a state(). Streams that were handed out stay valid, and go back too."""
        seed, drawn, streams = read_fields(state, "a generator", ("seed", "drawn", "streams"))
        try:
            rows = [(self, uint64(seed, "seed"), uint64(drawn, "drawn"))]
            for path, seed, drawn in sorted(streams):  # parents come before their children
                rows.append((self.stream(path), uint64(seed, "seed"), uint64(drawn, "drawn")))
        except (TypeError, ValueError) as error:
            raise InputError(
                f"the state of a generator is damaged ({error}); pass what state() returned"
            ) from error
        for stream, seed, drawn in rows:
            stream.reseed(seed)
            (<Random?>stream).source.drawn = drawn


own_inherited_methods(Random)
