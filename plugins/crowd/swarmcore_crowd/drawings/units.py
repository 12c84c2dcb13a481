"""Choose the drawing's unit. The header may be wrong, so sizes must be those of a building."""

from collections.abc import Callable

import numpy as np
import shapely

import swarmcore as sc
from swarmcore_crowd.drawings.layers import Roles
from swarmcore_crowd.drawings.strokes import Stroke
from swarmcore_crowd.drawings.swings import find_swings

UNITS = {"m": 1.0, "dm": 0.1, "cm": 0.01, "mm": 0.001, "in": 0.0254, "ft": 0.3048}
HEADER_CODES = {1: "in", 2: "ft", 4: "mm", 5: "cm", 6: "m", 14: "dm"}  # of $INSUNITS
SPELLED = {"metre": "m", "meter": "m", "inch": "in", "inche": "in", "foot": "ft", "feet": "ft"}
SPELLED |= {
    f"{prefix}{metre}": f"{prefix[0]}m"
    for prefix in ("deci", "centi", "milli")
    for metre in ("metre", "meter")
}
# The plausible, in metres:
BUILDING = 2.5, 1000
SITE = 2, 5000
LEAF = 0.55, 1.6  # the radius of a door's swing
SYMBOL = 0.4, 12  # the larger lines of doors and windows
EXIT = 0.3, 60


def unit_named(name: str) -> str:
    key = str(name).lower()
    if (key := SPELLED.get(key.removesuffix("s"), key)) not in UNITS:
        raise sc.InputError(f"the unit is {name!r}; give one of {', '.join(UNITS)}")
    return key


def choose_unit(
    strokes: list[Stroke], roles: Roles, given: str | None, header_code: int
) -> tuple[str, str]:
    """The unit, and where it is from."""
    size, fault = _measure(strokes, roles)
    plausible = [unit for unit, scale in UNITS.items() if not fault(scale)]
    header = HEADER_CODES.get(header_code)
    if given in plausible:
        return given, "as given"
    if given is None:
        if header in plausible:
            return header, "as its header says"
        if roles["walkable"] and "m" in plausible:
            wrong = f"; its header says {header}, which is implausible" if header else ""
            return "m", f"as JuPedSim's drawings are{wrong}"
        if header is None and len(plausible) == 1:
            return plausible[0], "the only plausible unit"
    problem = "its header names no unit"
    if unit := given or header:
        source = "" if given else ", as its header says,"
        problem = f"in {unit}{source} it measures {size(UNITS[unit])}, {fault(UNITS[unit])}"
    if not plausible:
        raise sc.InputError(
            f"{problem}. No unit of {', '.join(UNITS)} is plausible; check the layers, and that "
            "it is drawn at full scale"
        )
    options = " or ".join(f"--unit {unit} ({size(UNITS[unit])})" for unit in plausible)
    raise sc.InputError(f"{problem}. Give the unit that it is drawn in: {options}")


def _measure(
    strokes: list[Stroke], roles: Roles
) -> tuple[Callable[[float], str], Callable[[float], str | None]]:
    """Two functions of a scale: the size in words, and what is implausible about it."""

    def on(layers: set[str]) -> list[shapely.LineString]:
        return [line for each in strokes if each.layer in layers for line in each.lines(1)]

    def lengths(lines: list[shapely.LineString]) -> list[float]:
        found = 2 * shapely.minimum_bounding_radius(np.array(lines, object))
        return [float(length) for length in found if length]

    points = shapely.get_coordinates(on(roles["walls"] or roles["walkable"]))
    if not len(points):
        raise sc.InputError(
            f"it has no lines on the layers of its {'walls' if roles['walls'] else 'floor'}; "
            "check the layers, and that no block with them is on a frozen one"
        )
    width, height = np.ptp(points, axis=0)
    # A stray line far away does not make a building too large.
    bulk = np.ptp(np.percentile(points, [10, 90], axis=0, method="nearest"), axis=0).max()
    least, most = BUILDING if roles["walls"] else SITE
    symbols = on(roles["doors"] or roles["windows"])
    swings = [swing for line in symbols for swing in find_swings(line)]
    leaves = np.array([swing.radius for swing in swings if 1 < swing.sweep < 2])
    symbol_sizes, exit_sizes = lengths(symbols), lengths(on(roles["exits"]))

    def size(scale: float) -> str:
        return (
            " × ".join(f"{float(f'{each * scale:.3g}'):,.12g}" for each in (width, height)) + " m"
        )

    def fault(scale: float) -> str | None:
        if max(width, height) * scale < least:
            return "which is too small"
        if bulk * scale > most:
            return "which is too large"
        if len(leaves):
            if ((LEAF[0] <= leaves * scale) & (leaves * scale <= LEAF[1])).mean() < 0.25:
                return f"with doors {np.median(leaves) * scale:.3g} m wide"
        elif symbol_sizes:
            if not SYMBOL[0] <= (each := np.percentile(symbol_sizes, 90) * scale) <= SYMBOL[1]:
                return f"with doors and windows {each:.3g} m wide"
        elif exit_sizes and not EXIT[0] <= (each := np.median(exit_sizes) * scale) <= EXIT[1]:
            return f"with exits {each:.3g} m across"
        return None

    return size, fault
