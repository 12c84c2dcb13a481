"""From what the command line takes, a name, a scenario file or `file.py:Class`, to a run."""

import dataclasses
import functools
import importlib.util
import os
import sys
import time
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from pathlib import Path
from types import ModuleType
from typing import Any, Self

from swarmcore.cluster.launcher.environment import Intracomm
from swarmcore.cluster.launcher.job import call_on_ranks
from swarmcore.kernel.errors import InputError, unknown
from swarmcore.model.agents.agent import AGENT_BASES
from swarmcore.model.agents.cast import Cast
from swarmcore.model.params import Params, read_params, with_values
from swarmcore.model.world import World
from swarmcore.model.world_setup import listed
from swarmcore.runtime.checkpoints import PathLike, load, params_class
from swarmcore.runtime.outputs import Outputs
from swarmcore.runtime.registry import Registry
from swarmcore.runtime.simulation import Simulation, internals_of
from swarmcore.storage.scenario import read_scenario

WorldSpec = str | os.PathLike[str] | type[World]
Listener = Callable[[str], object]
MakeTimer = Callable[[Simulation], "RunTimer"]


@dataclass(frozen=True)
class Scenario:
    """A world and all that is needed to run it. `world` is a name, `file.py:Class` or a class."""

    world: str | type[World]
    seed: int | None = None
    steps: int | None = None
    until: float | None = None
    params: Mapping[str, Any] = field(default_factory=dict)
    agents: Cast | None = None
    compile: bool | None = None

    @classmethod
    def of(cls, world: "WorldSpec | Self") -> Self:
        """The scenario in a TOML file, or else that of a world's defaults."""
        if isinstance(world, cls):
            return world
        spec = os.fspath(world) if isinstance(world, os.PathLike) else world
        if not (isinstance(spec, str) and spec.lower().endswith(".toml")):
            return cls(spec)  # type: ignore[arg-type]
        found = read_scenario(Path(spec))
        if _is_file(found["world"]):
            raise InputError(
                f"{spec}: world is {found['world']!r}, but a scenario never runs code from a "
                "file; give the name of an installed world"
            )
        return cls(**found)

    def but(
        self,
        *,
        seed: int | None = None,
        steps: int | None = None,
        until: float | None = None,
        params: Mapping[str, Any] | None = None,
        agents: Cast | None = None,
        compile: bool | None = None,
    ) -> Self:
        """A copy with what is given in place of its own. A key such as "a.b" reaches into `a`."""
        keeps_end = steps is None and until is None
        return dataclasses.replace(
            self,
            seed=self.seed if seed is None else seed,
            steps=self.steps if keeps_end else steps,
            until=self.until if keeps_end else until,
            params=with_values(self.params, params or {}),
            agents=self.agents if agents is None else agents,
            compile=self.compile if compile is None else compile,
        )

    def resolve(self) -> tuple[Registry, type[World]]:
        """Load the plugins, and the file if the world is in one."""
        registry = Registry.installed()
        if isinstance(self.world, type) and issubclass(self.world, World):
            return registry, self.world
        if not isinstance(self.world, str):
            raise InputError(f"world is {self.world!r:.80}; give a name, a file or a World class")
        if _is_file(self.world):
            return registry, _world_in_file(self.world, registry)
        return registry, registry.world(self.world)

    def model_classes(self) -> list[type]:
        """Those that a run may use by name. Other processes are given their attributes."""
        registry, cls = self.resolve()
        return [cls, *(entry.cls for entry in registry.entries("agent"))]

    def check(self) -> None:
        """Refuse the bad input that shows without setting the world up."""
        read_params(self.resolve()[1].Params, self.params)

    def simulation(
        self,
        threads: int | None = None,
        listener: Listener | None = None,
        comm: Intracomm | None = None,
    ) -> Simulation:
        registry, cls = self.resolve()
        named = isinstance(self.world, str) and not _is_file(self.world)
        return Simulation(
            self.world if named else cls,
            seed=self.seed,
            params=self.params,
            agents=self.agents,
            threads=threads,
            registry=registry,
            listener=listener,
            comm=comm,
            compile=self.compile,
        )


@dataclass(frozen=True)
class SavedRun:
    """A checkpoint, and what to change in it. A run starts from it as from a `Scenario`."""

    path: PathLike
    world: WorldSpec | None
    seed: int | None
    steps: int | None
    until: float | None
    #: The changes, or a function that reads them once the world's `Params` are known.
    params: Mapping[str, Any] | Callable[[type[Params]], Mapping[str, Any]] | None
    compile: bool | None

    def model_classes(self) -> list[type]:
        if self.world is not None:
            return Scenario.of(self.world).model_classes()
        registry = Registry.installed()
        return [entry.cls for what in ("world", "agent") for entry in registry.entries(what)]

    def check(self) -> None:
        """Refuse the bad input that shows without reading the file, which may be huge."""
        if not os.path.isfile(path := os.fspath(self.path)):
            raise InputError(f"there is no checkpoint {path}; give a file that a run saved")
        if self.world is not None:
            Scenario.of(self.world).resolve()

    def simulation(
        self, threads: int | None, listener: Listener | None, comm: Intracomm | None
    ) -> Simulation:
        registry, cls = (None, None) if self.world is None else Scenario.of(self.world).resolve()
        if callable(params := self.params):
            params = params(params_class(self.path, cls, comm))
        sim = load(
            self.path, world=cls, params=params, threads=threads, registry=registry, comm=comm,
            compile=self.compile,
        )  # fmt: skip
        internals_of(sim).recordings.locate(Path(self.path))
        if self.seed is not None and self.seed != sim.seed:
            sim.reseed(self.seed)
        if listener is not None:
            sim.listen(listener)
        return sim


class RunTimer:
    """Times one run, and sums it up. The profiler is a subclass that measures more."""

    def __init__(self, sim: Simulation) -> None:
        self._sim, self._run_seconds = sim, 0.0

    def timed(self, run: Callable[[], object]) -> None:
        started = time.perf_counter()
        try:
            run()
        finally:
            self._run_seconds = time.perf_counter() - started

    def report(self) -> dict[str, Any]:
        sim = self._sim
        return {
            "world": sim.name,
            "seed": sim.seed,
            "time": sim.now,
            "steps": sim.steps,
            "agents": sim.agent_count,
            "agent_steps": sim.agent_steps,
            "failed": sim.failed,
            "setup_seconds": sim.setup_seconds,
            "run_seconds": self._run_seconds,
            "digest": sim.digest(),
            "metrics": sim.metrics(),
        }


def run(
    world: WorldSpec | Scenario,
    *,
    seed: int | None = None,
    steps: int | None = None,
    until: float | None = None,
    params: Mapping[str, Any] | None = None,
    agents: Cast | None = None,
    compile: bool | None = None,
    threads: int | None = None,
    ranks: int | None = None,
    comm: Intracomm | None = None,
    listener: Listener | None = None,
    **outputs: Any,
) -> dict[str, Any]:
    """Do what `swarmcore run` does, and return what its `--json` prints.

    `outputs` are its options for files, such as `checkpoint=` and `record=`. `ranks` starts an
    MPI job, unless this process is in one. With `comm`, each of its ranks makes this call.
    """
    scenario = Scenario.of(world).but(
        seed=seed, steps=steps, until=until, params=params, agents=listed(agents), compile=compile
    )
    work = functools.partial(start_and_measure, scenario, threads, Outputs(**outputs), RunTimer)
    return call_on_ranks(work, ranks, comm, check=scenario.check, listener=listener)


def resume(
    path: PathLike,
    *,
    world: WorldSpec | None = None,
    seed: int | None = None,
    steps: int | None = None,
    until: float | None = None,
    params: Mapping[str, Any] | None = None,
    compile: bool | None = None,
    threads: int | None = None,
    ranks: int | None = None,
    comm: Intracomm | None = None,
    **outputs: Any,
) -> dict[str, Any]:
    """Do what `swarmcore resume` does: by default, run to the end that the saved run had."""
    saved = SavedRun(path, world, seed, steps, until, params, compile)
    work = functools.partial(start_and_measure, saved, threads, Outputs(**outputs), RunTimer)
    return call_on_ranks(work, ranks, comm, check=saved.check, listener=None)


def start_and_measure(
    source: Scenario | SavedRun,
    threads: int | None,
    outputs: Outputs,
    make_timer: MakeTimer,
    comm: Intracomm | None,
    listener: Listener | None,
) -> dict[str, Any]:
    with source.simulation(threads, listener, comm) as sim:
        return measure(sim, *end_of(source, sim), outputs, make_timer)


def end_of(source: Scenario | SavedRun, sim: Simulation) -> tuple[int | None, float | None]:
    """The steps and the time to run for. By default a resumed run keeps the end that it had."""
    planned = internals_of(sim).planned_end
    if source.steps is None and source.until is None and planned is not None:
        return None, max(planned, sim.now)
    return source.steps, source.until


def measure(
    sim: Simulation, steps: int | None, until: float | None, outputs: Outputs, make_timer: MakeTimer
) -> dict[str, Any]:
    sim.end_time(steps, until)  # a bad end is refused before any file is touched
    timer = make_timer(sim)
    with outputs.kept(sim):
        timer.timed(lambda: sim.run(steps, until))
    return timer.report()


def _is_file(world: str) -> bool:
    return ":" in world or world.endswith(".py")


def _world_in_file(spec: str, registry: Registry) -> type[World]:
    """With no class named, the file must define one world."""
    file, _, name = (spec, "", "") if spec.endswith(".py") else spec.rpartition(":")
    path = Path(file).resolve()
    if path.suffix != ".py" or not path.is_file():
        raise InputError(f"there is no Python file {file!r}; give a world as file.py:Class")
    module = _module_in(path)
    classes = {key: value for key, value in vars(module).items() if isinstance(value, type)}
    own = {key: cls for key, cls in classes.items() if cls.__module__ == module.__name__}
    if hasattr(module, "swarmcore_register"):
        registry.add_plugin(module, path.name)
    for key, cls in own.items():
        if issubclass(cls, AGENT_BASES) and registry.name_of(cls) not in registry.agent_names():
            registry.add_agent(key, cls)
    worlds = {key: cls for key, cls in (classes if name else own).items() if issubclass(cls, World)}
    if not name and len(worlds) == 1:
        (name,) = worlds
    if not name:
        found = ", ".join(worlds) or "no subclass of sc.World"
        raise InputError(f"{file} defines {found}; give one world, as {file}:Class")
    if name not in worlds:
        raise InputError(f"{file}: {unknown('world class', name, worlds)}")
    return worlds[name]


def _module_in(path: Path) -> ModuleType:
    """Import a file as Python would a script: under its own name, with its folder on the path."""
    name = path.stem.replace(".", "_")
    while _is_anothers(name, path):
        name += "_"
    if name in sys.modules:
        return sys.modules[name]
    spec = importlib.util.spec_from_file_location(name, path)
    if spec is None or spec.loader is None:
        raise InputError(f"{path} cannot be imported; give a Python source file")
    if str(path.parent) not in sys.path:
        sys.path.append(str(path.parent))
    module = sys.modules[name] = importlib.util.module_from_spec(spec)
    try:
        spec.loader.exec_module(module)
    except BaseException:
        del sys.modules[name]
        raise
    return module


def _is_anothers(name: str, path: Path) -> bool:
    """Whether importing `name` gives some other file, which a model must not hide."""
    if name in sys.modules:
        origin = getattr(sys.modules[name], "__file__", None)
    elif spec := importlib.util.find_spec(name):
        origin = spec.origin
    else:
        return False
    return origin is None or Path(origin).resolve() != path
