import gc
import heapq
import json
import signal
import sys
import threading
import weakref
from functools import partial

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from swarmcore.kernel.errors import InputError, StateError
from swarmcore.kernel.events import Event, EventQueue


@pytest.fixture
def queue():
    return EventQueue(resolution=1)


class Reference:
    """The same rules on heapq, for whole times."""

    def __init__(self):
        self.heap, self.now, self.scheduled = [], 0, 0

    def add(self, delay, period, priority, fn):
        heapq.heappush(self.heap, (self.now + delay, priority, self.scheduled, period, fn))
        self.scheduled += 1

    def cancel(self, number):
        self.heap = sorted(entry for entry in self.heap if entry[2] != number)

    def run(self, span):
        until = self.now + span
        while self.heap and self.heap[0][0] <= until:
            self.now, priority, number, period, fn = heapq.heappop(self.heap)
            if period:
                heapq.heappush(self.heap, (self.now + period, priority, number, period, fn))
            fn()
        self.now = until

    def reload(self):
        pass

    def look(self):
        return self.now, len(self.heap), self.heap[0][0] if self.heap else None


class Subject:
    def __init__(self):
        self.queue = EventQueue(1)

    def add(self, delay, period, priority, fn):
        if period:
            self.queue.every(period, fn, start=self.queue.now + delay, priority=priority)
        else:
            self.queue.schedule(delay, fn, priority=priority)

    def cancel(self, number):
        self.queue.find(number).cancel()

    def run(self, span):
        until = self.queue.clock.tick + span
        assert self.queue.run(until)
        self.queue.advance(until)

    def reload(self):
        state = self.queue.state(lambda fn, args: (fn, args))
        self.queue = EventQueue(1)
        self.queue.restore(state, lambda call: call)

    def look(self):
        return self.queue.now, len(self.queue), self.queue.next_tick


def play(target, script):
    log = []

    def perform(steps, label=None):
        log.append((label, target.look()))
        for name, *args in steps:
            if name == "add":
                args[-1] = partial(perform, args[-1], len(log))
            getattr(target, name)(*args)
            log.append(target.look())

    perform([*script, ("run", 12)])
    return log


def adds(periods, then):
    return st.tuples(st.just("add"), st.integers(0, 6), periods, st.integers(-1, 1), then)


cancels = st.tuples(st.just("cancel"), st.integers(0, 15))
in_callback = st.lists(adds(st.just(0), st.just([])) | cancels, max_size=3)
steps = (
    adds(st.integers(0, 3), in_callback)
    | cancels
    | st.tuples(st.just("run"), st.integers(0, 4))
    | st.just(("reload",))
)


@settings(max_examples=150)
@given(st.lists(steps, max_size=40))
def test_against_heapq(script):
    assert play(Subject(), script) == play(Reference(), script)


@settings(max_examples=10)
@given(st.randoms(use_true_random=True), st.sampled_from([5, 10**6]))
def test_a_large_heap_with_most_events_cancelled(random, span):
    queue, kept, fired = EventQueue(1), [], []
    for number in range(3000):
        key = random.randrange(span), random.randrange(3), number
        kept.append((key, queue.schedule_tick(key[0], fired.append, key, priority=key[1])))
        if random.random() < 0.8:
            kept.pop(random.randrange(len(kept)))[1].cancel()
    assert len(queue) == len(kept)
    queue.run()
    assert fired == sorted(key for key, _ in kept)


def test_a_local_function_is_called_once(queue):
    calls = []
    queue.schedule(1, lambda *args: calls.append(args), "a", 2)
    gc.collect()
    assert queue.run(50) and calls == [("a", 2)]
    assert (queue.now, queue.fired) == (1, 1)


def test_a_handle_tells_the_next_firing(queue):
    seen = []
    event = queue.every(2, lambda: seen.append((event.time, event.tick_of(2))), end=6)
    once = queue.schedule(3, int)
    assert isinstance(once, Event)
    assert (once.number, once.tick, once.tick_of(1), once.tick_of(2)) == (1, 3, 3, None)
    queue.run()
    assert seen == [(4, 6), (6, None), (None, None)]
    assert not once.active and once.tick is None
    assert queue.find(1).number == 1 and not queue.find(1).active


def test_cancel_drops_the_callback_at_once(queue):
    def callback():
        pass

    event, watch = queue.every(1, callback), weakref.ref(callback)
    del callback
    event.cancel()
    event.cancel()
    assert watch() is None and len(queue) == 0 and queue.next_tick is None


def test_cancelled_events_do_not_pile_up(queue):
    queue.schedule(1, int)
    queue.find(0)
    before = sys.getallocatedblocks()
    for _ in range(50_000):
        queue.schedule(9, int).cancel()
    assert sys.getallocatedblocks() - before < 1000


class Model:
    def __init__(self):
        self.queue = EventQueue()
        self.timer = self.queue.every(1, self.step)
        self.queue.schedule(1, self.step, self.timer)
        self.queue.find(0)

    def step(self, *args):
        pass


def test_a_dropped_model_is_collected():
    watch = weakref.ref(Model())
    gc.collect()
    assert watch() is None
    assert not any(isinstance(item, Model) for item in gc.get_objects())


def test_a_handle_outlives_its_queue():
    event = EventQueue().every(1, int)
    assert not event.active and event.time is None
    event.cancel()


def test_a_long_chain_of_handles_is_freed(queue):
    event = None
    for _ in range(200_000):
        event = queue.schedule(1, id, event)
    del event
    queue.clear()


@pytest.mark.parametrize("drop", ["cancel", "clear", "run"])
def test_a_finaliser_may_use_the_queue(queue, drop):
    class Parting:
        def __del__(self):
            for _ in range(100):
                queue.schedule(5, int)

    event = queue.schedule(1, id, Parting())
    {"cancel": event.cancel, "clear": queue.clear, "run": partial(queue.run, 1)}[drop]()
    assert len(queue) == 100


def test_an_exception_reaches_the_caller(queue):
    queue.schedule(1, divmod, 1, 0)
    queue.schedule(2, int)
    with pytest.raises(ZeroDivisionError):
        queue.run()
    assert (queue.now, len(queue)) == (1, 1)
    assert queue.run()


def test_attention_stops_between_events_and_stays_set(queue):
    queue.schedule(1, setattr, queue, "attention", True)
    queue.schedule(1, int)
    assert not queue.run() and not queue.run() and queue.fired == 1
    queue.attention = False
    assert queue.run() and queue.fired == 2


def spin_in_python(queue):
    queue.schedule(0, spin_in_python, queue)


def spin_in_c(queue):
    queue.every(1, int)


def spin_on_a_generator(queue):
    queue.every(1, lambda: (yield))


SPINNERS = [spin_in_python, spin_in_c, spin_on_a_generator]


@pytest.mark.parametrize("spin", SPINNERS)
def test_another_thread_ends_an_endless_run(queue, spin):
    spin(queue)
    timer = threading.Timer(0.02, setattr, (queue, "attention", True))
    timer.start()
    assert not queue.run()
    timer.join()


@pytest.mark.parametrize("spin", SPINNERS)
def test_a_signal_ends_an_endless_run(queue, spin):
    spin(queue)
    previous = signal.signal(signal.SIGALRM, signal.default_int_handler)
    try:
        with pytest.raises(KeyboardInterrupt):
            signal.setitimer(signal.ITIMER_REAL, 0.02)
            queue.run()
    finally:
        signal.signal(signal.SIGALRM, previous)


def test_a_callback_may_not_run_clear_or_restore(queue):
    state = queue.state(None)
    for call in queue.run, queue.clear, partial(queue.restore, state, None):
        queue.schedule(1, call)
        with pytest.raises(StateError):
            queue.run()


def test_advance_does_not_pass_an_event(queue):
    queue.schedule(5, int)
    queue.advance(5)
    with pytest.raises(InputError, match="pending"):
        queue.advance(6)


def test_clear_starts_again(queue):
    event = queue.every(1, int)
    queue.run(3)
    queue.clear()
    assert (queue.now, queue.fired, len(queue), event.active) == (0, 0, 0, False)
    assert queue.schedule(1, int).number == 0
    event.cancel()
    assert len(queue) == 1


def test_restored_arguments_may_be_later_events():
    queue = EventQueue()
    old = queue.every(1 / 3, int, start=2 / 3, end=9)
    queue.schedule(2.1, Event.cancel, old, priority=-1)
    queue.run(2 * 10**9)
    ticks = [old.tick_of(k) for k in range(1, 30)]
    state = json.loads(json.dumps(queue.state(lambda fn, args: [e.number for e in args])))
    queue.restore(state, lambda held: (Event.cancel if held else int, map(queue.find, held)))
    assert not old.active
    assert [queue.find(0).tick_of(k) for k in range(1, 30)] == ticks
    assert queue.run() and (queue.now, queue.fired) == (2.1, 6)


def places(tree):
    for key in list(tree) if isinstance(tree, dict) else range(len(tree)):
        yield tree, key
        if isinstance(tree[key], dict | list):
            yield from places(tree[key])


@pytest.mark.parametrize("junk", [None, -1, 0, 1, 2**63 - 2, 10**400, 0.5, float("nan"), "x", {}])
def test_a_damaged_state_is_usable_or_changes_nothing(queue, junk):
    event = queue.every(2.5, int, start=1)
    queue.schedule(9, int)
    queue.run(4)
    state = queue.state(lambda fn, args: 0)
    for tree, key in places(state):
        good, tree[key] = tree[key], junk
        other = EventQueue(1)
        held = other.schedule(1, int)
        try:
            other.restore(state, lambda call: (int, ()))
        except InputError:
            assert held.active and other.find(0) is held and other.now == 0
        assert other.run(other.clock.tick + 1)
        tree[key] = good
    assert event.active


def test_a_failing_resolve_changes_nothing(queue):
    event = queue.schedule(1, int)
    state = queue.state(lambda fn, args: 0)
    for resolve, error in [
        (lambda call: (None, ()), TypeError),
        (lambda call: (int, None), TypeError),
        (lambda call: queue.run(), StateError),
    ]:
        with pytest.raises(error):
            queue.restore(state, resolve)
        assert queue.find(0) is event


def test_wrong_types(queue):
    for call in (
        lambda: queue.schedule(1, None),
        lambda: queue.schedule(None, int),
        lambda: queue.schedule(1, int, priority=0.5),
        lambda: queue.schedule_tick(1.5, int),
        lambda: queue.every(1, int, start="0"),
        lambda: queue.run(1.0),
        Event,
    ):
        with pytest.raises(TypeError):
            call()
    assert len(queue) == 0


def test_objects_made_without_init_are_whole():
    queue = EventQueue.__new__(EventQueue)
    queue.schedule(1, int)
    queue.__init__(5)
    assert queue.run() and queue.now == 1
    event = Event.__new__(Event)
    event.cancel()
    assert event.tick_of(1) is None and "inactive" in repr(event)
