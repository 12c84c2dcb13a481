"""A replay shows what the run showed, or names what it lacks."""

import json
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pytest
import shapely

import swarmcore as sc
from swarmcore.canvas import Text
from swarmcore.journeys import JourneyDescription, Journeys, Traveller
from swarmcore.render.drawing import draw
from swarmcore.render.replay import Replay

RELEASED = Path(__file__).parent.parent / "storage" / "fixtures" / "released-1"
NOTES = []


class Idle(sc.Actions[Traveller]):
    pass


class Counter(sc.Agent[Idle]):
    turns = 0

    def update(self, actions):
        self.turns += 1 + actions.id

    @property
    def mood(self):
        return f"mood {self.turns}"


@dataclass
class Fire:
    size: int


class Weather:
    def __init__(self):
        self.wind = 0

    def words(self):
        return f"wind {self.wind}"


class Ledger(Weather):
    def state(self):
        return self.wind

    def restore(self, state):
        self.wind = state


def caption(world):
    return world.fires, world.weather.words(), world.ledger.words(), world.history


class Town(sc.World):
    """Its picture reads each kind of state."""

    class Params(sc.Params):
        taxes: list[int] = []

    default_agents = {Counter: 2}
    transient = ("weather",)
    alarm = False

    def setup(self):
        self.people = self.add_population("people", Idle, sc.ContinuousSpace((10, 10)))
        self.desks = {"front": self.add_resource("desk", 1)}
        self.journeys = self.attach("journeys", Journeys(self.people))
        self.journeys.add_waypoint((1, 1), name="well")
        self.ledger, self.weather = self.attach("ledger", Ledger()), Weather()
        self.fires, self.history, self.heat, self.unpainted = {}, [], np.zeros((3, 3)), 0

    def populate(self):
        super().populate()
        self.announce("founded")
        self.chief = self.people.get(1)
        self.way = self.journeys.add_journey(JourneyDescription(["well"]))

    def step(self):
        self.people.act()
        self.announce(f"day {self.steps}")
        self.desks["front"].request(self.served)
        self.fires[self.steps % 2] = Fire(self.steps)
        self.history.append(self.steps)
        self.params.taxes.append(self.steps)
        self.heat[self.steps % 3] += 1
        self.ledger.wind = self.weather.wind = self.unpainted = self.steps
        if self.steps == 2:
            self.alarm = self.visitor = True
            self.journeys.start(0, self.way)
            self.journeys.add_exit([(7, 7), (9, 7), (9, 9)])
        if self.steps == 4:
            del self.visitor
            self.history = self.history[-1:]

    def served(self, request):
        pass

    def paint(self, canvas):
        super().paint(canvas)
        canvas.heatmap(self.heat)
        queues = self.desks["front"].queue_length, self.journeys.stage("well").count_targeting()
        said = self.alarm, getattr(self, "visitor", None), self.params.taxes, self.chief.id
        moods = [each.agent.mood for each in self.people]
        canvas.text((5, 5), (caption(self), queues, said, moods))


class Opaque(sc.World):
    """Its picture reads what cannot be recorded."""

    def setup(self):
        self.calm, self.large, self.pens, self.wind_0 = np.ones(200_000), np.zeros(200_000), [], 0

    def step(self):
        NOTES.append(1)
        self.large += 1
        self.pens.append(Weather())
        self.wind_0 += 1

    def paint(self, canvas):
        values = self.calm[0], self.large[0], len(self.pens), getattr(self, f"wind_{0}"), len(NOTES)
        canvas.text((0, 0), values)


@pytest.fixture
def registry():
    registry = sc.Registry()
    registry.add_world("town", Town)
    registry.add_world("opaque", Opaque)
    return registry


def seen(canvas):
    texts = [layer.text for layer in canvas.layers if isinstance(layer, Text)]
    return np.asarray(draw(canvas, 120)), texts, canvas.legends


def assert_replays(path, live, registry=None):
    replay = Replay(path, registry)
    assert len(replay.times) == len(live)
    for k in [*range(len(live)), *reversed(range(len(live)))]:
        pixels, *words = seen(replay.paint(k))
        assert replay.note is None
        assert words == list(live[k][1:])
        assert (pixels != live[k][0]).mean() < 0.001  # agents may overlap in another order
    return replay


def watched(sim, steps, change=lambda step: None):
    live = [seen(sim.paint())]
    for step in range(steps):
        change(step)
        sim.step()
        live.append(seen(sim.paint()))
    return live


@pytest.mark.parametrize("world", sc.Registry.installed().world_names())
def test_each_bundled_world_replays_frame_by_frame(world, tmp_path):
    said = []
    with sc.Simulation(world, seed=3, listener=said.append) as sim:
        live, heard = [seen(sim.paint())], [list(said)]
        timing = {"interval": 20} if world == "clinic" else {"every": 1}
        sim.record(tmp_path / "run", **timing)
        sim.subscribe(lambda sim: live.append(seen(sim.paint())), **timing)
        sim.subscribe(lambda sim: heard.append(list(said)), **timing)
        sim.run(**({"until": 60} if world == "clinic" else {"steps": 3}))
    replay = assert_replays(tmp_path / "run", live)
    assert [replay.said(k) for k in range(4)] == heard
    assert (replay.ending, replay.unrecorded) == ("ended", [])


def test_doors_and_zones_come_move_and_go(tmp_path):
    with sc.Simulation("crowd", seed=1, agents={"walker": 3}) as sim:
        left, bottom, right, top = sim.world.extent()
        low, high = (shapely.box(left, y, right, y + 1) for y in (bottom + 2, (bottom + top) / 2))
        changes = [
            lambda: sim.world.set_zone("wet", low, 0.5),
            lambda: sim.world.add_door("gate", high),
            lambda: sim.world.set_zone("wet", high, 2),
            lambda: sim.world.remove_zone("wet"),
        ]
        sim.record(tmp_path / "run")
        live = watched(sim, 4, lambda step: changes[step]())
    assert len({str(legends) for *_, legends in live}) == 5
    assert_replays(tmp_path / "run", live)


def test_attributes_parts_and_memories_replay_and_change_no_digest(registry, tmp_path):
    with sc.Simulation("town", seed=1, registry=registry) as sim:
        sim.record(tmp_path / "run")
        live, digest = watched(sim, 5), sim.digest()
    with sc.Simulation("town", seed=1, registry=registry) as sim:
        sim.run(5)
        assert sim.digest() == digest
    replay = assert_replays(tmp_path / "run", live, registry)
    assert replay.said(2) == ["founded", "day 1", "day 2"]
    assert replay.said(5, most=1) == ["day 5"]
    table = sc.open_recording(tmp_path / "run").table("_picture")
    assert "self.unpainted" not in table["name"]
    assert table["step"][table["name"] == "self.alarm"].tolist() == [0, 2]
    assert table["appended"][table["name"] == "self.history"][2] == '["list",2]'


def test_a_resume_writes_the_rows_of_an_unbroken_run(tmp_path):
    sc.run("hello", seed=1, steps=6, record=tmp_path / "whole")
    sc.run("hello", seed=1, steps=3, record=tmp_path / "parts", checkpoint=tmp_path / "a.ckpt")
    sc.resume(tmp_path / "a.ckpt", until=6)
    for name in ("_picture", "_announcements"):
        whole, parts = (sc.open_recording(tmp_path / n).table(name) for n in ("whole", "parts"))
        np.testing.assert_equal(parts, whole)


def test_what_cannot_be_recorded_is_named(registry, tmp_path):
    with sc.Simulation("opaque", seed=1, registry=registry) as sim:
        sim.record(tmp_path / "run")
        sim.run(3)
    replay = Replay(tmp_path / "run", registry)
    replay.paint(2)
    for lack in (
        "self.large (too large)",
        "self.pens (it cannot",
        "self.wind_0",
        "NOTES (a global",
    ):
        assert lack in replay.note
    assert "calm" not in replay.note


@pytest.mark.parametrize(
    ("world", "columns", "lack"),
    [
        ("crowd", "metrics", "the population people"),
        ("hello", "speakers", "self.lines"),
        ("wolfsheep", "x,y", "the field grass"),
        ("virus", "hosts", "the links infections"),
    ],
)
def test_what_was_left_out_is_named(world, columns, lack, tmp_path):
    sc.run(world, seed=1, steps=1, record=tmp_path / "run", record_columns=columns)
    assert lack in sc.render_to(tmp_path / "run", tmp_path / "a.png", size=64)["note"]


@pytest.mark.parametrize(("name", "lack"), [("hello", "self.lines"), ("crowd", "building.doors")])
def test_a_released_recording_names_what_it_lacks(name, lack):
    replay = Replay(RELEASED / name)
    replay.paint(-1)
    assert lack in replay.note


def test_a_stored_value_cannot_name_a_function(tmp_path):
    import pyarrow as pa
    import pyarrow.parquet as pq

    sc.run("hello", seed=1, steps=1, record=tmp_path / "run")
    table = pq.read_table(part := tmp_path / "run" / "picture" / "00000000.parquet")
    values = pa.array([json.dumps(["method", "world", "step"])] * len(table))
    pq.write_table(table.set_column(table.column_names.index("value"), "value", values), part)
    replay = Replay(tmp_path / "run")
    replay.paint(1)
    assert "self.lines (it cannot be read" in replay.note


def test_an_open_replay_refuses_the_frames_of_another_run(tmp_path):
    sc.run("hello", seed=1, steps=2, record=tmp_path / "run", checkpoint=tmp_path / "a.ckpt")
    replay = Replay(tmp_path / "run")
    sc.resume(tmp_path / "a.ckpt", until=4)
    assert replay.inspect(2, 0)["kind"] == "gentleman"
    sc.run("hello", seed=2, steps=2, record=tmp_path / "run", overwrite=True)
    with pytest.raises(sc.InputError, match="replaced or cut"):
        replay.paint(1)


def test_a_part_that_the_world_has_gained_since_is_not_missed(tmp_path, monkeypatch):
    with monkeypatch.context() as earlier:  # a crowd whose painting knows nothing of jams
        earlier.setattr("swarmcore_crowd.world.PaintedCrowd.paint", sc.World.paint)
        earlier.setattr(
            "swarmcore_crowd.world.PaintedCrowd.paint_space",
            lambda crowd, canvas, space: (crowd.building.doors, crowd.building.zones),
        )
        sc.run("crowd", seed=1, agents={"walker": 3}, steps=1, record=tmp_path)
    replay = Replay(tmp_path)
    assert "final_map" not in replay.manifest["picture"]
    replay.paint(-1)
    assert replay.note is None
