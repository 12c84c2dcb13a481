"""Models in plain Python, compiled and interpreted, each beside a Mesa program of the same rules.

Only the steps are timed, and neither side collects data. `K="ports and interpreted"` leaves out the
compiler, and `K="ports and compiled and ours"` checks that it changes no digest.
"""

from functools import cache, partial

import numpy as np
from mesa_models import forget_models
from ports import OUTBREAK, PORTS
from twins import TWINS

from harness import Side, compare, peak_megabytes, record

# Two means agree if they are within so many standard errors of their difference. With eight seeds
# a side, chance alone goes beyond four about once in 750 times.
SEEDS, STANDARD_ERRORS = range(8), 4


def twin(name, seed):
    port = PORTS[name]
    return TWINS[name](port.world.Params(**port.params), seed)


def trace(name, model):
    """The metrics early in a run, before it has settled, and at its end."""
    last = PORTS[name].steps
    found = {}
    for step in range(1, last + 1):
        model.step()
        if step in (last // 5, last):
            found |= {f"{key} after step {step}": value for key, value in model.metrics().items()}
    return found


@cache
def our_outcomes(name, compile):
    outcomes = []
    for seed in SEEDS:
        with PORTS[name].simulation(compile=compile, seed=seed) as sim:
            outcomes.append(trace(name, sim))
    return outcomes


@cache
def mesa_outcomes(name):
    outcomes = []
    for seed in SEEDS:
        outcomes.append(trace(name, twin(name, seed)))
        forget_models()
    return outcomes


def check_outcomes(name, compile):
    ours, theirs = our_outcomes(name, compile), mesa_outcomes(name)
    assert ours[0].keys() == theirs[0].keys()
    for key in ours[0]:
        here, there = (np.array([run[key] for run in runs]) for runs in (ours, theirs))
        error = np.sqrt((here.var(ddof=1) + there.var(ddof=1)) / len(SEEDS))
        assert abs(here.mean() - there.mean()) <= STANDARD_ERRORS * error, (
            f"{name}: {key} is {here.mean():.4g}, but {there.mean():.4g} in Mesa (± {error:.2g})"
        )


def check_compiled(name):
    port = PORTS[name]
    assert port.digest(compile=True) == port.digest(compile=False), f"compiling changes {name}"
    check_outcomes(name, compile=True)


def our_side(name, compile):
    port = PORTS[name]

    def prepare():
        if compile:
            port.digest(compile=True)  # a whole run, so that the timed one has nothing to compile
        with port.simulation(compile=compile) as sim:
            yield lambda: sim.run(steps=port.steps)

    if compile:
        return Side("compiled", prepare, check=partial(check_compiled, name))
    return Side("interpreted", prepare, check=partial(check_outcomes, name, False), rounds=3)


def mesa_side(name):
    def prepare():
        model = twin(name, seed=1)

        def timed():
            for _ in range(PORTS[name].steps):
                model.step()

        yield timed
        forget_models()

    return Side("Mesa", prepare, check=partial(check_outcomes, name, False), rounds=3)


def against_mesa(name, title, at_least):
    """The tests of a port compiled, which has the target, and interpreted."""
    work, mesa = f"{title}, {PORTS[name].steps} steps", mesa_side(name)
    return (
        compare(work, our_side(name, compile=True), mesa, at_least=at_least),
        compare(work, our_side(name, compile=False), mesa, at_least=1),
    )


test_compiled_boltzmann, test_interpreted_boltzmann = against_mesa(
    "boltzmann", "Boltzmann wealth, 2,500 agents", at_least=25
)
test_compiled_life, test_interpreted_life = against_mesa(
    "life", "Game of Life, 50 × 50", at_least=50
)
test_compiled_virus, test_interpreted_virus = against_mesa(
    "virus", "Virus on a network, 2,000 nodes", at_least=20
)
test_compiled_sugarscape, test_interpreted_sugarscape = against_mesa(
    "sugarscape", "Sugarscape with trade, 200 agents", at_least=10
)
test_compiled_epidemic, test_interpreted_epidemic = against_mesa(
    "epidemic", "Epidemic in three contact layers, 5,000 people", at_least=8
)
test_compiled_outbreak, test_interpreted_outbreak = against_mesa(
    "outbreak", "Epidemic with rules and peers (`examples/`), 5,000 people", at_least=25
)
test_compiled_market, test_interpreted_market = against_mesa(
    "market", "Market with order books, 1,000 traders", at_least=1.5
)
test_compiled_rebellion, test_interpreted_rebellion = against_mesa(
    "rebellion", "Epstein's civil violence, 40 × 40", at_least=10
)
test_compiled_dilemma, test_interpreted_dilemma = against_mesa(
    "dilemma", "Spatial prisoner's dilemma, 50 × 50", at_least=10
)
test_compiled_opinions, test_interpreted_opinions = against_mesa(
    "opinions", "Bounded confidence on a network, 2,000 people", at_least=10
)
test_compiled_vicsek, test_interpreted_vicsek = against_mesa(
    "vicsek", "Vicsek flock, 500 particles", at_least=10
)


def test_outbreak_memory():
    peak = peak_megabytes(f"run {OUTBREAK.__file__} --set people=1000000 --seed 1")
    record("Peak memory, that epidemic among 1,000,000 people, 90 steps", peak, "MB", under=500)
