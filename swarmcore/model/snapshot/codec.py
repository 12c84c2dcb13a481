"""Any value of a model as a tree of JSON values and arrays, and back.

None, booleans, numbers and strings stand for themselves. Everything else is a list whose first
item names its type. Mutable values are numbered as they are met, and a second meeting is
["same", number], so that sharing and cycles survive. Decoding imports nothing, and runs no code
but the `restore` method of a class that has one.
"""

import dataclasses
import datetime
import enum
import functools
import inspect
import random
from collections import Counter, OrderedDict, defaultdict, deque
from collections.abc import Callable, Iterable, Iterator
from decimal import Decimal
from fractions import Fraction
from pathlib import Path, PurePath
from typing import Any

import numpy as np

from swarmcore.kernel.errors import InputError, StateError
from swarmcore.model.agents.agent import AGENT_BASES
from swarmcore.model.agents.attributes import attributes_of, has_own_state, set_attributes
from swarmcore.model.distributed import Distributed
from swarmcore.model.phase.messages import Message
from swarmcore.model.snapshot.class_names import class_at, find_class, path_of
from swarmcore.model.snapshot.digest import EmptyMemories, Tree, text_of

Refer = Callable[[Any], Tree]

_ATOMS = {type(None), bool, int, float, str}
_MAPPINGS = {cls.__name__: cls for cls in (dict, Counter, OrderedDict)}
_FACTORIES = {cls.__name__: cls for cls in (int, float, bool, str, list, dict, set, deque, Counter)}
FITS: dict[str, Callable[[type], bool]] = {  # the classes that each tag may name
    "agent class": lambda cls: issubclass(cls, AGENT_BASES),
    "object": has_own_state,
    "dataclass": dataclasses.is_dataclass,
    "enum": lambda cls: issubclass(cls, enum.Enum),
    "namedtuple": lambda cls: issubclass(cls, tuple) and hasattr(cls, "_make"),
}
_BIT_GENERATORS = ("PCG64", "PCG64DXSM", "MT19937", "Philox", "SFC64")
_path_of: Callable[[type], str] = functools.lru_cache(maxsize=256)(path_of)


class Unsavable(StateError):
    """A value has no stored form. `path` says where it is."""

    def __init__(self, what: str) -> None:
        self.what, self.path = what, ""

    def __str__(self) -> str:
        return (
            f"cannot save {self.path}: it is {self.what}. Use plain values, give its class "
            "state() and restore(state), or list the attribute in `transient`"
        )


class Encoder:
    """`refer` gives the tree of an object that the simulation owns, and None for any other.

    For a digest nothing is copied, and what cannot be saved counts by its type alone. With a
    `registry`, an agent's class is stored with its registered name.
    """

    def __init__(self, refer: Refer, for_digest: bool = False, registry: Any = None) -> None:
        self._refer, self._for_digest, self._registry = refer, for_digest, registry
        self._met: dict[int, tuple[int, object]] = {}  # holds each, so that no id is reused
        self._skipped = 0  # numbers that EmptyMemories have used up
        self._views: dict[int, list[Any]] = {}  # the arrays met, by the owner of their memory

    def encode(self, value: Any, where: str) -> Tree:
        try:
            return self._at(value, where)
        except RecursionError:
            raise StateError(f"cannot save {where}: it is nested too deeply; flatten it") from None

    def mutables(self) -> list[object]:
        """The values met so far that can change."""
        return [value for _, value in self._met.values()]

    def _at(self, value: Any, step: str, key: object = "") -> Tree:
        if type(value) in _ATOMS:
            return value
        try:
            return self._tree(value)
        except Unsavable as error:
            if self._for_digest:
                return ["unsavable", type(value).__qualname__]
            error.path = step.format(key) + error.path
            raise

    def _items(self, values: Iterable[Any]) -> list[Tree]:
        return [self._at(value, "[{}]", k) for k, value in enumerate(values)]

    def _pairs(self, mapping: Any) -> list[Tree]:
        tree: list[Tree] = []
        for key, value in mapping.items():
            tree += self._at(key, " key {!r}", key), self._at(value, "[{!r}]", key)
        return tree

    def _name(self, cls: type) -> str:
        if self._for_digest:
            return cls.__name__
        if class_at(cls.__module__, cls.__qualname__) is not cls:
            raise Unsavable(f"a {cls.__name__}, a class that is not defined at a module's top")
        return _path_of(cls)

    def _sorted(self, values: Iterable[Any]) -> list[Tree]:
        return self._items(
            sorted(values, key=lambda v: text_of(Encoder(self._refer, True).encode(v, "a set")))
        )

    def _tree(self, value: Any) -> Tree:
        cls = type(value)
        if cls is tuple:
            return ["tuple", *self._items(value)]
        if cls is EmptyMemories:
            # A digest counts them as the list that they stand for.
            self._skipped += (1 + value.count) * self._for_digest
            return value if self._for_digest else ["empty memories", value.count]
        if id(value) in self._met:
            return ["same", self._met[id(value)][0]]
        if cls is not dict and cls is not list:
            tree = self._refer(value) or self._immutable(value)
            if tree is not None:
                return tree
        self._met[id(value)] = len(self._met) + self._skipped, value
        if cls is list:
            return ["list", *self._items(value)]
        if cls in _MAPPINGS.values():
            return [cls.__name__, *self._pairs(value)]
        if isinstance(value, Distributed):
            if not value.dtype.hasobject:
                return ["array", value if self._for_digest else value.copy()]
            value, cls = np.asarray(value), np.ndarray
        if cls is np.ndarray and not value.dtype.hasobject:
            self._check_apart(value)
            private = self._for_digest or (value.base is None and not value.flags.writeable)
            return ["array", value if private else value.copy()]
        if cls is np.ndarray and value.dtype == object:
            return ["objects", self._at(value.shape, ".shape"), *self._items(value.flat)]
        if cls is set:
            return ["set", *self._sorted(value)]
        if cls is deque:
            return ["deque", value.maxlen, *self._items(value)]
        if cls is defaultdict and (factory := value.default_factory) in _FACTORIES.values():
            return ["defaultdict", factory.__name__, *self._pairs(value)]
        if cls is bytearray:
            return ["bytearray", np.array(value, np.uint8)]
        if cls is Message:
            return ["message", value.sender, self._at(value.body, ".body")]
        if cls is random.Random:
            return ["random.Random", self._at(value.getstate(), "")]
        if cls is np.random.Generator:
            return ["numpy.Generator", self._at(value.bit_generator.state, "")]
        if has_own_state(cls):
            return ["object", self._name(cls), self._at(value.state(), ".state()")]
        if dataclasses.is_dataclass(cls):
            return ["dataclass", self._name(cls), *self._pairs(attributes_of(value))]
        if self._for_digest:
            return ["unsavable", cls.__qualname__, *self._items(_contents(value))]
        raise Unsavable(f"{value!r:.80}")

    def _check_apart(self, array: Any) -> None:
        """Arrays that are views of each other would come back as separate ones."""
        if self._for_digest:
            return
        siblings = self._views.setdefault(id(array if array.base is None else array.base), [])
        if any(np.shares_memory(array, other) for other in siblings[:16]):
            raise Unsavable("a view of another saved array; keep a copy(), or an index")
        siblings.append(array)

    def _immutable(self, value: Any) -> Tree:
        cls = type(value)
        if isinstance(value, enum.Enum):
            return ["enum", self._name(cls), self._at(value.value, ".value")]
        if isinstance(value, np.generic) and value.dtype.kind in "biufcSUmM":
            return ["scalar", np.array(value)]
        if isinstance(value, tuple) and hasattr(cls, "_fields"):
            return ["namedtuple", self._name(cls), *self._items(value)]
        if isinstance(value, type) and issubclass(value, AGENT_BASES):
            if self._registry is None:
                return ["agent class", self._name(value)]
            return ["agent class", _path_of(value), self._registry.name_of(value)]
        if isinstance(value, PurePath):
            return ["path", str(value)]
        if cls is frozenset:
            return ["frozenset", *self._sorted(value)]
        if cls is bytes:
            return ["bytes", np.frombuffer(value, np.uint8)]
        if cls is complex:
            return ["complex", value.real, value.imag]
        if cls is range:
            return ["range", value.start, value.stop, value.step]
        if cls is Fraction:
            return ["fraction", value.numerator, value.denominator]
        if cls is Decimal:
            return ["decimal", str(value)]
        if cls is datetime.timedelta:
            return ["timedelta", value.days, value.seconds, value.microseconds]
        if cls is datetime.date or (
            cls is datetime.datetime and value.tzinfo in (None, datetime.UTC)
        ):
            return [cls.__name__, value.isoformat()]
        if cls.__module__.startswith("shapely.geometry"):
            return ["geometry", np.frombuffer(value.wkb, np.uint8)]
        return None


class Decoder:
    """`find` gives the simulation's own object for a tree that `refer` made."""

    def __init__(self, find: Callable[[Tree], Any], find_class: Any = find_class) -> None:
        self._find, self._find_class = find, functools.cache(find_class)
        self._made: list[Any] = []
        self._most_memories = 0  # one for each byte of the arrays met, less those already counted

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
                return self._fill(self._keep(_MAPPINGS[tag]()), rest)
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
                return self._keep(rest[0].copy())
            case "objects":
                array = self._keep(np.empty(len(rest) - 1, object))
                shape = np.empty(array.size, bool).reshape(self.decode(rest[0])).shape  # must fit
                array.resize(shape, refcheck=False)
                for k, item in enumerate(rest[1:]):
                    array.flat[k] = self.decode(item)
                return array
            case "set":
                return self._later(lambda: set(map(self.decode, rest)))
            case "deque":
                queue = self._keep(deque(maxlen=rest[0]))
                queue.extend(map(self.decode, rest[1:]))
                return queue
            case "defaultdict":
                return self._fill(self._keep(defaultdict(_FACTORIES[rest[0]])), rest[1:])
            case "bytearray":
                return self._keep(bytearray(rest[0]))
            case "message":
                return self._later(lambda: Message(rest[0], self.decode(rest[1])))
            case "random.Random":
                generator = self._keep(random.Random(0))
                generator.setstate(self.decode(rest[0]))
                return generator
            case "numpy.Generator":
                return self._later(lambda: _generator(self.decode(rest[0])))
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
        return self._immutable(tag, rest)

    def _immutable(self, tag: str, rest: list[Tree]) -> Any:
        match tag:
            case "empty memories":
                return self._empty_memories(*rest)
            case "scalar":
                return rest[0][()]
            case "path":
                return Path(rest[0])
            case "frozenset":
                return frozenset(map(self.decode, rest))
            case "bytes":
                return rest[0].tobytes()
            case "complex":
                return complex(*rest)
            case "range":
                return range(*rest)
            case "fraction":
                return Fraction(int(rest[0]), int(rest[1]))
            case "decimal":
                return Decimal(rest[0])
            case "timedelta":
                return datetime.timedelta(*rest)
            case "date" | "datetime":
                return getattr(datetime, tag).fromisoformat(rest[0])
            case "geometry":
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


def _contents(value: Any) -> list[Any]:
    """What an object without a stored form holds, as far as the copy protocol tells."""
    if inspect.isroutine(value) or type(value).__module__.startswith(("swarmcore.", "logging")):
        return []
    try:
        parts = value.__reduce_ex__(4)
    except Exception:
        return []
    return [list(part) if isinstance(part, Iterator) else part for part in parts[1:]]


def _generator(state: dict[str, Any]) -> np.random.Generator:
    bits = getattr(np.random, _BIT_GENERATORS[_BIT_GENERATORS.index(state["bit_generator"])])(0)
    bits.state = state
    return np.random.Generator(bits)
