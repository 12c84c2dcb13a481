"""The flock of the ABM frameworks comparison, against Mesa's own boids."""

from functools import partial

import numpy as np
import pytest
from mesa.examples.basic.boid_flockers.model import BoidFlockers
from scipy.spatial import cKDTree

import swarmcore as sc
from harness import Side, compare

BIRDS, SIZE, SIGHT, STEPS = 400, 150, 15, 100
# Neighbours of a bird after so many steps: mean and deviation over 100 seeds of an independent
# C program, acting in turn. A program agrees if its mean over 20 seeds is within one deviation.
REFERENCE = {50: (31.2, 4.1), 100: (51.4, 8.5)}
SEEDS = range(20)


def our_flock(agent, order, seed):
    params = {"size": SIZE, "sight": SIGHT, "order": order}
    return sc.Simulation("flock", seed=seed, params=params, agents={agent: BIRDS}, threads=1)


def mesa_flock(seed):
    return BoidFlockers(BIRDS, SIZE, SIZE, vision=SIGHT, separation=1, seed=seed)


def check_outcomes(model, positions):
    """One measure for both sides, from nothing but where the birds are."""
    found = {step: [] for step in REFERENCE}
    for flock in map(model, SEEDS):
        for step in range(1, STEPS + 1):
            flock.step()
            if step in found:
                tree = cKDTree(np.asarray(positions(flock), float) % SIZE, boxsize=SIZE)
                found[step].append(tree.count_neighbors(tree, SIGHT) / BIRDS - 1)
    for step, (mean, deviation) in REFERENCE.items():
        assert np.mean(found[step]) == pytest.approx(mean, abs=deviation), f"after step {step}"


def check_mesa():
    check_outcomes(mesa_flock, lambda model: [bird.position for bird in model.agents])


def check_ours(agent, order):
    check_outcomes(partial(our_flock, agent, order), lambda sim: sim.world.birds.positions)


def ours(agent, order):
    def timed():
        with our_flock(agent, order, seed=1) as sim:
            sim.run(steps=STEPS)

    yield timed


def peer():
    def timed():
        model = mesa_flock(seed=1)
        for _ in range(STEPS):
            model.step()

    yield timed


def against_mesa(agent, order, at_least):
    return compare(
        f"`flock` defaults, {order.replace('_', ' ')}, set-up included",
        Side(f"`{agent}`", partial(ours, agent, order), check=partial(check_ours, agent, order)),
        Side("Mesa", peer, check=check_mesa),
        at_least=at_least,
    )


test_compiled_bird = against_mesa("bird", "in_turn", at_least=150)
test_python_bird = against_mesa("bird-python", "in_turn", at_least=15)
test_numpy_bird = against_mesa("bird-numpy", "together", at_least=60)


def looping(name, compiled):
    def prepare():
        with sc.Simulation("flock", seed=1, agents={"bird-loop": 400}, compile=compiled) as sim:
            yield sim.run

    return Side(name, prepare, check=check_same_digest)


def check_same_digest():
    options = {"seed": 1, "agents": {"bird-loop": 400}}
    assert (
        sc.run("flock", compile=True, **options)["digest"] == sc.run("flock", **options)["digest"]
    )


test_compile = compare(
    "`flock` defaults with `bird-loop`",
    looping("`--compile`", True),
    looping("Python", False),
    at_least=5,
)
