"""Journeys in spaces from plugins, with the defaults of Navigation."""

import math

import numpy as np
import pytest

import swarmcore as sc
from swarmcore.journeys import JourneyDescription, Journeys, Navigation, Transition, Traveller

LAP = 100


class Ring:
    pass


class OneWayRing(Ring):
    pass


class BareRing(Ring):
    pass


class BareAdapter(sc.SpaceAdapter[Ring]):
    columns = {"along": float}

    def place(self, value):
        return value % LAP

    def random_places(self, random):
        return random.uniform(0, LAP)

    def offsets(self, start, ends):
        return (ends - start + LAP / 2) % LAP - LAP / 2

    def bounds(self):
        return -1.2, -1.2, 1.2, 1.2

    def points(self, columns):
        return np.cos(math.tau * columns["along"] / LAP), np.sin(math.tau * columns["along"] / LAP)


class RingAdapter(BareAdapter):
    def navigation(self, population, clearance):
        one_way = isinstance(self.space, OneWayRing)
        return (OneWay if one_way else Navigation)(population, clearance)


class OneWay(Navigation):
    def distance(self, start, end):
        return (end - start) % LAP


class Tower:
    pass


class TowerAdapter(RingAdapter):
    columns = {"floor": int, "room": int}

    def place(self, value):
        return value

    def offsets(self, start, ends):
        return ends[0] - start[0], ends[1] - start[1]

    def points(self, columns):
        return columns["room"], columns["floor"]


class Driving(sc.SpaceActions[Traveller]):
    @sc.action
    def drive(self, me):
        ahead = (me.world.journeys.next_point(me) - me.position) % LAP
        me.move_to(me.position + min(ahead, me.max_move))


class Bus(sc.Agent[Driving]):
    def update(self, actions):
        actions.drive()


class Road(sc.World):
    space, speed = OneWayRing, None

    def setup(self):
        self.buses = self.add_population("buses", Driving, self.space(), max_speed=2)
        self.journeys = self.attach("journeys", Journeys(self.buses, speed=self.speed))
        self.journeys.on_exit(self.note)
        self.exits = []

    def note(self, id, stage):
        self.exits.append((id, stage.name, self.now))

    def step(self):
        if self.speed is None:
            self.buses.act()
            self.journeys.update()

    def journey(self, *stages, start=None):
        description = JourneyDescription(stages)
        for stage, after in zip(stages, () if start else stages[1:], strict=False):
            description.set_transition_for_stage(stage, Transition.create_fixed_transition(after))
        return self.journeys.add_journey(description, start)


class Route(Road):
    """A stop, a toll with a queue, a pump, and a depot beyond the ring's seam."""

    def setup(self):
        super().setup()
        journeys, pump = self.journeys, self.add_resource("pump", 1)
        self.line = self.journey(
            journeys.add_waypoint(20, 1),
            journeys.add_queue([40, 38], name="toll"),
            journeys.add_service(pump, 3, 60, places=[64]),
            journeys.add_exit([110], name="depot"),
        )

    def populate(self):
        self.journeys.start(self.buses.add(Bus, 3, at=[0, 4, 8]), self.line)
        self.every(5, self.journeys.pop, "toll", start=30)


REGISTRY = sc.Registry()
REGISTRY.add_world("route", Route)
REGISTRY.add_agent("bus", Bus)
REGISTRY.add_space(Ring, RingAdapter)
REGISTRY.add_space(BareRing, BareAdapter)
REGISTRY.add_space(Tower, TowerAdapter)


def begin(world=Road, **attributes):
    sim = sc.Simulation(type("Variant", (world,), attributes), seed=1, registry=REGISTRY)
    return sim, sim.world, sim.world.journeys


def test_agents_pass_every_kind_of_stage_on_a_ring():
    sim, world, journeys = begin(Route)
    sim.run(until=29)
    assert journeys.stage("toll").enqueued() == [2, 1]
    assert [journeys.target_of(id) for id in range(3)] == [38, 38, 40]
    assert world.buses["along"].tolist() == [38, 38, 40]
    sim.run(until=100)
    assert [(id, name) for id, name, _ in world.exits] == [(id, "depot") for id in (2, 1, 0)]


@pytest.mark.parametrize("time", [12, 29, 44])
def test_a_run_on_a_ring_resumes(time, tmp_path):
    with sc.Simulation(Route, seed=1, registry=REGISTRY) as sim:
        sim.run(until=time)
        sim.save(tmp_path / "ring.ckpt")
        sim.run(until=70)
        with sc.load(tmp_path / "ring.ckpt", registry=REGISTRY) as loaded:
            loaded.run(until=70)
            assert loaded.digest() == sim.digest()


def test_stages_are_painted_at_the_adapters_points():
    sim, _, journeys = begin()
    journeys.add_waypoint(0), journeys.add_exit([25, 50])
    drawn = [np.asarray(each.points) for each in sim.paint().layers if hasattr(each, "ids")]
    assert np.allclose(np.vstack(drawn), [(1, 0), (0, 1), (-1, 0)], atol=1e-6)


@pytest.mark.parametrize(("space", "exit", "time"), [(Ring, "behind", 5), (OneWayRing, "far", 15)])
def test_choices_and_timed_walks_use_the_distance_of_the_space(space, exit, time):
    sim, world, journeys = begin(space=space, speed=2)
    exits = [journeys.add_exit([90], name="behind"), journeys.add_exit([50, 30], name="far")]
    journey = world.journey(*exits, start=Transition.create_nearest_transition(exits))
    journeys.start(world.buses.add(Bus, at=0), journey)
    sim.run(until=20)
    assert world.exits == [(0, exit, time)]


def test_a_place_may_have_several_columns():
    _, world, journeys = begin(space=Tower)
    journey = world.journey(journeys.add_waypoint([3, 4]), journeys.add_exit([(0, 0), (3, 5)]))
    journeys.start(world.buses.add(Bus, 2, at=[(0, 0), (3, 4)]), journey)
    journeys.update()
    assert [journeys.target_of(0), journeys.target_of(1)] == [(3, 4), (3, 5)]
    assert journeys.route_of(world.buses.get(0)).length((0, 0)) == 5


@pytest.mark.parametrize(
    ("space", "mistake", "words"),
    [
        (Ring, lambda j: j.add_waypoint((1, 2)), "the new waypoint is at"),
        (Ring, lambda j: j.add_waypoint(math.nan), "give one place"),
        (Tower, lambda j: j.add_waypoint(3), "give one place"),
        (Ring, lambda j: j.add_exit(3), "list of one or more places"),
        (BareRing, lambda j: j.add_waypoint(3), "needs a space with routes"),
    ],
)
def test_bad_places_are_refused(space, mistake, words):
    with pytest.raises(sc.InputError, match=words):
        mistake(begin(space=space)[2])
