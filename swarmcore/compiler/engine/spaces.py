"""What a kind of space gives the compiler."""

import math
from collections.abc import Callable, Iterable, Mapping
from typing import Any, NamedTuple

from swarmcore.compiler.core.context import OPERATIONS, SENSING, WOULD_RAISE, Context
from swarmcore.compiler.core.ir import Word, f64
from swarmcore.compiler.core.protocols import Members, is_constant, word_of
from swarmcore.compiler.core.values import Scalar, Value
from swarmcore.compiler.engine import queries
from swarmcore.compiler.language import numbers
from swarmcore.model.native.operation import Operation


class Translation(NamedTuple):
    """Returned by `SpaceAdapter.translation`."""

    handles: tuple[type, ...]  # the classes of senses and requests that `senses` translates
    senses: Members
    place: Callable[[Context, int, Word], Value]  # of a row of a population
    facts: Callable[[Any], dict[str, Any]] = lambda index: {}  # fixed for a population's index


def add_operations(operations: Mapping[str, Operation], sensing: Iterable[str]) -> None:
    """Let `Context.operate` call these. `sensing` names those that would notice an earlier move."""
    for name, operation in operations.items():
        if OPERATIONS.setdefault(name, operation) != operation:
            raise ValueError(f"there is an operation {name!r} already; give yours a prefix")
    SENSING.update(sensing)


def listed_by(c: Context, kind: Value, operation: str, *arguments: Word) -> Value:
    """The neighbours that an operation lists. Its last arguments are a filter and the first hit."""

    def of(wanted: object, kinds: set[int]) -> Value:
        filter = c.address_of(None) if wanted is None else c.slot("filter", wanted)
        count = c.operate(operation, *arguments, filter, first := c.ir.scratch(8))
        sources = queries.having(c, c.layout.home.same_space, kinds)
        return queries.HitList(sources, False, c.ir.load("ptr", first), count)

    return queries.with_kinds(c, kind, of)


def radius_of(c: Context, radius: Value) -> Word:
    """The radius of a query. None, for the whole sight, becomes NaN."""

    def one(radius: Value) -> Value:
        if is_constant(radius, None):
            return Scalar(float, f64(math.nan))
        word = numbers.as_real(c, radius)
        c.require(c.ir.compare("ord", word, word), WOULD_RAISE)
        return Scalar(float, word)

    return word_of(c.split(radius, one))
