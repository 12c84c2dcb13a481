"""DXF files: JuPedSim's layers, blocks, bad files, and the command."""

import json
import math
import sys
import tomllib

import ezdxf
import pytest
import shapely
from click.testing import CliRunner
from PIL import Image

import swarmcore as sc
from swarmcore.cli import main
from swarmcore_crowd.drawings import document, import_drawing, strokes


def box(space, layer, *bounds, **attributes):
    corners = shapely.box(*bounds).exterior.coords[:-1]
    return space.add_lwpolyline(corners, close=True, dxfattribs={"layer": layer, **attributes})


class Hall:
    """20 × 10 m, with an exit at each end and a start area."""

    def __init__(self, folder):
        self.doc, self.file, self.out = ezdxf.new(), folder / "hall.dxf", folder / "hall.toml"
        self.space = self.doc.modelspace()
        box(self.space, "JPS-WalkableArea", 0, 0, 20, 10)
        box(self.space, "jps-exits", 0, 4, 1, 6)
        box(self.space, "jps-exits", 19, 4, 20, 6)
        box(self.space, "jps-distributions", 2, 2, 6, 8)
        self.text = self.space.add_mtext("number=5", {"layer": "jps-parameters", "insert": (3, 5)})

    def save(self, **options):
        self.doc.saveas(self.file, **options)
        return self.file

    def read(self, **options):
        return import_drawing(self.save(), **options)

    def command(self, *options):
        arguments = ["crowd", "import", str(self.file), "--out", str(self.out), *options]
        return CliRunner().invoke(main, arguments, catch_exceptions=False)


@pytest.fixture
def hall(tmp_path):
    return Hall(tmp_path)


@pytest.mark.parametrize(
    ("name", "options", "area", "exits", "starts"),
    [
        ("gallery", {}, 685.5, 2, 4),
        ("ISO-Office", {}, 204.9, 2, 12),
        ("SiB2023_entrance_jupedsim", {"obstacles": "entranceGates"}, 62_975.5, 0, 0),
    ],
)
def test_jupedsims_drawings(shared_data, tmp_path, name, options, area, exits, starts):
    found = import_drawing(shared_data / "dxf" / f"{name}.dxf", tmp_path / "out.toml", **options)
    assert found.floor.area == pytest.approx(area, abs=0.06)
    assert (len(found.exits), len(found.start_areas)) == (exits, starts)
    assert sc.run(str(found.scenario), seed=1)["metrics"]["exited"] == found.summary()["people"]


@pytest.mark.parametrize(
    "lines",
    [
        [[(4, 5), (10, 8), (19.5, 5)]],
        [[(19.5, 5), (10, 8), (4, 5)]],
        [[(10, 8), (19.5, 5)], [(4, 5), (10, 8)]],
    ],
)
def test_people_follow_their_journey(hall, lines):
    hall.text.text = "number = 4\\Pradius=0,15\\Pv0=1.5"
    hall.space.add_circle((10, 8), 0.75, {"layer": "jps-waypoints"})
    for line in lines:
        hall.space.add_lwpolyline(line, dxfattribs={"layer": "jps-journeys"})
    assert hall.read(out=hall.out).warnings == []
    params = tomllib.loads(hall.out.read_text("utf-8"))["params"]
    assert params["stages"]["waypoint_1"] == {"kind": "waypoint", "at": [10, 8], "distance": 0.75}
    assert params["journeys"]["journey_1"] == {
        "start": "waypoint_1",
        "next": {"waypoint_1": "exit_2"},
    }
    assert (params["people"][0]["radius"], params["people"][0]["desired_speed"]) == (0.15, 1.5)
    assert sc.run(str(hall.out), seed=1)["metrics"]["exited_exit_2"] == 4


@pytest.mark.parametrize("text", ["number=-1", "number=2.5", "number=1e99", "radius=nan"])
def test_a_bad_parameter_is_refused(hall, text):
    hall.text.text = text
    with pytest.raises(sc.InputError, match=r"the text at \(3, 5\) gives"):
        hall.read()


def test_too_many_people_are_announced(hall):
    hall.text.text = "number=900"
    assert "will not run" in hall.read(out=hall.out).warnings[0]


def test_nested_blocks_land_where_they_are_drawn(hall):
    box(hall.doc.blocks.new("inner", base_point=(1, 1)), "0", 1, 1, 2, 1.5)
    outer = hall.doc.blocks.new("outer")
    outer.add_blockref("inner", (1, 0), {"rotation": 90}).grid((1, 2), (0, 2))
    box(outer, "furniture", 2, 2, 3, 3)
    placing = {"layer": "obstacles", "xscale": 2, "extrusion": (0, 0, -1)}
    hall.space.add_blockref("outer", (-15, 3), placing)
    holes = [shapely.Polygon(ring).bounds for ring in hall.read().floor.interiors]
    assert sorted(holes) == [(13, 3, 14, 4), (13, 5, 14, 6)]


def test_curves_and_hatches_have_their_areas(hall):
    layer = {"layer": "jps-obstacles"}
    hall.space.add_circle((-8, 2), 1, layer | {"extrusion": (0, 0, -1)})
    hall.space.add_ellipse((12, 2), (1.5, 0), 0.5, dxfattribs=layer)
    hall.space.add_lwpolyline([(7, 6, 1), (9, 6, 0)], "xyb", close=True, dxfattribs=layer)
    hatch = hall.space.add_hatch(dxfattribs=layer)
    for bounds in (11, 6, 13, 8), (11.7, 6.7, 12.3, 7.3):
        hatch.paths.add_polyline_path(shapely.box(*bounds).exterior.coords)
    for a, b in ((15, 1), (17, 1)), ((17, 1.003), (17, 3)), ((17, 3), (15, 1.002)):
        hall.space.add_line(a, b, layer)
    found = hall.read()
    taken = math.pi * (1 + 1.5 * 0.75 + 0.5) + 4 - 0.36 + 2
    assert (200 - found.floor.area, found.warnings) == (pytest.approx(taken, rel=0.002), [])
    assert "3 open lines" in hall.read(gap=0.001).warnings[0]


@pytest.mark.parametrize("hide", ["off", "freeze"])
def test_a_hidden_layer_is_read_only_by_name(hall, hide):
    getattr(hall.doc.layers.add("old-obstacles"), hide)()
    box(hall.space, "old-obstacles", 10, 1, 12, 3)
    found = hall.read()
    assert found.floor.area == 200
    assert "'old-obstacles' (1 entity, hidden)" in found.warnings[0]
    assert hall.read(obstacles="OLD-obstacles").floor.area == 196
    with pytest.raises(sc.InputError, match="no visible layer matches --obstacles 'old"):
        hall.read(obstacles="old*")


def test_a_sealed_part_is_named_and_gets_nobody(hall):
    box(hall.space, "jps-obstacles", 0, 7, 8, 7.2)
    box(hall.space, "jps-obstacles", 8, 7, 8.2, 9.7)
    (warning,) = hall.read(out=hall.out).warnings
    assert warning.startswith("Sealed") and "(4, 8.6)" in warning
    assert sc.run(str(hall.out), seed=1)["metrics"]["exited"] == 5


def test_a_header_in_millimetres_does_not_shrink_jupedsims_metres(hall):
    hall.doc.units = 4
    assert hall.read().floor.area == 200
    with pytest.raises(sc.InputError, match=r"too small.*--unit m \(20 × 10 m\)"):
        hall.read(unit="mm")


def test_the_command(hall):
    hall.save(fmt="bin")
    result = hall.command()
    assert result.exit_code == 0
    assert "20.0 × 10.0 m, with 200.0 m² of floor" in result.stdout
    with Image.open(hall.out.with_suffix(".png")) as picture:
        assert (30, 158, 80) in {colour for _, colour in picture.getcolors(100_000)}  # the exits
    hall.out.write_text("mine")
    result = hall.command()
    assert (result.exit_code, hall.out.read_text()) == (2, "mine")
    assert "--overwrite" in result.stderr
    summary = json.loads(hall.command("--overwrite", "--json").stdout)
    assert (summary["area"], len(summary["exits"]), summary["people"]) == (200, 2, 5)


def test_other_layers_are_listed_with_a_command(hall):
    hall.space.delete_all_entities()
    for layer in "x$0$A-WALL", "x$0$A-WALL", "Tür innen":
        box(hall.space, layer, 0, 0, 5, 5)
    hall.save()
    result = hall.command()
    assert result.exit_code == 2
    assert "2  x$0$A-WALL" in result.stderr
    assert "--walls A-WALL --doors 'Tür innen'" in result.stderr


def test_a_drawings_words_stay_text(hall):
    box(hall.space, "Wall", -1, -1, 21, 11)
    box(hall.space, "NAME", 0, 0, 5, 5)
    hall.space.add_text('Rm"\x1b[2J\\U+000Aworld=1', dxfattribs={"insert": (9, 9), "height": 9})
    hall.space.add_text('\x1b[2J"\u2028 Hall', dxfattribs={"insert": (9, 5), "height": 10})
    hall.file.write_bytes(hall.save().read_bytes().replace(b"\nNAME", b'\n"\x1b[2J\x07'))
    for options in (), ("--walls", "wall"), ("--walls", "none"):
        result = hall.command("--overwrite", *options)
        assert "\\x1b[2J" in result.output
        assert not {"\x1b", "\x07"} & set(result.output)
        assert tomllib.loads(hall.out.read_text("utf-8"))["world"] == "crowd"


@pytest.mark.parametrize(
    ("damage", "message"),
    [
        (lambda data: b"", "is empty"),
        (lambda data: bytes(range(256)) * 9, "not a DXF file"),
        (lambda data: b"AC1032" + data, "DWG"),
        (lambda data: data[: len(data) // 2], "damaged"),
        (lambda data: data.replace(b"\n19.0", b"\nx9.0"), "damaged"),
        (lambda data: data.replace(b"\n19.0", b"\nnan"), "not a number"),
        (lambda data: data.replace(b"\n19.0", b"\n1e300"), "not a number"),
    ],
)
def test_a_damaged_file_is_refused(hall, damage, message):
    hall.file.write_bytes(damage(hall.save().read_bytes()))
    with pytest.raises(sc.InputError, match=message):
        import_drawing(hall.file, hall.out)
    assert list(hall.file.parent.iterdir()) == [hall.file]


@pytest.mark.parametrize(
    ("depth", "copies", "message"),
    [(9, 10, "5,000,000 entities"), (5, 10, "limit is 100,000"), (40, 1, "32 deep")],
)
def test_too_many_blocks_are_refused(hall, depth, copies, message):
    box(hall.doc.blocks.new("0"), "0", 0, 0, 1, 1)
    for level in range(depth):
        block = hall.doc.blocks.new(str(level + 1))
        for _ in range(copies):
            block.add_blockref(str(level), (0, 0))
    hall.space.add_blockref(str(depth), (0, 0), {"layer": "jps-obstacles"})
    with pytest.raises(sc.InputError, match=message):
        hall.read()


def test_a_huge_array_and_a_block_within_itself_are_refused(hall):
    block = hall.doc.blocks.new("a")
    insert = hall.space.add_blockref("a", (0, 0)).grid((30_000, 30_000), (1, 1))
    with pytest.raises(sc.InputError, match="the limit"):
        hall.read()
    insert.grid((1, 1))
    block.add_blockref("a", (1, 1))
    with pytest.raises(sc.InputError, match="'a' contains itself"):
        hall.read()


@pytest.mark.parametrize(
    ("module", "limit"),
    [
        (document, "MAX_BYTES"),
        (document, "MAX_STORED"),
        (strokes, "MAX_POINTS"),
        (strokes, "MAX_CROSSINGS"),
    ],
)
def test_a_huge_file_is_refused(hall, monkeypatch, module, limit):
    for k in range(20):
        hall.space.add_line((k, 0), (20 - k, 10), {"layer": "jps-obstacles"})
    monkeypatch.setattr(module, limit, 20)
    with pytest.raises(sc.InputError, match="the limit"):
        hall.read()


def test_the_missing_extra_is_named(hall, monkeypatch):
    hall.save()
    monkeypatch.setitem(sys.modules, "ezdxf.filemanagement", None)
    with pytest.raises(sc.InputError, match=r"pip install '\.\[dxf\]'"):
        import_drawing(hall.file)


def test_a_drawing_is_a_plan_and_a_checkpoint_does_not_need_it(hall):
    box(hall.space, "jps-obstacles", 10, 1, 12, 3)
    hall.file = hall.file.with_suffix(".DXF")
    hall.save()
    hall.out.write_text(
        'world = "crowd"\n[params]\nplan = "hall.DXF"\npeople = [{ count = 3 }]\n'
        'stages.out = { kind = "exit", area = "POLYGON ((0 0, 1 0, 1 2, 0 2, 0 0))" }'
    )
    sc.run(str(hall.out), seed=1, steps=1, checkpoint=(saved := hall.out.with_suffix(".ckpt")))
    hall.file.unlink()
    with sc.load(saved) as sim:
        assert sim.world.space.plan.area == 196
    with pytest.raises(sc.InputError, match=r"hall\.DXF: it does not exist"):
        sc.run(str(hall.out))
