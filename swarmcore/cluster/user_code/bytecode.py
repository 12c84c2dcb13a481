"""The names that a function uses. They are read from its bytecode, since it may have no source."""

import collections
import dis
import functools
import types
from typing import Any, NamedTuple

#: Methods that change a list, dict, set or deque.
MUTATORS = frozenset(
    {"add", "append", "appendleft", "clear", "discard", "extend", "insert", "pop", "popitem"}
    | {"popleft", "remove", "reverse", "setdefault", "sort", "update"}
)
_CLASSES = {"cls", "__class__"}
_GLOBAL = {"LOAD_GLOBAL", "STORE_GLOBAL", "DELETE_GLOBAL", "LOAD_NAME"}


class Names(NamedTuple):
    globals: frozenset[str]
    words: frozenset[str]  # all its names and short texts, any of which may name an attribute
    imports: frozenset[str]  # a relative one begins with dots
    assigned: frozenset[str]  # globals, closure variables, and attributes of globals or classes
    filled: frozenset[str]  # those that it changes in place, as in `name[key] = value`


@functools.lru_cache(maxsize=4096)
def names_in(code: types.CodeType) -> Names:
    """Also of the functions and comprehensions inside it."""
    steps = [step for step in dis.get_instructions(code) if step.opname != "EXTENDED_ARG"]
    texts = {each for each in _constants(code.co_consts) if type(each) is str and len(each) < 100}
    assigned, filled = _written(steps)
    own = Names(
        frozenset(step.argval for step in steps if step.opname in _GLOBAL),
        frozenset([*code.co_names, *code.co_varnames, *code.co_freevars, *texts]),
        frozenset(_imports(steps)),
        frozenset(assigned),
        frozenset(filled),
    )
    inner = [names_in(each) for each in code.co_consts if isinstance(each, types.CodeType)]
    return Names(*(frozenset().union(*sets) for sets in zip(own, *inner, strict=True)))


def _constants(values: Any) -> list[Any]:
    nested = [_constants(each) for each in values if type(each) in (tuple, frozenset)]
    return [*values, *(each for inner in nested for each in inner)]


def _imports(steps: list[dis.Instruction]) -> list[str]:
    found = []
    for k, step in enumerate(steps):
        if step.opname == "IMPORT_NAME":
            module = "." * steps[k - 2].argval + step.argval
            dot = "." if step.argval else ""
            if names := steps[k - 1].argval:  # which gives no access to the packages above
                found += [module, *(f"{module}{dot}{name}" for name in names)]
            else:
                found += with_parents(module)
    return found


def with_parents(module: str) -> list[str]:
    """For "a.b.c", also "a" and "a.b"."""
    parts = module.split(".")
    return [".".join(parts[: count + 1]) for count in range(len(parts))]


def _written(steps: list[dis.Instruction]) -> tuple[set[str], set[str]]:
    """The instructions of a chain such as `a.b[c] = d` all begin at one position of the source."""
    chains = collections.defaultdict(list)
    for step in steps:
        at = step.positions
        chains[(at.lineno, at.col_offset) if at else None].append(step)
    assigned, filled = set(), set()
    for chain in chains.values():
        names = [s.argval for s in chain if type(s.argval) is str and "CONST" not in s.opname]
        is_shared = any(step.opname == "LOAD_GLOBAL" for step in chain) or {*names} & _CLASSES
        for step in chain:
            if (is_shared and step.opname == "STORE_ATTR") or step.opname in (
                "STORE_GLOBAL",
                "STORE_DEREF",
            ):
                assigned.add(step.argval)
        has_item = any(step.opname in ("STORE_SUBSCR", "DELETE_SUBSCR") for step in chain)
        if has_item or MUTATORS.intersection(names[1:]):
            filled.update(names)
    return assigned, filled


def plain_form(code: types.CodeType) -> list[Any]:
    """What it does, without its file, lines or the layout of its source."""
    steps = [s for s in dis.get_instructions(code) if s.opname not in ("NOP", "EXTENDED_ARG")]

    def argument(step: dis.Instruction) -> Any:
        if step.opcode in dis.hasjrel:
            return sum(other.offset < step.argval for other in steps)
        value = code.co_consts[step.arg or 0] if step.opcode in dis.hasconst else step.argval
        if isinstance(value, types.CodeType):
            return plain_form(value)
        return sorted(map(repr, value)) if isinstance(value, frozenset) else repr(value)

    return [(step.opname, argument(step)) for step in steps]
