"""Conway's Game of Life, on a torus. All cells change together, so none needs a next state."""

import swarmcore as sc


class Square(sc.State):
    lives: bool = sc.visible(False)


def live_or_die(me: Square) -> None:
    around = me.neighbors().sum("lives")
    me.lives = around == 3 or (me.lives and around == 2)


class Life(sc.World):
    class Params(sc.Params):
        size: int = sc.Field(50, ge=3)
        density: float = sc.Field(0.2, ge=0, le=1, description="Of live cells at the start")

    def setup(self) -> None:
        grid = sc.Grid((self.params.size, self.params.size), wrap=True, capacity=1)
        self.cells = self.add_population("cells", Square, grid, perception=sc.Moore(1))

    def populate(self) -> None:
        self.cells.add(count=self.params.size**2)
        self.cells["lives"] = self.cells.random.chance(self.params.density)

    def step(self) -> None:
        self.cells.ask(live_or_die)

    def metrics(self) -> dict[str, float]:
        return {"alive": self.cells.sum("lives")}

    def looks(self, population: sc.Population) -> sc.Look:
        return sc.Look(color="lives", shape="square")


if __name__ == "__main__":
    print(sc.run(Life, seed=1)["metrics"])
