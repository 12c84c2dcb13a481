"""All the columns of a person, and the limits of those that are parameters."""

import inspect
import math
import types
from collections.abc import Mapping, Sequence
from typing import Literal

import numpy as np
from numpy.typing import ArrayLike

import swarmcore as sc
from swarmcore.journeys import Traveller
from swarmcore_crowd.models import shared_columns as shared
from swarmcore_crowd.models.avm_columns import AvmParameters
from swarmcore_crowd.models.cfsm_v3_columns import CfsmV3Parameters, CfsmV3Variables
from swarmcore_crowd.models.gcfm_columns import GcfmParameters, GcfmVariables
from swarmcore_crowd.models.sfm_columns import SfmParameters
from swarmcore_crowd.models.walker_columns import WalkerVariables
from swarmcore_crowd.models.warp_driver_columns import WarpDriverParameters


# The columns of the last base come first. Digests depend on that order.
class Person(
    shared.StairParameters,
    WarpDriverParameters,
    WalkerVariables,
    GcfmVariables,
    CfsmV3Variables,
    shared.CommonVariables,
    GcfmParameters,
    SfmParameters,
    shared.InertiaParameters,
    AvmParameters,
    CfsmV3Parameters,
    shared.CommonParameters,
    Traveller,
    added=[
        "clearance",
        "takes_detours",
        "last_remaining",
        "openings",
        "is_leaving",
        "passed",
        "pushed_back",
    ],
    inner=True,
):
    """All models share one table, so a person has the columns of all. These are the world's own."""

    aim_x: float = 0.0  # the steering point, which is the next bend of the route
    aim_y: float = 0.0
    beyond: float = math.inf  # the length of the route from there
    aimed_for: int = -1  # the goal for which the steering point was looked up
    aimed_at: float = -math.inf  # the time at which it was looked up
    closest: float = math.inf  # `remaining` when the person last made progress
    last_goal: int = -1  # `goal` at the last check for progress
    crossed: int = 0  # a bit for each measurement line that the person has crossed
    crossing: int = 0  # a bit for each one that it crossed in this step
    clearance: float = 0.0  # that its routes keep from walls; it follows from the radius
    takes_detours: bool = False  # its model has asked for the quickest route
    last_remaining: float = math.inf  # `remaining` at the last check for progress
    openings: int = 0  # the last three before its exit that it has passed, as 20 bits each
    is_leaving: bool = False  # it has reached its exit, and stands until its turn to pass
    passed: int = 0  # the thresholds with a gate that it has crossed in this step, as 20 bits each
    pushed_back: int = 0  # 1 more than the number of a threshold over which it was pushed back


class PersonOnStairs(Person, inner=["last_entry", "queue_pace"]):
    """In a building with floors, `x` and `y` are on the sheet, with all levels side by side."""

    plan_x: float = 0.0  # in the drawing
    plan_y: float = 0.0
    elevation: float = 0.0
    last_entry: int = 0  # 1 more than the threshold by which it last stepped onto a flight
    queue_pace: float = 1.0  # less while it lets others have their turn at a flight


def person_on(levels: Sequence[str]) -> type[Person]:
    """With the column `floor`, whose categories are these names."""
    body = {"__annotations__": {"floor": Literal[tuple(levels)]}, "__module__": __name__}
    return types.new_class("Person", (PersonOnStairs,), {}, lambda names: names.update(body))


LIMITS: dict[str, shared.Limits] = {
    name: hint.__metadata__[0]
    for base in reversed(Person.__mro__)
    for name, hint in inspect.get_annotations(base).items()
    if hasattr(hint, "__metadata__")
}


def check_parameters(parameters: Mapping[str, ArrayLike]) -> None:
    for name, given in parameters.items():
        if name not in LIMITS:
            continue
        values, (low, high) = np.ravel(given), LIMITS[name]
        if values.dtype.kind not in "iuf":
            raise sc.InputError(f"{name} is {given!r:.80}; give a number, or one for each person")
        for value in values[~((low <= values) & (values <= high))][:1]:
            raise sc.InputError(f"{name} is {value:g}; give a number from {low:g} to {high:g}")
        for value in values[values % 1 != 0][:1] if name == "group" else ():
            raise sc.InputError(f"group is {value:g}; give a whole number")
