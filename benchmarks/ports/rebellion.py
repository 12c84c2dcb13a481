"""Epstein's civil violence: citizens rebel when their grievance outweighs their fear of arrest."""

import math
from enum import IntEnum

import swarmcore as sc


class Stance(IntEnum):
    QUIET = 0
    ACTIVE = 1
    JAILED = 2


class Record(sc.State):
    stance: int = sc.visible(Stance.QUIET)
    sentence: int = 0


class Streets(sc.CellActions[Record]):
    @sc.action
    def legitimacy(self, me: Record) -> float:
        return me.world.params.legitimacy

    @sc.action
    def serve_time(self, me: Record) -> bool:
        """Whether this turn is spent in jail."""
        if me.sentence == 0:
            return False
        me.sentence -= 1
        return True

    @sc.action
    def declare(self, me: Record, stance: Stance) -> None:
        me.stance = stance

    @sc.action
    def arrest(self, me: Record, rebel: sc.Neighbor) -> None:
        term = me.random.integer(0, me.world.params.longest_term + 1)
        me.add(rebel, stance=Stance.JAILED - Stance.ACTIVE, sentence=term)
        me.world.log("arrests", cop=me.id, rebel=rebel.id, term=term)


def wander(actions: Streets) -> None:
    spot = actions.mobility_field().empty().choice()
    if spot is not None:
        actions.move_to(spot)


class Cop(sc.Agent[Streets]):
    def update(self, actions: Streets) -> None:
        rebels = [other for other in actions.neighbors() if other.stance == Stance.ACTIVE]
        if rebels:
            actions.arrest(actions.random.choice(rebels))
        wander(actions)


class Citizen(sc.Agent[Streets]):
    THRESHOLD = 0.1
    DETERRENCE = 2.3  # one cop to one rebel makes an arrest 90% likely

    def __init__(self) -> None:
        self.hardship = None  # both are drawn in the first turn
        self.caution = None

    def update(self, actions: Streets) -> None:
        if self.hardship is None:
            self.hardship, self.caution = actions.random.random(), actions.random.random()
        if actions.serve_time():
            return
        grievance = self.hardship * (1 - actions.legitimacy())
        rebels = grievance - self.caution * self.chance_of_arrest(actions) > self.THRESHOLD
        actions.declare(Stance.ACTIVE if rebels else Stance.QUIET)
        wander(actions)

    def chance_of_arrest(self, actions: Streets) -> float:
        cops = len(actions.neighbors(Cop))
        rebels = 1 + len(actions.neighbors().where("stance", "==", Stance.ACTIVE))
        return 1 - math.exp(-self.DETERRENCE * round(cops / rebels))


class Rebellion(sc.World):
    class Params(sc.Params):
        size: int = 40
        citizens: float = sc.Field(0.7, description="For each cell")
        cops: float = sc.Field(0.074, description="For each cell")
        vision: int = 7
        legitimacy: float = 0.8
        longest_term: int = 1000

    default_steps = 50

    def setup(self) -> None:
        city = sc.Grid((self.params.size, self.params.size), wrap=True, capacity=1)
        view = sc.VonNeumann(self.params.vision, own=False)
        # One population, so that cops and citizens take their turns in one shuffle.
        self.people = self.add_population(
            "people", Streets, city, perception=view, mobility=view, order="in_turn"
        )

    def populate(self) -> None:
        params = self.params
        kinds = [Citizen, Cop, None]
        weights = [params.citizens, params.cops, 1 - params.citizens - params.cops]
        drawn = [self.random.choice(kinds, weights) for _ in range(params.size**2)]
        for kind in (Citizen, Cop):
            self.people.add(kind, drawn.count(kind))

    def metrics(self) -> dict[str, float]:
        stances = self.people["stance"][self.people.is_kind(Citizen)]
        return {stance.name.lower(): int((stances == stance).sum()) for stance in Stance}
