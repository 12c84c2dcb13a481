"""Two ways to look for food. Both bring it home in the same way."""

import math

import swarmcore as sc
from swarmcore_ants.senses import Foraging


class Scout(sc.Agent[Foraging]):
    """Searches at random, and ignores trails."""

    def __init__(self) -> None:
        self.bumped = False

    def update(self, actions: Foraging) -> None:
        turn = self.go_home(actions) if actions.carrying() else self.forage(actions)
        if self.bumped:
            turn += actions.random.uniform(-2, 2)
        self.bumped = not actions.walk(turn)

    def go_home(self, actions: Foraging) -> float:
        if actions.deliver():
            return math.pi
        actions.lay()
        return actions.home_bearing()

    def forage(self, actions: Foraging) -> float:
        food = actions.food_bearing()
        if food is None:
            return self.search(actions)
        actions.grab()
        return food

    def search(self, actions: Foraging) -> float:
        return actions.random.normal(0, 0.3)


class Follower(Scout):
    """Follows any trail that it meets, away from the nest."""

    FAINTEST = 0.1

    def search(self, actions: Foraging) -> float:
        left, right = actions.smell()
        if left + right < self.FAINTEST:
            return super().search(actions)
        outward = math.remainder(actions.home_bearing() + math.pi, math.tau)
        return 0.5 * outward + 0.6 * (left - right) / (left + right)
