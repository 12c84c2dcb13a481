"""Random programs give the same events here as in SimPy, as long as no two times tie."""

import contextlib
import functools
import operator
import os
import random

import pytest
import simpy

import swarmcore as sc

PROGRAMS = int(os.environ.get("SWARMCORE_FUZZ_PROGRAMS", "150"))
PROCESSES, STEPS, EVENTS, END = 6, 10, 5, 500
VERBS = "sleep", "interrupt", "trigger", "wait", "late", "hold", "put", "get", "fill", "draw"


class Fault(Exception):
    pass


class Ours:
    interrupt = sc.Interrupt

    def __init__(self):
        self.env = sim = sc.Simulation(seed=1)
        self.resources = [sim.resource(1), sim.resource(2), sim.resource(2)]
        self.stores, self.tank = [sim.store(2) for _ in range(3)], sim.container(10, 5)

    def is_alive(self, process):
        return process.alive

    def is_done(self, event):
        return event.done

    def request(self, k, priority):
        return self.resources[k].request(priority=priority if k else 0, preempt=k == 2)

    def put(self, k, item):
        return self.stores[k].put(item, priority=item if k == 2 else 0)

    def get(self, k, wanted):
        return self.stores[k].get(where=wanted if k == 1 else None)


class Theirs:
    interrupt = simpy.Interrupt

    def __init__(self):
        self.env = env = simpy.Environment()
        self.resources = [
            simpy.Resource(env, 1),
            simpy.PriorityResource(env, 2),
            simpy.PreemptiveResource(env, 2),
        ]
        kinds = simpy.Store, simpy.FilterStore, simpy.PriorityStore
        self.stores, self.tank = [kind(env, 2) for kind in kinds], simpy.Container(env, 10, 5)

    def is_alive(self, process):
        return process.is_alive

    def is_done(self, event):
        return event.triggered

    def request(self, k, priority):
        return self.resources[k].request(priority) if k else self.resources[k].request()

    def put(self, k, item):
        return self.stores[k].put(item)

    def get(self, k, wanted):
        return self.stores[k].get(wanted) if k == 1 else self.stores[k].get()


class Program:
    """Each step draws from a generator of its own, and follows a delay, so that none tie."""

    def __init__(self, host, seed):
        self.host, self.env, self.seed = host, host.env, seed
        self.logs = [[] for _ in range(PROCESSES)]
        self.events = [self.env.event() for _ in range(EVENTS)]
        for event in self.events:
            self.env.process(self.catch(event))
        self.processes = [self.env.process(self.live(k)) for k in range(PROCESSES)]
        self.env.run(until=END)

    def catch(self, event):
        with contextlib.suppress(Fault):
            yield event

    def live(self, k):
        for step in range(STEPS):
            rng = random.Random(f"{self.seed} {k} {step}")
            verb = rng.choice(VERBS)
            try:
                yield self.env.timeout(rng.random())
                result = yield from getattr(self, verb)(rng, k)
            except self.host.interrupt:
                result = "interrupted"
            except Fault as fault:
                result = fault.args
            self.logs[k].append((self.env.now, verb, result))

    def sleep(self, rng, k):
        return (yield self.env.timeout(3 * rng.random(), "awake"))

    def interrupt(self, rng, k):
        other = self.processes[(k + rng.randrange(1, PROCESSES)) % PROCESSES]
        if self.host.is_alive(other):
            other.interrupt()
        yield from ()

    def trigger(self, rng, k):
        if not self.host.is_done(event := rng.choice(self.events)):
            event.succeed(k) if rng.random() < 0.6 else event.fail(Fault(k))
        yield from ()

    def child(self, delay, fails):
        yield self.env.timeout(delay)
        if fails:
            raise Fault("child")
        return "child"

    def tree(self, rng, depth, events, leaves):
        if depth and (not leaves or rng.random() < 0.6):
            parts = [self.tree(rng, depth - 1, events, leaves) for _ in range(rng.randint(2, 3))]
            return functools.reduce(rng.choice([operator.or_, operator.and_]), parts)
        if (kind := rng.random()) < 0.4 and events:
            leaves.append(events.pop())
        elif kind < 0.6:
            leaves.append(self.env.process(self.child(3 * rng.random(), rng.random() < 0.2)))
            self.env.process(self.catch(leaves[-1]))
        else:
            leaves.append(self.env.timeout(3 * rng.random(), len(leaves)))
        return leaves[-1]

    def wait(self, rng, k, pause=0):
        leaves = []
        events = [e for e in rng.sample(self.events, 2) if not self.host.is_done(e)]
        condition = self.tree(rng, 2, events, leaves) | self.env.timeout(5 + rng.random())
        self.env.process(self.catch(condition))
        if pause:
            yield self.env.timeout(pause)
        values = yield condition
        given = [(n, values[leaf]) for n, leaf in enumerate(leaves) if leaf in values]
        return [pair for pair in given if not isinstance(pair[1], Fault)]  # SimPy lists failures

    def late(self, rng, k):
        return self.wait(rng, k, pause=3 * rng.random())

    def hold(self, rng, k):
        with self.host.request(rng.randrange(3), rng.choice([0, 0.5, 1, 2])) as request:
            if request not in (yield request | self.env.timeout(4 * rng.random())):
                return False
            yield self.env.timeout(8 * rng.random())
            return True

    def transfer(self, rng, transfer):
        with transfer:
            return transfer in (yield transfer | self.env.timeout(6 * rng.random()))

    def put(self, rng, k):
        return self.transfer(rng, self.host.put(rng.randrange(3), rng.random()))

    def get(self, rng, k):
        least = rng.random()
        get = self.host.get(rng.randrange(3), lambda item: item > least)
        return (yield from self.transfer(rng, get)) and get.value

    # Amounts are equal, since SimPy does not look at a container's queue when somebody leaves it.

    def fill(self, rng, k):
        return self.transfer(rng, self.host.tank.put(4))

    def draw(self, rng, k):
        return self.transfer(rng, self.host.tank.get(3))


def test_random_programs_go_as_in_simpy():
    for seed in range(PROGRAMS):
        ours, theirs = Program(Ours(), seed), Program(Theirs(), seed)
        for log, expected in zip(ours.logs, theirs.logs, strict=True):
            assert [entry[1:] for entry in log] == [entry[1:] for entry in expected], seed
            assert [e[0] for e in log] == pytest.approx([e[0] for e in expected], abs=1e-7), seed
        assert ours.host.tank.level == theirs.host.tank.level
