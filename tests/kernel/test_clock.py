import math
from fractions import Fraction

import pytest
from hypothesis import given
from hypothesis import strategies as st

from swarmcore.kernel.clock import Clock
from swarmcore.kernel.errors import InputError
from swarmcore.kernel.events import EventQueue

LAST_TICK = 2**63 - 2
RESOLUTIONS = [Fraction(text) for text in ("1e-9", "1e-15", "3e-9", "0.3", "1/60", "1", "3600")]
resolutions = st.sampled_from(RESOLUTIONS)


def firings(period, until, **options):
    queue, times = EventQueue(), []
    queue.every(period, lambda: times.append(queue.now), **options)
    queue.run(queue.clock.tick_until(until))
    return times


def test_round_times_are_exact():
    clock = Clock()
    assert (clock.time_of(10**9), clock.time_of(3 * 10**8)) == (1.0, 0.3)
    assert clock.tick_at(0.1 + 0.2) == 3 * 10**8


@given(resolutions, st.integers(0, LAST_TICK))
def test_the_time_of_a_tick_is_the_nearest_float(resolution, tick):
    assert Clock(float(resolution)).time_of(tick) == float(tick * resolution)


@given(resolutions, st.floats(0, 9.2e18))
def test_the_tick_of_a_time_is_the_nearest(resolution, ticks):
    clock, time = Clock(float(resolution)), ticks * float(resolution)
    assert abs(clock.tick_at(time) - Fraction(time) / resolution) < 0.51
    assert clock.tick_after(time) == max(clock.tick_at(time), time > 0)


@given(resolutions, st.integers(2**53, LAST_TICK))
def test_now_is_now_however_large(resolution, tick):
    queue = EventQueue(float(resolution))
    clock, time = queue.clock, float(tick * resolution)
    queue.advance(tick)
    assert queue.schedule_at(time, int).tick == queue.schedule(0, int).tick == tick
    last = clock.tick_until(time)
    assert clock.time_of(last) == time
    assert last == LAST_TICK or clock.time_of(last + 1) > time


def test_a_span_includes_every_tick_that_shows_its_end():
    times = firings(0.1, 1e8 + 0.1, start=1e8)
    assert times == [1e8, 1e8 + 0.1]


def test_a_positive_delay_is_at_least_a_tick():
    assert [Clock().tick_after(delay) for delay in (0, 5e-324, 1e-12, 2e-9)] == [0, 1, 1, 2]


def test_every_tenth_until_three():
    assert firings(0.1, 3) == [k / 10 for k in range(1, 31)]


def test_every_sixtieth_until_one():
    times = firings(1 / 60, 1)
    assert len(times) == 60 and times[-1] == 1


def test_start_and_end_are_included():
    assert firings(0.5, 9, start=0, end=1) == [0, 0.5, 1]
    assert len(firings(2 / 3, 9, start=2 / 3, end=4 / 3)) == 2
    assert firings(2, 9, end=1) == firings(1, 9, start=3, end=2) == []


@given(st.integers(1, 1000), st.integers(1, 10_000), st.integers(1, 10**14), st.integers(0, 999))
def test_firing_k_is_the_rounded_product(top, bottom, k, now):
    queue = EventQueue()
    queue.advance(now)
    expected = now + round(Fraction(top, bottom) * k * 10**9)
    event = queue.every(top / bottom, int)
    assert event.tick_of(k) == (expected if expected <= LAST_TICK else None)


def test_a_period_ends_with_the_clock():
    queue = EventQueue()
    event = queue.every(4e9, int)
    assert event.tick_of(2**63 - 1) is None
    assert queue.run() and queue.fired == 2 and not event.active


@pytest.mark.parametrize("bad", [math.nan, math.inf, -math.inf, -1e-12, 1e300])
def test_bad_times_are_refused_and_later_events_fire(bad):
    queue = EventQueue()
    queue.schedule(1, int)
    for call in (
        lambda: queue.schedule(bad, int),
        lambda: queue.schedule_at(bad, int),
        lambda: queue.every(bad, int),
        lambda: queue.every(1, int, start=bad),
        lambda: queue.every(1, int, end=bad),
        lambda: Clock(bad),
    ):
        with pytest.raises(InputError):
            call()
    assert queue.run() and queue.fired == 1


def test_the_past_is_refused():
    queue = EventQueue()
    queue.advance(queue.clock.tick_at(2 / 3))
    assert queue.schedule_at(2 / 3, int).tick == queue.clock.tick  # though now is a little more
    for call in (
        lambda: queue.schedule_at(0.5, int),
        lambda: queue.schedule_tick(5, int),
        lambda: queue.advance(5),
        lambda: queue.run(5),
    ):
        with pytest.raises(InputError, match="past"):
            call()


def test_limits_of_the_range_name_the_resolution():
    queue = EventQueue()
    queue.advance(9 * 10**18)
    for call in (
        lambda: queue.schedule_at(1e10, int),
        lambda: queue.schedule(1e9, int),
        lambda: queue.every(1e9, int),
        lambda: queue.every(9e-10, int),
    ):
        with pytest.raises(InputError, match="resolution"):
            call()
