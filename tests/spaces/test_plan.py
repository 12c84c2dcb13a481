import os
from pathlib import Path

import pytest
import shapely
from hypothesis import given
from hypothesis import strategies as st

from swarmcore.kernel.errors import InputError
from swarmcore.spaces.continuous import floor_plan
from swarmcore.spaces.continuous.floor_plan import plan_text, read_plan

ROOM = "POLYGON ((0 0, 4 0, 4 2, 0 2, 0 0))"
WEST, EAST = "((0 0, 2 0, 2 2, 0 2, 0 0))", "((2 0, 4 0, 4 2, 2 2, 2 0))"


@pytest.mark.parametrize(
    "text",
    [
        ROOM,
        f"\ufeff\r\n\r\nSRID=25832;{ROOM.lower()}\r\n\r\n",
        f'"{ROOM}";',
        ROOM.replace(", ", ",\r\t").replace(" ", "\xa0"),
        f"SRID=1;POLYGON {WEST}\n\nPOLYGON EMPTY\nsrid=1; POLYGON {EAST}",
        f"MULTIPOLYGON ({WEST}, {EAST})",
        f"GEOMETRYCOLLECTION (GEOMETRYCOLLECTION (MULTIPOLYGON ({WEST})), POINT EMPTY, {ROOM})",
        "POLYGON Z ((0 0 1, 0 2 1, 4 2 1, 4 0 1, 0 0 1))",
        "POLYGON ZM ((0 0 1 NaN, 0 2 1 NaN, 4 2 1 NaN, 4 0 1 NaN, 0 0 1 NaN))",
        "POLYGON M ((0 0 1, 0 2 2, 4 2 3, 4 0 4, 0 0 5))",
        "POLYGON((0 0,0 0,4e0 0,4 2,4 2,0 2,0 0,0 0))",
    ],
)
def test_spellings_of_one_room(text):
    area = read_plan(text)
    assert area.equals(shapely.box(0, 0, 4, 2)) and area.geom_type == "Polygon"
    assert not area.has_z and not area.has_m
    assert plan_text(text, Path()) == text


def test_separate_rooms_stay_apart():
    assert len(read_plan(f"{ROOM}\nPOLYGON ((9 9, 9 8, 8 8, 9 9))").geoms) == 2


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("", "is empty"),
        ("POLYGON EMPTY", "is empty"),
        ("POLYGON ((0 0, 2 2, 2 0, 0 2, 0 0))", r"at \(1, 1\): self-intersection"),
        (f"POLYGON ({WEST[1:-1]}, (7 7, 8 7, 8 8, 7 7))", r"at \(7, 7\): hole lies outside"),
        ("POLYGON ((0 0, 4 0, NaN 2, 0 0))", r"\(nan, 2\) after \(4, 0\)"),
        ("POLYGON ((0 0, 4 0, 1e999 2, 0 0))", "finite"),
        ("POLYGON ((NaN 0, 4 0, 4 2, NaN 0))", "finite"),
        ("POLYGON ((0 0, 4 0, 4 2, 0 2))", "closed"),
        (f"{ROOM}\nLINESTRING (0 0, 1 1)", "has a LineString"),
        ("CURVEPOLYGON (CIRCULARSTRING (0 0, 2 0, 0 0))", "CURVEPOLYGON"),
        (f"{ROOM}\n\n{ROOM[:-1]}", "from line 3"),
        (f"{ROOM})", "not valid WKT"),
        (f"{ROOM}\0", "character"),
        pytest.param("GEOMETRYCOLLECTION (" * 100_000, "32 deep", id="deep"),
    ],
)
def test_bad_plans(text, message):
    with pytest.raises(InputError, match=message):
        read_plan(text)


@given(st.integers(0, len(ROOM)), st.integers(0, 4), st.text("() ,.-e019ZM\n\ud800", max_size=4))
def test_a_damaged_plan_is_read_or_refused(at, cut, patch):
    try:
        area = read_plan(ROOM[:at] + patch + ROOM[at + cut :])
    except InputError:
        return
    assert area.is_valid and area.area > 0


@pytest.mark.parametrize("name", ["room.wkt", "polygon (1).wkt", "empty", Path("room.wkt")])
def test_a_file_is_read_from_the_folder(tmp_path, name):
    (tmp_path / name).write_text(ROOM, encoding="utf-8-sig")
    assert plan_text(name, tmp_path) == ROOM


def test_a_geometry_keeps_its_map_coordinates():
    area = shapely.box(432109.1 / 3, 5712345.7 / 3, 5e5, 6e6)
    assert read_plan(plan_text(area, Path())).equals_exact(area, 0)


@pytest.mark.parametrize(
    ("value", "message"),
    [
        ("missing.wkt", "does not exist"),
        ("x" * 5000, "does not exist"),
        ("a\0b", "does not exist"),
        (".", "is a directory"),
        ("pipe", "not a regular file"),
        ("image.png", "not UTF-8"),
        ("big.wkt", r"big\.wkt: .* more than 100 characters"),
        ("POLYGON (0 0", "not valid WKT"),
        (None, "is None"),
    ],
    ids=lambda value: ascii(value)[:20],
)
def test_bad_files(tmp_path, monkeypatch, value, message):
    monkeypatch.setattr(floor_plan, "MAX_CHARACTERS", 100)
    (tmp_path / "image.png").write_bytes(b"\x89PNG\r\n")
    (tmp_path / "big.wkt").write_text(ROOM * 3)
    os.mkfifo(tmp_path / "pipe")
    with pytest.raises(InputError, match=message):
        plan_text(value, tmp_path)
