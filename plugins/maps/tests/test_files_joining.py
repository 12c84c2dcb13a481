"""Lines become a network."""

import itertools

import geopandas as gpd
import networkx as nx
import numpy as np
import pyproj
import pytest
import shapely
from hypothesis import given, settings
from hypothesis import strategies as st

import swarmcore as sc
import swarmcore_maps as maps
from swarmcore_maps.files import joining
from swarmcore_maps.files.pieces import pieces_of

quick = settings(max_examples=100, derandomize=True, deadline=None, database=None)
ACROSS, UP = [(0, 5), (10, 5)], [(5, 0), (5, 10)]


def read(lines, options=None, **columns):
    frame = gpd.GeoDataFrame(columns, geometry=[shapely.LineString(each) for each in lines])
    return maps.read_roads(frame, crs="local", **options or {})


def edges_of(roads):
    """The first and the last point of each edge."""
    ends = roads.ends[roads.road]
    ends[roads.is_reversed] = ends[roads.is_reversed, ::-1]
    return [tuple(map(tuple, each)) for each in roads.nodes[ends].tolist()]


def lines_of(roads):
    return [shapely.LineString(roads.points[a:b]) for a, b in itertools.pairwise(roads.offsets)]


def count_pieces(roads):
    return len(pieces_of(roads).pieces)


corners = st.tuples(st.integers(0, 6), st.integers(0, 6))
scribbles = st.lists(
    st.lists(corners, min_size=2, max_size=11).filter(lambda line: len(set(line)) > 1),
    min_size=1,
    max_size=6,
)


@quick
@given(scribbles, st.sampled_from([0, 0.1]), st.sampled_from([0, 0.3]))
def test_scribbles_join_as_shapely_unites_them(scribble, tolerance, angle):
    turn = 1000 * np.array([[np.cos(angle), np.sin(angle)], [-np.sin(angle), np.cos(angle)]])
    roads = maps.read_roads([np.array(each) @ turn + 5e6 for each in scribble], tolerance=tolerance)
    drawn = [shapely.LineString(each) for each in scribble]
    straights = {  # the shortest steps between whole points, which overlap wholly or not at all
        frozenset((tuple(p), tuple(q)))
        for line in scribble
        for a, b in itertools.pairwise(line)
        for p, q in itertools.pairwise(np.linspace(a, b, np.gcd(*np.subtract(b, a)) + 1).round())
    }
    assert roads.lengths.sum() == pytest.approx(
        1000 * sum(np.hypot(*np.subtract(*s)) for s in straights)
    )
    assert count_pieces(roads) == len(
        shapely.get_parts(shapely.union_all(shapely.buffer(drawn, 1e-5)))
    )
    lines = lines_of(roads)
    assert np.allclose(roads.lengths, shapely.length(lines))
    assert np.array_equal(roads.points[roads.offsets[:-1]], roads.nodes[roads.ends[:, 0]])
    assert np.array_equal(roads.points[roads.offsets[1:] - 1], roads.nodes[roads.ends[:, 1]])
    assert shapely.MultiLineString(lines).is_simple or (roads.ends[:, 0] == roads.ends[:, 1]).any()
    assert len(np.unique(roads.nodes.round(3), axis=0)) == len(roads.nodes)


@quick
@given(
    st.floats(-180, 180),
    st.floats(-89, 89),
    st.lists(st.floats(-0.05, 0.05), min_size=1, max_size=5),
    st.sampled_from([4326, 3857]),
)
def test_lengths_are_those_of_pyproj(longitude, latitude, bends, crs):
    x = (longitude + np.array([0, *bends]) + 180) % 360 - 180
    y = latitude + 0.01 * np.arange(len(x))
    line = gpd.GeoSeries([shapely.LineString(np.column_stack([x, y]))], crs=4326).to_crs(crs)
    roads = maps.read_roads(line)
    expected = pyproj.Geod(ellps="WGS84").line_length(x, y)
    assert roads.lengths.sum() == pytest.approx(expected, rel=1e-9)
    assert lines_of(roads)[0].length == pytest.approx(expected, rel=0.005)


@pytest.mark.parametrize(
    ("other", "pieces", "count"),
    [
        ([(10.05, 5), (20, 5)], 1, 2),
        ([(10.2, 5), (20, 5)], 2, 2),
        ([(5, 5.05), (5, 9)], 1, 3),  # stops short
        ([(5, 4.95), (5, 9)], 1, 3),  # goes a little too far
        ([(5, 5.2), (5, 9)], 2, 2),
        ([(2, 5), (7, 5)], 1, 3),
        ([(3, 3), (3, 3)], 1, 1),
    ],
)
@pytest.mark.parametrize("join_crossings", [True, False])
def test_ends_join_within_the_tolerance(other, pieces, count, join_crossings):
    roads = maps.read_roads([ACROSS, other], join_crossings=join_crossings)
    assert (count_pieces(roads), len(roads.lengths)) == (pieces, count)


@pytest.mark.parametrize(
    ("columns", "pieces"),
    [
        ({}, 1),
        ({"bridge": ["viaduct", None]}, 2),
        ({"BRIDGE": ["F", "T"]}, 2),
        ({"bridge": ["no", None], "layer": ["0", None]}, 1),
        ({"bridge": [True, True]}, 1),
        ({"tunnel": [0, 1]}, 2),
        ({"layer": [np.nan, -1]}, 2),
        ({"layer": ["roads", "paths"]}, 1),
        ({"level": ["1", "2"]}, 2),
    ],
)
def test_crossings_join_on_one_level(columns, pieces):
    assert count_pieces(read([ACROSS, UP], **columns)) == pieces


def test_what_joins_across_levels():
    assert count_pieces(read([ACROSS, UP], {"join_crossings": False})) == 2
    shared = [[(0, 5), (5, 5), (10, 5)], [(5, 0), (5, 5), (5, 10)]]
    assert count_pieces(read(shared, {"join_crossings": False}, bridge=[1, 0])) == 1
    halves = [[(5, 0), (5, 5)], [(5, 5), (5, 10)]]
    assert count_pieces(read([ACROSS, *halves], bridge=[1, 0, 0])) == 2
    assert count_pieces(read([ACROSS, halves[0]], bridge=[0, 1])) == 1


def test_many_short_lines_keep_their_length():
    roads = maps.read_roads([[(k / 25, 0), ((k + 1) / 25, 0)] for k in range(500)])
    assert count_pieces(roads) == 1
    assert roads.lengths.sum() == pytest.approx(20, abs=0.3)


def test_pieces_keep_attributes_and_directions():
    roads = read([ACROSS, UP], name=["a", "b"], OneWay=["yes", "-1"], id=[7, 8], id_given=[1, 2])
    centre = (5, 5)
    assert edges_of(roads) == [
        ((0, 5), centre),
        (centre, (10, 5)),
        (centre, (5, 0)),
        ((5, 10), centre),
    ]
    assert roads.columns["name"].tolist() == ["a", "a", "b", "b"]
    assert roads.columns["id_given_given"].tolist() == [7, 7, 8, 8]
    assert "no way from, 4 nodes" in roads.notes[0]


@pytest.mark.parametrize("oneway", ["yes", "no"])
def test_opposite_copies_become_one_road(oneway):
    back = [(10, 5), (4, 5), (0, 5)]
    roads = read([ACROSS, back, ACROSS], oneway=[oneway] * 3, name=["east", "west", "again"])
    assert roads.lengths.tolist() == [10]
    assert edges_of(roads) == [((0, 5), (10, 5)), ((10, 5), (0, 5))]
    assert roads.columns["name"].tolist() == ["east", "west"]
    assert roads.notes == ("10 m of road are drawn again, and count once",)


def test_directions_can_be_ignored_later():
    roads = maps.read_roads(read([ACROSS, UP], oneway=["yes", "-1"], n=[1, 2]), oneway=False)
    assert edges_of(roads) == edges_of(read([ACROSS, UP]))
    assert (roads.columns["n"].tolist(), roads.notes) == ([1] * 4 + [2] * 4, ())


def test_spellings_of_directions():
    words = {
        1: ["Yes", True, 1.0, "F", "FT"],
        -1: [-1, "T", "tf"],
        0: ["B", None, "", ["no", "yes"]],
    }
    ways, values = zip(*((way, each) for way in words for each in words[way]), strict=True)
    roads = read([[(0, k), (9, k)] for k in range(len(ways))], {"oneway": "dir"}, dir=values)
    assert np.bincount(roads.road, 1 - 2 * roads.is_reversed).tolist() == list(ways)
    with pytest.raises(sc.InputError, match=r"'sometimes', which is no direction.*oneway=False"):
        read([UP], oneway=["sometimes"])
    assert len(read([UP], {"oneway": False}, oneway=["sometimes"]).road) == 2
    assert len(read([UP], oneway=[None], junction=["roundabout"]).road) == 1


@pytest.mark.parametrize(
    ("options", "columns", "kph"),
    [
        ({}, {}, 50),
        ({"speed": 10}, {"maxspeed": ["30"]}, 36),
        ({"speed": 20, "speed_unit": "km/h"}, {}, 20),
        ({}, {"maxspeed": ["30 mph"]}, 48.28032),
        ({}, {"maxspeed": [["30", "50", "none"]]}, 40),
        ({}, {"maxspeed": ["['30', '60']"]}, 45),
        ({}, {"maxspeed": ["none"]}, 50),
        ({}, {"maxspeed": [0]}, 50),
        ({}, {"maxspeed": [30], "speed_kph": [np.nan]}, 30),
        ({}, {"maxspeed": [30], "speed_kph": [20]}, 20),
        ({}, {"speed": [30]}, 50),
        ({"speed": "speed", "speed_unit": "m/s"}, {"speed": [10]}, 36),
        ({"speed": "limit_mph"}, {"limit_mph": [10]}, 16.09344),
    ],
)
def test_speeds(options, columns, kph):
    assert read([UP], options, **columns).speed * 3.6 == pytest.approx([kph, kph])


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"speed": "speed"}, "does not say its unit"),
        ({"speed": "sped"}, "unknown column"),
        ({"speed": 0}, "above 0"),
        ({"speed": 1, "speed_unit": "fast"}, "give one of"),
        ({"tolerance": -1}, "from 0 up"),
        ({"tolerance": 50}, "no line longer than the tolerance"),
        ({"join_crossings": "no"}, "true or false"),
    ],
)
def test_bad_options(options, message):
    with pytest.raises(sc.InputError, match=message):
        read([UP], options, speed=[30])


def test_too_many_crossings_are_refused(monkeypatch):
    monkeypatch.setattr(joining, "MOST_CROSSINGS", 0)
    with pytest.raises(sc.InputError, match="join_crossings=False"):
        maps.read_roads([ACROSS, UP])


def test_odd_shapes():
    wkt = [
        "MULTILINESTRING Z ((0 0 1, 3 0 9), EMPTY, (3 0 9, 3 0 9, 3 4 2))",
        "LINEARRING (3 4, 3 8, 6 8, 3 4)",
        "GEOMETRYCOLLECTION (POINT (1 1), LINESTRING (0 0, -2 0))",
        "POLYGON ((0 0, 1 0, 1 1, 0 0))",
        None,
    ]
    roads = maps.read_roads(shapely.from_wkt(wkt))
    assert roads.lengths.tolist() == [3, 4, 12, 2]
    assert roads.notes == (
        "left out what is no line: 1 empty or unreadable shape, 1 point, 1 polygon",
    )
    assert roads.crs is None
    assert maps.read_roads(roads) is roads
    assert maps.read_roads(UP).lengths.tolist() == [10]


def test_pieces_that_are_cut_off():
    found = pieces_of(maps.read_roads([[(4, 8), (4, 10)], ACROSS, [(30, 5), (25, 5)]]))
    assert found.pieces[1:] == ((5, (25, 5), 15), (2, (4, 8), 3))
    assert found.piece_of_node.tolist() == [2, 2, 0, 0, 1, 1]
    assert found.main_nodes.tolist() == [False, False, True, True, False, False]
    assert found.summary.startswith("2 pieces of road, 7 m of 17 m, cut off")
    assert pieces_of(maps.read_roads([ACROSS, UP])).summary == ""


@pytest.mark.parametrize("as_parameter", [False, True])
def test_a_graph_keeps_its_topology(as_parameter):
    graph = nx.MultiDiGraph(crs="epsg:32633")
    places = {90: (0, 0), 12: (100, 0), "c": (50, -50), "d": (50, 50), "e": (100, 0), "f": (7, 7)}
    for label, (x, y) in places.items():
        graph.add_node(label, x=500_000 + x, y=5_000_000 + y)

    def line(*points):
        return shapely.LineString(np.add(points, (500_000, 5_000_000)))

    graph.add_edge(90, 12, maxspeed=["30", "50"], osmid=[1, 2], length=99)
    graph.add_edge(12, 90, maxspeed="20", osmid=3)
    graph.add_edge(90, 12, geometry=line((100, 0), (100, 30), (0, 30), (0, 0)))
    loop = line((100, 0), (130, 0), (130, 40), (100, 0))
    graph.add_edge(12, 12, geometry=loop)
    graph.add_edge(12, 12, geometry=loop.reverse())
    graph.add_edges_from([("c", "d"), (12, "e")])
    roads = maps.read_roads(maps.RoadFile.of(graph) if as_parameter else graph)
    assert roads.node_labels.tolist() == [90, 12, "c", "d", "e"]
    assert roads.ends.tolist() == [[0, 1], [0, 1], [1, 1], [1, 4], [2, 3]]
    assert roads.lengths == pytest.approx([100, 160, 120, 1e-6, 100])
    assert roads.road.tolist() == [0, 0, 1, 2, 2, 3, 4]
    assert roads.speed[:3] * 3.6 == pytest.approx([40, 20, 50])
    assert roads.columns["osmid"].tolist()[:3] == [[1, 2], 3, None]
    assert roads.columns["length_given"][0] == 99
    assert len(maps.read_roads(graph, oneway=False).road) == 10
    assert len(maps.read_roads(nx.Graph(graph.subgraph("cd"))).road) == 2
