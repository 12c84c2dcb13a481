"""Binary operators, on whatever values they are given."""

import operator
from typing import Any

from swarmcore.compiler.core import protocols
from swarmcore.compiler.core.context import Context
from swarmcore.compiler.core.values import Constant, Tuple, Value
from swarmcore.compiler.language import constants, externals, numbers, objects
from swarmcore.compiler.language.containers import arrays, list_methods, lists
from swarmcore.compiler.language.notes import Object

_SEQUENCES = (Tuple, lists.List, externals.ExternalItems)
_COMBINING = (operator.add, operator.sub, operator.and_, operator.or_, operator.xor)


def _is_text(value: Value) -> bool:
    return isinstance(value, Constant) and type(value.value) is str


def binary(
    c: Context, function: Any, left: Value, right: Value, is_in_place: bool = False
) -> Value:
    if constants.are_known([left, right]):
        return constants.fold(c, function, [left, right])
    options = (*left.options(), *right.options())
    may_combine = function in _COMBINING and all(
        any(isinstance(each, Object) for each in side.options()) for side in (left, right)
    )
    if not (may_combine or any(isinstance(each, _SEQUENCES) or _is_text(each) for each in options)):
        return numbers.arithmetic(c, function, left, right)

    def of_containers(a: Value, b: Value) -> Value:
        c.on_demand("the first operator on two of Python's containers")
        return objects.combine(c, function, a, b, is_in_place)

    def one(a: Value, b: Value) -> Value:
        if (_is_text(a) or _is_text(b)) and function in (operator.add, operator.mod):
            return objects.call_pure(c, function, a, b)
        if isinstance(a, _SEQUENCES) or isinstance(b, _SEQUENCES):
            if function is operator.add and (isinstance(a, Object) or isinstance(b, Object)):
                return objects.combine(c, function, a, b, is_in_place)
            return list_methods.combine(c, function, a, b)
        if may_combine and isinstance(a, Object) and isinstance(b, Object):
            return c.branch(
                objects.is_container(c, a),
                lambda: of_containers(a, b),
                lambda: numbers.arithmetic(c, function, a, b),
            )
        return numbers.arithmetic(c, function, a, b)

    return c.split(left, lambda a: c.split(right, lambda b: one(a, b)))


def in_place(c: Context, function: Any, left: Value, right: Value) -> Value:
    """`left += right` and its like. A list is changed, and any other value replaced."""
    options = right.options()
    adds_items = function is operator.add and all(isinstance(each, _SEQUENCES) for each in options)

    def is_changed(value: Value) -> bool:
        # An object that is no list or deque has no `extend`, so then the turn stops.
        is_kept_list = adds_items and isinstance(value, Object) and not value.frozen
        return is_kept_list or isinstance(value, lists.List | externals.ExternalItems)

    def one(a: Value) -> Value:
        if not is_changed(a):
            return binary(c, function, a, right, is_in_place=True)
        if function is not operator.add:
            c.stop("this operator on a list", "make a new list")
        if any(isinstance(each, arrays.Array) for each in options):  # NumPy adds item by item
            c.stop("`+=` of a list and a NumPy array", "use extend()")
        protocols.call(c, protocols.method(c, a, "extend"), [right], {})
        return a

    if any(map(is_changed, left.options())):
        return c.split(left, one)
    return binary(c, function, left, right, is_in_place=True)
