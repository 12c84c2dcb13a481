"""The crowd's doors and labels."""

import numpy as np
import pytest
import shapely

import swarmcore as sc
from swarmcore.canvas import THEMES, Text
from swarmcore.render.layers import LETTERS, rgba
from swarmcore.render.text import Line

ROOM = shapely.box(0, 0, 10, 10).wkt
EXITS = [(0, 4, 0.5, 6), (9.5, 4, 10, 6), (9.5, 8, 10, 10), (8, 9.5, 10, 10), (8, 0, 10, 0.5)]


def painted(exit, name="out", **params):
    stages = {name: {"kind": "exit", "area": shapely.box(*exit).wkt}}
    params |= {"plan": ROOM, "stages": stages, "people": [{"count": 1}]}
    with sc.Simulation("crowd", seed=1, params=params) as sim:
        return sim.paint()


@pytest.mark.parametrize("name", ["emergency_exit_north", "WWMM", "выход"])
@pytest.mark.parametrize("exit", EXITS)
def test_the_name_of_an_exit_is_within_the_view(exit, name):
    canvas = painted(exit, name)
    (text,) = (layer for layer in canvas.layers if isinstance(layer, Text))
    half = np.array([Line(name, 100 * LETTERS).width / 100, 1]) * text.size / 2
    assert (text.point - half >= np.array(canvas.bounds[:2]) - 1e-9).all()
    assert (text.point + half <= np.array(canvas.bounds[2:]) + 1e-9).all()


@pytest.mark.parametrize("theme", THEMES.values(), ids=THEMES)
def test_a_closed_door_has_a_colour_of_its_own(theme):
    doors = {"side": {"area": shapely.box(5, 0, 5.2, 2).wkt, "open": False}}
    legends = painted(EXITS[0], doors=doors, lines={"middle": [(2, 2), (2, 4)]}).legends
    others = [color for legend in legends for color in legend.palette]
    (swatches,) = (legend for legend in legends if "closed door" in legend.names)
    others.remove(door := swatches.palette[swatches.names.index("closed door")])
    gaps = rgba(others, theme)[:, :3].astype(int) - rgba([door], theme)[:, :3]
    assert np.linalg.norm(gaps, axis=1).min() > 80
