"""A population as its world reads and changes it."""

import enum
import math

import numpy as np
import pytest

import swarmcore as sc

SPACE = sc.ContinuousSpace((10, 10))


class Row(sc.State):
    age: int = 0
    weight: float = sc.visible(1.0)
    awake: bool = False


class Plain(sc.ContinuousActions[Row]):
    pass


class Idler(sc.Agent[Plain]):
    def update(self, actions):
        pass


@pytest.fixture(params=["in id order", "shuffled"])
def folk(request, scene):
    folk = scene(Idler, Plain, SPACE, count=6, columns={"age": range(6)}, sight=20).world.folk
    if request.param == "shuffled":
        folk.shuffle_storage(1)
    return folk


def test_a_column_works_as_an_array_in_id_order(folk):
    model = np.arange(6)
    for ages in model, folk["age"]:
        ages += 1
        ages[ages > 4] = 0
        ages[1:3] *= 10
        ages[[0, 5]] += 7
        ages[::-1][0] = 3
        ages += np.arange(6)
        np.add.at(ages, [2, 2], 1)
        np.minimum(ages, 30, out=ages)
    assert folk["age"].tolist() == model.tolist() == folk.table()["age"].tolist()
    assert (folk["age"][1], folk["age"].argmax(), len(folk["age"])) == (model[1], model.argmax(), 6)
    folk["weight"] += folk["age"]
    assert list(folk["weight"]) == (model + 1).tolist()


def test_a_write_that_would_be_lost_or_changed_is_refused(folk):
    for write in (
        lambda: np.asarray(folk["age"]).fill(0),
        lambda: folk["age"].sort(),
        lambda: folk.__setitem__("age", 0.5),
        lambda: folk.__setitem__("age", np.full(6, math.nan)),
        lambda: folk.__setitem__("age", 2**70),
        lambda: folk.__setitem__("age", "old"),
        lambda: folk.__setitem__("age", [1, 2]),
        lambda: folk.__setitem__("awake", 2),
        lambda: folk.__setitem__("x", 1),
        lambda: folk["id"].__setitem__(0, 9),
        lambda: folk["x"].__iadd__(1),
        lambda: folk["age"].__itruediv__(2),
    ):
        with pytest.raises((ValueError, TypeError)):
            write()
    assert folk["age"].tolist() == folk.ids.tolist() == list(range(6))


@pytest.mark.parametrize(
    "change", [lambda f: f.add(Idler), lambda f: f.remove(0), lambda f: f.act()]
)
def test_a_held_column_raises_after_a_change(folk, change):
    ages, part, near = folk["age"], folk["age"][:2], folk.neighbors()
    change(folk)
    for use in lambda: ages.__setitem__(0, 9), lambda: ages + 1, part.copy, ages.copy, near.count:
        with pytest.raises(sc.StateError, match="before the last"):
            use()
    assert 9 not in folk["age"].copy()


def test_a_handle_to_a_removed_agent_never_becomes_another(folk):
    gone, kept = folk.get(2), folk.get(3)
    folk.remove(gone)
    assert folk.add(Idler, 2, age=[8, 9]).tolist() == [6, 7]
    kept.age += 10
    assert folk["age"].tolist() == [0, 1, 13, 4, 5, 8, 9]
    assert (gone.alive, kept.alive, kept.kind) == (False, True, "Idler")
    for use in lambda: gone.age, lambda: setattr(gone, "age", 1), lambda: folk.remove([3, 2]):
        with pytest.raises(sc.StateError, match="no agent 2"):
            use()
    assert len(folk) == 7


def test_totals_are_exact(folk):
    folk["weight"] = [1e100, 1, -1e100, 0.1, 0.2, 0.3]
    folk["awake"] = folk["age"] > 2
    assert folk.sum("weight") == math.fsum([1, 0.1, 0.2, 0.3])
    assert (folk.sum("age", "awake"), folk.mean("age"), folk.count("awake")) == (12, 2.5, 3)
    assert (folk.min("age", folk["awake"]), folk.max("age", ~folk["awake"])) == (3, 2)


def test_neighbours_see_what_the_world_has_written(folk):
    folk["weight"] = 2
    folk.get(0).weight = 12
    assert folk.neighbors().sum("weight").tolist() == [10, 20, 20, 20, 20, 20]
    assert folk.neighbors().where("weight", ">", folk["weight"]).count().tolist() == [0] + [1] * 5
    assert set(folk.neighbors().where("weight", ">", 5).choice().id) == {-1, 0}


def test_column_draws_are_keyed_by_id(scene):
    few, many = (scene(Idler, Plain, SPACE, count=n).world.folk for n in (3, 9))
    assert many.random is not None  # looking draws nothing
    many.remove(1)
    assert few.random.normal()[[0, 2]].tolist() == many.random.normal()[:2].tolist()
    assert few.random.normal().tolist() != few.random.normal().tolist()


def test_a_named_phase_runs_for_its_group(scene):
    log = []
    sim = scene(
        lambda self, actions: log.append((actions.phase, actions.id)),
        Plain, SPACE, count=4, setup=lambda world: world.folk.add_group("buyers"),
    )  # fmt: skip
    sim.world.folk["buyers"][[1, 3]] = True
    sim.world.folk.shuffle_storage()
    sim.world.folk.act("trade", where="buyers")
    assert log == [("trade", 1), ("trade", 3)]


def test_in_turn_is_a_new_seeded_shuffle_each_phase(scene):
    def orders(seed):
        log = []
        sim = scene(
            lambda s, a: log.append(a.id), Plain, SPACE, count=9, order="in_turn", seed=seed
        )
        sim.run(steps=2)
        return log[:9], log[9:]

    first, second = orders(1)
    assert sorted(first) == list(range(9)) != first != second
    assert orders(1) == (first, second) != orders(2)


@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        ({"at": (math.nan, 1)}, "not finite"),
        ({"at": (11, 1)}, "outside"),
        ({"at": (1, 2, 3)}, "2 numbers"),
        ({"count": 2, "at": [(1, 1)] * 3}, "2 such points"),
        ({"count": -1}, "from 0 up"),
        ({"count": 10**13}, "ask for fewer"),
        ({"aeg": 1}, "did you mean 'age'"),
        ({"age": [1, 2]}, "one value"),
    ],
)
def test_a_bad_addition_changes_nothing(folk, arguments, words):
    with pytest.raises(sc.InputError, match=words):
        folk.add(Idler, **arguments)
    assert len(folk) == 6 and folk.add(Idler).tolist() == [6]


@pytest.mark.parametrize(
    ("namespace", "words"),
    [
        ({"__annotations__": {"name": str}}, "int, float, bool, an Enum"),
        ({"energy": 3.0}, "has no type"),
        ({"__annotations__": {"position": float}}, "taken"),
        ({"__annotations__": {"age": int}, "age": 0.5}, "integers"),
    ],
)
def test_a_bad_state_is_refused(scene, namespace, words):
    state = type(sc.State)("Odd", (sc.State,), namespace)
    with pytest.raises(sc.InputError, match=words):
        scene(Idler, Plain, SPACE, state=state)


def test_actions_must_fit_the_space(scene):
    with pytest.raises(sc.InputError, match="needs a continuous space"):
        scene(Idler, Plain)
    with pytest.raises(sc.InputError, match="did you mean 'sight'"):
        scene(Idler, Plain, SPACE, site=1)


def test_ids_can_be_looked_up_in_the_columns(folk):
    folk.remove(0)
    assert folk["age"][folk.index([5, 1])].tolist() == [5, 1]
    with pytest.raises(sc.StateError, match="no agent 0"):
        folk.index([1, 0])


def test_picked_neighbours_never_become_other_agents(scene):
    def add_others(world):
        world.others = world.add_population("others", Plain, SPACE)

    world = scene(Idler, Plain, SPACE, sight=20, setup=add_others).world
    ids = world.others.add(Idler, 3)
    picks = world.folk.neighbors("others").nearest()
    world.others.remove(ids[0])
    with pytest.raises(sc.StateError, match="ask again"):
        picks.id.tolist()


def test_the_world_knows_whose_claims_were_granted(scene):
    class Basket(sc.State):
        world: "NotMadeYet"  # noqa: F821
        fish: int = 0

    class Fishing(sc.Actions[Basket]):
        @sc.action
        def fish(self, me):
            if me.id:
                me.take(me.world.pond, fish=1)

    def setup(world):
        world.pond = world.add_stock("pond", fish=3)

    sim = scene(lambda self, actions: actions.fish(), Fishing, count=9, setup=setup)
    folk = sim.world.folk
    assert folk.columns == ["id", "fish"]
    sim.step()
    assert folk.count(folk.has_won()) == 3 and (folk.has_won() == (folk["fish"] == 1)).all()
    sim.step()
    assert not folk.has_won().any()


def test_an_int_enum_is_kept_as_an_int(scene):
    class Mode(enum.IntEnum):
        IDLE, BUSY = 4, 5

    class Worker(sc.State):
        mode: int = Mode.IDLE

    class Working(sc.Actions[Worker]):
        @sc.action
        def start(self, me):
            assert me.mode == Mode.IDLE
            me.mode = Mode.BUSY

    sim = scene(lambda self, actions: actions.start(), Working)
    sim.step()
    assert sim.world.folk.count(sim.world.folk["mode"] == Mode.BUSY) == 1


def test_who_sits_a_phase_out_has_not_won_it_but_still_learns_of_its_win(scene):
    class Fishing(sc.Actions):
        @sc.action
        def fish(self, me):
            me.take(me.world.pond, fish=1)

    def update(self, actions):
        learnt[actions.id] = actions.outcome
        actions.fish()

    def setup(world):
        world.pond = world.add_stock("pond", fish=9)

    learnt, folk = {}, scene(update, Fishing, count=3, setup=setup).world.folk
    folk.act()
    folk.act(where=folk.ids == 1)
    assert folk.has_won().tolist() == [False, True, False]
    folk.act()
    assert learnt == {0: True, 1: True, 2: True}
