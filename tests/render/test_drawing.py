import math

import numpy as np
import pytest
import shapely
from PIL import ImageColor

import swarmcore as sc
from swarmcore.canvas import THEMES, Canvas, Colors, Image, Legend, Lines, Markers, Polygons, Text
from swarmcore.render import raster
from swarmcore.render.drawing import draw

RED, BLUE, WHITE = (255, 0, 0), (0, 0, 255), (255, 255, 255)
SOLID = Colors(("#ff0000",))


def pixels(*layers):
    """One pixel for each unit of a white world of 100 by 100, as `[x, y]`."""
    canvas = Canvas(bounds=(0, 0, 100, 100), border="#ffffff", layers=list(layers))
    return np.asarray(draw(canvas, (114, 114)))[7:-7, 7:-7][::-1].transpose(1, 0, 2).astype(int)


def area(found):
    return (255 - found[..., 1]).sum() / 255


def markers(points, size, shape="disc", heading=None, colors=SOLID):
    return Markers(np.array(points, np.float32).reshape(-1, 2), size, colors, shape, heading, None)


@pytest.mark.parametrize("chunk", [7, 100_000])
def test_triangles_fill_the_pixels_whose_centres_they_hold(chunk, monkeypatch):
    monkeypatch.setattr(raster, "CHUNK", chunk)
    corners = np.random.default_rng(1).uniform(-20, 60, (12, 3, 2))
    palette = np.array([(k + 1, 0, 0, 255) for k in range(12)], np.uint8)
    sheet = raster.Sheet(40, 30, np.array([0, 0, 0, 255], np.uint8))
    sheet.polygons(corners, palette, np.arange(12))
    expected, (y, x) = np.zeros((30, 40)), np.mgrid[:30, :40] + 0.5
    for k, triangle in enumerate(corners):
        expected[shapely.contains_xy(shapely.Polygon(triangle), x, y)] = k + 1
    assert (np.asarray(sheet.image(1))[..., 0] == expected).all()


@pytest.mark.parametrize(
    ("shape", "expected"),
    [
        ("disc", math.pi * 400),
        ("square", 1600),
        ("hexagon", 1.5 * math.sqrt(3) * 400),
        ("arrow", 0.75 * 0.35 * 1600),
        ("ring", math.pi * (400 - 18.5**2)),
    ],
)
def test_each_shape_has_its_area_and_smooth_edges(shape, expected):
    found = pixels(markers([50.3, 50.3], 40, shape))
    assert area(found) == pytest.approx(expected, rel=0.03)
    assert ((found[..., 1] > 20) & (found[..., 1] < 235)).any()


def test_y_is_upwards_and_an_arrow_points_along_its_heading():
    found = pixels(markers([30, 70], 40, "arrow", np.float32([math.pi / 2])))
    assert tuple(found[30, 84]) == tuple(found[40, 56]) == RED
    assert tuple(found[30, 53]) == tuple(found[40, 84]) == WHITE


def test_markers_have_their_own_sizes_and_colours_and_the_later_is_on_top():
    colors = Colors(("#ff0000", "#0000ff"), np.uint8([0, 1, 0]))
    found = pixels(markers([50, 50, 50, 50, 10, 10], np.float32([40, 10, 0]), colors=colors))
    assert (tuple(found[50, 50]), tuple(found[60, 50])) == (BLUE, RED)
    assert area(found[:20, :20]) == pytest.approx(math.pi, rel=0.2)


@pytest.mark.parametrize("shape", ["disc", "arrow", "ring"])
def test_markers_that_are_nowhere_or_far_away_are_left_out(shape):
    points = [np.nan, 5, 5, np.nan, np.inf, 5, 5, -np.inf, 1e30, 5, -500, 50]
    assert area(pixels(markers(points, 10, shape), markers([], 1, shape))) == 0


def test_translucent_shapes_add_up_but_leave_no_seam():
    half = Colors(("#ff000080",))
    square = np.float32([[(10, 10), (40, 10), (40, 40)], [(10, 10), (40, 40), (10, 40)]])
    found = pixels(Polygons(square, half), markers([70, 70, 75, 70], 20, colors=half))
    assert (found[10:40, 10:40] == (255, 127, 127)).all()
    assert (tuple(found[63, 70]), tuple(found[72, 70])) == ((255, 127, 127), (255, 63, 63))


def test_a_line_has_its_width_however_far_it_reaches():
    segments = np.float32([[(-1e6, 20), (1e6, 20)], [(50, 60), (50, 60)]])
    found = pixels(Lines(segments, SOLID, 4))
    assert (found[:, 18:22] == RED).all()
    assert area(found[:, :40]) == 400


def test_an_image_starts_at_the_bottom_left_and_may_be_smooth_or_clear():
    colors = Colors(("#ff0000", "#0000ff", "#00000000"), np.uint8([[0, 1], [2, 2]]))
    found = pixels(Image((-50, 0, 150, 100), colors, False))
    assert [tuple(found[at]) for at in ((49, 49), (50, 0), (50, 50))] == [RED, BLUE, WHITE]
    assert 100 < pixels(Image((0, 0, 100, 100), colors, True))[50, 10, 0] < 155


@pytest.mark.parametrize(("align", "middle"), [("left", 62), ("center", 50), ("right", 38)])
def test_text_is_aligned(align, middle):
    x, y = np.nonzero(pixels(Text((50, 30), "HH", "#ff0000", 20, align))[..., 1] < 128)
    assert (x.mean(), y.mean()) == pytest.approx((middle, 30), abs=2.5)


@pytest.mark.parametrize("theme", ["light", "dark"])
def test_the_caption_and_legends_have_room_of_their_own(theme):
    legends = [Legend("m²", ("#ff0000", "#00ff00"), 0, 1), Legend("", ("#0000ff",), names=("b",))]
    bare, full = draw(Canvas(), 300, theme), draw(Canvas(legends=legends), 300, theme, "time 3")
    assert bare.getcolors() == [(300 * 300, ImageColor.getrgb(THEMES[theme]["border"]))]
    assert len(full.crop((0, 0, 300, 22)).getcolors()) > 10
    below = {color for _, color in full.crop((0, 322, 300, full.height)).getcolors(9999)}
    assert {RED, BLUE, (0, 255, 0)} <= below


@pytest.mark.parametrize("size", [0, 10**5, 80.5, (100,), (100, 5), "big"])
def test_a_bad_size_is_refused(size):
    with pytest.raises(sc.InputError, match="from 64 to 4096"):
        draw(Canvas(), size)


def test_a_legend_has_no_minus_zero():
    def drawn(zero):
        return draw(Canvas(legends=[Legend("heat", ("#000000", "#ff0000"), low=zero, high=zero)]))

    assert drawn(-0.0) == drawn(0.0) != drawn(1.0)
