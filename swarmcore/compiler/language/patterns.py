"""The patterns of `match`: values, names, alternatives, and tuples or lists of patterns."""

import ast
import functools
import operator

from swarmcore.compiler.core import protocols
from swarmcore.compiler.core.flow import Junction
from swarmcore.compiler.core.ir import Word, i64
from swarmcore.compiler.core.values import Constant, Scalar, Tuple, Value, constant
from swarmcore.compiler.language import comparisons, source
from swarmcore.compiler.language.containers import lists
from swarmcore.compiler.language.expressions import Expressions

ADVICE = "use `if`, or match on values and tuples of them"


def bind(scope: Expressions, pattern: ast.pattern, subject: Value, otherwise: Junction) -> None:
    """Go on with the pattern's names set, or at `otherwise` with none of them changed."""
    values = _captured(scope, pattern, subject, otherwise)
    for name, value in zip(_names_in(pattern), values, strict=True):
        scope.store(name, value)


def _names_in(pattern: ast.pattern | None) -> list[str]:
    match pattern:
        case ast.MatchAs(pattern=inner, name=str(name)):
            return [*_names_in(inner), name]
        case ast.MatchSequence(patterns=parts):
            return [name for part in parts for name in _names_in(part)]
    return []


def _captured(
    scope: Expressions, pattern: ast.pattern, subject: Value, otherwise: Junction
) -> list[Value]:
    """The values for `_names_in(pattern)`."""
    c = scope.at(pattern)

    def require(holds: Word) -> None:
        c.when(c.ir.negate(holds), otherwise.leave)

    def of_items(parts: list[ast.pattern], value: Value) -> Value:
        if isinstance(value, Scalar) or (
            isinstance(value, Constant) and not isinstance(value.value, tuple | list)
        ):
            otherwise.leave()
        if not isinstance(value, Tuple | lists.List):
            c.refuse("a pattern of several items for {}", value, ADVICE)
        require(c.ir.compare("eq", lists.size_of(c, value), i64(len(parts))))
        items = [lists.item_at(c, value, i64(k)) for k in range(len(parts))]
        pairs = zip(parts, items, strict=True)
        return Tuple(tuple, [one for pair in pairs for one in _captured(scope, *pair, otherwise)])

    match pattern:
        case ast.MatchValue(value=node):
            is_equal = comparisons.compare(c, operator.eq, subject, scope.evaluate(node))
            require(protocols.is_true(c, is_equal))
        case ast.MatchSingleton(value=value):
            require(comparisons.identical(c, subject, constant(value)))
        case ast.MatchAs(pattern=inner, name=name):
            within = _captured(scope, inner, subject, otherwise) if inner else []
            return [*within, subject] if name else within
        case ast.MatchOr(patterns=options) if not source.assigned_names(pattern):
            _any_of(scope, options, subject, otherwise)
        case ast.MatchSequence(patterns=parts) if ast.MatchStar not in map(type, parts):
            return lists.items_in(c.split(subject, functools.partial(of_items, parts)))
        case _:
            c.stop("this kind of pattern", ADVICE)
    return []


def _any_of(
    scope: Expressions, options: list[ast.pattern], subject: Value, otherwise: Junction
) -> None:
    matched = Junction(scope.c)

    def in_order() -> None:
        for option in options:
            failed = Junction(scope.c)
            matched.attempt(functools.partial(_captured, scope, option, subject, failed))
            failed.close()
        otherwise.leave()

    matched.attempt(in_order)
    matched.close()
