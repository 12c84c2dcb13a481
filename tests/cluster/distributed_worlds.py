"""Worlds that use every kind of request across borders, and worlds that cannot be spread."""

import itertools
import math
import os
import random
from typing import Literal

import numpy as np

import swarmcore as sc
from swarmcore.journeys import JourneyDescription, Journeys, Transition, Traveller


class Purse(sc.State):
    goods: int = sc.visible(3)
    money: float = sc.visible(10.0)
    tips: float = 0.0
    fish: int = 0
    heard: float = 0.0
    reach: float = 3.0


class Dealing(sc.ContinuousActions[Purse]):
    @sc.action
    def deal(self, me, other, how):
        if how == 0:
            me.take(other, goods=1, money=-3.1)
        elif how == 1:
            me.take(me.world.pond, fish=2)
        elif how == 2 and me.random.chance(0.1):
            me.kill(other, goods=1)
            me.world.log("kills", by=me.id)
            me.world.announce(f"{me.id} kills {other.id}")
        elif how == 3:
            me.add(other, tips=me.random.normal(0, 1e3))
            me.add(me.world.pond, fish=1, silt=me.random.random())
        elif how == 4:
            me.link(other, "friends", me.random.random(), inward=me.random.chance(0.3))
            (me.link if me.random.chance(0.7) else me.unlink)(other, "pacts")
        elif how == 5:
            for friend in me.out_neighbors("friends"):
                me.add(friend, tips=friend.money)
                if me.random.chance(0.3):
                    me.unlink(friend, "friends")
        elif how == 6 and me.random.chance(0.1):
            me.spawn(inherit=("diary",), goods=1)
            me.spawn(money=me.money)
        elif how == 7 and me.random.chance(0.1):
            me.remove()

    @sc.action
    def note(self, me, value):
        me.heard = 0.5 * me.heard + value + len(me.world.dealers) + me.world.homes[0, 0]


class Dealer(sc.Agent[Dealing]):
    def __init__(self):
        self.diary = []

    def update(self, actions):
        for message in actions.messages():
            actions.note(message.sender + sum(message.body))
        self.diary = [*self.diary[-2:], actions.outcome]
        if (other := actions.neighbors().choice()) is not None:
            actions.deal(other, actions.random.integer(0, 8))
        if actions.random.chance(0.3):
            actions.send([actions.random.random(), 1])
        far = 40 if actions.random.chance(0.05) else 1  # over several ranks at once
        x, y = actions.random.direction()
        actions.move((far * x, far * y))


class Bazaar(sc.World):
    class Params(sc.Params):
        wrap: bool | tuple[bool, bool] = True
        delay: float = 0

    default_agents = {Dealer: 150}

    def setup(self):
        self.pond = self.add_stock("pond", fish=5, silt=0.0)
        self.friends = self.add_links("friends")
        self.pacts = self.add_links("pacts", directed=False)
        self.dealers = self.add_population(
            "dealers",
            Dealing,
            sc.ContinuousSpace((30, 20), wrap=self.params.wrap, origin=(-7, 3)),
            sight="reach",
            max_speed=41,
            message_range=2,
            message_loss=0.2,
            message_delay=self.params.delay,
        )

    def populate(self):
        super().populate()
        ids, self.homes = self.dealers.ids, self.dealers.positions
        self.friends.add(ids[:-1:7], ids[1::7])

    def step(self):
        dealers = self.dealers
        dealers["reach"] = dealers.random.uniform(1, 3 + dealers["goods"] % 3)
        dealers.act()
        dealers.act("rich", where=dealers["money"] > 11)

    def metrics(self):
        return {
            "tips": self.dealers.sum("tips"),
            "links": len(self.friends),
            "fish": self.pond["fish"],
            "dealers": len(self.dealers),
        }


class Plant(sc.State):
    sap: float = sc.visible(1.0)
    span: int = 1


class Growing(sc.CellActions[Plant]):
    @sc.action
    def grow(self, me, cell):
        how = me.random.integer(0, 5)
        if how == 0:
            me.move_to(cell)
            me.take(cell, water=0.3, gain={"sap": 1})
        elif how == 1 and cell.has_room:
            me.spawn(at=cell, sap=me.perceptions().sum("sap"))
            me.spawn(at=cell)
        elif how == 2:
            me.add(cell, water=me.perceived_cells().mean("water"), visits=1)
        elif how == 3 and me.random.chance(0.5):
            me.remove()
            if me.random.chance(0.5):
                me.spawn()
        elif how == 3:
            me.move_to(cell)
            me.spawn()
            me.spawn(at=me.location)
        else:
            me.move_to(cell)
            me.sap += sum(message.body for message in me.messages())
            me.send(0.1)


class Weed(sc.Agent[Growing]):
    def update(self, actions):
        if (cell := actions.mobility_field().choice()) is not None:
            actions.grow(cell)


class Garden(sc.World):
    class Params(sc.Params):
        space: str = "grid"
        seeps: bool = False

    default_agents = {Weed: 40}

    def setup(self):
        space = {
            "grid": lambda: sc.Grid((14, 9), wrap=True, capacity=2),
            "cube": lambda: sc.Grid((7, 4, 3), capacity=1),
            "hex": lambda: sc.HexGrid((12, 10), wrap=True, capacity=2),
            "tube": lambda: sc.Grid((14, 9), wrap=(True, False), capacity=2),
            "hex tube": lambda: sc.HexGrid((12, 10), wrap=(False, True), capacity=2),
            "graph": lambda: sc.Graph.small_world(120, 4, 0.1, 1, capacity=2),
        }[self.params.space]()
        self.weeds = self.add_population(
            "weeds", Growing, space, perception="span", mobility=1, message_range=2
        )
        self.water = self.add_field("water", space, float, 0.5)
        self.visits = self.add_field("visits", space, int, visible=False)

    def populate(self):
        weights = np.zeros(self.weeds.space.shape)
        weights.reshape(-1)[:50] = 1  # so that the cut must follow them
        for agent, count in self.cast.items():
            self.weeds.add(agent, count, at=sc.Scatter(weights))

    def step(self):
        self.weeds["span"] = 1 + self.weeds.ids % 2
        self.weeds.act()
        if self.params.space != "cube":  # where a cell holds one
            self.weeds.spawn(self.weeds.random.chance(0.05), sap=self.weeds["sap"] / 2)
        self.water.values += self.water.random.uniform(0, 0.1 * (self.visits.values > 0))
        self.water[self.water.values > 2] = 1
        self.water[1] = 0.25
        self.water.decay(0.1)
        if self.params.seeps and self.steps > 3:
            self.water.diffuse(0.2)

    def metrics(self):
        return {"water": self.water.sum(), "visits": self.visits.sum(), "weeds": len(self.weeds)}


class Trip(sc.State):
    toll: float = 0.0


class Driving(sc.CellActions[Trip]):
    @sc.action
    def drive(self, me):
        me.move_to(cell := me.mobility_field().choice())
        me.toll += cell.edge_weight + sum(other.edge_weight for other in me.neighbors())


class Driver(sc.Agent[Driving]):
    def update(self, actions):
        actions.drive()


class Roads(sc.World):
    class Params(sc.Params):
        labels: str = "numbers"

    default_agents = {Driver: 30}

    def setup(self):
        name = {"numbers": lambda k: 20 - k, "ids": lambda k: 7 * k % 20, "pairs": lambda k: (k, 1)}
        self.towns = list(map(name[self.params.labels], range(20)))
        edges = [(self.towns[k - 1], self.towns[k]) for k in range(20)]
        graph = sc.Graph(self.towns, edges, directed=False, weights=np.arange(20) / 4)
        self.cars = self.add_population("cars", Driving, graph, perception=1, mobility=1)

    def populate(self):
        for agent, count in self.cast.items():
            self.cars.add(agent, count, at=[self.towns[k % 20] for k in range(count)])

    def step(self):
        self.cars.act()
        self.cars.place(self.cars.ids, self.cars.positions[::-1])
        self.cars.place(0, self.towns[3])
        assert self.cars.get(0).position == self.towns[3]


class Chassis(sc.State):
    heading: float = 0.0
    ahead: float = 0.0


class Fetching(sc.ContinuousActions[Chassis]):
    @sc.action
    def drive(self, me):
        me.heading += me.random.normal(0, 0.5)
        way = math.cos(me.heading), math.sin(me.heading)
        me.ahead += me.ray(way)[0]
        me.move((me.max_move * way[0], me.max_move * way[1]))
        if me.carrying is not None:
            if me.random.chance(0.2):
                me.drop()
        elif (puck := me.neighbors("pucks").where("carrier", "<", 0).nearest()) is not None:
            me.pick_up(puck)
        if me.random.chance(0.02):
            me.remove()


class Robot(sc.Agent[Fetching]):
    def update(self, actions):
        actions.drive()
        actions.sleep(actions.random.choice([0.5, 1, 1.5]))


class Depot(sc.World):
    default_agents = {Robot: 40}

    def setup(self):
        floor = sc.ContinuousSpace((12, 12), obstacles=[sc.Circle((6, 6), 1)])
        self.robots = self.add_population(
            "robots", Fetching, floor, sight=1.5, max_speed=1, radius=0.3, self_timed=True
        )
        self.pucks = self.add_objects("pucks", floor)

    def populate(self):
        super().populate()
        self.pucks.create(30)

    def step(self):
        self.robots.add(Robot, wake=0.5)
        self.robots.remove(self.robots.ids[:1])
        self.robots.wake(self.robots["heading"] > 2, 0.25)


class View(Traveller):
    opinion: float = sc.visible(0.0)


class Talking(sc.LinkActions[View]):
    @sc.action
    def listen(self, me):
        if others := me.out_neighbors():
            me.opinion = (me.opinion + others.mean("opinion")) / 2 + len(me.messages())
            me.link(others.choice(), weight=me.opinion, inward=True)
            me.send("hello")


class Talker(sc.Agent[Talking]):
    def update(self, actions):
        actions.listen()


class Forum(sc.World):
    """No space: links, and a journey whose counters are global."""

    default_agents = {Talker: 40}

    def setup(self):
        self.people = self.add_population("people", Talking)
        self.ties = self.add_links("ties")
        self.journeys = journeys = self.attach("journeys", Journeys(self.people))
        self.desks = [journeys.add_queue(3), journeys.add_queue(2)]
        way = JourneyDescription([*self.desks, door := journeys.add_exit()])
        for desk in self.desks:
            way.set_transition_for_stage(desk, Transition.create_fixed_transition(door))
        start = Transition.create_least_targeted_transition(self.desks)
        self.way = journeys.add_journey(way, start)

    def populate(self):
        super().populate()
        self.people["opinion"] = self.people.random.random()
        self.ties.add(self.people.ids, (self.people.ids * 6 + 1) % 40)
        self.journeys.start(self.people.ids, self.way)

    def step(self):
        self.people.act()
        self.journeys.pop(self.desks[self.steps % 2])
        self.journeys.update()
        (new,) = self.people.add(Talker, opinion=len(self.ties.into(self.people.ids[-1])))
        self.ties.add(new, self.people.ids[:2])
        self.journeys.start(new, self.way)


class Spot(sc.State):
    a: float = sc.visible(0.0)
    n: int = 0
    on: bool = False


class Drifting(sc.ContinuousActions[Spot]):
    pass


class Drifter(sc.Agent[Drifting]):
    def update(self, actions):
        actions.move(actions.random.direction(3))


class Arrays(sc.World):
    """World code that does with its columns whatever NumPy allows."""

    default_agents = {Drifter: 60}

    def setup(self):
        space = sc.ContinuousSpace((6, 5, 4))
        self.spots = self.add_population("spots", Drifting, space, sight=2, max_speed=1)
        self.notes = []

    def step(self):
        spots, note = self.spots, self.notes.append
        self.before, early = spots.positions, spots["a"].copy()
        column = self.before[:, 1]
        spots.act()
        spots["a"] += np.linalg.norm(spots.positions - self.before, axis=1) + early / 3
        spots["n"] = np.argsort(spots["a"])
        spots["n"][::3] += 1
        spots["n"][[1, -1]] = 7, 8
        spots["on"] = spots["a"] > np.median(spots["a"])
        spots["a"][spots["on"]] -= spots["n"][spots["on"]] * 0.1
        spots["a"] = np.where(spots["on"], spots["a"], np.linspace(0, 1, len(spots)))
        np.add.at(spots["a"], [0, 0, 5], 1)
        self.before[3] = 0
        column[spots["on"]] = 2
        nearest, chosen = spots.neighbors().nearest(), spots.neighbors().within(1.5).choice()
        spots["a"] += np.nan_to_num(nearest["a"]) / 2 + chosen.found
        note([spots["a"].sum(), spots["a"].std(), spots["n"].sum(), spots["on"].any()])
        note([spots.max("a", "on"), spots.mean("a"), spots.min("n"), spots.count("on")])
        note([nearest.offset, chosen.id, spots.index(spots.ids[2:4]), np.cumsum(spots["a"])[-1]])
        note(spots.neighbors().where("a", ">", spots["a"]).sum("a", "distance"))
        spots.place(spots["n"] < 3, (0.5, 0.5, 0.5))
        member = spots.get(spots.ids[4])
        member.a = member.position[0]
        spots.remove(spots["n"] == 20)
        try:
            spots["a"] = spots.random.normal(0, np.where(spots.ids == spots.ids[7], -1, 1))
        except sc.InputError:
            note([f"{spots.ids[spots['on']]}", (0.5, 0.5, 0.5) in spots.positions])
        note(spots.random.choice([1, 2], weights=np.column_stack([spots["n"], spots.ids + 1])))
        spots.shuffle_storage(self.steps)
        note(spots.add(Drifter, 2, at=[(1, 1, 1), (5, 4, 3)], a=[1, 2]))


class Rush(sc.CellActions[sc.State]):
    @sc.action
    def rush(self, me):
        me.move_to(5)


class Rusher(sc.Agent[Rush]):
    def update(self, actions):
        actions.rush()


class Rivals(sc.World):
    """Two agents on either side of a border want the cell between them."""

    def setup(self):
        space = sc.Grid((11, 1), capacity=1)
        self.rivals = self.add_population("rivals", Rush, space, perception=1, mobility=1)

    def populate(self):
        self.rivals.add(Rusher, 2, at=[(4, 0), (6, 0)])


class Leaper(sc.Agent[Drifting]):
    def __init__(self):
        self.leaps = 0

    def update(self, actions):
        if actions.id == 0:
            self.leaps += 1
            actions.move((50.5, 0))


class Line(sc.World):
    """The first of a hundred agents in a row jumps half of its length."""

    def setup(self):
        space = sc.ContinuousSpace((100, 1))
        self.row = self.add_population("row", Drifting, space, sight=1, max_speed=60)

    def populate(self):
        self.row.add(Leaper, 100, at=[(x, 0.5) for x in range(100)])


class Corner(sc.World):
    def setup(self):
        space = sc.ContinuousSpace((1000, 1000, 10))
        self.spots = self.add_population("spots", Drifting, space, sight=0.1, max_speed=1)

    def populate(self):
        self.spots.add(Drifter, 600, at=(3, 3, 5))


# Each of these breaks one rule, by the parameter `fault`.

COUNTER, TALLY = itertools.count(), []


class Meddling(sc.ContinuousActions[Spot]):
    @sc.action
    def meddle(self, me):
        match me.world.params.fault:
            case "attribute":
                me.world.total += 1
            case "stream":
                me.a = me.world.random.random()
            case "event":
                me.world.schedule(1, me.world.finish)
            case "find":
                me.find(0)
            case "anyone":
                me.a = me.anyone().id
            case "others":
                me.neighbors_of(me.find(me.id))
            case "sight":
                me.a = 50
                me.neighbors()
            case "array":
                me.a = me.world.kept[0][0]
            case "writes":
                me.world.homes[0] = me.id
            case "random":
                me.a = random.random()
            case "maker":
                me.spawn()
            case "raises" if me.id in (17, 31):
                raise KeyError(f"agent {me.id}")


class Meddler(sc.Agent[Meddling]):
    def update(self, actions):
        actions.meddle()


class Counting(Meddler):
    turns = 0

    def update(self, actions):
        type(self).turns += 1


def tally(id):
    TALLY.append(id)


class Tallying(Meddler):
    def update(self, actions):
        tally(actions.id)


class Sharing(Meddler):
    def __init__(self, notes=TALLY):
        self.notes = notes


class Numbered(Meddler):
    def __init__(self):
        self.is_scout = next(COUNTER) % 10 == 9


class Herding(sc.ContinuousBatchActions[Spot]):
    pass


class Herd(sc.BatchAgent[Herding]):
    def update(self, actions):
        pass


class Faulty(sc.World):
    class Params(sc.Params):
        fault: str

    def setup(self):
        space = sc.ContinuousSpace((100, 100))
        self.spots = self.add_population("spots", (Meddling, Herding), space, sight="a")
        self.total = 0

    def populate(self):
        agents = {
            "class": Counting,
            "global": Tallying,
            "memory": Sharing,
            "maker": Numbered,
            "batch": Herd,
        }
        self.spots.add(agents.get(self.params.fault, Meddler), 40)

    def step(self):
        self.kept, self.homes = [self.spots["a"].copy()], self.spots.positions
        self.spots.act(order="by_id" if self.params.fault == "order" else None)
        if self.params.fault == "process":
            self.total = os.getpid() + random.random()
        if self.params.fault == "object":
            self.total = self.spots.get(0).agent is None


class Vault(sc.State):
    coins: int = sc.visible(1)
    total: int = 0
    most: int = 0
    picked: int = 0
    alike: int = 0


class Banking(sc.ContinuousActions[Vault]):
    pass


class Banker(sc.Agent[Banking]):
    def update(self, actions):
        pass


class Bank(sc.World):
    """Only some ranks have integers that no float holds."""

    default_agents = {Banker: 80}

    def setup(self):
        self.bankers = self.add_population(
            "bankers", Banking, sc.ContinuousSpace((20, 20)), sight=2
        )

    def step(self):
        bankers = self.bankers
        bankers["coins"] = np.where(bankers["x"] < 4, 2**53 + 1, 1) + bankers.ids % 2
        near = bankers.neighbors()
        has_any = near.count() > 0
        bankers["total"] = near.sum("coins")
        bankers["most"] = np.where(has_any, near.max("coins"), 0)
        bankers["picked"] = np.where(has_any, near.nearest()["coins"], 0)
        bankers["alike"] = near.where("coins", "==", bankers["coins"]).count()

    def metrics(self):
        return {"odd": self.bankers.sum("total") % 1000, "mean": self.bankers.mean("coins")}


class Runner(sc.Agent[sc.ContinuousActions]):
    def update(self, actions):
        actions.move((actions.random.random() * actions.max_move, 0))


class Relay(sc.World):
    """Runners change rank between the phases of a step. The last is an event of its own."""

    default_agents = {Runner: 60}

    def setup(self):
        track = sc.ContinuousSpace((8, 2), wrap=True)
        self.runners = self.add_population("runners", sc.ContinuousActions, track, max_speed=3)

    def step(self):
        self.runners.act()
        self.runners.act()
        self.schedule(0, self.finish_step)

    def finish_step(self):
        self.runners.act()


class Citizen(sc.State):
    mood: Literal["calm", "cross", "glad"] = sc.visible("calm")
    goods: int = sc.visible(2)
    money: float = sc.visible(4.0)
    age: int | None = None
    told_by: sc.Ref | None = None
    wins: int = 0


def haggle(me):
    """Most claims are on a few agents, who make claims too, so that ranks need several rounds."""
    near = me.neighbors()
    other = near.choice() if me.random.chance(0.3) else min(near, key=lambda n: n.id, default=None)
    me.wins += me.outcome is True
    how = me.random.integer(0, 20)
    if other is None or how == 0:
        me.take(me.world.pond, money=1.5)
    elif how == 1:
        me.kill(other, goods=1)
    elif how == 2:
        me.add(other, money=0.1)
        me.spawn(mood=other.mood, told_by=other, age=0)
    else:
        me.take(other, goods=how % 3, money=2.2 - how % 5, exclusive=how == 3)


def gossip(me):
    for other in me.neighbors().where("mood", "!=", me.mood):
        if me.random.chance(0.2):
            other.mood, other.told_by = me.mood, me
    me.random_cell().trodden = me.mood == "cross"
    me.move_to(me.random_cell())


class Square(sc.World):
    """Rules, with assignments and contested claims across borders."""

    class Params(sc.Params):
        fault: str = ""

    def setup(self):
        grid = sc.Grid((12, 8), wrap=True, capacity=4)
        self.folk = self.add_population("folk", Citizen, grid, perception=2, mobility=1)
        self.trodden = self.add_field("trodden", grid, bool)
        self.pond = self.add_stock("pond", money=10.0)

    def populate(self):
        self.folk.add(count=210, mood=["calm", "cross", "glad"] * 70, age=[1, None] * 105)

    def step(self):
        self.folk.ask(haggle)
        self.folk.ask(gossip, where=self.folk["mood"] != "calm")
        self.folk["mood"][self.folk["told_by"] == None] = "glad"  # noqa: E711
        self.folk["goods"] += 1
        if self.params.fault:
            self.folk.ask(getattr(self, self.params.fault))

    def race(self, me):
        other = me.neighbors().choice()
        me.add(other, money=-other.money)

    def peers(self, me):
        me.wins = len(me.peers("mood"))

    def reference(self, me):
        me.wins = me.told_by is None

    def tally(self, me):
        self.total = me.id

    def metrics(self):
        cross = self.folk.neighbors().nearest()["mood"] == "cross"
        return {"cross": self.folk.count(cross), "trodden": self.trodden.sum()}
