"""The scenario of a report and its variants, each set up once to check it and to read its plan."""

import dataclasses
import itertools
import json
import math
from collections.abc import Iterable, Mapping
from typing import Any

import numpy as np

import swarmcore as sc
from swarmcore_crowd.report.layout import Layout, titled
from swarmcore_crowd.report.meter import MeasuredCrowd
from swarmcore_crowd.scenario.errors import error_prefix
from swarmcore_crowd.scenario.profiles import STAIR_SPEEDS
from swarmcore_crowd.world import Crowd

MOST_VARIANTS = 200
DRAWN = "start", "radius", "desired_speed"


class Variant:
    """`changes` are parameters, as `--set` takes them."""

    def __init__(self, name: str, base: sc.Scenario, changes: dict[str, Any]) -> None:
        self.name, self.changes = name, changes
        scenario = base.but(params=changes)
        with scenario.simulation(threads=1) as sim:
            crowd: Crowd = sim.world
            end = sim.end_time(scenario.steps, scenario.until)
            if crowd.params.patience is None and end in (None, math.inf):
                raise sc.InputError(
                    "patience is None, so a run with somebody stuck would never end; give --until"
                )
            if not (len(crowd.people) or crowd.expects_more()):
                raise sc.InputError("there is nobody to evacuate; add a group to `people`")
            self.params, self.layout = crowd.params, Layout(crowd)
            if not self.layout.exits:
                raise sc.InputError("there is no exit; add a stage of kind 'exit'")
            #: The least, mean and greatest value among those who are there at first.
            self.drawn = {
                name: (column.min(), column.mean(), column.max())
                for name in DRAWN + STAIR_SPEEDS * bool(crowd.params.stairs)
                if len(column := np.asarray(crowd.people[name]))
            }
            self.has_delays = bool(crowd.sources) or self.drawn["start"][2] > 0
            self.sfpe_flows = crowd.sfpe_flows()
            agents = [role.name for role in crowd.cast] or [g.agent for g in crowd.scenario.people]
            #: The defaults of each movement model that is used, by its name.
            self.models = {a: getattr(crowd.agent_class(a), "defaults", {}) for a in agents}


def variants_of(
    base: sc.Scenario,
    block_exits: bool,
    block_stairs: bool,
    vary: Mapping[str, Iterable[Any]] | None,
) -> list[Variant]:
    """The scenario itself comes first."""
    first = Variant("As given", base, {})
    params, wanted = first.params, []
    if block_stairs and not params.stairs:
        raise sc.InputError("there are no `stairs` to block; leave --block-stairs out")
    for kind, names, before in (
        ("exit", first.layout.exits if block_exits else (), params.blocked_exits),
        ("stair", params.stairs if block_stairs else (), params.blocked_stairs),
    ):
        wanted += [
            (f"{titled(kind, name)} blocked", {f"blocked_{kind}s": [*before, name]})
            for name in names
            if name not in before
        ]
    wanted += [(", ".join(as_settings(changes)), changes) for changes in _grid(vary or {})]
    if len(wanted) > MOST_VARIANTS:
        raise sc.InputError(
            f"there are over {MOST_VARIANTS} variants, the most that a report shows; ask for "
            "fewer, or use `swarmcore sweep`"
        )
    variants = [first]
    for name, changes in wanted:
        with error_prefix(f"with {name:.200}"):
            variants.append(Variant(name, base, changes))
    return variants


def _grid(vary: Mapping[str, Iterable[Any]]) -> list[dict[str, Any]]:
    if not isinstance(vary, Mapping):
        raise sc.InputError(f"vary is {vary!r:.80}; give a dict of parameters and their values")
    lists = []
    for key, given in vary.items():
        is_list = isinstance(given, Iterable) and not isinstance(given, str | Mapping)
        lists.append(list(itertools.islice(given, MOST_VARIANTS + 1)) if is_list else [])
        if not lists[-1]:
            raise sc.InputError(f"vary[{key!r}] is {given!r:.80}; give a list of one or more")
    points = itertools.islice(itertools.product(*lists), MOST_VARIANTS + 1)
    return [dict(zip(vary, point, strict=True)) for point in points if point]


def plain(value: Any) -> Any:
    """A parameter's value as JSON has it."""
    return json.loads(json.dumps(value, default=lambda v: getattr(v, "tolist", v.__str__)()))


def as_settings(changes: Mapping[str, Any]) -> list[str]:
    """Each as `--set` takes it."""
    return [
        f"{key}={value if isinstance(value, str) else json.dumps(value, ensure_ascii=False)}"
        for key, value in plain(dict(changes)).items()
    ]


def measured(base: sc.Scenario) -> sc.Scenario:
    """The same scenario, in a world that also measures."""
    world = base.resolve()[1]
    assert issubclass(world, Crowd)
    if world is Crowd:
        return dataclasses.replace(base, world=MeasuredCrowd)
    own = {"transient": (*world.transient, "meter"), "__module__": __name__}
    return dataclasses.replace(base, world=type(world.__name__, (MeasuredCrowd, world), own))
