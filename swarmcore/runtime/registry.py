"""Worlds, agents, spaces, recorders and commands, from installed plugins or the program."""

import functools
import os
import sys
from collections.abc import Iterable
from dataclasses import dataclass
from importlib import metadata
from typing import Any, NamedTuple, Self, cast

import pluggy

from swarmcore.kernel.errors import InputError, unknown
from swarmcore.model.agents.agent import form_of
from swarmcore.model.agents.cast import renamed
from swarmcore.model.cells.adapter import GraphAdapter, GridAdapter, HexGridAdapter
from swarmcore.model.continuous.adapter import ContinuousAdapter
from swarmcore.model.no_space import NoSpace
from swarmcore.model.space_adapter import SpaceAdapter
from swarmcore.model.world import World
from swarmcore.runtime import hookspecs
from swarmcore.spaces.continuous.space import ContinuousSpace
from swarmcore.spaces.discrete.graph import Graph
from swarmcore.spaces.discrete.grid import Grid, HexGrid
from swarmcore.storage.recording.recorder import Recorder

OWN_SPACES: dict[type, type[SpaceAdapter[Any]]] = {
    type(None): NoSpace,
    ContinuousSpace: ContinuousAdapter,
    Grid: GridAdapter,
    HexGrid: HexGridAdapter,
    Graph: GraphAdapter,
}
OWN_COMMANDS = "check describe list new profile render resume run sweep view"
OWN = "this program"
FORMER = "former agent"  # what is claimed by a name that an agent once had


class CommandPath(NamedTuple):
    path: str
    help: str


@dataclass(frozen=True)
class Entry:
    name: str
    cls: Any  # a class, or a CommandPath
    package: str  # who registered it


class Registry:
    """Starts with the engine's own spaces; `Registry.installed()` adds what plugins bring."""

    def __init__(self) -> None:
        #: What went wrong with each plugin that could not be loaded.
        self.failures: dict[str, str] = {}
        self._claims: dict[str, dict[Any, list[Entry]]] = {  # by name; adapters by class of space
            what: {} for what in ("world", "agent", "recorder", "space", "command", FORMER)
        }
        self._package = OWN
        for space, adapter in OWN_SPACES.items():
            self.add_space(space, adapter)

    @classmethod
    def installed(cls) -> Self:
        registry, found = cls(), _installed(_path_stamps())
        registry.failures, registry._claims = dict(found.failures), found._copy_claims()  # noqa: SLF001
        return registry

    def _copy_claims(self) -> dict[str, dict[Any, list[Entry]]]:
        return {what: dict(claims) for what, claims in self._claims.items()}

    def add_plugin(self, plugin: object, package: str = OWN) -> None:
        """Call the hook of a module or object. If it fails, none of its names are kept."""
        manager = pluggy.PluginManager("swarmcore")  # one each, so that a failure is one plugin's
        manager.add_hookspecs(hookspecs)
        before, self._package = self._copy_claims(), package
        try:
            manager.register(plugin, package)
            hook = manager.hook.swarmcore_register
            if not hook.get_hookimpls():
                raise InputError(f"{package} has no swarmcore_register under @sc.hookimpl")
            hook(registry=self)
        except BaseException:
            self._claims = before
            raise
        finally:
            self._package = OWN

    def add_world(self, name: str, cls: type[World]) -> None:
        if not (isinstance(cls, type) and issubclass(cls, World)):
            raise InputError(f"world {name!r} is {cls!r}; give a subclass of sc.World")
        self._claim("world", name, cls)

    def add_agent(self, name: str, cls: type, *, formerly: Iterable[str] = ()) -> None:
        """Files that have it under a name in `formerly` still open. Programs cannot use those."""
        form_of(cls)
        if isinstance(formerly, str) or not isinstance(formerly, Iterable):
            raise InputError(f"formerly is {formerly!r:.80}; give a list of names")
        formerly = list(formerly)
        for former in formerly:
            if not _is_name(former) or former == name:
                raise InputError(f"{name!r} cannot formerly be {former!r:.80}; give another name")
        self._claim("agent", name, cls)
        for former in formerly:
            self._enter(FORMER, former, cls)

    def add_space(self, space: type, adapter: type[SpaceAdapter[Any]]) -> None:
        """Let populations live in spaces of this class and its subclasses, through this adapter."""
        if not isinstance(space, type):
            raise InputError(f"the space is {space!r:.80}; give its class")
        if not (isinstance(adapter, type) and issubclass(adapter, SpaceAdapter)):
            raise InputError(
                f"the adapter of {space.__name__} is {adapter!r:.80}; give a subclass of "
                "sc.SpaceAdapter"
            )
        self._enter("space", space, adapter)

    def adapter_for(self, space: object) -> type[SpaceAdapter[Any]]:
        for cls in type(space).__mro__:
            if claims := self._claims["space"].get(cls):
                adapter: type[SpaceAdapter[Any]] = _only("space", claims).cls
                return adapter
        failed = "".join(f". Also, {each}" for each in self.problems()[: len(self.failures)])
        raise InputError(
            f"{space!r:.80} is not a space; give one such as sc.ContinuousSpace, or register an "
            f"adapter for it with registry.add_space{failed}"
        )

    def senses_of_spaces(self) -> dict[type, str]:
        """For each class of senses, a description of the first space that supplies it."""
        adapters: list[Any] = [
            NoSpace,
            SpaceAdapter,
            *(claims[0].cls for claims in self._claims["space"].values()),
        ]
        return {senses: each.description for each in adapters[::-1] for senses in each.senses}

    def add_command(self, name: str, command: str, help: str = "") -> None:
        """Add `swarmcore NAME`. `command` names a click command as the text "module:attribute".

        That module is imported only when the command is used. `help` is its line in `--help`.
        """
        if not _is_path(command):
            raise InputError(f"command {name!r} is {command!r:.80}; give the text 'module:name'")
        if name in OWN_COMMANDS.split():
            raise InputError(f"`swarmcore {name}` exists already; give the command another name")
        self._claim("command", name, CommandPath(command, str(help)))

    def add_recorder(self, suffix: str, cls: type[Recorder]) -> None:
        """Let `cls` write the recordings whose paths end in `suffix`, such as ".sqlite"."""
        if not (isinstance(cls, type) and issubclass(cls, Recorder)):
            raise InputError(f"recorder {suffix!r} is {cls!r}; give a subclass of sc.Recorder")
        if not (isinstance(suffix, str) and suffix.removeprefix(".").isalnum()):
            raise InputError(f"{suffix!r} is no suffix; give one such as '.sqlite'")
        self._claim("recorder", "." + suffix.removeprefix(".").lower(), cls)

    def _claim(self, what: str, name: str, cls: object) -> None:
        if not _is_name(name):
            raise InputError(f"{name!r} cannot name a {what}; use letters, digits and dashes")
        self._enter(what, name, cls)

    def _enter(self, what: str, key: str | type, cls: object) -> None:
        new = Entry(key if isinstance(key, str) else key.__name__, cls, self._package)
        rivals = self._claims[what].get(key, [])
        if any(entry.cls == cls for entry in rivals):
            return
        # Between plugins, the clash waits for somebody to use the name, so the rest still works.
        if rivals and self._package == OWN:
            raise InputError(_clash(what, [*rivals, new]))
        self._claims[what][key] = [*rivals, new]

    def entries(self, what: str) -> list[Entry]:
        """Every "world", or every "agent", by name."""
        return [entry for _, claims in sorted(self._claims[what].items()) for entry in claims]

    def problems(self) -> list[str]:
        """The plugins that failed, and the names that two of them claim."""
        failed = [f"plugin {name} failed to load: {why}" for name, why in self.failures.items()]
        return failed + [
            _clash(what, claims)
            for what, names in self._claims.items()
            for claims in names.values()
            if len(claims) > 1
        ]

    def entry(self, what: str, name: str) -> Entry:
        claims = self._claims[what].get(name)
        if claims is None:
            if what == "agent" and (present := self.successor(name)):
                raise InputError(renamed(name, self.name_of(present)))
            failed = self.problems()[: len(self.failures)]
            raise InputError(". Also, ".join([unknown(what, name, self._claims[what]), *failed]))
        return _only(what, claims)

    def world(self, name: str) -> type[World]:
        return cast("type[World]", self.entry("world", name).cls)

    def agent(self, name: str) -> type:
        return cast(type, self.entry("agent", name).cls)

    def formerly(self, cls: type) -> list[str]:
        """The names that an agent once had."""
        former = self._claims[FORMER]
        return [name for name in former if any(entry.cls is cls for entry in former[name])]

    def successor(self, former: str) -> type | None:
        """The agent that once had this name, unless another has it now."""
        return None if former in self._claims["agent"] else self.stored_agent(former)

    def stored_agent(self, name: str) -> type | None:
        """The one agent that has this name or once had it, if there is just one."""
        claims = self._claims["agent"].get(name) or self._claims[FORMER].get(name, [])
        return claims[0].cls if len(claims) == 1 else None

    def recorder(self, suffix: str) -> type[Recorder] | None:
        known = suffix.lower() in self._claims["recorder"]
        return self.entry("recorder", suffix.lower()).cls if known else None

    def package_of(self, world: type[World]) -> str | None:
        """The installed package that brings a world, if one does."""
        packages = [entry.package for entry in self.entries("world") if entry.cls is world]
        return next((p for p in packages if p != OWN and not p.endswith(".py")), None)

    def world_names(self) -> list[str]:
        return list(self._claims["world"])

    def agent_names(self) -> list[str]:
        return list(self._claims["agent"])

    def name_of(self, cls: type) -> str:
        """The name under which a class is registered, or else its own."""
        for names in self._claims.values():
            for claims in names.values():
                if any(entry.cls is cls for entry in claims):
                    return claims[0].name
        return cls.__name__


def _is_name(name: object) -> bool:
    return isinstance(name, str) and name != "" and not set(name) & set(" =:#/")


def _is_path(path: object) -> bool:
    return isinstance(path, str) and path.count(":") == 1 and all(map(_is_name, path.split(":")))


def _only(what: str, claims: list[Entry]) -> Entry:
    if len(claims) > 1:
        raise InputError(_clash(what, claims))
    return claims[0]


def _home(claimed: Any) -> str:
    return claimed.path if isinstance(claimed, CommandPath) else str(claimed.__module__)


def _clash(what: str, claims: list[Entry]) -> str:
    who = " and ".join(f"{entry.package} ({_home(entry.cls)})" for entry in claims)
    return f"{who} both claim the {what} name {claims[0].name!r}; rename or uninstall one"


def _path_stamps() -> tuple[tuple[str, int], ...]:
    return tuple((path, os.stat(path).st_mtime_ns) for path in sys.path if os.path.isdir(path))


@functools.lru_cache(maxsize=1)
def _installed(stamps: object) -> Registry:
    """Loading takes longer than a small run, so it is repeated only after an install."""
    registry = Registry()
    for point in sorted(metadata.entry_points(group="swarmcore"), key=lambda point: point.name):
        package = point.dist.name if point.dist else point.module
        try:
            registry.add_plugin(point.load(), package)
        except (Exception, SystemExit) as error:
            registry.failures[f"{point.name} ({package})"] = f"{type(error).__name__}: {error}"
    return registry


def forget_installed() -> None:
    """Load the plugins anew at the next use, after their modules have been unloaded."""
    _installed.cache_clear()
