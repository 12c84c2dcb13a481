import pytest

import swarmcore as sc
from swarmcore.journeys import JourneyDescription, Journeys, Transition, Traveller


class Customer(Traveller):
    job: float = 5.0
    rank: int = 0


class Going(sc.ContinuousActions[Customer]):
    @sc.action
    def go(self, me):
        if not me.stays:
            me.move((1, 0))


class Walker(sc.Agent[Going]):
    def update(self, actions):
        actions.go()


class Shop(sc.World):
    dt, speed, desk = None, 2.0, (11, 1)

    def setup(self):
        space = sc.ContinuousSpace((30, 2))
        self.folk = self.add_population("folk", Going, space, max_speed=1)
        self.journeys = self.attach("journeys", Journeys(self.folk, speed=self.speed))
        self.clerk = self.add_resource("clerk")
        self.counter = self.journeys.add_service(self.clerk, "job", self.desk, priority="rank")
        door = self.journeys.add_exit([(21, 0), (30, 0), (30, 2), (21, 2)])
        trip = JourneyDescription([self.counter, door])
        trip.set_transition_for_stage(self.counter, Transition.create_fixed_transition(door))
        self.trip = self.journeys.add_journey(trip)
        self.journeys.stage(self.counter).on_serve(self.serve)
        self.journeys.on_exit(self.leave)
        self.served, self.left = [], []

    def populate(self):
        ids = self.folk.add(Walker, 3, at=(1, 1), rank=[0, 2, 1])
        self.journeys.start(ids, self.trip)

    def serve(self, id, stage):
        self.served.append((id, self.now, stage.wait_of(id)))

    def leave(self, id, stage):
        self.left.append(self.now)


class Stepped(Shop):
    dt, speed = 1.0, None

    def step(self):
        self.folk.act()
        self.journeys.update()


class Placeless(Shop):
    desk = None


@pytest.mark.parametrize(
    ("world", "there", "on"), [(Shop, 5, 5), (Placeless, 0, 10), (Stepped, 10, 10)]
)
def test_they_walk_queue_by_priority_and_are_served(world, there, on):
    sim = sc.Simulation(world, seed=1)
    sim.run(until=there + 1)
    counter = sim.world.journeys.stage(sim.world.counter)
    assert (counter.serving(), counter.waiting()) == ([0], [2, 1])
    twin = sim.fork()
    for each in sim, twin:
        each.run(until=60)
        assert each.world.served == [(0, there, 0), (2, there + 5, 5), (1, there + 10, 10)]
        expected = [there + 5 * k + on for k in (1, 2, 3)]
        assert each.world.left == pytest.approx(expected, abs=world.dt or 0.2)


@pytest.mark.parametrize("how", ["remove", "complete"])
def test_one_who_goes_early_frees_the_unit(how):
    sim = sc.Simulation(Shop, seed=1)
    world = sim.world
    sim.run(until=6)
    world.folk.remove(0) if how == "remove" else world.journeys.complete(0)
    sim.run(until=60)
    assert world.served[1:] == [(2, 6, 1), (1, 11, 6)] and world.clerk.in_use == 0


@pytest.mark.parametrize(
    ("call", "words"),
    [
        (lambda w: w.journeys.add_service("clerk", 1), "add_resource"),
        (lambda w: w.journeys.add_service(w.clerk, -1), "duration"),
        (lambda w: w.journeys.add_service(w.clerk, "jobs"), "job"),
        (lambda w: w.journeys.add_service(w.clerk, 1, priority="job"), "integers"),
        (lambda w: w.journeys.add_queue([(2, 1)]), "agents that step"),
    ],
)
def test_bad_stages_are_refused(call, words):
    with pytest.raises(sc.InputError, match=words):
        call(sc.Simulation(Shop, seed=1).world)


def test_a_speed_is_refused_for_bodies():
    class Crush(sc.World):
        def setup(self):
            Journeys(
                self.add_population("folk", Going, sc.ContinuousSpace((9, 9)), radius=1), speed=1
            )

    with pytest.raises(sc.InputError, match="need room"):
        sc.Simulation(Crush)
