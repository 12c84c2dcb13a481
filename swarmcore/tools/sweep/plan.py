"""What a sweep will run: its settings, checked, and the seeds of their replicates."""

import copy
import dataclasses
import hashlib
import inspect
import os
from collections.abc import Callable, Iterable, Mapping
from pathlib import Path
from typing import Any

import numpy as np

from swarmcore.cluster.user_code.settings import settings_of
from swarmcore.kernel.errors import InputError
from swarmcore.kernel.version import __version__
from swarmcore.model.agents.cast import Cast
from swarmcore.model.context import context_of
from swarmcore.model.params import Params, field_name, is_typed, read_params
from swarmcore.model.snapshot.codec import Encoder
from swarmcore.model.snapshot.digest import digest_of
from swarmcore.model.snapshot.pydantic_models import values_of
from swarmcore.model.world import World
from swarmcore.runtime.builder import structure_of
from swarmcore.runtime.code_fingerprints import code_and_libraries
from swarmcore.runtime.data_files import DataFiles
from swarmcore.runtime.launch import Scenario
from swarmcore.runtime.loop import Loop
from swarmcore.runtime.thread_owner import ThreadOwner
from swarmcore.tools.sweep.content import content_of, fingerprint, is_json, plain
from swarmcore.tools.sweep.design import Request

AGENTS = "agents."
MOST_NAMED = 20  # settings in which files are looked for by name, unless they vary texts or paths


@dataclasses.dataclass(frozen=True)
class Setting:
    values: dict[str, Any]  # of every varied key, as the table shows them
    params: dict[str, Any]  # those that it changes, as they were given
    agents: Cast | None  # its cast, if it changes that
    key: str  # equal for settings that give equal runs


def replicate_seed(base: int, replicate: int) -> int:
    """An odd stride never repeats. 48 bits survive a float, and so JSON and spreadsheets."""
    start = int.from_bytes(hashlib.sha256(f"sweep {base}".encode()).digest()[:6], "big")
    return (start + replicate * 0x9E3779B97F4B) % 2**48


def label(values: Mapping[str, Any]) -> str:
    return ", ".join(f"{key}={value!s:.60}" for key, value in values.items()) or "the defaults"


def varies_agents(key: str, model: type[Params]) -> bool:
    return key.startswith(AGENTS) and "agents" not in model.model_fields


class SweepPlan:
    """The world of a sweep with what all its runs share. It checks and identifies settings.

    `check` gets each world that has been set up and whether it has steps, and may refuse it.
    """

    def __init__(self, base: Scenario, check: Callable[[World, bool], None]) -> None:
        self._check = check
        self._registry, self._cls = base.resolve()
        self.model = self._cls.Params
        self.name = self._registry.name_of(self._cls)
        self.package = self._registry.package_of(self._cls)
        self._makers: dict[int, Any] = {id(self._cls): self._cls}  # whose code decides results
        if isinstance(base.world, str) and (":" in base.world or base.world.endswith(".py")):
            base = dataclasses.replace(base, world=os.path.join(os.getcwd(), base.world))
        elif isinstance(base.world, str):
            self.name = base.world
        if isinstance(base.agents, Iterable) and not isinstance(base.agents, Mapping | str):
            base = dataclasses.replace(base, agents=list(base.agents))
        self.base = base
        #: What checking the settings has read: in validating parameters, and in setting up.
        self.validated_files, self.files = DataFiles(), DataFiles()
        self._contents: dict[int, tuple[Any, Any, str]] = {}  # with each value, and its plain form
        self._varied: list[str] = []
        self._code: dict[str, Any] = {}
        self._first: tuple[Any, Any] = None, None  # the plain parameters and cast of a setting

    def settings(self, requests: list[Request]) -> list[Setting]:
        """One for each request. It raises InputError if any of them cannot run."""
        self._varied = list(dict.fromkeys(key for each in requests for key in each.changes))
        self._contents.clear()
        distinct: dict[str, Setting] = {}
        settings = []
        for number, (row, changes, place) in enumerate(requests):
            try:
                setting = self._setting(changes, distinct, number)
            except InputError as error:
                shown = label({key: plain(value) for key, value in changes.items()})
                place = place or f"setting {row}"
                where = f"with {shown}" if row is None else f"in {place}, with {shown}"
                raise InputError(f"{where}: {error}" if changes else error) from None
            settings.append(distinct.setdefault(setting.key, setting))
        return settings

    def _setting(self, changes: dict[str, Any], known: dict[str, Setting], number: int) -> Setting:
        counted = [key for key in self._varied if varies_agents(key, self.model)]
        given = {k: self._as_taken(k, v) for k, v in changes.items() if k not in counted}
        scenario = self.base.but(params=given)
        with self.validated_files.watching():
            params = read_params(self.model, scenario.params)
        if counted:
            counts = {key[len(AGENTS) :]: changes[key] for key in counted if key in changes}
            scenario = scenario.but(agents=self._with_counts(params, counts))
        dump, contents = self._described_params(params)
        cast = self._described(scenario.agents)
        key = fingerprint([dump, cast, *([contents] if contents else [])])
        if number == 0:
            self._first = dump | {name: [dump.get(name), c] for name, c in contents.items()}, cast
        if key not in known:
            names_files = any(isinstance(value, str | Path) for value in given.values())
            self._try_set_up(scenario, params, names_files or number < MOST_NAMED)
        values = {
            name: (cast or {}).get(name[len(AGENTS) :], 0)
            if name in counted
            else self._shown(dump, name, changes.get(name))
            for name in self._varied
        }
        return Setting(values, given, scenario.agents if counted else None, key)

    def _as_taken(self, key: str, value: Any) -> Any:
        """A row of an array becomes a list, unless the parameter can take the array itself."""
        field = self.model.model_fields.get(field_name(self.model, key))
        hint = None if field is None else field.annotation
        takes_array = hint in (Any, object) or "ndarray" in str(hint)
        return value.tolist() if isinstance(value, np.ndarray) and not takes_array else value

    def _described_params(self, params: Params) -> tuple[dict[str, Any], dict[str, str]]:
        """Their plain values, and the content of each that those do not tell from others."""
        fields, contents, odd = type(params).model_fields, {}, {}
        for name, value in values_of(params).items():
            is_field = name in fields and not fields[name].exclude
            if name[0] != "_" and not (is_field and is_json(value, is_typed(type(params), name))):
                if id(value) not in self._contents:  # a large table may be in every setting
                    shown = value.model_dump() if isinstance(value, Params) else value
                    self._contents[id(value)] = value, plain(shown), content_of(value)
                _, odd[name], contents[name] = self._contents[id(value)]
        dump = plain(params.model_dump(exclude=set(odd), warnings=False))
        shown_odd = {n: v for n, v in odd.items() if n in self._varied or not _is_hidden(fields, n)}
        return dump | shown_odd, contents

    def _shown(self, dump: dict[str, Any], key: str, given: Any) -> Any:
        holder, place = _holder(dump, self._by_field(key))
        value = plain(given) if holder is None else holder[place]
        # A parameter that names a file holds its content, and the name says more.
        is_named = isinstance(given, str | Path) and isinstance(value, str)
        return plain(given) if is_named else value

    def _by_field(self, key: str) -> str:
        top, dot, rest = key.partition(".")
        return field_name(self.model, top) + dot + rest

    def _set_up(self, params: Params, agents: Cast | None) -> World:
        with self.files.watching():
            return structure_of(self._cls, params, self._registry, agents)

    def _try_set_up(self, scenario: Scenario, params: Params, names_files: bool) -> None:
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
        if names_files:
            self.files.add_named(world)
        self._check(world, context_of(world).step_event is not None)

    def _with_counts(self, params: Params, counts: dict[str, Any]) -> dict[Any, Any]:
        cast = self.base.agents
        if cast is None:
            cast = self._set_up(params, None).default_agents
        if not isinstance(cast, Mapping):
            raise InputError("agents is a list, which has no counts to vary; give a dict")
        specs = {self._name(spec): spec for spec in cast}
        return {**cast, **{specs.get(name, name): count for name, count in counts.items()}}

    def agent_names(self) -> list[str]:
        """Those that "agents.NAME" may have, as far as they are known before any set-up."""
        cast = self.base.agents if isinstance(self.base.agents, Mapping) else {}
        declared = self._cls.default_agents
        specs = [*cast, *(declared if isinstance(declared, Mapping) else ())]
        return [*map(self._name, specs), *(each.name for each in self._registry.entries("agent"))]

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
        """What all the runs in one folder have in common, after `settings`."""
        params, cast = copy.deepcopy(self._first[0]), self._first[1]
        for key in self._varied:
            holder, place = _holder(params, self._by_field(key))
            if holder is None and (top := self._by_field(key).partition(".")[0]) in params:
                holder, place = params, top
            if holder is not None:
                holder[place] = None
        counted = [key for key in self._varied if varies_agents(key, self.model)]
        if self._code.get("makers") != len(self._makers):  # it is read once for many batches
            makers = self._makers.values()
            code, libraries = code_and_libraries(makers)
            found = {"code": code, "libraries": libraries, "values": settings_of(makers)}
            self._code = {"makers": len(makers), "found": found}
        return {
            "world": self.name,
            **self._code["found"],
            "swarmcore": __version__,
            "steps": plain(self.base.steps),
            "until": None if self.base.until is None else float(self.base.until),
            "varied": sorted(self._varied),
            "params": {
                k: v for k, v in params.items() if k not in self.model.model_computed_fields
            },
            "agents": cast and [[k, n] for k, n in cast.items() if AGENTS + k not in counted],
        }


def _is_hidden(fields: dict[str, Any], name: str) -> bool:
    return name not in fields or bool(fields[name].exclude)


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
