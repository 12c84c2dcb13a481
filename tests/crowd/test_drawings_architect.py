"""Architects' drawings: rooms are found, outer doors are exits, and windows never are."""

import math
import runpy
from pathlib import Path

import ezdxf
import numpy as np
import pytest
import shapely

import swarmcore as sc
from swarmcore_crowd.drawings import import_drawing

drawn = runpy.run_path(str(Path(__file__).with_name("drawn_buildings.py")))
Building, WALLS, LABELS = drawn["Building"], drawn["WALLS"], drawn["LABELS"]
OUTER_DOORS, INNER_DOORS, WINDOWS = drawn["OUTER_DOORS"], drawn["INNER_DOORS"], drawn["WINDOWS"]
APART = {"walls": "walls", "doors": "doors", "windows": "windows"}
SHARED = ("OPENINGS", "OPENINGS")
WAYS_TO_GIVE = [("doors",), ("windows",), ("doors", "windows")]


@pytest.fixture
def file(tmp_path):
    return tmp_path / "plan.dxf"


def check_whole(found, building):
    assert len(found.exits) == 2
    for door in OUTER_DOORS:
        assert any(area.contains(building.middle(door)) for area in found.exits.values())
    assert not any(found.floor.intersects(building.middle(window)) for window in WINDOWS)
    assert sorted(room.name for room in found.rooms) == sorted(LABELS)
    assert (len(found.doors), found.sealed, found.leaks) == (3, [], [])


def middles(marks):
    return [tuple(np.round(mark.area.centroid.coords[0], 1) + 0) for mark in marks]


@pytest.mark.parametrize(
    ("style", "placing"),
    [
        ({"walls": "lines", "doors": "block"}, {"unit": "mm", "mirror": True, "rotation": 33}),
        ({"walls": "sloppy", "doors": "leaf"}, {"unit": "in", "at": (450_000, 5_600_000)}),
        ({"walls": "single", "doors": "line", "windows": 1}, {"unit": "cm", "fmt": "bin"}),
        ({"walls": "wide", "doors": "bulge"}, {"unit": "ft", "rotation": 90}),
        ({"walls": "hatch", "doors": "mirrored"}, {"rotation": 200}),
        ({"walls": "no jambs", "doors": "ellipse", "thickness": 0.5}, {}),
        ({"doors": "spline", "cut": False}, {}),
        ({"doors": "box", "cut": False, "thickness": 0.1}, {"rotation": 239.5, "mirror": True}),
        ({"doors": "exploded"}, {}),
        ({"doors": "arc only", "walls": "single", "cut": False, "windows": 1}, {}),
    ],
)
def test_styles(file, style, placing):
    building = Building(**style)
    found = import_drawing(building.save(file, **placing), **APART)
    check_whole(found, building)
    assert found.warnings == []
    thickness = 0.04 if style.get("walls") == "single" else building.thickness
    office = dict(found.rooms)["Office"]
    assert office.area == pytest.approx((4 - thickness) * (5 - thickness), rel=0.01)
    assert [door.width for door in found.doors] == pytest.approx([0.9] * 3, abs=0.025)


def test_the_scenario_runs_far_from_the_origin(file):
    Building().save(file, "mm", at=(450_000, 5_600_000), rotation=20)
    found = import_drawing(file, file.with_suffix(".toml"), **APART, area_per_person=3)
    assert found.summary()["people"] == 29
    assert sc.run(str(found.scenario), seed=1)["metrics"]["exited"] == 29


@pytest.mark.parametrize("roles", WAYS_TO_GIVE)
@pytest.mark.parametrize(("doors", "lines"), [("swing", 3), ("block", 2), ("leaf", 1)])
def test_a_shared_layer_has_no_exit_by_a_window(file, roles, doors, lines):
    building = Building(doors=doors, windows=lines, layers=SHARED)
    found = import_drawing(building.save(file), walls="W*", **dict.fromkeys(roles, "open*"))
    check_whole(found, building)
    assert len(found.windows if lines == 3 else found.doubtful) == len(WINDOWS)
    assert any("may be a door or a window" in each for each in found.warnings) == (lines < 3)


@pytest.mark.parametrize("layers", [SHARED, ("DOORS", "WINDOWS")])
def test_a_casement_window_is_no_door(file, layers):
    building = Building(layers=layers)
    building.block.add_arc((5, 7), 1, 270, 360, dxfattribs={"layer": layers[1]})
    building.line([(5, 7), (5, 6)], layers[1])
    found = import_drawing(building.save(file), walls="walls", doors=layers[0], windows=layers[1])
    check_whole(found, building)


def test_glass_beside_a_door_is_not_part_of_it(file):
    building = Building(layers=SHARED, gaps=[((6.5, 0), (8, 0))])
    for y in -0.05, 0, 0.05:
        building.line([(6.5, y), (8, y)], "OPENINGS")
    found = import_drawing(building.save(file), walls="walls", doors="openings")
    check_whole(found, building)
    assert found.exits["exit_2"].bounds[::2] == pytest.approx((8, 9.8), abs=0.01)


@pytest.mark.parametrize("roles", WAYS_TO_GIVE)
def test_a_bay_window_is_no_door(file, roles):
    building = Building(layers=SHARED, gaps=[((9, 7), (11, 7))])
    for radius in 1, 1.05:
        building.block.add_arc((10, 7), radius, 0, 180, dxfattribs={"layer": "OPENINGS"})
    found = import_drawing(building.save(file), walls="walls", **dict.fromkeys(roles, "openings"))
    assert (len(found.exits), found.leaks) == (2, [])
    assert found.floor.bounds[3] < 8


def test_a_door_across_a_corridor(file):
    building = Building()
    building.add_door("swing", np.array([7, 0.15]), np.array([7, 1.85]))
    found = import_drawing(building.save(file), **APART)
    assert (7, 1) in middles(found.doors)
    assert len(found.rooms) == 5


def test_a_leak_is_named_and_shut_unless_it_is_called_a_door(file):
    Building(gaps=[((0, 4), (0, 5))]).save(file)
    found = import_drawing(file, **APART)
    assert (middles(found.leaks), len(found.exits), len(found.rooms)) == ([(0, 4.5)], 2, 4)
    assert "1 leak to the outside" in found.warnings[0]
    assert "(0, 4.5)" in found.warnings[0]
    assert import_drawing(file, **APART, gap=1.1).warnings == []
    assert len(import_drawing(file, **APART, door_at=[(0, 4.5)]).exits) == 3
    with pytest.raises(sc.InputError, match=r"at no opening; the nearest is at \(0, 4.5\)"):
        import_drawing(file, **APART, door_at=[(-2, 4.5)])


@pytest.mark.parametrize("walls", ["lines", "single"])
def test_a_missing_corner_is_a_leak(file, walls):
    outline = [(12, 6), (12, 0), (0, 0), (0, 7), (11, 7)]
    found = import_drawing(Building(walls, axes=[outline, *WALLS[1:]]).save(file), **APART)
    assert (middles(found.leaks), len(found.exits), len(found.rooms)) == ([(11.5, 6.5)], 2, 4)


@pytest.mark.parametrize("walls", ["lines", "single"])
def test_a_small_gap_is_closed(file, walls):
    building = Building(walls, gaps=[((0, 4), (0, 4.05)), ((8, 5), (8, 5.3))])
    check_whole(import_drawing(building.save(file), **APART), building)


def test_a_sealed_room_is_named_and_left_empty(file):
    Building(all_doors=OUTER_DOORS + INNER_DOORS[:2]).save(file)
    found = import_drawing(file, file.with_suffix(".toml"), **APART)
    assert [room.name for room in found.sealed] == ["Lab"]
    assert "'Lab' (18.2 m² at (10, 4.5))" in found.warnings[0]
    assert (
        sc.run(str(found.scenario), seed=1)["metrics"]["exited"] == found.summary()["people"] == 7
    )


def test_a_door_between_sealed_rooms_is_left_out(file):
    Building(all_doors=[*OUTER_DOORS, INNER_DOORS[0], ((8, 4), (8, 4.9))]).save(file)
    found = import_drawing(file, file.with_suffix(".toml"), **APART)
    assert (len(found.sealed), len(found.doors), len(found.warnings)) == (2, 1, 1)


def test_a_floor_with_no_way_out_is_refused(file):
    Building(all_doors=INNER_DOORS).save(file)
    with pytest.raises(sc.InputError, match="no door leads outside"):
        import_drawing(file, file.with_suffix(".toml"), **APART)
    assert sorted(each.suffix for each in file.parent.iterdir()) == [".dxf", ".png"]
    Building().save(file)
    found = import_drawing(file, file.with_suffix(".toml"), **APART)
    with pytest.raises(sc.InputError, match=r"plan\.png exists"):
        import_drawing(file, picture=found.picture, **APART)


@pytest.mark.parametrize("porch", ["columns", "fins", "edge", "frame"])
def test_what_stands_before_an_entrance_does_not_hide_it(file, porch):
    fins = [[(7, 0), (7, -1.5)], [(11, 0), (11, -1.5)]]
    building = Building(axes=WALLS + fins * (porch == "fins"))
    for x in (7, 11) if porch == "columns" else ():
        building.line(shapely.box(x - 0.2, -2.2, x + 0.2, -1.8).exterior.coords, "WALLS")
    if porch == "edge":
        building.line([(2, -0.1), (2, -2), (11, -2), (11, -0.1)], "WALLS")
    if porch == "frame":
        building.line(shapely.box(-3, -3, 15, 10).exterior.coords, "WALLS")
    check_whole(import_drawing(building.save(file), **APART), building)


def test_a_round_hall_with_columns(file):
    doc = ezdxf.new()
    space = doc.modelspace()
    for radius in 10, 10.3:
        for first, last in (3, 80), (100, 357):
            space.add_arc((0, 0), radius, first, last, dxfattribs={"layer": "Wand"})
        space.add_arc((0, 0), radius, 80, 100, dxfattribs={"layer": "Fenster"})
    hinge, width = (10 * math.cos(math.radians(3)), -0.523), 1.046
    space.add_arc(hinge, width, 90, 180, dxfattribs={"layer": "Türen"})
    doc.blocks.new("column").add_circle((0, 0), 0.25)
    space.add_blockref("column", (-4, -4), {"layer": "Wand"}).grid((3, 3), (4, 4))
    doc.saveas(file)
    found = import_drawing(file, walls="wand", doors="TÜREN", windows="fenster")
    assert (len(found.exits), found.warnings) == (1, [])
    assert found.exits["exit_1"].contains(shapely.Point(10.15, 0))
    ((_, hall),) = found.rooms
    assert len(hall.interiors) == 9
    assert hall.area == pytest.approx(math.pi * (100 - 9 * 0.25**2), rel=0.005)


def test_a_wrong_unit_is_refused_with_the_right_one(file):
    building = Building()
    building.save(file, "in")
    for units, given in (4, None), (1, "cm"), (1, "ft"), (6, "metres"):
        building.doc.units = units
        building.doc.saveas(file)
        with pytest.raises(sc.InputError, match=r"drawn in: --unit in \(12.2 × 7.2 m\)$"):
            import_drawing(file, **APART, unit=given)
    building.doc.units = 0
    building.doc.saveas(file)
    assert import_drawing(file, **APART).unit == "in"


@pytest.mark.parametrize("roles", WAYS_TO_GIVE)
def test_the_house(shared_data, tmp_path, roles):
    options = {"walls": "a-wall", "unit": "in", **dict.fromkeys(roles, "A-OPENING")}
    found = import_drawing(shared_data / "dxf/floorplan.dxf", tmp_path / "house.toml", **options)
    (front_door,) = found.exits.values()
    assert front_door.contains(shapely.Point(-247 * 0.0254, 42 * 0.0254))
    assert (len(found.windows), found.leaks) == (8, [])
    assert {"MASTER BEDROOM", "BEDROOM 2", "2 CAR GARAGE"} <= set(dict(found.rooms))
    metrics = sc.run(str(found.scenario), seed=1)["metrics"]
    assert metrics["exited"] == found.summary()["people"] > 10
