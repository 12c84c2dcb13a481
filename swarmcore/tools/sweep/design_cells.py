"""The cells of a design as the values of parameters."""

import ast
import contextlib
import decimal
import json
import re
import types
import typing
from collections.abc import Iterable, Sequence
from typing import Any

from swarmcore.kernel.arguments import is_absent
from swarmcore.kernel.errors import InputError
from swarmcore.model.params import Params, field_name, leaves_at, value_from_text

EMPTY: Any = object()  # a cell that leaves its parameter as it is
_NO_VALUE = ("NA", "NaN", "nan", "<NA>")  # as R, NumPy and pandas write an empty cell
_NUMBER = re.compile(r"[-+]?(\d+[.,]?\d*|[.,]\d+)(e[-+]?\d+)?", re.I)
_GROUPED = re.compile(r"[-+]?[1-9]\d{0,2}([ ',.])\d{3}(\1\d{3})*(?!\1)([.,]\d+)?")  # 1,234.5
_UNCLEAR = re.compile(r"[-+]?[1-9]\d{0,2}([.,])\d{3}")  # 1.234 may be 1234


class Takes:
    """What the parameter of one column takes."""

    def __init__(self, model: type[Params], key: str, is_count: bool) -> None:
        self.model, self.key = model, key
        self.leaves = leaves = [int] if is_count else leaves_at(model, key.split("."))
        self.is_open = any(leaf in (Any, object) for leaf in leaves)
        has_integers = any(leaf is int or type(leaf) is int for leaf in leaves)
        self.is_whole = has_integers and float not in leaves
        self.is_text = all(_is_textual(leaf) for leaf in leaves)
        field = model.model_fields.get(field_name(model, key))
        self.is_list = field is not None and _is_list(field.annotation)


def _is_textual(leaf: Any) -> bool:
    name = getattr(leaf, "__name__", None)
    return isinstance(leaf, str) or leaf is ... or name in ("str", "Path", "NoneType")


def _is_list(hint: Any) -> bool:
    origin, arguments = typing.get_origin(hint), typing.get_args(hint)
    if origin in (typing.Union, types.UnionType):
        return all(_is_list(each) for each in arguments if each is not type(None))
    if origin is typing.Annotated:
        return _is_list(arguments[0])
    return (origin or hint) in (list, tuple, set, frozenset, Sequence)


class CellReader:
    """`separator` is that of a CSV file, "" if it has one column, and None for a typed table."""

    def __init__(self, columns: Iterable[tuple[Takes, list[Any]]], separator: str | None) -> None:
        self._separator = separator
        texts = {
            _tidied(cell)
            for takes, cells in columns
            if not (takes.is_text or takes.is_list)
            for cell in cells
            if isinstance(cell, str)
        }
        clear = {_ungrouped(text) for text in texts if not _UNCLEAR.fullmatch(text)}
        numbers = [text for text in clear if _NUMBER.fullmatch(text)]
        #: The decimal marks of the numbers that can be read in only one way.
        self._marks = {mark for mark in ".," if any(mark in text for text in numbers)}

    def value(self, cell: Any, takes: Takes) -> Any:
        if is_absent(cell):
            return EMPTY
        if isinstance(cell, decimal.Decimal):
            cell = float(cell)
        is_own_text = self._separator is None and (takes.is_open or str in takes.leaves)
        if isinstance(cell, str) and (takes.is_list or not is_own_text):
            cell = self._from_text(cell.strip(), takes)
        if takes.is_whole and isinstance(cell, float) and cell.is_integer():
            return int(cell)
        return cell

    def _from_text(self, text: str, takes: Takes) -> Any:
        is_word = str in takes.leaves or text in takes.leaves
        if not text or (text in _NO_VALUE and not is_word):
            return EMPTY
        if text.lower() in ("none", "null") and type(None) in takes.leaves:
            return value_from_text(takes.model, takes.key, text)
        if text[0] in "[({" and (takes.is_list or not takes.is_text):
            for read in json.loads, ast.literal_eval:
                with contextlib.suppress(ValueError, SyntaxError, TypeError, RecursionError):
                    return read(text)
            if (found := value_from_text(takes.model, takes.key, text)) != text:
                return found
        return self._items(text, takes) if takes.is_list else self._single(text, takes)

    def _items(self, text: str, takes: Takes) -> Any:
        """A list such as 1; 2 or [a, b], or [1. 2.] as NumPy prints it."""
        inner = text[1:-1].strip() if text[0] + text[-1] in ("[]", "()") else text
        may_be_decimal = "," in self._marks or self._separator not in (",", None)
        is_unclear = may_be_decimal and not takes.is_text and re.search(r"\d,\d", inner)
        if re.search(r"[][(){}]", inner) or (is_unclear and ";" not in inner):
            raise InputError(f"{text!r:.80} is no clear list; write it as [1, 2.5]")
        between = ";" if ";" in inner else "," if "," in inner or takes.is_text else None
        return [self._single(item.strip(" '\""), takes) for item in inner.split(between)]

    def _single(self, text: str, takes: Takes) -> Any:
        if text in takes.leaves:
            return text
        choices = [
            each for each in takes.leaves if isinstance(each, str) and each.lower() == text.lower()
        ]
        if len(choices) == 1 and str not in takes.leaves:
            return choices[0]
        if takes.is_text:
            return text
        if text.lower() in ("true", "false"):
            return text.lower() == "true"
        number = _tidied(text)
        if unclear := _UNCLEAR.fullmatch(number):
            if not self._is_decimal(unclear[1], takes):
                whole, fraction = number.split(unclear[1])
                small = number.rstrip("0").rstrip(".,") if number.endswith("0") else number + "0"
                raise InputError(
                    f"{text!r} may be {whole}{fraction}, or have three decimals; write "
                    f"{whole}{fraction} or {small}"
                )
        elif not _NUMBER.fullmatch(number := _ungrouped(number)):
            return text
        return int(number) if number.lstrip("+-").isdecimal() else float(number.replace(",", "."))

    def _is_decimal(self, mark: str, takes: Takes) -> bool:
        """Whether the mark in a number such as 1,234 is surely not one for thousands."""
        if self._marks:
            return self._marks == {mark}
        if takes.is_whole:
            return (self._separator, mark) == (",", ".")
        return mark == ("," if self._separator == ";" else ".")


def _tidied(text: str) -> str:
    return " ".join(text.split()).replace("\u2212", "-").replace("\u2019", "'")


def _ungrouped(text: str) -> str:
    grouped = _GROUPED.fullmatch(text)
    return text.replace(grouped[1], "") if grouped else text
