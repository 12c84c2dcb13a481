"""The ranges over which a study varies parameters, from Python and from the command line."""

import math
import numbers
from collections.abc import Iterable, Mapping
from typing import Any, NamedTuple

import numpy as np

from swarmcore.kernel.errors import InputError
from swarmcore.model.params import Params, field_name, leaves_at, read_params
from swarmcore.runtime.launch import Scenario
from swarmcore.tools.sweep.plan import varies_agents

FORMS = '(low, high) or (low, high, "log")'
WORDS = ("log", "whole")  # which may follow the ends


class Range(NamedTuple):
    """Both ends belong to it."""

    low: float
    high: float
    is_whole: bool = False
    is_log: bool = False

    def at(self, share: float) -> float:
        """The value that has this share of the range below it.

        A whole number n takes the stretch from n - 0.5 to n + 0.5, so the ends get no less than
        the others.
        """
        margin = 0.5 if self.is_whole else 0.0
        low, high = self.low - margin, self.high + margin
        if self.is_log:
            value = low ** (1 - share) * high**share
        else:
            value = low * (1 - share) + high * share
        value = math.floor(value + 0.5) if self.is_whole else float(value)
        return min(max(value, self.low), self.high)

    def __str__(self) -> str:
        ends = (str(end) if self.is_whole else f"{end:.6g}" for end in (self.low, self.high))
        return " to ".join(ends) + " (log)" * self.is_log


def read_ranges(given: Any, scenario: Scenario) -> dict[str, Range]:
    """`given` has `(low, high)` or `(low, high, "log")` for each parameter or "agents.NAME".

    A range is of whole numbers if its parameter takes no others, or if "whole" follows its ends.
    """
    if not isinstance(given, Mapping) or not given or not all(isinstance(k, str) for k in given):
        raise InputError(f"ranges is {given!r:.80}; give a dict with {FORMS} for each parameter")
    model = scenario.resolve()[1].Params
    ranges = {key: _range(key, ends, model) for key, ends in given.items()}
    _check_limits(ranges, scenario, model)
    return ranges


def ranges_from_text(pairs: Iterable[str]) -> dict[str, tuple[Any, ...]]:
    """What `read_ranges` takes, from texts such as "rate=0.1:2" and "rate=1e-4:1:log"."""
    ranges: dict[str, tuple[Any, ...]] = {}
    for pair in pairs:
        key, _, text = (part.strip() for part in pair.partition("="))
        parts = [part.strip().lower() for part in text.split(":")]
        try:
            low, high = (int(part) if part.isdecimal() else float(part) for part in parts[:2])
        except ValueError:
            key = ""
        if not key or not set(parts[2:]) <= set(WORDS):
            raise InputError(
                f"cannot read --range {pair!r}; write KEY=LOW:HIGH or KEY=LOW:HIGH:log, with "
                "numbers such as 0.5"
            )
        if key in ranges:
            raise InputError(f"--range is given twice for {key!r}; leave one out")
        ranges[key] = (low, high, *parts[2:])
    if not ranges:
        raise InputError("no parameter has a range; give --range KEY=LOW:HIGH for each")
    return ranges


def _range(key: str, given: Any, model: type[Params]) -> Range:
    problem = f"the range of {key!r} is {given!r:.80}"
    if isinstance(given, Range):
        given = [given.low, given.high, *["log"] * given.is_log, *["whole"] * given.is_whole]
    parts = list(given) if isinstance(given, list | tuple) else []
    if isinstance(given, np.ndarray) and given.ndim == 1:
        parts = given.tolist()
    ends, words = parts[:2], parts[2:]
    are_numbers = all(isinstance(x, numbers.Real) and not isinstance(x, bool) for x in ends)
    if len(ends) < 2 or not are_numbers or any(word not in WORDS for word in map(str, words)):
        raise InputError(f"{problem}; give {FORMS}")
    low, high = ends
    if not (math.isfinite(low) and math.isfinite(high) and low < high):
        raise InputError(f"{problem}; give finite ends, the first below the second")
    if "log" in words and low <= 0:
        raise InputError(f"{problem}, but a log scale has no {low}; start above 0")
    if not (_takes_whole_numbers(key, model) or "whole" in words):
        return Range(float(low), float(high), False, "log" in words)
    if low != int(low) or high != int(high):
        raise InputError(f"{problem}, but it takes whole numbers; give whole ends")
    if varies_agents(key, model) and low < 0:
        raise InputError(f"{problem}, but it is a count; start at 0 or above")
    return Range(int(low), int(high), True, "log" in words)


def _takes_whole_numbers(key: str, model: type[Params]) -> bool:
    if varies_agents(key, model):
        return True
    leaves = leaves_at(model, key.split("."))
    if float in leaves or int in leaves:
        return float not in leaves
    if all(
        leaf in (bool, str, type(None)) or isinstance(leaf, str | int | float) for leaf in leaves
    ):
        raise InputError(
            f"parameter {key!r} is a choice or a text, which has no range; compare its values in "
            "a sweep"
        )
    return False


def _check_limits(ranges: dict[str, Range], scenario: Scenario, model: type[Params]) -> None:
    """Try each end, with the other parameters at the middles of their ranges."""
    ranges = {key: each for key, each in ranges.items() if not varies_agents(key, model)}
    keys: dict[str, str] = {}
    for key in ranges:
        if (first := keys.setdefault(field_name(model, key), key)) != key:
            raise InputError(f"{first!r} and {key!r} are one parameter; leave one range out")
    middles = {key: each.at(0.5) for key, each in ranges.items()}
    try:
        read_params(model, scenario.but(params=middles).params)
    except InputError as error:
        for key, each in ranges.items():
            if str(error).startswith(f"parameter {key!r}"):
                raise InputError(f"the range of {key!r} is {each}: {error}; narrow it") from None
        raise
    for key, each in ranges.items():
        for end in each.low, each.high:
            try:
                read_params(model, scenario.but(params=middles | {key: end}).params)
            except InputError as error:
                raise InputError(f"the range of {key!r} is {each}: {error}; narrow it") from None
