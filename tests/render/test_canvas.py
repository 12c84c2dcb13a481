import numpy as np
import pytest
import shapely

import swarmcore as sc
from swarmcore.canvas import COLORMAPS, PALETTE, ROLES, THEMES, Canvas
from swarmcore.canvas.geometry import angles

TWO = [(0, 0), (1, 1)]
SQUARE = [(0, 0), (4, 0), (4, 4), (0, 4)]


def colors_of(layer):
    return np.array(layer.colors.palette)[layer.colors.index].tolist()


def area_of(layer):
    return shapely.area(shapely.polygons(layer.triangles)).sum()


def luminance(color):
    return (np.frombuffer(bytes.fromhex(color[1:]), np.uint8) / 255) ** 2.2 @ (0.21, 0.72, 0.07)


@pytest.mark.parametrize("theme", THEMES)
def test_the_palette_shows_on_the_floor(theme):
    assert set(THEMES[theme]) == set(ROLES)
    for color in PALETTE:
        low, high = sorted([luminance(color), luminance(THEMES[theme]["floor"])])
        assert (high + 0.05) / (low + 0.05) > 1.9


def test_what_is_not_finite_is_left_out():
    canvas = Canvas()
    points = [(np.nan, 0), (1, 2), (0, np.inf), (3, 3)]
    canvas.markers(points, [1, 2, 3, np.nan], ["red", "ink", "red", "red"], ids=[5, 6, 7, 8])
    canvas.lines([(0, 0), (1, 1), (np.nan, 2), (3, 3)])
    canvas.polygons([(0, 0), (1, np.nan), (1, 1)])
    canvas.text((np.nan, 0), "gone")
    canvas.markers([], color=[])
    markers, lines = canvas.layers
    assert (markers.ids.tolist(), markers.size.tolist(), colors_of(markers)) == ([6], [2], ["ink"])
    assert lines.segments.tolist() == [[[0, 0], [1, 1]]]


@pytest.mark.parametrize("name", COLORMAPS)
def test_numbers_span_the_colormap(name):
    canvas = Canvas()
    values = [-np.inf, 2, 6, np.nan]
    canvas.markers(SQUARE, color=values, colormap=name, label="mass")
    (legend,) = canvas.legends
    first, last = legend.palette[0], legend.palette[-1]
    assert colors_of(canvas.layers[0]) == [first, first, last, "faint"]
    assert (legend.low, legend.high, first) == (2, 6, COLORMAPS[name][0])


def test_categories_share_a_legend():
    canvas = Canvas()
    canvas.markers(TWO, color=["wolf", "hare"])
    canvas.markers(TWO, color=[True, False], categories={"well": "good", "ill": "#F00"})
    assert [colors_of(layer) for layer in canvas.layers] == [[*PALETTE[1::-1]], ["#ff0000", "good"]]
    assert [legend.names for legend in canvas.legends] == [("hare", "wolf", "well", "ill")]


def test_many_colours_are_rounded_to_a_palette():
    canvas, rgb = Canvas(), np.random.default_rng(1).integers(0, 256, (999, 3), np.uint8)
    canvas.markers(np.zeros((999, 2)), color=["#" + row.tobytes().hex() for row in rgb])
    found = np.array([[*bytes.fromhex(color[1:])] for color in colors_of(canvas.layers[0])])
    assert np.abs(found - rgb).max() < 40


def test_polygons_keep_holes_and_their_own_colours():
    canvas, holed = Canvas(), shapely.Polygon(SQUARE, [[(1, 1), (2, 1), (2, 2), (1, 2)]])
    canvas.polygons([holed, [(5, 0), (7, 2), (7, 0), (5, 2)]], ["good", "bad"], outline="ink")
    fill, outline = canvas.layers
    assert area_of(fill) == 15 + 2
    assert colors_of(fill) == ["good"] * 8 + ["bad"] * 2
    assert len(outline.segments) == 8 + 6


def test_a_heatmap_is_indexed_by_x_and_y():
    canvas = Canvas()
    canvas.heatmap([[0, 0], [0, 0], [1, 0]])
    assert canvas.layers[0].bounds == (0, 0, 3, 2)
    assert np.argwhere(canvas.layers[0].colors.index).tolist() == [[0, 2]]


@pytest.mark.parametrize("view", [True, False])
def test_map_coordinates_keep_their_centimetres(view):
    canvas, point = Canvas(), (500_000.01, 6_000_000.02)
    if view:
        canvas.view((500_000, 6_000_000, 500_050, 6_000_050))
    canvas.once("dot", lambda part: part.markers(point))
    canvas.lines([point, point])
    for at in canvas.layers[0].points[0], canvas.layers[1].segments[0, 0]:
        assert at.astype(float) + canvas.origin == pytest.approx(point, abs=1e-4)


def test_only_unchanged_layers_are_reused():
    points, first = np.zeros((5000, 2), np.float32), Canvas()
    first.markers(points)
    first.polygons(SQUARE)
    first.cache.next_frame()
    points[1, 0] = 1
    second = Canvas(cache=first.cache)
    second.markers(points)
    second.polygons(SQUARE)
    assert [a is b for a, b in zip(first.layers, second.layers, strict=True)] == [False, True]
    assert not first.layers[0].points.any()


def test_angles_match_arctan2():
    x, y = np.random.default_rng(1).normal(size=(2, 40_000))
    x[:5], y[:5] = (0, 1, -1, 0, 0), (0, 0, 0, 1, -1)
    assert np.abs(np.exp(1j * angles(x, y)) - np.exp(1j * np.arctan2(y, x))).max() < 1e-3


@pytest.mark.parametrize(
    ("method", "args", "options", "words"),
    [
        ("view", [(0, 0, 0, 1)], {}, "bounds"),
        ("markers", [[(1, 2, 3)]], {}, "shape"),
        ("markers", [[(1, 2), (3,)]], {}, "equal length"),
        ("markers", [TWO, -1], {}, "size"),
        ("markers", [TWO, 1, "reddish"], {}, "not a colour"),
        ("markers", [TWO, 1, [1, 2, 3]], {}, "colours"),
        ("markers", [TWO], {"shape": "star"}, "star"),
        ("markers", [TWO], {"ids": [1]}, "ids"),
        ("markers", [TWO], {"heading": [1, 2, 3]}, "heading"),
        ("markers", [TWO], {"colour": "red"}, "colour"),
        ("markers", [TWO, 1, [0, 2]], {"categories": ["a", "b"]}, "from 0 to 1"),
        ("markers", [TWO, 1, [0, 2]], {"range": (1, 1)}, "range"),
        ("lines", [TWO, "ink", 0], {}, "width"),
        ("polygons", [TWO], {}, "three or more"),
        ("polygons", [shapely.Point(0, 0)], {}, "no area"),
        ("heatmap", [[1, 2]], {}, "table"),
        ("heatmap", [TWO], {"colormap": "jet"}, "jet"),
        ("text", [(0, 0), "a"], {"align": "top"}, "top"),
        ("legend", ["a"], {}, "one of them"),
    ],
)
def test_bad_input_is_refused(method, args, options, words):
    canvas = Canvas()
    with pytest.raises(sc.InputError, match=words):
        getattr(canvas, method)(*args, **options)
    assert not canvas.layers
