"""The part of the picture that a space takes up, for spaces that are sets of nodes."""

import math
from dataclasses import dataclass
from typing import Any

import numpy as np

from swarmcore.canvas import Bounds
from swarmcore.canvas.geometry import Axes
from swarmcore.model.painting.graph_layout import Places
from swarmcore.model.space_adapter import SpaceAdapter

RANGE_TINT = "#4a8cf040"  # of what an agent perceives


@dataclass(frozen=True)
class Panel:
    bounds: Bounds
    unit: float  # the usual distance between nodes
    nodes: Axes

    @property
    def agent_size(self) -> float:
        left, bottom, right, top = self.bounds
        return min(0.55 * self.unit, max(right - left, top - bottom) / 12)


def project(*axes: Any) -> Axes:
    """In 3-D, z is up and y recedes to the right."""
    if len(axes) == 2:
        return Axes(*axes)
    x, y, z = axes
    return Axes(x + 0.42 * y, z + 0.3 * y)


def projected_box(low: Any, size: Any) -> Bounds:
    left, bottom, right, top = map(float, (*project(*low), *project(*np.add(low, size))))
    return left, bottom, right, top


def box_edges(low: Any, size: Any) -> Any:
    """The twelve edges of a box in 3-D, as segments of the picture."""
    unit = np.array(list(np.ndindex(2, 2, 2)))
    points = np.column_stack(project(*(unit * size + low).T))
    return points[[(a, a | bit) for a in range(8) for bit in (1, 2, 4) if not a & bit]]


def union(boxes: list[Bounds]) -> Bounds:
    left, bottom, right, top = zip(*boxes, strict=True)
    return min(left), min(bottom), max(right), max(top)


def around(nodes: Axes, unit: float | None = None) -> Panel:
    x, y = nodes if len(nodes.x) else np.zeros((2, 1))
    width, height = float(np.ptp(x)), float(np.ptp(y))
    unit = unit or max(math.sqrt(width * height / len(x)), max(width, height) / len(x)) or 1.0
    left, bottom = float(x.min()) - unit, float(y.min()) - unit
    return Panel((left, bottom, left + width + 2 * unit, bottom + height + 2 * unit), unit, nodes)


def beside_others(adapter: SpaceAdapter[Any], places: Places) -> Panel:
    """For nodes without coordinates: to the right of the spaces that have some, or come earlier."""
    adapters = sorted(
        adapter.context.adapters, key=lambda each: (each.space is None, not each.has_coordinates)
    )
    earlier = adapters[: adapters.index(adapter)] if adapter in adapters else []
    panel = around(Axes(places.real, places.imag))
    if not earlier:
        return panel
    (_, bottom, right, top), box = union([each.bounds() for each in earlier]), panel.bounds
    scale = (top - bottom) / max(box[3] - box[1], (box[2] - box[0]) / 2)
    corner = complex(right + 0.05 * (top - bottom), bottom)
    places = (places - complex(*box[:2])) * scale + corner
    return around(Axes(places.real, places.imag), panel.unit * scale)
