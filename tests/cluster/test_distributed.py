"""One result on any number of ranks. Each size of job runs all of distributed_cases.py, once."""

import functools
import json
from pathlib import Path

import numpy as np
import pytest

import swarmcore as sc

CASES = Path(__file__).with_name("distributed_cases.py")
BUNDLED = ["flock", "wander", "schelling", "wolfsheep", "virus", "virus on a small world", "crowd"]
TCP = {"MPIR_CVAR_NOLOCAL": "1", "MPIR_CVAR_CH4_NETMOD": "ofi", "FI_PROVIDER": "tcp"}


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    return tmp_path_factory.mktemp("spread")


@pytest.fixture(scope="module")
def on(mpiexec, folder):
    @functools.cache
    def results(ranks):
        if ranks > 1:
            results(1)  # the others resume its checkpoints
        job = mpiexec(ranks, CASES, folder, timeout=300)
        assert job.returncode == 0, job.stderr
        return json.loads(job.stdout)

    return results


def models(results):
    return {name: found for name, found in results.items() if "resumed" in (found or ())}


@pytest.mark.parametrize("ranks", [2, 3, 4])
def test_every_model_has_the_digest_metrics_and_table_of_one_process(on, ranks):
    assert models(on(1)).keys() > set(BUNDLED)
    assert models(on(ranks)) == models(on(1))
    assert all(found["resumed"] == found["digest"] for found in models(on(ranks)).values())


def test_over_tcp_with_shared_memory_off(on, mpiexec, folder, tmp_path):
    expected = {name: on(1)[name] for name in BUNDLED}
    for name in BUNDLED:
        (tmp_path / f"{name}-1.ckpt").symlink_to(folder / f"{name}-1.ckpt")
    job = mpiexec(
        2,
        CASES,
        tmp_path,
        *BUNDLED,
        env=TCP | {"FI_TCP_IFACE": "lo", "MPIR_CVAR_DEBUG_SUMMARY": "1"},
    )
    assert job.returncode == 0, job.stderr
    assert "provider: tcp" in job.stdout
    assert json.loads(job.stdout.splitlines()[-1]) == expected


@pytest.mark.parametrize("name", BUNDLED)
def test_a_checkpoint_from_ranks_resumes_on_one_process(on, folder, name):
    on(4)
    with sc.load(folder / f"{name}-4.ckpt") as sim, sc.load(folder / f"{name}-1.ckpt") as twin:
        assert sim.digest() == twin.digest()
        sim.run(2), twin.run(2)
        assert sim.digest() == twin.digest()


@pytest.mark.parametrize("name", ["wolfsheep", "crowd", "bazaar", "garden"])
def test_ranks_write_the_one_recording_that_one_process_does(on, folder, name):
    on(3)
    ours, theirs = (sc.open_recording(folder / f"{name}-{ranks}") for ranks in (3, 1))
    assert ours.tables == theirs.tables
    assert len(ours.tables) > 1
    for table in ours.tables:
        np.testing.assert_equal(ours.table(table), theirs.table(table))


def test_one_of_two_rivals_across_a_border_gets_the_cell(on):
    assert on(2)["rivals"]["owners"] == [[[0], [1]]]
    assert on(2)["rivals"]["x"] in ([5, 6], [4, 5])
    assert on(2)["rivals"]["digest"] == on(1)["rivals"]["digest"]


def test_an_agent_that_jumps_from_the_first_rank_to_the_third_has_one_owner(on):
    (owners,) = on(4)["line"]["owners"]
    assert 0 in owners[2]
    assert 1 in owners[0]
    assert sorted(id for ids in owners for id in ids) == list(range(100))
    assert on(4)["line"]["digest"] == on(1)["line"]["digest"]


def test_a_rank_may_own_nothing(on):
    assert [] in on(4)["rivals"]["owners"][0]
    assert on(4)["rivals"]["digest"] == on(1)["rivals"]["digest"]


@pytest.mark.parametrize("ranks", [2, 3, 4])
def test_a_crowd_in_one_corner_is_shared_out(on, ranks):
    assert max(map(len, on(ranks)["corner"]["owners"][-1])) <= 1.2 * 600 / ranks
    assert on(ranks)["corner"]["digest"] == on(1)["corner"]["digest"]


def test_a_program_can_reset_fork_restore_paint_and_stop_from_one_rank(on):
    seeds, stopped_at, digest, forked, restored, *_ = on(3)["embedding"]
    assert (seeds, stopped_at) == (1, 3)
    assert digest == forked == restored
    assert on(3)["embedding"] == on(1)["embedding"]


def test_the_bundled_worlds_gather_no_array(on):
    assert set(on(3)["gathered"].values()) == {0}


def test_sums_are_exact_across_ranks(on):
    assert on(4)["sums"] == [3e-17, True]


@pytest.mark.parametrize(
    ("fault", "reason"),
    [
        ("order", "'spots' acts by_id"),
        ("attribute", "agents change Faulty.total"),
        ("stream", "agents change the world's random numbers"),
        ("event", "agents change the world's events"),
        ("find", "find()"),
        ("anyone", "anyone()"),
        ("others", "neighbors_of()"),
        ("sight", "raised its own range"),
        ("array", "an array with an entry for every agent"),
        ("writes", "agents change Faulty.homes"),
        ("random", "agents change the global `random`"),
        ("maker", "each new 'Numbered' starts out differently"),
        ("class", "agents change Counting.turns"),
        ("global", "agents change the global TALLY"),
        ("memory", "shares the list"),
        ("batch", "independent = True"),
        ("process", "Faulty.total differs"),
        ("object", "an agent's own object"),
    ],
)
def test_a_world_that_cannot_be_spread_is_refused_on_every_rank(on, fault, reason):
    assert len(on(2)[fault]) == 2
    for kind, message, _ in on(2)[fault]:
        assert kind == ("Diverged" if fault == "process" else "CannotDistribute")
        assert message.startswith("Faulty cannot be spread over ranks")
        assert reason in message


def test_every_rank_raises_the_failure_of_the_lowest_id(on):
    (first, second) = on(2)["raises"]
    assert first[:2] == second[:2] == ["KeyError", "'agent 17'"]
    assert 'raise KeyError(f"agent {me.id}")' in "".join(first[2] + second[2])


@pytest.mark.parametrize(
    ("mishap", "cause"),
    [
        ("sim.metrics()", "every rank must make the same calls"),
        ("raise SystemExit", "rank 1 was exiting"),
        ("1 / 0", "ZeroDivisionError"),
    ],
)
def test_a_program_that_goes_astray_on_one_rank_ends(mpiexec, mishap, cause):
    program = f"""
from mpi4py import MPI
import swarmcore as sc
sim = sc.Simulation("flock", comm=MPI.COMM_WORLD)
if sim.rank == 1:
    {mishap}
sim.run(3)
"""
    job = mpiexec(2, "-c", program, timeout=30)
    assert job.returncode != 0
    assert cause in job.stderr


def test_comm_must_be_a_communicator():
    with pytest.raises(sc.InputError, match="comm is 4; give one from mpi4py"):
        sc.Simulation("flock", comm=4)


def test_ranks_report_the_same_race_and_refuse_rules_that_reach_too_far(on):
    (race,) = on(1)["rule faults"]["race"]
    assert on(1)["rule faults"].keys() == {"race"} and "a race" in race
    found = on(3)["rule faults"]
    assert found["race"] == [race] * 3
    for name, reason in (
        ("peers", "peers()"),
        ("reference", "a reference"),
        ("tally", "Square.total"),
    ):
        assert [reason in message for message in found[name]] == [True] * 3
