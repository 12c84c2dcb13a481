"""The hold model: each event schedules the next, after an exponential delay."""

import random
from functools import partial

import simpy

import swarmcore as sc
from harness import Side, compare

EVENTS = 500_000  # expected; the count of a run is within 0.5% of it


def ours(pending):
    with sc.Simulation(seed=1, threads=1) as sim:
        schedule, exponential = sim.schedule, sim.random.exponential

        def hold():
            schedule(exponential(1.0), hold)

        for _ in range(pending):
            hold()
        yield lambda: sim.run(until=EVENTS / pending)


def peer(pending):
    env = simpy.Environment()
    timeout, exponential = env.timeout, random.Random(1).expovariate

    def hold(event=None):
        timeout(exponential(1.0)).callbacks.append(hold)

    for _ in range(pending):
        hold()
    yield lambda: env.run(until=EVENTS / pending)


def hold_model(pending, at_least):
    return compare(
        f"An event of the hold model, Python callbacks, {pending:,} pending",
        Side("swarmcore", partial(ours, pending), per=EVENTS),
        Side("SimPy", partial(peer, pending), per=EVENTS),
        at_least=at_least,
    )


test_hold_few = hold_model(1000, at_least=5)
test_hold_many = hold_model(100_000, at_least=10)
