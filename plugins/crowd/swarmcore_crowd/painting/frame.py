"""Hands what changes during a run to the panels, which paint it.

A recording keeps each attribute whose name occurs in code that the world's painting methods lead
to, and checks it in every frame. So this file reads only what changes. The rest is in `Panels`,
which `setup()` makes, and which no name here leads to.
"""

from typing import TYPE_CHECKING, NoReturn

import numpy as np
from numpy.typing import NDArray

import swarmcore as sc
from swarmcore_crowd.painting import people_look

if TYPE_CHECKING:
    from swarmcore_crowd.painting.panels import Panels
    from swarmcore_crowd.world import Crowd


def panels_of(crowd: "Crowd") -> "Panels":
    def refuse() -> NoReturn:
        raise sc.StateError("the crowd has not been set up; call super().setup()")

    return crowd.once("panels", refuse)


def _points_of(population: sc.Population) -> NDArray[np.float64]:
    columns = sc.Columns(population)
    return np.column_stack([columns["x"], columns["y"]])


def offsets(crowd: "Crowd", population: sc.Population) -> NDArray[np.float64] | None:
    panels = panels_of(crowd)
    if panels.is_building and population.space is crowd.people.space:
        return panels.offsets_at(_points_of(population))
    return None


def paint_building(crowd: "Crowd", canvas: sc.Canvas) -> None:
    panels, space = panels_of(crowd), crowd.people.space
    if (jams := crowd.jams.final_map) is None:
        panels.paint_density(canvas, space, _points_of(crowd.people))
    else:
        panels.paint_jams(canvas, space, jams)
    panels.paint_fixtures(canvas, space, crowd.building.doors, crowd.building.zones)


def paint_foreground(crowd: "Crowd", canvas: sc.Canvas, has_usual_look: bool) -> None:
    """Words go on top, so that nobody hides them."""
    has_ended = crowd.jams.final_map is not None
    panels_of(crowd).paint_words(canvas, crowd.people.space, _points_of(crowd.people), has_ended)
    if has_usual_look and (len(crowd.people) or not has_ended):
        people_look.paint_legend(canvas)
