"""The runs that the viewer makes of one scenario: its first, and each after a page's edits."""

import contextlib
import dataclasses
import functools
from collections import deque
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from swarmcore.kernel.errors import InputError
from swarmcore.model.params import field_name
from swarmcore.runtime import data_files
from swarmcore.runtime.launch import Scenario
from swarmcore.runtime.model_code import classes_of
from swarmcore.runtime.simulation import Simulation, internals_of
from swarmcore.viewer.editing.command_line import command_for
from swarmcore.viewer.editing.edits import CastForm, params_from, whole_from, with_edits
from swarmcore.viewer.editing.file_guard import FileGuard, Typed
from swarmcore.viewer.editing.model_files import ModelFiles
from swarmcore.viewer.source import LONGEST_LINE, MOST_LINES


@dataclass
class Run:
    sim: Simulation
    scenario: Scenario
    said: deque[str]
    files: ModelFiles
    cast: CastForm
    command: str | None
    typed: Typed


class Restarts:
    def __init__(self, scenario: Scenario, threads: int | None) -> None:
        self._threads = threads
        self.first = self._made(scenario, None, {})
        self._guard = FileGuard(self.first.sim.params, self.first.sim.registry.agent_names())
        self._trust_files_of(self.first)

    def _trust_files_of(self, run: Run) -> None:
        core = internals_of(run.sim)
        core.builder.files.add_named(core.world)
        self._guard.files.update(core.builder.files.read, core.builder.files.written)

    def _made(self, scenario: Scenario, cast: CastForm | None, typed: Typed) -> Run:
        said: deque[str] = deque(maxlen=MOST_LINES)
        sim = scenario.simulation(self._threads, lambda text: said.append(text[:LONGEST_LINE]))
        try:
            sim.end_time(scenario.steps, scenario.until)  # refuses a bad end
            scenario = dataclasses.replace(scenario, seed=sim.seed)
            files = ModelFiles(classes_of(internals_of(sim).world))
            command = command_for(scenario, sim)
            return Run(sim, scenario, said, files, cast or CastForm(sim), command, typed)
        except BaseException:
            sim.close()
            raise

    def _guarding(self, typed: Typed) -> contextlib.AbstractContextManager[None]:
        return data_files.guarding(functools.partial(self._guard.on_open, typed))

    def again(self, old: Run, steps: int) -> Run:
        """The same run, after so many steps."""
        data = internals_of(old.sim).builder.files
        changed = [path.name for path in old.files.changed()] + [
            name
            for path, (name, stamp) in data.read.items()
            if path not in data.written and data_files.stamp_of(path) != stamp
        ]
        if changed:
            raise InputError(f"{changed[0]} has changed, so it would be another run; use Reset")
        run = self.edited(old, {})
        try:
            run.sim.run(steps=steps)
        except BaseException:
            run.sim.close()
            raise
        return run

    def edited(self, old: Run, message: Mapping[str, Any]) -> Run:
        """With the model's files as they are now, and the message's seed, params and agents."""
        if old is self.first:
            self._trust_files_of(old)
        scenario, has_new_code = old.scenario, self._load_new_code(old)
        registry, world = scenario.resolve()
        model = world.Params
        if changes := params_from(model, message.get("params", {})):
            self._guard.learn_names(internals_of(old.sim).world, bool(old.typed))
        typed = {**old.typed, **self._guard.checked(model, changes)}
        given = scenario.params
        if has_new_code:  # which may have lost a parameter
            given = {k: v for k, v in given.items() if field_name(model, k) in model.model_fields}
        with self._guarding(typed):
            params = with_edits(model, old.sim.params, given, changes)
        seed = whole_from(message["seed"], "the seed") if "seed" in message else scenario.seed
        agents = scenario.agents
        if "agents" in message:
            agents = old.cast.cast_from(old.sim, message["agents"])
        if has_new_code and isinstance(agents, Mapping):  # its classes are of the old code
            name_of = old.sim.registry.name_of
            named = {name_of(k) if isinstance(k, type) else k: n for k, n in agents.items()}
            lost = set(old.sim.registry.agent_names()) - set(registry.agent_names())
            agents = {k: n for k, n in named.items() if k not in lost} or None
        scenario = dataclasses.replace(scenario, seed=seed, params=params, agents=agents)
        with self._guarding(typed):
            return self._made(scenario, None if has_new_code else old.cast, typed)

    def _load_new_code(self, old: Run) -> bool:
        if not ((changed := old.files.changed()) or old.files.are_unloaded):
            return False
        if not isinstance(old.scenario.world, str):
            raise InputError(
                f"{changed[0].name} has changed, but the program gave this world as a class, which "
                'would run the old code; start it again, or give the world as "file.py:Class"'
            )
        old.files.unload()
        return True
