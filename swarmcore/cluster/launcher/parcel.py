"""A model as the calling process has it now, packed for another process.

That process imports the same modules, and then each global and class attribute that the model's
code can reach is given the caller's value. So it sees what a main block has set, and what a
notebook has defined. A value that cannot be pickled stays as its import left it, if that is alike.
"""

import contextlib
import decimal
import enum
import inspect
import io
import linecache
import os
import pickle
import random
import sys
import uuid
from collections.abc import Iterable, Iterator
from typing import Any, NamedTuple

import numpy as np
import pydantic

from swarmcore.cluster.launcher.pickling import ACTION, CLASS_FIELDS, ModelPickler, Sources
from swarmcore.cluster.launcher.script import import_script
from swarmcore.cluster.user_code.contents import ATOMS, CODE, Contents, text_of
from swarmcore.cluster.user_code.reach import MAIN, Missing, Place, Reach, is_dunder, own_names
from swarmcore.cluster.user_code.settings import is_working_state
from swarmcore.kernel.errors import InputError
from swarmcore.model.snapshot.class_names import class_at

#: Records in a class that Python or pydantic make anew for a copy of it.
REMADE = {*CLASS_FIELDS, "__dict__", "__weakref__", "__annotate_func__", "__signature__"} | {
    f"__pydantic_{name}__"
    for name in ("complete", "core_schema", "parent_namespace", "serializer", "validator")
}


class Parcel(NamedTuple):
    token: str  # which tells it from others
    script: dict[str, Any]  # how to import the program's script, if that is to be done
    lines: dict[str, list[str]]  # source that is in no file
    labels: list[str]  # of the steps
    steps: bytes  # pickles, each of a function and its arguments; and then the shared objects


class Shared:
    """The objects that both processes have. Further values refer to them by number."""

    def __init__(self, objects: list[Any], sources: Sources | None = None) -> None:
        self._objects, self._sources = objects, sources
        # A result must not refer to data, which the run may have changed.
        self._numbers = {
            id(each): number
            for number, each in enumerate(objects)
            if sources is not None or isinstance(each, CODE)
        }

    def dumps(self, value: Any) -> bytes:
        file, numbers, sources = io.BytesIO(), self._numbers, self._sources
        base: Any = pickle.Pickler if sources is None else ModelPickler

        class Pickler(base):  # type: ignore[misc]
            def persistent_id(self, value: Any) -> int | None:
                return numbers.get(id(value))

        Pickler(file, sources or 5).dump(value)
        return file.getvalue()

    def loads(self, data: bytes) -> Any:
        objects = self._objects

        class Unpickler(pickle.Unpickler):
            def persistent_load(self, number: int) -> Any:
                return objects[number]

        return Unpickler(io.BytesIO(data)).load()


class Unsendable(Exception):
    """Says what cannot be sent, and why."""


class _Discard(io.BytesIO):
    def write(self, data: Any) -> int:
        return memoryview(data).nbytes


def pack(values: Iterable[Any], with_state: bool) -> tuple[Parcel, Shared]:
    """All that these values need. Without state, what runs have left behind stays here."""
    sources = Sources()
    reach, faults = sources.reach, dict[int, str]()

    def fault_of(value: Any) -> str | None:
        count = len(sources.copied)
        try:
            ModelPickler(_Discard(), sources).dump(value)
        except Exception as error:
            sources.copied = dict(list(sources.copied.items())[:count])
            return str(error)
        return None

    if why := fault_of(list(values)):
        raise Unsendable(f"its parameters or agents ({why})")
    places: list[Place] = []
    for place in _places(sources):
        if why := fault_of([_holder(place, sources), place.read()]):
            faults[len(places)] = why
            Contents(reach).of(place.read())  # the code in it may reach further
        places.append(place)

    steps: list[tuple[int, str, tuple[Any, ...]]] = []
    objects = [*sources.copied.values(), *reach.classes]
    for number, place in enumerate(places):
        value, holder = place.read(), _holder(place, sources)
        is_imported = _is_imported(place, sources)
        if is_imported and not with_state and is_working_state(reach, place.key, value):
            continue
        if number not in faults:
            steps.append((_turn(place, value), place.label, (_assign, holder, place.key, value)))
            objects += [value] * (type(value) not in ATOMS)
        elif is_imported and place.key not in sources.script.assigned:
            check = _check, holder, place.key, _digest(value), faults[number]
            steps.append((0, place.label, check))
        else:
            raise Unsendable(f"{place.label} ({faults[number]})")
    steps.sort(key=lambda step: step[0])
    # All classes are made before any has its attributes, so that no hook of theirs runs again.
    steps.insert(0, (0, "the model's classes", (len, reach.classes)))
    for cls in reach.classes:
        details = own_names(cls), _defaults(cls), not sources.is_importable(cls)
        is_there = class_at(cls.__module__, cls.__qualname__) is cls
        steps.append((0, cls.__name__, (_finish, cls, cls.__module__, is_there, *details)))
    steps.append((0, "the settings of libraries", (_adopt, *_of_libraries(with_state))))

    pickler = ModelPickler(file := io.BytesIO(), sources)
    for _, label, value in [*steps, (0, "its functions", objects)]:
        try:
            pickler.dump(value)
        except Exception as error:
            raise Unsendable(f"{label} ({error})") from None
    script, labels = sources.script.how if sources.uses_main else {}, [step[1] for step in steps]
    parcel = Parcel(uuid.uuid4().hex, script, sources.lines, labels, file.getvalue())
    return parcel, Shared(objects, sources)


def _places(sources: Sources) -> Iterator[Place]:
    """Closures and defaults go with their functions. Pickling a place may find further ones."""
    reach, places, classes = sources.reach, 0, 0
    while places < len(reach.places) or classes < len(reach.classes):
        for place in reach.places[places:]:
            places += 1
            if isinstance(place.holder, dict | type):
                yield place
        for cls in reach.classes[classes:]:
            classes += 1
            yield from _records_of(cls, is_copied=not sources.is_importable(cls))


def _records_of(cls: type, is_copied: bool) -> Iterator[Place]:
    """What a class has besides the user's attributes."""
    if issubclass(cls, enum.Enum):
        for member in cls.__members__.values():
            names = [name for name in vars(member) if name[0] != "_"]
            yield from (Place(member, name, f"{member}.{name}") for name in names)
    elif is_copied:
        known = {*REMADE, *own_names(cls)}
        for name in vars(cls):
            if name not in known and (is_dunder(name) or name.startswith("model_")):
                yield Place(cls, name, f"{cls.__name__}.{name}")


def _holder(place: Place, sources: Sources) -> Any:
    return sources.namespace(place.holder) if type(place.holder) is dict else place.holder


def _is_imported(place: Place, sources: Sources) -> bool:
    """Whether the other process has its own value for it."""
    holder = place.holder
    if type(holder) is not dict:
        return sources.is_importable(holder if isinstance(holder, type) else type(holder))
    name = holder.get("__name__", MAIN[0])
    return getattr(sys.modules.get(name), "__dict__", None) is holder and sources.is_imported(name)


def _turn(place: Place, value: Any) -> int:
    """Unpickling an object may call the methods of its class, which may read globals."""
    if type(value) in ATOMS or inspect.ismodule(value) or inspect.isclass(value):
        return 1
    if is_dunder(place.key):
        return 2
    return 3 if inspect.isroutine(value) or inspect.isdatadescriptor(value) else 4


def _digest(value: Any) -> str:
    """With the closures and defaults of its functions, but not their globals."""
    contents = Contents(reach := Reach())
    tokens = contents.of(value)
    for place in reach.places:  # which grow meanwhile
        if not isinstance(place.holder, dict | type):
            tokens += contents.of(place.read())
    return text_of(tokens)


def _defaults(cls: type) -> dict[str, str]:
    """Of parameters. Pydantic has built them into its validator, so they cannot be assigned."""
    fields = vars(cls).get("__pydantic_fields__", {})
    return {name: _digest(field.default) for name, field in fields.items()}


def _of_libraries(with_state: bool) -> tuple[Any, ...]:
    generators = (random.getstate(), np.random.get_state(legacy=False)) if with_state else None
    return np.geterr(), decimal.getcontext().copy(), sys.getrecursionlimit(), generators


# In the other process


def unpack(parcel: Parcel) -> Shared:
    label = "the program"
    try:
        import_script(parcel.script)
        for file, lines in parcel.lines.items():
            linecache.cache[file] = sum(map(len, lines)), None, lines, file
        unpickler = pickle.Unpickler(io.BytesIO(parcel.steps))
        for label in parcel.labels:  # noqa: B007
            function, *args = unpickler.load()
            function(*args)
        return Shared(unpickler.load())
    except (Exception, SystemExit) as error:
        why = error if isinstance(error, InputError) else f"{type(error).__name__}: {error}"
        raise InputError(f"another process could not import {label}: {why}") from None


def _assign(holder: Any, key: str, value: Any) -> None:
    if type(holder) is dict:
        holder.pop(key, None) if value is Missing.ABSENT else holder.update({key: value})
    elif isinstance(holder, type):
        type.__setattr__(holder, key, value)
    else:
        vars(holder)[key] = value


def _check(holder: Any, key: str, digest: str, fault: str) -> None:
    if _digest(Place(holder, key, "").read()) != digest:
        raise InputError(
            f"it has changed since its import, and cannot be sent ({fault}); make it in setup(), "
            "or keep what changes in a variable of its own"
        )


def _finish(
    cls: Any, module: str, is_there: bool, names: list[str], defaults: Any, is_copied: bool
) -> None:
    cls.__module__ = module  # files then name the class as the caller would
    for name in set(own_names(cls)).difference(names):
        delattr(cls, name)
    if is_there and is_copied and "." not in cls.__qualname__:
        setattr(sys.modules.setdefault(module, type(os)(module)), cls.__qualname__, cls)
    for name, digest in _defaults(cls).items():
        if not is_copied and defaults.get(name) != digest:
            raise InputError(f"the default of {name!r} has changed since its import; give params=")
    if is_copied and issubclass(cls, pydantic.BaseModel):
        with contextlib.suppress(NameError):  # it is built at its first use, as in the caller
            cls.model_rebuild(force=True, raise_errors=False, _parent_namespace_depth=0)
    _offer_actions(cls, cls)


def _offer_actions(owner: type, cls: type) -> None:
    """An action works only for the classes that it has been told of."""
    for member in vars(owner).values():
        action: Any = member.fget if isinstance(member, property) else member
        if type(action) is ACTION:
            action.__adopt__(cls)
    subclasses: list[type] = type.__subclasses__(cls)
    for each in subclasses:
        _offer_actions(owner, each)


def _adopt(errors: Any, context: decimal.Context, depth: int, generators: Any) -> None:
    np.seterr(**errors)
    decimal.setcontext(context)
    sys.setrecursionlimit(depth)
    if generators is not None:
        random.setstate(generators[0])
        np.random.set_state(generators[1])
