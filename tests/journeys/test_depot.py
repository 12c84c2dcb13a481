"""Robots that need room: where next, nested choices, places in a service, names and the picture."""

import math

import numpy as np
import pytest
import shapely

import swarmcore as sc
from swarmcore.journeys import JourneyDescription, Journeys, Transition, Traveller
from swarmcore.testing import check_world

by_column = Transition.create_column_transition
by_lot = Transition.create_random_transition
fixed = Transition.create_fixed_transition
least = Transition.create_least_targeted_transition
nearest = Transition.create_nearest_transition
robin = Transition.create_round_robin_transition
DOCKS = [(1, 1), (1, 3)]


class Chassis(Traveller):
    low: bool = False


class Driving(sc.CellActions[Chassis]):
    @sc.action
    def ahead(self, me):
        return me.world.journeys.next_cell(me)


class Robot(sc.Agent[Driving]):
    def update(self, actions):
        cell, free = actions.ahead(), actions.mobility_field().empty()
        if any(each.id == cell for each in free):
            actions.move_to(cell)
        elif cell != actions.location_id and free:
            actions.move_to(free.choice())


class Rolling(sc.ContinuousActions[Chassis]):
    @sc.action
    def roll(self, me):
        way = np.subtract(me.world.journeys.next_point(me), me.position)
        me.move(way / max(1, math.hypot(*way)))


class Rover(sc.Agent[Rolling]):
    def update(self, actions):
        actions.roll()


class Floor(sc.World):
    agent, speed, painted = Robot, None, True

    def population(self):
        return self.add_population("robots", Driving, sc.Grid((12, 8), capacity=1), mobility=1)

    def setup(self):
        self.robots = self.population()
        journeys = Journeys(self.robots, speed=self.speed, painted=self.painted)
        self.journeys = self.attach("journeys", journeys)
        self.charger = self.add_resource("charger", 2)
        self.heard = []

    def hear(self, id, stage):
        self.heard.append((id, self.now, self.robots.get(id).position))

    def step(self):
        self.robots.act()
        self.journeys.update()


def yard(*walls):
    walls = shapely.union_all([shapely.box(6, 0, 6.2, 5), *walls])
    return sc.ContinuousSpace.from_plan(shapely.box(0, 0, 12, 8).difference(walls))


class Yard(Floor):
    agent = Rover

    def population(self):
        return self.add_population("robots", Rolling, yard(), max_speed=1)


class Timed(Yard):
    dt, speed, step = None, 1.0, sc.World.step


class Depot(Floor):
    default_agents = {Robot: 6}

    def setup(self):
        super().setup()
        journeys = self.journeys
        shelves = [journeys.add_waypoint((x, y), 1) for x in (7, 10) for y in (1, 6)]
        journeys.add_service(self.charger, 4, (4, 2), places=DOCKS, name="charge")
        shelf = by_lot([(robin([(0, 1), (1, 2)]), 1), (least(shelves[2:]), 1)])
        description = JourneyDescription()
        for stage in [*shelves, "charge"]:
            description.set_transition_for_stage(stage, by_column("low", {1: "charge", 0: shelf}))
        journeys.add_journey(description, shelf)

    def populate(self):
        super().populate()
        self.journeys.start(self.robots.ids, 0)

    def step(self):
        self.robots["low"] = self.robots.random.chance(0.3)
        super().step()


def begin(world=Floor):
    sim = sc.Simulation(world, seed=1)
    return sim, sim.world.robots, sim.world.journeys


def journey(journeys, stages, start=None):
    return journeys.add_journey(JourneyDescription(stages), start)


@pytest.mark.parametrize("world", [Floor, Yard])
def test_only_those_with_a_goal_move(world):
    sim, robots, journeys = begin(world)
    idle, busy, done, going = robots.add(world.agent, 4, at=[(1, 1 + k) for k in range(4)])
    journeys.start([busy, done], journey(journeys, [journeys.add_stage()]))
    journeys.complete(done)
    journeys.start(going, journey(journeys, [journeys.add_waypoint((11, 1))]))
    sim.run(steps=25)
    positions = [robots.get(id).position for id in (idle, busy, done, going)]
    np.testing.assert_allclose(positions, [(1, 1), (1, 2), (1, 3), (11, 1)])
    assert journeys.route_of(robots.get(done)) is None
    with pytest.raises(sc.InputError, match="next_cell"):
        journeys.routes[robots.get(done).goal]


def test_one_that_is_walled_in_stays_put():
    _, robots, journeys = begin(Yard)
    (id,) = robots.add(Rover, at=(1, 1))
    journeys.start(id, journey(journeys, [journeys.add_waypoint((11, 1))]))
    journeys.replace_plan(yard(shapely.box(6, 5, 6.2, 7.9)))
    assert journeys.next_point(robots.get(id)) == (1, 1)


def chosen(transition, count, together):
    """Among four waypoints in a row, by rovers at the first of which every third is low."""
    _, robots, journeys = begin(Yard)
    stages = [journeys.add_waypoint((1 + k, 1)) for k in range(4)]
    description = JourneyDescription([journeys.add_stage(name="first"), *stages])
    description.set_transition_for_stage("first", transition)
    ids = robots.add(Rover, count, at=(1, 1), low=np.arange(count) % 3 == 0)
    robots.shuffle_storage()
    journeys.start(ids, journeys.add_journey(description, transition if together else None))
    if not together:
        journeys.complete(ids)
    return robots["stage"].tolist()


@pytest.mark.parametrize("together", [False, True])
@pytest.mark.parametrize(
    ("transition", "expected"),
    [
        (by_column("low", {1: 0, 0: robin([(1, 1), (2, 2)])}), [0, 1, 2, 0, 2, 1]),
        (by_column("low", {1: fixed(0), 0: least([0, 1])}), [0, 1, 0, 0, 1, 1]),
        (by_column("low", {1: 3, 0: by_column("low", {0: 2})}), [3, 2, 2, 3, 2, 2]),
        (robin([(robin([(0, 1), (1, 1)]), 1), (robin([(2, 1), (3, 1)]), 1)]), [0, 2, 1, 3, 0, 2]),
        (least([robin([(0, 1), (1, 1)]), 2]), [0, 1, 2, 0, 1, 2]),
        (fixed(nearest([2, by_column("low", {1: 3, 0: 1})])), [2, 1, 1, 2, 1, 1]),
        (
            Transition.create_quickest_transition([(nearest([1, 0]), 1), (3, 1)], speed=1),
            [0, 0, 0, 0, 3, 0],
        ),
    ],
)
def test_transitions_nest(transition, expected, together):
    assert chosen(transition, 6, together) == expected


def test_nested_draws_are_independent_and_leave_the_outer_alone():
    nested = chosen(
        by_lot([(by_lot([(0, 1), (1, 1)]), 1), (by_lot([(2, 1), (3, 1)]), 1)]), 800, True
    )
    assert all(150 < nested.count(stage) < 250 for stage in range(4))
    assert [stage // 2 for stage in nested] == chosen(by_lot([(0, 1), (1, 1)]), 800, True)


def test_a_new_plan_reopens_a_nested_choice():
    _, robots, journeys = begin(Yard)
    far, near, dock = (journeys.add_waypoint(at) for at in [(11, 1), (2, 2), (1, 1)])
    lot = by_lot([(nearest([far]), 1e9), (dock, 1)])
    start = by_column("low", {1: lot, 0: robin([(far, 9), (near, 1)])})
    way = journey(journeys, [far, near, dock], start)
    journeys.start(robots.add(Rover, at=(3, 3)), way)
    assert robots["stage"].tolist() == [far]
    shut = yard(shapely.box(6, 5, 6.2, 7.9))
    assert not len(journeys.cut_off(shut))
    journeys.replace_plan(shut)
    journeys.start(robots.add(Rover, at=(3, 3), low=True), way)
    assert robots["stage"].tolist() == [near, dock]


def test_one_seed_gives_one_depot():
    check_world(Depot, steps=40)


@pytest.mark.parametrize("world", [Floor, Yard, Timed])
def test_each_unit_has_its_place(world):
    sim, robots, journeys = begin(world)
    charge = journeys.add_service(sim.world.charger, 20, (4, 2), places=DOCKS)
    journeys.stage(charge).on_serve(sim.world.hear)
    description = JourneyDescription([charge])
    description.set_transition_for_stage(charge, fixed(door := journeys.add_exit(exit_of(world))))
    description.add(door)
    ids = robots.add(world.agent, 3, at=[(4, 3), (4, 5), (4, 7)]).tolist()
    journeys.start(ids, journeys.add_journey(description))
    sim.run(until=2)
    assert (journeys.target_of(ids[0]), sim.world.heard) == (DOCKS[0], [])
    twin = sim.fork()
    for each in sim, twin:
        each.run(until=15)
        service = each.world.journeys.stage(charge)
        assert (service.serving(), service.waiting()) == (ids[:2], ids[2:])
        each.run(until=80)
        served, times, positions = zip(*each.world.heard, strict=True)
        np.testing.assert_allclose(positions, [*DOCKS, DOCKS[0]], atol=0.2)
        assert list(served) == ids and times[2] >= times[0] + 23 and not len(each.world.robots)
    assert twin.digest() == sim.digest()


def exit_of(world):
    return (0, 7) if world is Floor else shapely.box(0, 7, 1, 8)


def test_more_units_than_places_is_an_error():
    sim, robots, journeys = begin(Timed)
    charge = journeys.add_service(sim.world.charger, 20, (4, 2), places=DOCKS)
    sim.world.charger.capacity = 3
    journeys.start(robots.add(Rover, 3, at=(4, 2)), journey(journeys, [charge]))
    with pytest.raises(sc.InputError, match="a place for each"):
        sim.run(until=5)


def test_a_stage_is_given_by_id_name_or_object():
    _, robots, journeys = begin()
    home, line = (
        journeys.add_waypoint((1, 1), name="home"),
        journeys.add_queue([(2, 2)], name="line"),
    )
    description, left = JourneyDescription("home"), []
    description.set_transition_for_stage("line", fixed(journeys.stage(home)))
    journeys.stage("line").on_leave(lambda id, stage: left.append((id, stage.id)))
    (id,) = robots.add(Robot, at=(2, 2))
    journeys.start(id, journeys.add_journey(description), "line")
    journeys.update()
    assert journeys.pop("line") == [id]
    assert (left, robots.get(id).stage) == ([(id, line)], home)


@pytest.mark.parametrize(
    ("mistake", "words"),
    [
        (lambda w, j: j.stage("hmoe"), "no stage named 'hmoe'.*'home'"),
        (lambda w, j: j.stage(j.add_stage(name="home") and "home"), r"\[0, 1\] are all named"),
        (lambda w, j: least("home"), "list of one or more"),
        (lambda w, j: least([1.5]), "id or its name"),
        (lambda w, j: journey(j, [0], least([0, least([j.add_stage()])])), "not one of"),
        (lambda w, j: journey(j, [0, j.add_stage()], nearest([0, least([1])])), "no place"),
        (lambda w, j: j.next_cell(0), "no traveller"),
        (lambda w, j: j.next_point(j.population.get(j.population.add(Robot)[0])), "use next_cell"),
        (lambda w, j: j.add_service(w.charger, 1, places=DOCKS), "point at which to queue"),
        (lambda w, j: j.add_service(w.charger, 1, DOCKS[0], places=DOCKS), "different ones"),
        (lambda w, j: j.add_service(w.charger, 1, (4, 2), places=DOCKS[:1]), "place for each"),
    ],
)
def test_mistakes_are_refused(mistake, words):
    sim, _, journeys = begin()
    journeys.add_waypoint((1, 1), name="home")
    with pytest.raises(sc.InputError, match=words):
        mistake(sim.world, journeys)


def kinds_in(frame):
    return [name for legend in frame.legends if legend.label == "stages" for name in legend.names]


@pytest.mark.parametrize("world", [Floor, Yard])
def test_stages_are_painted_beneath_agents(world):
    sim, robots, journeys = begin(world)
    robots.add(world.agent, at=(3, 3))
    bare = sim.paint()
    journeys.add_stage()
    journeys.add_queue([(9, 1), (8, 1)])
    journeys.add_service(sim.world.charger, 1, (4, 2), places=DOCKS)
    journeys.add_exit(exit_of(world))
    frame = sim.paint()
    assert (kinds_in(bare), kinds_in(frame)) == ([], ["queue", "service", "exit"])
    queue, service, _, agents = frame.layers[len(bare.layers) - 1 :]
    assert (len(queue.points), len(service.points), agents.ids.tolist()) == (2, 3, [0])


@pytest.mark.parametrize("world", [type("Plain", (Depot,), {"painted": False}), "crowd", "clinic"])
def test_a_world_may_paint_its_own_stages(world):
    assert not kinds_in(sc.Simulation(world, seed=1).paint())


def test_services_cannot_share_a_place():
    sim, _, journeys = begin(Timed)
    journeys.add_service(sim.world.charger, 20, (4, 2), places=DOCKS)
    with pytest.raises(sc.InputError, match="both would hand it out"):
        journeys.add_service(sim.world.charger, 20, (4, 3), places=DOCKS)


def test_a_name_may_be_the_number_of_an_unnamed_stage():
    _, _, journeys = begin()
    named, _ = journeys.add_stage(name="1"), journeys.add_stage()
    assert journeys.stage("1").id == named
