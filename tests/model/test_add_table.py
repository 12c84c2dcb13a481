"""`add_table` gives the agents that the rows describe, or adds none and names the cause."""

import csv
import enum
import io
import subprocess
import sys
from decimal import Decimal
from typing import Literal

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest

import swarmcore as sc
from swarmcore.model.population.table_names import is_misspelling


class Job(enum.Enum):
    IDLE = "none"
    COOK = "cook"


class Person(sc.State):
    stage: Literal["well", "ill"] = "well"
    job: Job | None = None
    household: int = 0
    school: int | None = None
    wealth: float = 0
    insured: bool = False
    boss: sc.Ref | None = None


class Living(sc.Actions):
    pass


class Cat(sc.Agent[Living]):
    def update(self, actions):
        pass


class Dog(Cat):
    def __init__(self):
        self.tricks = []


class Town(sc.World):
    def setup(self):
        self.people = self.add_population("people", Person)


class Country(sc.World):
    columns = Person

    def setup(self):
        state, plane = self.columns, sc.ContinuousSpace((10, 10))
        self.people = self.add_population("people", state)
        self.walkers = self.add_population("walkers", state, plane)
        self.stones = self.add_objects("stones", plane, state)
        self.farms = self.add_population("farms", state, sc.Grid((4, 3)))
        self.guests = self.add_population("guests", state, sc.Graph(["inn", "mill", "pier"], []))
        self.riders = self.add_population("riders", state, sc.Graph([30, 1, 20], []))
        self.pets = self.add_population("pets", Living, sc.Grid((4, 3), capacity=1), state=state)
        self.owls = self.add_population("owls", Living, state=state, self_timed=True)


def town():
    return sc.Simulation(Town, seed=1).world.people


@pytest.fixture
def world():
    return sc.Simulation(Country, seed=1).world


def rows_of(data):
    return [dict(zip(data, row, strict=True)) for row in zip(*data.values(), strict=True)]


def from_csv(data):
    text = pd.DataFrame(data).convert_dtypes().to_csv(index=False)
    return csv.DictReader(io.StringIO("\ufeff" + text))


def chunked_dictionaries(data):
    arrays = {name: pa.array(values) for name, values in data.items()}
    return pa.table(
        {
            name: pa.chunked_array([part.dictionary_encode() for part in (array[:1], array[1:])])
            for name, array in arrays.items()
        }
    )


def shuffled_index(data):
    frame = pd.DataFrame(data)
    return frame.set_axis(frame.index[::-1])


FORMS = {
    "pandas": shuffled_index,
    "nullable": lambda data: shuffled_index(data).convert_dtypes(),
    "arrow in pandas": lambda data: pd.DataFrame(data).convert_dtypes(dtype_backend="pyarrow"),
    "category": lambda data: shuffled_index(data).astype("category"),
    "named index": lambda data: pd.DataFrame(data).set_index(next(iter(data))),
    "polars": pl.DataFrame,
    "categorical": lambda data: pl.DataFrame(data).cast({pl.String: pl.Categorical}),
    "arrow": pa.table,
    "batch": pa.record_batch,
    "dictionaries": chunked_dictionaries,
    "dict": dict,
    "rows": rows_of,
    "text": from_csv,
    "structured": lambda data: pd.DataFrame(data).to_records(index=False),
}
each_form = pytest.mark.parametrize("form", FORMS.values(), ids=FORMS)


def listed(population, *without):
    return {k: v.tolist() for k, v in population.table().items() if k not in without}


@each_form
def test_every_form_of_table_gives_the_same_agents(form):
    people = town()
    people.add(count=2)
    data = {
        "id": [70, 50, 60],
        " Stage ": ["ill", "well", "Ill "],
        "job": ["COOK", None, "cook"],
        "household": ["H007", "H007", "H012"],
        "school": [None, 3, 4],
        "wealth": [1.5, 0.0, -2.0],
        "insured": [True, False, True],
        "boss": [60, None, 70],
        "age": [1, None, 3],
    }
    assert people.add_table(form(data)).tolist() == [2, 3, 4]
    assert {name: values[2:] for name, values in listed(people, "id", "kind").items()} == {
        "stage": ["ill", "well", "ill"],
        "job": ["COOK", None, "COOK"],
        "household": [7, 7, 12],
        "school": [None, 3, 4],
        "wealth": [1.5, 0, -2],
        "insured": [True, False, True],
        "boss": [4, -1, 2],
    }


@each_form
@pytest.mark.parametrize(
    ("name", "value"), [("wealth", 1.5), ("household", 1), ("stage", "ill"), ("insured", True)]
)
def test_a_gap_is_refused(form, name, value):
    people = town()
    with pytest.raises(sc.InputError, match=f"{name}' has a missing or masked value in row 1;"):
        people.add_table(form({name: [value, None, value], "note": ["a", "b", "c"]}))
    assert not len(people)


def test_masked_values_and_unused_categories_are_not_data():
    people, masked = town(), np.ma.array([1, 99], mask=[False, True])
    stage = pl.Series(["ill", "ill"], dtype=pl.Enum(["dead", "ill"]))
    job = pd.Categorical(["cook", "cook"], ["pilot", "cook"])
    people.add_table({"school": masked, "stage": stage, "job": job})
    assert people["school"].tolist() == [1, None]
    with pytest.raises(sc.InputError, match="masked value in row 1"):
        people.add_table({"wealth": masked})


@pytest.mark.parametrize(
    ("name", "values", "expected"),
    [
        ("household", [" 12", "-3", "4.0", 7], [12, -3, 4, 7]),
        ("household", [2**62 + 1, Decimal(3)], [2**62 + 1, 3]),
        ("school", [2**62 + 1, None, ""], [2**62 + 1, None, None]),
        ("school", ["S18", None, " S18"], [18, None, 18]),
        ("wealth", ["1.234", "0.5", "1e3", Decimal("2.5")], [1.234, 0.5, 1000, 2.5]),
        ("insured", ["TRUE", "no", "1", 0], [True, False, True, False]),
        ("stage", np.array([b"ill"]), ["ill"]),
        ("job", [Job.COOK, "none"], [Job.COOK, Job.IDLE]),
    ],
)
def test_conversions_that_cannot_be_wrong(name, values, expected):
    people = town()
    people.add_table({name: values})
    assert people[name].tolist() == expected


@pytest.mark.parametrize(
    ("name", "values", "message"),
    [
        ("household", ["H1", "H01"], "same number as 'H1'.*Literal.*factorize"),
        ("household", ["7", "007"], "same number as '7'"),
        ("household", ["H1", "G2"], "other labels are 'H'.*Literal"),
        ("household", ["H1", 2], "other labels are 'H'"),
        ("household", ["1", "north"], "Literal.*factorize"),
        ("household", ["1", "1.000"], "not a whole number"),
        ("household", [1.0, 1.5], "not a whole number; round it"),
        ("household", [1.0, 2.0**53], "too large to be an exact"),
        ("household", [1, 2**63], "64 bits"),
        ("household", np.array([1, 2**63], np.uint64), "64 bits"),
        ("household", [1, [2]], "not a number"),
        ("school", np.array(["NaT", "2020-01-01"], "M8[ns]"), "not a number"),
        ("school", [1, -(2**63)], "too low"),
        ("wealth", ["1", "1,5"], "decimal="),
        ("wealth", ["950", "1.200"], "decimals or thousands"),
        ("insured", [1, 2], "not True or False"),
        ("insured", ["true", "F"], "not True or False"),
        ("stage", ["ill", "dead"], "give one of 'well', 'ill'"),
        ("boss", [0, 2], "no agent's id"),
        ("boss", [None, "Ann"], "no agent's id"),
    ],
)
def test_a_bad_value_names_its_column_row_and_remedy(name, values, message):
    people = town()
    with pytest.raises(sc.InputError, match=f"column '{name}' has .* in row [01], .*{message}"):
        people.add_table({name: values})
    assert people.add(count=1).tolist() == [0]


@pytest.mark.parametrize(
    ("table", "message"),
    [
        ({"age": [1]}, "none is a column of 'people'"),
        ({"stage;wealth": ["ill;1"]}, "separator"),
        ({"stage": ["ill"], "houshold": [1]}, "'houshold' and none called 'household'"),
        ({"Stage": ["ill"], "stage ": ["ill"]}, "both 'Stage' and 'stage '"),
        ({"stage": ["ill"], "wealth": [1, 2]}, "2 values, but the table has 1"),
        ({"stage": "ill"}, "a list for each"),
        ({"id": [1, 1], "boss": [1, None]}, "same value in rows 0 and 1"),
        ({"id": [1, 2], "boss": [1, 0]}, "row 1, which no row has as its 'id'"),
        ("people.csv", "read the file"),
        (pl.LazyFrame({"wealth": [1]}), "collect"),
        (np.zeros((2, 2)), "is no table"),
    ],
)
def test_a_bad_table_is_refused(table, message):
    with pytest.raises(sc.InputError, match=message):
        town().add_table(table)


def test_other_words_are_not_misspellings():
    for pair in "age stage", "age wage", "state stage", "height weight", "dose1 dose2", "id kid":
        assert not is_misspelling(*pair.split())
    for pair in "aeg age", "ages age", "house-hold household", "enerjy energy", "helth health":
        assert is_misspelling(*pair.split())


def test_keywords_override_and_add():
    people, table = town(), pd.DataFrame({"wealth": [None, 1], "hh": ["H1", "H2"], "stages": 0})
    people.add_table(table, wealth=5, household=table["hh"], stage="ill")
    assert people["wealth"].tolist() == [5, 5] and people["household"].tolist() == [1, 2]
    with pytest.raises(sc.InputError, match="did you mean 'wealth'"):
        people.add_table({"school": [1]}, welth=[1])


def test_an_empty_table_adds_nobody(world):
    for population in (world.people, world.farms, world.guests, world.pets):
        for table in [], population.table(), pd.DataFrame(population.table()):
            assert not len(population.add_table(table))


def test_references(world):
    people = world.people
    first = people.add_table({"boss": [1, None]})
    people.add_table({"id": ["ann", "bo"], "boss": ["bo ", ""]})
    people.add_table({"id": [0, 1]}, boss=first[::-1])
    people.add_table({"boss": [3]})
    assert people["boss"].tolist() == [1, -1, 3, -1, 1, 0, 3]
    with pytest.raises(sc.InputError, match="a column `id`"):
        people.add_table({"boss": [None, 7]})


def test_references_outside_a_populations_own_table(world):
    people, copy = town(), town()
    people.add_table({"boss": [2, 0, None], "school": [None, 2**60 + 1, 0]})
    people.remove([2])
    copy.add_table(people.table())
    assert copy["boss"].tolist() == [-1, 0] and copy["school"].tolist() == [None, 2**60 + 1]

    world.people.add(count=2, boss=world.farms.add(count=2))
    table = world.people.table()
    world.people.add_table(table)
    assert world.people["boss"].tolist() == [0, 1, 0, 1]
    with pytest.raises(sc.InputError, match="keyword boss="):
        sc.Simulation(Country).world.people.add_table(table)


@each_form
def test_columns_place_the_agents(form, world):
    data = {"Y": [2, 0], "x": [1.0, 3.0], "lon": [5.5, 1], "inn": ["pier", "inn"], "n": [1, 30]}
    for population in (world.walkers, world.stones, world.farms):
        population.add_table(form(data))
        assert population.positions.tolist() == [[1, 2], [3, 0]]
    world.walkers.add_table(form(data), at=("lon", "y"))
    assert world.walkers.positions[2:].tolist() == [[5.5, 2], [1, 0]]
    world.guests.add_table(form(data), at="INN")
    assert world.guests.positions.tolist() == ["pier", "inn"]
    world.riders.add_table(form(data), at="n")
    assert world.riders.positions.tolist() == [1, 30]


def test_numbers_find_nodes_whose_labels_are_text():
    class Map(sc.World):
        def setup(self):
            self.named = self.add_population("named", Person, sc.Graph(["1", "0"], []))
            self.plain = self.add_population("plain", Person, sc.Graph.ring(3))

    world = sc.Simulation(Map).world
    for population, expected in (world.named, ["0", "1"]), (world.plain, [0, 1]):
        population.add_table({"node": [0.0, 1.0]}, at="node")
        assert population.positions.tolist() == expected


def test_other_ways_to_place(world):
    world.farms.add_table({"location_id": [5]})
    world.farms.add_table({"x": [1], "y": [1]}, y=2)
    world.farms.add_table({"cell": [(3, 1)]}, at="cell")
    world.farms.add_table({"wealth": [1], "x": [1]}, at=(0, 0))
    assert world.farms.positions.tolist() == [[1, 2], [1, 2], [3, 1], [0, 0]]
    world.guests.add_table({"wealth": [1]}, at="mill")
    assert world.guests.positions.tolist() == ["mill"]


@pytest.mark.parametrize(
    ("name", "table", "at", "message"),
    [
        ("walkers", {"x": [1, 2, 11], "y": [1, 1, 1]}, None, "row 2 of 'x', 'y': .* outside"),
        ("walkers", {"x": [1, None], "y": [1, 1]}, None, "'x' has a missing .* row 1"),
        ("walkers", {"x": [1]}, None, "none called 'y'"),
        ("walkers", {"x": [1]}, ("x", "lat"), "at: unknown column 'lat'"),
        ("farms", {"x": [1.5], "y": [1]}, None, "row 0, but cells have whole"),
        ("farms", {"a": [1, 2]}, "a", "a place has 2 coordinates"),
        ("farms", {"x": [1], "y": [1], "location_id": [0]}, None, "different cells in row 0"),
        ("guests", {"location_id": [0, -1]}, None, "row 1, which is no cell's id"),
        ("guests", {"a": ["inn", "zoo"]}, "a", "'a' has 'zoo' in row 1, which is no node"),
        ("guests", {"inn": ["mill"]}, "inn", "both a node and a column"),
        ("people", {"a": [1]}, "a", "give their population a space"),
    ],
)
def test_a_bad_place_is_refused(world, name, table, at, message):
    with pytest.raises(sc.InputError, match=message):
        getattr(world, name).add_table(table, at=at)
    assert not len(getattr(world, name))


def test_agents_come_from_an_argument_or_a_column(world):
    pets, kinds = world.pets, {"cat": Cat, "dog": Dog}
    with pytest.raises(sc.InputError, match="needs an agent"):
        pets.add_table({"wealth": [1]})
    with pytest.raises(sc.InputError, match="'kind' has 'emu' in row 1"):
        pets.add_table({"kind": ["cat", "emu"]}, kinds)
    with pytest.raises(sc.InputError, match="'kind' has 'emu' in row 0, which names no agent"):
        pets.add_table({"kind": ["emu"]})
    with pytest.raises(sc.InputError, match="has room for 1"):
        pets.add_table({"kind": ["cat", "dog"], "x": [0, 0], "y": [0, 0]}, kinds)
    pets.add_table({"wealth": [0]}, Cat)
    pets.add_table(Dog, {"wealth": [1]})
    ids = pets.add_table({"kind": ["dog", "cat", "dog"], "wealth": [2, 3, 4]}, kinds)
    assert ids.tolist() == [2, 3, 4] and pets["wealth"].tolist() == [0, 1, 2, 3, 4]
    assert pets.is_kind(Dog).tolist() == [False, True, True, False, True]
    assert pets.get(4).agent.tricks == [] and pets.get(4).agent is not pets.get(2).agent
    pets.act()


def test_a_table_gives_the_state_that_single_adds_do():
    one, other = sc.Simulation(Country, seed=1), sc.Simulation(Country, seed=1)
    kinds = {1: Dog, 0: Cat}
    one.world.owls.add_table({"kind": [1, 0, 1], "at": [3, 1, 2]}, kinds, wake="at")
    for agent, wake in (Dog, 3), (Cat, 1), (Dog, 2):
        other.world.owls.add(agent, wake=wake)
    one.run(until=2), other.run(until=2)
    assert one.digest() == other.digest()


@pytest.mark.parametrize("name", ["people", "walkers", "stones", "farms", "guests", "pets"])
def test_a_populations_table_and_a_recordings_round_trip(name, tmp_path):
    class Clerk(sc.State):
        stage: Literal["well", "ill"] = "well"
        job: Job = Job.IDLE
        wealth: float = 0
        boss: sc.Ref | None = None
        age: int | None = None
        shift: Literal["day", "night"] | None = None

    class Filled(Country):
        columns = Clerk

        def populate(self):
            table = {"job": ["cook", "none"], "boss": [1, None], "kind": [0, 1]}
            table |= {"age": [None, -1], "shift": ["night", None]}
            agents = {0: Cat, 1: Dog} if name == "pets" else None
            getattr(self, name).add_table(table, agents, wealth=np.nan, stage="ill")

        def step(self):
            pass

    with sc.Simulation(Filled, seed=1) as sim:
        recording = sim.record(tmp_path / "run")
        sim.run(2)
        source = getattr(sim.world, name)
        for table in source.table(), recording.table(name, step=2):
            copy = getattr(sc.Simulation(Filled, seed=2).world, name)
            copy.remove(copy.ids)
            copy.add_table(table)
            assert copy["boss"].tolist() == [3, -1] and np.isnan(copy["wealth"]).all()
            assert listed(copy, "id", "boss", "wealth") == listed(source, "id", "boss", "wealth")
        with pytest.raises(sc.InputError, match="several frames"):
            copy.add_table(recording.table(name))


SCRIPT = """
import sys
import swarmcore as sc

class Pet(sc.State):
    home: int = 0
    friend: sc.Ref | None = None

class Cat(sc.Agent[sc.Actions]):
    def update(self, actions): pass

class Dog(Cat):
    def __init__(self): self.age = 0
    def update(self, actions): self.age += 1

class Living(sc.Actions[Pet]): pass

class Yard(sc.World):
    def setup(self):
        self.pets = self.add_population("pets", Living, sc.Grid((9, 9)))
    def populate(self):
        rows = [
            {"id": k + 5, "kind": k % 3 == 0, "home": f"H{k}", "friend": 11 - k, "x": k, "y": 8 - k}
            for k in range(7)
        ]
        self.pets.add_table(rows, {False: Cat, True: Dog})
        self.pets.add_table(self.pets.table())
        self.pets.add_table(rows[3:4], Dog)
    def step(self):
        self.pets.act()

sim = sc.Simulation(Yard, seed=1, **OPTIONS)
sim.run(2)
assert not {"pandas", "polars"} & set(sys.modules)
sys.stdout.write(sim.digest() + "\\n")
"""


def test_ranks_add_the_agents_of_one_process(mpiexec, tmp_path):
    script = tmp_path / "yard.py"
    script.write_text("OPTIONS = {}" + SCRIPT)
    alone = subprocess.run([sys.executable, script], capture_output=True, text=True, check=True)
    script.write_text("from mpi4py import MPI\nOPTIONS = {'comm': MPI.COMM_WORLD}" + SCRIPT)
    job = mpiexec(3, script)
    assert job.returncode == 0, job.stderr
    assert job.stdout == alone.stdout * 3
