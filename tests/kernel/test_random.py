import json
import math
from collections import Counter
from itertools import permutations

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats

from swarmcore.kernel.errors import InputError, StateError
from swarmcore.kernel.random import Random, Samplers, domain
from swarmcore.kernel.random_array import RandomArray

NAN, INF = math.nan, math.inf
N = 100_000
UNLIKELY = 1e-4
words = st.integers(0, 2**64 - 1)
RANDOM_ID = -1  # the id under which a Random draws, at turn 0


def many(count=N):
    return RandomArray(7, 1, np.arange(count), 0)


@given(words, words, st.integers(0, 2**63 - 1), st.integers(0, 2**63 - 1))
def test_bits_are_numpys_philox(seed, name, agent, turn):
    # NumPy adds 1 to its counter before each block.
    counter = ((agent << 64) + (turn << 128) - 1) % 2**256
    theirs = np.random.Philox(key=seed + (name << 64), counter=counter)
    ours = RandomArray(seed, name, [agent], turn)
    for _ in range(5):
        # The widest range: scaling by 2**64 - 1 takes just 1 off the 64 bits.
        bits = int(ours.integer(-(2**63), 2**63 - 1)[0]) + 2**63 + 1
        assert bits == theirs.random_raw()
        assert ours.random()[0] == np.random.Generator(theirs).random()


def test_names_hash_the_same_for_good():
    assert domain("arrivals") == 0xEF29D90B58526117
    names = ["", "\0", "\0\0", "ab", "ba", "é", "\ud800", *map(str, range(1000))]
    assert len({domain(name) for name in names}) == len(names)


@pytest.mark.parametrize(
    ("name", "args", "law"),
    [
        ("random", (), stats.uniform()),
        ("uniform", (-2, 3), stats.uniform(-2, 5)),
        ("normal", (3, 2), stats.norm(3, 2)),
        ("exponential", (4,), stats.expon(scale=4)),
        ("lognormal", (1, 0.5), stats.lognorm(0.5, scale=math.e)),
        *[("gamma", (k, 2), stats.gamma(k, scale=2)) for k in (0.05, 0.9, 1, 7.5, 1e12)],
        *[("triangular", (1, m, 5), stats.triang((m - 1) / 4, 1, 4)) for m in (1, 2, 5)],
    ],
)
def test_continuous_distributions(name, args, law):
    assert stats.kstest(getattr(many(), name)(*args), law.cdf).pvalue > UNLIKELY


@pytest.mark.parametrize(
    ("name", "args", "law"),
    [
        ("integer", (-3, 4), stats.randint(-3, 4)),
        ("chance", (0.2,), stats.bernoulli(0.2)),
        *[("poisson", (mean,), stats.poisson(mean)) for mean in (0.1, 4, 30, 30.5, 900, 1e9)],
        *[
            ("binomial", args, stats.binom(*args))
            for args in [(1, 0.3), (9, 0.9), (60, 0.5), (63, 0.5), (5000, 0.7), (10**12, 1e-10)]
        ],
    ],
)
def test_discrete_distributions(name, args, law):
    draws = getattr(many(), name)(*args).astype(int)
    # Spreading each count over its step of the CDF makes the right distribution uniform.
    below, upto = law.cdf(draws - 1), law.cdf(draws)
    spread = below + (upto - below) * np.random.default_rng(0).random(N)
    assert stats.kstest(spread, "uniform").pvalue > UNLIKELY


def test_wide_integer_ranges_have_no_bias():
    # Scaling without rejection would give one residue half of the draws.
    draws = many().integer(-(2**63), 2**62)
    assert stats.chisquare(np.bincount(draws % 3)).pvalue > UNLIKELY


@pytest.mark.parametrize("dims", [2, 3, 5])
def test_directions_are_uniform_unit_vectors(dims):
    vectors = many().direction(dims)
    assert np.allclose(np.linalg.norm(vectors, axis=1), 1, rtol=0, atol=1e-15)
    along = vectors.sum(axis=1) / math.sqrt(dims)
    law = stats.beta((dims - 1) / 2, (dims - 1) / 2, -1, 2)
    assert stats.kstest(along, law.cdf).pvalue > UNLIKELY


def test_choice_follows_the_weights():
    counts = np.bincount(many().choice(range(5), [0, 1, 0, 3, 0]), minlength=5)
    assert not counts[::2].any()
    assert stats.chisquare(counts[1::2], [N / 4, 3 * N / 4]).pvalue > UNLIKELY
    assert many(3).choice("abc", np.eye(3)).tolist() == ["a", "b", "c"]
    assert set(many(50).choice([1, "a"])) == {1, "a"}


def test_every_shuffle_and_sample_is_equally_likely():
    random = Random(3)
    shuffles, samples = Counter(), Counter()
    for _ in range(12_000):
        items = list("abcd")
        random.shuffle(items)
        shuffles[tuple(items)] += 1
        samples[tuple(random.sample("abcd", 3))] += 1
    for counts, length in (shuffles, 4), (samples, 3):
        assert set(counts) == set(permutations("abcd", length))
        assert stats.chisquare(list(counts.values())).pvalue > UNLIKELY
    assert len(random.sample(range(10**15), 3)) == 3


def test_distributions_with_one_outcome():
    random = Random(0)
    assert random.uniform(2, 2) == random.normal(2, 0) == random.triangular(2, 2, 2) == 2
    assert random.exponential(0) == random.poisson(0) == random.binomial(9, 0) == 0
    assert random.binomial(10**12, 1) == 10**12
    assert random.chance(1) and not random.chance(0)
    assert random.sample([], 0) == []
    assert (many(100).uniform(1, math.nextafter(1, 2)) == 1).all()


CALLS = [
    ("random", ()),
    ("uniform", (1, 5)),
    ("integer", (-5, 2**61)),
    ("chance", (0.5,)),
    ("normal", (1, 2)),
    ("exponential", (3,)),
    ("lognormal", (0, 1)),
    ("gamma", (0.5, 2)),
    ("triangular", (0, 1, 3)),
    ("poisson", (80,)),
    ("binomial", (500, 0.3)),
    ("direction", ()),
    ("direction", (3,)),
    ("choice", ([4, 5, 6],)),
    ("choice", (["a", "b"], [1, 2])),
]


@given(words, st.lists(st.sampled_from(CALLS), max_size=20))
def test_arrays_equal_scalar_draws(seed, calls):
    scalar = Random(seed, "name")
    among = RandomArray(seed, domain("name"), [5, RANDOM_ID, 9], [1, 0, 2])
    alone = RandomArray(seed, domain("name"), [9], 2)
    for name, args in calls:
        row = getattr(among, name)(*args)
        assert np.array_equal(row[1], getattr(scalar, name)(*args))
        assert np.array_equal(row[2], getattr(alone, name)(*args)[0])


@pytest.mark.parametrize(
    ("name", "args"), [*CALLS, ("gamma", (1, 2)), ("gamma", (1.5, 1)), ("gamma", (9, 0.5))]
)
@pytest.mark.parametrize("count", [1, 127, 128, 129, 1501])
def test_whole_chunks_equal_scalar_draws(name, args, count):
    """Enough agents for the rare branches. The later calls show that each has kept its count."""
    key, ids = domain("name"), np.arange(count)
    shared = RandomArray(3, key, ids, 5)
    # One more agent, with a turn of its own, takes the others off the paths for a shared turn.
    mixed = RandomArray(3, key, [*ids, count], [5] * count + [6])
    for sampler, given_args in (name, args), ("random", ()), (name, args):
        ours = getattr(shared, sampler)(*given_args)
        assert np.array_equal(ours, getattr(mixed, sampler)(*given_args)[:count])
    for seed in range(count // 5):
        scalar, array = Random(seed, "name"), RandomArray(seed, key, [7, RANDOM_ID], 0)
        assert np.array_equal(getattr(array, name)(*args)[1], getattr(scalar, name)(*args))
        assert array.random()[1] == scalar.random()


@pytest.mark.parametrize(("name", "args"), CALLS[1:11])
def test_each_agent_may_have_its_own_parameters(name, args):
    columns = [np.array([0 if name == "chance" else 2 * value, value]) for value in args]
    assert getattr(many(2), name)(*columns)[1] == getattr(many(2), name)(*args)[1]


@pytest.mark.parametrize(("name", "args"), CALLS)
def test_no_agents(name, args):
    assert len(getattr(many(0), name)(*args)) == 0


@pytest.mark.parametrize(
    ("name", "args"),
    [
        *[("uniform", args) for args in [(1, 0), (0, NAN), (0, INF), (-1e308, 1e308)]],
        *[("integer", args) for args in [(1, 1), (0, 2**63), (0, 10**30)]],
        *[("chance", (p,)) for p in (-0.1, 1.1, NAN)],
        *[("normal", args) for args in [(NAN, 1), (0, -1), (0, INF)]],
        *[("exponential", (mean,)) for mean in (-1, NAN, INF)],
        ("lognormal", (0, -1)),
        *[("gamma", args) for args in [(0, 1), (NAN, 1), (INF, 1), (1, -1)]],
        *[("triangular", args) for args in [(0, 2, 1), (0, NAN, 1), (0, 1, INF)]],
        *[("poisson", (mean,)) for mean in (-1, NAN, 1e300)],
        *[("binomial", args) for args in [(-1, 0.5), (2**62, 0.5), (1, NAN)]],
        *[("direction", (dims,)) for dims in (0, 10**9)],
        ("choice", ([],)),
        *[("choice", ("ab", w)) for w in [[1], [0, 0], [2, -1], [1, NAN], [1e308, 1e308]]],
    ],
)
def test_bad_values_are_refused_and_draw_nothing(name, args):
    for make in lambda: Random(1), lambda: many(2):
        random = make()
        with pytest.raises(InputError):
            getattr(random, name)(*args)
        assert np.array_equal(random.random(), make().random())


@pytest.mark.parametrize(
    ("name", "args"),
    [("normal", (None,)), ("chance", ("1",)), ("integer", (0, 2.5)), ("choice", ({1, 2},))],
)
def test_wrong_types(name, args):
    for random in Random(1), many(2):
        with pytest.raises(TypeError):
            getattr(random, name)(*args)


def test_other_misuse():
    for call in (
        lambda: Random(-1),
        lambda: Random(2**64),
        lambda: Random(1).stream(""),
        lambda: Random(1).stream("a/" * 100_000 + "a"),
        lambda: Random(1).sample("ab", 3),
        lambda: many(3).normal([1, 2]),
        lambda: many(3).choice("ab", np.ones((2, 2))),
        lambda: RandomArray(1, 1, [1, 2], [1]),
    ):
        with pytest.raises(InputError):
            call()
    for call in (
        lambda: Random(None),
        lambda: Random(1, None),
        lambda: Random(1).stream(None),
        lambda: Random(1).shuffle((1, 2)),
        lambda: Random.__new__(Random),
        lambda: RandomArray.__new__(RandomArray),
        lambda: RandomArray(1, 1, [0.5], 0),
    ):
        with pytest.raises(TypeError):
            call()
    with pytest.raises(StateError):
        Samplers().random()


def test_weights_that_empty_the_sequence():
    items = [1, 2]

    class Emptying:
        def __float__(self):
            items.clear()
            return 1.0

    with pytest.raises(IndexError):
        Random(1).choice(items, [Emptying(), 1])


def test_streams_are_independent_and_kept():
    busy, quiet = Random(5), Random(5)
    others = {busy.random(), busy.stream("doctors").random()}
    first = busy.stream("arrivals").random()
    assert first == quiet.stream("arrivals").random() and first not in others
    child = busy.stream("a").stream("b")
    assert child is busy.stream("a/b")
    assert (child.name, child.seed, busy.name) == ("a/b", 5, "")


def test_restore_and_reseed_work_in_place():
    random = Random(5)
    child = random.stream("a/b")
    random.normal(), child.random()
    state = json.loads(json.dumps(random.state()))
    late = random.stream("late")
    assert random.state() == state

    def draws(root):
        return [root.random(), root.stream("a/b").random(), root.stream("late").random()]

    expected = draws(random)
    random.reseed(6)
    assert draws(random) == draws(Random(6))
    random.restore(state)
    assert [random.random(), child.random(), late.random()] == expected
    fresh = Random(9)
    fresh.restore(state)
    assert draws(fresh) == expected


@pytest.mark.parametrize(
    "damage",
    [{"seed": -1}, {"drawn": None}, {"streams": 3}, {"streams": [["a", 1]]}, {"extra": 1}],
)
def test_a_damaged_state_changes_nothing(damage):
    random = Random(1)
    random.random()
    before = random.state()
    with pytest.raises(InputError):
        random.restore(Random(2).state() | damage)
    assert random.state() == before
