"""What the profiler's timers cost, on the shortest turns and events that we have."""

from functools import partial

import swarmcore as sc
from harness import Side, compare
from swarmcore.tools.profile.profiler import Profiler


def timed(sim, profiled, **end):
    run = partial(sim.run, **end)
    return partial(Profiler(sim, trace=None, lines=False).timed, run) if profiled else run


def world(name, steps, profiled):
    with sc.Simulation(name, seed=1, threads=1, compile=True) as sim:
        yield timed(sim, profiled, steps=steps)


def hold_model(profiled):
    with sc.Simulation(seed=1, threads=1) as sim:
        schedule, exponential = sim.schedule, sim.random.exponential

        def hold():
            schedule(exponential(1.0), hold)

        for _ in range(1000):
            hold()
        yield timed(sim, profiled, until=100)


def overhead(work, prepare):
    return compare(
        f"{work}, with the profiler's timers",
        Side("on", partial(prepare, True), rounds=30),
        Side("off", partial(prepare, False), rounds=30),
        at_most=1.05,
    )


test_profile_flock = overhead("20 steps of flock", partial(world, "flock", 20))
test_profile_schelling = overhead("20 steps of schelling", partial(world, "schelling", 20))
test_profile_hold = overhead("100,000 events of the hold model", hold_model)
