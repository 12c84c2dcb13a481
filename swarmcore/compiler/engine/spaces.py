"""What a kind of space gives the compiler."""

import math
from collections.abc import Callable
from typing import Any, NamedTuple

from swarmcore.compiler.core.context import WOULD_RAISE, Context
from swarmcore.compiler.core.ir import Word, f64
from swarmcore.compiler.core.protocols import Members, is_constant, word_of
from swarmcore.compiler.core.values import Scalar, Value
from swarmcore.compiler.language import numbers


class Translation(NamedTuple):
    """Returned by `SpaceAdapter.translation`."""

    handles: tuple[type, ...]  # the classes of senses and requests that `senses` translates
    senses: Members
    place: Callable[[Context, int, Word], Value]  # of a row of a population
    facts: Callable[[Any], dict[str, Any]] = lambda index: {}  # fixed for a population's index


def radius_of(c: Context, radius: Value) -> Word:
    """The radius of a query. None, for the whole sight, becomes NaN."""

    def one(radius: Value) -> Value:
        if is_constant(radius, None):
            return Scalar(float, f64(math.nan))
        word = numbers.as_real(c, radius)
        c.require(c.ir.compare("ord", word, word), WOULD_RAISE)
        return Scalar(float, word)

    return word_of(c.split(radius, one))
