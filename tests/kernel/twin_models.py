"""Seven queueing models, each written for SimPy and for swarmcore.

Each takes the environment or simulation, a `random.Random`, and `log(time, *what)`, and starts its
processes. They are to run until `END`.
"""

import itertools

import simpy

import swarmcore as sc

END = 2000


def bank_simpy(env, rng, log):
    """Customers leave if no teller is free before their patience ends."""
    tellers = simpy.Resource(env, 2)

    def customer(number):
        with tellers.request() as request:
            if request in (yield request | env.timeout(1 + 2 * rng.random())):
                yield env.timeout(2.4 * rng.random() + 1)
                log(env.now, "served", number)
            else:
                log(env.now, "left", number)

    def door():
        for number in itertools.count():
            yield env.timeout(2 * rng.random())
            env.process(customer(number))
            yield env.timeout(0.01)

    env.process(door())


def bank(sim, rng, log):
    tellers = sim.resource(2)

    def customer(number):
        with tellers.request() as request:
            if request in (yield request | 1 + 2 * rng.random()):
                yield 2.4 * rng.random() + 1
                log(sim.now, "served", number)
            else:
                log(sim.now, "left", number)

    def door():
        for number in itertools.count():
            yield 2 * rng.random()
            sim.process(customer(number))
            yield 0.01

    sim.process(door())


def car_wash_simpy(env, rng, log):
    """Each car waits for a bay, and then for the process that washes it."""
    bays = simpy.Resource(env, 3)

    def wash(minutes):
        yield env.timeout(minutes)
        return round(minutes * 10)

    def car(number, minutes):
        with bays.request() as request:
            yield request
            litres = yield env.process(wash(minutes))
            log(env.now, "clean", number, litres)

    def street():
        for number in itertools.count():
            yield env.timeout(2 * rng.random())
            env.process(car(number, 2 + 1.6 * rng.random()))

    env.process(street())


def car_wash(sim, rng, log):
    bays = sim.resource(3)

    def wash(minutes):
        yield minutes
        return round(minutes * 10)

    def car(number, minutes):
        with bays.request() as request:
            yield request
            litres = yield sim.process(wash(minutes))
            log(sim.now, "clean", number, litres)

    def street():
        for number in itertools.count():
            yield 2 * rng.random()
            sim.process(car(number, 2 + 1.6 * rng.random()))

    sim.process(street())


def machine_shop_simpy(env, rng, log):
    """Breakdowns interrupt the machines, and take the fitter from his other work."""
    fitter = simpy.PreemptiveResource(env, 1)

    def machine(number, broken):
        while True:
            left = 2 + 4 * rng.random()
            while left:
                began = env.now
                try:
                    yield env.timeout(left)
                    left = 0
                except simpy.Interrupt:
                    left, broken[0] = left - (env.now - began), True
                    with fitter.request(priority=1) as request:
                        yield request
                        yield env.timeout(1.3)
                    broken[0] = False
            log(env.now, "part", number)

    def wear(process, broken):
        while True:
            yield env.timeout(60 * rng.random())
            if not broken[0]:
                process.interrupt()

    def other_work():
        while True:
            left = 7.1
            while left:
                with fitter.request(priority=2) as request:
                    yield request
                    try:
                        yield env.timeout(left)
                        left = 0
                    except simpy.Interrupt as interrupt:
                        left -= env.now - interrupt.cause.usage_since
            log(env.now, "job")

    for number in range(8):
        env.process(wear(env.process(machine(number, broken := [False])), broken))
    env.process(other_work())


def machine_shop(sim, rng, log):
    fitter = sim.resource(1)

    def machine(number, broken):
        while True:
            left = 2 + 4 * rng.random()
            while left:
                began = sim.now
                try:
                    yield left
                    left = 0
                except sc.Interrupt:
                    left, broken[0] = left - (sim.now - began), True
                    with fitter.request(priority=1, preempt=True) as request:
                        yield request
                        yield 1.3
                    broken[0] = False
            log(sim.now, "part", number)

    def wear(process, broken):
        while True:
            yield 60 * rng.random()
            if not broken[0]:
                process.interrupt()

    def other_work():
        while True:
            left = 7.1
            while left:
                with fitter.request(priority=2) as request:
                    yield request
                    try:
                        yield left
                        left = 0
                    except sc.Preempted as interrupt:
                        left -= interrupt.held_for
            log(sim.now, "job")

    for number in range(8):
        sim.process(wear(sim.process(machine(number, broken := [False])), broken))
    sim.process(other_work())


def cinema_simpy(env, rng, log):
    """All who queue for a film leave once it is sold out. Films come one after another."""
    desk, seats, sold_out = simpy.Resource(env, 1), {}, {}

    def guest(number, film, tickets):
        with desk.request() as request:
            if request not in (yield request | sold_out[film]):
                log(env.now, "too late", number)
                return
            yield env.timeout(0.9)
            seats[film] -= tickets
            log(env.now, "bought", number)
            if seats[film] < 2 and not sold_out[film].triggered:
                sold_out[film].succeed()
                yield env.timeout(0.05)

    def foyer():
        for number in itertools.count():
            yield env.timeout(1.5 * rng.random())
            if (film := number // 60) not in seats:
                seats[film], sold_out[film] = 150, env.event()
            if seats[film] >= 2:
                env.process(guest(number, film, 1 + int(6 * rng.random())))

    env.process(foyer())


def cinema(sim, rng, log):
    desk, seats, sold_out = sim.resource(1), {}, {}

    def guest(number, film, tickets):
        with desk.request() as request:
            if request not in (yield request | sold_out[film]):
                log(sim.now, "too late", number)
                return
            yield 0.9
            seats[film] -= tickets
            log(sim.now, "bought", number)
            if seats[film] < 2 and not sold_out[film].done:
                sold_out[film].succeed()
                yield 0.05

    def foyer():
        for number in itertools.count():
            yield 1.5 * rng.random()
            if (film := number // 60) not in seats:
                seats[film], sold_out[film] = 150, sim.event()
            if seats[film] >= 2:
                sim.process(guest(number, film, 1 + int(6 * rng.random())))

    sim.process(foyer())


def filling_station_simpy(env, rng, log):
    """Pumps share a tank, and a tanker comes when that runs low."""
    pumps, tank = simpy.Resource(env, 3), simpy.Container(env, 900, 900)

    def car(number, litres):
        with pumps.request() as request:
            yield request
            yield tank.get(litres)
            yield env.timeout(litres / 20)
            log(env.now, "full", number)

    def tanker():
        yield env.timeout(6.3)
        yield tank.put(int(tank.capacity - tank.level))
        log(env.now, "delivered")

    def manager():
        while True:
            yield env.timeout(1.7)
            if tank.level < 200:
                yield env.process(tanker())

    def road():
        for number in itertools.count():
            yield env.timeout(2 * rng.random())
            env.process(car(number, 20 + 30 * rng.random()))

    env.process(manager()), env.process(road())


def filling_station(sim, rng, log):
    pumps, tank = sim.resource(3), sim.container(900, 900)

    def car(number, litres):
        with pumps.request() as request:
            yield request
            yield tank.get(litres)
            yield litres / 20
            log(sim.now, "full", number)

    def tanker():
        yield 6.3
        yield tank.put(int(tank.capacity - tank.level))
        log(sim.now, "delivered")

    def manager():
        while True:
            yield 1.7
            if tank.level < 200:
                yield sim.process(tanker())

    def road():
        for number in itertools.count():
            yield 2 * rng.random()
            sim.process(car(number, 20 + 30 * rng.random()))

    sim.process(manager()), sim.process(road())


def communication_simpy(env, rng, log):
    """One sender, and a short pipe to each of several readers."""
    pipes = [simpy.Store(env, 2) for _ in range(3)]

    def sender():
        for number in itertools.count():
            yield env.timeout(2 * rng.random())
            effort = [1.8 * rng.random() for _ in pipes]
            yield env.all_of([pipe.put((number, effort)) for pipe in pipes])

    def reader(k):
        while True:
            number, effort = yield pipes[k].get()
            log(env.now, "read", k, number)
            yield env.timeout(effort[k])

    env.process(sender())
    for k in range(len(pipes)):
        env.process(reader(k))


def communication(sim, rng, log):
    pipes = [sim.store(2) for _ in range(3)]

    def sender():
        for number in itertools.count():
            yield 2 * rng.random()
            effort = [1.8 * rng.random() for _ in pipes]
            yield sim.all_of([pipe.put((number, effort)) for pipe in pipes])

    def reader(k):
        while True:
            number, effort = yield pipes[k].get()
            log(sim.now, "read", k, number)
            yield effort[k]

    sim.process(sender())
    for k in range(len(pipes)):
        sim.process(reader(k))


def latency_simpy(env, rng, log):
    """Messages are on their way for a while, and may pass each other."""
    inbox = simpy.Store(env)

    def cable(number, delay):
        yield env.timeout(delay)
        inbox.put(number)

    def sender():
        for number in itertools.count():
            yield env.timeout(2 * rng.random())
            env.process(cable(number, 5 + 3 * rng.random()))

    def receiver():
        while True:
            number = yield inbox.get()
            log(env.now, "received", number)

    env.process(sender()), env.process(receiver())


def latency(sim, rng, log):
    inbox = sim.store()

    def cable(number, delay):
        yield delay
        inbox.put(number)

    def sender():
        for number in itertools.count():
            yield 2 * rng.random()
            sim.process(cable(number, 5 + 3 * rng.random()))

    def receiver():
        while True:
            number = yield inbox.get()
            log(sim.now, "received", number)

    sim.process(sender()), sim.process(receiver())


TWINS = {
    "bank": (bank, bank_simpy),
    "car wash": (car_wash, car_wash_simpy),
    "machine shop": (machine_shop, machine_shop_simpy),
    "cinema": (cinema, cinema_simpy),
    "filling station": (filling_station, filling_station_simpy),
    "process communication": (communication, communication_simpy),
    "event latency": (latency, latency_simpy),
}
