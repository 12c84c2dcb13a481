"""Stores, containers, events, conditions and the further kinds of resource, some beside SimPy."""

import math
import random

import pytest
import simpy
from hypothesis import given, settings
from hypothesis import strategies as st

import swarmcore as sc
from tests.kernel.twin_models import END, TWINS


@pytest.fixture
def sim():
    with sc.Simulation(seed=1) as sim:
        yield sim


@pytest.mark.parametrize("seed", [1, 2])
@pytest.mark.parametrize("name", TWINS)
def test_a_model_matches_its_twin_event_for_event(sim, name, seed):
    logs = [], []
    for model, host, log in zip(TWINS[name], (sim, simpy.Environment()), logs, strict=True):
        model(host, random.Random(seed), lambda time, *what, log=log: log.append((time, what)))
        host.run(until=END + 0.003)
    (our_times, ours), (their_times, theirs) = (zip(*sorted(log), strict=True) for log in logs)
    assert len(ours) > 1000 and ours == theirs
    assert our_times == pytest.approx(their_times, abs=1e-5)


@settings(max_examples=60)
@given(st.lists(st.tuples(st.booleans(), st.integers(1, 4)), max_size=25))
def test_buffers_serve_as_simpys_do(script):
    """Each step of the script is a put or a get, by a process of its own."""

    def served(host, delay, put, get):
        log = []

        def user(time, is_put, n):
            yield delay(time)
            got = yield (put if is_put else get)(n)
            log.append((time, round(host.now), None if is_put or got is True else got))

        for time, step in enumerate(script):
            host.process(user(time, *step))
        host.run()
        return sorted(log)

    def odd(n):
        return lambda item: item % 2 == n % 2

    for kind in "plain", "filter", "priority", "container":
        sim, env = sc.Simulation(seed=1), simpy.Environment()
        ours, theirs = sim.container(5, 2), simpy.Container(env, 5, 2)
        calls = [ours.put, ours.get], [theirs.put, theirs.get]
        if kind != "container":
            cls = {"plain": simpy.Store, "filter": simpy.FilterStore}.get(kind, simpy.PriorityStore)
            store, twin = sim.store(3), cls(env, 3)
            calls = [store.put, lambda n, s=store: s.get()], [twin.put, lambda n, s=twin: s.get()]
        if kind == "filter":
            calls[0][1] = lambda n, s=store: s.get(where=odd(n))
            calls[1][1] = lambda n, s=twin: s.get(odd(n))
        if kind == "priority":
            calls[0][0] = lambda n, s=store: s.put(n, priority=n)
        assert served(sim, float, *calls[0]) == served(env, env.timeout, *calls[1])


def test_a_get_can_time_out_be_withdrawn_or_give_its_item_back(sim):
    store, log = sim.store(), []

    def taker(**options):
        try:
            log.append((sim.now, (yield store.get(**options))))
        except sc.Interrupt:
            log.append("interrupted")

    sim.process(taker(timeout=1))
    early, late = sim.process(taker()), sim.process(taker())
    sim.schedule(2, early.interrupt)
    sim.schedule(3, lambda: (store.put("a"), late.interrupt()))
    sim.run(until=4)
    assert log == [(0, None), "interrupted", "interrupted"] and store.items == ("a",)
    found = store.statistics()
    assert (found["mean_level"], found["mean_queue"]) == (0.25, 1.5)
    assert (found["served"], found["put"], found["timed_out"]) == (0, 1, 1)


def test_amounts_that_differ_by_rounding_are_equal(sim):
    tank = sim.container(0.3)
    assert all(tank.put(0.1).done for _ in range(3)) and all(tank.get(0.1).done for _ in range(3))


def test_failures_reach_those_who_wait_or_stop_the_run(sim):
    alarm, caught = sim.event(), []

    def failing():
        yield 1
        raise KeyError("broken")

    def waiting(what):
        try:
            yield what
        except KeyError as error:
            caught.append((sim.now, error.args[0]))

    broken = sim.process(failing())
    for what in broken, broken & 5, alarm, (alarm | sim.event()) | 9:
        sim.process(waiting(what))
    sim.schedule(2, alarm.fail, KeyError("fire"))
    sim.run()
    assert caught == [(1, "broken"), (1, "broken"), (2, "fire"), (2, "fire")] and sim.now == 2
    sim.event().fail(KeyError("unheard"))
    with pytest.raises(KeyError, match="unheard"):
        sim.run()


def test_conditions_give_what_is_done(sim):
    a, b, c = sim.timeout(1, "a"), sim.timeout(2, "b"), sim.timeout(3, "c")

    def watcher():
        found = []
        for what in (
            a | b,
            (a & b) | c,
            sim.all_of(),
            sim.all_of([a, a, c]),
            sim.any_of(a, math.inf),
        ):
            found.append(((yield what), sim.now))
        return [("".join(values.values()), time) for values, time in found]

    process = sim.process(watcher())
    sim.run()
    assert process.value == [("a", 1), ("ab", 2), ("", 2), ("ac", 3), ("a", 3)]


def starts_of(sim, resource, customers):
    """Each customer is (arrival, duration, options), and gives when it began, or its status."""

    def customer(duration, options):
        with resource.request(**options) as request:
            if not (yield request):
                return request.status
            began = sim.now
            try:
                yield duration
            except sc.Preempted as interrupt:
                return "lost after", interrupt.held_for
            return began

    processes = [sim.process(customer(*rest), at) for at, *rest in customers]
    sim.run()
    return [process.value for process in processes]


def test_shifts(sim):
    desk = sim.resource({8: 1, 12: 0, 13: 2, 17: 0}, period=24)
    arrivals = [0, 11.5, 12, 12.5, 12.6, 17, 24 * 100 + 9]
    assert starts_of(sim, desk, [(at, 1, {}) for at in arrivals]) == [8, 11.5, 13, 13, 14, 32, 2409]
    assert sim.now == 2410 and desk.capacity == 1
    assert desk.statistics()["utilisation"] == pytest.approx(7 / (100 * 12 + 2 + 0.5))


def test_no_capacity_and_no_limit(sim):
    desk = sim.resource(0)
    sim.schedule(5, setattr, desk, "capacity", math.inf)
    assert starts_of(sim, desk, [(0, 1, {})] * 3 + [(7, 3, {})]) == [5, 5, 5, 7]
    assert desk.statistics()["mean_in_use"] == 0.6


def test_several_units_and_a_limited_queue(sim):
    docks = sim.resource(3, queue_limit=2)
    customers = [(0, 9, {"units": 2}), (1, 1, {"units": 3, "timeout": 4}), (2, 1, {}), (3, 1, {})]
    customers += [(4, 0.5, {"priority": -0.5})]
    assert starts_of(sim, docks, customers) == [0, "timed out", 5, "refused", 4]
    assert docks.statistics()["refused"] == 1


def test_preempting_takes_all_that_it_needs_or_nothing(sim):
    beds = sim.resource(3)
    holders = [(0, math.inf, {"priority": 2.5}), (1, 20, {"priority": 1}), (2, 20, {"priority": 3})]
    urgent = [
        (at, 1, {"units": n, "priority": 2, "preempt": True, "timeout": 0.5})
        for at, n in [(3, 3), (5, 2)]
    ]
    assert starts_of(sim, beds, holders + urgent) == [
        ("lost after", 5),
        1,
        ("lost after", 3),
        "timed out",
        5,
    ]


@settings(max_examples=50)
@given(st.lists(st.integers(0, 30), min_size=2, max_size=12), st.sampled_from([0, 1e3, 1e8]))
def test_a_timetable_with_ties_can_be_followed(minutes, start):
    times, arrived = sorted(start + minute / 60 for minute in minutes), []
    with sc.Simulation(seed=1) as sim:

        def arrivals():
            for time in times:
                yield time - sim.now
                sim.schedule_at(time, lambda: arrived.append(sim.now))

        sim.process(arrivals())
        sim.run()
        assert arrived == pytest.approx(times, abs=1e-7)
        with pytest.raises(sc.InputError, match="delay is"):
            sim.schedule(-1e-6, print)


@pytest.mark.parametrize(
    ("fault", "words"),
    [
        ("sim.store(0)", "above 0"),
        ("sim.store(2.5)", "whole number"),
        ("sim.store(1, 'ab')", "begins with 2 items"),
        ("sim.store().get(where=3)", "function of an item"),
        ("sim.container(5, 6)", "give 0 to 5"),
        ("sim.container(5).get(6)", "from 0 to 5"),
        ("sim.container().put(math.nan)", "amount is nan"),
        ("sim.resource(2).request(units=3)", "at most 2"),
        ("sim.resource().request(priority=math.nan)", "give a number"),
        ("sim.resource({0: 1, 30: 2}, period=24)", "changes at 30"),
        ("sim.resource(3, period=24)", "times with their capacities"),
        ("sim.resource([(0, 0)])", "always 0"),
        ("sim.event() | 'soon'", "yield a delay"),
        ("sim.event() | sc.Simulation().event()", "another simulation's"),
        ("sim.event().fail('oops')", "give an exception"),
        ("sim.event().succeed().succeed()", "happened already"),
        ("sim.store().get().succeed()", "ends by itself"),
    ],
)
def test_mistakes_are_named(sim, fault, words):
    with pytest.raises((sc.InputError, sc.StateError), match=words):
        eval(fault, {"sim": sim, "sc": sc, "math": math})


class Works(sc.World):
    """Uses every kind through callbacks."""

    dt = None

    def setup(self):
        self.staff = self.add_resource("staff", {0: 2, 3: 0, 4: 3}, period=6, queue_limit=4)
        self.shelf, self.tank = self.add_store("shelf", 3), self.add_container("tank", 20, 5)
        self.events, self.seen = self.add_events(), []

    def populate(self):
        self.bell = self.events.event()
        self.every(0.7, self.order)
        self.every(2.3, self.ring)

    def order(self):
        random = self.random
        self.shelf.put({"size": random.random()}, priority=random.random(), timeout=1)
        self.tank.put(3.5, self.note, "filled", timeout=2, on_timeout=self.note)
        part = self.shelf.get(where=self.is_large, timeout=3)
        self.events.any_of(part & (self.tank.get(4) | 1.2), self.bell, 1.9).then(self.work, part)

    def is_large(self, part):
        return part["size"] > 0.3

    def ring(self):
        self.last_bell, self.bell = self.bell.succeed([self.now]), self.events.event()

    def work(self, condition, part):
        self.seen.append((self.now, list(condition.value.values()), part.status))
        calls = {"on_preempt": self.note, "on_refuse": self.note}
        self.staff.request(
            self.begin, priority=self.random.random(), units=2, preempt=True, **calls
        )

    def begin(self, request):
        self.events.timeout(1.1, request).then(self.end)

    def end(self, timeout):
        timeout.value.cancel()

    def note(self, what, *more):
        self.seen.append((self.now, what.status, what.wait, *more))


def test_all_of_it_survives_a_checkpoint(tmp_path):
    with sc.Simulation(Works, seed=1) as whole:
        whole.run(until=30)
    assert {"preempted", "refused", "done"} <= {
        each[1] for each in whole.world.seen if isinstance(each[1], str)
    }
    sim = sc.Simulation(Works, seed=1)
    while sim.now < 29:
        sim.step()  # so that some saves come between the events of one time
        sim.save(tmp_path / "works")
        sim = sc.load(tmp_path / "works", world=Works)
    sim.run(until=30)
    assert (sim.world.seen, sim.digest()) == (whole.world.seen, whole.digest())


def test_ties_differ_from_simpy_as_the_manual_says(sim):
    def outcomes(host, desk, delay):
        def customer(arrival, patience, **options):
            yield delay(arrival)
            with desk.request(**options) as request:
                if request not in (yield request | delay(patience)):
                    return "left"
                try:
                    yield delay(5)
                except (sc.Interrupt, simpy.Interrupt):
                    return "lost"
                return "served"

        people = [customer(0, 9), customer(1, 4)]
        people += [customer(20, 9, priority=3), customer(21, 9, priority=1, preempt=False)]
        people += [customer(22, 1, priority=2, preempt=True)]
        processes = [host.process(each) for each in people]
        host.run()
        return [each.value for each in processes]

    env = simpy.Environment()
    theirs = outcomes(env, simpy.PreemptiveResource(env), env.timeout)
    assert theirs == ["served", "left", "served", "served", "left"]
    assert outcomes(sim, sim.resource(), float) == ["served", "served", "lost", "served", "served"]


def test_a_condition_that_cannot_be_saved_is_not_lost(tmp_path):
    with sc.Simulation(Works, seed=1) as sim:
        (sim.world.shelf.get() | 1).then(sim.world.end)
        with pytest.raises(sc.StateError, match="add_events"):
            sim.save(tmp_path / "works")


def test_a_timeout_keeps_its_place_among_plain_delays(sim):
    order = []

    def wait(name, delay):
        yield delay(1)
        order.append(name)

    for name, delay in enumerate([sim.timeout, float, sim.timeout, float]):
        sim.process(wait(name, delay))
    sim.run()
    assert order == [0, 1, 2, 3]


def test_a_filter_given_as_in_simpy_is_not_taken_for_a_callback(sim):
    def fetch():
        yield sim.store(items=[1, 2]).get(lambda item: item == 2)

    sim.process(fetch())
    with pytest.raises(sc.InputError, match="where="):
        sim.run()


def test_a_priority_that_cannot_be_compared_fails_its_own_put(sim):
    store = sim.store(2, items="ab")
    with pytest.raises(TypeError):
        store.put("c", priority="high")
    assert (store.get().value, store.items) == ("a", ("b",))


def test_a_container_gives_the_rest_of_a_large_amount_and_no_more(sim):
    tank, hoard = sim.container(1e6, 1e6), sim.container(level=1e15)
    assert [tank.get(amount).done for amount in (1e6 - 0.1, 0.1, 1e-12)] == [True, True, False]
    assert [hoard.get(amount).done for amount in (1e15 - 1, 1.1)] == [True, False]


def test_a_shift_may_have_no_limit(sim):
    gate = sim.resource({5: math.inf, 8: 0}, period=10)
    request = gate.request(units=6)
    sim.run(until=15)
    assert (request.wait, gate.capacity, gate.statistics()["mean_in_use"]) == (5, math.inf, 4)


def test_shifts_that_can_serve_nobody_let_the_run_end(sim):
    desk = sim.resource({0: 1, 5: 0}, period=10)
    first, second = desk.request(), desk.request()
    sim.schedule(7, first.release)
    third = desk.request()
    sim.run()
    assert (sim.now, second.wait, third.status) == (10, 10, "waiting")


def test_ties_on_a_coarse_clock_are_now_but_a_whole_tick_back_is_not():
    def arrivals(sim):
        for time in [3 * 0.1] * 3:  # a little over 0.3, so the second waits for a tick
            yield time - sim.now
        yield 0.4
        yield -0.1

    with sc.Simulation(seed=1, resolution=0.1) as sim:
        sim.process(arrivals(sim))
        with pytest.raises(sc.InputError, match=r"delay is -0\.1;"):
            sim.run()
        assert sim.now == 0.8
