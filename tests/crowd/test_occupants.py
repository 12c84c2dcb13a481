"""Distributions, profiles and mixes."""

from collections import Counter

import numpy as np
import pytest
import shapely
from scipy import stats
from scipy.spatial.distance import pdist
from shapely import box

import swarmcore as sc
from swarmcore_crowd.experiments.setups import thin_door
from swarmcore_crowd.scenario.distributions import Distribution
from swarmcore_crowd.scenario.profiles import IMO_GROUPS

WEST = box(0, 0, 8, 8)
SPEEDS = "desired_speed", "speed_down", "speed_up"
CHAIRS = {"adult": 0.9, "wheelchair": 0.1}


def crowd(*people, seed=1, **params):
    stages = {"door": {"kind": "exit", "area": box(29, 0, 30, 30)}}
    params = {"plan": box(0, 0, 30, 30), "stages": stages, "people": list(people)} | params
    return sc.Simulation("crowd", seed=seed, params=params)


def table(*people, **options):
    with crowd(*people, **options) as sim:
        return sim.table()


def room_with_door(width):
    plan = WEST | box(8, 4 - width / 2, 8.2, 4 + width / 2) | box(8.2, 0, 13, 8)
    return {"plan": plan, "stages": {"out": {"kind": "exit", "area": box(12, 0, 13, 8)}}}


def least_gap(people):
    """Between the edges of any two bodies."""
    first, second = np.triu_indices(len(people["x"]), 1)
    distances = pdist(np.column_stack([people["x"], people["y"]]))
    return (distances - people["radius"][first] - people["radius"][second]).min()


@pytest.mark.parametrize(
    ("given", "reference"),
    [
        ({"gamma": [1.291, 103.901]}, stats.gamma(1.291, scale=103.901)),
        ({"gamma": [0.4, 20], "shift": 30}, stats.gamma(0.4, 30, 20)),
        ({"weibull": [139.285, 1.195]}, stats.weibull_min(1.195, scale=139.285)),
        ({"weibull": [20, 0.6], "shift": 5, "max": 60}, stats.weibull_min(0.6, 5, 20)),
        ({"exponential": 10, "shift": 60, "min": 65}, stats.expon(60, 10)),
        ({"uniform": [-5, 5], "shift": 10}, stats.uniform(5, 10)),
        (
            {"lognormal": [3.95, 0.84], "shift": 400, "max": 700},
            stats.lognorm(0.84, 400, np.exp(3.95)),
        ),
    ],
)
def test_a_distribution_agrees_with_scipy(given, reference):
    distribution = Distribution(**given)
    values = distribution.draw("start", 20_000, sc.Random(1))
    low, high = reference.cdf([given.get("min", 0), given.get("max", np.inf)])
    assert stats.kstest((reference.cdf(values) - low) / (high - low), "uniform").pvalue > 0.01
    assert np.mean(values > distribution.highest_value()) < 0.001


@pytest.mark.parametrize(
    ("keys", "message"),
    [
        ({"start": {"gamma": [0, 1]}}, r"give \[shape, scale\], with a shape from"),
        ({"start": {"gamma": 3}}, r"gamma is 3; give \[shape, scale\]"),
        ({"start": {"weibull": [-1, 1]}}, r"give \[scale, shape\]"),
        ({"start": {"weibull": [1.195, 139.285]}}, "about 1.195 s; swap them"),
        ({"start": {"shift": 3}}, "exactly one of .*gamma, weibull"),
        ({"start": {"uniform": [0, 9], "shift": -1}}, "start is -1"),
        ({"start": {"exponential": 9, "shift": 400, "max": 300}}, "hardly ever"),
        ({"group": {"choice": [0, 1], "shift": 0.5}}, "whole number"),
        ({"profile": "adlut"}, "people.0: unknown profile 'adlut'; did you mean 'adult'"),
        ({"profile": {"adult": 1, "chlid": 0}}, "did you mean 'child'"),
        ({"profile": {"adult": 0}}, "give a share above 0"),
        ({"profile": {"adult": -1}}, "'people.0.profile.adult' is -1"),
        ({"profile": "adult", "count": 10**9}, "do not fit"),
    ],
)
def test_a_bad_group_is_refused(keys, message):
    with pytest.raises(sc.InputError, match=message):
        crowd({"count": 1} | keys)


@pytest.mark.parametrize(
    ("profiles", "message"),
    [
        ({"a": {"profile": "b"}, "b": {"profile": {"a": 1}}}, "a → b → a"),
        ({"a": {"profile": "nobody"}}, "a: unknown profile 'nobody'"),
        ({"a": {"speed_up": 11}}, "speed_up is 11"),
        ({"a": {"speed_dwon": 1}}, "profiles.a.speed_down"),
    ],
)
def test_a_bad_profile_is_refused_even_if_unused(profiles, message):
    with pytest.raises(sc.InputError, match=message):
        crowd(profiles=profiles)


def test_imo_has_its_shares_and_each_person_one_quantile():
    profiles = {name: {"profile": name, "group": k} for k, name in enumerate(IMO_GROUPS)}
    people = table({"count": 1000, "profile": "imo"}, profiles=profiles)
    assert np.bincount(people["group"]).tolist() == [70, 70, 160, 100, 100] * 2
    ranges = np.array([row[1:] for row in IMO_GROUPS.values()])[people["group"]]
    speeds = np.column_stack([people[name] for name in SPEEDS])
    quantiles = (speeds - ranges[..., 0]) / np.ptp(ranges, axis=2)
    assert np.ptp(quantiles, axis=1).max() < 1e-9
    assert stats.kstest(quantiles[:, 0], "uniform").pvalue > 0.01


def test_counts_are_rounded_by_lot_and_the_seed_shuffles_them():
    profiles = {name: {"group": k} for k, name in enumerate("abc")}

    def groups(shares, count, seed):
        group = {"positions": [[1 + k, 1] for k in range(count)], "profile": shares}
        return table(group, profiles=profiles, seed=seed)["group"].tolist()

    first, other = (groups({"a": 0.5, "b": 0.3, "c": 0.2}, 10, seed) for seed in (1, 2))
    assert Counter(first) == Counter(other) == {0: 5, 1: 3, 2: 2} and first != other
    assert first == groups({"c": 20, "b": 30, "a": 50}, 10, 1)
    rare = [sum(groups({"a": 0.97, "b": 0.03}, 10, seed)) for seed in range(30)]
    assert set(rare) == {0, 1} and 4 <= sum(rare) <= 14
    assert {groups({"a": 1, "b": 1}, 1, seed)[0] for seed in range(8)} == {0, 1}


def test_speeds_of_any_distribution_go_together_also_from_a_source():
    own = {"desired_speed": {"normal": [1.3, 0.2]}, "speed_up": {"gamma": [30, 0.02]}}
    source = {"rate": 1, "count": 1, "profile": {"own": 3, "wheelchair": 1}}
    with crowd(source, profiles={"own": own}) as sim:
        placer, random = sim.world.sources[0], sc.Random(1)
        people = [placer.parameters(1, random) for _ in range(400)]
    level, up = (np.concatenate([each[name] for each in people]) for name in own)
    assert np.mean(up == 0) == pytest.approx(0.25, abs=0.06)
    level, up = level[up > 0], up[up > 0]
    assert stats.spearmanr(level, up).statistic > 0.97
    assert stats.kstest(up, stats.gamma(30, scale=0.02).cdf).pvalue > 0.01


def test_a_groups_keys_override_its_profile():
    profiles = {"own": {"desired_speed": 1, "speed_down": 0.7, "speed_up": 0.5, "time_gap": 2}}

    def speeds(profile="own", **keys):
        people = table({"count": 5, "profile": profile} | keys, profiles=profiles)
        return np.column_stack([people[name] for name in SPEEDS])

    assert np.allclose(speeds(desired_speed=2), [2, 1.4, 1])
    assert np.allclose(speeds(desired_speed=2, speed_up=0.3), [2, 1.4, 0.3])
    assert np.allclose(speeds(desired_speed=0), [0, 0.7, 0.5])
    assert np.allclose(speeds("wheelchair", desired_speed=2), [2, 0, 0])
    drawn = speeds(desired_speed={"normal": [1, 0.2]})
    assert np.allclose(drawn / drawn[:, :1], [1, 0.7, 0.5])
    assert np.allclose(speeds("adult", desired_speed=2.5), [2.5, 1.64, 1.26], atol=0.015)


def test_what_a_profile_leaves_out_comes_from_the_model():
    profiles = {"plain": {"group": 1}, "slow": {"time_gap": 2, "radius": 0.1}}
    group = {"count": 2, "agent": "sfm", "profile": {"plain": 1, "slow": 1}}
    with crowd(group, profiles=profiles, dt=0.01) as sim:
        people, placer = sim.table(), sim.world.placer_for(sim.world.params.people[0])
        assert "speed_down" not in placer.parameters(2, sc.Random(1))
    found = zip(people["group"], people["time_gap"], people["radius"], strict=True)
    assert set(found) == {(1, 1, 0.3), (0, 2, 0.1)}


def test_bodies_follow_the_models_radius_and_share_routes():
    mix = dict.fromkeys(["adult", "child", "elderly", "imo"], 1)
    for agent, radius in ("walker", 0.185), ("cfsm", 0.2):
        people = table({"count": 40, "profile": mix, "agent": agent})
        assert np.unique(people["radius"]) == pytest.approx([0.95 * radius, radius])
        assert set(people["clearance"]) == {0.2}


@pytest.mark.parametrize(
    "placement",
    [
        {"count": 200},
        {"density": 1},
        {"fill": 1},
        {
            "center": [4, 4],
            "rings": [{"outer": 2, "count": 30}, {"inner": 2, "outer": 3, "count": 30}],
        },
    ],
)
def test_wheelchairs_get_room_and_their_share(placement):
    people = table({"area": WEST, "profile": CHAIRS} | placement)
    points = shapely.points(people["x"], people["y"])
    assert least_gap(people) >= 0
    assert (shapely.distance(box(0, 0, 30, 30).boundary, points) >= people["radius"]).all()
    assert abs(np.sum(people["radius"] == 0.35) - len(points) / 10) < 1


def test_other_groups_and_sources_keep_clear_of_wheelchairs():
    chairs = {"area": WEST, "count": 25, "profile": "wheelchair", "start": 99}
    source = {"area": WEST, "rate": 1e4, "count": 99, "start": 0}
    for others in {"area": WEST, "count": 80}, source, source | {"profile": CHAIRS}:
        with crowd(chairs, others) as sim:
            sim.run(until=0.05)
            assert len(sim.world.people) > 30 and least_gap(sim.table()) >= 0


@pytest.mark.parametrize(
    "placement",
    [
        {"count": 10, "area": WEST},
        {"rate": 1, "count": 9, "area": WEST},
        {"rate": 1, "count": 9, "positions": [[1, 1]]},
    ],
)
def test_each_profile_needs_only_its_own_way_out(placement):
    params = room_with_door(0.65)
    with pytest.raises(sc.InputError, match="no way"):
        crowd(placement | {"profile": CHAIRS}, **params)
    params["stages"]["refuge"] = {"kind": "exit", "area": box(0, 7, 2, 8)}
    params["journeys"] = {"out": {"start": {"by_group": ["out", "refuge"]}}}
    params["profiles"] = {"wheelchair": {"profile": "wheelchair", "group": 1}}
    with crowd(placement | {"profile": {"adult": 2, "wheelchair": 1}}, **params) as sim:
        sim.run()
        assert sim.metrics()["exited_refuge"] and sim.metrics()["exited_out"]
        assert not sim.metrics()["inside"]


def test_wheelchairs_in_a_crowd_pass_a_door_of_85_cm():
    with crowd({"count": 30, "area": WEST, "profile": CHAIRS}, **room_with_door(0.85)) as sim:
        sim.run()
        assert sim.metrics()["exited"] == 30


def test_children_pass_a_door_no_faster_than_adults():
    assert 1.2 < thin_door(1, 1, profile="child") < thin_door(1, 1, profile="adult") < 1.9


def test_a_source_with_a_mix_resumes(tmp_path):
    source = {"rate": 5, "count": 30, "area": WEST, "profile": "visitors"}
    with crowd(source, profiles={"visitors": {"profile": {"imo": 3, "wheelchair": 1}}}) as sim:
        sim.run(until=2)
        sim.save(tmp_path / "run.ckpt")
        sim.run(until=7)
        with sc.load(tmp_path / "run.ckpt") as resumed:
            resumed.run(until=7)
            assert resumed.digest() == sim.digest()
