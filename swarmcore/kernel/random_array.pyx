"""The samplers for many agents at once, giving each the numbers that it would draw alone."""

cimport cython
from libc.stdint cimport INT64_MAX, INT64_MIN, int64_t, uint64_t

from swarmcore.kernel cimport random as scalar
from swarmcore.kernel cimport random_checks as checks
from swarmcore.kernel.arguments cimport whole, word
from swarmcore.kernel.random cimport Stream

from swarmcore.kernel.errors import InputError

# The samplers that turn up to three floats into a float.
cdef enum Law:
    UNIFORM, NORMAL, EXPONENTIAL, LOGNORMAL, GAMMA, TRIANGULAR

cdef enum Count:
    INTEGER, POISSON, BINOMIAL


cdef int check(Law law, double a, double b, double c) except -1:
    if law == UNIFORM:
        return checks.check_uniform(a, b)
    if law == NORMAL or law == LOGNORMAL:
        return checks.check_normal(a, b)
    if law == EXPONENTIAL:
        return checks.check_exponential(a)
    if law == GAMMA:
        return checks.check_gamma(a, b)
    return checks.check_triangular(a, b, c)


cdef inline double draw(Law law, Stream* s, double a, double b, double c) noexcept nogil:
    if law == UNIFORM:
        return scalar.next_uniform(s, a, b)
    if law == NORMAL:
        return scalar.next_normal(s, a, b)
    if law == LOGNORMAL:
        return scalar.next_lognormal(s, a, b)
    if law == EXPONENTIAL:
        return scalar.next_exponential(s, a)
    if law == GAMMA:
        return scalar.next_gamma(s, a, b)
    return scalar.next_triangular(s, a, b, c)


cdef object column(object values, str name, str dtype, Py_ssize_t count):
    """One value, or one for each of `count` agents, as a 1-D array of `dtype`."""
    import numpy

    if dtype == "int64" and isinstance(values, int):
        values = whole(values, name, INT64_MIN, INT64_MAX)
    array = numpy.asarray(values)
    if array.size and array.dtype.kind not in ("biu" if dtype == "int64" else "biuf"):
        kind = "integers" if dtype == "int64" else "numbers"
        raise TypeError(f"{name} must hold {kind}, not {array.dtype}")
    if array.shape != () and array.shape != (count,):
        raise InputError(
            f"{name} has shape {array.shape}; give one value, or one for each of {count} agents"
        )
    if dtype == "int64" and array.dtype.kind == "u" and array.size:
        whole(array.max(), name, 0, INT64_MAX)
    array = array.reshape(-1).astype(dtype, copy=False)
    return array if array.flags.aligned else array.copy()


ctypedef fused Number:
    double
    int64_t


cdef inline Number at(const Number[:] values, Py_ssize_t i) noexcept nogil:
    return values[i if values.shape[0] > 1 else 0]


cdef inline Py_ssize_t cases(Py_ssize_t a, Py_ssize_t b, Py_ssize_t c=1) noexcept:
    """How many sets of parameters there are to check, given the lengths of their columns."""
    return max(a, b, c) if min(a, b, c) else 0


@cython.final
cdef class RandomArray:
    """A stream for each id. Every sampler returns an array with one value for each.

    A parameter is one number, or an array with one for each id. A call that is refused draws
    nothing. See Samplers for the distributions.
    """

    cdef uint64_t seed, domain
    cdef Py_ssize_t count
    cdef int dims
    cdef const int64_t[:] ids, turns
    cdef uint64_t[::1] drawn  # for each agent, because some samplers draw until they succeed
    cdef bint used            # whether any has drawn
    cdef object empty         # numpy.empty

    def __cinit__(self, seed, domain, ids, turns, dims=2):
        import numpy

        self.seed = word(seed, "seed")
        self.domain = word(domain, "domain")
        self.dims = whole(dims, "dims", 1, checks.MAX_DIMS)
        self.count = len(ids)
        # Copies, because the columns that they came from may be reordered or freed.
        self.ids = column(ids, "ids", "int64", self.count).copy()
        self.turns = column(turns, "turns", "int64", self.count).copy()
        self.drawn = numpy.zeros(self.count, "uint64")
        self.empty = numpy.empty

    def __len__(self):
        return self.count

    cdef inline void resume(self, Stream* s, Py_ssize_t i) noexcept nogil:
        scalar.seek(s, self.seed, self.domain, at(self.ids, i), at(self.turns, i))
        s.drawn, self.used = self.drawn[i], True

    cdef object floats(self, Law law, dict parameters):
        columns = [column(value, name, "float64", self.count) for name, value in parameters.items()]
        cdef const double[:] a, b, c
        a, b, c = (columns * 3)[:3]  # a law ignores those that it does not have
        cdef Py_ssize_t i
        for i in range(cases(a.shape[0], b.shape[0], c.shape[0])):
            check(law, at(a, i), at(b, i), at(c, i))
        result = self.empty(self.count)
        cdef double[::1] out = result
        cdef Stream s
        for i in range(self.count):
            self.resume(&s, i)
            out[i] = draw(law, &s, at(a, i), at(b, i), at(c, i))
            self.drawn[i] = s.drawn
        return result

    cdef object counts(self, Count law, const int64_t[:] a, const int64_t[:] b, const double[:] c):
        result = self.empty(self.count, "int64")
        cdef int64_t[::1] out = result
        cdef Py_ssize_t i
        cdef Stream s
        for i in range(self.count):
            self.resume(&s, i)
            if law == INTEGER:
                out[i] = scalar.next_integer(&s, at(a, i), at(b, i))
            elif law == POISSON:
                out[i] = scalar.next_poisson(&s, at(c, i))
            else:
                out[i] = scalar.next_binomial(&s, at(a, i), at(c, i))
            self.drawn[i] = s.drawn
        return result

    def random(self):
        if self.used or self.turns.shape[0] != 1:
            return self.uniform()
        # The usual call. With the block's number fixed, most of two rounds leaves the loop.
        result = self.empty(self.count)
        cdef double[::1] out = result
        cdef uint64_t seed = self.seed, domain = self.domain, turn = self.turns[0]
        cdef Py_ssize_t i
        cdef Stream s
        for i in range(self.count):
            scalar.seek(&s, seed, domain, self.ids[i], turn)
            out[i], self.drawn[i] = scalar.next_unit(&s), 1
        self.used = True
        return result

    def uniform(self, low=0.0, high=1.0):
        return self.floats(UNIFORM, {"low": low, "high": high})

    def normal(self, mean=0.0, sd=1.0):
        return self.floats(NORMAL, {"mean": mean, "sd": sd})

    def exponential(self, mean=1.0):
        return self.floats(EXPONENTIAL, {"mean": mean})

    def lognormal(self, mean=0.0, sd=1.0):
        return self.floats(LOGNORMAL, {"mean": mean, "sd": sd})

    def gamma(self, shape, scale=1.0):
        return self.floats(GAMMA, {"shape": shape, "scale": scale})

    def triangular(self, low, mode, high):
        return self.floats(TRIANGULAR, {"low": low, "mode": mode, "high": high})

    def chance(self, p):
        chances = column(p, "p", "float64", self.count)
        cdef const double[:] values = chances
        cdef Py_ssize_t i
        for i in range(values.shape[0]):
            checks.check_chance(values[i])
        return self.random() < chances

    def integer(self, low, high):
        cdef const int64_t[:] lows = column(low, "low", "int64", self.count)
        cdef const int64_t[:] highs = column(high, "high", "int64", self.count)
        cdef Py_ssize_t i
        for i in range(cases(lows.shape[0], highs.shape[0])):
            checks.check_integer(at(lows, i), at(highs, i))
        return self.counts(INTEGER, lows, highs, None)

    def poisson(self, mean):
        cdef const double[:] means = column(mean, "mean", "float64", self.count)
        cdef Py_ssize_t i
        for i in range(means.shape[0]):
            checks.check_poisson(means[i])
        return self.counts(POISSON, None, None, means)

    def binomial(self, n, p):
        cdef const int64_t[:] trials = column(n, "n", "int64", self.count)
        cdef const double[:] chances = column(p, "p", "float64", self.count)
        cdef Py_ssize_t i
        for i in range(cases(trials.shape[0], chances.shape[0])):
            checks.check_binomial(at(trials, i), at(chances, i))
        return self.counts(BINOMIAL, trials, None, chances)

    def direction(self, dims=None):
        """Vectors of length 1, one to a row."""
        cdef int axes = self.dims if dims is None else whole(dims, "dims", 1, checks.MAX_DIMS)
        result = self.empty((self.count, axes))
        cdef double[:, ::1] out = result
        cdef Py_ssize_t i
        cdef Stream s
        for i in range(self.count):
            self.resume(&s, i)
            scalar.next_direction(&s, axes, &out[i, 0])
            self.drawn[i] = s.drawn
        return result

    def choice(self, sequence, weights=None):
        """An item for each agent. `weights` is one row for all, or a row for each agent."""
        import numpy

        cdef Py_ssize_t i, options = checks.count_options(sequence, False)
        items = numpy.asarray(list(sequence) if isinstance(sequence, (str, bytes)) else sequence)
        if items.dtype.kind == "U" and not isinstance(sequence, numpy.ndarray):
            if not all([isinstance(item, str) for item in sequence]):
                items = numpy.array(sequence, object)  # or 1 among strings would turn into "1"
        if weights is None:
            return items[self.integer(0, options)]

        cdef bint shared = numpy.ndim(weights) != 2
        cdef list tables = [
            checks.Weights(row, options) for row in ([weights] if shared else weights)
        ]
        if not shared and len(tables) != self.count:
            raise InputError(
                f"weights has {len(tables)} rows; give one flat list of weights, "
                f"or a row for each of {self.count} agents"
            )
        cdef const double[::1] units = self.random()
        places = self.empty(self.count, "int64")
        cdef int64_t[::1] out = places
        for i in range(self.count):
            out[i] = (<checks.Weights>tables[0 if shared else i]).pick(units[i])
        return items[places]
