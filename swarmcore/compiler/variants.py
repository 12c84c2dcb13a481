"""The kernels of one kind. It needs another wherever what they took for granted has changed."""

import collections
import functools
import gc
import inspect
import logging
import time
from collections.abc import Callable
from typing import Any

from swarmcore.compiler import machine_code
from swarmcore.compiler.core.layout import Layout, layout_of
from swarmcore.compiler.core.paths import Path
from swarmcore.compiler.program import Program, translate
from swarmcore.model.engine import Engine, Kind
from swarmcore.model.native.addresses import rows_of
from swarmcore.model.native.inputs import Fetch
from swarmcore.model.native.kernel import Kernel

Pays = Callable[[float, bool], bool]  # takes seconds of work, and whether it is sure to help
MOST_PROGRAMS = 32  # kept for one class of agent
FREE_PROGRAMS = 8  # beyond these, a kind gets more only while they take under 5% of the time
SAMPLE = 8  # agents whose attributes are looked at again
# Estimates, in seconds.
STARTING, LOADING, BUILDING, EACH_INSTRUCTION = 0.025, 0.002, 0.008, 8e-5

_log = logging.getLogger("swarmcore.compiler")


class Shared:
    """What all simulations of one class of agent have learnt."""

    def __init__(self) -> None:
        self.origin = Path()
        self.programs: collections.deque[Program] = collections.deque(maxlen=MOST_PROGRAMS)
        self.wanted: set[str] = set()  # cases that are compiled only once a turn has met one
        self.changes: collections.Counter[Path] = collections.Counter()


@functools.lru_cache(maxsize=128)
def _shared(cls: type, actions: type, shapes: object) -> Shared:
    return Shared()


def _closes_over(cls: type, world: object) -> bool:
    """Whether a method closes over the world. Caching such a class would keep that alive."""
    methods = filter(inspect.isfunction, vars(cls).values())
    cells = [cell for method in methods for cell in method.__closure__ or ()]
    return any(held is world for held in gc.get_referents(*cells))


class Variants:
    def __init__(self, engine: Engine, kind: Kind, at_once: bool, translating: float) -> None:
        self._translating = translating  # the seconds of one translation, roughly
        self._engine, self._kind, self._at_once = engine, kind, at_once
        key = kind.cls, kind.actions_class, kind.store.shapes
        self._shared = Shared() if _closes_over(kind.cls, engine.world) else _shared(*key)
        self._kinds = 0  # of the simulation, when its layout was taken
        self._layout: Layout | None = None
        self._linked: dict[Program, Kernel | None] = {}
        self._made, self._seconds, self._began = 0, 0.0, time.perf_counter()
        self.kernels: list[Kernel] = []  # all that it has had, for the profiler
        self.failure: str | None = None if machine_code.is_available() else "llvmlite is missing"

    def kernel(self, last: Kernel | None, pays: Pays) -> Kernel | None:
        """One that fits now and is ready to run. `last` is the one that this phase had."""
        if self.failure is not None:
            return None
        if self._layout is None or self._kinds != len(self._engine.kinds):
            self._kinds, self._layout = len(self._engine.kinds), layout_of(self._engine, self._kind)
            self._linked, last = {}, None
        if self._made >= FREE_PROGRAMS and time.perf_counter() - self._began < 20 * self._seconds:
            pays = lambda seconds, is_sure: False  # noqa: E731
        elif self._at_once:
            pays = lambda seconds, is_sure: True  # noqa: E731
        began = time.perf_counter()
        try:
            if any(not each.program.can_end for each in self.kernels):
                # The agents may have gained the attribute whose absence stopped every turn.
                self._kind.store.pack_all(rows_of(self._kind)[:SAMPLE])
            if last is not None and pays(3 * self._translating, False):
                asking = filter(last.program.asks_for_more, last.stops)
                self._shared.wanted |= {last.program.stops[site - 1].reason for site in asking}
            if last is not None and last.program.left_out & self._shared.wanted:
                last = None
            kernel = self._fitting(last)
            if kernel is None and pays(self._translating, False):
                kernel = self._new(last, self._layout)
            return kernel if kernel and kernel.program.can_end and _load(kernel, pays) else None
        except Exception as error:  # a fault of the compiler's must not stop a model
            _log.debug("%s is interpreted", self._kind.name, exc_info=True)
            self.failure = f"the compiler failed ({error!r:.200}); please report that"
            return None
        finally:
            self._seconds += time.perf_counter() - began

    def _link(self, program: Program) -> Kernel | None:
        if program not in self._linked:
            is_for_here = program.layout == self._layout and program.suits(self._kind.store.shapes)
            self._linked[program] = program.link(self._engine, self._kind) if is_for_here else None
        return self._linked[program]

    def _fitting(self, last: Kernel | None) -> Kernel | None:
        if last is not None and last.open():
            return last
        for program in self._shared.programs:
            if program.left_out & self._shared.wanted:
                continue
            if (kernel := self._link(program)) is not None and kernel.open():
                if kernel not in self.kernels:
                    self.kernels.append(kernel)
                return kernel
        return None

    def _new(self, last: Kernel | None, layout: Layout) -> Kernel | None:
        if last is not None and last.program.suits(self._kind.store.shapes):
            self._note_change(last.program.paths[last.inputs.last_step])
        self._made += 1
        self._shared.programs.appendleft(
            translate(self._engine, self._kind, layout, self._shared.origin, self._shared.wanted)
        )
        return self._fitting(None)

    def _note_change(self, path: Path) -> None:
        """A container whose content has changed, or a string that keeps changing, is read live."""
        self._shared.changes[path] += 1
        is_content = path.how == Fetch.ITEM or (path.how == Fetch.CALL and path.key in (len, tuple))
        path.is_volatile |= self._shared.changes[path] > 2
        while is_content and path.parent is not None:
            path = path.parent
            path.is_volatile, is_content = True, path.how == Fetch.CALL and path.key is tuple


def _load(kernel: Kernel, pays: Pays) -> bool:
    program: Any = kernel.program
    if program.code is None:
        is_cached = machine_code.is_cached(program.text)
        seconds = LOADING if is_cached else BUILDING + EACH_INSTRUCTION * program.size
        seconds += 0 if machine_code.is_started() else STARTING
        if not pays(seconds, not program.obstacles and not program.needs_gil):
            return False
        program.code = machine_code.load(program.text)
    kernel.load(program.code.address)
    return True
