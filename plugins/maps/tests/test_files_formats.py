"""Files in and out, their coordinate systems, and parameters that hold them."""

import gzip
import inspect
import json
import zipfile

import geopandas as gpd
import numpy as np
import pyarrow as pa
import pyproj
import pytest
import rasterio
import shapely

import swarmcore as sc
import swarmcore_maps as maps
from swarmcore_maps.files import local_files

LINES = gpd.GeoDataFrame(
    {"name": ["Größe", None], "lanes": [1, 2]},
    geometry=shapely.linestrings([[(15, 50), (15.01, 50)], [(15.01, 50), (15.01, 50.01)]]),
    crs=4326,
)
LENGTHS = [pyproj.Geod(ellps="WGS84").geometry_length(each) for each in LINES.geometry]
AREAS = LINES.set_geometry(
    [shapely.box(15, 50, 15.01, 50.01), shapely.box(15.01, 50, 15.02, 50.01)], crs=4326
)
GRID = "ncols 3\nnrows 2\nxllcorner 500000\nyllcorner 5500000\ncellsize 10\nNODATA_value -9\n"
GRID += "1 2 -9\n4 5.1 6\n"
VALUES = [[4, 1], [5.1, 2], [6, np.nan]]


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    return tmp_path


def epsg(layer):
    return pyproj.CRS(layer.crs).to_epsg()


def write_tiff(values, transform, crs=32633, **profile):
    values = np.reshape(values, (-1, *np.shape(values)[-2:]))
    count, height, width = values.shape
    crs = f"EPSG:{crs}"
    with rasterio.open(
        "a.tif", "w", "GTiff", width, height, count, crs, transform, values.dtype, **profile
    ) as file:
        file.write(values)
    return "a.tif"


@pytest.mark.parametrize(
    "name", ["a.shp", "a!b #1.geojson", "a.gpkg", "a.parquet", "a.zip", "a.json.gz"]
)
def test_each_format_gives_the_same_roads(name, folder):
    if name == "a.zip":
        LINES.to_file("b.shp")
        with zipfile.ZipFile(name, "w") as archive:
            for each in folder.glob("b.*"):
                archive.write(each, f"data/v1/{each.name.upper()}")
            archive.writestr("__MACOSX/data/._B.SHP", "junk")
    elif name == "a.json.gz":
        (folder / name).write_bytes(gzip.compress(LINES.to_json().encode("utf-16")))
    elif name == "a.parquet":
        LINES.to_parquet(name)
    else:
        LINES.to_file(plain := "b" + (folder / name).suffix)
        for each in folder.glob("b.*"):
            each.rename(name if each.name == plain else f"a{each.suffix}")
    for source in name, maps.RoadFile.of(name):
        roads = maps.read_roads(source)
        assert (epsg(roads), roads.notes) == (32633, ())
        assert roads.lengths == pytest.approx(LENGTHS, rel=1e-9)
        assert roads.columns["name"].tolist() == ["Größe", "Größe", None, None]
        assert roads.columns["lanes"].tolist() == [1, 1, 2, 2]


def test_the_layer_that_fits_is_taken():
    LINES.to_file("a.gpkg", layer="roads")
    AREAS.to_file("a.gpkg", layer="districts")
    assert len(maps.read_roads("a.gpkg").lengths) == len(maps.read_regions("a.gpkg").shapes) == 2
    LINES[:1].to_file("a.gpkg", layer="rivers")
    with pytest.raises(sc.InputError, match=r"several layers.*roads, rivers"):
        maps.read_roads("a.gpkg")
    assert (
        len(maps.read_roads(maps.RoadFile.of({"file": "a.gpkg", "layer": "rivers"})).lengths) == 1
    )
    with pytest.raises(sc.InputError, match="unknown layer 'road'"):
        maps.read_roads("a.gpkg", layer="road")


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("", "is empty"),
        ('{"type": "FeatureCollection", "features": []}', "holds nothing"),
        ('{"type": "FeatureCollection", "features": [', "line 1 column 44"),
        ('{"type": "FeatureCollection", "features": [{"geometry": null}]}', "1 of its features"),
        ('{"type": "LineString", "coordinates": [[-1e308, 1], [2, 3]]}', "which no map can"),
        ('{"a": 1}', "cannot read"),
        ('{"type": "Point", "coordinates": [1, 2]}', "no lines, only 1 point"),
        ('{"type": "LineString", "coordinates": [[5e5, 5e6], [6e5, 5e6]]}', "cannot be degrees"),
        ('{"type": "LineString", "coordinates": [[40, -120], [41, -120]]}', "swap_axes=True"),
        ('{"type": "LineString", "coordinates": [[NaN, 1], [2, 3]]}', "no finite number"),
        ("<OGRVRTDataSource></OGRVRTDataSource>", "it is not a shapefile"),
        ("PK\x03\x04", "not a zip file"),
    ],
)
def test_bad_files(text, message, folder):
    (folder / "a.geojson").write_text(text)
    with pytest.raises(sc.InputError, match=message):
        maps.read_roads("a.geojson")


def test_nothing_but_the_local_file_is_read(folder, monkeypatch):
    LINES.to_file("a.shp")
    (folder / "a.wkt").write_text(LINES.crs.to_wkt())
    linked = json.loads(LINES.to_json())
    linked["crs"] = {"type": "link", "properties": {"href": (folder / "a.wkt").as_uri()}}
    (folder / "a.json").write_text(json.dumps(linked))
    for source, options, message in [
        ((folder / "a.shp").as_uri(), {}, "no local file"),
        ("/vsimem/a.shp", {}, "no local file"),
        ("a.json", {}, "has no coordinate system"),
        ("a.shp", {"crs": f"+init={folder}/a.wkt:1"}, "names a file"),
    ]:
        with pytest.raises(sc.InputError, match=message):
            maps.read_roads(source, **options)
    assert maps.read_roads("a.json", crs=4326).lengths == pytest.approx(LENGTHS)
    monkeypatch.setattr(local_files, "LARGEST", 100)
    with pytest.raises(sc.InputError, match="cut out the part"):
        maps.read_roads("a.shp")


def test_a_missing_or_false_system_is_refused(folder):
    feet = gpd.GeoSeries([shapely.box(11_821_000, 6_986_000, 11_822_000, 6_987_000)], crs=4269)
    feet.to_file("a.shp")
    with pytest.raises(sc.InputError, match=r"says it is in NAD83.*cannot be degrees.*crs=CODE"):
        maps.read_regions("a.shp")
    with pytest.raises(sc.InputError, match="far outside the area"):
        maps.read_regions("a.shp", crs=27700)
    (folder / "a.prj").unlink()
    with pytest.raises(sc.InputError, match=r"no coordinate system.*--set town\.crs=CODE"):
        maps.read_regions(maps.RegionFile.of("a.shp", "town"))
    assert maps.read_regions("a.shp", crs=2283).shapes[0].area == pytest.approx(304.8**2, rel=2e-3)
    assert maps.read_regions("a.shp", crs="local").shapes[0].area == 1e6
    with pytest.raises(sc.InputError, match="look like degrees"):
        maps.read_roads(LINES, crs=32633)
    swapped = gpd.GeoSeries([shapely.LineString([(38, -77), (38.01, -77)])], crs=4269)
    with pytest.raises(sc.InputError, match="swapped"):
        maps.read_roads(swapped)
    assert epsg(maps.read_roads(swapped, swap_axes=True)) == 32618


def test_the_choice_of_a_system():
    own = LINES.to_crs(25832)
    kept = maps.read_roads(own)
    assert epsg(kept) == 25832
    assert kept.lengths == pytest.approx(own.length.tolist(), rel=1e-12)
    assert maps.read_roads(kept, to=25832) is kept
    for crs in 3857, 2065, 4807:  # stretched; mirrored; in grads from Paris
        assert epsg(maps.read_roads(LINES.to_crs(crs))) == 32633
    moved = maps.read_roads(kept, to=32633)
    assert moved.lengths == pytest.approx(LENGTHS, rel=1e-8)
    assert moved.nodes == pytest.approx(maps.read_roads(LINES).nodes, abs=1e-3)
    with pytest.raises(sc.InputError, match="not projected in metres"):
        maps.read_roads(LINES, to=4326)


@pytest.mark.parametrize(
    ("points", "error"),
    [
        ([(179.9, -17), (-179.9, -17)], 0.002),
        ([(-120, 89.5), (0, 89.5), (120, 89.5)], 0.002),
        ([(x, 40 + x % 2) for x in range(-125, -70)], 0.02),
        ([(x, 45) for x in range(-170, 171)], 0.15),
    ],
)
def test_awkward_places(points, error):
    roads = maps.read_roads([points], crs=4326)
    assert roads.lengths.sum() == pytest.approx(
        pyproj.Geod(ellps="WGS84").line_length(*np.transpose(points))
    )
    assert shapely.LineString(roads.points).length == pytest.approx(roads.lengths[0], rel=error)


def test_the_whole_globe():
    raster = maps.read_raster(np.ones((36, 18)), corner=(-180, -90), cell_size=10, crs=4326)
    np.testing.assert_array_equal(raster.values, np.ones((36, 18)))
    boxes = [shapely.box(x, y, x + 30, y + 30) for x in range(-180, 180, 30) for y in (-90, 0, 60)]
    regions = maps.read_regions(boxes, crs=4326)
    assert (epsg(regions), len(regions.shapes)) == (4087, 36)
    assert ["are off by" in each for each in regions.notes] == [True]


def test_a_damaged_shapefile(folder):
    LINES.to_file("a.shp")
    (folder / "a.prj").write_text("junk")
    with pytest.raises(sc.InputError, match="crs="):
        maps.read_roads("a.shp")
    assert len(maps.read_roads("a.shp", crs=4326).lengths) == 2
    (folder / "a.shp").write_bytes((folder / "a.shp").read_bytes()[:-10])
    with pytest.raises(sc.InputError, match="shorter than its header"):
        maps.read_roads("a.shp")
    (folder / "a.shx").unlink()
    with pytest.raises(sc.InputError, match=r"a\.shx is missing"):
        maps.read_roads("a.shp")


def test_regions_are_repaired():
    bow, flat = [(0, 0), (2, 2), (2, 0), (0, 2)], [(0, 0), (1, 0), (2, 0)]
    shapes = [shapely.Point(0, 0), *map(shapely.Polygon, (flat, bow)), shapely.box(5, 5, 6, 8)]
    regions = maps.read_regions(gpd.GeoDataFrame({"n": range(4)}, geometry=shapes), crs="local")
    assert shapely.is_valid(regions.shapes).all()
    assert shapely.area(regions.shapes).tolist() == [2, 3]
    assert regions.columns["n"].tolist() == [2, 3]
    assert len(regions.notes) == 3
    assert maps.read_regions(regions) is regions
    assert (
        len(maps.read_regions(shapely.MultiPolygon([shapes[3], shapely.box(0, 0, 1, 1)])).shapes)
        == 2
    )


@pytest.mark.parametrize("name", ["a.asc", "a.txt", "a.ASC.gz"])
def test_ascii_grids(name, folder):
    data = GRID.encode()
    (folder / name).write_bytes(gzip.compress(data) if name.endswith("gz") else data)
    with pytest.raises(sc.InputError, match="no coordinate system"):
        maps.read_raster(name)
    (folder / "a.prj").write_text(pyproj.CRS(32633).to_wkt("WKT1_ESRI"))
    for source in name, maps.RasterFile.of(name):
        raster = maps.read_raster(source)
        np.testing.assert_array_equal(raster.values, VALUES)
        assert (raster.left, raster.bottom, raster.cell_size, epsg(raster)) == (
            5e5,
            55e5,
            10,
            32633,
        )
    assert maps.read_raster(raster, to=32633) is raster


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("5.1", "n/a", "line 8 of a.asc has 'n/a'"),
        (" 6", "", "5 values for 3 by 2"),
        (" 6", " 6 7", "7 values for 3 by 2"),
        ("ncols 3", "ncols 3000000000", "cut out the part"),
        ("1 2 -9\n4 5.1 6", "-9 " * 6, "no cell with data"),
    ],
)
def test_bad_grids(old, new, message, folder):
    (folder / "a.asc").write_text(GRID.replace(old, new))
    with pytest.raises(sc.InputError, match=message):
        maps.read_raster("a.asc", crs="local")


def test_bands_masks_and_scales():
    bands = np.arange(8, dtype=np.int16).reshape(2, 2, 2)
    write_tiff(bands, rasterio.Affine(10, 0, 5e5, 0, 10, 55e5), nodata=5)  # with south at the top
    with rasterio.open("a.tif", "r+") as file:
        file.scales, file.offsets = (1, 0.5), (0, 100)
    np.testing.assert_array_equal(
        maps.read_raster("a.tif", band=2).values, [[102, 103], [np.nan, 103.5]]
    )
    assert "first of 2 bands" in maps.read_raster("a.tif").notes[0]
    with pytest.raises(sc.InputError, match="bands 1 to 2"):
        maps.read_raster("a.tif", band=3)
    with rasterio.open("a.tif", "r+") as file:
        file.write_mask(np.array([[False, True], [True, True]]))
    assert np.isnan(maps.read_raster("a.tif").values[0, 0])


@pytest.mark.parametrize(
    ("transform", "crs"),
    [
        (rasterio.Affine(0.001, 0, 15, 0, -0.001, 50), 4326),
        (rasterio.Affine(0.001, 0, 179.98, 0, -0.001, -17), 4326),
        (rasterio.Affine(0.001, 0, 250, 0, -0.001, 40), 4326),
        (rasterio.Affine(0.001, 0, -2, 0, -0.001, 53), 4277),  # on another datum
        (rasterio.Affine(30, 0, 11_821_000, 0, -30, 6_987_000), 2283),
        (rasterio.Affine(10, 0, 5e5, 0, -20, 55e5), 32633),
        (rasterio.Affine(8, 6, 5e5, 6, -8, 55e5), 32633),
    ],
)
def test_warped_cells_lie_where_they_did(transform, crs):
    rows, columns = np.mgrid[:30, :40]
    source = write_tiff(rows * 100.0 + columns, transform, crs)
    raster = maps.read_raster(source)
    cells = np.argwhere(~np.isnan(raster.values))
    assert len(cells) == pytest.approx(1200, rel=0.03)
    centres = (cells + 0.5) * raster.cell_size + (raster.left, raster.bottom)
    x, y = pyproj.Transformer.from_crs(raster.crs, crs, always_xy=True).transform(*centres.T)
    inverse = np.reshape((~transform)[:6], (2, 3))
    expected = inverse @ [x % 360 if crs == 4326 else x, y, np.ones(len(x))]
    found = np.divmod(raster.values[tuple(cells.T)], 100)[::-1]
    assert np.abs(np.add(found, 0.5) - expected).max() < 0.65
    total = np.nansum(maps.read_raster(source, resampling="sum").values)
    assert total == pytest.approx((rows * 100 + columns).sum(), rel=1e-3)


def test_an_array_as_a_raster():
    values = np.ma.masked_equal([[1, 2], [3, 0], [5, 6]], 0)
    raster = maps.read_raster(values, corner=(10, 20), cell_size=5)
    np.testing.assert_array_equal(raster.values, [[1, 2], [3, np.nan], [5, 6]])
    assert (raster.left, raster.bottom, raster.cell_size, raster.crs) == (10, 20, 5, None)
    finer = maps.read_raster(raster, cell_size=2.5)
    np.testing.assert_array_equal(finer.values, raster.values.repeat(2, 0).repeat(2, 1))
    with pytest.raises(sc.InputError, match="give cell_size"):
        maps.read_raster(values)


def test_geopandas_opens_what_is_written(folder):
    roads = maps.read_roads(LINES.assign(osmid=[[1, 2], 3]))
    maps.write_geoparquet("a.parquet", roads)
    edges = gpd.read_parquet("a.parquet")
    assert edges.crs.to_epsg() == 32633
    assert np.array_equal(
        shapely.get_coordinates(shapely.get_point(edges.geometry, 0)), roads.nodes[edges.start]
    )
    assert edges.osmid.tolist() == ["[1, 2]", "[1, 2]", "3", "3"]
    regions = maps.read_regions(AREAS)
    maps.write_geoparquet("a.parquet", regions)
    assert shapely.equals(maps.read_regions("a.parquet").shapes, regions.shapes).all()
    maps.write_geoparquet("a.parquet", maps.read_raster(VALUES, corner=(1, 2), cell_size=3))
    cells = gpd.read_parquet("a.parquet")
    assert (cells.crs, cells.total_bounds.tolist(), len(cells)) == (None, [1, 2, 10, 8], 5)
    table = {"x": np.array([5e5, np.nan]), "y": np.array([55e5, 0]), "kind": np.array(["a", "b"])}
    for each in table, pa.table(table), gpd.pd.DataFrame(table):
        maps.write_geoparquet("a.parquet", each, crs=roads)
        assert gpd.read_parquet("a.parquet").geometry.tolist() == [shapely.Point(5e5, 55e5), None]
    (folder / "notes").write_text("mine")
    for path, what, crs, message in [
        ("a.parquet", table, None, "give crs="),
        ("a.parquet", roads, 4326, "but the data are in"),
        ("a.parquet", 3, 4326, "columns x and y"),
        ("notes", roads, None, "overwrite"),
    ]:
        with pytest.raises(sc.InputError, match=message):
            maps.write_geoparquet(path, what, crs=crs)


class Town(sc.World):
    class Params(sc.Params):
        roads: maps.RoadFile
        regions: maps.RegionFile | None = None
        ground: maps.RasterFile | None = None

    def setup(self):
        self.people = self.add_population("people", sc.State, sc.ContinuousSpace((9, 9)))

    def populate(self):
        self.people.add(count=2, at=[(1, 2), (3, 4)])

    def step(self):
        pass


def test_parameters_outlive_their_files(folder):
    LINES.to_file("a.geojson")
    params = {
        "roads": {"file": "a.geojson", "speed": 2},
        "regions": {"file": AREAS.set_crs(None, allow_override=True), "crs": AREAS.crs},
        "ground": {"file": np.array(VALUES), "corner": (1, 2), "cell_size": 3},
    }
    with sc.Simulation(Town, params=params, seed=1) as sim:
        sim.save("c")
        maps.write_geoparquet("a.parquet", sim.world.people, crs="local")
    assert gpd.read_parquet("a.parquet").geometry.y.tolist() == [2, 4]
    (folder / "a.geojson").unlink()
    with sc.load("c", world=Town) as sim:
        roads = maps.read_roads(sim.params.roads, speed=9, oneway=True)
        assert roads.lengths == pytest.approx(LENGTHS)
        assert roads.speed.tolist() == [2, 2]
        assert maps.read_regions(sim.params.regions).columns["name"].tolist() == ["Größe", None]
        np.testing.assert_array_equal(maps.read_raster(sim.params.ground).values, VALUES)
        with pytest.raises(sc.InputError, match="declare its parameter as RoadFile"):
            maps.read_roads(sim.params.regions)
    again = maps.read_roads(maps.RoadFile.of({"file": roads, "speed": 3}))
    assert np.array_equal(again.points, roads.points)
    assert (again.crs, again.speed.tolist()) == (roads.crs, [3, 3])


def test_a_parameter_takes_the_keywords_of_its_reader():
    readers = maps.read_roads, maps.read_regions, maps.read_raster
    for cls, reader in zip((maps.RoadFile, maps.RegionFile, maps.RasterFile), readers, strict=True):
        keywords = inspect.signature(reader).parameters.keys() - {"source", "to"}
        assert {*cls.selecting, *cls.kept} == keywords


def test_bad_parameters():
    with pytest.raises(sc.InputError, match="parameter 'roads': unknown option 'sped'"):
        sc.Simulation(Town, params={"roads": {"file": LINES, "sped": 2}})
    held = maps.RoadFile.of(LINES)
    assert held == maps.RoadFile.of(LINES.copy()) != maps.RoadFile.of(LINES[:1])
    held.data = held.data[:-20]
    with pytest.raises(sc.InputError, match="damaged"):
        maps.read_roads(held)
