"""A bar of a round length, in the map's own coordinates."""

import math

import swarmcore as sc
from swarmcore.adapters import Bounds

LINES = 34  # of text that would fit along the longer side of the view
SHARE = 0.25  # of the view's width, that the bar may take


def round_length(most: float) -> float:
    """The greatest of 1, 2, 5, 10, 20... or their tenths that is no more than this."""
    power = 10.0 ** math.floor(math.log10(most))
    return max(step * power for step in (0.5, 1, 2, 5) if step * power <= most)


def paint_scale_bar(canvas: sc.Canvas, extent: Bounds) -> None:
    """Beneath the map. In a view that shows only a part of it, on a plate in the corner."""
    (x, y), view = canvas.origin, canvas.bounds
    shown = (view[0] + x, view[1] + y, view[2] + x, view[3] + y) if canvas.has_view else extent
    left, bottom, right, top = shown
    line = max(right - left, top - bottom) / LINES
    length = round_length(max(SHARE * (right - left), 4 * line))
    label = f"{length / 1000:,g} km" if length >= 1000 else f"{length:g} m"
    width, height = length + (1.5 + 0.5 * len(label)) * line, 1.8 * line
    overhang = max(left - extent[0], bottom - extent[1], extent[2] - right, extent[3] - top)
    if overhang < line:
        bottom = min(bottom, extent[1]) - height
        canvas.widen((left, bottom, left + width, top))
    else:
        canvas.polygons(_box(left, bottom, width, height), "floor")
    start, middle = left + 0.5 * line, bottom + height / 2
    for part, color in enumerate(("ink", "floor")):
        half = _box(start + part * length / 2, middle - 0.15 * line, length / 2, 0.3 * line)
        canvas.polygons(half, color, outline="ink")
    canvas.text((start + length + 0.5 * line, middle), label, size=line, align="left")


def _box(x: float, y: float, width: float, height: float) -> list[tuple[float, float]]:
    return [(x, y), (x + width, y), (x + width, y + height), (x, y + height)]
