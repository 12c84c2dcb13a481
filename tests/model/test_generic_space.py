"""A space whose adapter is plain Python, against a search of every pair."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import swarmcore as sc

SIDE = 9


class Tower:
    """Floors with a row of rooms each."""

    def __init__(self, has_spans=True):
        self.has_spans = has_spans


class TowerAdapter(sc.SpaceAdapter[Tower]):
    columns = {"floor": int, "room": int}

    def place(self, value):
        floor, room = value
        if not (0 <= floor < SIDE and 0 <= room < SIDE):
            raise sc.InputError(f"the tower has no room {value}")
        return floor, room

    def random_places(self, random):
        return random.integer(0, SIDE), random.integer(0, SIDE)

    def offsets(self, start, ends):
        return ends[1] - start[1], ends[0] - start[0]

    def spans(self, place, radius):
        if not self.space.has_spans:
            return super().spans(place, radius)
        return [(place[0] - radius, place[0]), (place[0], place[0] + radius)]  # they overlap

    def bounds(self):
        return 0, 0, SIDE, SIDE

    def points(self, columns):
        return columns["room"] + 0.5, columns["floor"] + 0.5


REGISTRY = sc.Registry()
REGISTRY.add_space(Tower, TowerAdapter)


class Living(sc.SpaceActions[sc.State]):
    @sc.action
    def live(self, me):
        everybody = filter(None, map(me.find, range(me.world.most_ids)))
        gaps = {other.id: np.subtract(other.position, me.position) for other in everybody}
        near = {id: (dx, dy) for id, (dy, dx) in gaps.items() if dx**2 + dy**2 <= 4 and id != me.id}
        assert [(other.id, other.offset) for other in me.neighbors()] == [*near.items()]
        if me.random.chance(0.1):
            me.spawn()
        elif me.random.chance(0.1):
            me.remove()
        me.move_to(np.clip(np.add(me.position, [me.random.integer(-1, 2), 1]), 0, SIDE - 1))


class Tenant(sc.Agent[Living]):
    def update(self, actions):
        actions.live()


def world_of(tower, agent=Tenant, actions=Living, **options):
    class House(sc.World):
        default_agents = {agent: 12}
        most_ids = 100

        def setup(self):
            limits = {"sight": 2, "max_speed": 1.5} | options
            self.folk = self.add_population("folk", actions, tower, **limits)

    return House


@settings(max_examples=20)
@given(st.integers(0, 99), st.booleans(), st.sampled_from(["together", "in_turn"]), st.booleans())
def test_neighbors_are_those_in_range_in_id_order(seed, has_spans, order, some_act):
    with sc.Simulation(
        world_of(Tower(has_spans), order=order), seed=seed, registry=REGISTRY
    ) as sim:
        folk = sim.world.folk
        for step in range(5):
            folk.act(where=folk.ids % 5 == step if some_act else None, duration=1)
            folk.place(folk.ids[:1], (step, 3))
            folk.add(Tenant, 2, at=[(0, step), (1, 1)])
            folk.remove(folk.ids[2:3])
            if step == 2:
                folk.shuffle_storage()
            gaps = np.linalg.norm(folk.positions[:, None] - folk.positions, axis=2)
            assert (folk.neighbors().count() == (gaps <= 2).sum(axis=1) - 1).all()


@pytest.mark.parametrize(
    ("to", "message"),
    [((8, 8), "cannot move 11.3137085 in one step"), ((-1, 0), "no room"), ((0.5, 0), "0.5")],
)
def test_an_illegal_move(to, message):
    class Jumper(sc.Agent[sc.SpaceActions]):
        def update(self, actions):
            actions.move_to(to)

    sim = sc.Simulation(world_of(Tower(), Jumper, sc.SpaceActions), registry=REGISTRY)
    sim.world.folk.place(sim.world.folk.ids, (0, 0))
    with pytest.raises(sc.IllegalActionError, match=message):
        sim.step()


def test_the_phases_of_a_step_share_its_allowance():
    class Climber(sc.Agent[sc.SpaceActions]):
        def update(self, actions):
            left.append(actions.max_move)
            actions.move_to((actions.position[0] + 1, 1))
            actions.move_to((actions.position[0] + 1, 0))  # only the last counts

    left, world = [], world_of(Tower(), Climber, sc.SpaceActions, max_speed=2.5)
    folk = sc.Simulation(world, registry=REGISTRY).world.folk
    folk.place(folk.ids, (0, 0))
    for duration in (None, 2, None):
        folk.act(duration=duration)
    with pytest.raises(sc.IllegalActionError, match=r"for the step.*duration="):
        folk.act()
    assert left[::12] == [2.5, 5, 1.5, 0.5]


def test_an_error_of_the_adapter_reaches_the_caller(monkeypatch):
    monkeypatch.setattr(TowerAdapter, "offsets", lambda *_: 1 / 0)
    sim = sc.Simulation(world_of(Tower()), registry=REGISTRY)
    with pytest.raises(ZeroDivisionError):
        sim.world.folk.neighbors().count()
    with pytest.raises(ZeroDivisionError):
        sim.step()


@pytest.mark.parametrize(
    ("world", "registry", "message"),
    [
        (world_of(Tower()), sc.Registry(), "is not a space; .* registry.add_space"),
        (world_of(Tower(), actions=sc.CellActions), REGISTRY, "needs a grid or graph"),
        (world_of(sc.ContinuousSpace((9, 9))), REGISTRY, "Living needs a space from a plugin"),
        (world_of(Tower(), perception=1), REGISTRY, "perception"),
    ],
)
def test_a_space_that_does_not_fit(world, registry, message):
    with pytest.raises(sc.InputError, match=message):
        sc.Simulation(world, registry=registry)


def test_a_missing_method_is_named():
    class Half(sc.SpaceAdapter[Tower]):
        columns = TowerAdapter.columns

    registry = sc.Registry()
    registry.add_space(Tower, Half)
    with pytest.raises(sc.InputError, match=r"Half has no random_places\(\)"):
        sc.Simulation(world_of(Tower()), registry=registry)
    with pytest.raises(sc.InputError, match="both claim the space name 'Tower'"):
        registry.add_space(Tower, TowerAdapter)


@pytest.mark.parametrize(
    ("name", "mistake", "message"),
    [
        ("offsets", lambda _, at, ends: np.array(ends), r"offsets\(\) returned array"),
        ("offsets", lambda _, at, ends: None, r"offsets\(\) returned None"),
        ("random_places", lambda _, r: np.c_[r.integer(0, 9), r.integer(0, 9)], "tuple of 2"),
        ("random_places", lambda _, r: (r.integer(9, 20), r.integer(0, 9)), "has no room"),
        ("points", lambda _, c: np.c_[c["room"], c["floor"]], r"points\(\) returned"),
        ("spans", lambda _, at, r: (at[0] - r, at[0] + r), "list of pairs"),
        ("spans", lambda _, at, r: [(at[1] - r, at[1] + r)], "misses agents .* 'floor'"),
        ("place", lambda _, value: None, "returned None"),
        ("columns", ["floor", "room"], "map the names"),
        ("columns", {"kind": int, "room": int}, "other than id and kind"),
    ],
)
def test_a_mistake_in_the_adapter_is_named(monkeypatch, name, mistake, message):
    monkeypatch.setattr(TowerAdapter, name, mistake)
    with pytest.raises((sc.InputError, TypeError), match=message):
        sim = sc.Simulation(world_of(Tower()), seed=1, registry=REGISTRY)
        sim.world.folk.neighbors().count()
        sim.paint()
