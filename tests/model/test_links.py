"""Links between agents, and the messages that go along them."""

from unittest import mock

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import swarmcore as sc
from swarmcore.runtime.outside_state import OutsideState

LAYERS = ("friends", "debts")


class Mind(sc.State):
    heard: float = sc.visible(0.0)


class Talk(sc.LinkActions[Mind]):
    @sc.action
    def do(self, me, deed):
        deed(me)


def add_layers(world):
    world.layers = {name: world.add_links(name) for name in LAYERS}


@pytest.fixture
def village(scene):
    def make(deed=id, count=3, **options):
        def update(self, actions):
            actions.do(deed)

        return scene(update, Talk, count=count, **{"setup": add_layers} | options)

    return make


def links_of(world):
    return {
        (source, target, name): weight
        for name, layer in world.layers.items()
        for source, target, weight in zip(
            *(a.tolist() for a in layer.table().values()), strict=True
        )
    }


class Model:
    """The links as a dict, and a random script for every turn."""

    def __init__(self, order, seed):
        self.order, self.random = order, np.random.default_rng(seed)
        self.links, self.alive, self.mail, self.pending = {}, set(), {}, []

    def ends(self, id, inward, layer):
        found = {}
        for (*ends, name), weight in self.links.items():
            if ends[inward] == id and layer in (None, name):
                found[ends[not inward]] = found.get(ends[not inward], 0) + weight
        return sorted(found.items())

    def bury(self, id):
        self.alive.discard(id)
        self.links = {key: weight for key, weight in self.links.items() if id not in key[:2]}

    def turn(self, me):
        for layer in (None, *LAYERS):
            for inward, look in enumerate([me.out_neighbors, me.in_neighbors]):
                expected = self.ends(me.id, inward, layer)
                assert [(other.id, other.link_weight) for other in look(layer)] == expected
                assert look(layer, "guests").ids == [id for id, _ in expected if id in self.guests]
        got = [(letter.sender, letter.body) for letter in me.messages()]
        assert sorted(got) == sorted(self.mail.pop(me.id, []))
        layer = (None, *LAYERS)[self.random.integers(3)]
        me.send(str(layer), layer=layer)
        for id, _ in self.ends(me.id, False, layer):
            self.pending.append(("mail", id, (me.id, str(layer))))
        for id in self.random.choice(sorted(self.alive), 3).tolist():
            inward, cut, layer, weight = self.random.integers(0, (2, 3, 2, 9)).tolist()
            if id == me.id:
                continue
            key = (*((id, me.id) if inward else (me.id, id)), LAYERS[layer])
            if cut == 0:
                me.unlink(me.find(id), LAYERS[layer], inward=inward)
            else:
                me.link(me.find(id), LAYERS[layer], weight, inward=inward)
            self.pending.append(("link", key, weight if cut else None))
        if self.random.random() < 0.1:
            me.remove()
            self.pending.append(("death", me.id, None))
        if self.order != "together":
            self.commit()

    def commit(self):
        for what, key, value in sorted(self.pending, key=lambda each: each[0] == "death"):
            if what == "mail":
                self.mail.setdefault(key, []).append(value)
            elif what == "death":
                self.bury(key)
            elif value is None:
                self.links.pop(key, None)
            else:
                self.links[key] = value
        self.pending.clear()


MOVES = ["act", "act", "link", "cut", "add", "remove", "shuffle", "restore"]


@pytest.mark.parametrize("order", ["together", "in_turn"])
@settings(max_examples=40)
@given(
    script=st.lists(st.tuples(st.sampled_from(MOVES), st.booleans()), min_size=6, max_size=20),
    seed=st.integers(0, 999),
)
def test_links_equal_a_dict(scene, order, script, seed):
    model = Model(order, seed)

    class Talker(sc.Agent[Talk]):
        def update(self, actions):
            actions.do(model.turn)

    def setup(world):
        world.guests = world.add_population("guests", Talk, sc.Grid((3, 3)), order=order)
        add_layers(world)

    sim = scene(Talker, Talk, count=5, setup=setup, order=order, seed=seed)
    model.alive = {*range(5), *sim.world.guests.add(Talker, 3).tolist()}
    for move, second in script:
        world, name = sim.world, LAYERS[second]
        population = world.guests if second else world.folk
        model.guests = set(world.guests.ids.tolist())
        pairs = model.random.choice(sorted(model.alive) or [0], (6, 2))
        pairs = pairs[pairs[:, 0] != pairs[:, 1]]
        if move == "act":
            population.act()
            model.commit()
        elif move == "link":
            world.layers[name].add(*pairs.T, np.arange(len(pairs)))
            model.links |= {(a, b, name): k for k, (a, b) in enumerate(pairs.tolist())}
        elif move == "cut":
            world.layers[name].remove(*pairs.T)
            for a, b in pairs.tolist():
                model.links.pop((a, b, name), None)
        elif move == "add":
            model.alive.update(population.add(Talker, 2).tolist())
        elif move == "remove":
            for id in population.ids[1:2].tolist():
                population.remove(id)
                model.bury(id)
        elif move == "shuffle":
            population.shuffle_storage(seed)
        else:
            digest = sim.digest()
            with mock.patch.object(OutsideState, "check_unchanged"):  # `model` is outside
                sim.restore(sim.state())
            assert sim.digest() == digest
        assert links_of(sim.world) == model.links
        assert sum(map(len, sim.world.layers.values())) == len(model.links)
        layer = sim.world.layers[name]
        for id in model.alive:
            assert layer.out_of(id).tolist() == [end for end, _ in model.ends(id, False, name)]
            assert layer.into(id).tolist() == [end for end, _ in model.ends(id, True, name)]


@pytest.mark.parametrize(
    ("sources", "targets", "weight"),
    [
        ([0, 1], [1, 1], 1),
        ([0, 1], [1, 7], 1),
        ([0, 1], [1, -1], 1),
        ([0, 1], [1, 2, 0], 1),
        ([0, 1], [1, 2], [1, np.nan]),
        (0.0, 1, 1),
        (None, 1, 1),
        (0, 2**70, 1),
    ],
)
def test_a_bad_link_is_refused_and_none_is_made(village, sources, targets, weight):
    friends = village().world.layers["friends"]
    with pytest.raises((sc.InputError, sc.StateError)):
        friends.add(sources, targets, weight)
    assert len(friends) == 0


@pytest.mark.parametrize(
    ("deed", "message"),
    [
        (lambda me: me.link(me.find(1)), "name one"),
        (lambda me: me.link(me.find(0), "friends"), "another agent"),
        (lambda me: me.link(me.find(1), "friends", np.inf), "finite"),
        (lambda me: me.out_neighbors("foes"), "foes"),
        (lambda me: me.send(1, to=2), "neither linked"),
        (lambda me: me.send(1, to=1, layer="debts"), "neither linked"),
    ],
)
def test_an_agent_is_held_to_the_rules(village, deed, message):
    world = village(deed).world
    world.layers["friends"].add([0, 2], [1, 0])
    with pytest.raises((sc.IllegalActionError, sc.InputError), match=message):
        world.folk.act(where=world.folk.ids == 0)


def test_one_that_is_both_linked_and_in_range_hears_once(scene):
    heard = []

    def update(self, actions):
        heard.extend((actions.id, letter.body) for letter in actions.messages())
        if actions.id == 0 and actions.now == 1:
            actions.send("all")
            actions.send("friends", layer="friends")

    at = [(0, 0), (1, 0), (1, 0), (5, 0), (2, 0)]
    sim = scene(update, sc.CellActions, sc.Grid((6, 1)), at=at, message_range=1, setup=add_layers)
    sim.world.layers["friends"].add(0, [1, 3])
    sim.run(steps=3)
    assert heard == [(1, "all"), (1, "friends"), (2, "all"), (3, "all"), (3, "friends")]


def test_a_linked_neighbour_shows_its_columns_and_has_no_offset(village):
    def deed(me):
        for other in me.out_neighbors():
            me.heard = other.heard * me.out_neighbors().sum("link_weight")
            assert np.isnan([*other.offset, other.distance]).all()

    sim = village(deed, columns={"heard": [0, 5, 0]})
    sim.world.layers["friends"].add(0, 1, 2)
    sim.world.layers["debts"].add(0, 1, 0.5)
    sim.step()
    assert sim.table()["heard"].tolist() == [12.5, 5, 0]


def test_a_layer_is_exported_to_networkx(village):
    world = village(count=4, columns={"heard": [1, 2, 3, 4]}).world
    world.layers["friends"].add([0, 1], [2, 2], [0.5, 3])
    world.folk.remove(1)
    graph = world.layers["friends"].to_networkx()
    assert dict(graph.nodes(data="heard")) == {0: 1, 2: 3, 3: 4}
    assert list(graph.edges(data="weight")) == [(0, 2, 0.5)]


def gossip(me):
    luck, heard = me.random.random(), me.in_neighbors().sum("link_weight")
    for letter in me.messages():
        heard = heard / 2 + letter.body
    me.heard = heard
    me.send(luck, layer="friends")
    other = me.in_neighbors().choice()
    if other is not None and luck < 0.7:
        me.link(other, "friends", luck)
    elif other is not None:
        me.unlink(other, "friends", inward=True)
    if luck < 0.03:
        me.remove()


def gossiped(sim, shuffle=False):
    world = sim.world
    for step, layer in enumerate(world.layers.values(), 1):
        layer.add(world.folk.ids, np.roll(world.folk.ids, step), step)
    for step in range(4):
        if shuffle:
            world.folk.shuffle_storage(step)
        sim.step()
    return sim.table()["heard"].tolist(), links_of(world)


@pytest.mark.parametrize("order", ["together", "in_turn"])
def test_python_and_compiled_agree(scene, village, probes, order):
    compiled = scene(
        probes.Gossip, probes.Gossiping, count=80, state=Mind, setup=add_layers, order=order
    )
    assert gossiped(compiled) == gossiped(village(gossip, 80, order=order))


def test_threads_and_storage_change_nothing(scene, probes):
    plain, threaded = (
        scene(probes.Gossip, probes.Gossiping, count=9000, state=Mind, setup=add_layers, threads=n)
        for n in (1, 3)
    )
    assert gossiped(plain) == gossiped(threaded, shuffle=True)


def undirected(world):
    world.layers = {"friends": world.add_links("friends", directed=False)}


def test_an_undirected_link_is_made_and_cut_both_ways(village):
    def deed(me):
        if me.id == 0:
            me.link(me.find(3), weight=7)
            me.unlink(me.find(1))

    sim = village(deed, count=4, setup=undirected)
    friends = sim.world.layers["friends"]
    friends.add([1, 1, 2], [0, 2, 1], [1.0, 2.0, 3.0])
    assert len(friends) == friends.to_networkx().number_of_edges() == 2
    sim.step()
    expected = {(0, 3): 7, (3, 0): 7, (1, 2): 3, (2, 1): 3}
    assert links_of(sim.world) == {(*ends, "friends"): w for ends, w in expected.items()}
    assert links_of(sim.fork().world) == links_of(sim.world)
    friends.remove(2, 1)
    sim.world.folk.remove(3)
    assert len(friends) == 0 and not links_of(sim.world)


def test_friends_of_a_friend_leave_out_who_asks(village):
    found = {}

    def deed(me):
        for friend in me.out_neighbors():
            found[me.id] = [
                [other.id for other in me.neighbors_of(friend, "friends", inward)]
                for inward in (False, True)
            ]

    sim = village(deed, count=5)
    sim.world.layers["friends"].add([0, 1, 1, 1, 4], [1, 0, 2, 3, 1])
    sim.world.layers["debts"].add(1, 4)
    sim.step()
    assert found[0] == [[2, 3], [4]] and found[4] == [[0, 2, 3], [0]]


def test_a_link_to_an_id_points_to_find(village):
    with pytest.raises(sc.IllegalActionError, match=r"is 2; .*me\.find"):
        village(lambda me: me.link(2, "friends")).step()


def test_anyone_is_uniform_among_the_living_others_however_they_are_stored(village):
    def draws(shuffled):
        drawn = []
        sim = village(lambda me: drawn.append((me.id, me.anyone().id)), count=40)
        if shuffled:
            sim.world.folk.shuffle_storage()
        sim.world.folk.remove([7])
        if shuffled:
            sim.table()  # squeezes the dead row out
        sim.run(steps=200)
        return np.array(drawn)

    asker, other = draws(False).T
    assert (asker != other).all() and (other == draws(True)[:, 1]).all()
    counts = np.bincount(other, minlength=40)
    assert counts[7] == 0 and (abs(np.delete(counts, 7) - 200) < 60).all()


def test_anyone_in_turn_finds_only_the_living_until_none_is_left(village):
    gone, last = set(), []

    def deed(me):
        other = me.anyone()
        if other is None:
            last.append(me.id)
        else:
            assert other.id not in gone
            gone.add(me.id)
            me.remove()

    sim = village(deed, count=200, order="in_turn")
    sim.step()
    assert sim.world.folk.ids.tolist() == last and len(last) == 1


def test_anyone_keeps_to_a_kind(scene):
    drawn = set()

    class Common(sc.Agent[Talk]):
        def update(self, actions):
            actions.do(lambda me: drawn.add(me.anyone(Rare).id))

    class Rare(sc.Agent[Talk]):
        def update(self, actions):
            pass

    sim = scene({Common: 50, Rare: 2}, Talk)
    sim.step()
    assert drawn == {50, 51}


def test_anyone_draws_objects_only_by_name(scene):
    drawn = set()

    def update(self, actions):
        actions.do(lambda me: drawn.add((me.anyone().id, me.anyone("crumbs").id)))

    def setup(world):
        world.crumbs = world.add_objects("crumbs", world.folk.space)

    sim = scene(update, Talk, sc.ContinuousSpace((9, 9)), count=2, setup=setup)
    sim.world.crumbs.create()
    sim.run(steps=9)
    assert drawn == {(0, 2), (1, 2)}


@pytest.mark.parametrize("order", ["together", "in_turn"])
def test_anyone_draws_the_same_in_a_fork_through_births_and_deaths(village, order):
    def deed(me):
        me.heard = me.anyone().id
        if me.now % 3 == 0 and me.random.chance(0.4):
            me.spawn() if me.random.chance(0.5) else me.remove()

    sim = village(deed, count=60, order=order)
    for _ in range(8):
        twin = sim.fork()
        sim.step()
        twin.step()
        assert twin.digest() == sim.digest()
