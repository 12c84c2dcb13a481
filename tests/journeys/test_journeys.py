import math
from itertools import pairwise

import numpy as np
import pytest
import shapely

import swarmcore as sc
from swarmcore.journeys import JourneyDescription, Journeys, Transition, Traveller

fixed = Transition.create_fixed_transition
SLOTS = [(15, 5), (14, 5), (13, 5)]
DOOR = shapely.box(19, 0, 20, 10)


class Guest(Traveller):
    group: int = 0


class Idling(sc.Actions[Guest]):
    pass


class Idler(sc.Agent[Idling]):
    def update(self, actions):
        pass


class Hall(sc.World):
    """The world carries its guests along their routes. A closed room fills a corner."""

    def space(self):
        walls = [shapely.box(5, 0, 5.1, 4), shapely.box(0, 8, 2, 8.1), shapely.box(2, 8, 2.1, 10)]
        return sc.ContinuousSpace((20, 10), obstacles=walls)

    def setup(self):
        self.guests = self.add_population("guests", Idling, self.space())
        self.journeys = self.attach("journeys", Journeys(self.guests))
        self.heard = []

    def hear(self, id, stage):
        self.heard.append((id, stage.name))

    def ahead(self, route, position):
        here, bend = np.array(route.path(position), float)[[0, 1 % len(route.path(position))]]
        return here + (bend - here) * min(1, 1 / max(math.dist(here, bend), 1e-9))

    def step(self):
        for guest in self.guests:
            if (route := self.journeys.route_of(guest)) is not None:
                self.guests.place(guest.id, self.ahead(route, guest.position))
        self.journeys.update()


class Board(Hall):
    def space(self):
        return sc.Grid((6, 3), blocked={(2, 0), (2, 1)})

    def ahead(self, route, position):
        return self.guests.space.coordinates(route.next(position))


class OneWay(Hall):
    def space(self):
        return sc.Graph(4, [(0, 1), (1, 2), (2, 3)])

    def ahead(self, route, position):
        return route.next(position)


class Nowhere(Hall):
    def space(self):
        return None


def begin(world=Hall):
    sim = sc.Simulation(world, seed=1)
    return sim, sim.world.guests, sim.world.journeys


def chain(journeys, *stages):
    description = JourneyDescription(stages)
    for stage, following in pairwise(stages):
        description.set_transition_for_stage(stage, fixed(following))
    return journeys.add_journey(description)


def queueing():
    sim, guests, journeys = begin()
    queue = journeys.add_queue(SLOTS)
    ids = guests.add(Idler, 5, at=[(7 + k, 5) for k in range(5)]).tolist()
    journeys.start(ids, chain(journeys, queue, journeys.add_exit(DOOR, name="door")))
    sim.run(steps=10)
    return sim, journeys, journeys.stage(queue), ids


def choices(make, count, together):
    _, guests, journeys = begin(Nowhere)
    first, *stages = (journeys.add_stage() for _ in range(4))
    description = JourneyDescription([first, *stages])
    description.set_transition_for_stage(first, make(stages))
    journey = journeys.add_journey(description, make(stages) if together else None)
    ids = guests.add(Idler, count, group=np.arange(count) % 2)
    guests.shuffle_storage()
    journeys.start(ids[::-1], journey)
    if not together:
        journeys.complete(ids[::-1])
    return (guests["stage"] - 1).tolist()


@pytest.mark.parametrize("together", [False, True])
def test_transitions_choose_in_id_order(together):
    def robin(stages):
        return Transition.create_round_robin_transition(zip(stages, [5, 7, 11], strict=True))

    def by_group(stages):
        return Transition.create_column_transition("group", {0: stages[2], 1: stages[0]})

    def by_lot(stages):
        return Transition.create_random_transition(zip(stages, [1, 0, 3], strict=True))

    assert choices(robin, 25, together) == [0] * 5 + [1] * 7 + [2] * 11 + [0] * 2
    assert choices(Transition.create_least_targeted_transition, 5, together) == [0, 1, 2, 0, 1]
    assert choices(by_group, 3, together) == [2, 0, 2]
    drawn = choices(by_lot, 800, together)
    assert 150 < drawn.count(0) < 250
    assert 1 not in drawn
    assert choices(by_lot, 50, together) == drawn[:50]


def test_nearest_goes_by_the_walk():
    _, guests, journeys = begin()
    stages = [journeys.add_waypoint((5.5, 1), 0.1), journeys.add_waypoint((1, 1), 0.1)]
    nearest = Transition.create_nearest_transition(stages)
    ids = guests.add(Idler, 2, at=[(4.5, 1), (9, 1)])
    journeys.start(ids, journeys.add_journey(JourneyDescription(stages), nearest))
    assert guests["stage"].tolist() == stages[::-1]


def test_a_waypoint_is_not_reached_through_a_wall():
    sim, guests, journeys = begin()
    point, end = journeys.add_waypoint((5.3, 1), 1), journeys.add_waypoint((9, 9), 0.5)
    journeys.start(guests.add(Idler, at=(4.8, 1)), chain(journeys, point, end))
    journeys.update()
    assert guests["stage"][0] == point
    sim.run(steps=25)
    assert (guests["stage"][0], guests["stays"][0]) == (end, True)


def test_exits_of_any_shape():
    sim, guests, journeys = begin()
    corner = [(10, 1), (14, 1), (14, 1.01), (10.01, 1.01), (10.01, 9), (10, 9)]
    journeys.on_exit(sim.world.hear)
    ids = guests.add(Idler, 3, at=[(9.5, 5), (12, 5), (9.5, 9.5)])
    journeys.start(ids, chain(journeys, journeys.add_exit(corner, name="thin")))
    assert journeys.target_of(ids[0]) == pytest.approx((10, 5), abs=0.02)
    guests.place(ids, [(11, 5), (12, 4), (11, 9.5)])
    journeys.update()
    assert sim.world.heard == [(ids[0], "thin")]
    assert journeys.stage(0).targeting() == guests.ids.tolist() == ids[1:].tolist()


@pytest.mark.parametrize("how", ["pop", "remove", "switch"])
def test_a_queue_moves_up(how):
    sim, journeys, queue, ids = queueing()
    front, *rest = queue.enqueued()
    assert (front, queue.count_enqueued(), queue.count_targeting()) == (ids[-1], 3, 5)
    if how == "pop":
        assert queue.pop(1) == [front]
    elif how == "remove":
        sim.world.guests.remove(front)
    else:
        journeys.switch(front, 0, 1)
    digest = sim.digest()
    assert (queue.enqueued(), queue.count_targeting()) == (rest, 4)
    assert sim.digest() == digest
    sim.run(steps=3)
    assert queue.enqueued()[:2] == rest
    assert [sim.world.guests.get(id).position for id in queue.enqueued()] == SLOTS


def test_a_waiting_set_holds_while_active():
    sim, guests, journeys = begin()
    lounge = journeys.stage(journeys.add_waiting_set(SLOTS))
    journeys.start(guests.add(Idler, 4, at=(8, 5)), chain(journeys, 0, journeys.add_exit(DOOR)))
    sim.run(steps=12)
    assert (lounge.count_waiting(), len(guests)) == (3, 4)
    lounge.active = False
    assert (lounge.waiting(), lounge.count_targeting(), guests.count("stays")) == ([], 1, 0)
    sim.run(steps=12)
    assert not len(guests)


def test_a_checkpoint_holds_everything(tmp_path):
    sim, journeys, queue, ids = queueing()
    journeys.switch(ids[0], chain(journeys, journeys.add_direct_steering()))
    journeys.steer(ids[0], (1, 1))
    journeys.switch(ids[1], chain(journeys, journeys.add_waypoint((3, 3), 1), queue.id, 1))
    queue.on_leave(sim.world.hear)
    sim.world.every(3, journeys.pop, queue.id, 1)
    sim.world.guests.remove(queue.enqueued()[0])
    sim.save(tmp_path / "saved")
    twin = sc.load(tmp_path / "saved", world=Hall)
    twin.world.guests.shuffle_storage()
    for _ in range(8):
        assert twin.digest() == sim.digest()
        sim.run(steps=6)
        twin.run(steps=6)
    assert twin.world.guests.positions.tolist() == [[1, 1]]
    assert len(twin.world.heard) == 3


def test_callbacks_may_remove_and_switch():
    sim, guests, journeys = begin(Nowhere)
    a, b = journeys.add_stage(name="a"), journeys.add_stage(name="b")
    ids = guests.add(Idler, 3).tolist()
    journeys.start(ids, chain(journeys, a, b))
    journeys.stage(a).on_leave(lambda id, stage: id == ids[0] and guests.remove(ids[1]))
    journeys.stage(b).on_enter(sim.world.hear)
    journeys.complete(ids)
    assert sim.world.heard == [(ids[0], "b"), (ids[2], "b")]
    assert [journeys.stage(each).count_targeting() for each in (a, b)] == [0, 2]


def test_without_a_space_a_queue_serves_as_they_came():
    _, guests, journeys = begin(Nowhere)
    journey = chain(journeys, journeys.add_queue(2), journeys.add_exit())
    ids = guests.add(Idler, 5).tolist()[::-1]
    for id in ids:
        journeys.start(id, journey)
    guests.remove(ids[2])
    assert journeys.pop(0, 9) == ids[:2]
    assert journeys.stage(0).enqueued() == ids[3:]
    journeys.update()
    assert len(guests) == 2


def test_on_a_grid():
    sim, guests, journeys = begin(Board)
    stages = journeys.add_waypoint((3, 0)), journeys.add_queue([(5, 0)]), journeys.add_exit((5, 2))
    (id,) = guests.add(Idler, at=(1, 0))
    journeys.start(id, chain(journeys, *stages))
    assert journeys.stage(0).route.length((1, 0)) == 4
    sim.run(steps=9)
    assert journeys.pop(1) == [id]
    assert journeys.target_of(id) == (5, 2)
    sim.run(steps=2)
    assert not len(guests)


def test_a_graph_is_walked_along_its_edges():
    sim, guests, journeys = begin(OneWay)
    middle, end = journeys.add_waypoint(2), journeys.add_exit([3])
    with pytest.raises(sc.InputError, match="cannot be reached from cell 2"):
        chain(journeys, middle, journeys.add_waypoint(0))
    journeys.start(guests.add(Idler, at=0), chain(journeys, middle, end))
    sim.run(steps=3)
    assert not len(guests)


def test_an_unreachable_start_changes_nothing():
    sim, guests, journeys = begin()
    journey = chain(journeys, journeys.add_exit(DOOR))
    ids = guests.add(Idler, 2, at=[(8, 5), (1, 9)])
    digest = sim.digest()
    with pytest.raises(sc.InputError, match=r"cannot reach exit '0' from \(1, 9\)"):
        journeys.start(ids, journey)
    assert sim.digest() == digest


@pytest.mark.parametrize(
    ("mistake", "words"),
    [
        (lambda j: j.add_queue([]), "one or more"),
        (lambda j: j.add_queue([(8, 5), (1, 9)]), r"from its slot at \(1, 9\)"),
        (lambda j: j.add_waypoint((5.05, 1), 1), "in a wall"),
        (lambda j: j.add_waypoint((1, 1), -1), "distance"),
        (lambda j: j.add_exit([(0, 0), (1, 1)]), "give a polygon"),
        (lambda j: j.pop(j.add_stage()), "is no queue"),
        (lambda j: j.add_journey(JourneyDescription()), "one or more"),
        (lambda j: j.add_journey(JourneyDescription([j.add_stage()]), j.add_stage()), "not one of"),
        (lambda j: chain(j, j.add_waypoint((1, 9)), j.add_exit(DOOR)), r"from \(1, 9\)"),
        (lambda j: Transition.create_round_robin_transition([]), "one or more"),
        (lambda j: Transition.create_round_robin_transition([(0, 0)]), "weight"),
        (lambda j: Transition.create_random_transition([(0, math.nan)]), "finite"),
    ],
)
def test_mistakes_are_refused_when_made(mistake, words):
    with pytest.raises(sc.InputError, match=words):
        mistake(begin()[2])


def test_those_cut_off_are_found_on_cells():
    class Split(Board):
        def space(self):
            return sc.Grid((6, 1), blocked={(2, 0)})

    world = sc.Simulation(Split, seed=1).world
    journeys, ids = world.journeys, world.guests.add(Idler, 2, at=[(0, 0), (4, 0)])
    journey = journeys.add_journey(JourneyDescription([journeys.add_exit((5, 0))]))
    journeys.start(ids, journey, strand=True)
    assert journeys.cut_off().tolist() == [ids[0]]
