"""A simulation on one thread: its clock, its ends, its observers, its cast and its state."""

import contextlib
import copy
import math
import threading

import pytest

import swarmcore as sc


class Tally(sc.State):
    total: int = 0


class TallyActions(sc.Actions[Tally]):
    @sc.action
    def count(self, me: Tally, amount: int) -> None:
        me.total += amount


class Counter(sc.Agent[TallyActions]):
    def __init__(self, stride=1):
        self.stride, self.turns = stride, 0

    def update(self, actions):
        self.turns += 1
        actions.count(self.stride * self.turns)


class Faulty(Counter):
    def update(self, actions):
        if actions.now == 2:
            raise ZeroDivisionError
        super().update(actions)


class Counting(sc.World):
    class Params(sc.Params):
        last: int | None = None

    default_agents = {Counter: 2}
    default_steps = 4

    def setup(self):
        self.counters = self.add_population("counters", TallyActions)

    def step(self):
        self.counters.act()
        if self.steps == self.params.last:
            self.finish()


def totals(sim):
    return sim.table()["total"].tolist()


# The clock


def test_every_tenth_until_three():
    sim, times = sc.Simulation(), []
    sim.every(0.1, lambda: times.append(sim.now))
    sim.run(until=3)
    assert (len(times), times[9], sim.now) == (30, 1.0, 3)
    assert (sim.world, sim.metrics(), sim.finished) == (None, {}, False)


def test_a_local_function_is_called_once():
    sim, calls = sc.Simulation(), []

    def plan():
        sim.schedule(1, lambda word: calls.append(word), "once")

    plan()
    sim.run()
    assert (calls, sim.now, sim.finished) == (["once"], 1, True)


@pytest.mark.parametrize("time", [math.nan, math.inf, -1, 1e30])
def test_a_refused_time_harms_no_later_event(time):
    sim, fired = sc.Simulation(), []
    sim.schedule(1, fired.append, 1)
    for schedule in sim.schedule, sim.schedule_at, sim.every:
        with pytest.raises(sc.InputError):
            schedule(time, fired.append, 0)
    sim.run()
    assert fired == [1]


def test_until_is_inclusive_and_leaves_the_clock_there():
    sim, fired = sc.Simulation(), []
    sim.schedule(2, fired.append, "last")
    sim.schedule(2, fired.append, "first", priority=-1)
    sim.run(until=2)
    assert fired == ["first", "last"]
    sim.run(until=7.5)
    assert sim.now == 7.5
    sim.run(until=math.inf)
    assert sim.now == 7.5


def test_resolution_sets_the_range():
    with pytest.raises(sc.InputError, match="resolution"):
        sc.Simulation().run(until=1e12)
    sim = sc.Simulation(resolution=1)
    sim.run(until=1e12)
    assert sim.now == 1e12


def test_without_steps_a_step_is_the_next_time():
    sim, fired = sc.Simulation(), []
    for time in 1, 1, 5:
        sim.schedule(time, fired.append, time)
    sim.step()
    assert (fired, sim.now) == ([1, 1], 1)
    sim.step()
    sim.step()
    assert (fired, sim.now) == ([1, 1, 5], 5)
    with pytest.raises(sc.InputError, match="no steps"):
        sim.run(steps=1)


def test_stop_ends_a_run_between_two_events_of_one_time():
    sim, fired = sc.Simulation(), []
    sim.schedule(1, sim.stop)
    sim.schedule(1, fired.append, 1)
    sim.run(until=9)
    assert (fired, sim.now) == ([], 1)
    sim.run(until=9)
    assert (fired, sim.now) == ([1], 9)


# Ends


def test_ends():
    sim = sc.Simulation(Counting)
    sim.step()
    assert (sim.end_time(), sim.end_time(until=math.inf)) == (4, None)
    for end, steps, now in [
        ({}, 4, 4),
        ({}, 4, 4),
        ({"steps": 0}, 4, 4),
        ({"steps": 2}, 6, 6),
        ({"steps": 5, "until": 7.5}, 7, 7.5),
        ({"steps": 1, "until": 99}, 8, 8),
    ]:
        sim.run(**end)
        assert (sim.steps, sim.now) == (steps, now)
    assert (sim.agent_count, sim.agent_steps) == (2, 16)


def test_default_until():
    class Timed(Counting):
        default_until = 2.5

    sim = sc.Simulation(Timed)
    sim.run()
    assert (sim.steps, sim.now) == (2, 2.5)
    sim.step()
    sim.run()
    assert sim.now == 3


def test_a_finished_world_stays_finished():
    sim = sc.Simulation(Counting, params={"last": 2})
    sim.run(until=50)
    sim.step()
    assert (sim.finished, sim.steps, sim.now) == (True, 2, 2)


@pytest.mark.parametrize(
    "end",
    [
        *({"steps": steps} for steps in (-1, 1.5, True, "3", 10**12, 10**30)),
        *({"until": until} for until in (-1, math.nan, "3", True)),
        *({"speed": speed} for speed in (0, math.nan, "fast")),
    ],
    ids=str,
)
def test_a_bad_end_harms_nothing(end):
    sim = sc.Simulation(Counting)
    for begin in sim.run, sim.start:
        with pytest.raises(sc.InputError):
            begin(**end)
    sim.run()
    assert sim.steps == 4


@pytest.mark.parametrize(
    "arguments",
    [
        {"world": 0},
        {"world": Counter},
        {"seed": -1},
        {"threads": 0},
        {"params": [1]},
        {"params": {"last": True}},
        {"agents": "bird"},
        {"agents": {Counter: -1}},
        {"agents": {"bird": 1}},
        {"listener": "print"},
    ],
    ids=lambda arguments: next(iter(arguments)),
)
def test_bad_arguments(arguments):
    with pytest.raises(sc.InputError):
        sc.Simulation(**{"world": Counting} | arguments)


def test_a_closed_simulation_can_only_be_read():
    with sc.Simulation(Counting) as sim:
        sim.step()
        state = sim.state()
    sim.close()
    assert totals(sim) == [1, 1]
    for call in sim.run, sim.step, sim.start, sim.reset, lambda: sim.restore(state):
        with pytest.raises(sc.StateError, match="closed"):
            call()


# Failure


def test_a_half_stepped_state_is_refused_until_reset():
    sim = sc.Simulation(Counting, agents={Counter: 1, Faulty: 1})
    with pytest.raises(ZeroDivisionError) as caught:
        sim.run()
    assert (sim.failure, sim.now, totals(sim)) == (caught.value, 2, [3, 1])
    for call in sim.run, sim.step, sim.start, sim.state:
        with pytest.raises(sc.StateError, match="half-stepped"):
            call()
    sim.reset()
    sim.step()
    assert (sim.failure, totals(sim)) == (None, [1, 1])


def test_a_world_cannot_hide_a_failed_phase():
    class Hiding(Counting):
        def step(self):
            with contextlib.suppress(ZeroDivisionError):
                super().step()

    sim = sc.Simulation(Hiding, agents={Faulty: 1})
    with pytest.raises(ZeroDivisionError):
        sim.run()
    assert sim.steps == 2


@pytest.mark.parametrize("method", ["run", "step", "start", "reset", "state"])
def test_an_event_cannot_run_or_save_its_simulation(method):
    sim = sc.Simulation(Counting)
    sim.schedule(0, getattr(sim, method))
    with pytest.raises(sc.StateError, match="event"):
        sim.run()


# Observers


def test_observers_see_whole_ticks_and_survive_reset():
    sim, seen, late = sc.Simulation(Counting), [], []
    sim.every(1, late.append, 1, priority=5)
    leave = sim.subscribe(lambda sim: seen.append((sim.steps, len(late))), every=2)
    sim.run(steps=5)
    assert seen == [(2, 2), (4, 4)]
    sim.reset()
    sim.run(steps=2)
    leave()
    leave()
    sim.run(steps=2)
    assert seen[2:] == [(2, 5)]


def test_an_observer_that_raises_leaves_a_whole_state():
    sim, alone = sc.Simulation(Counting), sc.Simulation(Counting)
    sim.subscribe(lambda sim: 1 / (sim.steps - 2))
    with pytest.raises(ZeroDivisionError):
        sim.run()
    assert (sim.failure, sim.state()["steps"]) == (None, 2)
    sim.run()
    alone.run()
    assert sim.digest() == alone.digest()


def test_an_observer_sees_the_last_step_and_may_save():
    sim, states = sc.Simulation(Counting, params={"last": 2}), []
    sim.subscribe(lambda sim: states.append(sim.state()))
    sim.run()
    assert [state["steps"] for state in states] == [1, 2]


def test_a_listener_hears_the_set_up():
    class Loud(Counting):
        def populate(self):
            self.announce("ready")

    heard = []
    sim = sc.Simulation(Loud, listener=heard.append)
    sim.reset()
    assert heard == ["ready", "ready"]


# Reset, and agents that the program hands over


def test_reset_repeats_a_seed_or_takes_a_new_one():
    sim = sc.Simulation(seed=1)
    stream, event = sim.random.stream("arrivals"), sim.schedule(9, print)
    first = stream.random()
    sim.run(until=3)
    with pytest.raises(sc.InputError, match="seed"):
        sim.reset(-1)
    assert (sim.now, event.active, sim.failure) == (3, True, None)
    sim.reset()
    assert (sim.now, event.active, stream.random()) == (0, False, first)
    sim.reset(2)
    assert stream.random() == sc.Simulation(seed=2).random.stream("arrivals").random() != first


def test_a_failed_reset_is_half_stepped():
    class Picky(Counting):
        def populate(self):
            1 / self.random.seed

    sim = sc.Simulation(Picky, seed=1)
    with pytest.raises(ZeroDivisionError):
        sim.reset(0)
    with pytest.raises(sc.StateError, match="half-stepped"):
        sim.run()


@pytest.mark.parametrize(
    "cast",
    [
        lambda: {lambda: Counter(3): 2},
        lambda: {Counter(3): 2},
        lambda: [Counter(3), Counter(3)],
        lambda: (Counter(3) for _ in range(2)),
        lambda: {"mine": [Counter(3), Counter(3)]},
    ],
    ids=["factory", "prototype", "objects", "generator", "named objects"],
)
def test_handed_agents_start_afresh_on_reset(cast):
    sim = sc.Simulation(Counting, agents=cast())
    for _ in range(3):
        sim.run(steps=2)
        assert totals(sim) == [9, 9]
        sim.reset()


def test_the_first_run_uses_the_very_objects():
    mine = Counter()
    sc.Simulation(Counting, agents=[mine]).run()
    assert mine.turns == 4


def test_a_factory_is_never_copied():
    class Trainer:
        def __init__(self):
            self.stride, self.lock = 1, threading.Lock()

        def make(self):
            return Counter(self.stride)

    trainer = Trainer()
    sim = sc.Simulation(Counting, agents={trainer.make: 1})
    trainer.stride = 7
    sim.reset()
    sim.step()
    assert totals(sim) == [7]


def test_objects_that_cannot_be_copied_run_once():
    mine = Counter()
    mine.lock = threading.Lock()
    sim = sc.Simulation(Counting, agents=[mine])
    sim.step()
    with pytest.raises(sc.StateError, match="factory"):
        sim.reset()
    sim.step()
    assert totals(sim) == [3]


def test_after_restore_newcomers_are_not_the_handed_objects():
    sim = sc.Simulation(Counting, agents=[Counter(5)])
    sim.restore(sim.state())
    sim.world.counters.add(Counter)
    sim.step()
    assert totals(sim) == [5, 1]


# Restore


def test_restore_takes_over_seed_and_parameters_and_can_be_repeated():
    source = sc.Simulation(Counting, seed=5, params={"last": 3})
    source.step()
    state = source.state()
    source.run()
    sim = sc.Simulation(Counting, seed=6)
    for _ in range(2):
        sim.restore(state)
        sim.run()
        assert (sim.seed, sim.steps, sim.digest()) == (5, 3, source.digest())


def damaged(state):
    yield from (None, [], "flock", {}, sc.Simulation("hello").state())
    for key in state:
        yield {name: value for name, value in state.items() if name != key}
        if key != "finished":
            yield state | {key: ["junk"]}
    yield state | {"params": {"size": -1}}
    yield state | {"queue": state["queue"] | {"resolution": 1e-3}}
    yield state | {"parts": [["birds", {}]]}


def test_a_bad_state_changes_nothing():
    sim, alone = (sc.Simulation("flock", seed=1, agents={"bird": 20}) for _ in range(2))
    other = sc.Simulation("flock", seed=2, params={"size": 30}, agents={"bird": 5})
    world, event = sim.world, sim.schedule(50, print)
    for state in damaged(other.state()):
        with pytest.raises(sc.InputError):
            sim.restore(copy.deepcopy(state))
        assert (sim.world, sim.seed, sim.params.size, event.active) == (world, 1, 150, True)
    sim.run(steps=3)
    alone.run(steps=3)
    assert sim.digest() == alone.digest()


def test_the_world_from_before_a_reset_refuses_to_be_used():
    sim = sc.Simulation("flock", seed=1)
    old = sim.world.birds
    sim.reset()
    with pytest.raises(sc.StateError, match="before reset"):
        old.act()
