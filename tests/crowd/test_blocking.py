"""Blocked exits and stairs."""

import pytest
from shapely import box

import swarmcore as sc

HALL = {
    "plan": box(0, 0, 12, 4).wkt,
    "stages": {
        "a": {"kind": "exit", "area": box(0, 0, 0.5, 4).wkt},
        "b": {"kind": "exit", "area": box(11.5, 0, 12, 4).wkt},
        "c": {"kind": "exit", "area": box(5, 3.5, 7, 4).wkt},
        "spot": {"kind": "waypoint", "at": [2, 2], "distance": 1},
    },
    "people": [{"count": 6, "area": box(1, 0, 3, 4).wkt}],
    "patience": 3,
}


def exits_of(**changes):
    metrics = sc.run("crowd", seed=1, threads=1, params=HALL | changes)["metrics"]
    return [metrics[f"exited_{name}"] for name in "abc"], metrics["inside"]


@pytest.mark.parametrize(
    ("journey", "used"),
    [
        ({"start": "a"}, [0, 0, 6]),
        ({"start": {"by_group": ["a"]}}, [0, 0, 6]),
        ({"start": "spot", "next": {"spot": "a"}}, [0, 0, 6]),
        *(
            ({"start": {kind: ["a", "b"]}}, [0, 6, 0])
            for kind in ("nearest", "quickest", "least_targeted")
        ),
        ({"start": {"round_robin": {"a": 1, "b": 1}}}, [0, 6, 0]),
    ],
)
def test_people_take_another_exit_and_first_one_of_their_journey(journey, used):
    assert exits_of(journeys={"out": journey}, blocked_exits=["a"]) == (used, 0)


def test_a_sources_people_avoid_a_blocked_exit_even_if_they_appear_in_it():
    source = {"rate": 2, "count": 3, "positions": [[0.3, 2]]}
    assert exits_of(people=[source], blocked_exits=["a"]) == ([0, 0, 3], 0)


def test_those_with_no_other_exit_stay_inside():
    rooms = (box(0, 0, 4, 4) | box(4.2, 0, 12, 4)).wkt
    people = [*HALL["people"], {"positions": [[10, 2]]}]
    assert exits_of(plan=rooms, people=people, blocked_exits=["a"]) == ([0, 1, 0], 6)
    assert exits_of(blocked_exits=["a", "b", "c"]) == ([0, 0, 0], 6)


def test_a_run_with_a_blocked_exit_starts_alike_and_resumes(tmp_path):
    with (
        sc.Simulation("crowd", seed=1, params=HALL) as usual,
        sc.Simulation("crowd", seed=1, params=HALL | {"blocked_exits": ["a"]}) as sim,
    ):
        assert (sim.table()["x"] == usual.table()["x"]).all()
        sim.run(until=1)
        sim.save(tmp_path / "run.ckpt")
        sim.run()
        assert sc.resume(tmp_path / "run.ckpt", until=99)["digest"] == sim.digest()


@pytest.mark.parametrize("kind", ["exit", "stair"])
def test_an_unknown_name_is_refused(kind):
    with pytest.raises(sc.InputError, match=f"blocked_{kind}s: .*'spot'"):
        exits_of(**{f"blocked_{kind}s": ["spot"]})
