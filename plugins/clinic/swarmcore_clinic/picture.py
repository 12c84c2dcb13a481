"""The clinic's picture. Patients are shown on their way, on a bench or with the staff."""

from typing import TYPE_CHECKING

import numpy as np
import shapely

import swarmcore as sc
from swarmcore_clinic.building import EXIT, FRONT, ROOMS, SIZE

if TYPE_CHECKING:
    from swarmcore_clinic.world import Clinic

SEAT = 0.8  # m
ROWS = 5  # rows of seats before each room. Those who find no seat share the last one


def paint(clinic: "Clinic", canvas: sc.Canvas) -> None:
    """It reads columns alone, so that a recording gives the same picture."""
    patients, stage_of = clinic.patients, clinic.journeys.stage
    stages, stays, called, urgency, set_out = (
        np.asarray(patients[name]) for name in ("stage", "stays", "called", "urgency", "set_out")
    )
    points = np.column_stack([patients["x"], patients["y"]])
    for k in np.flatnonzero(~stays):
        way = shapely.LineString(stage_of(int(stages[k])).route.path(points[k]))
        points[k] = way.interpolate((clinic.now - set_out[k]) * clinic.params.speed).coords[0]
    canvas.polygons([EXIT], "good")
    for name, (left, right) in ROOMS.items():
        here = (stages == clinic.stages[name]) & stays
        served, waiting = np.flatnonzero(here & called), np.flatnonzero(here & ~called)
        waiting = waiting[np.lexsort([set_out[waiting], urgency[waiting] * (name != "triage")])]
        staff = max(stage_of(clinic.stages[name]).resource.capacity, len(served))
        posts = np.column_stack([np.linspace(left, right, staff + 2)[1:-1], np.full(staff, 13.4)])
        canvas.markers(posts, size=0.7, color="ink", shape="square")
        canvas.text(((left + right) / 2, SIZE[1] - 1), f"{name}: {len(waiting)} waiting", size=0.8)
        points[served] = posts[: len(served)] - (0, 1)
        width = int((right - left - 1) / SEAT)
        row, seat = np.divmod(np.minimum(np.arange(len(waiting)), ROWS * width - 1), width)
        points[waiting] = np.column_stack([left + (seat + 1) * SEAT, FRONT - (row + 1) * SEAT])
    colors = {"urgent": "bad", "routine": "accent"}
    canvas.markers(points, size=0.6, color=np.array([*colors.values()])[urgency], ids=patients.ids)
    canvas.legend("", colors | {"staff": "ink"})
