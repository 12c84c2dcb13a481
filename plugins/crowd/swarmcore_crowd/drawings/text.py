"""Words for messages and files. What a drawing says is never trusted to be harmless."""

from collections.abc import Sequence
from typing import Any

MAX_NAME = 120  # characters


def plain(text: object) -> str:
    """One line, without the control characters that a terminal would obey."""
    return "".join(c if c.isprintable() else ascii(c)[1:-1] for c in str(text))


def quoted(name: str) -> str:
    return repr(name if len(name) <= MAX_NAME else name[:MAX_NAME] + "…")


def place(shape: Any) -> str:
    """The middle of a shapely geometry, or else a point within it."""
    point = shape.centroid
    if shape.area and not shape.contains(point):
        point = shape.representative_point()
    return f"({round(point.x, 2) + 0:.12g}, {round(point.y, 2) + 0:.12g})"


def corners(area: Any) -> str:
    points = area.simplify(0.01).exterior.coords[:-1]
    return listed([f"({round(x, 3) + 0:.12g}, {round(y, 3) + 0:.12g})" for x, y in points])


def listed(items: Sequence[str], most: int = 8) -> str:
    more = f" and {len(items) - most:,} more" if len(items) > most else ""
    return ", ".join(items[:most]) + more


def counted(count: int, noun: str) -> str:
    plural = "entities" if noun == "entity" else f"{noun}s"
    return f"{count:,} {noun if count == 1 else plural}"
