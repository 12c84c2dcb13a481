"""Charts are sampled on the model's clock, keep their peaks, and say what they leave out."""

import contextlib
import math
import time

import numpy as np
import pytest
from playwright.sync_api import expect

import swarmcore as sc
from swarmcore.viewer.charts import MOST_METRICS, Charts
from swarmcore.viewer.live import SimulationSource
from swarmcore.viewer.recorded import RecordingSource
from swarmcore.viewer.series import MOST_KEPT, SPANS, Series, thinned


class Spikes(sc.World):
    """Flat, but for one step up, one down and one without a value."""

    def step(self):
        pass

    def metrics(self):
        level = {1237: 9, 2001: -7, 2503: math.nan}.get(self.steps, 0)
        return {"level": level, "time": self.now, "words": "no"}


class Slow(Spikes):
    def metrics(self):
        time.sleep(0.01)
        return {"count": self.steps}


def lines(charts):
    return {each["name"]: (each["times"], each["values"]) for each in charts["series"]}


def present(charts):
    charts.catch_up()
    return charts.described()


def attached(sim):
    charts = Charts()
    charts.attach(sim)
    return charts


def played(world, **options):
    """At full speed, and looked at as often as can be."""
    with contextlib.closing(SimulationSource(sc.Scenario(world, **options))) as source:
        source.handle("speed", {"speed": None})
        source.handle("play", {})
        while source.playing:
            source.look(None)
        return source.look(None).status["charts"], source.sim.digest()


def test_every_step_is_charted_at_full_speed():
    charts, digest = played("virus", seed=4, steps=100)
    with sc.Simulation("virus", seed=4) as sim, sim.record() as history:
        sim.run(100)
        assert lines(charts)["infected"][1].tolist() == history.table()["infected"].tolist()
        assert digest == sim.digest()
    assert lines(charts)["infected"][1].max() == 435 and not charts["notes"]


def test_a_world_without_steps_has_one_chart_however_it_is_run():
    charts, digest = played("clinic", seed=3)
    assert digest == sc.run("clinic", seed=3)["digest"] and not charts["notes"]
    with sc.Simulation("clinic", seed=3) as sim:
        other = attached(sim)
        for until in 0.3, 77.7, 1000.1, 1440:
            sim.step()
            sim.run(until=max(until, sim.now))
            seen = present(other)
    np.testing.assert_equal(seen, charts)
    with sc.Simulation("clinic", seed=3) as sim, sim.record(interval=0.5) as history:
        sim.run()
        for name, (_, values) in lines(charts).items():
            truth = history.table()[name]
            assert (np.nanmin(values), np.nanmax(values)) == (np.nanmin(truth), np.nanmax(truth))


def test_a_distant_event_takes_few_samples_and_its_run_is_not_refused():
    class Sparse(sc.World):
        dt, default_until = None, 1e-3
        readings = 0

        def metrics(self):
            Sparse.readings += 1
            return {}

    with sc.Simulation(Sparse) as sim:
        attached(sim)
        sim.schedule(9e9, int)
        sim.run(until=9e9)
    assert 2048 < Sparse.readings < 100_000


def test_thinning_as_it_goes_keeps_what_thinning_the_whole_does():
    times = np.arange(30_000) / 3
    values = np.random.default_rng(1).normal(size=len(times)).round(1)
    values[777] = np.nan
    series = Series()
    for sample in zip(times, values, strict=True):
        series.add(*sample)
    line = series.line_to(times[-1], values[-1])
    np.testing.assert_equal(line, thinned(times, values))
    assert len(series) <= MOST_KEPT and SPANS <= len(line[0]) <= 3 * SPANS
    assert (line[0][0], line[0][-1]) == (0, times[-1]) and np.isnan(line[1]).sum() == 1
    assert (np.nanmin(line[1]), np.nanmax(line[1])) == (np.nanmin(values), np.nanmax(values))


def test_a_replay_has_the_charts_of_its_run_with_their_peaks(tmp_path):
    with sc.Simulation(Spikes) as sim:
        charts = attached(sim)
        sim.record(tmp_path / "all"), sim.record(tmp_path / "some", every=10)
        sim.run(3000)
        live = present(charts)
    np.testing.assert_equal(RecordingSource(tmp_path / "all").about["charts"], live)
    times, values = lines(live)["level"]
    assert times[values != 0].tolist() == [1237, 2001, 2503] and len(times) < 3 * SPANS
    assert "has 301 frames" in RecordingSource(tmp_path / "some").about["charts"]["notes"][0]


def test_slow_metrics_are_passed_over_only_at_speed_and_the_chart_says_so():
    with sc.Simulation(Slow) as sim:
        charts = attached(sim)
        for _ in range(5):
            sim.step()
            charts.catch_up()
        sim.run(3, speed=5)
        assert lines(seen := present(charts))["count"][1].tolist() == list(range(9))
        assert not seen["notes"]
        sim.run(500)
        counts = lines(seen := present(charts))["count"][1]
        assert len(counts) < 100 and counts[-1] == 508 and "Sampled" in seen["notes"][0]
        sim.reset()
        assert not present(charts)["notes"]


@pytest.mark.parametrize("world", ["virus", "clinic"])
def test_going_back_or_starting_again_gives_the_same_chart(world):
    with sc.Simulation(world, seed=1) as sim:
        charts = attached(sim)
        sim.run(until=20)
        state, early = sim.state(), present(charts)
        sim.run(until=40)
        late = present(charts)
        charts.detach()
        sim.restore(state)
        charts.rewind(sim)
        np.testing.assert_equal(present(charts), early)
        sim.run(until=40)
        np.testing.assert_equal(present(charts), late)
        sim.reset()
        sim.run(until=40)
        np.testing.assert_equal(present(charts), late)


def test_metrics_that_fail_or_are_too_many_are_reported():
    class Odd(Spikes):
        def metrics(self):
            return {"huge": 10**400} | {f"m{k}": 1 / (self.steps - 2) for k in range(60)}

    with sc.Simulation(Odd) as sim:
        charts = attached(sim)
        sim.run(3)
        seen = present(charts)
    np.testing.assert_equal(lines(seen)["m0"][1], [-0.5, -1, np.nan, 1])
    assert isinstance(charts.fault, ZeroDivisionError)
    assert seen["notes"] == [f"These are the first {MOST_METRICS} of 61 metrics."]


@pytest.mark.parametrize("is_replay", [False, True])
def test_the_page_shows_units_and_descriptions(is_replay, show, page, tmp_path):
    if is_replay:
        sc.run("clinic", seed=3, until=60, record=tmp_path / "run")
    show(tmp_path / "run" if is_replay else "clinic")
    figure = page.locator("figure", has_text="waiting_doctor")
    expect(figure.locator(".reading")).to_have_text("0 patients")
    expect(figure).to_contain_text("In the queue for a doctor at present")
    expect(page.locator(".clock").get_by_title("Since the clinic opened")).to_have_text(
        "time 0 min"
    )
    expect(page.locator(".charts .notes")).to_be_visible(visible=is_replay)
