"""People's colours: grey before they start, red in a jam, and otherwise by their speed."""

import contextlib

import numpy as np
from numpy.typing import NDArray

import swarmcore as sc
from swarmcore_crowd.painting.jams import is_jammed, speeds

JAMMED = "#dc3545"
TOP_SPEED = 1.5  # m/s, at the end of the scale
SHADES = 64  # the first is kept for the jammed
STOPS = (238, 168, 36), (185, 184, 74), (47, 169, 171), (47, 120, 220)  # from amber to blue


def _colormap() -> tuple[str, ...]:
    at, known = np.linspace(0, 1, SHADES - 1), np.linspace(0, 1, len(STOPS))
    shades = np.transpose([np.interp(at, known, channel) for channel in np.transpose(STOPS)])
    return JAMMED, *("#" + shade.tobytes().hex() for shade in shades.round().astype(np.uint8))


COLORMAP = _colormap()


def look_of(population: sc.Population, now: float) -> sc.Look:
    def shades(people: sc.Columns) -> NDArray[np.float64]:
        values = np.maximum(speeds(people), TOP_SPEED / (SHADES - 2))
        with contextlib.suppress(sc.StateError):  # a recording may lack these columns
            values[people["start"] > now] = np.nan  # which is painted `faint`
            values[is_jammed(population, now)] = 0
        return values

    return sc.Look(
        color=shades,
        size=lambda people: 2 * people["radius"],
        shape="disc",
        range=(0, TOP_SPEED),
        colormap=COLORMAP,
    )


def paint_legend(canvas: sc.Canvas) -> None:
    canvas.legend("people", {"not started": "faint", "jammed": JAMMED})
    canvas.legend("speed, m/s", range=(0, TOP_SPEED), colormap=COLORMAP[1:])
