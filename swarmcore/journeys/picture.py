"""The default picture of stages: tints on the floor, without names."""

from collections import defaultdict
from typing import Any

from swarmcore.canvas import Canvas
from swarmcore.journeys.navigation import Navigation
from swarmcore.journeys.queues import Line
from swarmcore.journeys.services import Service
from swarmcore.journeys.stages import Exit, Stage, Waypoint

# Translucent, so that they suit both themes and do not pass for agents.
TINTS = {
    "waypoint": "#8a8f9840",
    "waiting set": "#3d9be055",
    "queue": "#e6a02066",
    "service": "#b06ad866",
    "exit": "#3fae6a77",
}


def paint_stages(canvas: Canvas, navigation: Navigation, stages: list[Stage]) -> None:
    places: dict[str, list[Any]] = defaultdict(list)
    for stage in stages:
        places[stage.kind] += _places_of(stage)
    shown = {kind: tint for kind, tint in TINTS.items() if places[kind]}
    for kind, tint in shown.items():
        navigation.paint(canvas, places[kind], kind == Exit.kind, tint)
    if shown:
        canvas.legend("stages", shown)


def _places_of(stage: Stage) -> list[Any]:
    if isinstance(stage, Exit):
        return [stage.area]
    if isinstance(stage, Line):
        return list(stage._slots)
    if isinstance(stage, Waypoint) and stage.point is not None:
        return [stage._origin, *(stage._places if isinstance(stage, Service) else ())]
    return []
