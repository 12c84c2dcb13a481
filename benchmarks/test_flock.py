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


def our_flock(agent, order, compile, seed):
    params = {"size": SIZE, "sight": SIGHT, "order": order}
    return sc.Simulation(
        "flock", seed=seed, params=params, agents={agent: BIRDS}, threads=1, compile=compile
    )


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


def check_ours(*flock):
    check_outcomes(partial(our_flock, *flock), lambda sim: sim.world.birds.positions)


def ours(agent, order, compile):
    def timed():
        with our_flock(agent, order, compile, seed=1) as sim:
            sim.run(steps=STEPS)

    if compile:
        timed()  # so that the timed run has nothing to compile
    yield timed


def peer():
    def timed():
        model = mesa_flock(seed=1)
        for _ in range(STEPS):
            model.step()

    yield timed


def against_mesa(agent, form, at_least):
    flock = agent, "together" if form == "batch" else "in_turn", form == "compiled"
    return compare(
        f"`flock` defaults, {flock[1].replace('_', ' ')}, set-up included",
        Side(f"`{agent}`, {form}", partial(ours, *flock), check=partial(check_ours, *flock)),
        Side("Mesa", peer, check=check_mesa),
        at_least=at_least,
    )


test_compiled_loop = against_mesa("bird-loop", "compiled", at_least=170)
test_interpreted_loop = against_mesa("bird-loop", "interpreted", at_least=5)
test_compiled_sums = against_mesa("bird-python", "compiled", at_least=150)
test_interpreted_sums = against_mesa("bird-python", "interpreted", at_least=15)
test_cython_bird = against_mesa("bird", "Cython", at_least=150)
test_numpy_bird = against_mesa("bird-numpy", "batch", at_least=60)
