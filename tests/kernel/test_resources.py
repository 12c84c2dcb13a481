"""Processes and resources."""

import math
import traceback

import numpy as np
import pytest
from scipy import stats

import swarmcore as sc


def mean_waits(seed, servers, rates, until=4000):
    """Of each class of customer, the first being the most urgent. Service takes 1 on average."""
    sim, waits = sc.Simulation(seed=seed), [[] for _ in rates]
    desk = sim.resource(servers)

    def customer(rank):
        with desk.request(priority=rank) as request:
            yield request
            if sim.now > 200:
                waits[rank].append(request.wait)
            yield sim.random.exponential(1)

    def source(rank):
        while True:
            yield sim.random.exponential(1 / rates[rank])
            sim.process(customer(rank))

    for rank in range(len(rates)):
        sim.process(source(rank))
    sim.schedule(200, desk.reset_statistics)
    sim.run(until=until)
    found = desk.statistics()
    return [*map(np.mean, waits), found["mean_queue"], found["utilisation"]]


def erlang_wait(servers, load):
    tail = load**servers / math.factorial(servers) / (1 - load / servers)
    return (
        tail / (sum(load**k / math.factorial(k) for k in range(servers)) + tail) / (servers - load)
    )


@pytest.mark.parametrize(
    ("servers", "rates", "waits"),
    [
        (1, [0.7], [0.7 / 0.3]),
        (3, [2.4], [erlang_wait(3, 2.4)]),
        (1, [0.3, 0.4], [0.7 / 0.7, 0.7 / (0.7 * 0.3)]),
    ],
    ids=["M/M/1", "M/M/3", "two classes"],
)
def test_queues_match_their_formulas(servers, rates, waits):
    runs = np.array([mean_waits(seed, servers, rates) for seed in range(20)])
    expected = [*waits, np.dot(rates, waits), sum(rates) / servers]
    margin = stats.t.ppf(0.995, 19) * stats.sem(runs)
    assert (abs(runs.mean(0) - expected) < margin).all() and (margin < 0.15 * runs.mean(0)).all()


@pytest.fixture
def sim():
    return sc.Simulation(seed=1)


def test_a_process_waits_for_delays_and_for_others(sim):
    def child():
        yield 2
        yield np.float32(0.5)
        return "done"

    def parent():
        first = sim.process(child(), 1)
        return (yield first), (yield first), sim.now

    process = sim.process(parent())
    sim.run()
    assert process.value == ("done", "done", 3.5) and not process.alive


def test_an_interrupt_ends_a_wait_and_withdraws_a_request(sim):
    desk, log = sim.resource(), []
    desk.request()

    def patient():
        for wait in lambda: 5, desk.request:
            try:
                yield wait()
            except sc.Interrupt as interrupt:
                log.append((sim.now, interrupt.cause, desk.queue_length))
        yield 10
        log.append(sim.now)

    process = sim.process(patient())
    sim.schedule(5, process.interrupt, "at the same time")
    sim.schedule(7, process.interrupt)
    sim.run()
    assert log == [(5, "at the same time", 0), (7, None, 0), 17]
    with pytest.raises(sc.StateError, match="alive"):
        process.interrupt()


def test_priorities_timeouts_and_preemption(sim):
    desk, log = sim.resource(), []

    def visit(name, **options):
        with desk.request(**options) as request:
            try:
                if (yield request):
                    yield 10
            except sc.Preempted as preempted:
                assert preempted.request is request
            log.append((name, sim.now, request.status))

    sim.process(visit("first", priority=5))
    sim.process(visit("late", priority=5), 1)
    sim.process(visit("impatient", timeout=2), 1)
    sim.process(visit("urgent", priority=1), 2)
    sim.process(visit("emergency", priority=0, preempt=True), 4)
    sim.run()
    assert log == [
        ("impatient", 3, "timed out"),
        ("first", 4, "preempted"),
        ("emergency", 14, "held"),
        ("urgent", 24, "held"),
        ("late", 34, "held"),
    ]
    assert desk.statistics() == pytest.approx(
        {"mean_queue": 37 / 34, "utilisation": 1, "mean_wait": 35 / 4, "longest_wait": 23}
        | {"served": 4, "timed_out": 1, "preempted": 1}
    )


def test_more_capacity_serves_the_queue(sim):
    desk = sim.resource()
    requests = [desk.request() for _ in range(3)]
    desk.capacity = 2
    assert [request.held for request in requests] == [True, True, False]


@pytest.mark.parametrize(
    ("fault", "error", "words"),
    [
        ("yield 'soon'", sc.InputError, "yield a delay"),
        ("yield None", sc.InputError, "yield a delay"),
        ("yield -1", sc.InputError, "-1"),
        ("yield sim.resource(-1)", sc.InputError, "capacity"),
        ("yield sim.resource().release(sim.resource().request())", sc.StateError, "did not give"),
        ("r = sim.resource().request(); r.release(); yield r.release()", sc.StateError, "nothing"),
    ],
)
def test_a_mistake_is_an_error_at_the_users_line(sim, fault, error, words):
    scope = {"sim": sim}
    exec(compile(f"def model():\n    yield 1\n    {fault}", "model.py", "exec"), scope)
    sim.process(scope["model"]())
    with pytest.raises(error, match=words) as caught:
        sim.run()
    lines = [f.lineno for f in traceback.extract_tb(caught.tb) if f.filename == "model.py"]
    assert lines == [3]


def test_a_running_generator_cannot_be_saved_but_can_be_profiled(sim):
    def model():
        yield 1

    sim.process(model())
    with pytest.raises(sc.StateError, match="running generator"):
        sim.state()
    assert "model" in str(sc.profile(sim, lines=False)["events"])
    assert sim.state()["queue"]["events"] == []


class Dock(sc.World):
    dt = None

    def setup(self):
        self.cranes, self.story, self.jobs = self.add_resource("cranes", 2), [], {}

    def populate(self):
        self.every(0.5, self.arrive)

    def arrive(self):
        self.cranes.request(
            self.begin, self.now, priority=self.random.integer(0, 3), timeout=3, preempt=True,
            on_timeout=self.leave, on_preempt=self.leave,
        )  # fmt: skip

    def begin(self, request, since):
        self.jobs[since] = request
        self.schedule(self.random.exponential(1.5), self.leave, request, since)

    def leave(self, request, since):
        self.story.append((since, request.status, self.jobs.pop(since, request) is request))
        request.cancel()


def test_resources_used_through_methods_survive_a_checkpoint(tmp_path):
    sim = sc.Simulation(Dock, seed=1)
    sim.run(until=20.2)
    sim.save(tmp_path / "dock")
    assert sim.world.cranes.queue_length
    twin = sc.load(tmp_path / "dock")
    for each in sim, twin:
        each.run(until=60)
    assert sim.digest() == twin.digest() and all(same for *_, same in twin.world.story)
    assert {status for _, status, _ in twin.world.story} == {"held", "timed out", "preempted"}


def test_then_is_not_called_once_the_unit_is_gone():
    sim, calls = sc.Simulation(seed=1), []
    desk = sim.resource()
    desk.request(calls.append).cancel()
    desk.request(calls.append, priority=5, on_preempt=lambda request: calls.append("lost"))
    urgent = desk.request(calls.append, preempt=True)
    sim.run(until=1)
    assert calls == ["lost", urgent]
