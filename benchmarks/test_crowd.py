"""Crowds beside the real JuPedSim. Its set-up of the large offices alone takes minutes."""

import importlib.util
import tempfile
import time
import tomllib
from functools import cache, partial
from pathlib import Path

import pytest

import scenes
import swarmcore as sc
import swarmcore_crowd
from harness import Side, compare, cores, peak_megabytes, record

SMALL, LARGE, HUGE = 1000, 10_000, 100_000
EVACUATED = 200
STEPS, FEW_STEPS = 200, 5
WALKED = 5  # seconds
IN_SIB, SIB_WALKED = 5000, 120  # people, and seconds
TOWER = Path(swarmcore_crowd.__file__).with_name("tower.toml")
TOWER_FILLED = 90  # seconds, after which its stairs are full
LONGEST = 600  # seconds, after which an evacuation counts as stuck


def installed():
    if importlib.util.find_spec("jupedsim") is None:
        pytest.skip("JuPedSim is not installed; `make bench` tries to")


def has_buw():
    if not scenes.BUW.exists():
        pytest.skip(f"there is no {scenes.BUW}; it is among JuPedSim's example geometries")


def our_steps(build, count):
    with scenes.ours(build(count), "cfsm", dt=0.01) as sim:
        sim.step()
        yield partial(sim.run, steps=STEPS)


def our_setup(build, count):
    scene = build(count)

    def set_up():
        with scenes.ours(scene, "cfsm", dt=0.01) as sim:
            sim.step()  # so that nothing is put off until after the timing

    yield set_up


@cache
def their_simulation(build, count):
    """Made once, and stepped on from round to round."""
    return scenes.theirs(build(count))


def their_steps(build, count, steps):
    yield partial(their_simulation(build, count).iterate, steps)


def their_setup(build, count):
    build(count)
    their_simulation.cache_clear()
    yield partial(their_simulation, build, count)


def stepping(build, count, their_count, check=lambda: None):
    """Both sides, by the step."""
    return (
        Side("swarmcore", partial(our_steps, build, count), STEPS, check, rounds=3),
        Side(
            "JuPedSim",
            partial(their_steps, build, count, their_count),
            their_count,
            lambda: (installed(), check()),
            rounds=3,
        ),
    )


def our_evacuation():
    scene = scenes.offices(EVACUATED)

    def evacuate():
        with scenes.ours(scene) as sim:
            sim.run(until=LONGEST)
            assert sim.metrics()["inside"] == 0

    yield evacuate


def their_evacuation():
    scene = scenes.offices(EVACUATED)

    def evacuate():
        sim = scenes.theirs(scene)
        while sim.agent_count() and sim.elapsed_time() < LONGEST:
            sim.iterate(100)
        if sim.agent_count():
            pytest.skip(f"JuPedSim still has {sim.agent_count()} inside after {LONGEST} s")

    yield evacuate


def walkers(threads):
    with scenes.ours(scenes.room(HUGE), threads=threads) as sim:
        sim.step()
        yield partial(sim.run, until=sim.now + WALKED)


def has_sib():
    if not scenes.SIB.exists():
        pytest.skip(f"there is no {scenes.SIB}; it is among JuPedSim's example geometries")


def sib_file(folder):
    path = Path(folder) / "sib.toml"
    path.write_text(scenes.sib_scenario(IN_SIB))
    return path


def walkers_in_sib():
    with tempfile.TemporaryDirectory() as folder:
        yield partial(sc.run, sib_file(folder), until=SIB_WALKED, threads=1)


def a_second():
    yield partial(time.sleep, 1)


def against_real_time(threads):
    work = f"A second of {HUGE:,} walkers in a room, {threads} thread{'s' * (threads > 1)}"
    ours = Side("swarmcore", partial(walkers, threads), per=WALKED, rounds=2)
    return compare(work, ours, REAL_TIME, at_least=1)


REAL_TIME = Side("real time", a_second, rounds=1)
in_offices = stepping(scenes.offices, LARGE, FEW_STEPS)

test_crowd_room = compare(
    f"A step of cfsm, room, {SMALL:,} people", *stepping(scenes.room, SMALL, STEPS), at_least=12
)
test_crowd_buw = compare(
    f"A step of cfsm, BUW, {SMALL:,} people",
    *stepping(scenes.buw, SMALL, STEPS // 4, has_buw),
    at_least=100,
)
# Before the steps, which then use the JuPedSim simulation that this one has made.
test_crowd_offices_setup = compare(
    f"Set-up, offices, {LARGE:,} people",
    Side("swarmcore", partial(our_setup, scenes.offices, LARGE), rounds=2),
    Side("JuPedSim", partial(their_setup, scenes.offices, LARGE), check=installed, rounds=1),
    at_least=50,
)
test_crowd_offices = compare(
    f"A step of cfsm, offices, {LARGE:,} people", *in_offices, at_least=500
)
test_crowd_walls = compare(
    f"A step of cfsm, offices against room, {LARGE:,} people",
    Side("offices", in_offices[0].prepare, STEPS, rounds=3),
    Side("room", partial(our_steps, scenes.room, LARGE), STEPS, rounds=3),
    at_most=2,
)
test_crowd_evacuation = compare(
    f"Whole evacuation with set-up, offices, {EVACUATED} people, each side's defaults",
    Side("swarmcore", our_evacuation, rounds=3),
    Side("JuPedSim", their_evacuation, check=installed, rounds=1),
    at_least=1,
)
test_crowd_sib = compare(
    f"A second of {IN_SIB:,} walkers in the SiB plan (63,000 m², 8 exits), set-up included",
    Side("swarmcore", walkers_in_sib, per=SIB_WALKED, check=has_sib, rounds=2),
    REAL_TIME,
    at_least=10,
)
test_crowd_real_time = against_real_time(1)
if cores() > 1:
    test_crowd_real_time_threaded = against_real_time(cores())


def test_crowd_sib_memory(tmp_path):
    has_sib()
    peak = peak_megabytes(f"run {sib_file(tmp_path)} --until {SIB_WALKED} --threads 1")
    record("Peak memory, that crowd in the SiB plan", peak, "MB", under=500)


def tower(storeys=20):
    params = tomllib.loads(TOWER.read_text())["params"]
    params["floors"]["office"]["repeat"] = storeys
    return sc.Simulation("crowd", seed=1, params=params, threads=1)


def tower_steps(storeys):
    with tower(storeys) as sim:
        sim.run(until=TOWER_FILLED)
        yield partial(sim.run, steps=STEPS)


def test_crowd_tower():
    started = time.perf_counter()
    with tower() as sim:
        sim.run()
    assert sim.metrics()["exited"] == 4000
    ratio = sim.now / (time.perf_counter() - started)
    record("The tower's whole evacuation with set-up, one thread (target 30)", ratio, "× real time")


test_crowd_storeys = compare(
    f"A step of the tower after {TOWER_FILLED} s, with 200 people a storey",
    Side("200 storeys", partial(tower_steps, 200), STEPS, rounds=1),
    Side("20 storeys", partial(tower_steps, 20), STEPS, rounds=1),
    at_most=15,
)
