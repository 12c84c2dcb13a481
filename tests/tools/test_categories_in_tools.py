"""Categories, references and None show as themselves in recordings, pictures and the inspector."""

import enum
import json
from pathlib import Path
from typing import Literal

import duckdb
import numpy as np
import pandas as pd
import polars as pl
import pyarrow.parquet as pq
import pytest
from rule_worlds import Job, Person, Rank, Town

import swarmcore as sc
from swarmcore.canvas import PALETTE, Markers
from swarmcore.render.replay import Replay
from swarmcore.viewer.live import SimulationSource
from swarmcore.viewer.recorded import RecordingSource

CODED = ["stage", "job", "rank", "floor", "infector", "since"]
STAGES = ("well", "ill", "immune")


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def colors_by_id(canvas):
    return {
        id: layer.colors.palette[0 if layer.colors.index is None else layer.colors.index[row]]
        for layer in canvas.layers
        if isinstance(layer, Markers)
        for row, id in enumerate(layer.ids.tolist())
    }


def with_looks(look, each=None):
    members = {"looks": lambda self, population: look(population) if callable(look) else look}
    return type("Town", (Town,), members | ({"look": lambda self, m: each(m)} if each else {}))


@pytest.mark.parametrize("columns", [None, CODED])
def test_every_reader_gets_names_and_nulls(columns):
    with sc.Simulation(Town, seed=1) as sim:
        sim.record("out", columns=columns).flush()  # a first file with nothing but None in some
        sim.run(steps=8)
        wanted = {name: sim.table()[name].tolist() for name in CODED}
    wanted["infector"] = [None if id < 0 else id for id in wanted["infector"]]
    assert set(wanted["job"]) == {None, "SMITH"}
    assert set(wanted["rank"]) == {"LOW", "HIGH"}
    frame = pl.read_parquet("out/people").filter(step=8).select(CODED)
    assert frame.to_dict(as_series=False) == wanted
    assert frame.dtypes == [pl.String] * 3 + [pl.Int64] * 3
    rows = duckdb.sql(f"select {','.join(CODED)} from 'out/people/*.parquet' where step = 8")
    assert sorted(rows.fetchall(), key=repr) == sorted(frame.rows(), key=repr)
    last = pd.read_parquet("out/people", dtype_backend="numpy_nullable").query("step == 8")
    assert {n: [None if pd.isna(v) else v for v in last[n]] for n in CODED} == wanted
    table = sc.open_recording("out").table("people", 8)
    assert table["stage"].tolist() == wanted["stage"]
    assert np.array_equal(table["since"], np.array(wanted["since"], float), equal_nan=True)


@pytest.mark.parametrize("compile", [False, True])
def test_logs_and_metrics_name_categories_and_give_ids(compile):
    result = sc.run(Town, seed=1, record="out", compile=compile)
    assert (result["metrics"]["trade"], result["metrics"]["top"]) == ("SMITH", "HIGH")
    assert "SMITH,HIGH" in Path("out/metrics.csv").read_text()
    rows = pl.read_parquet("out/recoveries")
    assert set(rows.select("job", "rank").rows()) == {("SMITH", "HIGH")}
    assert rows["who"].dtype == rows["by"].dtype == pl.Int64


def test_an_enum_of_no_column_is_still_its_value():
    class Weather(enum.Enum):
        RAIN = 3

    with sc.Simulation(Town, seed=1) as sim:
        recording = sim.record("out")
        sim.world.log("notes", sky=Weather.RAIN, jobs=[Job.SMITH], counts={Job.FARMER: 2})
        row = {name: values[0] for name, values in recording.table("notes").items()}
    assert (row["sky"], row["jobs"], row["counts"]) == (3, ["SMITH"], '{"FARMER": 2}')


def test_a_resumed_recording_is_the_same():
    sc.run(Town, seed=1, record="whole")
    with sc.Simulation(Town, seed=1) as sim:
        sim.record("out")
        sim.run(steps=3)
        sim.save("town.ckpt")
        sim.run(steps=2)
    with sc.load("town.ckpt", world=Town) as sim:
        sim.record("out", overwrite=True)
        sim.run(steps=5)
    assert pq.read_table("out/people").equals(pq.read_table("whole/people"))


def test_ranks_record_the_same(mpiexec_path):
    world = f"{Path(__file__).with_name('rule_worlds.py')}:Town"
    sc.run(world, seed=1, record="one")
    sc.run(world, seed=1, record="two", ranks=2)
    for table in ("people", "recoveries", "metrics"):
        assert pq.read_table(f"two/{table}").equals(pq.read_table(f"one/{table}"))


class Odd(sc.State):
    mixed: Literal["1", 1, None] = sc.visible(1)
    maybe: Literal[True, False, None] = None
    time: int | None = 2**60 + 1
    team: Literal["red", "blue"] = "blue"


class Oddities(sc.World):
    def setup(self):
        self.odd = self.add_population("odd", Odd)
        self.people = self.add_population("people", Person)

    def populate(self):
        self.odd.add(count=2, mixed=np.array(["1", 1], object), maybe=[True, None])
        self.odd.add(time=None)
        self.people.add(count=2)

    def step(self):
        pass


def test_unusual_columns_survive_a_replay():
    registry = sc.Registry()
    registry.add_world("odd", Oddities)
    with sc.Simulation("odd", registry=registry) as sim:
        sim.record("out")
        live = sim.paint()
        assert sim.table()["stage"].tolist() == [None] * 3 + ["well"] * 2
    assert pq.read_table("out/odd", columns=["mixed", "maybe", "time_"]).to_pydict() == {
        "mixed": ["'1'", "1", "1"],
        "maybe": [True, None, None],
        "time_": [2**60 + 1, 2**60 + 1, None],
    }
    assert [each.label for each in live.legends] == ["odd: mixed", "people: stage"]
    assert not set(live.legends[0].palette) & set(live.legends[1].palette)
    for replay in (Replay("out", registry), Replay("out")):
        assert replay.paint(0).legends == live.legends
        assert colors_by_id(replay.paint(0)) == colors_by_id(live)


@pytest.mark.parametrize(
    "look",
    [
        None,
        sc.Look(color="stage"),
        sc.Look(color=lambda people: people["stage"]),
        lambda people: sc.Look(color=people["stage"]),
    ],
)
def test_each_category_keeps_its_colour(look):
    with sc.Simulation(with_looks(look), seed=1) as sim:
        for _ in range(2):  # at first, nobody is immune
            canvas, table = sim.paint(), sim.table()
            (legend,) = canvas.legends
            assert (legend.label, legend.names, legend.palette) == ("stage", STAGES, PALETTE[:3])
            wanted = [PALETTE[STAGES.index(stage)] for stage in table["stage"]]
            assert colors_by_id(canvas) == dict(zip(table["id"].tolist(), wanted, strict=True))
            sim.run(steps=6)


@pytest.mark.parametrize(
    ("look", "each", "legend"),
    [
        (
            sc.Look(color="job", categories={Job.SMITH: "bad", None: "ink"}),
            None,
            {"SMITH": "bad", "None": "ink", "FARMER": PALETTE[0]},
        ),
        (
            sc.Look(color="rank", categories={"HIGH": "bad", Rank.LOW: "good"}),
            None,
            {"HIGH": "bad", "LOW": "good"},
        ),
        (
            sc.Look(color="rank", colormap=["#000", "#fff"]),
            None,
            {"LOW": "#000000", "HIGH": "#ffffff"},
        ),
        (None, lambda member: sc.Look(member.rank), {"LOW": PALETTE[0], "HIGH": PALETTE[1]}),
    ],
)
def test_colours_can_be_chosen(look, each, legend):
    with sc.Simulation(with_looks(look, each), seed=1) as sim:
        sim.run(steps=8)
        canvas, table = sim.paint(), sim.table()
    (shown,) = canvas.legends
    assert dict(zip(shown.names, shown.palette, strict=True)) == legend
    wanted = [legend[str(name)] for name in table[shown.label]]
    assert colors_by_id(canvas) == dict(zip(table["id"].tolist(), wanted, strict=True))


def test_a_category_named_after_a_colour_has_it():
    world = type(
        "Teams", (Oddities,), {"looks": lambda s, p: sc.Look("team") if p is s.odd else None}
    )
    with sc.Simulation(world) as sim:
        assert sim.paint().legends[0].palette == ("#dc4437", "#2f80d9")


def test_a_function_of_the_columns_gets_values_and_none_has_no_amount():
    with sc.Simulation(with_looks(sc.Look(lambda c: c["stage"] == "ill")), seed=1) as sim:
        assert list(colors_by_id(sim.paint()).values()).count("accent") == 5
    with sc.Simulation(with_looks(sc.Look("since")), seed=1) as sim:
        sim.run(steps=4)
        assert sim.paint().legends[0].low == 1


@pytest.mark.parametrize(
    ("look", "words"),
    [
        (sc.Look(color="stage", categories={"il": "red"}), "did you mean 'ill'"),
        (sc.Look(size="stage"), "holds categories"),
    ],
)
def test_a_wrong_look_is_refused(look, words):
    with sc.Simulation(with_looks(look)) as sim, pytest.raises(sc.InputError, match=words):
        sim.paint()


def test_a_replay_runs_the_worlds_own_painting():
    class Traced(with_looks(sc.Look("job"), lambda m: m.infector and sc.Look(shape="ring"))):
        def paint(self, canvas):
            super().paint(canvas)
            people = self.people
            roots = people.count(people["infector"] == None)  # noqa: E711
            canvas.legend(f"{people.count(people['stage'] == 'ill')} {roots}", ["ill"])

    registry = sc.Registry()
    registry.add_world("town", Traced)
    with sc.Simulation("town", seed=1, registry=registry) as sim:
        sim.record("out")
        sim.run(steps=8)
        live = sim.paint()
    replay = Replay("out", registry)
    again = replay.paint(8)
    assert replay.note is None
    assert (again.legends, colors_by_id(again)) == (live.legends, colors_by_id(live))


def test_a_damaged_description_of_a_column_is_refused():
    sc.run(Town, seed=1, steps=1, record="out")
    manifest = json.loads((path := Path("out/manifest.json")).read_text())
    path.write_text(json.dumps(manifest | {"column_types": {"people": {"stage": 3}}}))
    with pytest.raises(sc.InputError, match="damaged"):
        sc.open_recording("out")


def test_the_inspector_shows_names_and_references():
    with sc.Simulation(Town, seed=1) as sim:
        people = sim.world.people
        people.get(0).infector, people.get(1).infector = people.get(5), people.get(6)
        people.get(0).job, people.get(0).since = Job.FARMER, 4
        people.remove([6])
        sim.record("out").close()
        for source in (SimulationSource(sim), RecordingSource("out")):
            shown = [[str(source.look(id).agent[name]) for name in CODED] for id in range(3)]
            source.close()
            assert shown == [
                ["well", "FARMER", "LOW", "None", "agent 5", "4"],
                ["well", "None", "LOW", "None", "agent 6 (gone)", "None"],
                ["well", "None", "LOW", "None", "None", "None"],
            ]
