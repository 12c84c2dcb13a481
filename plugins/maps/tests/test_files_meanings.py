"""What columns and cells mean: tags, gaps, units, and roads that were saved."""

import json

import geopandas as gpd
import numpy as np
import pyogrio
import pytest
import rasterio
import shapely

import swarmcore as sc
import swarmcore_maps as maps

NODES = {1: (0, 1), 2: (2, 1), 3: (1, 0), 4: (1, 2), 5: (3, 0), 6: (3, 2)}
WAYS = [
    ((1, 2), {"highway": "primary", "oneway": "-1", "maxspeed": "20 mph", "ref": 'a "b", c'}),
    ((3, 4), {"highway": "motorway", "bridge": "yes", "layer": "1", "maxspeed:hgv": "36 km/h"}),
    ((2, 5, 6, 2), {"highway": "primary", "junction": "roundabout"}),
    ((2, 4), {"highway": "path", "oneway": "sometimes"}),
    ((1, 3), {"waterway": "river"}),
    ((1, 4), {"highway": "proposed"}),
]


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    return tmp_path


@pytest.fixture
def osm(folder):
    """With ids that descend, as an editor writes them."""
    text = "<?xml version='1.0' encoding='UTF-8'?>\n<osm version='0.6'>"
    for node, (x, y) in NODES.items():
        text += f"<node id='{-node}' lon='{15 + x / 1000}' lat='{50 + y / 1000}'/>"
    for way, (nodes, tags) in enumerate(WAYS, 1):
        text += f"<way id='{way}'>" + "".join(f"<nd ref='{-node}'/>" for node in nodes)
        text += "".join(f"<tag k='{k}' v='{v}'/>" for k, v in tags.items()) + "</way>"
    (folder / "a.osm").write_text(text + "</osm>")
    return "a.osm"


def frame(lines, **columns):
    return gpd.GeoDataFrame(columns, geometry=list(map(shapely.LineString, lines)))


@pytest.mark.parametrize("form", ["osm", "HSTORE", "JSON"])
def test_openstreetmap_tags(form, osm):
    source = osm
    if form != "osm":
        lines = pyogrio.read_dataframe(
            osm, layer="lines", TAGS_FORMAT=form, USE_CUSTOM_INDEXING="NO"
        )
        lines.to_file(source := "a.gpkg")
    roads = maps.read_roads(maps.RoadFile.of(source))
    assert roads.road.tolist() == [0, 1, 2, 3, 3]
    assert roads.is_reversed.tolist() == [True, False, False, False, True]
    assert roads.columns["bridge"].tolist() == [None, "yes", None, None, None]
    assert (roads.speed[0], roads.columns["ref"][0]) == (20 * 0.44704, 'a "b", c')
    for words in "left out 2 lines", "'sometimes'", "1 crossing unjoined":
        assert words in "".join(roads.notes)
    assert maps.read_roads(source, speed="maxspeed:hgv").speed[1] == pytest.approx(10)


def test_lines_of_which_none_is_a_road_stay_and_cut_tags_are_noted():
    tags = ('"oneway"=>"yes","name"=>"' + "x" * 300)[:254]
    rails = maps.read_roads(
        frame([[(0, 0), (9, 0)]], highway=[None], other_tags=[tags]), crs="local"
    )
    assert len(rails.road) == 1
    assert "cut short" in rails.notes[0]


def test_a_roundabout_needs_no_column_oneway():
    lines = frame(
        [[(0, 0), (9, 0), (9, 9), (0, 0)], [(0, 0), (-9, 0)]], junction=["roundabout", ""]
    )
    assert maps.read_roads(lines, crs="local").road.tolist() == [0, 1, 1]
    assert maps.read_roads(lines, crs="local", oneway=False).road.tolist() == [0, 0, 1, 1]


@pytest.mark.parametrize("name", ["a.gpkg", "a.geojson", "a.parquet", None])
def test_a_gap_among_booleans_is_false(name):
    flags = gpd.pd.array([True, None, False], "boolean")
    boxes = gpd.GeoSeries([shapely.box(15, y, 15.1, y + 0.1) for y in (50, 51, 52)], crs=4326)
    for read, shapes in (maps.read_regions, boxes), (maps.read_roads, boxes.boundary):
        table = gpd.GeoDataFrame({"lit": flags, "oneway": [1, 1, 1]}, geometry=shapes)
        if name is not None:
            (table.to_parquet if name == "a.parquet" else table.to_file)(name)
        layer = read(name or table)
        assert layer.columns["lit"].dtype == bool
        assert layer.columns["lit"].tolist() == [True, False, False]
        assert "a gap counts as false in 'lit'" in layer.notes


def edges_of(roads):
    ends = roads.ends[roads.road]
    ends = np.where(roads.is_reversed[:, None], ends[:, ::-1], ends)
    parts = ends, roads.nodes, roads.road, roads.lengths, roads.speed, roads.columns["bridge"]
    return [each.tolist() for each in parts]


def test_saved_roads_read_back_as_the_same_network(osm):
    lines = [[(0, 5), (9, 5)], [(5, 0), (5, 9)], [(5, 0), (5, 9)], [(9, 5), (9, 9), (5, 9), (9, 5)]]
    drawn = frame(lines, bridge=[False, False, True, False], oneway=[-1, 0, 0, 0])
    for roads in (
        maps.read_roads(osm),
        maps.read_roads(drawn, crs="local", join_crossings=False, speed=3),
    ):
        roads.speed[0] = 0
        for what in roads, maps.Roads(None, roads):
            maps.write_geoparquet("a.parquet", what)
            again = maps.read_roads("a.parquet")
            assert edges_of(again) == edges_of(roads)
            assert (again.crs is None) == (roads.crs is None)


def test_saved_roads_that_were_edited(osm):
    roads = maps.read_roads(osm, speed=3)
    maps.write_geoparquet("a.parquet", roads)
    edges = gpd.read_parquet("a.parquet")
    fewer = maps.read_roads(edges.iloc[[4, 0, 2]])
    assert fewer.lengths.tolist() == roads.lengths[[3, 0, 2]].tolist()
    assert not fewer.is_reversed.any()
    edges.loc[0, "geometry"] = edges.geometry.translate(0, -5000)[0]
    moved = maps.read_roads(edges)
    assert moved.speed.tolist() == [3] * 5
    assert "joined anew" in "".join(moved.notes)


def tiff(values, crs="EPSG:32618", dtype="float32", **band):
    transform = rasterio.Affine(10, 0, 6e5, 0, -10, 2e5 if "2263" in crs else 45e5)
    with rasterio.open("a.tif", "w", "GTiff", len(values), 1, 1, crs, transform, dtype) as file:
        for name, value in band.items():
            setattr(file, name, [value])
        file.write(np.array([[values]], dtype))
    return "a.tif"


@pytest.mark.parametrize(
    ("own", "given", "unit", "metres"),
    [
        ("EPSG:2263+6360", None, "", 1200 / 3937),
        ("EPSG:32618+8228", 32618, "", 0.3048),
        ("EPSG:2263", "EPSG:2263+6360", "", 1200 / 3937),
        ("EPSG:32618", None, "ft", 0.3048),
        ("EPSG:32618", None, "ftUS", 1200 / 3937),
        ("EPSG:32618", "EPSG:32618+5703", "ft", 1),
        ("EPSG:32618", None, "ft/s", 1),
        ("EPSG:2263+5703", None, "", 1),
    ],
)
def test_heights_become_metres_once(own, given, unit, metres):
    source = tiff([100] * 4, own, **({"units": unit} if unit else {}))
    raster = maps.read_raster(maps.RasterFile.of(source), crs=given)
    assert np.nanmax(raster.values) == pytest.approx(100 * metres, rel=1e-9)
    assert any("to metres" in each for each in raster.notes) == (metres != 1)
    assert np.nanmax(maps.read_raster(raster, cell_size=1).values) == np.nanmax(raster.values)


def test_values_without_a_unit_in_a_system_of_feet_are_noted():
    assert "stay as they are" in maps.read_raster(tiff([1, 2], "EPSG:2263")).notes[0]


@pytest.mark.parametrize(
    ("marks", "dtype", "band"),
    [
        ([-9999], "float32", {}),
        ([-32768], "int16", {"scales": 0.1, "offsets": 7}),
        ([65535], "uint16", {}),
        ([np.finfo("f4").min], "float32", {}),
        ([-9999, -999, 9.96921e36], "float32", {}),
    ],
)
def test_an_undeclared_gap_is_refused_with_a_remedy_that_works(marks, dtype, band):
    source = tiff([3, 400, *marks], dtype=dtype, **band)
    for nodata in None, 5:
        with pytest.raises(sc.InputError, match="stands for no data") as caught:
            maps.read_raster(source, nodata=nodata)
    remedy = json.loads(str(caught.value).partition("nodata=")[2].split()[0])
    raster = maps.read_raster(maps.RasterFile.of({"file": source, "nodata": remedy}))
    assert np.isnan(raster.values[:, 0]).tolist() == [False, False] + [True] * len(marks)
    assert not np.isnan(maps.read_raster(source, nodata=False).values).any()


def test_a_depth_among_others_is_no_gap():
    assert maps.read_raster([[-9999, -9990, -9500]], cell_size=1).values.min() == -9999
    with pytest.raises(sc.InputError, match="nodata=-9999"):
        maps.read_raster([[-9999, 1]], cell_size=1)
    with pytest.raises(sc.InputError, match="give a number"):
        maps.read_raster([[1]], cell_size=1, nodata="none")
