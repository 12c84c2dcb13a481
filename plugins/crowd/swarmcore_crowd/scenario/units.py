"""Notice a plan that is not in metres.

Its size alone says little: a room in centimetres is as large as a festival. Its exits tell them
apart, since a real one is a few metres deep however large the site is.
"""

from collections.abc import Iterable
from typing import Any

import swarmcore as sc

MAX_AREA = 50e6  # m² of floor; a room of 10 × 5 m in millimetres
MIN_EXTENT = 300  # m; a smaller plan is taken to be in metres
DOOR = 60  # the narrowest, in centimetres
PLAIN_DEPTH, ODD_DEPTH = 40, 10  # m; exits so deep are refused, and announced


def check_units(plan: Any, exits: Iterable[str]) -> str | None:
    """Refuse a plan that is plainly not in metres. Returns a warning for one that may not be."""
    import shapely

    left, bottom, right, top = plan.bounds
    width, height = right - left, top - bottom
    if max(width, height) < MIN_EXTENT:
        return None
    areas = [sc.read_plan(text) for text in exits]
    narrowest = 2 * min(map(shapely.minimum_bounding_radius, areas), default=0)

    def are_deeper_than(depth: float) -> bool:
        return all(a.buffer(-0.499 * depth).area for a in areas)

    is_vast = plan.area >= MAX_AREA
    if not is_vast and not (narrowest >= DOOR and are_deeper_than(ODD_DEPTH)):
        return None
    in_mm = max(width, height) >= 10 * MIN_EXTENT and not DOOR <= narrowest < 8 * DOOR
    unit, factor = ("millimetres", 1000) if in_mm else ("centimetres", 100)
    size = f"plan measures {width:,.0f} × {height:,.0f} m"
    remedy = (
        f"divide all coordinates by {factor}, for {width / factor:.3g} × {height / factor:.3g} m"
    )
    if is_vast:
        raise sc.InputError(
            f"the {size}, more than the {MAX_AREA / 1e6:g} km² of floor that a crowd may have, so "
            f"it seems to be in {unit}. Units are metres; {remedy}"
        )
    if narrowest > 1.25 * DOOR and are_deeper_than(PLAIN_DEPTH):
        raise sc.InputError(
            f"the {size} and its smallest exit {narrowest:,.0f} m across, so it seems to be in "
            f"{unit}. Units are metres; {remedy}. If it is in metres, draw an exit less than "
            f"{PLAIN_DEPTH} m deep"
        )
    return f"The {size}, and its exits are very large. If it is in {unit}, {remedy}."
