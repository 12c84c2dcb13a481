"""Far-sighted agents, crowds and hubs take other paths than the usual, to the same answers."""

import random

import numpy as np
import pytest

import swarmcore as sc


class Person(sc.State):
    reach: float = 1.0
    mail: int = 0


def town(count, rule, space=None, *, at=None, prepare=None, threads=1, compile=False, **options):
    class Town(sc.World):
        def setup(self):
            self.folk = self.add_population("folk", Person, space, **options)
            self.ties, self.kin = self.add_links("ties"), self.add_links("kin")

        def populate(self):
            self.folk.add(count, at=at)
            if prepare:
                prepare(self)

        def step(self):
            self.folk.ask(rule)

    return sc.Simulation(Town, seed=1, threads=threads, compile=compile, registry=sc.Registry())


def in_sight(places, id, radius, size, widest, wrap):
    """Ids by (cell, id), from every distance. `places` has a row for each id: NaN if it is gone."""
    offsets = places - places[id]
    if wrap:
        offsets -= size * np.round(offsets / size)
    ids = np.flatnonzero((offsets**2).sum(axis=1) <= radius**2)
    ids = ids[ids != id]
    cells = max(size // widest, 1)
    return ids[np.lexsort((ids, *(places[ids] * (cells / size)).astype(int).T))].tolist()


@pytest.mark.parametrize(
    ("size", "widest", "dims", "wrap"),
    [
        (60, 200, 2, True),
        (60, 19, 2, False),
        (60, 19, 2, True),
        (16, 7, 3, True),
        (6000, 1, 2, False),
    ],
)
def test_neighbors_while_a_crowd_spreads_out_in_turn(size, widest, dims, wrap):
    count, draws, spot = 1500, random.Random(1), np.full(dims, 3.5)
    places = np.full((2 * count, dims), np.nan)
    places[:count] = spot
    born = [count]

    def rule(me):
        goal = np.array([draws.uniform(0, min(size, 60)) for _ in spot])
        me.move(tuple((spot if draws.random() < 0.15 else goal) - me.position))
        places[me.id] = me.position
        radius = me.reach * draws.choice([1, 1, 0.2])
        found = [other.id for other in me.neighbors(radius=radius)]
        assert found == in_sight(places, me.id, radius, size, widest, wrap)
        if me.id > 2 and (lot := draws.random()) < 0.1:
            me.remove()
            places[me.id] = np.nan
        elif me.id > 2 and lot < 0.2:
            me.spawn()
            places[born[0]] = me.position
            born[0] += 1

    def prepare(world):
        world.folk["reach"][:3] = [widest, widest / 3, widest / 9]

    space = sc.ContinuousSpace((size,) * dims, wrap=wrap)
    options = {"sight": "reach", "max_speed": 1e4, "order": "in_turn"}
    with town(count, rule, space, at=spot, prepare=prepare, **options) as sim:
        sim.run(2)
        assert len(sim.world.folk) == np.isfinite(places[:, 0]).sum()


def fold_neighbors(me):
    me.mail = 0
    for other in me.neighbors():
        me.mail = (me.mail * 31 + other.id) % 1_000_003


def test_threads_share_the_finer_cells():
    def prepare(world):
        world.folk["reach"][0] = 33

    space = sc.ContinuousSpace((100, 100))
    options = {"sight": "reach", "threads": 2, "compile": True}
    with town(12_000, fold_neighbors, space, prepare=prepare, **options) as sim:
        sim.run(2)
        table = sim.table("folk")
    places = np.column_stack([table["x"], table["y"]])
    for id in range(0, 12_000, 40):
        folded = 0
        for other in in_sight(places, id, table["reach"][id], 100, 33, space.wrap):
            folded = (folded * 31 + other) % 1_000_003
        assert table["mail"][id] == folded


@pytest.mark.parametrize("shuffled", [False, True])
def test_who_is_in_a_crowded_cell(shuffled):
    count, draws = 800, random.Random(2)
    cells, born = dict.fromkeys(range(count), 0), [count]

    def rule(me):
        cells[me.id] = cell = draws.choice([0, 0, 1, 1, draws.randrange(100)])
        me.move_to(cell)
        found = [other.id for other in me.location.agents() if other.id != me.id]
        assert found == [id for id, at in cells.items() if at == cell and id != me.id]
        if (lot := draws.random()) < 0.1:
            me.remove()
            del cells[me.id]
        elif lot < 0.2:
            me.spawn()
            cells[born[0]] = cell
            born[0] += 1

    options = {"perception": sc.Anywhere(), "mobility": sc.Anywhere(), "order": "in_turn"}
    with town(count, rule, sc.Grid((10, 10)), at=(0, 0), **options) as sim:
        if shuffled:
            sim.world.folk.shuffle_storage()
        sim.run(2)
        assert sim.world.folk.ids.tolist() == list(cells)


@pytest.mark.parametrize("pattern", ["random", "descending", "inward"])
def test_the_links_of_a_hub(pattern):
    count, draws = 1500, random.Random(3)
    ids = list(range(count - 1, 0, -1))
    if pattern == "random":
        draws.shuffle(ids)
    elif pattern == "inward":
        ids.sort(key=lambda id: -abs(id - count // 2))
    with town(count, None) as sim:
        layers = {sim.world.ties: {}, sim.world.kin: {}}
        for turn, id in enumerate(ids * 3):
            layer = sim.world.kin if draws.random() < 0.2 else sim.world.ties
            if draws.random() < [0.1, 0.9, 0.2][turn // len(ids)]:
                layer.remove(0, id)
                layers[layer].pop(id, None)
            else:
                layer.add(0, id, turn)
                layers[layer][id] = turn
            assert len(layer) == len(layers[layer])
            if turn % 100 == 0:
                table = layer.table()
                found = zip(table["target"].tolist(), table["weight"].tolist(), strict=True)
                assert list(found) == sorted(layers[layer].items())


def test_a_long_list_is_iterated_in_order_and_expires_with_the_turn():
    kept = []

    def rule(me):
        if me.id == 0:
            kept.append(iter(me.out_neighbors()))
            ids = [other.id for other in me.out_neighbors() if len(me.in_neighbors()) == 0]
            assert ids == list(range(1, 700))
        elif me.id == 1:
            with pytest.raises(sc.IllegalActionError):
                me.link(next(kept[0]), "kin")

    with town(700, rule, prepare=lambda world: world.ties.add(0, world.folk.ids[1:])) as sim:
        sim.run(1)
    assert len(list(kept[0])) == 698


def test_a_hub_sends_to_those_linked_or_in_range():
    def rule(me):
        me.mail = len(me.messages())
        for id in range(1, 60) if me.id == 0 else ():
            for layer, reached in [(None, id <= 20 or id >= 40), ("kin", id >= 50)]:
                if reached:
                    me.send(id, to=id, layer=layer)
                else:
                    with pytest.raises(sc.IllegalActionError, match="neither linked nor"):
                        me.send(id, to=id, layer=layer)

    def prepare(world):
        world.ties.add(0, np.arange(35, 55))
        world.ties.remove(0, np.arange(35, 40))
        world.kin.add(0, np.arange(50, 60))

    at = [(x, 0) for x in range(70, 10, -1)]
    space = sc.ContinuousSpace((200, 10))
    with town(60, rule, space, at=at, prepare=prepare, message_range=20) as sim:
        sim.run(2)
        assert sim.table("folk")["mail"].tolist() == [0] + [1] * 20 + [0] * 19 + [1] * 10 + [2] * 10


def test_who_is_in_range_follows_a_move_and_a_new_range():
    def rule(me):
        if me.id == 0:
            me.send(0, to=1)
            me.move((10, 0))
            me.send(0, to=2)
            with pytest.raises(sc.IllegalActionError, match="neither linked nor"):
                me.send(0, to=1)
            me.reach = 20
            me.send(0, to=1)
        me.mail = len(me.messages())

    options = {"message_range": "reach", "max_speed": 10, "order": "by_id"}
    at = [(1, 1), (1, 2), (11, 2)]
    with town(3, rule, sc.ContinuousSpace((50, 50)), at=at, **options) as sim:
        sim.run(1)
        assert sim.table("folk")["mail"].tolist() == [0, 2, 1]


def report(me):
    """`mail` counts the messages that come in order: by sender, and then as they were sent."""
    last = -1
    for message in me.messages():
        me.mail += message.body > last
        last = message.body
    if me.id:
        me.send(2 * me.id, to=0)
        me.send(2 * me.id + 1, to=0)


@pytest.mark.parametrize("compile", [False, True])
def test_a_hub_reads_in_order_what_came_in_turn(compile):
    def prepare(world):
        world.ties.add(world.folk.ids[1:], 0)

    with town(400, report, prepare=prepare, order="in_turn", compile=compile) as sim:
        sim.run(1)
        waiting = [body for _, _, body in sim.world.folk.state()["mail"]]
        assert len(waiting) > 100
        assert waiting == sorted(waiting)
        assert sim.table("folk")["mail"][0] == 2 * 399 - len(waiting)


@pytest.mark.parametrize("on_cells", [False, True])
@pytest.mark.parametrize("order", ["together", "in_turn"])
def test_neighbors_among_many_populations(on_cells, order):
    places, draws = {}, random.Random(4)

    def rule(me):
        goal = draws.randrange(30), draws.randrange(30)
        offsets = np.subtract(list(places.values()), me.position)
        is_near = np.linalg.norm(offsets, np.inf if on_cells else 2, axis=1) <= 3
        near = set(np.array(list(places))[is_near].tolist()) - {me.id}
        assert {each.id for each in me.neighbors()} == near
        if draws.random() < 0.5:
            me.move_to(30 * goal[0] + goal[1]) if on_cells else me.move(
                tuple(np.subtract(goal, me.position))
            )
            places[me.id] = me.position

    class Zoo(sc.World):
        def setup(self):
            space = sc.ContinuousSpace((30, 30), wrap=False)
            options = {"sight": 3, "max_speed": 50}
            if on_cells:
                space = sc.Grid((30, 30), wrap=False)
                options = {"perception": 3, "mobility": sc.Anywhere()}
            for k in range(70):
                self.add_population(f"p{k}", Person, space, order=order, **options)

        def step(self):
            every = list(self.populations.values())
            for population in every:
                other, at = draws.choice(every), (draws.randrange(30), draws.randrange(30))
                if len(other) and draws.random() < 0.6:
                    other.place(other.ids[0], at)
                else:
                    other.add(1, at=at)
                places.update(zip(other.ids.tolist(), other.positions.tolist(), strict=True))
                population.ask(rule)
                moved = population.positions.tolist()
                places.update(zip(population.ids.tolist(), moved, strict=True))

    with sc.Simulation(Zoo, seed=1, compile=False, registry=sc.Registry()) as sim:
        sim.run(3)
    assert len(places) > 80


class Mating(sc.Actions[Person]):
    @sc.action
    def live(self, me, choose):
        me.sleep(me.random.exponential(1))
        if me.reach == 0:  # it has just been born, so its turn is in its parent's tick
            me.reach = 1
            return
        me.mail = (me.mail * 31 + choose(me)) % 1_000_003
        if (lot := me.random.random()) < 0.3:
            me.spawn(reach=0)
        elif lot < 0.6:
            me.remove()


@pytest.mark.parametrize("kind", [None, "b"])
def test_anyone_among_self_timed_births_and_deaths(kind):
    living = []

    def from_a_list(me):
        while (id := living[me.random.integer(0, len(living))]) == me.id:
            pass
        return id

    def run(choose):
        class Animal(sc.Agent[Mating]):
            def update(self, actions):
                actions.live(choose)

        class Pond(sc.World):
            def setup(self):
                for name in "ab":
                    self.add_population(name, Mating, self_timed=True)

            def populate(self):
                for population in self.populations.values():
                    population.add(
                        Animal, 150, wake=self.random.uniform(0, 1) + np.arange(150) / 99
                    )

        with sc.Simulation(Pond, seed=1, compile=False, registry=sc.Registry()) as sim:
            for population in sim.world.populations.values():
                sim.schedule(1.5, population.shuffle_storage)
            while sim.now < 4:
                if choose is from_a_list:
                    living[:] = [id for name in kind or "ab" for id in sim.table(name)["id"]]
                sim.step()
            return [sim.table(name)["mail"].tolist() for name in "ab"]

    assert run(lambda me: me.anyone(kind).id) == run(from_a_list)
