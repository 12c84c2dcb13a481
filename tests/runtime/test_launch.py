"""From names, files and parameters to a run."""

import pickle
import sys
from pathlib import Path
from typing import Literal

import pytest

import swarmcore as sc
from swarmcore.model.params import read_params, value_from_text, with_values

MODEL = """
import swarmcore as sc

class Idler(sc.Agent[sc.Actions]):
    def update(self, actions):
        pass

class Room(sc.World):
    default_agents = {Idler: 2}

    def setup(self):
        self.add_population("idlers", sc.Actions)
"""


class Door(sc.Params):
    width: float = 1
    log: Path | None = None


class Settings(sc.Params):
    title: str = ""
    mode: Literal["1", "fast"] = "fast"
    count: int | None = 1
    open: bool = False
    data: Path = Path("data.csv")
    door: Door = Door()
    doors: list[Door] = []
    sizes: list[float] = []


@pytest.fixture(autouse=True)
def own_imports(monkeypatch, tmp_path):
    monkeypatch.setattr(sys, "path", list(sys.path))
    yield
    for name, module in list(sys.modules.items()):
        if str(getattr(module, "__file__", "")).startswith(str(tmp_path)):
            del sys.modules[name]


def test_run_equals_a_simulation():
    heard = []
    result = sc.run("hello", seed=4, steps=2, agents={"egotist": 3}, listener=heard.append)
    sim = sc.Simulation("hello", seed=4, agents={"egotist": 3})
    sim.run(steps=2)
    assert (result["digest"], result["agent_steps"], len(heard)) == (sim.digest(), 6, 6)


def test_a_new_end_replaces_both_old_ones():
    scenario = sc.Scenario("flock", seed=1, steps=5, params={"size": 9, "sight": 2})
    changed = scenario.but(until=7, seed=0, params={"size": 8})
    assert changed == sc.Scenario("flock", 0, None, 7, {"size": 8, "sight": 2})
    assert scenario.but() == scenario


@pytest.mark.parametrize("world", [None, 3, int])
def test_what_is_no_world(world):
    with pytest.raises(sc.InputError, match="world is"):
        sc.run(world)


def test_a_world_in_a_file(tmp_path):
    path = tmp_path / "my.room.py"
    path.write_text(MODEL)
    for spec in path, str(path), f"{path}:Room":
        result = sc.run(spec, steps=1, agents={"Idler": 3})
        assert (result["world"], result["agents"]) == ("Room", 3)
    found = sc.describe(path)
    assert found["default_agents"] == {"Idler": 2}
    assert "Idler" in [agent["name"] for agent in found["agents"]]


def test_a_file_may_import_its_neighbours_and_hides_no_library(tmp_path):
    (tmp_path / "room_parts.py").write_text(MODEL)
    (tmp_path / "colorsys.py").write_text(
        "from colorsys import rgb_to_hsv\nfrom room_parts import Room\nclass Hall(Room): pass"
    )
    sys.modules.pop("colorsys", None)
    assert sc.run(tmp_path / "colorsys.py", steps=1)["world"] == "Hall"


@pytest.mark.parametrize(
    ("source", "suffix", "message"),
    [
        (MODEL, ":Rom", "unknown world class 'Rom'.*Room"),
        (MODEL, "x:Room", "no Python file"),
        (MODEL + "class Hall(Room): pass", "", "defines Room, Hall"),
        ("", "", "no subclass of sc.World"),
    ],
    ids=["class", "file", "two", "none"],
)
def test_a_file_without_the_world(source, suffix, message, tmp_path):
    (tmp_path / "room.py").write_text(source)
    with pytest.raises(sc.InputError, match=message):
        sc.run(f"{tmp_path}/room.py{suffix}")


@pytest.mark.parametrize("world", ["room.py", "room.py:Room"])
def test_a_scenario_runs_no_code(world, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("room.py").write_text(MODEL)
    Path("run.toml").write_text(f'world = "{world}"')
    with pytest.raises(sc.InputError, match="never runs code"):
        sc.run("run.toml")


def test_the_paths_of_a_scenario_are_relative_to_it(tmp_path):
    (tmp_path / "run.toml").write_text(
        'world = "x"\n[params]\ntitle = "a.csv"\nmode = "1"\ndata = "a.csv"\n'
        'doors = [{log = "b.log"}, {log = "/c.log"}]'
    )
    scenario = pickle.loads(pickle.dumps(sc.Scenario.of(tmp_path / "run.toml")))
    params = read_params(Settings, scenario.params)
    assert (params.title, type(params.title), params.mode) == ("a.csv", str, "1")
    assert params.data == tmp_path / "a.csv"
    assert [door.log for door in params.doors] == [tmp_path / "b.log", Path("/c.log")]


def test_describe_tells_of_an_end_that_setup_chose():
    class Timed(sc.World):
        def setup(self):
            self.default_until = 30.0

    found = sc.describe(Timed)
    assert (found["default_steps"], found["default_until"]) == (None, 30)


def test_describe_needs_no_values():
    class Needy(sc.World):
        class Params(sc.Params):
            beds: int = sc.Field(gt=0, description="Beds")

    (beds,) = sc.describe(Needy)["parameters"]
    assert (beds["required"], beds["type"]) == (True, "whole number > 0")
    with pytest.raises(sc.InputError, match="'beds' has no default"):
        sc.run(Needy)


@pytest.mark.parametrize(
    ("key", "text", "value"),
    [
        ("title", "007", "007"),
        ("title", "none", "none"),
        ("mode", "1", "1"),
        ("count", "None", None),
        ("count", "1_000", 1000),
        ("open", "true", True),
        ("sizes", "[1, 2.5]", [1, 2.5]),
        ("door.width", "2", 2),
        ("doors.0.log", "none", None),
    ],
)
def test_values_from_text(key, text, value):
    assert value_from_text(Settings, key, text) == value


def test_dotted_keys_reach_inside_a_copy():
    params = {"doors": [{"width": 1}]}
    changed = with_values(params, {"doors.0.width": 2, "door.width": 3})
    assert changed == {"doors": [{"width": 2}], "door": {"width": 3}}
    assert params == {"doors": [{"width": 1}]}
    with pytest.raises(sc.InputError, match="no place"):
        with_values(params, {"doors.1.width": 2})


@pytest.mark.parametrize(
    ("values", "message"),
    [
        ({"door": {"widht": 1}}, "did you mean 'door.width'"),
        ({"door": {"width": float("nan")}}, "finite"),
        ({"doors": [{"width": True}]}, "'doors.0.width' is True"),
        ({"count": 1.5}, "'count' is 1.5"),
        ({"mode": "slow"}, "'1' or 'fast'"),
        ({1: 2}, "string"),
    ],
)
def test_bad_parameters(values, message):
    with pytest.raises(sc.InputError, match=message):
        read_params(Settings, values)
