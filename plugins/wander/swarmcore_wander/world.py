"""The ground, and what can be done on it."""

import numpy as np

import swarmcore as sc

MAX_SPEED = 1.0  # m/s
RANGE = 5.0  # m, of sight and of messages
MOST_JOINED = 200  # agents, in the picture


class Wanderer(sc.State):
    walked: float = 0.0  # m


class WanderActions(sc.ContinuousActions[Wanderer]):
    """Nothing beyond the core's own: move(), neighbors(), nearest_wall(), send(), messages()."""


class Wander(sc.World):
    """Agents walk at up to 1 m/s among obstacles, and can message those within 5 m."""

    class Params(sc.Params):
        plan: sc.Plan | None = sc.Field(
            None, description="Walkable area, as a WKT file or text; without one, a courtyard"
        )
        size: float = sc.Field(40, gt=0, description="Side of the courtyard, m")
        dt: float = sc.Field(1, gt=0, description="Length of a step, s")

    params: Params
    default_agents = {"loner": 20, "curler": 20}
    time_meaning = ("s", "")
    metric_meanings = {
        "walked": ("m", "Mean distance walked so far"),
        "neighbors": ("agents", "Mean number in an agent's sight"),
    }

    def setup(self) -> None:
        self.dt = self.params.dt
        self.wanderers = self.add_population(
            "wanderers",
            WanderActions,
            self.once("space", self.make_space),
            sight=RANGE,
            message_range=RANGE,
            max_speed=MAX_SPEED,
        )

    def make_space(self) -> sc.ContinuousSpace:
        if self.params.plan is not None:
            return sc.ContinuousSpace.from_plan(self.params.plan)
        size = self.params.size
        pond = sc.Circle((0.3 * size, 0.65 * size), 0.12 * size)
        tree = sc.Circle((0.75 * size, 0.8 * size), 0.05 * size)
        hedge = size * np.array([(0.45, 0.2), (0.8, 0.2), (0.8, 0.5), (0.75, 0.5), (0.75, 0.25)])
        return sc.ContinuousSpace((size, size), obstacles=[pond, tree, hedge.tolist()])

    def step(self) -> None:
        before = self.wanderers.positions
        self.wanderers.act()
        self.wanderers["walked"] += np.linalg.norm(self.wanderers.positions - before, axis=1)

    def metrics(self) -> dict[str, float]:
        return {
            "walked": self.wanderers.mean("walked"),
            "neighbors": self.wanderers.mean(self.wanderers.neighbors().count()),
        }

    def paint_population(self, canvas: sc.Canvas, population: sc.Population) -> None:
        """Under the agents, a line joins each two that are near enough to talk."""
        if 0 < len(population) <= MOST_JOINED:
            points = population.positions
            canvas.lines(points[sc.SpatialHash.from_points(points).pairs(RANGE)], "faint")
            canvas.legend("", {"in range": "faint"})
        super().paint_population(canvas, population)
