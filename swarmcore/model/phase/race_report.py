"""The error for a race, with the model's lines that took part in it.

Turns keep no record of their lines, which would slow every model down. So the lines are found
afterwards, in the bytecode of the functions that the phase can reach.
"""

import dis
import functools
import linecache
import os
import types
from collections.abc import Iterator
from typing import Any, NamedTuple

from swarmcore.kernel.errors import IllegalActionError
from swarmcore.model.engine import Engine, PopulationData

REQUESTS = {"add": "adds", "take": "claims", "kill": "claims", "spawn": "spawns"}
DEEDS = {"adds": "added to it", "claims": "changed it by a claim", "writes": "changed it itself"}
MOST_LINES = 4  # for one deed


class Use(NamedTuple):
    """A line that does something with a column."""

    how: str  # "reads", or a key of DEEDS
    code: types.CodeType
    line: int


def race_error(
    engine: Engine,
    population: PopulationData,
    reader: int,
    column: str,
    target: str,
    rival: int,
    how: str,
) -> IllegalActionError:
    uses = [use for code in _reachable(engine, population) for use in _uses(code, column)]
    additions, reads = ([use for use in uses if use.how == each] for each in ("adds", "reads"))
    reads = [use for use in reads if any(use.code is each.code for each in additions)] or reads
    return IllegalActionError(
        f"a race in the phase {engine.phase!r} of {population.name!r}, at time {engine.clock.now}: "
        f"agent {reader} read {column!r} of {target}{_lines(reads)}\n"
        f"and added to it{_lines(additions)}\n"
        f"but in the same phase agent {rival} {DEEDS[how]}"
        f"{_lines([use for use in uses if use.how == how])}\n"
        "so what it read was out of date. Give the population order='in_turn', so that each agent "
        "sees what those before it did; or use me.take, which never overdraws; or assign a "
        "category or a boolean. If all are meant to act on the values of the phase's start, say so "
        "with order='together'"
    )


def _lines(uses: list[Use]) -> str:
    places = sorted({(use.code.co_filename, use.line) for use in uses})
    lines = [
        f"{os.path.basename(file)}:{line}: {linecache.getline(file, line).strip()}"
        for file, line in places[:MOST_LINES]
    ]
    return "\n    " + "\n or ".join(lines) if lines else ""


def _uses(code: types.CodeType, column: str) -> Iterator[Use]:
    calls: list[tuple[str, int]] = []  # the requests so far, and their lines
    owner = None  # the variable that the instruction before has loaded
    for step in dis.get_instructions(code):
        line = (step.positions and step.positions.lineno) or code.co_firstlineno
        value = code.co_consts[step.arg or 0] if step.opcode in dis.hasconst else None
        name = step.argval if step.opname in ("LOAD_ATTR", "LOAD_METHOD", "STORE_ATTR") else None
        if step.opname == "STORE_ATTR" and name == column:
            yield Use("writes", code, line)
        elif (name == column and owner != "me") or (isinstance(value, str) and value == column):
            yield Use("reads", code, line)
        elif name in REQUESTS:
            calls.append((REQUESTS[name], line))
        if calls and (
            step.opname == "CALL_FUNCTION_EX"  # its keywords come from a dict
            or (isinstance(value, tuple) and column in value)
            or (calls[-1] == ("claims", line) and isinstance(value, str) and value == column)
        ):
            yield Use(calls[-1][0], code, calls[-1][1])
        owner = step.argval if step.opname in ("LOAD_FAST", "LOAD_DEREF") else None


def _reachable(engine: Engine, population: PopulationData) -> list[types.CodeType]:
    """Follow the names in each function to globals, and to members of the model's classes."""
    classes = [population.me_class, type(engine.world)]
    waiting: list[Any] = [engine.rule]
    for kind in population.kinds if engine.rule is None else ():
        classes += [kind.cls, kind.actions_class]
        waiting += [getattr(kind.cls, "update", None), kind.before_turn]
    found: dict[types.CodeType, None] = {}
    while waiting:
        function = _function_in(waiting.pop())
        if function is None or function.__code__ in found:
            continue
        codes = _with_nested(function.__code__)
        found |= dict.fromkeys(codes)
        names = [name for code in codes for name in code.co_names]
        values = [function.__globals__.get(name) for name in names]
        values += [_content(cell) for cell in function.__closure__ or ()]
        holders: list[Any] = [base for cls in classes for base in cls.__mro__]
        holders += [each for each in values if isinstance(each, type | types.ModuleType)]
        waiting += values + [vars(holder).get(name) for holder in holders for name in names]
    return list(found)


def _function_in(value: Any) -> types.FunctionType | None:
    """The model's own function behind a method, an action or the like."""
    for cls, name in (property, "fget"), (functools.partial, "func"):
        value = getattr(value, name) if isinstance(value, cls) else value
    if callable(value) or isinstance(value, classmethod):
        value = getattr(value, "__func__", value)
        value = getattr(value, "__rule__", value)
    if not isinstance(value, types.FunctionType):
        return None
    return None if str(value.__module__).partition(".")[0] in ("swarmcore", "numpy") else value


def _with_nested(code: types.CodeType) -> list[types.CodeType]:
    inner = [each for each in code.co_consts if isinstance(each, types.CodeType)]
    return [code, *(nested for each in inner for nested in _with_nested(each))]


def _content(cell: types.CellType) -> Any:
    try:
        return cell.cell_contents
    except ValueError:  # the variable has no value yet
        return None
