"""Columns that store other things as 64-bit codes: categories, references and `int | None`."""

import enum
import functools
import numbers
from collections.abc import Hashable
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, ClassVar, TypeAlias

import numpy as np
from numpy.typing import NDArray

from swarmcore.kernel.arguments import split_missing
from swarmcore.kernel.errors import IllegalActionError, InputError

Codes = NDArray[np.int64]
LOWEST, HIGHEST = -(2**63), 2**63 - 1

if TYPE_CHECKING:
    Ref: TypeAlias = Any
else:

    class Ref:
        """The type of a column that refers to an agent: `boss: sc.Ref | None = None`."""


@dataclass(frozen=True)
class Encoded:
    """Codes that have been checked already, in the place of a column's values."""

    codes: Codes


class Coding:
    """Equal codings give the same codes."""

    is_reference: ClassVar[bool] = False
    is_label: ClassVar[bool] = True  # agents that act together may assign it to each other
    described: ClassVar[str]

    @property
    def none(self) -> int | None:
        """The code of None, if the column can hold that."""
        raise NotImplementedError

    @property
    def is_numeric(self) -> bool:
        """Whether every code is the number that it stands for, and so can be summed."""
        return False

    @functools.cached_property
    def by_code(self) -> dict[int, Any] | None:
        """All the values, where they can be listed."""
        return None

    @functools.cached_property
    def by_value(self) -> dict[Any, int] | None:
        return None

    def encode(self, value: Any, column: str) -> int:
        raise NotImplementedError

    def decode(self, code: int) -> Any:
        return None if code == self.none else code

    def encode_array(self, values: Any, column: str) -> Codes:
        """Missing and masked values become None, if the column can hold that."""
        if isinstance(values, Encoded):
            return values.codes
        if values is None or np.isscalar(values) or isinstance(values, enum.Enum):
            return np.asarray(self.encode_entry(values, column), np.int64)
        present, missing = split_missing(values)
        if missing.any() and self.none is None:
            raise InputError(
                f"column {column!r} is given {missing.sum():,} missing or masked values; fill them "
                "in, or add `| None` to its type"
            )
        codes = np.full(missing.shape, self.none or 0, np.int64)
        codes[~missing] = self._encode_present(present, column)
        return codes

    def encode_entry(self, value: Any, column: str) -> int:
        """One value of the world's, which may be written as tables show it."""
        return self.encode(value, column)

    def _encode_present(self, values: NDArray[Any], column: str) -> Any:
        if values.dtype.kind in "biuf" and len(values):
            distinct, places = np.unique(values, return_inverse=True)
            return np.array([self.encode_entry(v, column) for v in distinct.tolist()])[places]
        encode = functools.cache(lambda value: self.encode_entry(value, column))
        try:
            return np.fromiter(map(encode, values.tolist()), np.int64, len(values))
        except TypeError:  # a value that has no hash
            return [self.encode_entry(value, column) for value in values.tolist()]

    def decode_array(self, codes: Codes) -> NDArray[Any]:
        """The values, as world code computes with them."""
        raise NotImplementedError

    def shown(self, codes: Codes) -> NDArray[Any]:
        """The values, as a table shows them."""
        return self.decode_array(codes)

    def are_valid(self, codes: Codes) -> bool:
        return True


def _whole(value: Any) -> int | None:
    """The integer that a number is exactly, if it has 64 bits."""
    if isinstance(value, numbers.Integral):
        return int(value) if LOWEST <= int(value) <= HIGHEST else None
    is_real = isinstance(value, float | np.floating)
    is_exact = is_real and abs(float(value)) <= 2**53 and float(value).is_integer()
    return int(value) if is_exact else None


@dataclass(frozen=True)
class Categories(Coding):
    """The members of an Enum, or the values of a Literal.

    Integers and the members of an IntEnum are their own codes. Anything else has its place.
    """

    values: tuple[Any, ...]
    classes: tuple[type, ...]  # of the values, since members of two IntEnums can be equal
    described = "categories"

    @property
    def none(self) -> int | None:
        return self.values.index(None) if None in self.values else None

    @functools.cached_property
    def is_numeric(self) -> bool:
        return all(
            isinstance(v, int) and type(v) is not bool and _whole(v) == v for v in self.values
        )

    @functools.cached_property
    def by_code(self) -> dict[int, Any]:
        return {int(v) if self.is_numeric else k: v for k, v in enumerate(self.values)}

    @functools.cached_property
    def by_value(self) -> dict[Any, int]:
        return {value: code for code, value in self.by_code.items()}

    @functools.cached_property
    def names(self) -> dict[int, Any]:
        """By code: a member's name, or the value itself."""
        return {k: v.name if isinstance(v, enum.Enum) else v for k, v in self.by_code.items()}

    def encode(self, value: Any, column: str) -> int:
        if isinstance(value, Hashable) and value in self.by_value:
            return self.by_value[value]
        raise InputError(self.no_category(value, column))

    def no_category(self, value: Any, column: str) -> str:
        choices = [_as_written(each) for each in self.values]
        more = f" and {len(choices) - 12} more" if len(choices) > 12 else ""
        return (
            f"column {column!r} has no category {value!r:.80}; give one of "
            f"{', '.join(choices[:12])}{more}"
        )

    def encode_entry(self, value: Any, column: str) -> int:
        """A member may be given by its name or by its value."""
        for attribute in ("name", "value") if isinstance(value, str | numbers.Real) else ():
            for code, each in self.by_code.items():
                if each == value or (_is_member(each) and getattr(each, attribute) == value):
                    return code
        return self.encode(value, column)

    def decode(self, code: int) -> Any:
        if code not in self.by_code:
            raise InputError(f"{code} is the code of none of {self.values}; store one of theirs")
        return self.by_code[code]

    def _look_up(self, table: dict[int, Any], codes: Codes) -> NDArray[Any]:
        known = sorted(table)
        found = np.fromiter((table[code] for code in known), object, len(known))
        return found.take(np.searchsorted(known, codes) if self.is_numeric else codes)

    def decode_array(self, codes: Codes) -> NDArray[Any]:
        return codes if self.is_numeric else self._look_up(self.by_code, codes)

    def shown(self, codes: Codes) -> NDArray[Any]:
        is_plain = self.is_numeric and not any(map(_is_member, self.values))
        return codes if is_plain else self._look_up(self.names, codes)

    def are_valid(self, codes: Codes) -> bool:
        return bool(np.isin(codes, list(self.by_code)).all())


def _is_member(value: object) -> bool:
    return isinstance(value, enum.Enum)


def _as_written(value: Any) -> str:
    return f"{type(value).__name__}.{value.name}" if _is_member(value) else repr(value)


@dataclass(frozen=True)
class OptionalInt(Coding):
    is_label = False
    described = "integers or None"
    none = LOWEST

    def encode(self, value: Any, column: str) -> int:
        code = self.none if value is None else _whole(value)
        if code is None or (code == self.none and value is not None):
            raise InputError(
                f"column {column!r} holds 64-bit integers or None, so it cannot take "
                f"{value!r:.80}; convert the value, or declare the column with another type"
            )
        return code

    def _encode_present(self, values: NDArray[Any], column: str) -> Any:
        is_plain = values.dtype.kind == "i" and not (values == self.none).any()
        return values if is_plain else super()._encode_present(values, column)

    def decode_array(self, codes: Codes) -> NDArray[Any]:
        values = codes.astype(object)
        values[codes == self.none] = None
        return values


@dataclass(frozen=True)
class Reference(Coding):
    """An agent's id. It stays when the agent is gone, since ids are never reused."""

    is_reference = True
    described = "references"
    none = -1

    def encode(self, value: Any, column: str) -> int:
        if value is None:
            return self.none
        is_agent = hasattr(value, "id") and hasattr(type(value), "kind")  # which a cell is not
        code = None if isinstance(value, bool) else _whole(value.id if is_agent else value)
        if code is None or code < self.none:
            raise InputError(
                f"column {column!r} refers to an agent, so it cannot take {value!r:.80}; give an "
                "agent, its id, or None"
            )
        return code

    def encode_array(self, values: Any, column: str) -> Codes:
        if hasattr(type(values), "kind"):
            return np.asarray(self.encode(values, column), np.int64)
        return super().encode_array(values, column)

    def _encode_present(self, values: NDArray[Any], column: str) -> Any:
        is_plain = values.dtype.kind == "i" and self.are_valid(values)
        return values if is_plain else super()._encode_present(values, column)

    def decode_array(self, codes: Codes) -> NDArray[Any]:
        return codes

    def are_valid(self, codes: Codes) -> bool:
        return bool((codes >= self.none).all())


def unissued(id: int, column: str) -> InputError:
    return InputError(
        f"column {column!r} refers to an agent, but none has had the id {id}; give an agent, its "
        "id, or None, and add an agent before others refer to it"
    )


def check_issued(coding: Coding | None, codes: Any, next_id: int, column: str) -> None:
    """Refuse references to ids from `next_id` up, which would come to mean some later agent."""
    if coding is not None and coding.is_reference and codes.size and codes.max() >= next_id:
        raise unissued(int(codes.max()), column)


def hold_numbers(codings: set[Coding | None]) -> bool:
    """Whether the stored values are the values, in all populations that show some column."""
    return all(coding is None or coding.is_numeric for coding in codings)


def check_has_total(codings: set[Coding | None], column: str) -> None:
    for coding in codings:
        if coding is not None and not coding.is_numeric:
            raise IllegalActionError(
                f"{column!r} holds {coding.described}, which have no sum, mean, min or max; count "
                "them with where(), or loop over them"
            )


def has_default_operand(codings: set[Coding | None]) -> bool:
    """Whether `where(column)` has one meaning: not 0, or else not None."""
    return hold_numbers(codings) or all(c and c.is_label and c.none is not None for c in codings)


def default_operand(codings: set[Coding | None], column: str) -> int | None:
    """What where() tests against when it is given no value."""
    if has_default_operand(codings):
        return 0 if hold_numbers(codings) else None
    for coding in codings:
        if isinstance(coding, Categories) and coding.none is None:
            raise IllegalActionError(
                f"{column!r} holds categories, so where() needs one to test for, as in "
                f"where({column!r}, '==', {_as_written(coding.values[-1])})"
            )
    raise IllegalActionError(
        f"where({column!r}) could leave out None or 0; write where({column!r}, '!=', None), "
        f"where({column!r}, '!=', 0), or one after the other"
    )


def compared_coding(codings: set[Coding | None], column: str, test: str) -> Coding | None:
    """The coding in which where() can compare a column that does not hold numbers.

    None if populations differ in it, so that the values themselves must be compared.
    """
    if test not in ("==", "!="):
        raise IllegalActionError(
            f"where() cannot test {column!r} with {test!r}, as its values have no order; use '==' "
            "or '!=', or filter()"
        )
    return next(iter(codings)) if len(codings) == 1 else None
