"""Agents on cells: what they sense, where they may go, and where they start."""

import dataclasses
from collections import Counter

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import swarmcore as sc

ORDERS = ["together", "in_turn"]


class Body(sc.State):
    eyes: int = 1
    legs: int = 1
    colour: int = sc.visible(0)


class Free(sc.CellActions[Body]):
    @sc.action
    def do(self, me, deed):
        deed(me)


class Idle(sc.Agent[Free]):
    def update(self, actions):
        pass


def cells_of(*populations):
    return {
        id: cell
        for each in populations
        for id, cell in zip(each.ids.tolist(), each.table()["location_id"].tolist(), strict=True)
    }


def rooms_of(space):
    rooms = np.broadcast_to(10**6 if space.capacity is None else space.capacity, space.shape)
    return (rooms * ~space.blocked).ravel()


# Against brute force


@st.composite
def spaces(draw):
    kind = draw(st.sampled_from([sc.Grid, sc.HexGrid, sc.Graph]))
    wrap = draw(st.tuples(*[st.booleans()] * 3))
    random = np.random.default_rng(draw(st.integers(0, 999)))
    shape = [draw(st.integers(1, 8)), draw(st.integers(1, 6))]
    if kind is sc.Graph:
        shape = [shape[0] * shape[1]]
    elif kind is sc.HexGrid:
        shape[1] += shape[1] % 2 * wrap[1]
    elif draw(st.booleans()):
        shape = [min(shape[0], 4), min(shape[1], 4), draw(st.integers(1, 3))]
    blocked = random.random(shape) < draw(st.sampled_from([0, 0.3]))
    blocked.flat[0] = False
    options = {
        "blocked": blocked if blocked.any() else None,
        "capacity": draw(st.sampled_from([None, 1, 2, random.integers(1, 4, shape)])),
    }
    if kind is not sc.Graph:
        return kind(shape, wrap=wrap[: len(shape)], **options)
    edges = np.argwhere((random.random(shape * 2) < 2 / shape[0]) & ~np.eye(shape[0], dtype=bool))
    return sc.Graph(shape[0], edges, **options)


def ranges_on(space, column):
    sized = [sc.Moore, sc.VonNeumann] if type(space) is sc.Grid else [sc.Hops]
    sizes = st.sampled_from([column, column, 0, 1, 2, 20])
    choices = [st.builds(kind, sizes, st.booleans()) for kind in sized * 2]
    if space.dims:
        offsets = st.lists(st.tuples(*[st.integers(-3, 3)] * space.dims), max_size=5)
        choices.append(st.builds(sc.Offsets, offsets, st.booleans()))
    plain = [sc.OwnCell(), sc.Nothing(), sc.Anywhere(), sc.Anywhere(own=False)]
    return st.one_of(*choices, st.sampled_from(plain))


class Ledger:
    """Checks every turn against a dict of who is where, and acts at random."""

    def __init__(self, space, perception, mobility, order, seed):
        self.space, self.perception, self.mobility, self.order = space, perception, mobility, order
        self.rooms, self.random = rooms_of(space), np.random.default_rng(seed)
        self.has_left = False  # the cell where this turn began

    def around(self, me, reach, centre=None):
        if isinstance(reach.size, str):
            reach = dataclasses.replace(reach, size=getattr(me, reach.size))
        return self.space.around(self.where[me.id] if centre is None else centre, reach).tolist()

    def look(self, me, origin=None):
        seen, open_to = self.around(me, self.perception), self.around(me, self.mobility, origin)
        counts = Counter(self.where.values())
        others = sorted((c, id) for id, c in self.where.items() if c in seen and id != me.id)
        assert me.location_id == me.location.id == self.where[me.id]
        assert sorted((n.location_id, n.id) for n in me.perceptions()) == others
        assert all(n.location.id == n.location_id for n in me.perceptions())
        assert me.perceptions("guests").ids == [id for _, id in others if id in self.guests]
        assert me.perceived_cells().ids == seen
        assert [
            (cell.id, id) for cell in me.perceived_cells() for id in sorted(cell.agents().ids)
        ] == others
        empty = [cell for cell in open_to if not counts[cell]]
        assert len(me.mobility_field()) == len(open_to)
        assert len(me.mobility_field().empty()) == len(empty)
        assert me.mobility_field().empty().ids == empty
        assert [(cell.id, cell.is_empty, cell.has_room) for cell in me.mobility_field()] == [
            (cell, not counts[cell], counts[cell] < self.rooms[cell]) for cell in open_to
        ]
        for cells, ids in (me.mobility_field(), open_to), (me.mobility_field().empty(), empty):
            drawn = cells.choice()
            assert drawn.id in ids if ids else drawn is None
        return open_to

    def turn(self, me):
        open_to = self.look(me)
        origin = middle = goal = self.where[me.id]
        in_turn = self.order != "together"
        for cell in self.random.integers(-1, len(self.space) + 1, 3).tolist():
            if cell in open_to or (self.has_left and cell == middle):
                me.move_to(goal := cell)
                if in_turn:
                    self.enter(me.id, goal, origin)
                    middle = self.where[me.id] if type(self.mobility) is sc.Anywhere else origin
                    open_to = self.look(me, middle)
            else:
                with pytest.raises(sc.OutOfMobilityFieldError):
                    me.move_to(cell)
        here, self.has_left = self.where[me.id], False
        assert (me.location_id, me.destination.id) == (here, here if in_turn else goal)
        self.wishes[me.id] = goal
        breeds, dies, kills = self.random.random(3) < (0.25, 0.1, 0.1)
        prey = me.perceptions().choice() if kills and in_turn else None
        if breeds:
            me.spawn(at=None)
        if prey is not None:
            me.kill(prey)
        if dies:
            me.remove()
        if not in_turn:
            return
        if prey is not None:
            del self.where[prey.id]
            self.enter(me.id, goal, origin)
        here, self.has_left = self.where[me.id], False
        if dies:
            del self.where[me.id]
        nests = [cell for cell in (here, origin) if self.has_room(cell)]
        if breeds and nests:
            self.where[self.next_id] = nests[0]
            if me.id in self.guests:
                self.guests.add(self.next_id)
            self.next_id += 1

    def has_room(self, cell):
        return list(self.where.values()).count(cell) < self.rooms[cell]

    def enter(self, id, cell, origin):
        if self.has_room(cell):
            self.where[id] = cell
            self.has_left |= cell != origin

    def phase(self, world, population):
        self.where, self.wishes = cells_of(world.folk, world.guests), {}
        self.guests, before = set(cells_of(world.guests)), dict(self.where)
        population.act()
        after = cells_of(world.folk, world.guests)
        counts = Counter(after.values())
        assert all(count <= self.rooms[cell] for cell, count in counts.items())
        if self.order != "together":
            assert after == self.where
            return
        held = Counter(before.values())
        rivals = Counter(goal for id, goal in self.wishes.items() if goal != before[id])
        for id in self.wishes.keys() & after.keys():
            goal = self.wishes[id]
            if held[goal] + rivals[goal] <= self.rooms[goal]:
                assert after[id] == goal
            elif held[goal] == self.rooms[goal]:
                assert after[id] == before[id]
            else:
                assert after[id] in (goal, before[id])


@pytest.mark.parametrize("order", ORDERS)
@settings(max_examples=50)
@given(space=spaces(), data=st.data(), seed=st.integers(0, 999))
def test_senses_equal_brute_force_through_moves_births_and_deaths(scene, order, space, data, seed):
    perception = data.draw(ranges_on(space, "eyes"))
    mobility = data.draw(ranges_on(space, "legs") | st.just(perception))
    options = {"perception": perception, "mobility": mobility, "order": order}
    ledger = Ledger(space, perception, mobility, order, seed)

    class Walker(sc.Agent[Free]):
        def update(self, actions):
            actions.do(ledger.turn)

    def setup(world):
        world.guests = world.add_population("guests", Free, space, **options)

    count = min(int(ledger.rooms.sum()), 12)
    world = scene(Walker, Free, space, count=count // 2, seed=seed, setup=setup, **options).world
    world.guests.add(Walker, count - count // 2)
    ledger.next_id = count
    for step in range(3):
        for population in world.folk, world.guests:
            population["eyes"], population["legs"] = ledger.random.integers(
                0, 4, (2, len(population))
            )
            if step == 1:
                population.shuffle_storage(seed)
            ledger.phase(world, population)


# Moving


def goes_to(cell):
    return lambda self, actions: actions.move_to(cell)


def test_a_range_that_wraps_round_holds_each_cell_and_agent_once(scene):
    found = []

    def update(self, actions):
        found.append((actions.mobility_field().ids, len(actions.perceptions())))

    grid = sc.Grid((3, 3), wrap=True, capacity=1)
    scene(update, Free, grid, count=9, perception=sc.Moore(2), mobility=sc.Moore(2)).step()
    assert found == [(list(range(9)), 8)] * 9


@pytest.mark.parametrize("order", ORDERS)
def test_of_two_that_want_one_place_either_gets_it_and_the_other_stays(scene, order):
    wins = 0
    for seed in range(200):
        grid, at = sc.Grid((3, 1), capacity=1), [(0, 0), (2, 0)]
        sim = scene(goes_to(1), Free, grid, at=at, mobility=1, order=order, seed=seed)
        sim.step()
        assert sim.table()["x"].tolist() in ([1, 2], [0, 1])
        wins += sim.table()["x"][0]
    assert 75 < wins < 125


def test_a_vacated_place_opens_in_the_next_phase_and_the_outcome_tells(scene):
    outcomes = []

    def update(self, actions):
        outcomes.append(actions.outcome)
        actions.move_to(actions.location_id + 1)

    sim = scene(update, Free, sc.Grid((9, 1), capacity=1), at=[(0, 0), (1, 0)], mobility=1)
    sim.step()
    assert sim.table()["x"].tolist() == [0, 2]
    sim.step()
    assert sim.table()["x"].tolist() == [1, 3] and outcomes == [None, None, False, True]


def test_one_can_move_to_where_another_was_when_the_phase_began(scene):
    def update(self, actions):
        actions.move_to(actions.perceptions()[0].location_id)

    sim = scene(update, Free, sc.Grid((2, 1)), at=[(0, 0), (1, 0)], perception=1, mobility=1)
    sim.step()
    assert sim.table()["x"].tolist() == [1, 0]


def test_two_moves_do_not_double_the_range(scene):
    def update(self, actions):
        actions.move_to(1)
        actions.move_to(2)

    with pytest.raises(sc.OutOfMobilityFieldError, match="cell 2 is outside"):
        scene(update, Free, sc.Grid((5, 1)), at=[(0, 0)], mobility=1).step()


@pytest.mark.parametrize(
    "cell", [-1, 9, 2**32, 2**32 + 1, 10**400, 1.0, None, "1", (0, 1)], ids=type
)
def test_what_is_no_cell_is_refused(scene, cell):
    with pytest.raises(sc.OutOfMobilityFieldError):
        scene(goes_to(cell), Free, sc.Grid((3, 3)), mobility=sc.Anywhere()).step()


def test_mobility_is_enforced_in_every_form(scene, probes):
    class Leaper(sc.Agent[sc.CellActions]):
        def update(self, actions):
            actions.move_to(actions.location_id + 2)

    class Leapers(sc.BatchAgent[sc.CellBatchActions]):
        update = Leaper.update

    offers = sc.CellActions, sc.CellBatchActions, sc.CompiledCellActions
    for cls in Leaper, Leapers, probes.Leaper:
        with pytest.raises(sc.OutOfMobilityFieldError, match=r"agent 0 .*cell 2 is outside"):
            scene(cls, offers, sc.Grid((9, 1)), at=[(0, 0), (3, 0)], mobility=1).step()


def test_an_agent_is_not_among_cells(scene):
    def update(self, actions):
        cells = actions.mobility_field()
        assert actions.location in cells and 1 in cells and 2 not in cells
        assert actions.perceptions()[0] not in cells

    scene(update, Free, sc.Grid((2, 1)), count=2, perception=1, mobility=1).step()


def test_a_picked_agent_is_no_cell_to_move_to(scene):
    class Follower(sc.Agent[sc.CellActions]):
        def update(self, actions):
            actions.move_to(actions.perceptions().choice())

    class Followers(sc.BatchAgent[sc.CellBatchActions]):
        update = Follower.update

    offers, grid = (sc.CellActions, sc.CellBatchActions), sc.Grid((9, 1))
    for cls in Follower, Followers:
        sim = scene(cls, offers, grid, at=[(7, 0), (8, 0)], perception=1, mobility=sc.Anywhere())
        with pytest.raises(sc.IllegalActionError):
            sim.step()


@pytest.mark.parametrize(
    ("space", "mobility"),
    [
        (sc.Grid((2, 2), capacity=1), sc.Anywhere()),
        (sc.Grid((2, 2), capacity=1), sc.Moore(1)),
        (sc.Graph(4, [], capacity=1), sc.Hops(3, own=False)),
    ],
)
def test_a_full_grid_or_an_isolated_node_offers_no_cell(scene, space, mobility):
    drawn = []

    def update(self, actions):
        drawn.append(actions.mobility_field().empty().choice())

    scene(update, Free, space, count=4, mobility=mobility).step()
    assert drawn == [None] * 4


def test_the_few_empty_cells_of_a_large_grid_are_drawn_evenly(scene):
    drawn = Counter()

    def update(self, actions):
        drawn.update(actions.mobility_field().empty().choice().id for _ in range(3000))

    grid = sc.Grid((200, 200), capacity=1)
    folk = scene(update, Free, grid, mobility=sc.Anywhere()).world.folk
    folk.add(Idle, len(grid) - 4)
    folk.act(where=folk.ids == 0)
    assert set(drawn) == set(range(len(grid))) - set(cells_of(folk).values())
    assert all(900 < count < 1100 for count in drawn.values())


def test_a_drawn_cell_is_as_far_away_whether_or_not_the_field_was_listed(scene):
    def update(self, actions):
        drawn = actions.mobility_field().choice()
        (listed,) = actions.mobility_field()
        assert (drawn.offset, drawn.distance) == (listed.offset, listed.distance) == ((1, 0), 1)

    scene(update, Free, sc.Grid((2, 1)), at=[(0, 0)], mobility=sc.Anywhere(own=False)).step()


def test_a_cell_tells_who_is_in_it_only_if_it_is_perceived_and_only_in_that_turn(scene):
    kept = []

    def update(self, actions):
        kept.extend([actions.mobility_field()[2], actions.mobility_field()])
        with pytest.raises(sc.IllegalActionError, match="outside its perception"):
            kept[0].agents()

    scene(update, Free, sc.Grid((3, 1)), at=[(0, 0)], perception=1, mobility=2).step()
    cell, field = kept
    for use in cell.agents, field.choice, field.empty, lambda: cell.has_room, lambda: len(field):
        with pytest.raises(sc.IllegalActionError):
            use()


@pytest.mark.parametrize("column", ["eyes", "legs"])
def test_a_negative_size_is_reported(scene, column):
    def update(self, actions):
        actions.mobility_field()

    sizes = {"perception": "eyes", "mobility": "legs"}
    with pytest.raises(sc.IllegalActionError, match="from 0 up"):
        scene(update, Free, sc.Grid((3, 3)), columns={column: -1}, **sizes).step()


def test_a_young_needs_room_where_it_is_born(scene):
    def update(self, actions):
        actions.do(lambda me: (me.spawn(at=None), me.spawn(at=me.mobility_field()[0], colour=7)))

    grid, at = sc.Grid((3, 1), capacity=1), [(0, 0), (2, 0)]
    sim = scene(update, Free, grid, at=at, mobility=sc.Moore(1, own=False))
    sim.run(steps=2)
    assert (sim.table()["x"].tolist(), sim.table()["colour"].tolist()) == ([0, 2, 1], [0, 0, 7])


# Placement


def crowding(folk):
    return np.bincount(folk.table()["location_id"], minlength=len(folk.space))


def test_placement_is_uniform_over_the_open_cells(scene):
    counts = crowding(scene(Idle, Free, sc.Grid((2, 2), blocked=[(0, 1)]), count=3000).world.folk)
    assert counts[1] == 0 and (abs(counts[[0, 2, 3]] - 1000) < 100).all()


def test_placement_follows_weights(scene):
    folk = scene(Idle, Free, sc.Grid((5, 1), blocked=[(3, 0)]), count=0).world.folk
    folk.add(Idle, 4000, at=sc.Scatter(weights=[[0], [1], [3], [9], [0]]))
    counts = crowding(folk)
    assert counts[[0, 3, 4]].sum() == 0 and abs(counts[1] - 1000) < 100


@settings(max_examples=60)
@given(space=spaces(), cap=st.integers(1, 3), weighted=st.booleans(), seed=st.integers(0, 999))
def test_placement_fills_a_space_exactly_and_says_how_many_fit(scene, space, cap, weighted, seed):
    weights = np.random.default_rng(seed).choice([0, 1e-30, 1, 1e30], space.shape)
    how = sc.Scatter(weights if weighted else None, cap)
    rooms = np.minimum(rooms_of(space), cap) * (weights.ravel() > 0 if weighted else 1)
    sim = scene(Idle, Free, space, count=0, seed=seed)
    fit = int(rooms.sum())
    with pytest.raises(sc.InputError, match=f"room for {fit} more"):
        sim.world.folk.add(Idle, fit + 1, at=how)
    assert sim.world.folk.add(Idle, fit, at=how).tolist() == list(range(fit))
    assert crowding(sim.world.folk).tolist() == rooms.tolist()


@pytest.mark.parametrize(
    "at",
    [
        (0, 0), (1, 1), (2, 0), (-1, 0), (0.5, 1), [(0, 1), (1, 0)], 1, "here",
        sc.Scatter(cap=0), sc.Scatter(weights=[1, 2]), sc.Scatter(weights=-1),
        sc.Scatter(weights=np.nan), sc.Scatter(weights=0),
    ],
    ids=repr,
)  # fmt: skip
def test_a_bad_place_is_refused_and_changes_nothing(scene, at):
    sim = scene(Idle, Free, sc.Grid((2, 2), blocked=[(1, 1)], capacity=1), at=[(0, 0)])
    before = sim.digest()
    with pytest.raises(sc.InputError):
        sim.world.folk.add(Idle, at=at)
    assert sim.digest() == before


def test_an_unknown_node_is_refused(scene):
    with pytest.raises(sc.InputError, match="no cell 3"):
        scene(Idle, Free, sc.Graph(3, [(0, 1)]), at=[3])
    with pytest.raises(sc.InputError):
        sc.Graph(3, [(0, 3)])


def test_the_world_can_swap_agents_but_not_overfill_a_cell(scene):
    folk = scene(Idle, Free, sc.Graph(3, [], capacity=1), at=[0, 1], perception=0).world.folk
    assert folk.neighbors().count().tolist() == [0, 0]
    folk.place([0, 1], [1, 0])
    with pytest.raises(sc.InputError, match="room for 1"):
        folk.place([0], [0])
    assert cells_of(folk) == {0: 1, 1: 0} and folk.neighbors().count().tolist() == [0, 0]


# Population.spawn


class Heir(sc.Agent[Free]):
    secret = 0

    def update(self, actions):
        self.secret = actions.id + 1


@pytest.mark.parametrize(
    ("inherit", "secrets"), [(False, [0, 0]), (True, [1, 3]), ("secret", [1, 3])]
)
def test_a_population_spawns_in_order_of_the_parents(scene, inherit, secrets):
    folk = scene(Heir, Free, sc.Graph(9, []), at=[8, 5, 2]).world.folk
    folk.act()
    folk.shuffle_storage(3)
    young = folk.spawn(folk.ids != 1, inherit=inherit, colour=[10, 20, 30], eyes=4)
    assert young.tolist() == [3, 4] and cells_of(folk) == {0: 8, 1: 5, 2: 2, 3: 8, 4: 2}
    assert list(folk["colour"]) == [0, 0, 0, 10, 30] and list(folk["eyes"]) == [1, 1, 1, 4, 4]
    assert [folk.get(id).agent.secret for id in young] == secrets


def test_a_population_spawns_only_where_there_is_room(scene):
    folk = scene(Idle, Free, sc.Graph(3, [], capacity=[3, 1, 2]), at=[0, 0, 1, 2]).world.folk
    assert folk.spawn(folk.ids >= 0).tolist() == [4, 5]
    assert folk.spawn(folk.ids >= 0).tolist() == [] and crowding(folk).tolist() == [3, 1, 2]


def test_a_spawn_by_the_world_leaves_the_outcome_of_an_agents_own_claim(scene):
    outcomes = []

    def update(self, actions):
        outcomes.append(actions.outcome)
        actions.move_to(1)

    grid = sc.Grid((2, 1), capacity=[[2], [1]])
    folk = scene(update, Free, grid, at=[(0, 0)], mobility=1).world.folk
    folk.act()
    folk.spawn([True])
    folk.act()
    assert outcomes == [None, True]


@pytest.mark.parametrize("columns", [{"nothing": 1}, {"colour": [1, 2, 3]}, {"colour": 0.5}])
def test_a_bad_spawn_changes_nothing(scene, columns):
    sim = scene(Idle, Free, sc.Grid((2, 2)), count=2)
    before = sim.digest()
    with pytest.raises((sc.InputError, TypeError, ValueError)):
        sim.world.folk.spawn([True, True], **columns)
    assert sim.digest() == before


# The three forms


class Life(sc.State):
    food: int = 0
    tally: float = 0.0
    age: int = 0
    eyes: int = 1
    colour: int = sc.visible(0)


class Heath(sc.CellActions[Life]):
    def before_turn(self, me):
        me.age += 1

    @sc.action
    def live(self, me, tally, luck):
        me.tally = tally
        me.add(me.location, scent=luck)
        me.take(me.location, food=1)
        if luck > 0.85:
            me.spawn(colour=1)
        if luck < 0.1:
            me.remove()


class Rover(sc.Agent[Heath]):
    def update(self, actions):
        luck = actions.random.random()
        tally = len(actions.perceptions().where("colour", "==", 1))
        tally += actions.perceived_cells().sum("scent")
        cells = actions.mobility_field()
        if cell := (cells if actions.now % 2 else cells.empty()).choice():
            actions.move_to(cell)
        actions.live(tally + 100 * (actions.outcome is True), luck)


class BatchHeath(sc.CellBatchActions[Life]):
    def before_turn(self, me):
        me.age += 1

    @sc.action
    def live(self, me, tally, luck):
        me.tally = tally
        me.add(me.location, scent=luck)
        me.take(me.location, food=1)
        me.spawn(where=luck > 0.85, colour=1)
        me.remove(where=luck < 0.1)


class Rovers(sc.BatchAgent[BatchHeath]):
    def update(self, actions):
        luck = actions.random.random()
        tally = actions.perceptions().where("colour", "==", 1).count()
        tally = tally + actions.perceived_cells().sum("scent")
        if actions.now % 2:
            actions.move_to(actions.mobility_field().choice())
        else:
            actions.move_to(actions.random_cell(empty=True))
        actions.live(tally + 100 * actions.won, luck)


@pytest.fixture
def heath(scene, probes):
    def make(cast, space, mobility, **options):
        def setup(world):
            world.food = world.add_field("food", space, int, 2)
            world.scent = world.add_field("scent", space)

        count = sum(cast.values())
        return scene(
            cast, (Heath, BatchHeath, probes.Heath), space, perception="eyes", mobility=mobility,
            columns={"eyes": np.arange(count) % 3, "colour": np.arange(count) % 2}, setup=setup,
            **options,
        )  # fmt: skip

    return make


def outcome_of(sim, steps=6):
    sim.run(steps=steps)
    columns = sim.table() | {"scent": sim.world.scent.values, "left": sim.world.food.values}
    return {name: values.tolist() for name, values in columns.items() if name != "kind"}


HEATHS = {
    "grid": (sc.Grid((9, 7), wrap=True), 1),
    "anywhere": (sc.Grid((9, 8), capacity=1, blocked=[(1, 1), (4, 0)]), sc.Anywhere(own=False)),
    "cube": (sc.Grid((4, 4, 3), capacity=2), sc.VonNeumann("eyes")),
    "hex": (sc.HexGrid((7, 6), wrap=True, capacity=2), sc.Hops(1, own=False)),
    "graph": (sc.Graph.small_world(40, 4, 0.2, 1, capacity=3), 2),
}


@pytest.mark.parametrize("name", HEATHS)
def test_the_forms_agree_together(heath, probes, name):
    expected = outcome_of(heath({Rover: 60}, *HEATHS[name]))
    assert max(expected["age"]) == 6 and max(expected["food"]) > 0
    for cast in {Rovers: 60}, {probes.Rover: 60}:
        assert outcome_of(heath(cast, *HEATHS[name])) == expected
    mix = {Rovers: 20, probes.Rover: 20, Rover: 20}
    assert outcome_of(heath(mix, *HEATHS[name])) == expected


@pytest.mark.parametrize("name", HEATHS)
def test_python_and_compiled_agree_in_turn(heath, probes, name):
    first, second = (heath({c: 60}, *HEATHS[name], order="in_turn") for c in (Rover, probes.Rover))
    assert outcome_of(first) == outcome_of(second)


@pytest.mark.parametrize("form", ["compiled", "batch"])
def test_threads_storage_queries_and_restoring_change_nothing(heath, probes, form):
    cast = {probes.Rover if form == "compiled" else Rovers: 10_000}
    grid = sc.Grid((90, 90), capacity=2)
    plain, stirred, restored = (heath(cast, grid, 1, threads=threads) for threads in (1, 4, 2))
    plain.run(steps=4)
    for step in range(2):
        stirred.world.folk.shuffle_storage(step)
        stirred.world.folk.neighbors().count()
        stirred.step()
    restored.restore(stirred.state())
    stirred.run(steps=2)
    restored.run(steps=2)
    assert plain.digest() == stirred.digest() == restored.digest()
    assert crowding(plain.world.folk).max() == 2


def test_a_population_spawns_after_a_phase_of_batch_agents(heath):
    sims = [heath({cls: 60}, *HEATHS["hex"]) for cls in (Rover, Rovers)]
    for sim in sims:
        sim.step()
        sim.world.folk.spawn(sim.world.folk.ids % 2 == 0, food=9)
    assert outcome_of(sims[0], 2) == outcome_of(sims[1], 2)


class Marks(sc.State):
    quick: int = 0
    listed: int = 0
    eyes: int = 1
    colour: int = sc.visible(0)
    lit: bool = sc.visible(False)
    shade: float = sc.visible(0.0)


@settings(max_examples=120)
@given(
    space=spaces() | st.builds(sc.Grid, st.just((7, 6)), wrap=st.tuples(*[st.booleans()] * 2),
                               capacity=st.sampled_from([None, 1, 2])),
    kind=st.sampled_from([None, None, "folk", "guests", "Counter"]),
    column=st.sampled_from(["colour", "lit", "shade"]),
    value=st.sampled_from([0, 1, 1, 2, 256, -1, 0.5]),
    order=st.sampled_from(ORDERS),
    data=st.data(),
)  # fmt: skip
def test_count_equal_counts_the_perceptions(scene, probes, space, kind, column, value, order, data):
    perception = data.draw(st.just("eyes") | ranges_on(space, "eyes"))
    options = {"state": Marks, "perception": perception, "mobility": 1, "order": order}

    def setup(world):
        world.guests = world.add_population("guests", probes.Census, space, **options)
        world.question = probes.Counter if kind == "Counter" else kind, column, value

    count, random = min(int(rooms_of(space).sum()), 30), np.random.default_rng(1)
    sim = scene(probes.Counter, probes.Census, space, count=count // 2, setup=setup, **options)
    sim.world.guests.add(probes.Counter, count - count // 2)
    for population in list(sim.world.populations.values()) * 2:
        population["eyes"] = random.choice([0, 1, 2, 2**40], len(population))
        population["colour"] = population["shade"] = random.choice([0, 1, 256, -1], len(population))
        population["lit"] = random.random(len(population)) < 0.5
        population.act()
        assert list(population["quick"]) == list(population["listed"])
        population.remove(population.ids[:1])


@pytest.mark.parametrize("order", ORDERS)
def test_the_rule_before_a_turn_runs_once_for_each_that_acts(scene, order):
    log = []

    class Ruled(Free):
        def before_turn(self, me):
            me.colour += 1
            log.append(me.id)

    def update(self, actions):
        assert log[-1] == actions.id
        with pytest.raises(AttributeError):
            actions.before_turn = None

    folk = scene(update, Ruled, sc.Grid((2, 2)), count=3, order=order).world.folk
    folk.act(where=folk.ids != 1)
    assert sorted(log) == [0, 2] and list(folk["colour"]) == [1, 0, 1]
