"""All that an ant can sense and do. Lengths are in strides, times in seconds, angles in radians."""

import math

import swarmcore as sc

SIGHT, REACH, ANTENNA, NEST = 2.0, 0.8, 1.5, 3.0
ANTENNA_ANGLE = 0.6


class Ant(sc.State):
    heading: float = 0.0
    delivered: int = 0
    fresh: bool = True  # it has not laid since its last stride


def bearing(me: Ant, dx: float, dy: float) -> float:
    angle = math.atan2(dy, dx) - me.heading + me.random.normal(0, me.world.params.noise)
    return math.remainder(angle, math.tau)


def nearest_crumb(me: Ant, radius: float) -> sc.Neighbor | None:
    crumb: sc.Neighbor | None = me.neighbors("crumbs", radius).where("carrier", "<", 0).nearest()
    return crumb


class Foraging(sc.Actions[Ant]):
    """It builds on the bare Actions, so there is no `position` and no `neighbors()`."""

    @sc.action
    def walk(self, me: Ant, turn: float) -> bool:
        """Turn left by about this angle, take a stride, and rest. False if it bumped."""
        if not math.isfinite(turn):
            raise sc.IllegalActionError(f"cannot turn by {turn}; give a finite angle")
        me.heading = (me.heading + turn + me.random.normal(0, me.world.params.noise / 3)) % math.tau
        stride = min(me.max_move, 1)
        me.fresh = me.fresh or stride > 0
        me.sleep(me.random.uniform(0.8, 1.2))
        return bool(me.move((stride * math.cos(me.heading), stride * math.sin(me.heading))))

    @sc.action
    def home_bearing(self, me: Ant) -> float:
        """Where the nest's smell seems to come from. Left is positive."""
        (x, y), nest = me.position, me.world.nest
        return bearing(me, nest[0] - x, nest[1] - y)

    @sc.action
    def food_bearing(self, me: Ant) -> float | None:
        """Where the nearest loose crumb in sight seems to be."""
        crumb = nearest_crumb(me, SIGHT)
        return None if crumb is None else bearing(me, crumb.dx, crumb.dy)

    @sc.action
    def smell(self, me: Ant) -> tuple[float, float]:
        """The pheromone at its left and right antennae."""
        (x, y), noise = me.position, me.world.params.noise
        left, right = (
            me.world.pheromone_at(x + ANTENNA * math.cos(angle), y + ANTENNA * math.sin(angle))
            * math.exp(me.random.normal(0, noise))
            for angle in (me.heading + ANTENNA_ANGLE, me.heading - ANTENNA_ANGLE)
        )
        return left, right

    @sc.action
    def lay(self, me: Ant) -> None:
        """Leave pheromone here, once for each stride."""
        if me.fresh:
            me.fresh = False
            me.world.schedule(0, me.world.deposit, *me.position)

    @sc.action
    def carrying(self, me: Ant) -> bool:
        return me.carrying is not None

    @sc.action
    def grab(self, me: Ant) -> None:
        """Try for a crumb within reach."""
        if me.carrying is None and (crumb := nearest_crumb(me, REACH)) is not None:
            me.pick_up(crumb)

    @sc.action
    def deliver(self, me: Ant) -> bool:
        """Hand over its crumb. False if it has none, or is not in the nest."""
        if me.carrying is None or math.dist(me.position, me.world.nest) > NEST:
            return False
        me.kill(me.carrying, delivered=1)
        return True
