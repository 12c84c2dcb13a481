"""The objects that a Python agent holds during its turn, and that raise after it.

Making them anew for each turn would cost as much as a small agent's whole update, so the last
turn's are reused, unless somebody kept one: a kept one goes on raising.
"""

cimport cython
from cpython.object cimport Py_TYPE, PyTypeObject
from cpython.tuple cimport PyTuple_GET_ITEM, PyTuple_GET_SIZE

from swarmcore.kernel.fast_calls cimport (
    FastMethod, class_attribute, own_inherited_methods, positional_count, vectorcall,
)
from swarmcore.kernel.random cimport Samplers, Stream
from swarmcore.model.engine cimport NO_CLAIM, WON, Kind

import dis
import functools
import inspect

from swarmcore.kernel.errors import IllegalActionError

cdef extern from *:
    """
    /* Whether reading an attribute, which its class has as `member`, is sure to stay within C. */
    static inline int swarmcore_is_plain(PyTypeObject* cls, PyObject* member, PyObject* hook) {
        if (member != NULL && Py_TYPE(member)->tp_descr_get != NULL && (
            Py_IS_TYPE(member, &PyProperty_Type) || Py_IS_TYPE(member, &PyClassMethod_Type)
            || PyType_HasFeature(Py_TYPE(member), Py_TPFLAGS_HEAPTYPE)
        )) return 0;
        return cls->tp_getattro == PyObject_GenericGetAttr
            || _PyType_Lookup(cls, hook) == _PyType_Lookup(&PyBaseObject_Type, hook);
    }
    /* That attribute, or None if reading it fails. */
    static inline PyObject* swarmcore_read(PyObject* owner, PyObject* name, PyObject* member) {
        PyObject* value =
            member != NULL && Py_TYPE(member)->tp_descr_get && Py_TYPE(member)->tp_descr_set
            ? Py_TYPE(member)->tp_descr_get(member, owner, (PyObject*)Py_TYPE(owner))
            : PyObject_GenericGetAttr(owner, name);
        if (value != NULL) return value;
        PyErr_Clear();
        Py_RETURN_NONE;
    }
    """
    bint is_plain "swarmcore_is_plain" (PyTypeObject* cls, PyObject* member, str hook)
    object attribute_or_none "swarmcore_read" (object owner, PyObject* name, PyObject* member)
    PyObject* PyFunction_GET_CODE(PyObject* function)

    ctypedef struct PyThreadState:
        void* c_tracefunc
        void* c_profilefunc

    PyThreadState* PyThreadState_Get()

cdef enum:
    MOST_ARGUMENTS = 16  # an action that is given more is called the slow way


cdef int expired() except -1:
    raise IllegalActionError(
        "actions, neighbours and `me` work only during the turn that they were given for; "
        "keep ids or plain values instead"
    )


@cython.freelist(16)
cdef class Handle:
    def __reduce_ex__(self, protocol):
        raise TypeError(f"a {type(self).__name__} lasts for one turn, and cannot be copied")


@cython.final
cdef class TurnRandom(Samplers):
    """An agent's own random numbers, keyed by its id and its count of turns."""

    cdef Turn turn
    cdef uint64_t serial

    cdef Stream* stream_now(self) except NULL:
        if self.turn is None or self.turn.serial != self.serial:
            expired()
        return &self.turn.stream


own_inherited_methods(TurnRandom)


cdef class ColumnAttribute:
    def __cinit__(self, PopulationData population not None, Column column not None):
        self.population, self.column = population, column


cdef class BasicSenses(Handle):
    @property
    def id(self):
        """This agent's id."""
        check_turn(self)
        return self.turn.id

    @property
    def now(self):
        """The simulation's time."""
        check_turn(self)
        return self.turn.engine.now

    @property
    def phase(self):
        """The name of the running phase."""
        check_turn(self)
        return self.turn.engine.phase

    @property
    def outcome(self):
        """Whether the claims of its previous turn (take, kill) all won; None if it made none."""
        cdef Turn turn = turn_of(self)
        return None if turn.outcome == NO_CLAIM else turn.outcome == WON

    @property
    def random(self):
        """This agent's random numbers."""
        check_turn(self)
        cdef PyObject* random = <PyObject*>(<Kind>kind_at(self.turn, self.turn.row)).spare_random
        if random == <PyObject*>None or (<TurnRandom>random).serial != self.serial:
            return issue_random(self.turn)
        return <object>random

    def sleep(self, double delay):
        """Ask for the next turn after `delay`. Without it, a self-timed agent never wakes."""
        cdef Turn turn = turn_of(self)
        turn.enforce(turn.sleep(delay))


cdef TurnRandom issue_random(Turn turn):
    cdef PyObject* kind = kind_at(turn, turn.row)
    if not is_unshared(<PyObject*>(<Kind>kind).spare_random):
        (<Kind>kind).spare_random = TurnRandom.__new__(TurnRandom)
    cdef TurnRandom random = <TurnRandom>(<Kind>kind).spare_random
    if random.turn is not turn:
        random.turn = turn
    random.serial, random.dims = turn.serial, turn.population.index.dims
    return random


cdef inline object me_in(Turn turn):
    if turn.batch_me is not None:
        return turn.batch_me
    cdef PyObject* kind = kind_at(turn, turn.row)
    cdef PyObject* me = <PyObject*>(<Kind>kind).spare_me
    if me != <PyObject*>None and (<Handle>me).serial == turn.serial:
        return <object>me
    if is_unshared(me) and (<Handle>me).turn is turn:
        (<Handle>me).serial = turn.serial
        return <object>me
    (<Kind>kind).spare_me = <Handle?>turn.population.me_class()
    return issue((<Kind>kind).spare_me, turn)


cdef object me_for(Turn turn):
    return me_in(turn)


@cython.final
cdef class Action(FastMethod):
    """What `@action` makes of a method: it puts `me` among the arguments."""

    cdef readonly object rule  # the method as its author wrote it
    cdef object owner   # the Actions class that last called it, known to be in `owners`
    cdef readonly set owners   # all the Actions classes that have it as a method
    cdef tuple path     # ("a", "b") if all that the rule does is `return me.a.b`; otherwise None
    cdef object code    # the code object that `path` was read from

    @property
    def __signature__(self):
        """As the agent calls it, without `me`."""
        signature = inspect.signature(self.rule)
        return signature.replace(parameters=[
            parameter for place, parameter in enumerate(signature.parameters.values())
            if place != 1 or parameter.kind > parameter.POSITIONAL_OR_KEYWORD
        ])


cdef bint is_offered(Action action, PyObject* actions) except -1:
    cls = type(<object>actions)
    if not (cls in action.owners and issubclass(cls, Handle)):
        return False
    action.owner = cls
    return True


cdef object call_action(PyObject* action, PyObject** args, size_t flags, PyObject* names):
    cdef PyObject* with_me[MOST_ARGUMENTS + 1]
    cdef Py_ssize_t k, positional = positional_count(flags)
    cdef Py_ssize_t count = positional + (0 if names == NULL else PyTuple_GET_SIZE(<object>names))
    if positional == 0 or count > MOST_ARGUMENTS or not (
        <PyObject*>Py_TYPE(<object>args[0]) == <PyObject*>(<Action>action).owner
        or is_offered(<Action>action, args[0])
    ):
        return vectorcall(<PyObject*>(<Action>action).general, args, flags, names)
    check_turn(<Handle>args[0])
    me = me_in((<Handle>args[0]).turn)
    if count == 1 and (<Action>action).path is not None:
        value = follow_path(<Action>action, me)
        if value is not None:
            return value
    with_me[0], with_me[1] = args[0], <PyObject*>me
    for k in range(1, count):
        with_me[k + 1] = args[k]
    (<Handle>me).turn.in_action += 1
    try:
        return vectorcall(<PyObject*>(<Action>action).rule, with_me, positional + 1, names)
    finally:
        (<Handle>me).turn.in_action -= 1


cdef tuple returned_path(object rule):
    """The names in a function that is only `return me.a.b`; None for any other."""
    if not inspect.isfunction(rule):
        return None
    code = rule.__code__
    if code.co_argcount != 2 or code.co_kwonlyargcount or len(code.co_code) > 100:
        return None
    steps = [step for step in dis.get_instructions(code) if step.opname not in ("RESUME", "NOP")]
    reads = steps[1:len(steps) - 1]
    expected = ["LOAD_FAST"] + ["LOAD_ATTR"] * len(reads) + ["RETURN_VALUE"]
    if [step.opname for step in steps] != expected or steps[0].argval != code.co_varnames[1]:
        return None
    return tuple([step.argval for step in reads])


cdef object follow_path(Action action, object value):
    """What a rule that only reads an attribute would return, at a third of the cost of calling it.

    None means that the rule must be called after all: to show it to a debugger or a profiler, to
    run a property, or to fail at its own line. No Python code has run by then.
    """
    cdef PyThreadState* thread = PyThreadState_Get()
    cdef PyTypeObject* cls
    cdef PyObject* name
    cdef PyObject* member
    cdef Py_ssize_t k
    if thread.c_tracefunc != NULL or thread.c_profilefunc != NULL or (
        PyFunction_GET_CODE(<PyObject*>action.rule) != <PyObject*>action.code
    ):
        return None
    for k in range(PyTuple_GET_SIZE(action.path)):
        cls, name = Py_TYPE(value), PyTuple_GET_ITEM(action.path, k)
        member = class_attribute(cls, <object>name)
        if not is_plain(cls, member, "__getattribute__"):
            action.path = None
            return None
        value = attribute_or_none(value, name, member)
        if value is None:
            return None
    return value


def action(method):
    """Make a method of an Actions class something that agents can do.

    The method takes `me` after `self`: the agent's row, its exact senses, its requests and the
    world. The agent calls it without.
    """
    cdef set owners = set()

    def perform(Handle actions not None, /, *args, **options):
        if type(actions) not in owners:
            raise IllegalActionError("an action must be a method of the Actions on offer")
        cdef Turn turn = turn_of(actions)
        turn.in_action += 1
        try:
            return method(actions, me_in(turn), *args, **options)
        finally:
            turn.in_action -= 1

    cdef Action made = Action.__new__(Action)
    made.entry, made.general, made.rule, made.owners = call_action, perform, method, owners
    made.path, made.code = returned_path(method), getattr(method, "__code__", None)
    functools.update_wrapper(made, method)
    del made.__wrapped__  # or help() would show `me`, which the agent does not pass
    made.__rule__ = method
    made.__adopt__ = owners.add  # called by each Actions class that has it as a method
    return made
