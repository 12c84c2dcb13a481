"""The crowd's picture: doors, labels, floors, and who is or was in a jam."""

import math

import numpy as np
import pytest
import shapely

import swarmcore as sc
from swarmcore.canvas import THEMES, Text
from swarmcore.model.painting.picture import paint_range
from swarmcore.render.drawing import draw
from swarmcore.render.layers import LETTERS, rgba
from swarmcore.render.replay import Replay
from swarmcore.render.text import Line

ROOM = shapely.box(0, 0, 10, 10).wkt
EXITS = [(0, 4, 0.5, 6), (9.5, 4, 10, 6), (9.5, 8, 10, 10), (8, 9.5, 10, 10), (8, 0, 10, 0.5)]


def painted(exit, name="out", **params):
    stages = {name: {"kind": "exit", "area": shapely.box(*exit).wkt}}
    params |= {"plan": ROOM, "stages": stages, "people": [{"count": 1}]}
    with sc.Simulation("crowd", seed=1, params=params) as sim:
        return sim.paint()


@pytest.mark.parametrize("name", ["emergency_exit_north", "WWMM", "выход"])
@pytest.mark.parametrize("exit", EXITS)
def test_the_name_of_an_exit_is_within_the_view(exit, name):
    canvas = painted(exit, name)
    (text,) = (layer for layer in canvas.layers if isinstance(layer, Text))
    half = np.array([Line(name, 100 * LETTERS).width / 100, 1]) * text.size / 2
    assert (text.point - half >= np.array(canvas.bounds[:2]) - 1e-9).all()
    assert (text.point + half <= np.array(canvas.bounds[2:]) + 1e-9).all()


@pytest.mark.parametrize("theme", THEMES.values(), ids=THEMES)
def test_a_closed_door_has_a_colour_of_its_own(theme):
    doors = {"side": {"area": shapely.box(5, 0, 5.2, 2).wkt, "open": False}}
    legends = painted(EXITS[0], doors=doors, lines={"middle": [(2, 2), (2, 4)]}).legends
    others = [color for legend in legends for color in legend.palette]
    (swatches,) = (legend for legend in legends if "closed door" in legend.names)
    others.remove(door := swatches.palette[swatches.names.index("closed door")])
    gaps = rgba(others, theme)[:, :3].astype(int) - rgba([door], theme)[:, :3]
    assert np.linalg.norm(gaps, axis=1).min() > 80


def two_floors(stair=None, group=None, **more):
    """A flight 5 m long, from x = 10 on the ground to x = 15 on the first floor."""
    ends = {"bottom": ("ground", 10), "top": ("first", 15)}
    ends = {end: {"floor": name, "line": [(x, 4), (x, 5.2)]} for end, (name, x) in ends.items()}
    upper = {"plan": shapely.box(15, 0, 25, 10).wkt, "elevation": 3}
    return {
        "floors": {"ground": {"plan": ROOM}, "first": upper},
        "stairs": {"north": ends | (stair or {})},
        "stages": {"out": {"kind": "exit", "floor": "ground", "area": shapely.box(*EXITS[0]).wkt}},
        "people": [{"floor": "first", "count": 30} | (group or {})],
        "dt": 0.1,
        **more,
    }


def people_in(canvas):
    """By id: the point and the colour of each marker."""
    (layer,) = (each for each in canvas.layers if getattr(each, "ids", None) is not None)
    colors = [layer.colors.palette[k] for k in layer.colors.index]
    return dict(zip(layer.ids.tolist(), zip(layer.points, colors, strict=True), strict=True))


def words_in(canvas):
    return [layer.text for layer in canvas.layers if isinstance(layer, Text)]


def legend_of(canvas):
    return {word for legend in canvas.legends for word in (legend.label, *legend.names)}


def test_people_and_their_range_are_on_their_flight_in_the_panel_of_its_storey():
    with sc.Simulation("crowd", seed=1, params=two_floors()) as sim:
        sim.run(until=8)
        canvas, table, sheet = sim.paint(), sim.world.people.table(), sim.world.sheet
        shown = np.array([people_in(canvas)[id][0] for id in table["id"]])
        shifts = [sheet.level(sheet.level(name).storey).shift for name in table["floor"]]
        assert shown == pytest.approx(np.c_[table["plan_x"], table["plan_y"]] + shifts, abs=1e-4)
        on_flight = np.flatnonzero(table["floor"] == "north")[0]
        paint_range(sim.world, int(table["id"][on_flight]), sight := sc.Canvas())
    ring = shapely.multipoints(sight.layers[-1].segments[:, 0]).convex_hull
    assert ring.contains(shapely.Point(shown[on_flight]))
    upstairs = np.count_nonzero(table["floor"] == "first")
    titles = {"ground, 0 m", "first, 3 m", f"{upstairs} people", f"{30 - upstairs} people"}
    assert titles < set(words_in(canvas))


def test_nothing_is_painted_beyond_the_panels():
    lines = {"middle": {"floor": "north", "line": [(12, 4), (12, 5.2)]}}
    with sc.Simulation("crowd", seed=1, params=two_floors(lines=lines)) as sim:
        sim.run(until=8)
        canvas = sim.paint()
    bottom = canvas.bounds[1]
    canvas.view()
    assert canvas.bounds[1] > bottom - 2  # flights lie 4 m below the floors on the sheet


@pytest.mark.parametrize(
    ("stair", "word"),
    [
        ({}, "stair"),
        ({"kind": "ramp"}, "ramp"),
        ({"kind": "escalator", "direction": "down"}, "escalator"),
        ({"open": False, "toggle_at": [5]}, "closed"),
    ],
)
def test_a_flight_shows_its_kind_and_is_no_door(stair, word):
    rooms = {"hall": {"floor": "ground", "area": ROOM}}
    with sc.Simulation("crowd", seed=1, params=two_floors(stair, rooms=rooms)) as sim:
        canvas = sim.paint()
    others = {"stair", "ramp", "escalator", "closed", "open door", "closed door"}
    assert legend_of(canvas) & others == {word}
    assert "hall" in words_in(canvas)


def test_only_those_who_have_started_and_creep_are_jammed():
    stages = {
        "out": {"kind": "exit", "area": shapely.box(0, 4.6, 0.5, 5.4).wkt},
        "desk": {"kind": "queue", "slots": [(8, 8)]},
    }
    journeys = {"leave": {"start": "out"}, "ask": {"start": "desk", "next": {"desk": "out"}}}
    groups = [
        {"positions": [(8, 2)], "journey": "leave", "start": 100},
        {"positions": [(8, 7)], "journey": "ask"},
        {"positions": [(9, 5)], "journey": "leave", "desired_speed": 0.1},
        {"count": 40, "area": shapely.box(0, 0, 4, 10).wkt, "journey": "leave"},
    ]
    params = {"plan": ROOM, "stages": stages, "journeys": journeys, "people": groups}
    with sc.Simulation("crowd", seed=1, params=params) as sim:
        sim.run(until=8)
        canvas, jams = sim.paint(), sim.world.jams.table()
    late, queuing, slow, *others = (color for _, (_, color) in sorted(people_in(canvas).items()))
    (legend,) = (each for each in canvas.legends if each.label == "people")
    colors = dict(zip(legend.names, legend.palette, strict=True))
    assert late == colors["not started"] not in [queuing, slow, *others]
    assert colors["jammed"] in set(others) - {queuing, slow}
    assert jams["plan_x"].max() < 4
    assert 50 < jams["person_seconds"].sum() <= 40 * 8
    assert isinstance(canvas.layers[-1], Text)  # so nobody covers the name of an exit


@pytest.mark.parametrize("stair", [{"toggle_at": [4, 6]}, {"toggle_at": [4]}], ids=["out", "stuck"])
@pytest.mark.parametrize("every", [10, 70])
def test_a_replay_shows_the_run_and_at_its_end_the_jams(tmp_path, stair, every):
    live = {}
    with sc.Simulation("crowd", seed=1, params=two_floors(stair, patience=3)) as sim:
        sim.record(tmp_path / "run", every=every)
        sim.subscribe(lambda sim: live.update({sim.steps: sim.paint()}), every=every)
        sim.run()
        last, jams = sim.paint(), sim.world.jams.table()
    replay = Replay(tmp_path / "run")
    assert draw(replay.paint(1), 200) == draw(live[every], 200)
    assert "people per m²" in legend_of(replay.paint(-2))
    assert draw(replay.paint(-1), 200) == draw(last, 200)
    assert replay.note is None
    assert "jams, person-seconds per m²" in legend_of(last) - {"people per m²"}
    worst = jams["person_seconds"].argmax()
    assert jams["floor"][worst] == "first"
    assert math.dist((jams["plan_x"][worst], jams["plan_y"][worst]), (15, 4.6)) < 2
    kept = sc.open_recording(tmp_path / "run").table("_picture")["name"].tolist()
    once = ["building.doors", "building.zones", "self.jams"]
    assert sorted(kept) == sorted([*once, "jams.final_map", "jams.final_map"])


def test_jams_survive_a_checkpoint(tmp_path):
    with sc.Simulation("crowd", seed=1, params=two_floors()) as sim:
        sim.run(until=7.5)
        sim.save(tmp_path / "half.ckpt")
        sim.run()
        sim.save(tmp_path / "end.ckpt")
        jams, image = sim.world.jams.table(), sc.picture(sim, 200)
    for name in "half.ckpt", "end.ckpt":
        with sc.load(tmp_path / name) as sim:
            sim.run()
            np.testing.assert_equal(sim.world.jams.table(), jams)
            assert sc.picture(sim, 200) == image


def test_a_recording_gives_places_in_the_drawing_and_any_storey_large(tmp_path):
    sc.run("crowd", seed=1, params=two_floors(), until=8, record=tmp_path / "run", record_every=40)
    table = sc.open_recording(tmp_path / "run").table("people", step=80)
    on_flight = table["floor"] == "north"
    assert on_flight.any()
    rise = (table["plan_x"][on_flight] - 10) * 3 / 5
    assert table["elevation"][on_flight] == pytest.approx(rise, abs=0.02)
    wide, high = sc.render_to(tmp_path / "run", tmp_path / "first.png", view="first")["size"]
    assert high < 0.6 * wide
    with pytest.raises(sc.InputError, match="first"):
        sc.render_to(tmp_path / "run", tmp_path / "first.png", view="frist")
    with pytest.raises(sc.InputError, match="names no views"):
        sc.render_to("crowd", tmp_path / "first.png", view="first")


def test_a_recording_of_few_columns_is_coloured_by_speed(tmp_path):
    columns = ["x", "y", "vx", "vy", "radius", "picture"]
    sc.run("crowd", seed=1, params=two_floors(), steps=2, record=tmp_path, record_columns=columns)
    replay = Replay(tmp_path)
    assert "first, 3 m" in words_in(replay.paint(-1))
    assert replay.note is None


def test_a_blocked_exit_is_marked_and_those_whom_it_traps_are_in_no_jam():
    with sc.Simulation("crowd", seed=1, params=two_floors(blocked_exits=["out"])) as sim:
        sim.run(until=3)
        assert legend_of(sim.paint()) & {"exit", "blocked exit"} == {"blocked exit"}
        assert not len(sim.world.jams.table()["floor"])
