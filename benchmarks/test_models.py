"""Each movement model beside its twin in the real JuPedSim: its trajectories and its speed."""

import importlib.util
from dataclasses import replace
from functools import partial

import numpy as np
import pytest
from shapely import box

import scenes
import swarmcore as sc
from harness import Side, compare, record

DT = 0.01
PEOPLE, STEPS = 1000, 200
TWINS = {
    "cfsm-v2": "CollisionFreeSpeedModelV2",
    "cfsm-v3": "CollisionFreeSpeedModelV3",
    "avm": "AnticipationVelocityModel",
    "sfm": "SocialForceModel",
    "gcfm": "GeneralizedCentrifugalForceModel",
    "warp-driver": "WarpDriverModel",
}
SLIMMER = {"sfm": {"radius": 0.2}}  # at 0.3 m they start overlapping, and JuPedSim aborts
TOLERANCE = 0.001  # m, as docs/walking.md states
#: m. It draws in every step, so JuPedSim parts from itself by 0.14 m if people swap their ids.
WARP_TOLERANCE = 0.2
ROOM, WALKED = box(0, 0, 20, 20), 8  # seconds, in which nobody arrives
#: Each person's start, goal and desired speed. No two come so exactly in line that `avm` tosses a
#: coin, after which JuPedSim's own runs part by centimetres.
CASES = {
    "head on": [((5, 10), (19, 10.1), 1.2), ((13, 10.25), (1, 10.2), 1.0)],
    "crossing": [
        ((6, 10), (19, 10.5), 1.2),
        ((10.3, 5.8), (10, 19), 1.3),
        ((13, 13.4), (2, 3), 1.0),
        ((4.5, 10.2), (19, 11), 1.5),
    ],
    "by a wall": [((3, 0.35), (19, 0.5), 1.2), ((9, 0.9), (1, 0.6), 0.8)],
    "towards a wall": [((3, 1.5), (17, 0.25), 1.4), ((10, 8), (11, 19.7), 1.4)],
}


def installed():
    if importlib.util.find_spec("jupedsim") is None:
        pytest.skip("JuPedSim is not installed; `make bench` tries to")


def twin(model, plan):
    """A JuPedSim simulation, and what adds a person to it."""
    import jupedsim as jps

    sim = jps.Simulation(model=getattr(jps, TWINS[model])(), geometry=plan, dt=DT)
    parameters = getattr(jps, f"{TWINS[model]}AgentParameters")

    def add(start, stage, journey, **more):
        given = parameters(position=tuple(start), journey_id=journey, stage_id=stage, **more)
        return sim.add_agent(given)

    return sim, add, lambda stage: sim.add_journey(jps.JourneyDescription([stage]))


def their_tracks(model, people):
    sim, add, journey_to = twin(model, ROOM)
    ids = []
    for start, goal, speed in people:
        stage = sim.add_waypoint_stage(goal, 0.1)
        ids.append(add(start, stage, journey_to(stage), desired_speed=speed))
    headings = [sim.agent(id).orientation for id in ids]
    tracks = []
    for _ in range(round(WALKED / DT)):
        sim.iterate()
        tracks.append([sim.agent(id).position for id in ids])
    return np.array(tracks), headings


def our_tracks(model, people, headings):
    params = {
        "plan": ROOM,
        "dt": DT,
        "stages": {
            f"{k}": {"kind": "waypoint", "at": goal, "distance": 0.1}
            for k, (_, goal, _) in enumerate(people)
        },
        "journeys": {f"{k}": {"start": f"{k}"} for k in range(len(people))},
    }
    with sc.Simulation("crowd", seed=1, params=params) as sim:
        for k, ((start, _, speed), (x, y)) in enumerate(zip(people, headings, strict=True)):
            sim.world.add_people(
                [start], f"{k}", model, desired_speed=speed, heading_x=x, heading_y=y
            )
        tracks = []
        for _ in range(round(WALKED / DT)):
            sim.step()
            tracks.append(sim.world.people.positions.copy())
    return np.array(tracks)


def parting(model, people):
    """The farthest that anybody gets from its twin."""
    theirs, headings = their_tracks(model, people)
    return np.linalg.norm(our_tracks(model, people, headings) - theirs, axis=2).max()


@pytest.mark.parametrize("model", TWINS)
def test_model_follows_jupedsim(model):
    installed()
    worst = max(parting(model, people) for people in CASES.values())
    allowed = WARP_TOLERANCE if model == "warp-driver" else TOLERANCE
    record(f"Farthest from JuPedSim's track, {model}", worst * 1e6, "µm", under=allowed * 1e6)
    assert worst < allowed


def door_time(jps, model, width, seed):
    """When 12 people have passed a door, or NaN if they jam."""
    plan = box(-5, -5, 5, 0) | box(-width / 2, 0, width / 2, 5)
    options = {"rng_seed": seed} if model == "avm" else {}
    sim = jps.Simulation(model=getattr(jps, TWINS[model])(**options), geometry=plan, dt=DT)
    stage = sim.add_exit_stage(box(-0.3, 1.5, 0.3, 5))
    way = {"journey_id": sim.add_journey(jps.JourneyDescription([stage])), "stage_id": stage}
    grid = [(x, y) for x in (-3.3, -1.1, 1.1, 3.3) for y in (-4, -2.7, -1.4)]
    for x, y in grid + np.random.default_rng(seed).uniform(-0.3, 0.3, (12, 2)):
        sim.add_agent(getattr(jps, f"{TWINS[model]}AgentParameters")(position=(x, y), **way))
    while sim.agent_count() and sim.elapsed_time() < 60:
        sim.iterate(10)
    return np.nan if sim.agent_count() else sim.elapsed_time()


@pytest.mark.parametrize("model", [name for name in TWINS if name != "gcfm"])  # it jams in both
def test_model_passes_doors_as_in_jupedsim(model):
    """With `-s`, this prints the rows of the table in docs/walking.md."""
    installed()
    widths = (1.2, 1.4, 1.6) if model == "sfm" else (0.8, 1, 1.2)
    ours, theirs = (
        np.array([[door_time(jps, model, width, seed) for seed in range(8)] for width in widths])
        for jps in map(importlib.import_module, ["swarmcore_crowd.jupedsim", "jupedsim"])
    )
    times = np.nanmedian(theirs, axis=1), np.nanmedian(ours, axis=1)
    jams = np.isnan(theirs).sum(), np.isnan(ours).sum()
    cells = [", ".join(f"{each:.1f}" for each in row) for row in (widths, *times)]
    print(f"\n| `{model}` | {' | '.join(cells)} | {jams[0]} | {jams[1]} |")
    assert jams[1] <= jams[0] + 3
    assert times[1] == pytest.approx(times[0], rel=0.2)


def our_steps(model, steps):
    scene = scenes.room(PEOPLE)
    with scenes.ours(replace(scene, starts=[]), dt=DT) as sim:
        sim.world.add_people(scene.starts, agent=model, **SLIMMER.get(model, {}))
        sim.step()
        yield partial(sim.run, steps=steps)


def their_steps(model, steps):
    scene = scenes.room(PEOPLE)
    sim, add, journey_to = twin(model, scene.plan)
    stage = sim.add_exit_stage(scene.exit)
    journey = journey_to(stage)
    for start in scene.starts:
        add(start, stage, journey, **SLIMMER.get(model, {}))
    sim.iterate()
    yield partial(sim.iterate, steps)


def stepping(model, steps=STEPS):
    return compare(
        f"A step of {model}, room, {PEOPLE:,} people",
        Side("swarmcore", partial(our_steps, model, steps), steps, rounds=3),
        Side("JuPedSim", partial(their_steps, model, steps), steps, installed, rounds=3),
        at_least=5,
    )


test_model_cfsm_v2 = stepping("cfsm-v2")
test_model_cfsm_v3 = stepping("cfsm-v3")
test_model_avm = stepping("avm")
test_model_sfm = stepping("sfm")
test_model_gcfm = stepping("gcfm")
test_model_warp_driver = stepping("warp-driver", steps=10)
