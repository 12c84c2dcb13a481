"""Nowak and May's spatial prisoner's dilemma: cooperators survive by forming clusters.

In each round a player meets its eight neighbours and itself, and then copies the best of the nine.
"""

import swarmcore as sc


class Player(sc.State):
    cooperates: bool = sc.visible(True)
    score: float = sc.visible(0.0)


def play(me: Player) -> None:
    partners = me.neighbors().sum("cooperates")  # a game against a defector pays nothing
    me.score = partners + 1 if me.cooperates else partners * me.world.params.temptation


def imitate(me: Player) -> None:
    best = max(me.neighbors(), key=lambda other: other.score)
    if best.score > me.score:
        me.cooperates = best.cooperates


class PrisonersDilemma(sc.World):
    class Params(sc.Params):
        size: int = sc.Field(50, ge=3)
        temptation: float = sc.Field(1.85, description="For cheating, where cooperation pays 1")
        cooperators: float = sc.Field(0.9, ge=0, le=1, description="Their share at the start")

    def setup(self) -> None:
        grid = sc.Grid((self.params.size, self.params.size), wrap=True, capacity=1)
        self.players = self.add_population("players", Player, grid, perception=sc.Moore(1))

    def populate(self) -> None:
        self.players.add(count=self.params.size**2)
        self.players["cooperates"] = self.players.random.chance(self.params.cooperators)

    def step(self) -> None:
        self.players.ask(play)
        self.players.ask(imitate)

    def metrics(self) -> dict[str, float]:
        return {"cooperators": self.players.mean("cooperates")}

    def looks(self, population: sc.Population) -> sc.Look:
        return sc.Look(color="cooperates", shape="square")


if __name__ == "__main__":
    print(sc.run(PrisonersDilemma, seed=1)["metrics"])
