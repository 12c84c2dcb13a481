"""Reynolds's boids: birds flock by closing up, keeping clear and flying as their neighbours do."""

import math

import swarmcore as sc


class Bird(sc.State):
    vx: float = sc.visible(0.0)
    vy: float = sc.visible(0.0)
    company: int = 0  # how many it saw at its last turn


def fly(me: Bird) -> None:
    params, near = me.world.params, me.neighbors()
    me.company = len(near)
    if near:
        dx, dy, vx, vy = near.sum("dx", "dy", "vx", "vy")
        close_x, close_y = near.within(params.too_close).sum("dx", "dy")
        me.vx += (params.cohere * dx - params.separate * close_x + params.align * vx) / len(near)
        me.vy += (params.cohere * dy - params.separate * close_y + params.align * vy) / len(near)
    length = math.hypot(me.vx, me.vy)
    me.vx, me.vy = me.vx / length, me.vy / length
    me.move((me.vx * params.speed, me.vy * params.speed))


class Boids(sc.World):
    class Params(sc.Params):
        birds: int = sc.Field(100, gt=0)
        size: float = 100
        speed: float = 1
        sight: float = 10
        too_close: float = sc.Field(2, description="Birds steer away from those this near")
        cohere: float = 0.03
        separate: float = 0.015
        align: float = 0.05

    def setup(self) -> None:
        params = self.params
        sky = sc.ContinuousSpace((params.size, params.size), wrap=True)
        self.birds = self.add_population(
            "birds", Bird, sky, sight=params.sight, max_speed=params.speed, order="in_turn"
        )

    def populate(self) -> None:
        self.birds.add(count=self.params.birds)
        self.birds["vx"] = self.birds.random.uniform(-1, 1)
        self.birds["vy"] = self.birds.random.uniform(-1, 1)

    def step(self) -> None:
        self.birds.ask(fly)

    def metrics(self) -> dict[str, float]:
        polarization = math.hypot(self.birds.mean("vx"), self.birds.mean("vy"))
        return {"company": self.birds.mean("company"), "polarization": polarization}

    def looks(self, population: sc.Population) -> sc.Look:
        return sc.Look(color="heading", heading=("vx", "vy"), shape="arrow")


if __name__ == "__main__":
    print(sc.run(Boids, seed=1)["metrics"])
