"""Conway's Game of Life on a torus, with an agent in every cell."""

import swarmcore as sc

BIRTH = {3}
SURVIVAL = {2, 3}


class Square(sc.State):
    on: bool = sc.visible(False)


class Switch(sc.CellActions[Square]):
    @sc.action
    def is_on(self, me: Square) -> bool:
        return me.on

    @sc.action
    def turn(self, me: Square, on: bool) -> None:
        me.on = on


class Automaton(sc.Agent[Switch]):
    def update(self, actions: Switch) -> None:
        crowd = len(actions.neighbors().where("on"))
        actions.turn(crowd in (SURVIVAL if actions.is_on() else BIRTH))


class Life(sc.World):
    class Params(sc.Params):
        size: int = 50
        density: float = sc.Field(0.2, ge=0, le=1, description="The share alive at the start")

    def setup(self) -> None:
        board = sc.Grid((self.params.size, self.params.size), wrap=True, capacity=1)
        self.squares = self.add_population(
            "squares", Switch, board, perception=sc.Moore(1, own=False)
        )

    def populate(self) -> None:
        self.squares.add(Automaton, self.params.size**2)
        self.squares["on"] = self.squares.random.chance(self.params.density)

    def metrics(self) -> dict[str, float]:
        return {"alive": self.squares.count("on")}
