"""The hold model, in which each event schedules the next after a random delay, and a queue."""

import random
import runpy
from functools import partial
from pathlib import Path

import simpy

import swarmcore as sc
from harness import Side, compare

EVENTS = 500_000  # expected; the count of a run is within 0.5% of it
CUSTOMERS, RATE = 50_000, 2.4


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


def our_processes(pending):
    with sc.Simulation(seed=1, threads=1) as sim:
        exponential = sim.random.exponential

        def hold():
            while True:
                yield exponential(1.0)

        for _ in range(pending):
            sim.process(hold())
        yield lambda: sim.run(until=EVENTS / pending)


def peer_processes(pending):
    env = simpy.Environment()
    timeout, exponential = env.timeout, random.Random(1).expovariate

    def hold():
        while True:
            yield timeout(exponential(1.0))

    for _ in range(pending):
        env.process(hold())
    yield lambda: env.run(until=EVENTS / pending)


def our_queue():
    with sc.Simulation(seed=1, threads=1) as sim:
        desks, exponential = sim.resource(3), sim.random.exponential

        def customer():
            with desks.request() as request:
                yield request
                yield exponential(1.0)

        def source():
            while True:
                yield exponential(1 / RATE)
                sim.process(customer())

        sim.process(source())
        yield lambda: sim.run(until=CUSTOMERS / RATE)


def peer_queue():
    env = simpy.Environment()
    desks, exponential = simpy.Resource(env, 3), random.Random(1).expovariate

    def customer():
        with desks.request() as request:
            yield request
            yield env.timeout(exponential(1.0))

    def source():
        while True:
            yield env.timeout(exponential(RATE))
            env.process(customer())

    env.process(source())
    yield lambda: env.run(until=CUSTOMERS / RATE)


test_hold_generators = compare(
    "An event of the hold model, generators, 1,000 pending",
    Side("swarmcore", partial(our_processes, 1000), per=EVENTS),
    Side("SimPy", partial(peer_processes, 1000), per=EVENTS),
    at_least=10,
)
test_queue = compare(
    "A customer of an M/M/3 queue, generators",
    Side("swarmcore", our_queue, per=CUSTOMERS),
    Side("SimPy", peer_queue, per=CUSTOMERS),
    at_least=5,
)


def twin(model, make_host):
    host = make_host()
    model(host, random.Random(1), lambda *what: None)
    yield lambda: host.run(until=TWIN_END)


def twins(name):
    ours, theirs = TWINS[name]
    return compare(
        f"The {name}, until {TWIN_END:,}",
        Side("swarmcore", partial(twin, ours, partial(sc.Simulation, seed=1, threads=1))),
        Side("SimPy", partial(twin, theirs, simpy.Environment)),
        at_least=5,
    )


TWIN_END = 20_000
TWINS = runpy.run_path(str(Path(__file__).parent.parent / "tests/kernel/twin_models.py"))["TWINS"]
test_bank, test_car_wash, test_shop, test_cinema, test_station, test_pipes, test_latency = map(
    twins, TWINS
)
