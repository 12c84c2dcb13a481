"""Drawings of several storeys, imported into one scenario."""

import runpy
import tomllib
from pathlib import Path

import ezdxf
import pytest
import shapely

import swarmcore as sc
from swarmcore_crowd.drawings import import_drawing

Building = runpy.run_path(str(Path(__file__).with_name("drawn_buildings.py")))["Building"]
LAYERS = {"walls": "walls", "doors": "doors", "windows": "windows", "stairs": "stairs"}
WELL = shapely.box(3, 0.1, 7, 1.1)
STAIR = """
[params.stairs.main]  # added by the user
bottom = { floor = "ground", line = [[3, 0.1], [3, 1.1]] }
top = { floor = "first", line = [[7, 0.1], [7, 1.1]] }
"""


@pytest.fixture
def file(tmp_path):
    building = Building()
    building.line(WELL.exterior.coords, "STAIRS")
    building.line([(2, 0.6), (6, 0.6)], "STAIRS")  # an arrow that begins on the floor
    return building.save(tmp_path / "plan.dxf")


def test_storeys_share_a_scenario_and_nobody_leaves_by_a_balcony(file):
    out = file.with_suffix(".toml")
    ground = import_drawing(file, out, floor="ground", **LAYERS)
    first = import_drawing(file, out, floor="first", elevation=2.5, **LAYERS)
    assert (first.stairs[0] ^ WELL).area < 0.001
    assert (list(ground.exits), first.exits) == (["ground_exit_1", "ground_exit_2"], {})
    assert "2 outer doors" in first.warnings[0] and first.sealed == []
    assert "Lab (first)" in dict(first.rooms)
    out.write_text(out.read_text("utf-8") + STAIR, "utf-8")
    people = ground.summary()["people"] + first.summary()["people"]
    assert sc.run(str(out), seed=1)["metrics"]["exited"] == people

    before = out.read_text("utf-8")
    with pytest.raises(sc.InputError, match="has a floor 'ground'"):
        import_drawing(file, out, floor="ground", **LAYERS)
    again = {"floor": "first", "elevation": 2.5, "overwrite": True, **LAYERS}
    import_drawing(file, out, **again)
    assert out.read_text("utf-8") == before
    import_drawing(file, out, door_at=[(0, 1)], **again)
    params = tomllib.loads(out.read_text("utf-8"))["params"]
    assert list(params["stages"]) == [*ground.exits, "first_exit_1"] and "main" in params["stairs"]


def test_a_storey_on_jupedsims_layers_needs_no_exit(tmp_path):
    doc = ezdxf.new()
    for layer, area in ("walkablearea", shapely.box(0, 0, 10, 5)), ("stairs", WELL):
        doc.modelspace().add_lwpolyline(area.exterior.coords, dxfattribs={"layer": layer})
    doc.saveas(file := tmp_path / "plan.dxf")
    found = import_drawing(file, tmp_path / "out.toml", stairs="stairs", floor="up", elevation=3)
    assert found.floor.area == pytest.approx(46)
    (group,) = tomllib.loads(found.scenario.read_text("utf-8"))["params"]["people"]
    assert (group["floor"], group["count"]) == ("up", 5)


@pytest.mark.parametrize(
    ("text", "options", "message"),
    [
        ("[params]\nplan = 'a.wkt'", {}, "has no floors"),
        ("[params", {"overwrite": True}, "cannot add a floor"),
        ("[params]\nfloors = { b = { plan = 'b.wkt' } }", {}, "cannot add floor 'a'"),
        ("[params.floors.a]", {"overwrite": True}, "lacks the comments"),
        ("", {"floor": "../a"}, "the floor is called"),
        ("", {"floor": None, "elevation": 3}, "Give --floor"),
        ("", {"elevation": float("nan")}, "the elevation is nan"),
    ],
)
def test_a_scenario_that_cannot_take_the_floor_is_kept(file, text, options, message):
    (out := file.with_suffix(".toml")).write_text(text)
    with pytest.raises(sc.InputError, match=message):
        import_drawing(file, out, **LAYERS | {"floor": "a"} | options)
    assert out.read_text() == text and not list(out.parent.glob("*.png"))
