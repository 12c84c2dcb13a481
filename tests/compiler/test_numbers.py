"""The arithmetic and the heaps that kernels call give Python's results, bit for bit."""

import ctypes
import math
import operator
import random
import runpy
from pathlib import Path

import pytest

from swarmcore.model.native.number_operations import MATH_OPERATIONS, OPERATIONS

generated = runpy.run_path(str(Path(__file__).with_name("generated.py")))
EDGES = [0.0, 5e-324, 1e-308, 0.1, 0.5, 1.0, 2.5, 3.0, 2.0**53, 1e154, 1e308, math.inf, math.nan]


def number(draws):
    size = draws.choice(
        [
            draws.choice(EDGES),
            draws.uniform(0, 1),
            draws.uniform(0, 100),
            draws.randrange(100_000) / 10 ** draws.randrange(6),  # often a tie for round()
            float(draws.randrange(20)),
            10 ** draws.uniform(-30, 30),
        ]
    )
    return draws.choice([size, -size])


def native_share(name, reference, count):
    """Compare on random arguments. A result that is not finite would stop the turn."""
    letters, draws = OPERATIONS[name].signature[:-2], random.Random(name)
    types = [{"d": ctypes.c_double, "i": ctypes.c_int64}[letter] for letter in letters]
    function = ctypes.CFUNCTYPE(ctypes.c_double, *types)(OPERATIONS[name].address)
    native = 0
    for _ in range(count):
        arguments = [number(draws) if each == "d" else draws.randrange(-1, 8) for each in letters]
        if math.isfinite(found := function(*arguments)):
            assert found.hex() == reference(*arguments).hex(), arguments
            native += 1
    return native / count


@pytest.mark.parametrize(
    ("name", "reference", "least"),
    [
        ("hypot", math.hypot, 0.7),
        ("round_to", round, 0.7),
        ("modulo", operator.mod, 0.9),
        ("floor_divide", operator.floordiv, 0.9),
        ("pow", operator.pow, 0.4),
    ],
)
def test_operators(name, reference, least):
    assert native_share(name, reference, 20_000) > least


@pytest.mark.parametrize("name", [*MATH_OPERATIONS, "log"])
def test_functions_of_math(name):
    assert native_share(name, getattr(math, name), 1000) > 0.2


def test_whole_powers():
    types = ctypes.c_int64, ctypes.c_int64, ctypes.c_int64, ctypes.POINTER(ctypes.c_int64)
    power, result = ctypes.CFUNCTYPE(*types)(OPERATIONS["whole_power"].address), ctypes.c_int64()
    for base in [*range(-12, 13), 2**31, -(2**21), 3_037_000_499, 3_037_000_500, -(2**63)]:
        for exponent in range(70):
            if not power(base, exponent, result):
                assert result.value == base**exponent
            else:
                assert abs(base**exponent) >= 2**63


def test_hypot_of_two_and_sums_in_a_turn(tmp_path):
    turn = """
        xs = [r.normal() * 10.0 ** r.integer(-8, 8) if r.chance(0.8) else i for _ in range(6)]
        keep((math.hypot(xs[0], xs[1]), sum(xs), sum(xs, x), math.prod(xs)))
    """
    report = generated["check"](generated["model"](turn), tmp_path, agents=1000)
    assert report.native > 2900


def test_a_heap_has_the_layout_that_heapq_gives_it(tmp_path):
    """Equal items of different classes show which of them went where."""
    turn = """
        for _ in range(i):
            k = r.integer(0, 6)
            heapq.heappush(world.heap, (r.choice((k, float(k))), 0))
        for _ in range(r.integer(0, 3)):
            if world.heap:
                keep(heapq.heappop(world.heap))
        if r.chance(0.05):
            print(world.heap)
    """
    report = generated["check"](generated["model"](turn), tmp_path, agents=200)
    assert report.native > 500
