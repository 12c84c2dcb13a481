import pytest

import swarmcore as sc
from swarmcore.testing import Scene


class Body(sc.State):
    energy: int = sc.visible(0)


class Senses(sc.ContinuousActions[Body]):
    pass


class Follower(sc.Agent[Senses]):
    def __init__(self, stride=1.0):
        self.stride, self.seen = stride, []

    def update(self, actions):
        self.seen.append((actions.phase, actions.neighbors().sum("energy")))
        actions.move((self.stride, 0))


class Yard(sc.World):
    class Params(sc.Params):
        self_timed: bool = False

    def setup(self):
        space, timed = sc.ContinuousSpace((10, 10)), self.params.self_timed
        self.add_population("all", Senses, space, sight=3, max_speed=1, self_timed=timed)

    def populate(self):
        raise RuntimeError("a scene is not populated")


def test_only_the_chosen_agent_takes_a_turn():
    with Scene(Yard) as scene:
        me, other = scene.add(Follower, at=(1, 1)), scene.add(Follower, at=(2, 2), energy=3)
        scene.turn(me)
        assert (me.position, me.agent.seen) == ((2, 1), [("step", 3)])
        assert (other.position, other.agent.seen) == ((2, 2), [])
        scene.turn(me, other, phase="again")
        assert other.agent.seen == [("again", 0)]


def test_an_object_keeps_its_memory_and_the_rules_hold():
    with Scene(Yard) as scene:
        agent = Follower(stride=2)
        me = scene.add(agent, at=(1, 1))
        assert me.agent is agent
        with pytest.raises(sc.IllegalActionError):
            scene.turn(me)


def test_a_self_timed_agent_moves_for_the_duration():
    with Scene(Yard, params={"self_timed": True}) as scene:
        me = scene.add(Follower, at=(1, 1))
        scene.turn(me, duration=1)
        assert (me.position, me.agent.seen) == ((2, 1), [("wake", 0)])


def test_on_cells():
    with Scene("wolfsheep", params={"size": 5}) as scene:
        wolf, other = scene.add("wolf", at=(2, 2), energy=3), scene.add("wolf", at=(0, 0))
        scene.turn(wolf)
        assert max(abs(each - 2) for each in wolf.position) == 1
        assert (other.position, scene.simulation.agent_count) == ((0, 0), 2)


def test_a_person_heads_for_the_exit():
    params = {
        "plan": "POLYGON ((0 0, 10 0, 10 4, 0 4, 0 0))",
        "stages": {"out": {"kind": "exit", "area": "POLYGON ((9 0, 10 0, 10 4, 9 4, 9 0))"}},
    }
    with Scene("crowd", params=params) as scene:
        me, other = scene.add("walker", at=(2, 2), radius=0.25), scene.add("walker", at=(1, 1))
        scene.turn(me)
        assert me.position[0] > 2
        assert (me.radius, other.position) == (0.25, (1, 1))


def test_bad_input_is_refused():
    with Scene(Yard) as scene, Scene(Yard) as another:
        me = scene.add(Follower)
        for call in (
            scene.turn,
            lambda: scene.turn(me.id),
            lambda: another.turn(me),
            lambda: scene.add(Follower, population="none"),
        ):
            with pytest.raises(sc.InputError):
                call()
