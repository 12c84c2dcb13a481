"""What describes a kind of learner, and the agent class that carries out its choices."""

import copy
import types
from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from gymnasium import Space

from swarmcore.kernel.errors import InputError
from swarmcore.model.agents.actions import Actions, BatchActions
from swarmcore.model.agents.agent import Agent, BatchAgent
from swarmcore.model.agents.batch import narrowed
from swarmcore.model.agents.cast import read_count
from swarmcore.rl.arrays import map_arrays
from swarmcore.spaces.scalars import read_whole


@dataclass(frozen=True, kw_only=True)
class Learners:
    """One kind of agent whose choices come from outside.

    In a VectorEnvironment, each function is called once for all of them, with a row for each.
    """

    #: The Actions that the world offers them: Python ones, or batch ones in a VectorEnvironment.
    actions: type
    count: int
    #: Both spaces are those of one learner.
    observation_space: Space[Any]
    action_space: Space[Any]
    #: `observe(actions)` may only sense.
    observe: Callable[[Any], Any]
    #: `act(actions, choice)` is the agent's turn.
    act: Callable[[Any, Any], object]
    #: `reward(world, member)`, after each step that the agent survives. In a VectorEnvironment,
    #: `reward(world, where)` gets the mask of the learners in their population.
    reward: Callable[[Any, Any], Any]
    #: For the step in which it is removed.
    final_reward: float = 0.0
    #: How many can live in one episode, counting the young; in a VectorEnvironment, at one time.
    #: By default, `count`.
    most: int | None = None


def most_of(learners: Learners) -> int:
    return learners.count if learners.most is None else learners.most


def checked(kind: str, learners: Learners, *, batch: bool) -> Learners:
    """A copy with spaces of its own, since a space holds a random generator."""
    if not isinstance(learners, Learners):
        raise InputError(f"{kind!r} is {learners!r:.80}; give Learners(...)")
    base, remedy = Actions, "a Python Actions class, or use VectorEnvironment for batch ones"
    if batch:
        base, remedy = BatchActions, "a batch Actions class, or use Environment for Python ones"  # type: ignore[assignment]
    if not (isinstance(learners.actions, type) and issubclass(learners.actions, base)):
        raise InputError(f"{kind!r} has actions {learners.actions!r:.80}; give {remedy}")
    count = read_count(learners.count, kind)
    if learners.most is not None:
        read_whole(learners.most, f"`most` of {kind!r}", count, 10**7)
    return replace(
        learners,
        observation_space=copy.deepcopy(learners.observation_space),
        action_space=copy.deepcopy(learners.action_space),
    )


def agent_class(kind: str, learners: Learners) -> type:
    """Its objects keep a `choice`, and in `chosen_for` the id or ids that it was made for."""

    def update(agent: Any, actions: Any) -> None:
        if agent.chosen_for == actions.id:  # a young may have inherited its parent's choice
            learners.act(actions, agent.choice)

    def update_batch(agent: Any, actions: Any) -> None:
        if agent.chosen_for is None:
            return
        ids = actions.id
        rows = np.searchsorted(agent.chosen_for, ids)
        has_choice = agent.chosen_for.take(rows, mode="clip") == ids
        if not has_choice.all():  # some have arrived since the choices were made
            actions, rows = narrowed(actions, has_choice), rows[has_choice]
        if len(rows):
            learners.act(actions, map_arrays(lambda choices: choices[rows], agent.choice))

    is_batch = issubclass(learners.actions, BatchActions)
    base: Any = BatchAgent if is_batch else Agent
    members = {"update": update_batch if is_batch else update, "chosen_for": None}
    return types.new_class(
        kind, (base[learners.actions],), exec_body=lambda body: body.update(members)
    )
