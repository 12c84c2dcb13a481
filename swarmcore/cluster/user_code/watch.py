"""Noticing a change, between two moments, in anything that some code can reach.

A large object is read at the first moments, and after that only as often as takes a small share of
the time. One that has been seen to change is read at all of them. Entries that are added to a cache
are no change. `digests` gives what processes must agree on, to make up for both.
"""

import collections
import itertools
import time
from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import dataclass
from typing import Any

from swarmcore.cluster.user_code.caches import is_cache
from swarmcore.cluster.user_code.contents import ATOMS, Contents, Tokens, text_of
from swarmcore.cluster.user_code.reach import Reach, own_names

LARGE = 1000  # steps of a `Contents`, or about a millisecond
FIRST_MOMENTS = 2  # pairs of them
PATIENCE = 20  # the time between two reads of the large objects, in times what those take

#: What to look at in place of an object, in a list; None to look into the object itself.
StandIn = Callable[[Any], list[Any] | None]
Which = tuple[str, str, int]  # a label, the key in a cache, and a number among those so labelled


@dataclass
class Large:
    value: Any
    tokens: Tokens | None = None  # as it was last read
    changes: bool = False


class Moment(Contents):
    """All that a watch covers, at one time. Large objects and caches are only listed."""

    def __init__(self, watch: "Watch", stand_in: StandIn, whole: bool = False) -> None:
        super().__init__(watch.reach)
        self._watch, self._stand_in, self._whole = watch, stand_in, whole
        self.tokens: dict[object, tuple[str, Tokens]] = {}  # each with its label
        self.large: dict[int, str] = {}  # the label of each, by its id
        self.caches: list[tuple[str, Mapping[Any, Any]]] = []
        self.sorts_out_large = self.found_large = False
        self._label = ""

    def note(self, key: object, label: str, value: Any, name: str) -> None:
        self._label = label
        self.tokens[key] = label, self.of(value, name)

    def visit(self, value: Any, name: str = "") -> None:
        if name and self._watch.is_cache(name, value):
            is_table = type(value) is dict and name in self._watch.reach.filled
            self.look_into_cache(name, value if is_table else {} if value is None else {(): value})
        else:
            super().visit(value, name)

    def look_into_cache(self, name: str, entries: Mapping[Any, Any]) -> None:
        self.caches.append((self._label, entries))

    def look_into(self, value: Any) -> None:
        if (instead := self._stand_in(value)) is not None:
            self._all(instead)
        elif id(value) in self._watch.large and not self._whole:
            self.large[id(value)] = self._label
        else:
            steps = self.steps
            super().look_into(value)
            if self.sorts_out_large and not self.in_library and self.steps - steps > LARGE:
                self._watch.large[id(value)] = Large(value)
                self.large[id(value)] = self._label
                self.steps, self.found_large = steps, True


class Watch:
    """`code` is functions and classes. `roots` gives further values, by their labels."""

    def __init__(
        self,
        code: Iterable[Any],
        roots: Callable[[], dict[str, Any]],
        stand_in: StandIn,
        other_code: Callable[[], list[Any]] = list,
    ) -> None:
        self._code, self._roots, self._stand_in = list(code), roots, stand_in
        self._other_code = other_code  # functions that may use the same caches
        self.large: dict[int, Large] = {}  # by id
        self._pairs, self._due, self._spent = 0, 0.0, 0.0
        self._reads_all = True
        self._start()

    def _start(self) -> None:
        self.reach = Reach()
        self._verdicts: dict[str, bool] = {}
        self._most_places: int | None = None
        for each in self._code:
            self.reach.add(each)

    def is_cache(self, name: str, value: Any) -> bool:
        is_table = type(value) is dict and name in self.reach.filled
        if not (is_table or name in self.reach.assigned or value is None or name in self._verdicts):
            return False
        if name not in self._verdicts:
            self._verdicts[name] = is_cache(name, [*self.reach.functions, *self._other_code()])
        return self._verdicts[name]

    def _read(self, moment: Moment) -> Moment:
        for label, value in self._roots().items():
            moment.note(label, label, value, label.rpartition(".")[2] if "." in label else "")
        for number, place in enumerate(self.reach.places):  # which grow meanwhile
            moment.note(number, place.label, place.read(), place.key)
        for cls in self.reach.classes:
            moment.tokens[cls] = f"what the class {cls.__name__} has", [len(own_names(cls))]
        return moment

    def now(self) -> Moment:
        if self._most_places is not None and len(self.reach.places) > self._most_places:
            self._start()  # to forget closures that were made for one step
        for _ in range(3):  # what a reading finds may change how the next one goes
            known, moment = len(self.reach.functions), Moment(self, self._stand_in)
            moment.sorts_out_large = True
            self._read(moment)
            if len(self.reach.functions) != known:
                self._verdicts.clear()
            elif not moment.found_large:
                break
        self.large = {key: self.large[key] for key in moment.large}
        self._most_places = self._most_places or len(self.reach.places)
        return moment

    def _whole(self, value: Any) -> Tokens:
        return Moment(self, self._stand_in, whole=True).of(value)

    def begin(self) -> Moment:
        self._before = self.now()
        began = time.perf_counter()
        self._pairs += 1
        self._reads_all = self._pairs <= FIRST_MOMENTS or began >= self._due
        self._watched = {}
        for key, large in self.large.items():
            if self._reads_all or large.changes or large.tokens is None:
                tokens = self._whole(large.value)
                large.changes = large.tokens not in (None, tokens)
                large.tokens = self._watched[key] = tokens
        self._entries = [
            (label, entries, {key: self._whole(value) for key, value in _changeable(entries)})
            for label, entries in self._before.caches * self._reads_all
        ]
        self._spent = time.perf_counter() - began
        return self._before

    def changed(self) -> str | None:
        """The label of something that has changed since `begin`."""
        after = self._read(Moment(self, self._stand_in))
        for key, (label, tokens) in self._before.tokens.items():
            if after.tokens.get(key, (label, None))[1] != tokens:
                return label
        for key in after.tokens.keys() - self._before.tokens.keys():
            if isinstance(key, str) and after.tokens[key][1]:
                return key
        for key in self._before.large.keys() - after.large.keys():
            return self._before.large[key]
        for key, tokens in self._watched.items():
            if self._whole(self.large[key].value) != tokens:
                return self._before.large[key]
        began = time.perf_counter()
        for label, entries, kept in self._entries:
            if any(key in entries and self._whole(entries[key]) != kept[key] for key in kept):
                return label
        for label, entries in after.caches * self._reads_all:
            contents = Moment(self, self._stand_in, whole=True)
            contents.of([value for _, value in _changeable(entries)])
            if contents.streams:
                return label
        if self._reads_all:
            ended = time.perf_counter()
            self._due = ended + PATIENCE * (2 * self._spent + ended - began)
        return None

    def digests(self, stand_in: StandIn, everything: bool) -> dict[Which, str]:
        """Of each large object and each entry of a cache, or of `everything`."""
        moment = self.now()
        large, found = set(moment.large.values()), dict[Which, str]()
        numbers = collections.defaultdict[object, Iterator[int]](itertools.count)

        def digest(value: Any, name: str = "") -> str:
            if type(value) in ATOMS:
                return hex(value) if type(value) is int else repr(value)
            return text_of(Moment(self, stand_in, whole=True).of(value, name))

        places = [(place.label, place.read(), place.key) for place in self.reach.places]
        places += [(label, v, label.rpartition(".")[2]) for label, v in self._roots().items()]
        for label, value, name in places:
            if label in large or (everything and not self.is_cache(name, value)):
                found[label, "", next(numbers[label, ""])] = digest(value, name)
        for label, entries in moment.caches:
            number = next(numbers[label, "cache"])
            for key, value in list(entries.items()):
                found[label, digest(key), number] = digest(value)
        return found


def _changeable(entries: Mapping[Any, Any]) -> list[tuple[Any, Any]]:
    return [(key, value) for key, value in entries.items() if type(value) not in ATOMS]
