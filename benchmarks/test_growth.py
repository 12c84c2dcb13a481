"""Ten times the job should cost at most 15 times the time, however unevenly it is shared out."""

import math
import tempfile
from functools import partial
from pathlib import Path

import numpy as np

import swarmcore as sc
from harness import tenfold


class Person(sc.State):
    reach: float = 1.0
    hops: int = 1
    seen: int = 0


def simulation(count, space=None, *, at=None, wake=None, prepare=None, compile=False, **options):
    """`count` people. Each step asks `rule` of them, or else `agent` acts through `actions`."""
    rule, agent = options.pop("rule", None), options.pop("agent", None)
    actions = options.pop("actions", Person)

    class Town(sc.World):
        def setup(self):
            self.people = self.add_population("people", actions, space, **options)
            self.ties = self.add_links("ties", directed=False)

        def populate(self):
            self.people.add(agent, count, at=at, wake=wake)
            if prepare:
                prepare(self)

        def step(self):
            if rule:
                self.people.ask(rule)
            else:
                super().step()

    return sc.Simulation(Town, seed=1, threads=1, compile=compile, registry=sc.Registry())


def running(make, count, steps=3):
    with make(count) as sim:
        yield partial(sim.run, steps=steps)


def growth(work, make, count):
    return tenfold(work, partial(running, make), count)


# A few far-sighted agents


def square(count):
    side = 2 * math.sqrt(count)
    return sc.ContinuousSpace((side, side))


def far_sighted(count, few=1, **options):
    def prepare(world):
        world.people["reach"][:few] = 2 * math.sqrt(count) / 3.0 ** np.arange(few)

    return simulation(count, square(count), prepare=prepare, **options)


def look(me):
    me.seen = len(me.neighbors())


def wander(me):
    me.move(me.random.direction())
    me.seen = len(me.neighbors())


def call_out(me):
    me.send(1)


class Looking(sc.ContinuousBatchActions[Person]):
    pass


class Lookers(sc.BatchAgent[Looking]):
    def update(self, actions):
        actions.neighbors().count()


def far_sighted_on_cells(count):
    side = round(2 * math.sqrt(count))

    def prepare(world):
        world.people["hops"][0] = side

    space = sc.Grid((side, side))
    return simulation(count, space, prepare=prepare, rule=look, perception="hops")


seeing = partial(far_sighted, sight="reach")
test_far_sighted = growth("One far-sighted agent", partial(seeing, rule=look), 2000)
test_far_sighted_compiled = growth(
    "One far-sighted agent, compiled", partial(seeing, rule=look, compile=True), 2000
)
test_far_sighted_batch = growth(
    "One far-sighted agent, batch", partial(seeing, agent=Lookers, actions=Looking), 2000
)
test_far_sighted_in_turn = growth(
    "Five far-sighted agents, all moving in turn",
    partial(seeing, few=5, rule=wander, max_speed=1, order="in_turn"),
    2000,
)
test_far_heard = growth(
    "One agent with a long message range",
    partial(far_sighted, rule=call_out, message_range="reach"),
    2000,
)
test_far_sighted_on_cells = growth("One far-sighted agent on cells", far_sighted_on_cells, 2000)


# A hub


def star(world):
    world.ties.add(world.people.ids[1:], 0)


def send_to_each_link(me):
    if me.id == 0:
        for other in me.out_neighbors():
            me.send(1, to=other)


def send_to_each_neighbor(me):
    if me.id == 0:
        for other in me.neighbors():
            me.send(1, to=other)


def report(me):
    me.seen = len(me.messages())
    if me.id != 0:
        me.send(1, to=0)


def join_or_leave(me):
    if me.id != 0:
        if len(me.out_neighbors()):
            me.unlink(me.find(0))
        else:
            me.link(me.find(0))


test_hub_sends = growth(
    "A hub sends to each link", partial(simulation, rule=send_to_each_link, prepare=star), 2000
)
test_hub_sends_in_range = growth(
    "A hub sends to each in its range",
    partial(seeing, rule=send_to_each_neighbor, message_range="reach"),
    2000,
)
test_hub_receives = growth(
    "A hub receives in turn", partial(simulation, rule=report, prepare=star, order="in_turn"), 2000
)
test_hub_is_linked = growth(
    "A hub is linked to and unlinked from in turn",
    partial(simulation, rule=join_or_leave, order="in_turn"),
    2000,
)


# Self-timed births and deaths


class Breeding(sc.Actions[Person]):
    @sc.action
    def breed(self, me):
        if me.anyone() is not None and me.hops:
            me.spawn(hops=0)
            if me.id % 2:
                me.remove()


class Breeder(sc.Agent[Breeding]):
    def update(self, actions):
        actions.breed()


def breeding(count):
    wake = np.linspace(0.01, 0.99, count)
    return simulation(count, agent=Breeder, actions=Breeding, self_timed=True, wake=wake)


test_anyone = growth("`anyone()` with self-timed births and deaths", breeding, 2000)


# A crowd in one place


def scatter(me):
    side = me.reach
    me.move((me.random.uniform(-side, side), me.random.uniform(-side, side)))
    me.seen = len(me.neighbors())


def one_spot(count):
    side = math.sqrt(count)

    def prepare(world):
        world.people["reach"] = side

    options = {"sight": 1, "max_speed": 2 * side, "order": "in_turn", "rule": scatter}
    return simulation(count, square(count), at=(side, side), prepare=prepare, **options)


def change_cell(me):
    """Half of them go on to one other cell, and the rest look round where they arrive."""
    if me.id % 2:
        me.move_to(1 - me.location_id)
    else:
        me.move_to(100 + 2 * me.id)
        me.seen = len(me.neighbors())


def one_cell(count):
    options = {"perception": 0, "mobility": sc.Anywhere(), "order": "in_turn", "rule": change_cell}
    return simulation(count, sc.Grid((count, 4)), at=(0, 0), **options)


test_one_spot = growth("A crowd leaves one spot in turn", one_spot, 2000)
test_one_cell = growth("A crowd leaves one cell in turn", one_cell, 2000)


# Many populations


class Moving(sc.ContinuousActions[Person]):
    pass


class Mover(sc.Agent[Moving]):
    def update(self, actions):
        actions.move(actions.random.direction())
        if actions.sight:
            actions.neighbors()


class Sleeper(sc.Agent[Moving]):
    def update(self, actions):
        actions.sleep(actions.random.exponential(1))


def populations(count, agent=Mover, sight=0):
    class Zoo(sc.World):
        def setup(self):
            space = square(20 * count)
            options = {"sight": sight, "max_speed": 1, "self_timed": agent is Sleeper}
            for k in range(count):
                self.add_population(f"p{k}", Moving, space, **options)

        def populate(self):
            for population in self.populations.values():
                population.add(agent, 20)

    return sc.Simulation(Zoo, seed=1, threads=1, compile=False, registry=sc.Registry())


def setting_up(count):
    yield partial(populations, count)


def stepping(count, **options):
    with populations(count, **options) as sim:
        yield partial(sim.run, until=10)


def digesting(count):
    with populations(count) as sim:
        yield sim.digest


def saving(count):
    with tempfile.TemporaryDirectory() as folder, populations(count) as sim:
        yield partial(sim.save, Path(folder, "zoo.ckpt"))


test_populations_set_up = tenfold("Populations of 20 in one space: set-up", setting_up, 20)
test_populations_steps = tenfold("Populations: steps", stepping, 20)
test_populations_looking = tenfold(
    "Populations: steps, each agent seeing all populations", partial(stepping, sight=1), 20
)
test_populations_wakes = tenfold("Populations: self-timed", partial(stepping, agent=Sleeper), 20)
test_populations_digest = tenfold("Populations: digest", digesting, 20)
test_populations_save = tenfold("Populations: save", saving, 20)


# A table that gains columns


class Diary(sc.World):
    def step(self):
        self.log("diary", **{f"day{self.steps}": 1.0})


def flushing(count):
    def run():
        for _ in range(count):
            sim.run(steps=1)

    with tempfile.TemporaryDirectory() as folder, sc.Simulation(Diary, seed=1) as sim:
        sim.record(Path(folder, "out"))
        yield run


test_new_columns = tenfold("Flushes of a log that gains a column at each", flushing, 20)
