"""Worlds of cells: two against Mesa programs of the same rules, and one at ten million agents."""

from contextlib import contextmanager
from functools import partial

import numpy as np
import pytest
from mesa_models import Schelling, WolfSheep, forget_models

import swarmcore as sc
from harness import Side, compare, peak_megabytes, record

# Metrics after so many steps: mean and deviation over 100 seeds of an independent C program,
# acting in turn. A program agrees if its mean is within one deviation. A run ends at the last step.
REFERENCE = {
    "schelling": {
        1: {"happy": (0.864, 0.004)},
        5: {"happy": (0.952, 0.004)},
        20: {"happy": (0.9996, 0.0004)},
    },
    "wolfsheep": {
        10: {"sheep": (2668, 73), "wolves": (1410, 58), "grass": (3999, 106)},
        100: {"sheep": (1352, 116), "wolves": (2387, 171), "grass": (5981, 225)},
    },
}
# Mesa takes seconds a seed. With ten, one deviation is still three standard errors of the mean.
OUR_SEEDS, MESA_SEEDS = range(20), range(10)
VIRUS_STEPS = 10


def check_outcomes(world, model, seeds):
    reference = REFERENCE[world]
    found = {step: [] for step in reference}
    for seed in seeds:
        with model(seed=seed) as run:
            for step in range(1, max(reference) + 1):
                run.step()
                if step in found:
                    found[step].append(run.metrics())
    for step, expected in reference.items():
        for name, (mean, deviation) in expected.items():
            average = np.mean([metrics[name] for metrics in found[step]])
            assert average == pytest.approx(mean, abs=deviation), f"{name} after step {step}"


def mesa_side(world, model_class):
    @contextmanager
    def model(seed):
        yield model_class(seed=seed)
        forget_models()

    def timed():
        run = model_class(seed=1)
        for _ in range(max(REFERENCE[world])):
            run.step()

    def prepare():
        yield timed
        forget_models()

    return Side("Mesa", prepare, check=partial(check_outcomes, world, model, MESA_SEEDS), rounds=3)


MESA = {
    "schelling": mesa_side("schelling", Schelling),
    "wolfsheep": mesa_side("wolfsheep", WolfSheep),
}


def against_mesa(world, compile, at_least):
    model = partial(sc.Simulation, world, threads=1, compile=compile)

    def timed():
        with model(seed=1) as sim:
            sim.run(steps=max(REFERENCE[world]))

    def prepare():
        if compile:
            timed()  # a whole run, so that the timed one has nothing to compile
        yield timed

    name = "compiled" if compile else "interpreted"
    return compare(
        f"`{world}` defaults, in turn, set-up included",
        Side(name, prepare, check=partial(check_outcomes, world, model, OUR_SEEDS)),
        MESA[world],
        at_least=at_least,
    )


test_compiled_schelling = against_mesa("schelling", compile=True, at_least=200)
test_interpreted_schelling = against_mesa("schelling", compile=False, at_least=5)
test_compiled_wolfsheep = against_mesa("wolfsheep", compile=True, at_least=100)
test_interpreted_wolfsheep = against_mesa("wolfsheep", compile=False, at_least=5)


def virus(hosts, size, rounds):
    def prepare():
        params = {"size": size, "infected": hosts // 100}
        model = partial(sc.Simulation, "virus", seed=1, threads=1, compile=True)
        with model(params={"infected": 10}) as sim:
            sim.run(steps=VIRUS_STEPS)  # so that the timed run has nothing to compile
        with model(params=params, agents={"host": hosts}) as sim:
            yield lambda: sim.run(steps=VIRUS_STEPS)

    return Side(f"{hosts:,} hosts:", prepare, per=hosts * VIRUS_STEPS, rounds=rounds)


test_virus_size = compare(
    "A host-step of `virus` on a large grid and a small one, same density",
    virus(10_000_000, size=5000, rounds=2),
    virus(100_000, size=500, rounds=5),
    at_most=2,
)


def test_virus_memory():
    peak = peak_megabytes(
        "run virus --agents host=10000000 --set size=5000 --set infected=100000"
        f" --seed 1 --steps {VIRUS_STEPS}"
    )
    record("Peak memory, 10,000,000 hosts on 5,000 × 5,000 cells", peak, "MB", under=2000)
