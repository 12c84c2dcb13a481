"""A simulation inside somebody else's program: threads, signals and clean-up."""

import gc
import math
import signal
import subprocess
import sys
import textwrap
import threading
import time
import weakref
from concurrent.futures import ThreadPoolExecutor

import pytest

import swarmcore as sc

WAIT_SECONDS = 60  # seconds; only a deadlock takes that long


def eventually(condition):
    deadline = time.monotonic() + WAIT_SECONDS
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.001)


@pytest.fixture
def sim():
    with sc.Simulation("flock", seed=1, agents={"bird": 30}) as sim:
        yield sim


@pytest.fixture
def eager_threads():
    """Switch threads often, to bring races out."""
    before = sys.getswitchinterval()
    sys.setswitchinterval(1e-5)
    yield
    sys.setswitchinterval(before)


def spinning():
    sim = sc.Simulation()

    def again():
        sim.schedule(0, again)

    again()
    return sim


# In the background


def test_a_background_run_equals_a_blocking_one(sim):
    sim.run(steps=20)
    expected = sim.digest()
    sim.reset()
    assert sim.start(steps=20).result(WAIT_SECONDS) is None
    assert (sim.running, sim.digest()) == (False, expected)


def test_pause_resume_and_stop(sim):
    sim.start(until=math.inf)
    with pytest.raises(sc.StateError, match="running already"):
        sim.run()
    sim.pause()
    held = sim.snapshot().steps
    with pytest.raises(TimeoutError):
        sim.wait(0.06)
    assert (sim.running, sim.paused, sim.snapshot().steps) == (True, True, held)
    sim.resume()
    eventually(lambda: sim.steps > held)
    sim.pause()
    sim.stop()
    sim.wait(WAIT_SECONDS)
    assert (sim.running, sim.paused) == (False, False)


def test_a_pause_holds_the_next_run_but_not_a_step(sim):
    sim.pause()
    sim.step()
    sim.pause()
    sim.start(steps=1)
    assert sim.snapshot().steps == 1
    sim.resume()
    sim.wait(WAIT_SECONDS)
    assert sim.steps == 2


def test_reset_waits_for_a_run_that_is_stopping(sim):
    for _ in range(20):
        sim.start(until=math.inf)
        sim.stop()
        sim.reset()
        assert (sim.now, sim.running) == (0, False)


def test_the_error_of_a_background_run_reaches_wait(sim):
    sim.schedule(1, lambda: 1 / 0)
    future = sim.start()
    with pytest.raises(ZeroDivisionError):
        sim.wait(WAIT_SECONDS)
    assert future.exception() is sim.failure
    assert len(sim.snapshot().tables["birds"]["id"]) == 30
    assert isinstance(sim.submit(sim.state).exception(WAIT_SECONDS), sc.StateError)


def test_another_thread_reads_and_stops_a_loop_without_delay():
    with spinning() as sim:
        sim.start()
        assert sim.snapshot().time == 0
        sim.stop()
        sim.wait(WAIT_SECONDS)
        assert sim.failure is None


def test_pacing_holds_a_run_back_until_it_is_lifted(sim):
    sim.pace(1e-6)
    sim.start(steps=3)
    with pytest.raises(TimeoutError):
        sim.wait(0.06)
    assert sim.snapshot().steps == 0
    sim.pace(None)
    sim.wait(WAIT_SECONDS)
    assert sim.steps == 3


def test_no_event_comes_before_its_time():
    sim, lags = sc.Simulation(), []
    started = time.monotonic()
    sim.every(1, lambda: lags.append(time.monotonic() - started - sim.now / 100))
    sim.run(until=5, speed=100)
    assert len(lags) == 5
    assert min(lags) >= 0


# Submitted work


def test_the_error_of_submitted_work_goes_to_its_future_alone(sim):
    assert sim.submit(max, 1, -2, key=abs).result(0) == -2
    sim.start(until=math.inf)
    assert isinstance(sim.submit(lambda: 1 / 0).exception(WAIT_SECONDS), ZeroDivisionError)
    assert sim.submit(lambda: sim.failure).result(WAIT_SECONDS) is None
    sim.close()
    assert isinstance(sim.submit(print).exception(0), sc.StateError)


def test_a_state_taken_in_mid_run_goes_on_the_same(sim):
    sim.start(until=math.inf)
    eventually(lambda: sim.steps > 2)
    state = sim.submit(sim.state).result(WAIT_SECONDS)
    sim.close()
    copy = sc.Simulation("flock")
    copy.restore(state)
    copy.run(until=sim.now)
    assert copy.digest() == sim.digest()


def test_work_from_an_event_follows_it_and_cannot_be_waited_for():
    sim, order = sc.Simulation(), []

    def event():
        future = sim.submit(order.append, "work")
        with pytest.raises(sc.StateError, match="cannot wait"):
            future.result(WAIT_SECONDS)
        assert sim.submit(order.append, "cancelled").cancel()
        order.append(sim.snapshot().time)

    sim.schedule(1, event)
    sim.schedule(1, order.append, "next event")
    sim.run()
    assert order == [1, "work", "next event"]


def test_an_event_may_close_its_simulation(sim):
    sim.schedule(1.5, sim.close)
    sim.start().result(WAIT_SECONDS)
    assert sim.now == 1.5


def test_reading_in_an_event_does_not_lock_other_threads_out():
    class Slow(sc.World):
        def metrics(self):
            return {"stopped": pool.submit(sim.stop).result(WAIT_SECONDS) is None}

    with ThreadPoolExecutor(1) as pool, sc.Simulation(Slow) as sim:
        sim.every(1, sim.metrics)
        sim.run(until=5)
    assert sim.now == 1


def test_work_that_always_submits_more_does_not_stall_a_run(sim):
    rounds = []

    def again():
        rounds.append(sim.steps)
        if sim.steps < 5 and len(rounds) < 1000:
            sim.submit(again)

    sim.schedule(0, again)
    sim.run(steps=5)
    assert len(rounds) < 1000


def test_work_that_is_put_off_lands_even_in_a_loop_without_delay():
    with spinning() as sim:
        sim.start()
        inner = sim.submit(sim.submit, lambda: "done").result(WAIT_SECONDS)
        assert inner.result(WAIT_SECONDS) == "done"


@pytest.mark.usefixtures("eager_threads")
def test_threads_see_whole_events_through_every_change_of_state():
    class Pair(sc.World):
        def setup(self):
            self.a = self.b = 0

        def step(self):
            self.a += 1
            time.sleep(0)
            self.b += 1

        def metrics(self):
            a = self.a
            time.sleep(0)
            return {"gap": a - self.b}

    sim, over = sc.Simulation(Pair), threading.Event()

    def read():
        gaps = {0}
        while not over.is_set():
            gaps.add(sim.snapshot().metrics["gap"])
        return gaps

    def submit():
        gaps = {0}
        while not over.is_set():
            for future in [sim.submit(sim.metrics) for _ in range(5)]:
                if future.exception(WAIT_SECONDS) is None:
                    gaps.add(future.result()["gap"])
                else:
                    assert "closed" in str(future.exception())
        return gaps

    with ThreadPoolExecutor(4) as pool:
        results = [pool.submit(job) for job in (read, read, submit, submit)]
        try:
            for _ in range(15):
                sim.run(steps=5)
                sim.start(steps=5).result(WAIT_SECONDS)
                assert sim.steps == 10
                sim.start(until=math.inf)
                sim.pause()
                state = sim.state()
                sim.resume()
                sim.stop()
                sim.restore(state)
                sim.schedule(0, lambda: 1 / 0)
                assert isinstance(sim.start(steps=1).exception(WAIT_SECONDS), ZeroDivisionError)
                sim.reset()
            sim.start(until=math.inf)
        finally:
            sim.close()
            over.set()
    assert [result.result() for result in results] == [{0}] * 4


# Clean-up


@pytest.mark.parametrize("closed", [False, True])
def test_a_dropped_simulation_is_collected_with_its_threads(closed):
    before = set(threading.enumerate())
    sim = sc.Simulation("flock", params={"size": 700}, agents={"bird": 10_000}, threads=3)
    sim.subscribe(lambda _, held=sim: held)
    sim.schedule(50, sim.stop)
    future = sim.start(steps=2)
    sim.wait(WAIT_SECONDS)
    threads = set(threading.enumerate()) - before
    assert threads
    if closed:
        sim.close()
    references = weakref.ref(sim), weakref.ref(sim.world)
    del sim

    def is_gone():
        gc.collect()
        return not any(r() for r in references) and not any(t.is_alive() for t in threads)

    eventually(is_gone)
    assert future.done()


def test_importing_has_no_side_effects():
    script = """
        import logging, os, signal, sys, threading
        def look():
            handlers = [signal.getsignal(number) for number in (signal.SIGINT, signal.SIGTERM)]
            return handlers, dict(os.environ), threading.active_count(), logging.root.handlers[:]
        before = look()
        import swarmcore
        assert not {"pydantic", "shapely", "rich", "click"} & set(sys.modules)
        assert look() == before
        swarmcore.run("hello")
        assert look() == before
    """
    assert outcome(script) == ""


def test_a_program_may_end_during_a_background_run():
    script = """
        import swarmcore as sc
        sim = sc.Simulation("flock", params={"size": 1500}, agents={"bird": 50_000}, threads=2)
        sim.start(steps=10**6)
        while sim.snapshot().steps < 2:
            pass
    """
    assert outcome(script) == ""


# Ctrl-C


def outcome(*parts):
    done = subprocess.run(
        [sys.executable, "-c", "\n".join(map(textwrap.dedent, parts))],
        capture_output=True,
        text=True,
        timeout=WAIT_SECONDS,
    )
    assert (done.returncode, done.stderr) == (0, ""), done.stderr
    return done.stdout.strip()


PRELUDE = """
    import math, os, signal, threading, time
    import swarmcore as sc

    signal.signal(signal.SIGINT, signal.default_int_handler)  # a job in the background ignores it

    def handled():
        return signal.getsignal(signal.SIGINT) is not signal.default_int_handler

    def press(times, when):
        def user():
            while not (handled() and when()):
                time.sleep(0.001)
            for _ in range(times):
                os.kill(os.getpid(), signal.SIGINT)
                while handled():
                    time.sleep(0.001)
        threading.Thread(target=user, daemon=True).start()

    def interrupted(sim, background, **options):
        try:
            if background:
                sim.start(until=math.inf, **options)
                sim.wait()
            else:
                sim.run(until=math.inf, **options)
        except KeyboardInterrupt:
            assert not handled() and not sim.running
            return sim.failure
        raise AssertionError("the run ended by itself")
"""


@pytest.mark.parametrize("background", [False, True])
def test_ctrl_c(background):
    script = f"""
        background = {background}

        # Once, in a loop without delay
        sim, calls = sc.Simulation(), []
        def again():
            calls.append(sim.schedule(0, again))
        again()
        press(1, lambda: len(calls) > 10)
        assert interrupted(sim, background) is None

        # Once, while paused, and while waiting for the wall clock
        sim = sc.Simulation("hello")
        sim.pause()
        press(1, lambda: sim.running)
        assert interrupted(sim, background) is None
        press(1, lambda: sim.running)
        assert interrupted(sim, background, speed=1e-6) is None
        assert sim.steps == 0

        # Once, among big compiled phases: the step is finished
        def flock():
            return sc.Simulation(
                "flock", seed=1, params={{"size": 2000}}, agents={{"bird": 50_000}}, threads=2
            )
        sim, alone = flock(), flock()
        press(1, lambda: sim.steps > 0)
        assert interrupted(sim, background) is None
        sim.step()
        alone.run(steps=sim.steps)
        assert sim.digest() == alone.digest()

        # Twice, in an event that never ends
        def forever():
            while True:
                pass
        sim = sc.Simulation()
        sim.schedule(1, forever)
        press(2, lambda: sim.now == 1)
        assert isinstance(interrupted(sim, background), KeyboardInterrupt)
        try:
            sim.run()
        except sc.StateError as error:
            print(error)
        sim.close()
    """
    assert "half-stepped" in outcome(PRELUDE, script)


@pytest.mark.parametrize("order", ["together", "in_turn"])
def test_a_second_ctrl_c_aborts_a_compiled_phase(order):
    script = f"""
        params = {{"size": 1000, "sight": 20, "order": "{order}"}}
        sim = sc.Simulation("flock", params=params, agents={{"bird": 10_000}}, threads=2)
        sim.step()  # starts the threads
        sim.world.birds.add("bird", 400_000)
        # In turn, the count of turns tells when the phase is under way.
        press(2, lambda: sim.steps > 1 if "{order}" == "together" else sim.agent_steps > 10_000)
        print(repr(interrupted(sim, False)), sim.agent_steps < 420_000, len(sim.table()["id"]))
    """
    assert outcome(PRELUDE, script) == "KeyboardInterrupt() True 410000"


def test_ctrl_c_while_closing_aborts_a_background_event():
    script = """
        def forever():
            while not sim.submit(int).done():  # until it is closed
                time.sleep(0.001)
            time.sleep(0.2)
            os.kill(os.getpid(), signal.SIGINT)
            while True:
                pass
        sim = sc.Simulation()
        sim.schedule(1, forever)
        future = sim.start()
        while sim.now < 1:
            time.sleep(0.001)
        try:
            sim.close()
        except KeyboardInterrupt:
            print(repr(future.exception()))
    """
    assert outcome(PRELUDE, script) == "KeyboardInterrupt()"


def test_a_program_keeps_its_own_handler():
    sim, presses = sc.Simulation(), []
    before = signal.signal(signal.SIGINT, lambda *_: presses.append(sim.now))
    try:
        sim.schedule(1, signal.raise_signal, signal.SIGINT)
        sim.run(until=2)
    finally:
        signal.signal(signal.SIGINT, before)
    assert (presses, sim.now) == ([1], 2)
