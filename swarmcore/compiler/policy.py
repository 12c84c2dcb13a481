"""When a kind is compiled, and whether its kernel is then used. No result depends on either.

Compiling pays if the interpreter would need much longer for the rest of the run, or has already
spent twelve times its cost in this process. A kernel that leaves many turns to the interpreter is
timed against it now and then, and the quicker of the two is kept.
"""

import dataclasses
import sys
import threading
import time
import types
import weakref
from collections.abc import Callable
from typing import TYPE_CHECKING

from swarmcore.model.agents.handle import Action
from swarmcore.model.context import WorldContext
from swarmcore.model.engine import Kind, PopulationData
from swarmcore.model.native.kernel import Kernel
from swarmcore.model.native.plan import PhasePlan

if TYPE_CHECKING:
    from swarmcore.compiler.variants import Variants

TURN_SECONDS = 3e-7  # of a small interpreted turn, until some have been timed
MANY = 100_000  # from this many agents on, turns wait for memory and take longer
IMPORTING_SECONDS, SECONDS_A_BYTE = 0.016, 3e-5  # to import the compiler; to translate bytecode
PAYBACK = 12  # so that a kernel which turns out no quicker costs under a tenth
LOOKING_SECONDS = 0.002  # finding an existing kernel takes less than this
SHORTEST_REVIEW, FIRST_TRIAL = 0.004, 0.01  # seconds of phases
FARTHEST = 16  # a measurement is extrapolated to at most this many times its length
DOUBTFUL = 0.02  # the share of slow turns from which a kernel is timed against the interpreter


@dataclasses.dataclass
class Costs:
    """The seconds that one class of agent has cost this process, in all simulations."""

    interpreting: float = 0.0
    compiling: float = 0.0
    translating: float = 0.0  # an estimate, for one kernel


_costs: weakref.WeakKeyDictionary[type, Costs] = weakref.WeakKeyDictionary()
_lock = threading.RLock()
_ENGINE = ("swarmcore", "typing", "builtins")


def _costs_of(kind: Kind) -> Costs:
    return _costs.get(kind.cls) or _costs.setdefault(kind.cls, Costs())


def _translating_seconds(kind: Kind) -> float:
    """An estimate, from the size of the methods of the agent and its actions."""
    if kind.original is not None:  # a rule, which may well call helpers
        return SECONDS_A_BYTE * max(len(getattr(vars(kind.cls)["code"], "co_code", "")) * 1.5, 200)
    bases = [*kind.cls.__mro__, *kind.actions_class.__mro__]
    own = [base for base in bases if base.__module__.partition(".")[0] not in _ENGINE]
    members = [each for base in own for name, each in vars(base).items() if name != "__init__"]
    functions = [each.rule if type(each) is Action else each for each in members]
    codes = [each.__code__ for each in functions if type(each) is types.FunctionType]
    return SECONDS_A_BYTE * max(sum(len(code.co_code) for code in codes), 200)


class Policy:
    """Decides for one world. With `at_once`, it compiles without asking whether that pays."""

    def __init__(self, context: WorldContext, at_once: bool) -> None:
        self.context, self.at_once = context, at_once
        self.variants: dict[Kind, Variants] = {}
        self.seconds = 0.0  # of compiling
        self.runs = 1  # like this one, that the process is still to do
        #: The kinds that were timed against the interpreter, and whether it has ever been quicker.
        self.outpaced: dict[Kind, bool] = {}

    def reviewer(self, population: PopulationData) -> Callable[[PhasePlan, int], float]:
        return Review(self, population)

    def kernel_for(self, kind: Kind, last: Kernel | None, ahead: float) -> Kernel | None:
        """`ahead` is the time that the interpreter would need for the rest of the run."""
        costs, began = _costs_of(kind), time.perf_counter()

        def pays(seconds: float, is_sure: bool) -> bool:
            is_small_share = ahead + costs.interpreting >= PAYBACK * (costs.compiling + seconds)
            return is_small_share or (is_sure and ahead >= 2 * seconds)

        translating = costs.translating = costs.translating or _translating_seconds(kind)
        importing = 0 if "swarmcore.compiler.variants" in sys.modules else IMPORTING_SECONDS
        if not (self.at_once or costs.compiling or pays(importing + translating, False)):
            return None
        with _lock:
            if kind not in self.variants:
                from swarmcore.compiler.variants import Variants  # tiny runs never load it

                self.variants[kind] = Variants(self.context.engine, kind, self.at_once, translating)
            kernel = self.variants[kind].kernel(last, pays)
        if (seconds := time.perf_counter() - began) > LOOKING_SECONDS or not costs.compiling:
            costs.compiling += seconds
            self.seconds += seconds
        return kernel


class Review:
    """Chooses the kernels of one PhasePlan."""

    def __init__(self, policy: Policy, population: PopulationData) -> None:
        self._policy, self._data = policy, population
        self._first_tick = policy.context.queue.clock.tick
        self._seconds, self._turns, self._slow_turns = 0.0, 0, 0  # at the last review
        self._turn_seconds = TURN_SECONDS
        self._kernels: dict[Kind, Kernel | None] = {}
        self._uses_kernels = True
        self._next_trial = FIRST_TRIAL
        self._to_beat: float | None = None  # during a trial: the other way's seconds a turn

    def __call__(self, plan: PhasePlan, turns: int) -> float:
        """Returns the seconds that it has spent on compiling."""
        kinds = [kind for kind in self._data.acting_kinds if kind.store is not None]
        seconds, done = plan.seconds - self._seconds, plan.turns - self._turns
        if not plan.turns and turns >= MANY:
            self._turn_seconds = 3 * TURN_SECONDS
        if done:
            self._account(plan, kinds, seconds, done)
        self._seconds, self._turns = plan.seconds, plan.turns
        before, ahead = self._policy.seconds, self._ahead(plan, turns)
        if self._uses_kernels:
            for kind in kinds:
                self._kernels[kind] = self._policy.kernel_for(kind, self._kernels.get(kind), ahead)
        plan.kernels = [each for each in self._kernels.values() if each and self._uses_kernels]
        self._slow_turns = _slow_turns(plan)
        is_trial = self._to_beat is not None
        plan.review_at = plan.seconds + max(SHORTEST_REVIEW, 0 if is_trial else plan.seconds / 8)
        plan.review_from = max(2 * turns, 10_000)
        return self._policy.seconds - before

    def _account(self, plan: PhasePlan, kinds: list[Kind], seconds: float, turns: int) -> None:
        each, slow = seconds / turns, (_slow_turns(plan) - self._slow_turns) / turns
        if not plan.kernels:
            self._turn_seconds = each
        used = {kernel.kind for kernel in plan.kernels}
        for kind in kinds:
            _costs_of(kind).interpreting += 0 if kind in used else seconds / len(kinds)
        if self._to_beat is not None:
            native, interpreted = (each, self._to_beat)[:: 1 if self._uses_kernels else -1]
            self._uses_kernels, self._to_beat = native < 1.03 * interpreted, None
            self._next_trial = (2 if self._uses_kernels else 3) * plan.seconds
            for kind in kinds:
                outpaced = self._policy.outpaced
                outpaced[kind] = outpaced.get(kind, False) or not self._uses_kernels
        elif plan.seconds >= self._next_trial and (
            # Where few turns are slow, one interpreted phase may cost as much as many native ones.
            not self._uses_kernels or (slow > DOUBTFUL and plan.phases * slow >= 2)
        ):
            self._uses_kernels, self._to_beat = not self._uses_kernels, each

    def _ahead(self, plan: PhasePlan, turns: int) -> float:
        context = self._policy.context
        now, step = context.queue.clock.tick, context.engine.world.dt
        passed = now - self._first_tick + (step or 0) / context.queue.clock.resolution
        last = context.last_tick
        left = 0 if last is None or not passed else max(last - now, 0) / passed
        coming = turns + (plan.turns + turns) * left
        # A short measurement is not taken far: the process may have been held up during it.
        trusted = max(FARTHEST * plan.seconds, 3 * TURN_SECONDS * coming)
        return min(self._turn_seconds * coming, trusted) * self._policy.runs


def _slow_turns(plan: PhasePlan) -> int:
    """The turns that may have cost more than in the interpreter."""
    return sum(kernel.replayed + kernel.with_objects for kernel in plan.kernels)
