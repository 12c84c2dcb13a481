"""The same scripts under `swarmcore_crowd.jupedsim` and under the real JuPedSim.

With `-s`, the comparison prints the rows of the table in docs/jupedsim.md.
"""

import contextlib
import importlib
import inspect
import io
import time
from functools import cache, partial
from pathlib import Path

import pytest

import scenes
from harness import Side, compare

OURS, THEIRS = "swarmcore_crowd.jupedsim", "jupedsim"
EXAMPLES = sorted((Path(__file__).parents[1] / "plugins" / "crowd" / "examples").glob("*.py"))
PEOPLE, LOOPS, IDLE_STEPS = 1000, 20, 10_000


def installed():
    return pytest.importorskip(THEIRS)


def has_buw():
    if not scenes.BUW.exists():
        pytest.skip(f"there is no {scenes.BUW}; it is among JuPedSim's example geometries")


def outcome(path, module):
    """Visits by stage, the evacuation time, and the CPU time."""
    code = path.read_text().replace("import jupedsim as", f"import {module} as")
    importlib.import_module(module)
    began = time.process_time()
    with contextlib.redirect_stdout(io.StringIO()):
        exec(compile(code, path, "exec"), names := {})
    assert names["jps"].__name__ == module
    assert names["sim"].agent_count() <= len(names["sim"].removed_agents()), f"{module} is stuck"
    return names["visits"], names["sim"].elapsed_time(), time.process_time() - began


@pytest.mark.parametrize("path", EXAMPLES, ids=lambda path: path.stem)
def test_jupedsim_script(path, tmp_path, monkeypatch):
    installed()
    monkeypatch.chdir(tmp_path)
    (visits, seconds, cpu), theirs = outcome(path, OURS), outcome(path, THEIRS)
    listed = ", ".join(f"{name} {count}" for name, count in visits.items())
    times = f"{theirs[1]:.1f} | {seconds:.1f} | {seconds / theirs[1] - 1:+.1%}"
    print(f"\n| `{path.stem}` | {listed} | {times} | {theirs[2]:.2f} | {cpu:.2f} |")
    assert visits == theirs[0]
    assert seconds == pytest.approx(theirs[1], rel=0.15)


def signature(function):
    """The names that can be given by position, in order, and each name's default."""
    parameters = inspect.signature(function).parameters.values()
    defaults = {each.name: each.default for each in parameters if each.name != "rng_seed"}
    # Deprecated names come last, and we take them only as keywords.
    ordered = [each.name for each in parameters if each.kind is each.POSITIONAL_OR_KEYWORD]
    return [name for name in ordered if name == name.lower()], defaults


def test_jupedsim_names_and_signatures():
    theirs, ours = installed(), importlib.import_module(OURS)
    assert set(theirs.__all__) <= set(ours.__all__)
    for name in theirs.__all__:
        real, own = getattr(theirs, name), getattr(ours, name)
        if not callable(real) or name == "WaitingSetState":
            assert type(own).__name__ == type(real).__name__
            continue
        if not {"backing", "obj"} & set(inspect.signature(real).parameters):  # scripts make it
            assert signature(own) == signature(real) or name == "Trace", name
        for member in dir(real) if inspect.isclass(real) else ():
            if member.startswith("_"):
                continue
            wanted, found = getattr(real, member), getattr(own, member)
            if inspect.isfunction(wanted):
                assert signature(found) == signature(wanted), f"{name}.{member}"
            elif isinstance(wanted, property) and wanted.fset:
                assert found.fset, f"{name}.{member}"


def empty(jps, scene):
    """A simulation, and a function that adds its people one by one."""
    sim = jps.Simulation(model=jps.CollisionFreeSpeedModel(), geometry=scene.plan)
    stage = sim.add_exit_stage(scene.exit)
    journey = sim.add_journey(jps.JourneyDescription([stage]))

    def fill():
        for x, y in scene.starts:
            id = sim.add_agent(
                jps.CollisionFreeSpeedModelAgentParameters(
                    position=(x, y), journey_id=journey, stage_id=stage
                )
            )
        assert sim.agent(id).position == (x, y)  # so that nothing is put off until later

    return sim, fill


@cache
def filled(module, build):
    """Made once, and stepped on from round to round."""
    sim, fill = empty(importlib.import_module(module), build(PEOPLE))
    fill()
    sim.iterate()
    return sim


def iterating(steps, module):
    sim = filled(module, scenes.buw)

    def script():
        for _ in range(steps):
            sim.iterate()

    yield script


def idling(module):
    sim, _ = empty(importlib.import_module(module), scenes.room(PEOPLE))

    def script():
        for _ in range(IDLE_STEPS):
            sim.iterate()

    yield script


def adding(build, module):
    yield empty(importlib.import_module(module), build(PEOPLE))[1]


def looping(read, module):
    sim = filled(module, scenes.room)
    sim.iterate()  # so that nothing is left from the last loop
    yield lambda: [read(agent) for agent in sim.agents()]


def slow_down(agent):
    agent.model.desired_speed = 1.0


def sides(prepare, rounds, check=lambda: None):
    return (
        Side("swarmcore", partial(prepare, OURS), check=check, rounds=rounds),
        Side("JuPedSim", partial(prepare, THEIRS), 1, lambda: (installed(), check()), rounds),
    )


test_jupedsim_iterate = compare(
    f"iterate() once a step, JuPedSim's API, BUW, {PEOPLE:,} people",
    Side("swarmcore", partial(iterating, 50, OURS), 50, has_buw),
    Side("JuPedSim", partial(iterating, 50, THEIRS), 50, lambda: (installed(), has_buw())),
    at_least=50,
)
test_jupedsim_iterate_empty = compare(
    "iterate() once a step, JuPedSim's API, nobody",
    Side("swarmcore", partial(idling, OURS), IDLE_STEPS),
    Side("JuPedSim", partial(idling, THEIRS), IDLE_STEPS, installed),
    at_most=6,
)
test_jupedsim_add_room = compare(
    f"add_agent() {PEOPLE:,} times, room", *sides(partial(adding, scenes.room), 5), at_least=1
)
test_jupedsim_add_buw = compare(
    f"add_agent() {PEOPLE:,} times, BUW",
    *sides(partial(adding, scenes.buw), 3, has_buw),
    at_least=1,
)
test_jupedsim_loop_read = compare(
    f"Reading each position from agents(), {PEOPLE:,} people",
    *sides(partial(looping, lambda agent: agent.position), LOOPS),
    at_least=1,
)
test_jupedsim_loop_write = compare(
    f"Writing each desired speed from agents(), {PEOPLE:,} people",
    *sides(partial(looping, slow_down), LOOPS),
    at_least=1,
)
