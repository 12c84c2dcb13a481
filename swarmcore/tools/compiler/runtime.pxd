# What the generated code of `--compile` calls. Each function gives what Python would, and where
# that is an error or a rare case, it asks Python.
cimport cython
from cpython.dict cimport PyDict_GetItemWithError
from cpython.float cimport PyFloat_AS_DOUBLE, PyFloat_CheckExact
from cpython.long cimport PyLong_AsDouble, PyLong_CheckExact
from cpython.object cimport Py_EQ, Py_GE, Py_GT, Py_LE, Py_LT, PyObject, PyObject_RichCompareBool
from libc cimport math

from swarmcore.model.engine cimport Cohort
from swarmcore.model.handle cimport Handle, me_of, turn_of
from swarmcore.model.neighbors cimport Neighbors, found_at
from swarmcore.model.sensing cimport id_of, value_of
from swarmcore.model.table cimport FLOAT, Column, Values, object_at
from swarmcore.model.turn cimport Turn
from swarmcore.spaces.cell_list cimport Hit


cdef inline object box(object value):
    """Keeps Cython from giving an expression a C type."""
    return value


cdef inline object look_up(dict scope, dict builtins, str name):
    cdef PyObject* found = PyDict_GetItemWithError(scope, name)
    if found == NULL:
        found = PyDict_GetItemWithError(builtins, name)
    if found == NULL:
        raise NameError(f"name {name!r} is not defined")
    return <object>found


cdef inline object either(object found, object original, object compiled):
    return compiled if found is original else found


cdef inline bint is_a(object value, object cls) noexcept:
    return type(value) is cls


# Numbers

cdef inline bint is_float(object value) noexcept:
    return PyFloat_CheckExact(value)


cdef inline bint is_number(object value) noexcept:
    return PyFloat_CheckExact(value) or PyLong_CheckExact(value) or value is True or value is False


cdef inline bint is_exact(object value) except -1:
    """Whether it is a number that a double holds without rounding."""
    return PyFloat_CheckExact(value) or (is_number(value) and abs(value) < 9007199254740992.0)


cdef inline bint has_number(object owner, str name) except -1:
    return is_number(getattr(owner, name, None))


cdef inline double real(object number) except? -1:
    if PyFloat_CheckExact(number):
        return PyFloat_AS_DOUBLE(number)
    if not is_number(number):
        raise TypeError(
            f"a number has become {number!r} in the middle of a compiled function; convert it "
            "with float(), or run without compiling"
        )
    return PyLong_AsDouble(number)


cdef inline bint compare(double left, object number, int how) except -1:
    if not PyFloat_CheckExact(number):
        return PyObject_RichCompareBool(left, number, how)
    cdef double right = PyFloat_AS_DOUBLE(number)
    if how == Py_LT or how == Py_LE:
        return left < right if how == Py_LT else left <= right
    if how == Py_GT or how == Py_GE:
        return left > right if how == Py_GT else left >= right
    return (left == right) == (how == Py_EQ)


@cython.cdivision(True)
cdef inline double divide(double left, double right) except? -1:
    return left / right if right != 0 else real(box(left) / box(right))


cdef inline double power(double base, double whole) except? -1:
    cdef volatile double exponent = whole  # or the C compiler would square it, and round otherwise
    cdef double result = math.pow(base, exponent)
    return result if math.isfinite(result) else real(box(base) ** box(whole))


cdef inline double least(double first, double second) noexcept:
    return second if second < first else first


cdef inline double most(double first, double second) noexcept:
    return second if second > first else first


cdef inline double checked(double result, object function, double argument) except? -1:
    """The result of a function of C's library, which Python's may refuse."""
    return result if math.isfinite(result) else real(function(argument))


cdef inline double sqrt(object function, double x) except? -1:
    return checked(math.sqrt(x), function, x)


cdef inline double exp(object function, double x) except? -1:
    cdef volatile double late = x  # the compiler's own result for a constant might differ
    return checked(math.exp(late), function, x)


cdef inline double sin(object function, double x) except? -1:
    cdef volatile double late = x
    return checked(math.sin(late), function, x)


cdef inline double cos(object function, double x) except? -1:
    cdef volatile double late = x
    return checked(math.cos(late), function, x)


cdef inline double fabs(object function, double x) noexcept:
    return math.fabs(x)


# The agent's own row

cdef inline Values* column_of(Turn turn, Py_ssize_t index) noexcept:
    return &(<Column>turn.table.numeric[index]).values


cdef inline object me_for(object actions):
    return me_of(<Handle>actions)


cdef inline double own_real(object me, Py_ssize_t index) except? -1:
    cdef Turn turn = turn_of(<Handle>me)
    return (<double*>column_of(turn, index).data)[turn.row]


cdef inline object own_number(object me, Py_ssize_t index):
    cdef Turn turn = turn_of(<Handle>me)
    cdef Values* column = column_of(turn, index)
    return object_at(column.data, column.type, turn.row)


cdef inline int set_real(object me, Py_ssize_t index, double value) except -1:
    cdef Turn turn = turn_of(<Handle>me)
    (<double*>column_of(turn, index).data)[turn.row] = value
    turn.used.wrote = True


# Neighbours, without an object for each

cdef inline Py_ssize_t count_of(object near) except -1:
    return (<Neighbors>near).listed().count


cdef inline Turn turn_for(object near):
    return (<Neighbors>near).turn


cdef inline Hit hit_of(object near, Py_ssize_t k) noexcept:
    return (<Neighbors>near).turn.hits.at[(<Neighbors>near).near.begin + k]


cdef inline object neighbor(Turn turn, Hit hit):
    return found_at(turn, &hit)


cdef inline double told(Turn turn, Hit hit, int column) noexcept:
    cdef double value = 0
    value_of(turn, &hit, column, &value)
    return value


cdef inline object their_id(Turn turn, Hit hit):
    return id_of(turn, &hit)


cdef inline double their_real(Turn turn, Hit hit, int column, str name) except? -1:
    cdef const Values* values = (<Cohort>turn.engine.cohort_at[hit.source]).visible[column]
    if values == NULL or values.type != FLOAT:
        return real(getattr(neighbor(turn, hit), name))
    return (<const double*>values.seen)[hit.row]


cdef inline object their_number(Turn turn, Hit hit, int column, str name):
    cdef const Values* values = (<Cohort>turn.engine.cohort_at[hit.source]).visible[column]
    if values == NULL:
        return getattr(neighbor(turn, hit), name)
    return object_at(values.seen, values.type, hit.row)
