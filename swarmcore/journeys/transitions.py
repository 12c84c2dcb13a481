"""The rules by which agents choose their next stages. choice.py applies them."""

import dataclasses
import math
from collections.abc import Iterable, Mapping
from numbers import Real
from typing import Any, TypeAlias

import numpy as np

from swarmcore.journeys.stages import StageRef, read_stage
from swarmcore.kernel.errors import InputError
from swarmcore.spaces.scalars import read_whole, shown

Option: TypeAlias = "StageRef | Transition"


@dataclasses.dataclass(frozen=True)
class Transition:
    """Made by its `create_` methods. It holds no state, so journeys can share one.

    Each stage is given by its id or its name, or is another transition, which chooses further.
    """

    kind: str
    stages: tuple[Any, ...]  # as given; or, in a checked Journey, ids and keys of its transitions
    # By stage: a weight, a column's value, or the distance walked while one agent gets through.
    values: tuple[float, ...] = ()
    column: str = ""

    @staticmethod
    def create_fixed_transition(stage_id: Option) -> "Transition":
        if isinstance(stage_id, Transition):
            return stage_id
        return Transition("fixed", _read_options([stage_id], "a fixed transition"))

    @staticmethod
    def create_round_robin_transition(stage_weights: Iterable[tuple[Option, int]]) -> "Transition":
        """With weights 2 and 1, two take the first stage, one the second, and round again."""
        stages, weights = _read_pairs(stage_weights, "a round robin")
        whole = tuple(read_whole(weight, "a weight of a round robin", 1) for weight in weights)
        return Transition("round_robin", stages, whole)

    @staticmethod
    def create_least_targeted_transition(stage_ids: Iterable[Option]) -> "Transition":
        """The stage with the fewest agents, over all journeys. Ties go to the first listed."""
        return Transition("least_targeted", _read_options(stage_ids, "a least-targeted transition"))

    @staticmethod
    def create_random_transition(stage_weights: Iterable[tuple[Option, float]]) -> "Transition":
        """A draw that depends on the seed, the agent's id and how many stages it has begun."""
        stages, weights = _read_pairs(stage_weights, "a random transition")
        if not all(_is_finite(w) and w >= 0 for w in weights) or not 0 < sum(weights) < math.inf:
            raise InputError(
                f"the weights of a random transition are {shown(weights)}; give finite numbers, "
                "none below 0 and at least one above"
            )
        return Transition("random", stages, tuple(map(float, weights)))

    @staticmethod
    def create_nearest_transition(stage_ids: Iterable[Option]) -> "Transition":
        """The stage with the shortest walk. Ties go to the first listed."""
        return Transition("nearest", _read_options(stage_ids, "a nearest transition"))

    @staticmethod
    def create_quickest_transition(
        stage_flows: Iterable[tuple[Option, float]], speed: float = 1.34
    ) -> "Transition":
        """The stage for which an agent's walk and its wait behind others add up to the least.

        A stage's flow is how many it lets through in a unit of time. `Journeys.reconsider` lets
        those on their way choose again.
        """
        stages, flows = _read_pairs(stage_flows, "a quickest transition")
        if not all(_is_finite(value) and value > 0 for value in (*flows, speed)):
            raise InputError(
                f"the flows of a quickest transition are {shown(flows)}, and its speed "
                f"{shown(speed)}; give finite numbers above 0"
            )
        return Transition("quickest", stages, tuple(speed / flow for flow in flows))

    @staticmethod
    def create_column_transition(column: str, stages: Mapping[Any, Option]) -> "Transition":
        """The stage that `stages` gives for the agent's value in a column."""
        if not isinstance(stages, Mapping) or not all(map(_is_finite, stages)):
            raise InputError(
                f"the stages for the column {column!r} are {shown(stages)}; give a dict from "
                "its values, which are numbers, to stages or transitions"
            )
        ids = _read_options(stages.values(), "a column transition")
        return Transition("column", ids, tuple(stages), column)


def _read_options(options: Any, what: str) -> tuple[Any, ...]:
    if isinstance(options, str) or not np.iterable(options) or not (listed := list(options)):
        raise InputError(f"{what} is given {shown(options)}; give a list of one or more stages")
    return tuple(_read_option(option, what) for option in listed)


def _read_option(option: Any, what: str) -> Any:
    if isinstance(option, Transition):
        return option.stages[0] if option.kind == "fixed" else option
    return read_stage(option, f"a stage of {what}")


def _read_pairs(pairs: Any, what: str) -> tuple[tuple[Any, ...], list[Any]]:
    try:
        listed = [(stage, weight) for stage, weight in pairs]
    except (TypeError, ValueError):
        raise InputError(f"{what} is given {shown(pairs)}; give (stage, weight) pairs") from None
    return _read_options([stage for stage, _ in listed], what), [weight for _, weight in listed]


def _is_finite(value: Any) -> bool:
    return isinstance(value, Real) and math.isfinite(value)
