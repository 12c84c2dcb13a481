"""Any value of a model as a tree of JSON values and arrays. `decoder.py` turns it back.

None, booleans, numbers and strings stand for themselves. Everything else is a list whose first
item names its type. Mutable values are numbered as they are met, and a second meeting is
["same", number], so that sharing and cycles survive.
"""

import contextlib
import dataclasses
import datetime
import enum
import functools
import inspect
import itertools
import types
from collections import Counter, OrderedDict, defaultdict, deque
from collections.abc import Callable, Iterable, Iterator
from decimal import Decimal
from fractions import Fraction
from pathlib import Path, PurePath
from typing import Any

import numpy as np
from pydantic import BaseModel

from swarmcore.kernel.errors import StateError
from swarmcore.kernel.queueing.signals import Signal
from swarmcore.model.agents.agent import AGENT_BASES
from swarmcore.model.agents.attributes import attributes_of, has_own_state
from swarmcore.model.distributed import Distributed
from swarmcore.model.params import TextFromFile, classes_in
from swarmcore.model.phase.messages import Message
from swarmcore.model.snapshot import array_memory, pydantic_models
from swarmcore.model.snapshot.class_names import WORLDS_PARAMS, class_at, path_of
from swarmcore.model.snapshot.digest import EmptyMemories, Tree, text_of
from swarmcore.model.snapshot.known_classes import OF_LIBRARIES, content_of, conversion_for
from swarmcore.model.snapshot.set_layout import layout_of
from swarmcore.model.snapshot.shares.memories import SpreadMemories

Refer = Callable[[Any], Tree]

MAPPINGS = {cls.__name__: cls for cls in (dict, Counter, OrderedDict)}
FACTORIES = {cls.__name__: cls for cls in (int, float, bool, str, list, dict, set, deque, Counter)}
_ATOMS = {type(None), bool, float, str}
_LONGEST_INT = 10**4000  # Python writes none of over 4,300 digits as text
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
    `registry`, an agent's class is stored with its registered name. The reader has the world's
    `params_class` and the classes of its fields, even if no module holds them.
    """

    def __init__(
        self,
        refer: Refer,
        for_digest: bool = False,
        registry: Any = None,
        params_class: type[BaseModel] | None = None,
    ) -> None:
        self._refer, self._for_digest, self._registry = refer, for_digest, registry
        self._params_class = params_class
        self._known = () if params_class is None else classes_in(params_class)
        self._met: dict[int, tuple[int, object]] = {}  # holds each, so that no id is reused
        self._skipped = 0  # numbers that EmptyMemories have used up
        self._object_arrays: dict[int, list[Any]] = {}  # by the owner of their memory
        self._is_engines = False
        #: Each value that was given to `encode`, with its tree and its name.
        self.roots: list[tuple[Any, Tree, str]] = []
        self.classes: set[type] = set()  # of all the values met, other than plain ones
        self.touched: set[int] | None = None  # if it is a set, the ids of mutable values go there

    def encode(self, value: Any, where: str, is_engines: bool = False) -> Tree:
        """With `is_engines`, a read-only array with its own memory is a copy that may be kept."""
        self._is_engines = is_engines
        try:
            tree = self._at(value, "{}", where)
        except RecursionError:
            raise StateError(f"cannot save {where}: it is nested too deeply; flatten it") from None
        if not self._for_digest:
            self.roots.append((value, tree, where))
        return tree

    def attempt(self, encode: Callable[[], Tree]) -> Tree:
        """Gives `pydantic_models.MISSING`, and uses up no numbers, for what cannot be saved."""
        count = len(self._met)
        try:
            return encode()
        except Unsavable:
            while len(self._met) > count:
                self._met.popitem()
            return pydantic_models.MISSING

    def mutables(self) -> list[object]:
        """The values met so far that can change."""
        return [value for _, value in self._met.values()]

    def apart(self, number: int) -> "Encoder":
        """One like this that has met nothing, and numbers from `number`."""
        twin = Encoder(self._refer, self._for_digest, self._registry, self._params_class)
        twin.classes = self.classes
        twin.skip(number)
        return twin

    def skip(self, count: int) -> int:
        """Use up so many numbers, and return the first."""
        self._skipped += count
        return len(self._met) + self._skipped - count

    def _at(self, value: Any, step: str, key: object = "") -> Tree:
        cls = type(value)
        if cls in _ATOMS or (cls is int and -_LONGEST_INT < value < _LONGEST_INT):
            return value
        try:
            return self._tree(value)
        except Unsavable as error:
            if self._for_digest:
                return ["unsavable", cls.__qualname__]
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
        if class_at(cls.__module__, cls.__qualname__) is not cls and cls not in self._known:
            raise Unsavable(f"a {cls.__name__}, a class that is not defined at a module's top")
        return _path_of(cls)

    def _tree(self, value: Any) -> Tree:
        cls = type(value)
        if cls is tuple:
            return ["tuple", *self._items(value)]
        if cls is EmptyMemories:
            # A digest counts them as the list that they stand for.
            self._skipped += (1 + value.count) * self._for_digest
            return value if self._for_digest else ["empty memories", value.count]
        if cls is SpreadMemories:
            return value.encoded(self) or self._tree(value.whole())
        if self.touched is not None:
            self.touched.add(id(value))
        if id(value) in self._met:
            return ["same", self._met[id(value)][0]]
        if cls is not dict and cls is not list:
            self.classes.add(cls)
            tree = self._refer(value) or self._immutable(value)
            if tree is not None and isinstance(value, Signal):
                return ["signal", tree, self._tree(value.payload())]
            if tree is not None:
                return tree
        self._met[id(value)] = len(self._met) + self._skipped, value
        if cls is list:
            return ["list", *self._items(value)]
        if cls in MAPPINGS.values():
            return [cls.__name__, *self._pairs(value)]
        if isinstance(value, Distributed):
            if not value.dtype.hasobject:
                return ["array", value if self._for_digest else value.copy()]
            value, cls = np.asarray(value), np.ndarray
        if cls is np.ndarray and not value.dtype.hasobject:
            return ["array", value] if self._for_digest else self._array(value)
        if cls is np.ndarray and value.dtype == object:
            return self._objects(value)
        if cls is set:
            return self._set(value)
        if cls is deque:
            return ["deque", value.maxlen, *self._items(value)]
        if cls is defaultdict and (factory := value.default_factory) in FACTORIES.values():
            return ["defaultdict", factory.__name__, *self._pairs(value)]
        if cls is bytearray:
            return ["bytearray", np.array(value, np.uint8)]
        if cls is Message:
            return ["message", value.sender, self._at(value.body, ".body")]
        if has_own_state(cls):
            return ["object", self._name(cls), self._at(value.state(), ".state()")]
        if dataclasses.is_dataclass(cls):
            if not self._for_digest and isinstance(value, list | dict | set | deque | tuple):
                raise Unsavable(f"a dataclass that is a container too, {cls.__name__}")
            attributes = attributes_of(value, as_set=not self._for_digest)
            return ["dataclass", self._name(cls), *self._pairs(attributes)]
        return self._digested(value) if self._for_digest else self._converted(value)

    def _converted(self, value: Any) -> Tree:
        cls = type(value)
        if cls is types.SimpleNamespace:
            return ["namespace", *self._pairs(vars(value))]
        if isinstance(value, BaseModel):
            return self._model(value)
        if (conversion := conversion_for(cls)) is None:
            raise Unsavable(f"{value!r:.80}")
        try:
            parts = conversion.take_apart(value)
        except Exception as error:
            raise Unsavable(f"a {cls.__name__} without a stored form ({error!s:.100})") from None
        return [conversion.tag, *(self._at(part, "") for part in parts)]

    def _digested(self, value: Any) -> Tree:
        cls = type(value)
        tag = getattr(conversion := conversion_for(cls), "tag", None)
        if tag == "random.Random":
            return [tag, self._at(value.getstate(), "")]
        if tag == "generator":
            return ["numpy.Generator", self._at(value.bit_generator.state, "")]
        if conversion is not None and tag in OF_LIBRARIES:
            # Libraries share inner objects as they please, so each part is numbered by itself.
            apart = (Encoder(self._refer, True) for _ in itertools.count())
            with contextlib.suppress(ValueError, TypeError, NotImplementedError):
                parts = zip(content_of(conversion, value), apart, strict=False)
                return [tag, *(encoder.encode(part, "") for part, encoder in parts)]
        return ["unsavable", cls.__qualname__, *self._items(_contents(value))]

    def _model(self, model: BaseModel) -> Tree:
        def encode(name: str, value: Any) -> Tree:
            return self.attempt(lambda: self._at(value, ".{}", name))

        name = WORLDS_PARAMS if type(model) is self._params_class else self._name(type(model))
        pairs, lacking = pydantic_models.split(model, encode)
        inputs = self._at(pydantic_models.inputs_for(model, lacking), "") if lacking else None
        return ["model", name, ["tuple", *sorted(model.model_fields_set)], *pairs, inputs]

    def _set(self, values: Any) -> Tree:
        cls, items = type(values), list(values)
        if len(items) > 1:
            items.sort(key=lambda item: text_of(Encoder(self._refer, True).encode(item, "a set")))
        if not self._for_digest and (layout := layout_of(values, items)) != layout_of(
            cls(items), items
        ):
            return [f"ordered {cls.__name__}", ["tuple", *layout], *self._items(items)]
        return [cls.__name__, *self._items(items)]

    def _array(self, array: Any) -> Tree:
        if not array_memory.has_stored_form(array.dtype):
            raise Unsavable(f"an array of the type {array.dtype}")
        is_writable = array.flags.writeable
        owner: Any = array_memory.owner_of(array)
        if self._is_engines and array.base is None and not is_writable:
            return ["array", array]
        if owner is not array:
            place = array.shape, array.strides, array_memory.offset_in(owner, array)
            kind = np.empty(0, array.dtype)
            return ["view", self._at(owner, ".base"), kind, self._at(place, ""), is_writable]
        if (axes := array_memory.axis_order(array)) is None and is_writable:
            return ["array", array.copy()]
        axes = axes or list(range(array.ndim))
        return ["ordered array", array.transpose(axes).copy(), ["tuple", *axes], is_writable]

    def _objects(self, array: Any) -> Tree:
        if not self._for_digest:
            others = self._object_arrays.setdefault(id(array_memory.owner_of(array)), [])
            if any(np.shares_memory(array, other) for other in others[:1] + others[-64:]):
                raise Unsavable("a view of another saved array of objects; keep a copy()")
            others.append(array)
        return ["objects", self._at(array.shape, ".shape"), *self._items(array.flat)]

    def _immutable(self, value: Any) -> Tree:
        cls = type(value)
        if cls is int:
            return ["int", hex(value)]
        if cls is TextFromFile:
            return str(value)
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
        if isinstance(value, PurePath if self._for_digest else Path):
            return ["path", str(value)]
        if cls is frozenset:
            return self._set(value)
        if cls is bytes:
            return ["bytes", np.frombuffer(value, np.uint8)]
        if cls is complex:
            return ["complex", value.real, value.imag]
        if cls is range:
            return ["range", value.start, value.stop, value.step]
        if cls is Fraction:
            return ["fraction", *self._items((value.numerator, value.denominator))]
        if cls is Decimal:
            return ["decimal", str(value)]
        if cls is datetime.timedelta:
            return ["timedelta", value.days, value.seconds, value.microseconds]
        if cls is datetime.date or (
            cls is datetime.datetime
            and value.tzinfo in (None, datetime.UTC)
            and (self._for_digest or not value.fold)
        ):
            return [cls.__name__, value.isoformat()]
        if self._for_digest and cls.__module__.startswith("shapely.geometry"):
            return ["geometry", np.frombuffer(value.wkb, np.uint8)]
        return None


def _contents(value: Any) -> list[Any]:
    """What an object without a stored form holds, as far as the copy protocol tells."""
    if inspect.isroutine(value) or type(value).__module__.startswith(("swarmcore.", "logging")):
        return []
    try:
        parts = value.__reduce_ex__(4)
    except Exception:
        return []
    return [list(part) if isinstance(part, Iterator) else part for part in parts[1:]]
