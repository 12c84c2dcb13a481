"""Finding a table's columns by name, and noticing the names that are misspelt."""

from collections.abc import Collection
from typing import Any

from swarmcore.kernel.errors import InputError, unknown
from swarmcore.spaces.tables import columns_of, is_column, plain_name

OWN = ("id", "kind", "step", "time", "location_id", "carrier")  # in tables that we write


class NamedColumns:
    """The columns of a table, and which of them have been asked for.

    A column that has just one of the names in `exact` is never taken for another.
    """

    def __init__(self, table: Any, exact: Collection[str]) -> None:
        self.columns, self.exact = columns_of(table, with_index=True), exact
        self.used: set[Any] = set()
        lengths = [(name, len(values)) for name, values in self.columns if is_column(values)]
        if self.columns and not lengths:
            raise InputError(
                "the table has one value for each name; give a list for each, or a list of dicts"
            )
        self.rows = lengths[0][1] if lengths else 0
        for name, length in lengths:
            self.check_length(name, length)

    def check_length(self, name: object, length: int) -> None:
        if length != self.rows:
            raise InputError(
                f"column {name!r} has {length:,} values, but the table has {self.rows:,} rows; "
                "give one for each row"
            )

    def _matches(self, name: str) -> list[tuple[Any, Any]]:
        return [each for each in self.columns if each[0] == name] or [
            each
            for each in self.columns
            if plain_name(each[0]) == plain_name(name) and each[0] not in self.exact
        ]

    def __contains__(self, name: str) -> bool:
        return bool(self._matches(name))

    def take(self, name: str, purpose: str = "the table") -> tuple[Any, Any]:
        """The column's own spelling of its name, and its values."""
        found = self._matches(name)
        if not found:
            raise InputError(f"{purpose}: {unknown('column', name, self.names())}")
        if len(found) > 1:
            raise InputError(
                f"the table has both {found[0][0]!r} and {found[1][0]!r} for {name!r}; drop or "
                "rename one"
            )
        spelling, values = found[0]
        self.used.add(spelling)
        return spelling, values if is_column(values) else [values] * self.rows

    def names(self) -> list[str]:
        return [str(name) for name, _ in self.columns]

    def check_spelling(self, lacking: list[str]) -> None:
        for name, _ in self.columns:
            if name in self.used or name in self.exact or plain_name(name) in OWN:
                continue
            for wanted in lacking:
                if is_misspelling(str(name), wanted):
                    raise InputError(
                        f"the table has a column {name!r} and none called {wanted!r}; rename it "
                        f"if that is what it means, or else drop it or give {wanted}= a value"
                    )


def is_misspelling(given: str, wanted: str) -> bool:
    """Whether they differ only in punctuation, or by one slip that rarely makes another word.

    So `age` is not `wage`, `state` is not `stage`, and `dose1` is not `dose2`.
    """
    first, second = ("".join(filter(str.isalnum, name.casefold())) for name in (given, wanted))
    if first == second:
        return True
    longest = max(len(first), len(second))
    start = _shared_start(first, second)
    end = _shared_start(first[start:][::-1], second[start:][::-1])
    short, long = sorted((name[start : len(name) - end] for name in (first, second)), key=len)
    if not (short + long).isalpha():
        return False
    if (len(short), len(long)) == (0, 1):  # a letter too many or too few
        return longest >= (4 if start else 7)
    if (len(short), len(long)) == (1, 1):  # another letter
        return start > 0 and longest >= (5 if set(short + long) <= set("aeiouy") else 6)
    return len(long) == 2 and short == long[::-1] and longest >= 3


def _shared_start(first: str, second: str) -> int:
    """The number of letters before the first that differs."""
    shortest = min(len(first), len(second))
    return next((k for k in range(shortest) if first[k] != second[k]), shortest)
