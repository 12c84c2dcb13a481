"""Hegselmann and Krause's bounded confidence, on a small-world network.

All at once, people move to the mean of their own opinion and those of the friends who are near it.
"""

import swarmcore as sc


class Belief(sc.State):
    opinion: float = sc.visible(0.5)
    trusted: int = 0  # how many friends it last listened to


class Debate(sc.LinkActions[Belief]):
    @sc.action
    def is_credible(self, me: Belief, opinion: float) -> bool:
        return abs(opinion - me.opinion) <= me.world.params.confidence

    @sc.action
    def weigh(self, me: Belief, opinions: list[float]) -> None:
        me.trusted = len(opinions)
        me.opinion = (me.opinion + sum(opinions)) / (1 + len(opinions))


class Listener(sc.Agent[Debate]):
    def update(self, actions: Debate) -> None:
        heard = [friend.opinion for friend in actions.out_neighbors()]
        actions.weigh([opinion for opinion in heard if actions.is_credible(opinion)])


class Opinions(sc.World):
    class Params(sc.Params):
        people: int = 2000
        friends: int = 10
        rewiring: float = 0.1
        confidence: float = sc.Field(0.2, description="The widest difference that is listened to")

    default_steps = 50

    def setup(self) -> None:
        self.people = self.add_population("people", Debate)
        self.friendships = self.add_links("friendships")

    def populate(self) -> None:
        params = self.params
        ids = self.people.add(Listener, params.people)
        self.people["opinion"] = self.people.random.uniform(0, 1)
        graph = sc.Graph.small_world(
            params.people, params.friends, params.rewiring, self.random.stream("friendships")
        )
        self.friendships.add(*ids[graph.edges.T])

    def metrics(self) -> dict[str, float]:
        return {
            "spread": float(self.people["opinion"].copy().std()),
            "trusted": self.people.mean("trusted"),
        }
