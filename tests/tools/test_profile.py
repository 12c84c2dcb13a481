"""The profiler counts exactly, accounts for the whole run, and leaves nothing changed."""

import functools
import json
import signal
import time
from concurrent.futures import ThreadPoolExecutor

import pytest
from click.testing import CliRunner

import swarmcore as sc
from swarmcore.cli import main
from swarmcore.tools.profile import profiler


def spin(seconds):
    end = time.thread_time() + seconds
    while time.thread_time() < end:
        pass


class Quick(sc.Agent[sc.ContinuousActions]):
    def update(self, actions):
        actions.neighbors()


class Slow(sc.Agent[sc.ContinuousActions]):
    def __init__(self):
        self.notes = bytes(10_000)

    def update(self, actions):
        spin(0.004)


class Room(sc.World):
    default_agents = {Quick: 7, Slow: 3}

    def setup(self):
        self.add_population("all", sc.ContinuousActions, sc.ContinuousSpace((1, 1)), sight=2)


def check_accounts(report):
    parts = report["parts"]
    assert min(parts.values()) >= 0
    assert sum(parts.values()) == pytest.approx(report["run_seconds"])
    assert sum(row["turns"] for row in report["classes"]) == report["agent_steps"]
    assert sum(row["seconds"] for row in report["classes"]) == pytest.approx(parts["turns"])
    assert json.dumps(report)


@pytest.mark.parametrize("world", sorted(sc.Registry.installed().world_names()))
def test_any_world_keeps_its_digest(world, tmp_path):
    report = sc.profile(world, seed=1, until=3, trace=tmp_path / "trace.json")
    assert report["digest"] == sc.run(world, seed=1, until=3)["digest"]
    check_accounts(report)


@pytest.mark.parametrize("threads", [1, 2])
def test_forms_share_a_population(threads):
    cast = {"bird": 4500, "bird-numpy": 200, "bird-python": 100}
    options = {"seed": 1, "steps": 2, "agents": cast, "threads": threads}
    report = sc.profile("flock", **options)
    assert report["digest"] == sc.run("flock", **options)["digest"]
    assert {row["name"]: row["turns"] / 2 for row in report["classes"]} == cast
    check_accounts(report)


def test_classes_lines_neighbours_and_memory():
    report = sc.profile(Room, seed=1, steps=5)
    seconds = {row["class"]: row["seconds"] for row in report["classes"]}
    assert seconds["Slow"] >= 0.05
    assert (report["queries"], report["neighbors_per_query"]) == (35, 9)
    assert report["functions"][0]["function"] == "spin"
    assert report["lines"][0]["file"] == __file__
    assert [(row["name"], row["count"]) for row in report["events"]] == [("Room.step", 5)]
    (memory,) = report["memory"]
    assert memory["column_bytes"] >= 10 * 16
    assert 30_000 < memory["object_bytes"] < 40_000


def test_a_held_simulation_runs_on_and_a_rare_event_is_not_missed():
    with sc.Simulation(seed=1) as sim:
        sim.every(0.001, [].clear)
        sim.run(until=1)
        sim.schedule(5, functools.partial(spin, 0.02))
        report = sc.profile(sim, until=11, lines=False)
        events = {row["name"]: row for row in report["events"]}
        assert events["list.clear"]["count"] == 10_000
        assert events["spin"]["seconds"] >= 0.019
        assert report["lines"] is None
        sim.run(until=12)
        with pytest.raises(sc.InputError, match="leave seed out"):
            sc.profile(sim, seed=2)


def test_observers_have_their_own_part():
    with sc.Simulation("hello", seed=1) as sim:
        sim.subscribe(lambda _: spin(0.005))
        assert sc.profile(sim, steps=4)["parts"]["observers"] >= 0.019


def test_a_failure_restores_the_signal_and_leaves_a_trace(tmp_path):
    def handler(number, frame):
        pass

    before = signal.signal(signal.SIGPROF, handler)
    signal.setitimer(signal.ITIMER_PROF, 500, 700)
    try:
        with sc.Simulation(seed=1) as sim, pytest.raises(ZeroDivisionError):
            sim.schedule(1, lambda: 1 / 0)
            sc.profile(sim, trace=tmp_path / "trace.json")
        assert signal.getsignal(signal.SIGPROF) is handler
        assert signal.getitimer(signal.ITIMER_PROF) == pytest.approx((500, 700), abs=5)
        assert json.loads((tmp_path / "trace.json").read_text())["traceEvents"]
    finally:
        signal.setitimer(signal.ITIMER_PROF, 0)
        signal.signal(signal.SIGPROF, before)


def test_another_thread_gets_all_but_the_lines():
    with ThreadPoolExecutor(1) as pool:
        report = pool.submit(sc.profile, "hello", seed=1, steps=2).result()
    assert report["lines"] is None
    check_accounts(report)


def test_a_trace_is_bounded_and_nested_and_keeps_a_late_long_span(tmp_path, monkeypatch):
    monkeypatch.setattr(profiler, "SPANS", 50)
    with sc.Simulation("wander", seed=1) as sim:
        sim.schedule(sim.end_time(90), spin, 0.02)
        sc.profile(sim, steps=100, trace=tmp_path / "trace.json")
    trace = json.loads((tmp_path / "trace.json").read_text())
    spans = trace["traceEvents"][1:]
    assert len(spans) == 100
    assert trace["otherData"]["spans_left_out"] > 0
    assert {"spin", "index", "turns", "commit"} <= {span["name"] for span in spans}
    ends = []
    for span in spans:
        start, end = round(span["ts"] * 1000), round((span["ts"] + span["dur"]) * 1000)
        ends = [other for other in ends if other > start]
        assert all(end <= other for other in ends)
        ends.append(end)


def test_the_command(tmp_path):
    command = ["profile", "wander", "--seed", "1", "--steps", "3"]
    assert "agents' turns" in CliRunner().invoke(main, command).stdout
    check_accounts(json.loads(CliRunner().invoke(main, [*command, "--json"]).stdout))
    refused = CliRunner().invoke(main, [*command, "--trace", str(tmp_path / "no" / "trace.json")])
    assert refused.exit_code == 2
    assert "cannot write the trace" in refused.stderr
