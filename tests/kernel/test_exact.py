import math
import sys
from fractions import Fraction

import numpy as np
import pytest
from hypothesis import example, given, settings
from hypothesis import strategies as st

from swarmcore.kernel.errors import InputError
from swarmcore.kernel.exact import exact_sum

LARGEST = sys.float_info.max
finite = st.floats(allow_nan=False, allow_infinity=False)
# Few bits and nearby exponents, which make ties and cancellation common.
coarse = st.builds(math.ldexp, st.integers(-3, 3), st.integers(-60, 60))


@settings(max_examples=400)
@given(st.lists(finite) | st.lists(coarse))
@example([1.0, 2.0**-53])
@example([1.0, 2.0**-53, 5e-324])
@example([-1.0, -(2.0**-53), 5e-324])
@example([LARGEST, LARGEST, -LARGEST])
@example([LARGEST, 2.0**970])
@example([LARGEST, 2.0**970, -5e-324])
def test_floats_are_rounded_once(values):
    exact = sum(map(Fraction, values))
    try:
        expected = float(exact)
    except OverflowError:
        expected = math.inf if exact > 0 else -math.inf
    assert exact_sum(np.array(values, float)).hex() == expected.hex()


@pytest.mark.parametrize("spread", [1, 40, 900])
def test_long_sums_equal_fsum_in_any_order(spread):
    rng = np.random.default_rng(spread)
    values = np.ldexp(rng.normal(size=70_000), rng.integers(-spread, spread, 70_000))
    assert exact_sum(values) == exact_sum(np.sort(values)) == math.fsum(values)
    assert exact_sum(values[::-3]) == math.fsum(values[::-3])
    assert exact_sum(np.concatenate([values, [1e-300], -values])) == 1e-300


@pytest.mark.parametrize("sign", [1, -1])
def test_full_digits_carry_in_time(sign):
    for exponent in range(32):
        value = sign * math.ldexp(2**53 - 1, exponent)
        assert exact_sum(np.full(5000, value)) == value * 5000
    assert exact_sum([sign * LARGEST] * 5000 + [-sign * LARGEST] * 4999) == sign * LARGEST


def test_special_values():
    assert exact_sum([1.0, math.inf]) == math.inf
    assert exact_sum([LARGEST, LARGEST, -math.inf]) == -math.inf
    assert math.isnan(exact_sum([math.inf, -math.inf]))
    assert math.isnan(exact_sum([1.0, math.nan]))
    assert str(exact_sum([-0.0, -0.0])) == str(exact_sum([-1.0, 1.0])) == "0.0"


@pytest.mark.parametrize("dtype", ["i1", "u1", "i4", ">i8", "i8", "u8"])
def test_integers_do_not_overflow(dtype):
    limits = np.iinfo(dtype)
    for value in limits.min, limits.max:
        total = exact_sum(np.full(70_000, value, dtype))
        assert type(total) is int and total == value * 70_000


def test_booleans_are_counted():
    assert exact_sum(np.array([True, False, True])) == 2


def test_bad_arrays():
    with pytest.raises(InputError, match="1-D"):
        exact_sum(np.zeros((2, 2)))
    for values in None, ["a"], [1j]:
        with pytest.raises(TypeError):
            exact_sum(values)
