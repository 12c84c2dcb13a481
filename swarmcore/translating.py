"""What a space in Cython needs to let the compiler call it. See docs/new-spaces.md."""

from swarmcore.compiler.core.context import WOULD_RAISE, Context
from swarmcore.compiler.core.ir import FALSE, Word, f64, i64
from swarmcore.compiler.core.protocols import Members, always_true, attribute, truth
from swarmcore.compiler.core.values import NONE, Scalar, Tuple, Value, constant
from swarmcore.compiler.engine.queries import HitList
from swarmcore.compiler.engine.spaces import Translation, add_operations, listed_by, radius_of
from swarmcore.compiler.language.comparisons import Entity
from swarmcore.compiler.language.constants import text_of
from swarmcore.compiler.language.numbers import as_index, as_real
from swarmcore.compiler.language.objects import is_nonzero
from swarmcore.model.native.operation import Operation

__all__ = [
    "FALSE",
    "NONE",
    "WOULD_RAISE",
    "Context",
    "Entity",
    "HitList",
    "Members",
    "Operation",
    "Scalar",
    "Translation",
    "Tuple",
    "Value",
    "Word",
    "add_operations",
    "always_true",
    "as_index",
    "as_real",
    "attribute",
    "constant",
    "f64",
    "i64",
    "is_nonzero",
    "listed_by",
    "radius_of",
    "text_of",
    "truth",
]
