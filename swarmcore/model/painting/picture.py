"""One frame of a world, and the range of one agent. Call these between events."""

from swarmcore.canvas import Canvas
from swarmcore.canvas.layers import Markers
from swarmcore.kernel.errors import StateError
from swarmcore.model.context import context_of
from swarmcore.model.painting.columns import Columns
from swarmcore.model.painting.seating import offsets_of, raise_the_fewer
from swarmcore.model.population.core import core_of
from swarmcore.model.world import World


def paint(world: World) -> Canvas:
    canvas = Canvas(cache=context_of(world).canvas_cache)
    canvas.cache.next_frame()
    world.paint(canvas)
    raise_the_fewer(canvas)
    _paint_parts(world, canvas)
    if not canvas.has_view:
        canvas.view()
    return canvas


def _paint_parts(world: World, canvas: Canvas) -> None:
    """Let attached parts, such as journeys, paint just beneath the agents."""
    layers = canvas.layers
    agents = (
        k for k, each in enumerate(layers) if isinstance(each, Markers) and each.ids is not None
    )
    first, end = next(agents, len(layers)), len(layers)
    for part in context_of(world).parts.values():
        if paint_floor := getattr(part, "_paint_floor", None):
            paint_floor(world, canvas)
    layers[first:] = layers[end:] + layers[first:end]


def paint_range(world: World, id: int, canvas: Canvas) -> None:
    """Add what an agent perceives: its circle of sight, or its cells.

    To keep those layers apart from a frame's, give a `Canvas(frame.origin, frame.bounds)`.
    """
    population = next((p for p in world.populations.values() if id in p), None)
    if population is None:
        raise StateError(f"there is no agent {id}: it was removed, or never existed")
    canvas.has_view = True  # so that the origin stays the frame's
    core, origin = core_of(population), canvas.origin
    if (offsets := offsets_of(world, population)) is not None:
        row = (Columns(population)["id"] == id).argmax()
        canvas.origin = origin[0] - float(offsets.x[row]), origin[1] - float(offsets.y[row])
    try:
        core.adapter.paint_range(canvas, population.get(id), core.schema.limits)
    finally:
        canvas.origin = origin
