"""What the animals can do, and how they decide."""

import swarmcore as sc

SHEEP_MEAL, WOLF_MEAL = 5, 13  # energy
REGROWTH = 10  # steps


class Animal(sc.State):
    energy: float = 0.0


class Grazing(sc.CellActions[Animal]):
    @sc.action
    def graze(self, me: Animal, cell: sc.Cell) -> None:
        """Move to a cell, and claim its grass if that is grown."""
        me.move_to(cell)
        if cell.grass:
            me.take(cell, grass=1, timer=-REGROWTH, gain={"energy": SHEEP_MEAL})


class Hunting(sc.CellActions[Animal]):
    @sc.action
    def hunt(self, me: Animal, cell: sc.Cell) -> None:
        """Move to a cell, and claim one of the sheep in it, if there are any."""
        me.move_to(cell)
        prey = cell.agents("herd").choice()
        if prey is not None:
            me.kill(prey, energy=WOLF_MEAL)


class Sheep(sc.Agent[Grazing]):
    """Grazes a random cell next to its own."""

    def update(self, actions: Grazing) -> None:
        cell = actions.mobility_field().choice()
        if cell is not None:
            actions.graze(cell)


class Wolf(sc.Agent[Hunting]):
    """Hunts in a random cell next to its own."""

    def update(self, actions: Hunting) -> None:
        cell = actions.mobility_field().choice()
        if cell is not None:
            actions.hunt(cell)
