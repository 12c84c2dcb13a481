"""The spatial prisoner's dilemma: each player copies the richest around, then plays them all."""

import swarmcore as sc

PAYOFF = {
    "cooperate": {"cooperate": 1.0, "defect": 0.0},
    "defect": {"cooperate": 1.6, "defect": 0.0},
}


class Standing(sc.State):
    cooperates: bool = sc.visible(True)
    score: float = sc.visible(0.0)


def strategy(player) -> str:
    return "cooperate" if player.cooperates else "defect"


class Game(sc.CellActions[Standing]):
    @sc.action
    def score(self, me: Standing) -> float:
        return me.score

    @sc.action
    def imitate(self, me: Standing, other: sc.Neighbor) -> None:
        me.cooperates = other.cooperates

    @sc.action
    def play(self, me: Standing) -> None:
        payoff = PAYOFF[strategy(me)]
        me.score += sum(payoff[strategy(rival)] for rival in me.neighbors())


class Player(sc.Agent[Game]):
    def update(self, actions: Game) -> None:
        richest = max(actions.neighbors(), key=lambda rival: rival.score)
        if richest.score >= actions.score():
            actions.imitate(richest)
        actions.play()


class Dilemma(sc.World):
    class Params(sc.Params):
        size: int = 50

    default_steps = 50

    def setup(self) -> None:
        board = sc.Grid((self.params.size, self.params.size), wrap=True, capacity=1)
        self.players = self.add_population(
            "players", Game, board, perception=sc.Moore(1, own=False), order="in_turn"
        )

    def populate(self) -> None:
        self.players.add(Player, self.params.size**2)
        self.players["cooperates"] = self.players.random.chance(0.5)

    def metrics(self) -> dict[str, float]:
        return {
            "cooperators": self.players.count("cooperates"),
            "score": self.players.mean("score"),
        }
