"""The default picture of stages: tints on the floor, without names."""

from typing import Any

from swarmcore.canvas import Canvas
from swarmcore.journeys.navigation import Navigation
from swarmcore.journeys.stages import Exit

# Translucent, so that they suit both themes and do not pass for agents.
TINTS = {
    "waypoint": "#8a8f9840",
    "waiting set": "#3d9be055",
    "queue": "#e6a02066",
    "service": "#b06ad866",
    "exit": "#3fae6a77",
}


def paint_stages(canvas: Canvas, navigation: Navigation, placed: list[tuple[str, Any]]) -> None:
    """`placed` has the kind and the targets of each stage."""
    legend = {}
    for kind, tint in TINTS.items():
        if targets := [each for own, places in placed if own == kind for each in places]:
            navigation.paint(canvas, targets, kind == Exit.kind, tint)
            legend[kind] = tint
    if legend:
        canvas.legend("stages", legend)
