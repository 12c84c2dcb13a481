"""The crowd's painting methods. They hand what changes during a run to the panels, which paint it.

A recording keeps each attribute whose name occurs in code that these methods lead to, and checks
it in every frame. So this file reads only what changes. The rest is in `Panels`, which the crowd's
`setup()` makes, and which no name here leads to.
"""

from typing import TYPE_CHECKING, Any, NoReturn

import numpy as np
from numpy.typing import ArrayLike, NDArray

import swarmcore as sc
from swarmcore_crowd.painting import people_look

if TYPE_CHECKING:
    from swarmcore_crowd.building import Building
    from swarmcore_crowd.painting.jams import Jams
    from swarmcore_crowd.painting.panels import Panels


class PaintedCrowd(sc.World):
    records_end = True  # that frame has the map of jams
    people: sc.Population
    building: "Building"
    jams: "Jams"

    def _panels(self) -> "Panels":
        def refuse() -> NoReturn:
            raise sc.StateError("the crowd has not been set up; call super().setup()")

        return self.once("panels", refuse)

    def finish(self) -> None:
        self.jams.keep_map()
        super().finish()

    def extent(self) -> tuple[float, float, float, float]:
        """The bounds of all the scenario's plans and the present one, so the view stays still."""
        return self._panels().extent(self.people.space)

    def paint(self, canvas: sc.Canvas) -> None:
        """Words go on top, so that nobody hides them."""
        super().paint(canvas)
        people, has_ended = self.people, self.jams.final_map is not None
        self._panels().paint_words(canvas, people.space, _points_of(people), has_ended)
        if type(self).looks is PaintedCrowd.looks and (len(people) or not has_ended):
            people_look.paint_legend(canvas)

    def paint_background(self, canvas: sc.Canvas) -> None:
        self._panels().paint_background(canvas, self.people.space)

    def paint_space(self, canvas: sc.Canvas, space: Any) -> None:
        if space is not self.people.space:
            super().paint_space(canvas, space)
            return
        panels = self._panels()
        if (jams := self.jams.final_map) is None:
            panels.paint_density(canvas, space, _points_of(self.people))
        else:
            panels.paint_jams(canvas, space, jams)
        panels.paint_fixtures(canvas, space, self.building.doors, self.building.zones)

    def paint_offsets(self, population: sc.Population) -> ArrayLike | None:
        panels = self._panels()
        if panels.is_building and population.space is self.people.space:
            return panels.offsets_at(_points_of(population))
        return None

    def looks(self, population: sc.Population) -> sc.Look:
        return people_look.look_of(population, self.now)


def _points_of(population: sc.Population) -> NDArray[np.float64]:
    columns = sc.Columns(population)
    return np.column_stack([columns["x"], columns["y"]])
