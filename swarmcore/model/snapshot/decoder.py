"""From the trees that `codec.py` makes, back to a model's values.

It imports no module that a tree names, and runs none of the model's code except the `restore`
method of a class that has one, and the validators of a pydantic model that lacks a value.
"""

import dataclasses
import datetime
import enum
import functools
import types
from collections import defaultdict, deque
from collections.abc import Callable
from decimal import Decimal
from fractions import Fraction
from pathlib import Path
from typing import Any

import numpy as np
from pydantic import BaseModel

from swarmcore.kernel.errors import InputError
from swarmcore.kernel.queueing.signals import Signal
from swarmcore.model.agents.agent import AGENT_BASES
from swarmcore.model.agents.attributes import has_own_state, set_attributes
from swarmcore.model.distributed import Distributed
from swarmcore.model.phase.messages import Message
from swarmcore.model.snapshot import array_memory, pydantic_models, set_layout
from swarmcore.model.snapshot.class_names import find_class
from swarmcore.model.snapshot.codec import FACTORIES, MAPPINGS
from swarmcore.model.snapshot.digest import EmptyMemories, Tree
from swarmcore.model.snapshot.known_classes import BY_TAG
from swarmcore.model.snapshot.shares.memories import EncodedMemories, Numbered, StoredMemories

FITS: dict[str, Callable[[type], bool]] = {  # the classes that each tag may name
    "agent class": lambda cls: issubclass(cls, AGENT_BASES),
    "object": has_own_state,
    "dataclass": dataclasses.is_dataclass,
    "model": lambda cls: issubclass(cls, BaseModel),
    "enum": lambda cls: issubclass(cls, enum.Enum),
    "namedtuple": lambda cls: issubclass(cls, tuple) and hasattr(cls, "_make"),
}


class Decoder:
    """`find` gives the simulation's own object for a tree that `refer` made.

    Without `copy`, the values may share the tree's arrays.
    """

    def __init__(
        self, find: Callable[[Tree], Any], find_class: Any = find_class, copy: bool = True
    ) -> None:
        self._find, self._find_class, self._copy = find, functools.cache(find_class), copy
        self._made: list[Any] | Numbered = []
        self._most_memories = 0  # one for each byte of the arrays met, less those already counted

    def apart(self, trees: list[Tree], number: int) -> tuple[list[Any], int]:
        """Values numbered from `number` that share nothing with others, and the next number."""
        made, self._made = self._made, Numbered([], number)
        try:
            return list(map(self.decode, trees)), len(self._made)
        finally:
            self._made = made

    def skip(self, count: int) -> int:
        """Use up so many numbers, and return the first."""
        if not isinstance(self._made, Numbered):
            self._made = Numbered(self._made, len(self._made))
        self._made.count += count
        return self._made.count - count

    def substitute(self, number: int, value: Any) -> None:
        """Let later references to the value with this number give another."""
        self._made[number] = value

    def _keep(self, value: Any) -> Any:
        self._made.append(value)
        return value

    def _later(self, make: Callable[[], Any]) -> Any:
        """For a value that is numbered before its parts but can only be made after them."""
        number = len(self._made)
        self._made.append(None)
        self._made[number] = make()
        return self._made[number]

    def _fill(self, mapping: Any, pairs: list[Tree]) -> Any:
        items = map(self.decode, pairs)
        for key, value in zip(items, items, strict=True):
            mapping[key] = value
        return mapping

    def decode(self, tree: Tree) -> Any:
        if type(tree) is not list:
            return tree
        tag, *rest = tree
        registered = rest[1:] if tag == "agent class" else ()
        if tag in FITS and (cls := self._find_class(rest[0], FITS[tag], *registered)) is None:
            raise InputError(f"the stored state needs the class {rest[0]}; import its module first")
        match tag:
            case "dict" | "Counter" | "OrderedDict":
                return self._fill(self._keep(MAPPINGS[tag]()), rest)
            case "list" if rest and isinstance(rest[0], EncodedMemories | StoredMemories):
                return rest[0].decoded(self)
            case "list":
                items = self._keep([])
                items.extend(map(self.decode, rest))
                return items
            case "tuple":
                return tuple(map(self.decode, rest))
            case "same":
                return self._made[rest[0]]
            case "array":
                self._most_memories += rest[0].nbytes
                is_copied = self._copy and not isinstance(rest[0], Distributed)
                return self._keep(rest[0].copy() if is_copied else rest[0])
            case "ordered array":
                array = array_memory.in_order(rest[0], list(self.decode(rest[1])))
                return self._keep(_with_flag(array, rest[2]))
            case "view":
                return self._later(lambda: self._view(*rest))
            case "objects":
                array = self._keep(np.empty(len(rest) - 1, object))
                shape = np.empty(array.size, bool).reshape(self.decode(rest[0])).shape  # must fit
                array.resize(shape, refcheck=False)
                for k, item in enumerate(rest[1:]):
                    array.flat[k] = self.decode(item)
                return array
            case "set":
                items = self._keep(set())
                items.update(map(self.decode, rest))
                return items
            case "ordered set":
                items, layout = self._keep(set()), list(self.decode(rest[0]))
                set_layout.fill(items, list(map(self.decode, rest[1:])), layout)
                return items
            case "deque":
                queue = self._keep(deque(maxlen=rest[0]))
                queue.extend(map(self.decode, rest[1:]))
                return queue
            case "defaultdict":
                return self._fill(self._keep(defaultdict(FACTORIES[rest[0]])), rest[1:])
            case "bytearray":
                return self._keep(bytearray(rest[0]))
            case "message":
                return self._later(lambda: Message(rest[0], self.decode(rest[1])))
            case "numpy.Generator":  # before version 4, without the seeds of its children
                return self._later(lambda: _generator(self.decode(rest[0])))
            case "namespace":
                made = self._keep(types.SimpleNamespace())
                self._fill(vars(made), rest)
                return made
            case "model":
                return self._later(lambda: self._model(cls, *rest[1:]))
            case "object":
                made = self._keep(cls.__new__(cls))
                made.restore(self.decode(rest[1]))
                return made
            case "dataclass":
                made = self._keep(object.__new__(cls))
                set_attributes(made, self._fill({}, rest[1:]))
                return made
            case "agent class":
                return cls
            case "enum":
                return cls(self.decode(rest[1]))
            case "namedtuple":
                return tuple.__new__(cls, map(self.decode, rest[1:]))
        if tag in BY_TAG:
            return self._later(lambda: BY_TAG[tag].make(*map(self.decode, rest)))
        return self._immutable(tag, rest)

    def _view(self, owner: Tree, kind: Any, place: Tree, is_writable: bool) -> Any:
        view = array_memory.view_of(self.decode(owner), kind.dtype, *self.decode(place))
        return _with_flag(view, is_writable)

    def _model(self, cls: type[BaseModel], given: Tree, *rest: Tree) -> BaseModel:
        values = self._fill({}, list(rest[:-1]))
        return pydantic_models.rebuild(cls, values, self.decode(given), self.decode(rest[-1]))

    def _immutable(self, tag: str, rest: list[Tree]) -> Any:
        match tag:
            case "empty memories":
                return self._empty_memories(*rest)
            case "scalar":
                return rest[0][()]
            case "path":
                return Path(rest[0])
            case "signal":
                signal, payload = self._find(rest[0]), self.decode(rest[1])
                if isinstance(signal, Signal):
                    signal.load(payload)
                return signal
            case "frozenset":
                return frozenset(map(self.decode, rest))
            case "ordered frozenset":
                layout = list(self.decode(rest[0]))
                return set_layout.frozen_set(list(map(self.decode, rest[1:])), layout)
            case "int":
                return int(rest[0], 16)
            case "bytes":
                return rest[0].tobytes()
            case "complex":
                return complex(*rest)
            case "range":
                return range(*rest)
            case "fraction":
                return Fraction(*(int(self.decode(each)) for each in rest))
            case "decimal":
                return Decimal(rest[0])
            case "timedelta":
                return datetime.timedelta(*rest)
            case "date" | "datetime":
                return getattr(datetime, tag).fromisoformat(rest[0])
            case "geometry":  # before version 4
                import shapely

                return shapely.from_wkb(rest[0].tobytes())
        return self._find([tag, *rest])

    def _empty_memories(self, count: Any) -> EmptyMemories:
        """Agents' columns come before their memories, so a count cannot outgrow the file."""
        if type(count) is not int or not 0 <= count <= self._most_memories:
            raise InputError(
                f"the stored count of memories is {count!r:.80}, so the state is damaged; "
                "use an earlier one"
            )
        self._most_memories -= count
        return EmptyMemories(count)


def _generator(state: dict[str, Any]) -> Any:
    return np.random.Generator(BY_TAG["bit generator"].make(state["bit_generator"], None, state))


def _with_flag(array: Any, is_writable: bool) -> Any:
    if not is_writable:
        array.setflags(write=False)
    return array
