"""`swarmcore crowd report`."""

import json
import math
import re
import sys
from concurrent.futures import ThreadPoolExecutor
from html.parser import HTMLParser

import numpy as np
import pytest
from click.testing import CliRunner
from shapely import box

import swarmcore as sc
from swarmcore.cli import main
from swarmcore_crowd import Crowd
from swarmcore_crowd.report import write_report
from swarmcore_crowd.report.meter import MeasuredCrowd, flows_of, unpack
from swarmcore_crowd.report.results import Results
from swarmcore_crowd.report.variants import Variant

NAME = "<script>$x$ {{ 1 }}\x1b[2J"
DOOR = {"kind": "exit", "area": box(5.5, 1, 6, 2).wkt}
ROOM = {"plan": box(0, 0, 6, 3).wkt, "stages": {"door": DOOR}, "people": [{"count": 5}]}
SCENARIO = f"""world = "crowd"
[params]
plan = "plan.wkt"
patience = 2
stages.{json.dumps(NAME)} = {{ kind = "exit", area = "{DOOR["area"]}" }}
people = [{{ count = 5 }}]
"""


def stair(y):
    ends = {"bottom": ("ground", 4), "top": ("first", 8)}
    return {end: {"floor": f, "line": [[x, y], [x, y + 1.2]]} for end, (f, x) in ends.items()}


HOUSE = {
    "floors": {
        "ground": {"plan": box(0, 0, 4, 5).wkt},
        "first": {"plan": box(8, 0, 14, 5).wkt, "elevation": 2.5},
    },
    "stairs": {"south": stair(0), "north": stair(3.8)},
    "rooms": {"study": {"floor": "first", "area": box(11, 0, 14, 2).wkt}},
    "doors": {"hall": {"floor": "first", "area": box(10, 0, 10.2, 5).wkt}},
    "stages": {"door": {"kind": "exit", "floor": "ground", "area": box(0, 0, 0.5, 1).wkt}},
    "people": [{"room": "study", "count": 4}, {"floor": "ground", "positions": [[2, 1]]}],
    "patience": 2,
}


class Page(HTMLParser):
    def __init__(self, path):
        super().__init__()
        self.tags, self.links, self.text = [], [], ""
        self.feed(path.read_text("utf-8"))

    def handle_starttag(self, tag, attributes):
        self.tags.append(tag)
        self.links += [value for name, value in attributes if name in ("src", "href")]

    def handle_data(self, data):
        self.text += data


@pytest.fixture
def in_process(monkeypatch):
    """Sweeps start no worker process."""
    sweep = sc.sweep
    with ThreadPoolExecutor(1) as pool:
        monkeypatch.setattr(sc, "sweep", lambda *a, **k: sweep(*a, **k, executor=pool))
        yield


@pytest.fixture
def scenario(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "plan.wkt").write_text(ROOM["plan"])
    (tmp_path / "room.toml").write_text(SCENARIO)
    return "room.toml"


def command(*words):
    return CliRunner().invoke(main, ["crowd", "report", *words])


def measure(params, until=None):
    """What the meter gives for one run, and a function that reads a map at a point."""
    with sc.Simulation(MeasuredCrowd, seed=1, params=params, threads=1) as sim:
        sim.run(until=until)
        found, layout = sim.metrics()["report"], sim.world.meter._layout
    return found, lambda map, *at: unpack(found[map])[layout.locate(np.array([at], float))[1][0]]


def test_the_command_reports_the_runs_that_run_gives(scenario, tmp_path):
    done = command(scenario, "--replicates", "3", "--workers", "1", "--block-exits", "--json")
    assert done.exit_code == 0, done.output
    found = json.loads(done.stdout)
    alone = [sc.run(scenario, seed=seed) for seed in found["seeds"]]
    times = [run["metrics"]["evacuation_time"] for run in alone]
    assert (found["runs"], found["unfinished"], found["times"]) == (3, 0, times)
    assert [found["median"], found["p95"]] == pytest.approx(np.quantile(times, [0.5, 0.95]))
    kept = sc.open_sweep(found["folder"]).table["digest"].to_pylist()
    assert kept[:3] == [run["digest"] for run in alone]
    [blocked] = found["variants"]
    assert (blocked["unfinished"], blocked["median"], blocked["p95"]) == (3, None, None)
    assert {run["cause"] for run in blocked["unfinished_runs"]} == {"trapped"}

    page = Page(tmp_path / "report.html")
    assert page.text.index("3 of 3 runs never finished") < page.text.index("Median")
    assert all(str(seed) in page.text for seed in found["seeds"])
    assert NAME in page.text and "script" not in page.tags
    assert all(link.startswith(("data:", "#")) for link in page.links)
    printed = command(scenario, "--replicates", "3", "--block-exits").stdout
    assert "6 runs, 0 of them new" in printed and "\x1b" not in printed


def test_runs_are_reused_only_while_they_are_right(scenario, tmp_path, in_process, monkeypatch):
    monkeypatch.setattr("swarmcore_crowd.report.page.page", lambda *_: "")

    def interrupt(done, total):
        if done == 1:
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        write_report(scenario, replicates=2, progress=interrupt)
    first = write_report(scenario, replicates=2)
    assert first["ran"] == 1
    assert write_report(scenario, replicates=2, block_exits=True)["ran"] == 2
    (tmp_path / "plan.wkt").write_text(box(-9, 0, 6, 3).wkt)
    longer = write_report(scenario, replicates=2)
    assert longer["ran"] == 2 and longer["median"] > first["median"]

    medians = []
    for left in 0, -9:  # a file that only a variant names
        (tmp_path / "other.wkt").write_text(box(left, 0, 6, 3).wkt)
        found = write_report(scenario, replicates=2, vary={"plan": ["other.wkt"]})
        medians.append(found["variants"][0]["median"])
    assert medians == [first["median"], longer["median"]]


def test_floors_rooms_doors_and_stairs(tmp_path, in_process):
    house = sc.Scenario("crowd", params=HOUSE)
    found = write_report(house, tmp_path / "a.html", replicates=1, block_stairs=True)
    cleared = {each["name"]: each for each in found["clearances"]}
    assert {name: each["people"] for name, each in cleared.items()} == dict(
        ground=1, first=4, south=0, north=0, study=4
    )
    order = [cleared[name]["empty"]["median"] for name in ("study", "first", "south", "ground")]
    assert order == sorted(set(order)) and order[-1] == pytest.approx(found["median"])
    assert cleared["ground"]["own_left"]["median"] <= 2

    def use(variant):
        return {flow["name"]: flow["people"] for flow in variant["flows"]}

    assert use(found) == {"door": 5, "south": 4, "north": 0, "hall": 4}
    assert use(found["variants"][0]) == {"door": 5, "south": 0, "north": 4, "hall": 4}
    assert found["flows"][1]["sfpe"] == pytest.approx(0.91, abs=0.01)
    assert Page(tmp_path / "a.html").tags.count("svg") == 2 * (2 + 2)


def test_those_without_a_stair_are_trapped_and_their_floor_never_clears(tmp_path, in_process):
    house = sc.Scenario("crowd", params=HOUSE | {"blocked_stairs": ["south", "north"]})
    found = write_report(house, tmp_path / "a.html", replicates=1)
    [run] = found["unfinished_runs"]
    assert (run["cause"], run["inside"]) == ("trapped", 4) and "4 on floor first" in run["detail"]
    ground, first = (each["empty"]["median"] for each in found["clearances"][:2])
    assert ground <= 2 and first is None


class Failing(Crowd):
    def step(self):
        raise RuntimeError("<broken>")


def test_failed_runs_of_a_world_of_ones_own_are_reported(tmp_path, in_process):
    found = write_report(Failing, tmp_path / "a.html", params=ROOM, replicates=2)
    assert (found["unfinished"], found["failed"], found["median"]) == (2, 2, None)
    assert "RuntimeError: <broken>" in Page(tmp_path / "a.html").text


def results_of(times):
    base = sc.Scenario("crowd", seed=1, params=ROOM)
    runs = [{"metrics": {"report": {"time": time}}} for time in times]
    return Results(Variant("", base, {}), runs)


def test_unfinished_runs_count_as_beyond_all_others():
    assert results_of([*range(1, 97), *[None] * 4]).p95.value == pytest.approx(95.05)
    found = results_of([*range(1, 95), *[None] * 6])
    assert (found.median.value, found.p95.value, found.has_converged) == (50.5, math.inf, False)


def test_convergence_takes_enough_runs_and_a_narrow_interval():
    assert results_of(np.linspace(100, 110, 72).tolist()).has_converged
    assert not results_of(np.linspace(100, 110, 71).tolist()).has_converged
    assert not results_of(np.geomspace(10, 1000, 100).tolist()).has_converged


def test_a_run_that_is_stopped_has_no_time():
    found, _ = measure(ROOM, until=1)
    assert found["time"] is None and not found["has_ended"] and found["cleared"][0] == [None]


@pytest.mark.parametrize("wall", [0.05, 0.3])
def test_density_is_of_the_floor_on_this_side_of_a_wall(wall):
    """A corridor of 0.7 m has 1.43 people a m², which is E. Over a whole disc it would be B."""
    plan = box(0, 0, 20, 0.7) | box(0, 0.7 + wall, 20, 6) | box(19, 0, 20, 6)
    people = [{"positions": [[x + 0.5, 0.35] for x in range(15)], "start": 99}]
    stages = {"door": {"kind": "exit", "area": box(19, 5, 20, 6).wkt}}
    found, read = measure({"plan": plan.wkt, "stages": stages, "people": people}, until=3)
    assert read("service", 7.6, 0.35) == 5
    assert read("service", 7.6, 0.72 + wall) == 0
    assert found["jam_longest"] == 0  # they have not started


def test_a_flight_has_the_levels_of_a_stair():
    layout = Variant("", sc.Scenario("crowd", seed=1, params=HOUSE), {}).layout
    areas = np.concatenate([cells.area_around for cells in layout.cells])
    levels = layout.service_levels(areas / 1.0)  # a square metre each
    assert set(levels[: layout.firsts[2]]) == {4} and set(levels[layout.firsts[2] :]) == {3}


def test_a_jam_is_waiting_at_a_narrow_exit_and_not_walking_slowly_or_queueing():
    found, read = measure(ROOM | {"people": [{"count": 40}]})
    assert found["jam_mean"] > 2 and read("jam", 5, 1.5) > 5 and read("jam", 0.2, 0.2) < 3
    slow = [{"positions": [[3, 1.5]], "desired_speed": 0.25}]
    assert measure(ROOM | {"people": slow})[0]["jam_longest"] == 0
    stages = {"door": DOOR, "desk": {"kind": "queue", "slots": [[3, 1.5]], "every": 9}}
    journeys = {"out": {"start": "desk", "next": {"desk": "door"}}}
    queued = {"stages": stages, "journeys": journeys, "people": [{"positions": [[1, 1.5]]}]}
    assert measure(ROOM | queued)[0]["jam_longest"] == 0


def test_waiting_for_a_full_flight_is_a_jam_and_climbing_it_slowly_is_not():
    slow = [{"floor": "first", "positions": [[9, 0.6]], "speed_down": 0.25, "desired_speed": 0.5}]
    assert measure(HOUSE | {"people": slow})[0]["jam_longest"] == 0
    full = {"stairs": {"south": stair(0)}, "people": [{"floor": "first", "count": 40}]}
    with sc.Simulation(MeasuredCrowd, params=HOUSE | full | {"patience": 30}, seed=1) as sim:
        sim.run()
        painted = sim.world.jams.table()["person_seconds"].sum()
        assert 40 * sim.world.meter.results()["jam_mean"] == pytest.approx(painted, rel=0.2)


def test_a_door_is_listed_with_its_rooms_and_its_peak_is_not_below_its_mean(tmp_path, in_process):
    rooms = {"Hall": box(3.2, 0, 6, 3), "Room 7": box(0, 0, 3, 3)}
    params = ROOM | {
        "rooms": {name: {"area": area.wkt} for name, area in rooms.items()},
        "doors": {"door_1": {"area": box(3, 0, 3.2, 3).wkt}},
        "people": [{"room": "Room 7", "count": 10}],
        "patience": 2,
    }
    out = tmp_path / "report.html"
    found = write_report(sc.Scenario("crowd", params=params), out, replicates=1, block_exits=True)
    assert all(flow["peak"] >= flow["mean"] > 1 for flow in found["flows"])
    assert ">door_1 (Hall – Room 7)<" in out.read_text("utf-8")
    [run] = found["variants"][0]["unfinished_runs"]
    assert "floor" not in run["detail"]


def test_flows_leave_out_stragglers():
    assert flows_of([0.0, *np.arange(100, 140, 0.5), 500.0]) == (82, 0, 500, 2, 2)


@pytest.mark.parametrize(
    ("words", "error"),
    [
        (["--out", "mine.html"], "mine.html exists and is no crowd report"),
        (["--out", "room.toml", "--overwrite"], "end its name in .html"),
        (["--set", "people.0.count=0"], "nobody to evacuate"),
        (["--set", "patience=none"], "give --until"),
        (["--vary", "people.0.count=5,5000"], "with people.0.count=5000"),
        (["--block-stairs"], "no `stairs`"),
        (["--replicates", "0"], "replicates"),
    ],
)
def test_bad_input_is_refused_before_any_run(scenario, tmp_path, words, error):
    (tmp_path / "mine.html").write_text("<!DOCTYPE html><p>Mine")
    done = command(scenario, *words)
    assert done.exit_code == 2 and error in done.stderr
    assert sorted(path.name for path in tmp_path.iterdir()) == ["mine.html", "plan.wkt", scenario]


def test_a_missing_library_names_the_extra(scenario, monkeypatch):
    monkeypatch.setitem(sys.modules, "jinja2", None)
    with pytest.raises(sc.InputError, match=re.escape("pip install '.[report]'")):
        write_report(scenario)
