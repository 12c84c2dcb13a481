"""A saved world goes on exactly as it would have, or is refused with the cause."""

import numpy as np
import pytest
from hypothesis import Phase, given, settings
from hypothesis import strategies as st
from ordinary_values import KEPT, PATTERNS, REFUSED, VALUES, Ordinary

import swarmcore as sc
from swarmcore.model.snapshot.codec import Encoder
from swarmcore.model.snapshot.decoder import Decoder


def resumes(path, at=3, **params):
    sim = sc.Simulation(Ordinary, seed=1, params=params, threads=1)
    sim.run(steps=at)
    sim.save(path)
    others = sc.load(path, world=Ordinary, threads=1), sim.fork()
    assert [each.digest() for each in others] == [sim.digest()] * 2
    for each in sim, *others:
        each.run(steps=4)
    assert [each.world.total for each in others] == [sim.world.total] * 2
    assert [each.digest() for each in others] == [sim.digest()] * 2


@pytest.mark.parametrize("name", KEPT)
def test_a_value_goes_on_exactly(name, tmp_path):
    resumes(tmp_path / "a", in_setup=[name], in_agents=[name])


@pytest.mark.parametrize("name", PATTERNS)
def test_a_pattern_goes_on_exactly(name, tmp_path):
    resumes(tmp_path / "a", patterns=[name])


@pytest.mark.parametrize("name", REFUSED)
def test_what_would_differ_is_refused_by_name(name, tmp_path):
    with pytest.raises(sc.StateError, match="cannot save Ordinary") as refusal:
        resumes(tmp_path / "a", in_populate=[name])
    assert name in str(refusal.value) and not list(tmp_path.iterdir())


def test_a_kind_of_value_that_comes_later_is_checked_too(tmp_path):
    sim = sc.Simulation(Ordinary, seed=1)
    sim.save(tmp_path / "a")
    sim.world.late = REFUSED["forgetful state()"][0]()
    sim.world.late.lost = 1
    with pytest.raises(sc.StateError, match=r"\['late'\].lost: it would come back different"):
        sim.save(tmp_path / "a")
    assert not hasattr(sc.load(tmp_path / "a").world, "late")


def names(kinds):
    return st.lists(st.sampled_from(sorted(kinds)), max_size=3, unique=True)


@settings(max_examples=20, phases=[Phase.generate])
@given(st.integers(0, 4), names(VALUES), names(KEPT), names(KEPT), names(PATTERNS))
def test_no_world_of_ordinary_values_differs_silently(tmp_path_factory, at, a, b, c, patterns):
    path = tmp_path_factory.mktemp("saved") / "a"
    try:
        resumes(path, at, in_setup=a, in_populate=b, in_agents=c, patterns=patterns)
    except sc.StateError as refusal:
        assert any(name in str(refusal) for name in set(a) & REFUSED.keys())


def copied(value):
    return Decoder(None).decode(Encoder(lambda value: None).encode(value, "value"))


@given(st.lists(st.tuples(st.sampled_from(["add", "discard", "pop"]), st.integers(-5, 200))))
def test_a_set_keeps_its_order_through_any_history(history):
    def apply(values):
        for action, item in history:
            if action != "pop":
                getattr(values, action)(item)
            elif values:
                values.pop()
        return list(values)

    values = set(range(0, 160, 8))
    apply(values)
    back = copied(values)
    assert list(back) == list(values) and apply(back) == apply(values) and back == values


def test_a_set_whose_hashes_have_changed_still_holds_its_items():
    tree = ["ordered set", ["tuple", 0, 0, 1, -2, -1, -1, -1, -1, -1], 4, 5]
    assert {item for item in (4, 5) if item in Decoder(None).decode(tree)} == {4, 5}


@pytest.mark.parametrize("slots", [[0] * 8, [-2] * 7 + [0], [0, -1], [7, *[-1] * 7]])
def test_a_damaged_set_is_refused(slots):
    with pytest.raises(ValueError, match="damaged"):
        Decoder(None).decode(["ordered set", ["tuple", 0, *slots], 1])


@pytest.mark.parametrize(("size", "stride", "offset"), [(3, 8, 0), (2, -8, 0), (1, 8, 9)])
def test_a_view_cannot_reach_beyond_its_array(size, stride, offset):
    place = ["tuple", ["tuple", size], ["tuple", stride], offset]
    with pytest.raises(ValueError, match="beyond"):
        Decoder(None).decode(["view", ["array", np.zeros(2)], np.zeros(0), place, True])


DRAWS, HISTORY, TALLY, SQUARES = np.random.default_rng(1), [], {"steps": 0}, {}


class Drawing(sc.World):
    def step(self):
        self.drawn = DRAWS.random()


class Numbering(sc.World):
    count = 0

    def step(self):
        Numbering.count += 1
        self.last = Numbering.count


class Defaulting(sc.World):
    def step(self, seen=[]):  # noqa: B006
        seen.append(1)
        self.seen = len(seen)


class Harmless(sc.World):
    def populate(self):
        self.first = DRAWS.random()

    def step(self):
        HISTORY.append(self.now)
        TALLY["steps"] += 1
        self.square = square(self.steps)


def square(k):
    if k not in SQUARES:
        SQUARES[k] = k * k
    return SQUARES[k]


@pytest.mark.parametrize(
    ("world", "place"), [(Drawing, "DRAWS"), (Numbering, "Numbering.count"), (Defaulting, "'seen'")]
)
def test_state_outside_the_world_is_refused_by_name(world, place, tmp_path):
    sim = sc.Simulation(world)
    sim.run(steps=1)
    with pytest.raises(sc.StateError, match=f"cannot save .*{place}.*outside the world"):
        sim.save(tmp_path / "a")


def test_logs_caches_and_what_only_the_start_draws_are_no_state():
    sim = sc.Simulation(Harmless)
    sim.run(steps=2), sc.Simulation(Harmless)
    assert sim.fork().digest() == sim.digest()
