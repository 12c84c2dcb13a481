"""The clinic's picture. Patients are shown on their way, on a bench or with the staff."""

from typing import TYPE_CHECKING

import numpy as np
import shapely

import swarmcore as sc
from swarmcore_clinic.building import EXIT, FRONT, ROOMS, SIZE

if TYPE_CHECKING:
    from swarmcore_clinic.world import Clinic

SEAT = 0.8  # m
ROWS = 5  # of seats. Those who find none share the last


def paint(clinic: "Clinic", canvas: sc.Canvas) -> None:
    canvas.polygons([EXIT], "good")
    places: dict[int, tuple[float, ...]] = {}
    for name, (left, right) in ROOMS.items():
        stage, middle = clinic.journeys.stage(clinic.stages[name]), (left + right) / 2
        waiting, serving = stage.waiting(), stage.serving()
        posts = np.linspace(left, right, max(stage.resource.capacity, len(serving)) + 2)[1:-1]
        canvas.markers([(x, 13.4) for x in posts], size=0.7, color="ink", shape="square")
        canvas.text((middle, SIZE[1] - 1), f"{name}: {len(waiting)} waiting", size=0.8)
        places |= {id: (x, 12.4) for id, x in zip(serving, posts, strict=False)}
        width = int((right - left - 1) / SEAT)
        for k, id in enumerate(waiting):
            row, seat = divmod(min(k, ROWS * width - 1), width)
            places[id] = (left + (seat + 1) * SEAT, FRONT - (row + 1) * SEAT)
    for patient in clinic.patients:
        if patient.id not in places:
            way = shapely.LineString(
                clinic.journeys.stage(patient.stage).route.path(patient.position)
            )
            walked = (clinic.now - patient.set_out) * clinic.params.speed
            places[patient.id] = way.interpolate(walked).coords[0]
    ids = clinic.patients.ids
    points = np.reshape([places[id] for id in ids.tolist()], (-1, 2))
    colors = {"urgent": "bad", "routine": "accent"}
    urgency = np.asarray(clinic.patients["urgency"])
    canvas.markers(points, size=0.6, color=np.array(list(colors.values()))[urgency], ids=ids)
    canvas.legend("", colors | {"staff": "ink"})
