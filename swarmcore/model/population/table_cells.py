"""Turning a column of a table into what a population stores, or naming the row that cannot be."""

import contextlib
import enum
import functools
import numbers
import re
from collections.abc import Callable
from decimal import Decimal
from typing import Any

import numpy as np
from numpy.typing import NDArray

from swarmcore.kernel.errors import InputError
from swarmcore.model.agents.codings import HIGHEST, LOWEST, Categories, Coding
from swarmcore.spaces.tables import cells_of

WHOLE = re.compile(r"([+-]?[0-9]{1,30})(?:\.0{1,2})?")  # "1.000" may be a thousand
REAL = re.compile(r"[+-]?(?:(?:[0-9]+\.?[0-9]*|\.[0-9]+)(?:e[+-]?[0-9]+)?|inf|infinity)", re.I)
GROUPED = re.compile(r"[+-]?[1-9][0-9]{0,2}\.[0-9]{3}")
LABEL = re.compile(r"([^\W\d_]+)([0-9]{1,30})")
TRUTHS = {"true": True, "yes": True, "1": True, "false": False, "no": False, "0": False}
NUMBERS: tuple[Any, ...] = (numbers.Real, np.bool_, Decimal)
FOR_TEXT = "declare the column as a Literal of its words, or number them with pandas.factorize()"


class TableColumn:
    """Each conversion gives a value for each row. Rows count from 0."""

    def __init__(self, name: object, values: Any, coding: Coding | None = None) -> None:
        keep_blanks = isinstance(coding, Categories) and "" in coding.values
        self.name, self.cells = name, cells_of(values, keep_blanks=keep_blanks)
        self.values = self.cells.values

    def error(self, place: int, complaint: str) -> InputError:
        """About `values[place]`."""
        value, row = self.values.item(place), self.cells.row_of(place)
        return InputError(f"column {self.name!r} has {value!r:.80} in row {row}, {complaint}")

    def refuse(self, is_wrong: NDArray[np.bool_], complaint: str) -> None:
        if is_wrong.any():
            raise self.error(int(is_wrong.argmax()), complaint)

    def check_present(self, remedy: str = "") -> None:
        if count := np.count_nonzero(self.cells.missing):
            more = f" and {count - 1:,} more" if count > 1 else ""
            raise InputError(
                f"column {self.name!r} has a missing or masked value in row "
                f"{self.cells.missing.argmax()}{more}; fill in the gaps, or leave their rows out"
                f"{remedy}"
            )

    def each(self, convert: Callable[[Any], Any], dtype: Any) -> NDArray[Any]:
        """Convert each of `values`. An InputError from `convert` ends the sentence about it."""
        are_distinct = self.cells.codes is not None
        distinct = self.values if are_distinct else np.unique(self.values)
        converted = np.empty(len(distinct), dtype)
        for k, value in enumerate(distinct.tolist()):
            try:
                converted[k] = convert(value)
            except InputError as error:
                place = k if are_distinct else int(np.argmax(self.values == value))
                raise self.error(place, str(error)) from None
        return converted if are_distinct else converted[np.searchsorted(distinct, self.values)]

    def floats(self) -> NDArray[np.float64]:
        if self.values.dtype != object:
            return self.cells.by_row(self.values.astype(np.float64, copy=False))
        converted = self.each(_real, np.float64)
        dotted = [k for k, v in enumerate(self.values) if isinstance(v, str) and "." in v]
        if dotted and all(GROUPED.fullmatch(self.values[k].strip()) for k in dotted):
            raise self.error(
                dotted[0],
                "in which the point may mark decimals or thousands; convert the column to numbers",
            )
        return self.cells.by_row(converted)

    def booleans(self) -> NDArray[np.bool_]:
        if self.values.dtype == object:
            return self.cells.by_row(self.each(_truth, bool))
        self.refuse((self.values != 0) & (self.values != 1), NO_TRUTH)
        return self.cells.by_row(self.values.astype(bool, copy=False))

    def whole_values(self, labels: bool = False) -> NDArray[np.int64]:
        """One for each of `values`. With `labels`, H07 and H12 are 7 and 12."""
        values = self.values
        if values.dtype == object:
            first = LABEL.fullmatch(str(values[0]).strip()) if labels and len(values) else None
            converted = self.each(_numbering(first[1]) if first else _whole, np.int64)
            self._check_distinct(converted)
            return converted
        if values.dtype.kind == "f":
            self.refuse(np.isinf(values), TOO_LARGE)
            self.refuse(values != np.floor(values), NOT_WHOLE)
            self.refuse(np.abs(values) >= 2.0 ** (np.finfo(values.dtype).nmant + 1), ROUNDED)
        elif values.dtype == np.uint64:
            self.refuse(values > HIGHEST, TOO_LARGE)
        return values.astype(np.int64, copy=False)

    def _check_distinct(self, converted: NDArray[np.int64]) -> None:
        """Refuse labels such as H1 and H01, or 7 and 007, that give one number."""
        ascending = np.sort(converted)
        repeated = ascending[1:][ascending[1:] == ascending[:-1]]
        spellings: dict[int, str] = {}
        for place in np.flatnonzero(np.isin(converted, repeated)).tolist():
            if isinstance(value := self.values[place], str):
                text = value.strip().removeprefix("+").partition(".")[0]
                if (other := spellings.setdefault(converted[place], text)) != text:
                    raise self.error(
                        place,
                        f"which gives the same number as {other!r}; spell them alike if they are "
                        f"one, or else {FOR_TEXT}",
                    )

    def categories(self, coding: Categories) -> NDArray[np.int64]:
        codes = self.each(functools.partial(_category, coding), np.int64)
        return self.cells.by_row(codes, coding.none)


NOT_WHOLE = "which is not a whole number; round it, or declare the column as float"
TOO_LARGE = "which does not fit in 64 bits; declare the column as float, or use smaller numbers"
ROUNDED = 'a float too large to be an exact integer; read the column as integers (dtype="Int64")'
NO_TRUTH = 'which is not True or False; compare the column with a value, as in `column == "Y"`'


def _real(value: Any) -> float:
    if isinstance(value, NUMBERS) or (isinstance(value, str) and REAL.fullmatch(value.strip())):
        with contextlib.suppress(OverflowError):
            return float(value)
    raise InputError(
        "which is not a plain number; convert the column to numbers, as with the decimal=, "
        "thousands= and na_values= of pandas.read_csv()"
    )


def _whole(value: Any) -> int:
    if isinstance(value, str):
        if (found := WHOLE.fullmatch(value.strip())) is None:
            raise InputError(f"which is not a whole number; correct it, or {FOR_TEXT}")
        value = int(found[1])
    elif not isinstance(value, NUMBERS):
        raise InputError("which is not a number; convert the column to whole numbers")
    elif not LOWEST <= value <= HIGHEST:
        raise InputError(TOO_LARGE)
    elif value != int(value):
        raise InputError(NOT_WHOLE)
    elif isinstance(value, float) and abs(value) >= 2**53:
        raise InputError(ROUNDED)
    if not LOWEST <= value <= HIGHEST:
        raise InputError(TOO_LARGE)
    return int(value)


def _numbering(prefix: str) -> Callable[[Any], int]:
    match = re.compile(rf"\s*{prefix}([0-9]{{1,30}})\s*").fullmatch

    def number_of(label: Any) -> int:
        if not isinstance(label, str) or (found := match(label)) is None:
            raise InputError(
                f"but its other labels are {prefix!r} and a number; correct it, or {FOR_TEXT}"
            )
        if (number := int(found[1])) > HIGHEST:
            raise InputError(f"whose number does not fit in 64 bits; {FOR_TEXT}")
        return number

    return number_of


def _truth(value: Any) -> bool:
    if isinstance(value, str) and (truth := TRUTHS.get(value.strip().lower())) is not None:
        return truth
    if isinstance(value, NUMBERS) and value in (0, 1):
        return bool(value)
    raise InputError(NO_TRUTH)


def _category(coding: Categories, value: Any) -> int:
    """Text that is no category may differ from one, and only one, in letter case and spaces."""
    with contextlib.suppress(InputError):
        return coding.encode_entry(value, "")
    if isinstance(value, str):
        wanted = value.strip().casefold()
        alike = [
            code
            for code, each in coding.by_code.items()
            for spelling in {
                coding.names[code],
                each.value if isinstance(each, enum.Enum) else each,
            }
            if each is not None and str(spelling).strip().casefold() == wanted
        ]
        if len(set(alike)) == 1:
            return alike[0]
    names = [repr(name) for name in coding.names.values()]
    more = f" and {len(names) - 12} more" if len(names) > 12 else ""
    raise InputError(
        f"which is none of its categories; give one of {', '.join(names[:12])}{more}, or add it "
        "to the column's type"
    )


def plain_label(value: Any) -> Any:
    """The same for 7, 7.0 and " 7"."""
    if not isinstance(value, str):
        return value
    text = value.strip()
    whole = text.removesuffix(".0")
    is_number = whole.isascii() and whole.removeprefix("-").isdigit() and len(whole) < 20
    return int(whole) if is_number and str(int(whole)) == whole else text
