"""Dewdney's Wa-Tor: sharks and fish on a torus, one to a cell, rise and fall in cycles."""

import swarmcore as sc


class Swimmer(sc.State):
    age: int = 0  # steps since its birth, or since it last bred
    hunger: int = 0  # steps since a shark's last meal


def swim(me: Swimmer) -> None:
    move_and_breed(me, me.random_cell(empty=True), me.world.params.fish_breed)


def hunt(me: Swimmer) -> None:
    params, prey = me.world.params, me.neighbors("fish").choice()
    me.hunger += 1
    if prey is not None:
        me.kill(prey)
        me.hunger = 0
        move_and_breed(me, prey.location, params.sharks_breed)
    elif me.hunger >= params.starve:
        me.remove()
    else:
        move_and_breed(me, me.random_cell(empty=True), params.sharks_breed)


def move_and_breed(me: Swimmer, cell: sc.Cell | None, ripe: int) -> None:
    me.age += 1
    if cell is not None:
        me.move_to(cell)
        if me.age >= ripe:
            me.age = 0
            me.spawn()  # the young gets the cell that its parent has left


class WaTor(sc.World):
    class Params(sc.Params):
        size: int = 40
        fish: int = 400
        sharks: int = 40
        fish_breed: int = sc.Field(3, gt=0, description="The steps between a fish's young")
        sharks_breed: int = sc.Field(10, gt=0, description="The steps between a shark's young")
        starve: int = sc.Field(3, gt=0, description="The steps without food that kill a shark")

    def setup(self) -> None:
        sea = sc.Grid((self.params.size, self.params.size), wrap=True, capacity=1)
        near = sc.VonNeumann(1)
        self.fish = self.add_population("fish", Swimmer, sea, mobility=near)
        self.sharks = self.add_population("sharks", Swimmer, sea, perception=near, mobility=near)

    def populate(self) -> None:
        self.fish.add(count=self.params.fish)
        self.fish["age"] = self.fish.random.integer(0, self.params.fish_breed)
        self.sharks.add(count=self.params.sharks)
        self.sharks["age"] = self.sharks.random.integer(0, self.params.sharks_breed)

    def step(self) -> None:
        self.fish.ask(swim, order="in_turn")
        self.sharks.ask(hunt, order="in_turn")

    def metrics(self) -> dict[str, float]:
        return {"fish": len(self.fish), "sharks": len(self.sharks)}


if __name__ == "__main__":
    print(sc.run(WaTor, seed=1)["metrics"])
