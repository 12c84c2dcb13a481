"""A turn that stops leaves nothing behind, on one thread or on several."""

import gc
import os
import signal
import threading
import time
import weakref

import numpy as np
import pytest
from both_ways import agree, probing, run, world_of

import swarmcore as sc

MANY = 4500  # enough for threads
STOP = "world.rare()"


def with_parts(world):
    world.friends = world.add_links("friends", directed=False)
    world.notes, world.level, world.array, world.counts = [], 0, np.zeros(4), {"a": 0}
    type(world).rare = staticmethod(os.getpid)  # which no kernel can call
    type(world).remind = lambda world, id: world.notes.append(-id)


def linked(world):
    ids = world.folk.ids
    world.friends.add(ids, np.roll(ids, 1))


def scene(body, space="grid", count=24, populate=linked, **options):
    side = int((3 * count) ** 0.5)
    if space == "grid":
        model, ground = probing("CellActions", body), sc.Grid((side, side), capacity=1)
        options |= {"perception": 1, "mobility": 1}
    else:
        model, ground = probing("ContinuousActions", body), sc.ContinuousSpace((side, side))
        options |= {"sight": 1.5, "max_speed": 1}
    return world_of(model, ground, count=count, setup=with_parts, populate=populate, **options)


EFFECTS = [
    "me.heat += random.random(); me.lit = not me.lit",
    "me.secret *= 1.5; me.wins += 1",
    "agent.count += 1; agent.trail = (agent.trail[0] + 1, None if me.lit else 2)",
    "MOVE",
    "me.add(world.pond, heat=0.1)",
    "me.take(other, coins=1, gain={'wins': 1}) if other else me.take(world.pond, fish=1)",
    "random.chance(0.1) and me.spawn(inherit=True, memory={'count': me.id}, coins=2)",
    "random.chance(0.05) and me.remove()",
    "me.send((me.id, me.coins)); me.send(me.heat)",
    "other and (me.link(other) if me.lit else me.unlink(other))",
    "me.id % 50 < 9 and see((me.id, me.outcome, [(m.sender, m.body) for m in me.messages()]))",
    "me.id % 7 == 0 and world.notes.append(me.id)",
    "me.id % 99 == 0 and world.schedule(0.5, world.remind, me.id)",
]
WITH_THE_GIL = [
    "see(me.anyone().id)",
    "world.level += 1; world.array[me.id % 4] += 1; world.counts['a'] += me.id",
    "agent.trail = [me.id, 0]",
]
MOVES = {"grid": "me.move_to(me.mobility_field().choice())", "plane": "me.move(random.direction())"}


def stopping(effects, space, chance, stop=STOP):
    """A body that may stop after each effect."""
    lines = ["other = me.neighbors().choice()"]
    for effect in effects:
        lines += [effect.replace("MOVE", MOVES[space]), f"if random.chance({chance}): {stop}"]
    return "\n".join(lines)


@pytest.mark.parametrize("space", MOVES)
def test_a_stop_after_each_effect(space):
    body = stopping(EFFECTS + WITH_THE_GIL, space, 0.05)
    for order in ["together", "in_turn", "by_id"]:
        turns = agree(scene(body, space, order=order), 5, stops=True)
        assert turns.replayed > 20


def test_a_stop_after_a_sleep_or_a_pick_up():
    body = f"""
        me.sleep(random.choice([1, 2]))
        thing = me.neighbors("stones").where("carrier", "<", 0).choice()
        if me.carrying:
            me.drop()
        elif thing:
            me.pick_up(thing)
        if random.chance(0.3): {STOP}
    """
    model, space = probing("ContinuousActions", body), sc.ContinuousSpace((5, 5))

    def setup(world):
        with_parts(world)
        world.stones = world.add_objects("stones", space)

    options = {"setup": setup, "populate": lambda world: world.stones.create(9), "sight": 2}
    world = world_of(model, space, self_timed=True, **options)
    assert agree(world, drive=lambda sim: sim.run(until=6), stops=True).replayed


def test_a_list_that_is_replaced_twice_outlasts_a_stop():
    body = f"""
        old = agent.trail
        agent.trail = 0
        agent.trail = [me.id, old[0] + 1]
        if me.lit and me.now > 1: {STOP}
    """
    assert agree(scene(body), 4, stops=True).replayed


# On threads


@pytest.mark.parametrize("space", MOVES)
def test_rare_stops_among_many(space):
    body = stopping(EFFECTS, space, 0.0005)
    turns = agree(scene(body, space, MANY), 3, threads=(1, 3), stops=True)
    assert 0 < turns.replayed < turns.native / 50


@pytest.mark.parametrize(
    ("change", "read"),
    [
        (f"{STOP}; world.level += 1", "world.level"),
        ("world.array[1] += 1", "world.array[1]"),
        (f"{STOP}; world.array.fill(me.id)", "world.array[1]"),
        (f"{STOP}; world.counts.update(a=me.id)", "world.counts['a']"),
        (f"{STOP}; globals().update(NUMPY=(me.id, 1.0))", "NUMPY[0]"),
        ("world.notes.append(1)", "len(world.notes)"),
    ],
)
def test_a_turn_that_changes_what_later_turns_read(change, read):
    effects = EFFECTS[:4] + EFFECTS[5:9]
    body = "\n".join([
        f"if me.id % 1999 == 1200: {change}", f"me.secret += {read}", stopping(effects, "grid", 0)
    ])  # fmt: skip

    def populate(world):
        linked(world)
        probing("CellActions", body).NUMPY = 0, 1.0

    agree(scene(body, count=MANY, populate=populate), 2, threads=(3,), stops=True)


@pytest.mark.parametrize(
    ("fault", "error"),
    [
        ("me.coins // (me.id % 2)", ZeroDivisionError),
        ("me.kill(world.pond)", sc.IllegalActionError),
    ],
)
def test_an_error_in_a_middle_id(fault, error):
    body = stopping(EFFECTS, "grid", 0.0005) + f"\nif me.now > 1 and me.id % 1000 == 998: {fault}"
    agree(scene(body, count=MANY), 2, threads=(1, 3), stops=True, fails=error)


def test_masks_and_dead_rows():
    body = stopping(EFFECTS, "plane", 0.0005) + f"\nif me.id == 3000: {STOP}; world.level += 1"
    world = scene(f"me.secret += world.level\n{body}", "plane", 2 * MANY)

    def step(self):
        self.folk.remove(self.folk.ids[self.steps :: 97])
        self.folk.act("some", where=self.folk.ids % 5 < 3, duration=1)
        self.folk.remove(self.folk.ids[self.steps :: 97])
        self.folk.act()

    world.step = step
    agree(world, 1, threads=(3,), stops=True)


def test_rows_that_are_not_in_id_order():
    body = f"""
        me.heat += world.level + len(me.neighbors())
        agent.count += 1
        if me.id % 1000 == 0: see(me.id)
        if me.id == 70_000: {STOP}; world.level += 1
    """
    world = scene(body, "plane", 140_000, populate=None)  # so many are kept in the order of cells
    agree(world, 1, threads=(3,), stops=True)


def test_many_self_timed_agents():
    body = f"""
        me.sleep(1 + world.level % 2)
        me.move((me.max_move, 0))
        if me.id == 2000: {STOP}; world.level += 1
    """
    world = scene(body, "plane", MANY, self_timed=True)
    agree(world, drive=lambda sim: sim.run(until=3), threads=(3,), stops=True)


def test_a_simulation_that_has_used_everything_is_freed():
    world = scene(stopping(EFFECTS + WITH_THE_GIL, "grid", 0.05))
    with sc.Simulation(world, seed=1, compile=True) as sim:
        sim.run(3)
    world = weakref.ref(sim.world)
    del sim
    gc.collect()
    assert world() is None


def test_python_batch_and_cython_kinds_together():
    cast = {"bird": 1500, "bird-python": 1500, "bird-numpy": 1500}
    agree("flock", 2, threads=(3,), agents=cast, params={"size": 600})


def test_the_arena_and_the_hits_grow():
    body = """
        first = me.neighbors()
        lists = [me.neighbors() for _ in range(300 if me.id % 500 == 499 else 1)]
        items = list(range(20_000 if me.id % 700 == 699 else 3))
        me.add(world.pond, fish=1)
        me.heat = first.sum("dx") + sum(len(each) for each in lists) + sum(items)
    """
    agree(scene(body, "plane", MANY), 1, threads=(1, 3))


@pytest.mark.parametrize("count", [3, MANY])
def test_a_second_ctrl_c_ends_an_endless_loop(count):
    body = "while me.id >= 0:\n    agent.count ^= 1\n    world.log('a', b=1) if me.coins > 9 else 0"
    done = threading.Event()

    def press():
        while not done.wait(0.3):
            os.kill(os.getpid(), signal.SIGINT)

    def drive(sim):
        sim.schedule(0, presser.start)
        try:
            sim.run(1)
        finally:
            done.set()
            presser.join()

    presser, began = threading.Thread(target=press), time.monotonic()
    with pytest.raises(KeyboardInterrupt):
        run(scene(body, count=count), 1, drive, compile=True, threads=3)
    assert time.monotonic() - began < 20


@pytest.mark.parametrize("stops", ["me.id % 7 == 0", "me.id == 10"])
def test_an_undone_move_uses_none_of_the_steps_allowance(stops):
    """Agent 10 calls off the moves of higher ids, which threads have made by then."""
    body = f"""
        if me.phase == "rest" or world.go:
            me.move((me.max_move / 2, 0))
        if me.phase == "first" and {stops} or me.id == 10:
            exec("")
            world.go = world.go and me.id != 10
    """

    def setup(world):
        world.go = True

    def drive(sim):
        sim.world.folk.act("first")
        sim.world.folk.act("rest")

    space, model = sc.ContinuousSpace((50, 50), wrap=True), probing("ContinuousActions", body)
    world = world_of(model, space, count=9000, setup=setup, max_speed=1)
    agree(world, drive=drive, threads=(1, 2), stops=True)
