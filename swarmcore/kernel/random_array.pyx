"""The samplers for many agents at once, giving each the numbers that it would draw alone.

One Philox block is a chain of multiplications that each wait for the last. So the work goes by
chunks of agents: first the blocks of a whole chunk, several side by side, and then the samples.
"""

cimport cython
from cpython.buffer cimport PyBUF_C_CONTIGUOUS, PyBuffer_Release, PyObject_GetBuffer
from cpython.mem cimport PyMem_Calloc, PyMem_Free
from libc.math cimport log, sqrt
from libc.stdint cimport INT64_MAX, INT64_MIN, int64_t, uint8_t, uint64_t
from libc.string cimport memcpy

cimport swarmcore.kernel.random as scalar
cimport swarmcore.kernel.random_checks as checks
from swarmcore.kernel.arguments cimport item_at, whole, uint64
from swarmcore.kernel.buffer cimport checked
from swarmcore.kernel.philox cimport philox
from swarmcore.kernel.random cimport Stream, unit_of

import numpy

from swarmcore.kernel.arguments import all_present
from swarmcore.kernel.errors import InputError

cdef enum:
    CHUNK = 128  # agents whose blocks are computed together; a multiple of the lanes
    PADDING = 4  # entries after the last agent's, for the lanes that are left over

cdef enum Sampler:
    UNIFORM, NORMAL, EXPONENTIAL, LOGNORMAL, GAMMA, TRIANGULAR  # these give floats
    INTEGER, POISSON, BINOMIAL


cdef inline double draw(Sampler kind, Stream* s, double a, double b, double c) noexcept nogil:
    if kind == UNIFORM:
        return scalar.next_uniform(s, a, b)
    if kind == NORMAL:
        return scalar.next_normal(s, a, b)
    if kind == LOGNORMAL:
        return scalar.next_lognormal(s, a, b)
    if kind == EXPONENTIAL:
        return scalar.next_exponential(s, a)
    if kind == GAMMA:
        return scalar.next_gamma(s, a, b)
    return scalar.next_triangular(s, a, b, c)


cdef void first_normals(
    const uint64_t* blocks, Py_ssize_t count, double* out, uint64_t* drawn
) noexcept nogil:
    """The standard normal that next_normal() makes of each agent's block, and the draws it takes.

    A block holds two points for the polar method. For the one agent in 20 whose points both miss
    the disc, `drawn` is 0. No loop here has a branch, as the processor could not predict it.
    """
    cdef double[2 * CHUNK] xs, squares
    cdef double[CHUNK] chosen, logs
    cdef uint8_t inside[2 * CHUNK]
    cdef double x, y, square
    cdef Py_ssize_t k, point
    for k in range(2 * count):
        x, y = 2 * unit_of(blocks[2 * k]) - 1, 2 * unit_of(blocks[2 * k + 1]) - 1
        square = x * x + y * y
        xs[k], squares[k], inside[k] = x, square, (0 < square) & (square < 1)
    for k in range(count):
        point = 2 * k + 1 - inside[2 * k]
        drawn[k] = inside[point] * (4 - 2 * inside[2 * k])
        out[k], chosen[k] = xs[point], squares[point]
    for k in range(count):
        logs[k] = log(chosen[k])
    for k in range(count):
        out[k] *= sqrt(-2 * logs[k] / chosen[k])  # NaN outside the disc


cdef object column(object values, str name, str dtype, Py_ssize_t count):
    """One value, or one for each of `count` agents, as a contiguous 1-D array of `dtype`."""
    array = numpy.asarray(all_present(values))
    if array.size and array.dtype.kind not in ("biu" if dtype == "int64" else "biuf"):
        wanted = "integers" if dtype == "int64" else "numbers"
        raise TypeError(f"{name} must hold {wanted}, not {array.dtype}")
    if array.shape != () and array.shape != (count,):
        raise InputError(
            f"{name} has shape {array.shape}; give one value, or one for each of {count} agents"
        )
    if dtype == "int64" and array.dtype.kind == "u" and array.size:
        whole(array.max(), name, 0, INT64_MAX)
    array = numpy.ascontiguousarray(array, dtype)
    return array if array.flags.aligned else array.copy()


cdef void* address(object array) except? NULL:
    """The first byte of a contiguous array that the caller keeps alive."""
    cdef Py_buffer view
    PyObject_GetBuffer(array, &view, PyBUF_C_CONTIGUOUS)
    cdef void* first = view.buf
    PyBuffer_Release(&view)
    return first


@cython.final
@cython.internal
cdef class Parameter:
    """One number for all agents, or one for each. A plain number never goes through NumPy."""

    cdef const void* values  # doubles, or 64-bit integers
    cdef Py_ssize_t count    # of the values
    cdef Py_ssize_t step     # from one agent's value to the next: 0 or 1
    cdef object array        # owns the values, unless they are one of the next two
    cdef double one_real
    cdef int64_t one_whole

    cdef int hold(self, object array) except -1:
        self.array, self.values, self.count = array, address(array), len(array)
        self.step = self.count > 1

    cdef inline double real(self, Py_ssize_t i) noexcept nogil:
        return (<const double*>self.values)[checked(i * self.step, self.count)]

    cdef inline int64_t integer(self, Py_ssize_t i) noexcept nogil:
        return (<const int64_t*>self.values)[checked(i * self.step, self.count)]


cdef Parameter reals(object values, str name, Py_ssize_t count):
    cdef Parameter result = Parameter.__new__(Parameter)
    if type(values) is float or (type(values) is int and INT64_MIN <= values <= INT64_MAX):
        result.one_real, result.values, result.count = values, &result.one_real, 1
    else:
        result.hold(column(values, name, "float64", count))
    return result


cdef Parameter wholes(object values, str name, Py_ssize_t count):
    cdef Parameter result = Parameter.__new__(Parameter)
    if isinstance(values, int):
        result.one_whole = whole(values, name, INT64_MIN, INT64_MAX)
        result.values, result.count = &result.one_whole, 1
    else:
        result.hold(column(values, name, "int64", count))
    return result


cdef int check_all(Sampler kind, Parameter a, Parameter b, Parameter c) except -1:
    cdef Py_ssize_t i
    for i in range(max(a.count, b.count, c.count) if min(a.count, b.count, c.count) else 0):
        if kind == UNIFORM:
            checks.check_uniform(a.real(i), b.real(i))
        elif kind == NORMAL or kind == LOGNORMAL:
            checks.check_normal(a.real(i), b.real(i))
        elif kind == EXPONENTIAL:
            checks.check_exponential(a.real(i))
        elif kind == GAMMA:
            checks.check_gamma(a.real(i), b.real(i))
        elif kind == TRIANGULAR:
            checks.check_triangular(a.real(i), b.real(i), c.real(i))
        elif kind == INTEGER:
            checks.check_integer(a.integer(i), b.integer(i))
        elif kind == POISSON:
            checks.check_poisson(a.real(i))
        else:
            checks.check_binomial(a.integer(i), b.real(i))


@cython.final
cdef class RandomArray:
    """A stream for each id. Every sampler returns an array with one value for each.

    A parameter is one number, or an array with one for each id. A call that is refused draws
    nothing. See Samplers for the distributions.
    """

    cdef uint64_t seed, domain
    cdef Py_ssize_t count
    cdef int dims
    cdef uint64_t* ids      # this array and the next two are one allocation
    cdef uint64_t* drawn    # each agent's count of draws: some samplers try until they succeed
    cdef uint64_t* turns    # only the first is set if `same_turn`
    cdef bint same_turn
    cdef bint used          # whether any agent has drawn yet
    cdef object empty       # numpy.empty
    cdef uint64_t blocks[4 * CHUNK]  # the current block of each agent of the current chunk

    def __cinit__(self, seed, domain, ids, turns, dims=2):
        self.seed = uint64(seed, "seed")
        self.domain = uint64(domain, "domain")
        self.dims = whole(dims, "dims", 1, checks.MAX_DIMS)
        self.count, self.empty = len(ids), numpy.empty
        cdef Parameter given_ids = wholes(ids, "ids", self.count)
        cdef Parameter given_turns = wholes(turns, "turns", self.count)
        cdef Py_ssize_t i, room = self.count + PADDING
        self.same_turn = True
        for i in range(1, given_turns.count):
            self.same_turn &= given_turns.integer(i) == given_turns.integer(0)
        cdef Py_ssize_t n_turns = min(given_turns.count, 1) if self.same_turn else self.count
        # Copies, because the columns that they came from may be reordered or freed.
        self.ids = <uint64_t*>PyMem_Calloc(2 * room + n_turns + PADDING, sizeof(uint64_t))
        if self.ids == NULL:
            raise MemoryError(f"no room for the streams of {self.count} agents")
        self.drawn, self.turns = self.ids + room, self.ids + 2 * room
        memcpy(self.ids, given_ids.values, given_ids.count * sizeof(uint64_t))
        memcpy(self.turns, given_turns.values, n_turns * sizeof(uint64_t))

    def __dealloc__(self):
        PyMem_Free(self.ids)

    def __len__(self):
        return self.count

    def select(self, const uint8_t[:] mask not None):
        """The streams of the agents that a mask picks, each going on from its last draw."""
        cdef Py_ssize_t k, j = 0
        if mask.shape[0] != self.count:
            raise IndexError(mask.shape[0])
        ids = self.empty((2, numpy.count_nonzero(mask)), "int64")
        cdef int64_t[:, :] kept = ids
        for k in range(self.count):
            if mask[k]:
                kept[0, j], kept[1, j] = self.ids[k], self.turns[0 if self.same_turn else k]
                j += 1
        cdef RandomArray result = RandomArray(self.seed, self.domain, ids[0], ids[1], self.dims)
        result.used, j = self.used, 0
        for k in range(self.count):
            if mask[k]:
                result.drawn[j] = self.drawn[k]
                j += 1
        return result

    cdef void compute_blocks(self, Py_ssize_t first) noexcept:
        """Fill `blocks` for the chunk that starts with this agent."""
        cdef Py_ssize_t k, count = min(CHUNK, self.count - first)
        cdef uint64_t[CHUNK] numbers, turns
        cdef uint64_t seed = self.seed, domain = self.domain, zero = 0, turn = self.turns[0]
        if self.same_turn and not self.used:
            philox(seed, domain, &zero, self.ids + first, &turn, 0, count, 4, self.blocks)
            return
        for k in range(min(CHUNK, count + PADDING)):
            numbers[k] = self.drawn[first + k] >> 2
            turns[k] = turn if self.same_turn else self.turns[first + k]
        philox(seed, domain, numbers, self.ids + first, turns, 1, count, 4, self.blocks)

    cdef inline void load(self, Stream* s, Py_ssize_t i) noexcept:
        """Make `s` the stream of an agent of the current chunk."""
        scalar.seek(s, self.seed, self.domain, self.ids[i], self.turns[0 if self.same_turn else i])
        s.drawn, s.held = self.drawn[i], (self.drawn[i] >> 2) + 1
        memcpy(s.bits, &self.blocks[4 * (<size_t>i % CHUNK)], sizeof(s.bits))

    cdef inline void resume(self, Stream* s, Py_ssize_t i) noexcept:
        """As load(), in a loop over all agents in order."""
        if <size_t>i % CHUNK == 0:
            self.compute_blocks(i)
        self.load(s, i)

    cdef void next_draws(self, Py_ssize_t first, Py_ssize_t count, uint64_t* out) noexcept:
        """Take one draw for each agent of a chunk. `out` has room for a whole one."""
        cdef uint64_t* drawn = self.drawn + first
        cdef uint64_t zero = 0, turn = self.turns[0]
        cdef Py_ssize_t k
        if self.same_turn and not self.used:
            philox(self.seed, self.domain, &zero, self.ids + first, &turn, 0, count, 1, out)
        else:
            self.compute_blocks(first)
            for k in range(count):
                out[k] = self.blocks[4 * k + (drawn[k] & 3)]
        for k in range(count):
            drawn[k] += 1

    cdef void draw_uniforms(self, Parameter low, Parameter high, double* out) noexcept:
        """As next_uniform() for each agent."""
        cdef uint64_t bits[CHUNK]
        cdef Py_ssize_t k, first, count
        cdef double start, end, value
        for first in range(0, self.count, CHUNK):
            count = min(CHUNK, self.count - first)
            self.next_draws(first, count, bits)
            for k in range(count):
                start, end = low.real(first + k), high.real(first + k)
                value = start + (end - start) * unit_of(bits[k])
                out[first + k] = start if value == end else value

    cdef void draw_normals(self, Parameter mean, Parameter sd, double* out) noexcept:
        """As next_normal() for each agent, none of which has drawn yet."""
        cdef Py_ssize_t i, first, count
        cdef Stream s
        for first in range(0, self.count, CHUNK):
            count = min(CHUNK, self.count - first)
            self.compute_blocks(first)
            first_normals(self.blocks, count, out + first, self.drawn + first)
            for i in range(first, first + count):
                if self.drawn[i]:
                    out[i] = mean.real(i) + sd.real(i) * out[i]
                else:
                    self.load(&s, i)
                    out[i] = scalar.next_normal(&s, mean.real(i), sd.real(i))
                    self.drawn[i] = s.drawn

    cdef void draw_gammas(
        self, Py_ssize_t first, double shape, double scale, double* out
    ) noexcept:
        """As next_gamma() for a chunk whose agents share a turn and have not drawn; shape >= 1.

        Its first trial is made for all at once, each step for the list of those that need it. The
        few whose trial fails start again, one by one.
        """
        cdef Py_ssize_t j, k, n_listed = 0, count = min(CHUNK, self.count - first)
        cdef double centre = shape - 1.0 / 3, spread = 1 / sqrt(9 * centre), x, v, u
        cdef uint64_t* drawn = self.drawn + first
        cdef uint64_t one = 1, turn = self.turns[0]
        cdef double[CHUNK] normals, cubes
        cdef uint64_t tests[CHUNK]  # the draw after the normal, which accepts or rejects it
        cdef uint64_t ids[CHUNK + PADDING]
        cdef uint64_t later[CHUNK]
        cdef uint8_t doubtful[CHUNK]
        cdef Py_ssize_t listed[CHUNK]
        cdef Stream s
        self.compute_blocks(first)
        first_normals(self.blocks, count, normals, drawn)

        for k in range(count):  # a normal that took the whole block leaves the test to the next
            tests[k] = self.blocks[4 * k + 2]
            listed[n_listed], ids[n_listed] = k, self.ids[first + k]
            n_listed += drawn[k] == 4
        for j in range(PADDING):
            ids[n_listed + j] = 0
        philox(self.seed, self.domain, &one, ids, &turn, 0, n_listed, 1, later)
        for j in range(n_listed):
            tests[listed[j]] = later[j]

        for k in range(count):
            x, u = normals[k], 1 - unit_of(tests[k])
            v = 1 + spread * x
            cubes[k] = v * v * v
            out[k] = centre * cubes[k] * scale
            doubtful[k] = (v <= 0) | (u >= 1 - 0.0331 * (x * x) * (x * x))
        n_listed = 0
        for k in range(count):
            listed[n_listed] = k
            n_listed += doubtful[k] | (drawn[k] == 0)
            drawn[k] += 1

        for j in range(n_listed):
            k = listed[j]
            x, u, v = normals[k], 1 - unit_of(tests[k]), cubes[k]
            if not (drawn[k] > 1 and v > 0 and log(u) < x * x / 2 + centre * (1 - v + log(v))):
                drawn[k] = 0
                self.load(&s, first + k)
                out[k] = scalar.next_gamma(&s, shape, scale)
                drawn[k] = s.drawn

    cdef object floats(self, Sampler kind, Parameter a, Parameter b=None, Parameter c=None):
        b, c = b or a, c or a  # unused parameters are ignored
        check_all(kind, a, b, c)
        result = self.empty(self.count)
        cdef double* out = <double*>address(result)
        cdef Py_ssize_t i
        cdef Stream s
        if kind == UNIFORM:
            self.draw_uniforms(a, b, out)
        elif kind == NORMAL and not self.used:
            self.draw_normals(a, b, out)
        elif (kind == GAMMA and not self.used and self.same_turn and a.count == b.count == 1
              and a.real(0) >= 1):
            for i in range(0, self.count, CHUNK):
                self.draw_gammas(i, a.real(0), b.real(0), out + i)
        else:
            for i in range(self.count):
                self.resume(&s, i)
                out[i] = draw(kind, &s, a.real(i), b.real(i), c.real(i))
                self.drawn[i] = s.drawn
        self.used = True
        return result

    cdef object counts(self, Sampler kind, Parameter a, Parameter b):
        check_all(kind, a, b, b)
        result = self.empty(self.count, "int64")
        cdef int64_t* out = <int64_t*>address(result)
        cdef Py_ssize_t i
        cdef Stream s
        for i in range(self.count):
            self.resume(&s, i)
            if kind == INTEGER:
                out[i] = scalar.next_integer(&s, a.integer(i), b.integer(i))
            elif kind == POISSON:
                out[i] = scalar.next_poisson(&s, a.real(i))
            else:
                out[i] = scalar.next_binomial(&s, a.integer(i), b.real(i))
            self.drawn[i] = s.drawn
        self.used = True
        return result

    def random(self):
        return self.uniform()

    def uniform(self, low=0.0, high=1.0):
        return self.floats(UNIFORM, reals(low, "low", self.count), reals(high, "high", self.count))

    def normal(self, mean=0.0, sd=1.0):
        return self.floats(NORMAL, reals(mean, "mean", self.count), reals(sd, "sd", self.count))

    def exponential(self, mean=1.0):
        return self.floats(EXPONENTIAL, reals(mean, "mean", self.count))

    def lognormal(self, mean=0.0, sd=1.0):
        return self.floats(LOGNORMAL, reals(mean, "mean", self.count), reals(sd, "sd", self.count))

    def gamma(self, shape, scale=1.0):
        cdef Parameter shapes = reals(shape, "shape", self.count)
        return self.floats(GAMMA, shapes, reals(scale, "scale", self.count))

    def triangular(self, low, mode, high):
        cdef Parameter lows = reals(low, "low", self.count), modes = reals(mode, "mode", self.count)
        return self.floats(TRIANGULAR, lows, modes, reals(high, "high", self.count))

    def chance(self, p):
        cdef Parameter chances = reals(p, "p", self.count)
        cdef Py_ssize_t k, first, count, step = chances.step
        for k in range(chances.count):
            checks.check_chance(chances.real(k))
        result = self.empty(self.count, bool)
        cdef uint8_t* out = <uint8_t*>address(result)
        cdef const double* limits = <const double*>chances.values
        cdef uint64_t bits[CHUNK]
        for first in range(0, self.count, CHUNK):
            count = min(CHUNK, self.count - first)
            self.next_draws(first, count, bits)
            for k in range(count):
                out[first + k] = unit_of(bits[k]) < limits[step * (first + k)]
        self.used = True
        return result

    def integer(self, low, high):
        cdef Parameter lows = wholes(low, "low", self.count)
        return self.counts(INTEGER, lows, wholes(high, "high", self.count))

    def poisson(self, mean):
        cdef Parameter means = reals(mean, "mean", self.count)
        return self.counts(POISSON, means, means)

    def binomial(self, n, p):
        return self.counts(BINOMIAL, wholes(n, "n", self.count), reals(p, "p", self.count))

    def direction(self, dims=None):
        """Vectors of length 1, one to a row."""
        cdef int axes = self.dims if dims is None else whole(dims, "dims", 1, checks.MAX_DIMS)
        result = self.empty((self.count, axes))
        cdef double* out = <double*>address(result)
        cdef Py_ssize_t i
        cdef Stream s
        for i in range(self.count):
            self.resume(&s, i)
            scalar.next_direction(&s, axes, out + i * axes)
            self.drawn[i] = s.drawn
        self.used = True
        return result

    def choice(self, sequence, weights=None):
        """An item for each agent. `weights` is one row for all, or a row for each agent."""
        cdef Py_ssize_t i, options = checks.count_options(sequence, False)
        all_present(sequence)
        item_at(sequence, 0)  # which refuses a table
        items = numpy.asarray(list(sequence) if isinstance(sequence, (str, bytes)) else sequence)
        if items.dtype.kind == "U" and not isinstance(sequence, numpy.ndarray):
            if not all([isinstance(item, str) for item in sequence]):
                items = numpy.array(sequence, object)  # or 1 among strings would turn into "1"
        if weights is None:
            return items[self.integer(0, options)]

        weights = all_present(weights)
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
