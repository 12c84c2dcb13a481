"""What a sweep will run: its settings, checked, and the seeds of their replicates."""

import copy
import dataclasses
import enum
import hashlib
import inspect
import itertools
import json
import os
from collections.abc import Iterable, Mapping, Set
from pathlib import Path
from typing import Any

import numpy as np

from swarmcore.cluster.user_code.settings import settings_of
from swarmcore.kernel.errors import InputError
from swarmcore.kernel.version import __version__
from swarmcore.model.agents.cast import Cast
from swarmcore.model.context import context_of
from swarmcore.model.params import Params, read_params
from swarmcore.model.snapshot.codec import Encoder
from swarmcore.model.snapshot.digest import digest_of
from swarmcore.model.world import World
from swarmcore.runtime.builder import structure_of
from swarmcore.runtime.code_fingerprints import code_of
from swarmcore.runtime.launch import Scenario
from swarmcore.runtime.loop import Loop
from swarmcore.runtime.thread_owner import ThreadOwner

AGENTS = "agents."
MOST_RUNS = 1_000_000


@dataclasses.dataclass(frozen=True)
class Setting:
    values: dict[str, Any]  # of every varied key, as the table shows them
    scenario: Scenario
    params: Any  # all of them, validated and plain
    cast: dict[str, Any] | None
    key: str  # equal for settings that give equal runs


def replicate_seed(base: int, replicate: int) -> int:
    """An odd stride never repeats. 48 bits survive a float, and so JSON and spreadsheets."""
    start = int.from_bytes(hashlib.sha256(f"sweep {base}".encode()).digest()[:6], "big")
    return (start + replicate * 0x9E3779B97F4B) % 2**48


def plain(value: Any) -> Any:
    """The nearest JSON value, the same in every process."""
    if isinstance(value, enum.Enum):
        return plain(value.value)
    if isinstance(value, np.generic | np.ndarray):
        value = value.tolist()
    if isinstance(value, Mapping):
        return {str(key): plain(item) for key, item in value.items()}
    if isinstance(value, Set):
        return sorted(map(plain, value), key=repr)
    if isinstance(value, list | tuple):
        return [plain(item) for item in value]
    if inspect.isroutine(value) or isinstance(value, type):
        return value.__qualname__
    return value if value is None or isinstance(value, int | float) else str(value)


def fingerprint(value: Any) -> str:
    return hashlib.sha256(json.dumps(value, sort_keys=True).encode()).hexdigest()[:32]


def label(values: Mapping[str, Any]) -> str:
    return ", ".join(f"{key}={value!s:.60}" for key, value in values.items()) or "the defaults"


def varies_agents(key: str, model: type[Params]) -> bool:
    return key.startswith(AGENTS) and "agents" not in model.model_fields


def combinations(
    vary: Mapping[str, Iterable[Any]] | None,
    settings: Iterable[Mapping[str, Any]] | None,
    replicates: int,
) -> list[dict[str, Any]]:
    """Each of `settings` with each point of the grid `vary`, whose last key changes fastest."""
    listed = [{}] if settings is None else _values(settings, "settings")
    for each in [*listed, {} if vary is None else vary]:
        if not isinstance(each, Mapping) or not all(isinstance(key, str) for key in each):
            raise InputError(f"cannot vary {each!r:.80}; give a dict whose keys are parameters")
    grid = {key: _values(values, f"vary[{key!r}]") for key, values in (vary or {}).items()}
    count = len(listed) * replicates
    for key, values in grid.items():
        count *= len(values)
        if any(key in each for each in listed):
            raise InputError(f"{key!r} is in both vary and settings; keep it in one")
    if count > MOST_RUNS:
        raise InputError(f"the sweep has {count:,} runs; split it into ones of {MOST_RUNS:,}")
    points = [dict(zip(grid, point, strict=True)) for point in itertools.product(*grid.values())]
    return [{**each, **point} for each in listed for point in points]


def _values(values: Any, name: str) -> list[Any]:
    if isinstance(values, Iterable) and not isinstance(values, str | bytes | Mapping):
        ordered = sorted(values, key=repr) if isinstance(values, Set) else values
        if found := list(itertools.islice(ordered, MOST_RUNS + 1)):
            return [v.tolist() if isinstance(v, np.generic | np.ndarray) else v for v in found]
    raise InputError(f"{name} is {values!r:.80}; give a list of one or more")


class SweepPlan:
    """Every setting of a sweep. Making one raises InputError if any of them cannot run."""

    def __init__(self, base: Scenario, changes: list[dict[str, Any]]) -> None:
        self._registry, self._cls = base.resolve()
        self.name = self._registry.name_of(self._cls)
        self.package = self._registry.package_of(self._cls)
        self._makers: dict[int, Any] = {id(self._cls): self._cls}  # whose code decides results
        if isinstance(base.world, str) and (":" in base.world or base.world.endswith(".py")):
            base = dataclasses.replace(base, world=os.path.join(os.getcwd(), base.world))
        elif isinstance(base.world, str):
            self.name = base.world
        if isinstance(base.agents, Iterable) and not isinstance(base.agents, Mapping | str):
            base = dataclasses.replace(base, agents=list(base.agents))
        self._base = base
        self.varied = list(dict.fromkeys(key for each in changes for key in each))
        self._counted = [key for key in self.varied if varies_agents(key, self._cls.Params)]
        distinct: dict[str, Setting] = {}
        for each in changes:
            try:
                setting = self._setting(each)
            except InputError as error:
                raise InputError(f"with {label(each)}: {error}" if each else error) from None
            distinct.setdefault(setting.key, setting)
        self.settings = list(distinct.values())

    def _setting(self, changes: dict[str, Any]) -> Setting:
        counts = {key[len(AGENTS) :]: changes[key] for key in self._counted if key in changes}
        scenario = self._base.but(
            params={key: value for key, value in changes.items() if key not in self._counted}
        )
        params = read_params(self._cls.Params, scenario.params)
        if self._counted:
            scenario = scenario.but(agents=self._with_counts(params, counts))
        self._try_set_up(scenario, params)
        dump, cast = plain(params.model_dump()), self._described(scenario.agents)
        values = {}
        for key in self.varied:
            if key in self._counted:
                values[key] = (cast or {}).get(key[len(AGENTS) :], 0)
            else:
                holder, place = _holder(dump, key)
                given = changes.get(key)
                value = plain(given) if holder is None else holder[place]
                # A parameter that names a file holds its content, and the name says more.
                named = isinstance(given, str | Path) and isinstance(value, str)
                values[key] = plain(given) if named else value
        return Setting(values, scenario, dump, cast, fingerprint([dump, cast]))

    def _set_up(self, params: Params, agents: Cast | None) -> World:
        return structure_of(self._cls, params, self._registry, agents)

    def _try_set_up(self, scenario: Scenario, params: Params) -> None:
        """Find bad input without making agents. A fault of the model is left to its runs."""
        try:
            world = self._set_up(params, scenario.agents)
        except InputError:
            raise
        except Exception:
            return
        for role in context_of(world).cast:
            self._makers |= {id(maker): maker for maker in (role.cls, role.factory)}
            fits = any(each.accepts(role.cls) for each in world.populations.values())
            if not fits or self._cls.populate is World.populate:  # its own populate() may choose
                world.population_for(role)
        Loop(world, ThreadOwner(context_of(world).queue), []).end(scenario.steps, scenario.until)

    def _with_counts(self, params: Params, counts: dict[str, Any]) -> dict[Any, Any]:
        cast = self._base.agents
        if cast is None:
            cast = self._set_up(params, None).default_agents
        if not isinstance(cast, Mapping):
            raise InputError("agents is a list, which has no counts to vary; give a dict")
        specs = {self._name(spec): spec for spec in cast}
        return {**cast, **{specs.get(name, name): count for name, count in counts.items()}}

    def _name(self, spec: Any) -> str:
        if isinstance(spec, str):
            return spec
        if isinstance(spec, type):
            return self._registry.name_of(spec)
        return spec.__name__ if inspect.isfunction(spec) else _content(spec)

    def _described(self, cast: Cast | None) -> dict[str, Any] | None:
        if cast is None:
            return None
        described: dict[str, Any] = {}
        for spec, amount in cast.items() if isinstance(cast, Mapping) else [("objects", cast)]:
            name = self._name(spec)
            while name in described:
                name += "'"
            objects = isinstance(amount, list | tuple)
            described[name] = _content(amount) if objects else plain(amount)
        return described

    def identity(self) -> dict[str, Any]:
        """What all the runs in one folder have in common."""
        first = self.settings[0]
        params, cast = copy.deepcopy(first.params), first.cast
        for key in self.varied:
            holder, place = _holder(params, key)
            if holder is not None:
                holder[place] = None
        return {
            "world": self.name,
            "code": code_of(self._makers.values()),
            "values": settings_of(self._makers.values()),
            "swarmcore": __version__,
            "steps": plain(self._base.steps),
            "until": None if self._base.until is None else float(self._base.until),
            "varied": sorted(self.varied),
            "params": params,
            "agents": cast and [[k, n] for k, n in cast.items() if AGENTS + k not in self._counted],
        }


def _content(value: Any) -> str:
    """A fingerprint of agent objects, or of a factory such as a `functools.partial`."""
    if inspect.ismethod(value):
        value = value.__name__, value.__self__
    return digest_of(Encoder(lambda _: None, True).encode(value, "the agents"))


def _holder(params: Any, key: str) -> tuple[Any, Any]:
    """The container that a dotted key reaches into, and its place there; or None."""
    holder: Any = None
    place: Any = None
    try:
        for part in key.split("."):
            holder, place = params, int(part) if isinstance(params, list) else part
            params = holder[place]
    except (LookupError, TypeError, ValueError):
        return None, None
    return holder, place
