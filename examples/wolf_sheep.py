"""Wolves, sheep and grass, after Wilensky. As in Mesa's version, animals look before they step."""

import numpy as np

import swarmcore as sc


class Animal(sc.State):
    energy: float = 0.0


def graze(me: Animal) -> None:
    params = me.world.params
    safe = [cell for cell in me.mobility_field() if not cell.agents("wolves")]
    grassy = [cell for cell in safe if cell.regrowth == 0]
    if safe:
        me.move_to(me.random.choice(grassy or safe))
    if me.location.regrowth == 0:
        me.location.regrowth = params.regrowth
        me.energy += params.sheep_meal
    age(me, params.sheep_births)


def hunt(me: Animal) -> None:
    params, around = me.world.params, me.mobility_field()
    me.move_to((around.filter(lambda cell: cell.agents("sheep")) or around).choice())
    if (prey := me.location.agents("sheep").choice()) is not None:
        me.kill(prey)
        me.energy += params.wolf_meal
    age(me, params.wolf_births)


def age(me: Animal, births: float) -> None:
    me.energy -= 1
    if me.energy < 0:
        me.remove()
    elif me.random.chance(births):
        me.energy /= 2
        me.spawn(energy=me.energy)


class WolfSheep(sc.World):
    class Params(sc.Params):
        size: int = sc.Field(50, gt=1)
        sheep: int = 100
        wolves: int = 50
        sheep_meal: float = sc.Field(4, description="The energy in a cell's grass")
        wolf_meal: float = sc.Field(20, description="The energy in a sheep")
        sheep_births: float = sc.Field(0.04, description="The chance of a lamb in a step")
        wolf_births: float = sc.Field(0.05, description="The chance of a cub in a step")
        regrowth: int = sc.Field(30, gt=0, description="The steps that grass takes to grow back")

    def setup(self) -> None:
        grid = sc.Grid((self.params.size, self.params.size), wrap=True)
        view, ring = sc.VonNeumann(1), sc.VonNeumann(1, own=False)
        self.sheep = self.add_population("sheep", Animal, grid, perception=view, mobility=ring)
        self.wolves = self.add_population("wolves", Animal, grid, perception=view, mobility=ring)
        self.regrowth = self.add_field("regrowth", grid, dtype=int)  # steps until there is grass

    def populate(self) -> None:
        self.sheep.add(count=self.params.sheep)
        self.sheep["energy"] = self.sheep.random.uniform(0, 2 * self.params.sheep_meal)
        self.wolves.add(count=self.params.wolves)
        self.wolves["energy"] = self.wolves.random.uniform(0, 2 * self.params.wolf_meal)
        bare = self.regrowth.random.chance(0.5)
        self.regrowth.values = bare * self.regrowth.random.integer(0, self.params.regrowth)

    def step(self) -> None:
        self.sheep.ask(graze, order="in_turn")
        self.wolves.ask(hunt, order="in_turn")
        self.regrowth.values = np.maximum(self.regrowth.values - 1, 0)

    def metrics(self) -> dict[str, float]:
        grass = int(np.sum(self.regrowth.values == 0))
        return {"sheep": len(self.sheep), "wolves": len(self.wolves), "grass": grass}


if __name__ == "__main__":
    print(sc.run(WolfSheep, seed=1)["metrics"])
