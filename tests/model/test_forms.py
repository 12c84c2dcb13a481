"""The three forms of agent meet the same rules, and get the same results."""

import numpy as np
import pytest

import swarmcore as sc


class Body(sc.State):
    energy: float = 0.0
    noise: float = 0.0
    goods: int = sc.visible(3)


class Jungle(sc.ContinuousActions[Body]):
    @sc.action
    def live(self, me, other, wins, noise, hunts, breeds):
        me.energy = wins
        if other is not None:
            me.add(other, noise=noise)
            me.kill(other, goods=2) if hunts else me.take(other, goods=1)
        if breeds:
            me.spawn(inherit=True, goods=3)
        if noise < 0.01:
            me.remove()


class Beast(sc.Agent[Jungle]):
    wins = 0

    def update(self, actions):
        random = actions.random
        way, noise = random.direction(), random.random()
        hunts, breeds = random.chance(0.1), random.chance(0.08)
        self.wins += actions.outcome is True
        actions.move(way)
        other = actions.neighbors().where("goods", ">", 0).nearest()
        actions.live(other, self.wins, noise, hunts, breeds)


class BatchJungle(sc.ContinuousBatchActions[Body]):
    @sc.action
    def live(self, me, others, wins, noise, hunts, breeds):
        me.energy = wins
        me.add(others, noise=noise)
        me.kill(others, where=hunts, goods=2)
        me.take(others, where=~hunts, goods=1)
        me.spawn(where=breeds, inherit=True, goods=3)
        me.remove(where=noise < 0.01)


class Beasts(sc.BatchAgent[BatchJungle]):
    class Memory(sc.State):
        wins: int = 0

    def update(self, actions):
        random = actions.random
        way, noise = random.direction(), random.random()
        hunts, breeds = random.chance(0.1), random.chance(0.08)
        actions.memory.wins += actions.won
        actions.move(way)
        others = actions.neighbors().where("goods", ">", 0).nearest()
        actions.live(others, actions.memory.wins, noise, hunts, breeds)


@pytest.fixture
def jungle(scene, probes):
    def make(cast, threads=1, **options):
        side = (2 * sum(cast.values())) ** 0.5
        return scene(
            cast, (Jungle, BatchJungle, probes.Jungle), sc.ContinuousSpace((side, side), wrap=True),
            sight=2, max_speed=1, threads=threads, **options,
        )  # fmt: skip

    return make


def columns_after(sim, steps):
    sim.run(steps=steps)
    return {name: values.tolist() for name, values in sim.table().items() if name != "kind"}


def test_every_request_gives_the_same_in_each_form_and_in_a_mix(jungle, probes):
    expected = columns_after(jungle({Beast: 300}), 15)
    assert max(expected["id"]) > 400 and min(expected["energy"]) < max(expected["energy"])
    for cast in {Beasts: 300}, {probes.Beast: 300}, {Beasts: 100, probes.Beast: 100, Beast: 100}:
        assert columns_after(jungle(cast), 15) == expected


@pytest.mark.parametrize("order", ["in_turn", "by_id"])
def test_python_and_compiled_agree_one_by_one(jungle, probes, order):
    assert columns_after(jungle({Beast: 200}, order=order), 15) == columns_after(
        jungle({probes.Beast: 200}, order=order), 15
    )


@pytest.mark.parametrize("form", ["compiled", "batch"])
def test_threads_storage_and_restoring_change_nothing(jungle, probes, form):
    cast = {probes.Beast if form == "compiled" else Beasts: 40_000}
    plain, threaded, restored = jungle(cast), jungle(cast, threads=5), jungle(cast, threads=2)
    plain.run(steps=4)
    for step in range(2):
        threaded.world.folk.shuffle_storage(step)
        threaded.step()
    restored.restore(threaded.state())
    threaded.run(steps=2)
    restored.run(steps=2)
    assert plain.digest() == threaded.digest() == restored.digest()


class Speeders(sc.BatchAgent[sc.ContinuousBatchActions]):
    def update(self, actions):
        actions.move((0.6, 0))
        actions.move((0.6, 0), where=actions.id >= 5)


class Speeder(sc.Agent[sc.ContinuousActions]):
    def update(self, actions):
        actions.move((0.6, 0))
        if actions.id >= 5:
            actions.move((0.6, 0))


class Peekers(sc.BatchAgent[sc.ContinuousBatchActions]):
    def update(self, actions):
        actions.neighbors(radius=100).count()


class Peeker(sc.Agent[sc.ContinuousActions]):
    def update(self, actions):
        actions.neighbors(radius=100)


ALL = (sc.ContinuousActions, sc.ContinuousBatchActions, sc.CompiledContinuousActions)


@pytest.fixture
def field(scene):
    def make(cast, **options):
        space = sc.ContinuousSpace((500, 500), wrap=True)
        return scene(cast, ALL, space, **{"sight": 2, "max_speed": 1} | options)

    return make


def test_speed_is_enforced_in_every_form_and_the_lowest_id_is_reported(field, probes):
    for cls in Speeder, Speeders, probes.Speeder:
        sim = field({cls: 10_000}, threads=3)
        sim.world.folk.shuffle_storage()
        with pytest.raises(sc.IllegalActionError, match=r"agent 5 \(Speeders?\) at time 1.0.*1\.2"):
            sim.step()


@pytest.mark.parametrize("first", range(3))
def test_the_lowest_id_is_reported_across_forms(field, probes, first):
    forms = [Speeder, Speeders, probes.Speeder]
    sim = field(dict.fromkeys(forms[first:] + forms[:first], 7))
    with pytest.raises(sc.IllegalActionError) as caught:
        sim.step()
    assert caught.value.agent_id == 5


def test_sight_is_enforced_in_every_form(field, probes):
    for cls in Peeker, Peekers, probes.Peeker:
        with pytest.raises(sc.IllegalActionError, match=r"agent 0 .*its sight is 2"):
            field({cls: 3}).step()


def test_a_caught_offence_has_no_effect(field, probes):
    class Sorry(Speeders):
        def update(self, actions):
            with pytest.raises(sc.IllegalActionError):
                actions.move(np.outer(actions.id, (0.2, 0)))
            actions.move((0.6, 0))

    for cls in Sorry, probes.SorrySpeeder:
        sim = field({cls: 8}, at=[(1, 1)] * 8)
        sim.step()
        assert sim.table()["x"].tolist() == [1.6] * 8


def test_a_batch_agent_cannot_act_in_turn(field):
    with pytest.raises(sc.InputError, match="only acts together"):
        field({Speeders: 1}, order="in_turn")


def test_compiled_and_python_agents_exchange_numbers(field, probes):
    heard = []

    class Caller(sc.Agent[sc.ContinuousActions]):
        def update(self, actions):
            heard.extend((message.sender, message.body) for message in actions.messages())
            if actions.now == 1:
                actions.send(41)

    sim = field({Caller: 1, probes.Echo: 3}, at=[(1, 1), (2, 1), (1, 2), (9, 9)], message_range=2)
    sim.run(steps=5)
    assert heard == [(1, 42.0), (2, 42.0)]


def test_every_form_can_be_self_timed(scene, probes):
    class Nappers(sc.BatchAgent[sc.BatchActions]):
        def update(self, actions):
            actions.sleep(1 + actions.id)

    for cls in Nappers, probes.Napper:
        sim = scene({cls: 3}, (sc.BatchActions, sc.CompiledActions), self_timed=True)
        sim.run(until=6)
        assert sim.agent_steps == 7 + 4 + 3


def test_a_batch_senses_walls_as_single_agents_do(scene):
    space = sc.ContinuousSpace((20, 20), obstacles=[sc.Circle((10, 10), 4)])
    single, batch = [], []

    class One(sc.Agent[sc.ContinuousActions]):
        def update(self, actions):
            wall = actions.nearest_wall() or (np.nan, np.nan)
            senses = actions.wall_distance((1, 1)), actions.can_see((2, 0)), actions.max_move
            single.append([*actions.position, *wall, *senses, actions.move((1, 0))])

    class Many(sc.BatchAgent[sc.ContinuousBatchActions]):
        def update(self, actions):
            senses = actions.wall_distance((1, 1)), actions.can_see((2, 0)), actions.max_move
            wall = actions.nearest_wall()
            batch.extend(np.column_stack([actions.position, wall, *senses, actions.move((1, 0))]))

    for cls in One, Many:
        scene(cls, ALL, space, count=200, sight=2.5, max_speed=1).step()
    np.testing.assert_array_equal(single, batch)
    assert 0 < np.isnan(np.array(single)[:, 2]).sum() < 200


def test_what_a_batch_keeps_is_void_after_its_turn(field):
    kept = []

    class Keeper(sc.BatchAgent[sc.ContinuousBatchActions]):
        class Memory(sc.State):
            age: int = 0

        def update(self, actions):
            kept.extend([actions, actions.neighbors(), actions.memory.age])

    field({Keeper: 2}).step()
    actions, near, ages = kept
    for use in lambda: actions.id, near.count:
        with pytest.raises(sc.IllegalActionError, match="only during the turn"):
            use()
    with pytest.raises(ValueError, match="read-only"):
        ages[0] = 1
