"""Scenario files, what they refuse, and how a run ends."""

import json
import re
from pathlib import Path

import pytest
from click.testing import CliRunner
from shapely import box

import swarmcore as sc
from swarmcore.cli import main
from swarmcore.model.params import located

ROOM = "POLYGON ((0 0, 10 0, 10 4, 0 4, 0 0))"
DOOR = {"kind": "exit", "area": box(9, 0, 10, 4).wkt}
SLOTS = [[6, 1], [5, 1], [4, 1]]
THROUGH = {"out": {"start": "hold", "next": {"hold": "door"}}}
SCENARIO = """
world = "crowd"
[params]
plan = "room.wkt"
dt = 0.05
[params.stages.door]
kind = "exit"
area = "POLYGON ((9 0, 10 0, 10 4, 9 4, 9 0))"
[params.journeys.out]
start = "door"
[[params.people]]
agent = "walker"
journey = "out"
positions = "starts.csv"
"""


def crowd(**params):
    base = {"plan": ROOM, "stages": {"door": DOOR}, "people": [{"positions": [[1, 1], [1, 3]]}]}
    return sc.Simulation("crowd", seed=1, params=base | params)


def command(*arguments):
    result = CliRunner().invoke(main, [*map(str, arguments), "--json"])
    assert result.exit_code == 0, result.output
    return json.loads(result.stdout, parse_constant=pytest.fail)


def test_the_office_empties_by_every_exit():
    metrics = command("run", "crowd", "--seed", 1)["metrics"]
    assert (metrics["inside"], metrics["exited"]) == (0, 300)
    assert min(metrics[f"exited_{name}"] for name in ("west", "south", "main")) > 20
    assert metrics["crossed_main_door"] == metrics["exited_main"]


def test_the_office_can_be_changed():
    assert command("run", "crowd", "--steps", 0, "--set", "people.1.count=5")["agents"] == 185
    assert command("run", "crowd", "--steps", 0, "--agents", "cfsm=7")["agents"] == 7
    assert {"walker", "cfsm"} <= {agent["name"] for agent in command("describe", "crowd")["agents"]}


def test_files_are_found_beside_the_scenario_and_not_needed_again(tmp_path):
    files = {"room.wkt": ROOM, "starts.csv": "x;y\n1;2\n2,5;2\n", "scenario.toml": SCENARIO}
    for name, text in files.items():
        (tmp_path / name).write_text(text)
    run = ("run", tmp_path / "scenario.toml", "--seed", 1)
    whole = command(*run)
    part = command(*run, "--steps", 20, "--checkpoint", tmp_path / "run.ckpt")
    assert part["metrics"]["evacuation_time"] is None
    for name in files:
        (tmp_path / name).unlink()
    assert command("resume", tmp_path / "run.ckpt", "--until", 99)["digest"] == whole["digest"]
    assert whole["metrics"]["exited"] == 2


def test_the_scenario_of_the_manual(tmp_path):
    manual = (Path(__file__).parents[2] / "docs" / "crowds.md").read_text()
    (tmp_path / "scenario.toml").write_text(re.search(r"```toml\n(.*?)```", manual, re.S)[1])
    (tmp_path / "station.wkt").write_text(ROOM)
    assert command("run", tmp_path / "scenario.toml", "--seed", 1)["metrics"]["exited"] == 20


def test_text_without_a_folder_is_never_a_file(tmp_path):
    (tmp_path / "starts.csv").write_text("x,y\n1,1\n")
    with pytest.raises(sc.InputError, match="cannot name a file"):
        crowd(people=located([{"positions": str(tmp_path / "starts.csv")}], None))


def group(**keys):
    return {"people": [{"count": 1} | keys]}


def stage(**keys):
    return {"stages": {"door": DOOR, "a": keys}}


@pytest.mark.parametrize(
    ("params", "message"),
    [
        ({"dt": -1}, "'dt' is -1"),
        ({"plan": "POLYGON ((0 0, 4 4, 4 0, 0 4, 0 0))"}, r"\(2, 2\)"),
        ({"stages": {}}, "people need a journey"),
        ({"lines": {"a": [[1, 1], [1, 1]]}}, "two different points"),
        (group(desired_speed=-3), "desired_speed is -3; give a number from 0 to 10"),
        (group(desired_speed=True), "should be a number"),
        (group(desired_speed="fast"), "'people.0.desired_speed' is 'fast'"),
        (group(desired_speed={"uniform": [-1, 1]}), "desired_speed is -1"),
        (group(desired_speed={"uniform": [2, 1]}), "from low to high"),
        (group(desired_speed={"normal": [1, 0.1], "min": 5}), "hardly ever"),
        (group(radius={"norml": [1, 0]}), "'people.0.radius.normal'"),
        (group(group=0.5), "whole number"),
        (group(density=1), "count and density"),
        (group(agent="wlaker"), "'walker'"),
        (group(journey="uot"), "'out'"),
        (group(end=5), "give a rate"),
        (group(count=None, rate=1), "a count or an end"),
        (group(rate=1, start=5, end=2), "after the start"),
        (group(rate=1, positions=[[50, 1]]), r"\(50, 1\)"),
        (group(count=None, positions="lost.csv"), "no file 'lost.csv'"),
        (stage(kind="queue", slots=[]), "'stages.a.slots'"),
        (stage(kind="queue", slots=SLOTS, evry=1), "'stages.a.every'"),
        (stage(kind="waypoint"), "'stages.a.at' has no default"),
        (stage(kind="waypiont"), "'waypoint'"),
        (stage(at=[1, 1]), "'stages.a.kind' has no default"),
        ({"journeys": {"out": {"start": "dor"}}}, "journey 'out'.*'door'"),
        ({"journeys": {"out": {"start": {"round_robin": {}}}}}, "'journeys.out.start.round_robin'"),
    ],
)
def test_refused_when_defined(params, message):
    with pytest.raises(sc.InputError, match=message):
        crowd(**params)


@pytest.mark.parametrize(
    ("choice", "west"),
    [
        ({"nearest": ["west", "door"]}, 6),
        ({"least_targeted": ["west", "door"]}, 3),
        ({"round_robin": {"west": 2, "door": 1}}, 4),
        ({"random": {"west": 0, "door": 1}}, 0),
        ({"by_group": ["door", "west"]}, 1),
    ],
)
def test_choices(choice, west):
    area = box(2, 0, 4, 4)
    sim = crowd(
        stages={"door": DOOR, "west": {"kind": "exit", "area": box(0, 0, 1, 4)}},
        journeys={"out": {"start": choice}},
        people=[{"count": 5, "area": area}, {"count": 1, "area": area, "group": 1}],
    )
    assert sim.world.stage("west").count_targeting() == west


@pytest.mark.parametrize(
    ("hold", "start"),
    [
        ({"kind": "queue", "slots": SLOTS, "every": 30}, 0),
        ({"kind": "queue", "slots": SLOTS, "every": 1, "start": 60}, 0),
        ({"kind": "waiting_set", "slots": SLOTS, "toggle_at": [60]}, 0),
        ({"kind": "waypoint", "at": [5, 2]}, 60),
    ],
)
def test_a_planned_wait_is_not_being_stuck(hold, start):
    people = [{"positions": [[1, 1], [1, 3]], "start": start}]
    sim = crowd(stages={"door": DOOR, "hold": hold}, journeys=THROUGH, people=people, patience=5)
    sim.run(until=200)
    assert sim.metrics()["exited"] == 2 and 60 < sim.metrics()["evacuation_time"] < 75


def test_the_stuck_are_named_though_timetables_go_on():
    stages = {
        "door": DOOR,
        "hold": {"kind": "queue", "slots": SLOTS, "every": 3},
        "empty": {"kind": "waiting_set", "slots": SLOTS, "toggle_at": [1000]},
    }
    people = [{"positions": [[1, 1]]}, {"positions": [[1, 3]], "desired_speed": 0}]
    sim, said = crowd(stages=stages, journeys=THROUGH, people=people, patience=10), []
    sim.listen(said.append)
    sim.run(until=200)
    assert sim.finished and sim.now < 25
    assert (sim.metrics()["exited"], sim.metrics()["stuck"]) == (1, 1)
    assert f"walker {sim.world.stuck[0]} at (1.00, 3.00), heading for hold" in said[1]


@pytest.mark.parametrize("agents", [None, {"walker": 4}])
def test_a_checkpoint_amid_sources_and_a_queue(agents, tmp_path):
    source = {"rate": 3, "count": 12, "arrivals": "poisson", "area": box(0, 0, 1, 1)}
    params = {
        "plan": ROOM,
        "stages": {"door": DOOR, "hold": {"kind": "queue", "slots": SLOTS, "every": 2}},
        "journeys": THROUGH,
        "lines": {"z": [[8, 0], [8, 4]], "a": [[2, 0], [2, 4]]},
        "people": [source | {"desired_speed": {"uniform": [1, 1.5]}}],
    }
    sim = sc.Simulation("crowd", seed=1, params=params, agents=agents)
    sim.run(until=3.5)
    sim.save(tmp_path / "run.ckpt")
    loaded = sc.load(tmp_path / "run.ckpt")
    for each in sim, loaded:
        each.run()
    assert loaded.digest() == sim.digest()
    assert sim.metrics()["exited"] == (4 if agents else 12)


def test_a_run_without_an_end_is_resumed_to_the_last_exit(tmp_path):
    sim = crowd()
    sim.subscribe(lambda sim: sim.stop(), every=20)
    sim.run()
    assert not sim.finished
    sim.save(tmp_path / "run.ckpt")
    assert command("resume", tmp_path / "run.ckpt")["metrics"]["exited"] == 2


def test_a_plan_in_map_coordinates():
    x, y = 32_500_000, 5_700_000
    stages = {"door": {"kind": "exit", "area": box(x + 9, y, x + 10, y + 4)}}
    sim = crowd(plan=box(x, y, x + 10, y + 4), stages=stages, people=[{"density": 5}])
    sim.run()
    assert sim.metrics()["exited"] == 180
