"""Columns of pandas, Polars and Arrow go by position, and missing values are never data."""

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest

import swarmcore as sc

COLUMNS = {
    "pandas": lambda values: pd.Series(values, index=range(len(values))[::-1]).convert_dtypes(),
    "category": lambda values: pd.Series(values, index=range(len(values))[::-1], dtype="category"),
    "plain pandas": lambda values: pd.Series(values, index=range(len(values))[::-1]),
    "dictionary": lambda values: pa.array(values).dictionary_encode("encode"),
    "chunked dictionary": lambda values: pa.chunked_array([pa.array(values).dictionary_encode()]),
    "polars": pl.Series,
    "arrow": pa.array,
    "chunked": lambda values: pa.chunked_array([pa.array(values)]),
    "masked": lambda values: np.ma.array(
        [v or 0 for v in values], mask=[v is None for v in values]
    ),
}
TABLES = {
    "pandas": lambda data: pd.DataFrame(data).convert_dtypes().iloc[::-1],
    "polars": pl.DataFrame,
    "arrow": pa.table,
}
each_column = pytest.mark.parametrize("column", COLUMNS.values(), ids=COLUMNS)
each_table = pytest.mark.parametrize("table", TABLES.values(), ids=TABLES)


class Home(sc.State):
    size: float = 0
    flag: int = 0


class Living(sc.CellActions[Home]):
    pass


class Idle(sc.Agent[sc.Actions]):
    def update(self, actions):
        pass


class Land(sc.World):
    def setup(self):
        grid = sc.Grid((3, 1))
        self.homes = self.add_population("homes", Living, grid)
        self.nodes = self.add_population("nodes", Living, sc.Graph.ring(3))
        self.soil = self.add_field("soil", grid)
        self.roads = self.add_links("roads")

    def populate(self):
        self.homes.add(Idle, 3)


@pytest.fixture
def land():
    return sc.Simulation(Land, seed=1).world


@each_column
def test_a_choice_goes_by_position(column):
    ours, plain = sc.Simulation(seed=1).random, sc.Simulation(seed=1).random
    items, weights = [10, 20, 30], [1, 9, 0]
    for _ in range(20):
        assert ours.choice(column(items), column(weights)) == plain.choice(items, weights) != 30
        assert ours.choice(column(items)) == plain.choice(items)
        assert ours.sample(column(items), 2) == plain.sample(items, 2)


@each_table
def test_a_table_is_no_sequence_to_choose_from(table, land):
    for random in (land.random, land.homes.random):
        with pytest.raises(TypeError, match="cannot choose from a"):
            random.choice(table({"a": [1, 2], "b": [3, 4]}))


USES = {
    "column": lambda land, values: land.homes.__setitem__("size", values),
    "add": lambda land, values: land.homes.add(Idle, 3, size=values),
    "at": lambda land, values: land.nodes.add(Idle, 3, at=values),
    "remove": lambda land, values: land.homes.remove(values),
    "sum": lambda land, values: land.homes.sum(values),
    "operand": lambda land, values: land.homes["size"] * values,
    "operand in place": lambda land, values: land.homes["size"].__iadd__(values),
    "index": lambda land, values: land.homes["size"][values],
    "field index": lambda land, values: land.soil[values],
    "exact sum": lambda land, values: sc.exact_sum(values),
    "link ends": lambda land, values: land.roads.add(values, [1, 2, 0]),
    "link weights": lambda land, values: land.roads.add([0, 1, 2], [1, 2, 0], values),
    "weights": lambda land, values: land.random.choice("abc", values),
    "sample": lambda land, values: land.random.sample(values, 3),
    "options": lambda land, values: land.homes.random.choice(values),
    "parameter": lambda land, values: land.homes.random.normal(values, 1),
    "capacity": lambda land, values: sc.Graph.ring(3, capacity=values),
    "labels": lambda land, values: sc.Graph(values, []),
}


@each_column
@pytest.mark.parametrize("use", USES.values(), ids=USES)
def test_a_missing_value_is_refused(use, column, land):
    with pytest.raises(sc.InputError, match="has 1 missing or masked values"):
        use(land, column([2, None, 1]))
    assert len(land.homes) == 3 and not land.homes["size"].any() and not len(land.roads)
    use(land, column([2, 0, 1]))


def test_a_masked_raster_fills_no_field_and_places_nobody(land):
    raster = np.ma.masked_equal([[255], [1], [2]], 255)
    with pytest.raises(sc.InputError, match="missing or masked"):
        land.soil.values = raster
    land.homes.add(Idle, 300, at=sc.Scatter(weights=raster))
    assert set(land.homes.positions[3:, 0]) == {1, 2}


@each_table
def test_edges_may_be_a_table(table):
    assert sc.Graph(3, table({"a": [0, 1], "b": [1, 2]})).edges.tolist() == [[0, 1], [1, 2]]
    assert sc.Graph(["x", "y"], table({"a": ["y"], "b": ["x"]})).edges.tolist() == [[1, 0]]
    with pytest.raises(sc.InputError, match="give the two for their ends"):
        sc.Graph(3, table({"a": [0], "b": [1], "km": [5]}))
    with pytest.raises(sc.InputError, match="missing or masked"):
        sc.Graph(3, table({"a": [0, 1], "b": [1, None]}))


@each_table
def test_the_ends_of_edges_go_by_their_names(table):
    edges = table({"note": ["a", "b"], "Target": [0, 1], "source": [1.0, 2.0], "Weight": [3, 4]})
    assert sc.Graph(3, edges, directed=True).edges.tolist() == [[1, 0], [2, 1]]


@each_table
def test_links_may_be_a_table(table, land):
    roads = land.roads
    roads.add(table({"target": [1, 2], "source": [0.0, 1.0], "weight": [3, 4], "n": ["a", "b"]}))
    roads.add(table({"a": [2], "b": [0], "km": [5]}), weight="km")
    expected = {"source": [0, 1, 2], "target": [1, 2, 0], "weight": [3, 4, 5]}
    assert {name: values.tolist() for name, values in roads.table().items()} == expected
    with pytest.raises(sc.InputError, match="as weight= says"):
        roads.add(table({"source": [2], "target": [1], "km": [5]}))
    with pytest.raises(sc.InputError, match="missing or masked"):
        roads.add(table({"source": [2, 0], "target": [1, None]}))
    roads.remove(table({"a": [0], "b": [1]}))
    assert len(roads) == 2
    roads.remove(roads.table())
    assert not len(roads)


@each_table
def test_places_may_be_a_table(table, land):
    land.homes.place([0], table({"name": ["a"], "Y": [0], "x": [2.0]}))
    land.homes.place([1], table({"column": [1], "row": [0]}))
    assert land.homes.positions[:2].tolist() == [[2, 0], [1, 0]]
    with pytest.raises(sc.InputError, match="whole numbers"):
        land.homes.place([0], table({"x": [0.5], "y": [0]}))


@each_table
def test_a_table_may_hold_a_field_or_each_agents_weights(table, land):
    land.soil.values = table({"a": [4, 4, 4]})
    assert land.soil.sum() == 12
    weights = table({"a": [0, 1, 0], "b": [1, 0, 1]})
    assert land.homes.random.choice("ab", weights).tolist() == ["b", "a", "b"]


def test_a_column_of_labels_finds_a_fields_nodes():
    class Map(sc.World):
        def setup(self):
            self.toll = self.add_field("toll", sc.Graph([10, 20], []))

    toll = sc.Simulation(Map).world.toll
    toll[pl.Series([20])] = 5
    assert toll.values.tolist() == [0, 5]


@pytest.mark.parametrize("count", [3, 2, 1])
def test_flags_are_not_taken_for_ids(land, count):
    homes = land.homes
    homes.remove(homes.ids[count:])
    homes["flag"] = [0, 1, 1][:count]
    for flags in [homes["flag"], *([homes["flag"] * 1] if count > 2 else [])]:
        with pytest.raises(sc.InputError, match="could be flags or ids"):
            homes.remove(flags)
        with pytest.raises(sc.InputError, match="could be flags or ids"):
            homes.place(flags, (0, 0))
    homes.place(homes.ids, (1, 0))
    homes.remove(homes["id"])
    assert not len(homes)


def test_whole_floats_are_ids(land):
    homes, ids = land.homes, land.homes.ids.tolist()
    for wrong in [[0.5], [np.nan], [np.inf], [2.0**53], np.float32([2**24])]:
        with pytest.raises(sc.InputError, match="names no agents"):
            homes.remove(wrong)
    with pytest.raises(sc.InputError, match="could be flags or ids"):
        homes.remove([1.0] * len(homes))
    homes.remove(pd.Series([ids[2], None]).dropna())
    assert homes.ids.tolist() == ids[:2] + ids[3:]
