import itertools
import math

import numpy as np
import pytest
import shapely
import shapely.affinity
from area_scenes import Person, X, Y, districts, made, region_map, simulate, squares
from hypothesis import given, settings
from hypothesis import strategies as st

import swarmcore as sc
import swarmcore_maps as maps
from swarmcore_maps.areas import sampling
from swarmcore_maps.areas.lookup import ANCHOR_X, ANCHOR_Y, RegionLocator

quick = settings(max_examples=40, derandomize=True, deadline=None)
lattice = st.tuples(st.integers(0, 8), st.integers(0, 8))


@st.composite
def polygons(draw):
    """Up to four, which may overlap, with holes and several parts, near zero or far from it."""
    shapes, size = [], draw(st.sampled_from([1, 0.1, 1234.567]))
    turn, shift = draw(st.sampled_from([0, 0.3])), draw(st.sampled_from([0, X, -2e7]))
    matrix = size * np.array([[math.cos(turn), math.sin(turn)], [-math.sin(turn), math.cos(turn)]])
    for _ in range(draw(st.integers(1, 4))):
        ring = shapely.Polygon(draw(st.lists(lattice, min_size=4, max_size=9)))
        shape = shapely.make_valid(ring, method="structure", keep_collapsed=False)
        if draw(st.booleans()):
            shape = shapely.box(-1, -1, 9, 9).difference(shape)
        shape = shapely.transform(shape, lambda points: points @ matrix + shift)
        if shape.is_valid and shape.area > 0:
            shapes.append(shape)
    return np.array(shapes or squares(2, 1), object)


def regions_of(shapes, **options):
    return made(maps.Regions, region_map(shapes), **options)


def pairs_of(regions):
    return {(a, b) for a, b in regions.edges.tolist() if a < b}


def lowest_holders(shapes, points):
    holds = shapely.intersects(shapes[:, None], shapely.points(points))
    return np.where(holds.any(axis=0), holds.argmax(axis=0), -1).tolist()


@quick
@given(polygons(), st.integers(0, 99))
def test_the_region_of_a_point_is_shapelys(shapes, seed):
    random, corners = np.random.default_rng(seed), shapely.get_coordinates(shapes)
    between = [corners[:-1] + share * np.diff(corners, axis=0) for share in (0, 0.5, 1 / 3)]
    border = np.concatenate(between)
    beside = np.nextafter(border, random.choice([-np.inf, np.inf], border.shape))
    low, size = corners.min(axis=0), np.ptp(corners, axis=0)
    points = np.concatenate([border, beside, low + size * random.uniform(-0.1, 1.1, (200, 2))])
    regions, expected = regions_of(shapes), lowest_holders(shapes, points)
    assert regions.at(points).tolist() == expected
    assert list(map(regions.at, points.tolist())) == [None if k < 0 else k for k in expected]


def test_a_border_through_the_anchor_of_a_bucket():
    frame = shapely.box(0, 0, 100, 100)
    size = RegionLocator(np.array([shapely.box(0, 0, 1, 1), frame])).size
    x, y = (60 + ANCHOR_X) * size, (60 + ANCHOR_Y) * size
    shapes = np.array([shapely.box(x, y, x + 1, y + 1), frame])
    locator = RegionLocator(shapes)
    points = np.array(list(itertools.product(*([v - 0.01, v, v + 0.01] for v in (x, y)))))
    assert locator.is_doubtful.any()
    assert [locator.one(*each) for each in points.tolist()] == lowest_holders(shapes, points)
    assert locator.many(*points.T).tolist() == lowest_holders(shapes, points)


def test_points_that_are_nowhere():
    regions, odd = regions_of(squares(2, 2)), [(math.nan, Y), (X, -math.inf), (0, 0)]
    assert regions.at(odd).tolist() == [-1] * 3
    assert [*map(regions.at, odd), *regions.at([])] == [None] * 3


@quick
@given(st.lists(st.integers(0, 5), min_size=20, max_size=20), st.booleans(), st.integers(0, 3))
def test_neighbours_are_shapelys_even_after_turning_and_small_errors(owners, corners, seed):
    """Squares are merged at random, and lose the vertices along their straight sides."""
    cells, random = np.array(squares(5, 4)), np.random.default_rng(seed)
    shapes = [shapely.union_all(cells[np.equal(owners, k)]).simplify(0) for k in set(owners)]
    expected = {
        (a, b)
        for a, b in itertools.combinations(range(len(shapes)), 2)
        if shapes[a].intersects(shapes[b]) and (corners or (shapes[a] & shapes[b]).length > 0)
    }
    assert pairs_of(regions_of(shapes, corners=corners)) == expected
    turned = [shapely.affinity.rotate(each, 25, (X, Y)) for each in shapes]
    assert pairs_of(regions_of(turned, corners=corners)) == expected
    moved = [shapely.affinity.translate(each, *random.uniform(-0.1, 0.1, 2)) for each in turned]
    assert pairs_of(regions_of(moved, corners=corners)) == expected


def test_borders_along_parallels_stay_common_after_projection():
    north = [shapely.box(-100 + k, 46, -99 + k, 47) for k in range(3)]
    regions = regions_of([shapely.box(-100, 45, -97, 46), *north], crs=4326)
    assert pairs_of(regions) == {(0, 1), (0, 2), (0, 3), (1, 2), (2, 3)}


def test_gaps_overlaps_and_slices():
    houses = [shapely.box(0, 0, 20, 20), shapely.box(21, 0, 40, 20), shapely.box(38, 5, 60, 25)]
    assert pairs_of(regions_of(houses)) == {(1, 2)}
    assert pairs_of(regions_of(houses, tolerance=1.5)) == {(0, 1), (1, 2)}
    rim = [
        (100 * math.cos(k * math.tau / 60), 100 * math.sin(k * math.tau / 60)) for k in range(60)
    ]
    pie = regions_of([shapely.Polygon([(0, 0), rim[k - 1], rim[k]]) for k in range(60)])
    assert pairs_of(pie) == {(k, k + 1) for k in range(59)} | {(0, 59)}
    with pytest.raises(sc.InputError, match="tolerance is -1"):
        regions_of(houses, tolerance=-1)


@quick
@given(polygons())
def test_random_points_are_uniform_within_their_regions(shapes):
    regions, count = regions_of(shapes), 2000
    points = regions.random_points(sc.Random(1), np.arange(len(shapes))[:, None].repeat(count, 1))
    for shape, own in zip(shapes, points, strict=True):
        assert shapely.dwithin(shape, shapely.points(own), 1e-8).all()
        left, bottom, right, top = shape.bounds
        for share in 0.3, 0.6:
            x, y = left + share * (right - left), bottom + (1 - share) * (top - bottom)
            expected = (shape & shapely.box(left, bottom, x, y)).area / shape.area
            assert (own < (x, y)).all(axis=1).mean() == pytest.approx(expected, abs=0.05)


def test_random_points_follow_the_seed_and_not_the_order_of_vertices():
    ring = [(0, 0), (9, 1), (4, 3), (8, 8), (1, 6)]
    one, other = (regions_of([shapely.Polygon(each)]) for each in (ring, ring[2::-1] + ring[:2:-1]))
    random = sc.Random(1)
    first = one.random_points(random, count=50)
    assert np.array_equal(first, other.random_points(sc.Random(1), count=50))
    assert not np.isin(one.random_points(random, count=50), first).any()


def test_trapezoids_that_are_made_in_pieces_cover_the_shape(monkeypatch):
    monkeypatch.setattr(sampling, "CHUNK", 7)
    ring = shapely.Point(0, 0).buffer(10).difference(shapely.Point(1, 0).buffer(8))
    points = regions_of([ring]).random_points(sc.Random(1), count=20_000)
    assert shapely.intersects_xy(ring, points).all()
    assert points.mean(axis=0) == pytest.approx(ring.centroid.coords[0], abs=0.15)


def test_random_points_by_area_by_mask_and_in_a_thin_shape():
    thread = shapely.LineString([(0, 0), (1e4, 1e4)]).buffer(1e-3, cap_style="flat")
    regions = regions_of([thread, shapely.box(-9, 0, -8, 3 * thread.area)])
    random = sc.Random(1)
    found = regions.at(regions.random_points(random, count=4000))
    assert np.bincount(found) / 4000 == pytest.approx([0.25, 0.75], abs=0.03)
    assert regions.at(regions.random_points(random, [False, True], count=3)).tolist() == [1] * 3
    assert regions.at(regions.random_points(random, 1)) == 1
    assert regions.random_points(random, []).shape == (0, 2)
    for wrong in [-1], 2, 0.5, "a":
        with pytest.raises(sc.InputError, match="give ids from 0 to 1"):
            regions.random_points(random, wrong)


def test_a_centre_lies_within_its_region():
    ring = shapely.box(0, 0, 9, 9).difference(shapely.box(1, 1, 8, 8))
    regions = regions_of([ring, shapely.box(10, 0, 12, 4)])
    assert regions.at(regions.centres()).tolist() == [0, 1]
    assert (regions.centre(1), regions.area.tolist()) == ((11, 2), [32, 8])


def test_columns_become_fields_under_names_that_agents_can_write():
    names = ["pop 2020", "pop_2020", "2020", "id", "class", "count", "größe", "%", "__x__"]
    layer = region_map(squares(2, 1), **{name: [k, k] for k, name in enumerate(names)})
    regions = made(maps.Regions, layer)
    expected = [
        "pop_2020_",
        "pop_2020",
        "field_2020",
        "id_",
        "class_",
        "count_",
        "größe",
        "field_",
        "x",
    ]
    assert regions.field_names == dict(zip(names, expected, strict=True))
    assert [regions[name][0] for name in names] == list(range(9))
    assert list(regions.features()[1]) == names


def test_two_layers_and_a_population_may_use_one_name():
    def read(me):
        me.total = me.location.people

    def setup(self):
        self.north = maps.Regions(self, districts(), name="north", capacity="people")
        self.south = maps.Regions(self, districts(), name="south")
        for name, layer in ("people", self.north), ("others", self.south):
            self.add_population(name, Person, layer, perception=sc.OwnCell())
        with pytest.raises(sc.InputError, match="taken"):
            self.add_field("again.people", self.south)

    world = simulate(setup).world
    world.south["people"] *= 2
    for population in world.populations.values():
        population.add(1, at=2)
        population.ask(read)
    assert [each["total"][0] for each in world.populations.values()] == [20, 40]
    assert world.north.capacity.tolist() == [0, 10, 20, 30, 40, 50]
    assert world.south.features()[1]["people"].tolist() == [0, 20, 40, 60, 80, 100]
    assert world.south.map.columns["people"][1] == 10


def test_text_gaps_and_booleans():
    text = np.array(["a", None, "a", "b"], object)
    layer = region_map(squares(4, 1), kind=text, rate=[1, np.nan, 2, 3], is_open=[True] * 4)
    regions = made(maps.Regions, layer)
    assert (list(regions.fields), regions["kind"].tolist()) == (["rate", "is_open"], list(text))
    assert math.isnan(regions.fields["rate"].at(regions.centre(1)))
    assert regions.fields["is_open"].at((0, 0)) is False
    assert (regions.find("kind", "b"), regions.find("rate", 2)) == (3, 2)
    for wrong, message in [
        (lambda: regions.find("kind", "a"), "2 regions"),
        (lambda: regions.find("kind", "c"), "'c'"),
        (lambda: regions["rates"], "'rate'"),
        (lambda: regions.__setitem__("kind", text), "Only a field"),
        (lambda: made(maps.Regions, layer, fields=["kind"]), "holds no numbers"),
    ]:
        with pytest.raises(sc.InputError, match=message):
            wrong()


def test_no_column_is_lost_to_a_field_of_the_same_name():
    def setup(self):
        layer = region_map(squares(1, 1), a=[1], b=[2], c=[3])
        self.layer = maps.Regions(self, layer, fields={"a": "b"})
        self.add_field("c", self.layer, initial=4)
        with pytest.raises(sc.InputError, match="already a field"):
            self.add_field("b", self.layer)

    regions = simulate(setup).world.layer
    columns = {name: values[0] for name, values in regions.features()[1].items()}
    assert columns == {"a": 1, "b": 2, "c": 3, "c_": 4}
    assert [regions[name][0] for name in "abcd" if name in regions] == [1, 2, 4]


def test_a_wide_file_leaves_names_for_the_model():
    layer = region_map(squares(1, 1), **{f"c{k}": [k] for k in range(400)})

    def setup(self):
        self.wide = maps.Regions(self, layer)
        self.few = maps.Regions(self, layer, name="few", fields={"c399": "last"})
        self.add_population("people", Person, self.wide)

    world = simulate(setup).world
    assert (len(world.wide.fields), world.wide["c399"][0]) == (200, 399)
    assert list(world.few.fields) == ["last"]


def test_agents_are_painted_at_lasting_places_within_their_regions():
    def setup(self):
        self.districts = maps.Regions(self, districts())
        self.people = self.add_population("people", Person, self.districts)

    def places():
        canvas = sim.paint()
        return canvas.layers[-1].points[canvas.layers[-1].ids.argsort()] + canvas.origin

    sim = simulate(setup)
    sim.world.people.add(60)
    before = places()
    assert sim.world.districts.at(before).tolist() == sim.table()["location_id"].tolist()
    assert len(np.unique(before, axis=0)) == 60
    sim.world.people.add(9)
    sim.world.people.shuffle_storage()
    assert np.array_equal(places()[:60], before)


@pytest.mark.parametrize(
    ("fill", "added", "labels"),
    [
        (None, [], []),
        (None, ["a", "b"], ["a"]),
        ("people", ["a"], ["people"]),
        ("b", ["a", "b"], ["b"]),
        ("name", ["a"], ["name"]),
    ],
)
def test_one_field_fills_the_regions(fill, added, labels):
    def setup(self):
        regions = maps.Regions(self, districts(), fill=fill)
        for name in added:
            self.add_field(name, regions)

    assert [each.label for each in simulate(setup).paint().legends] == labels
