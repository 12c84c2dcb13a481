"""Reading regions."""

from typing import Any

import numpy as np

import swarmcore as sc
from swarmcore_maps.files.features import Shapes, counted, simple_parts, with_gaps_false
from swarmcore_maps.files.parameters import RegionFile, check_flags, opened
from swarmcore_maps.files.systems import LOCAL, projection_for
from swarmcore_maps.layers import RegionMap


def read_regions(
    source: Any,
    *,
    crs: Any = None,
    to: Any = None,
    layer: str | None = None,
    swap_axes: bool = False,
) -> RegionMap:
    """The polygons of a file, a GeoDataFrame or a list, in their order.

    `crs` is the source's system, if it has none or a wrong one, and `to` the system wanted.
    """
    import shapely

    options = {"crs": crs, "swap_axes": swap_axes}
    content, origin, options = opened(source, RegionFile, options, layer=layer)
    check_flags(options, "swap_axes")
    ready = content if isinstance(content, RegionMap) and not options["swap_axes"] else None
    if ready is not None and options["crs"] is None and to in (None, ready.crs):
        return ready
    points = shapely.get_coordinates(content.shapes)
    points = points[:, ::-1] if options["swap_axes"] else points
    own = content.crs or (LOCAL if isinstance(content, RegionMap) else None)
    projection = projection_for(points, own, options["crs"], to, origin)
    if ready is not None and not projection.changes(ready.crs):
        return ready
    shapes = shapely.set_coordinates(content.shapes.copy(), projection.apply(points))
    notes = [*content.notes, *projection.notes]
    invalid = np.flatnonzero(~shapely.is_valid(shapes))
    shapes[invalid] = _repaired(shapes[invalid])
    rows = np.flatnonzero(shapely.area(shapes) > 0)
    if not len(rows):
        raise sc.InputError(f"no polygon of {origin.name} has an area; give some that have")
    if len(repaired := np.intersect1d(invalid, rows)):
        first = np.searchsorted(rows, repaired[0])
        notes.append(f"repaired {counted(len(repaired), 'invalid polygon')}, first region {first}")
    if flat := len(shapes) - len(rows):
        notes.append(f"left out {counted(flat, 'polygon')} without an area")
    columns, remarks = with_gaps_false(content.columns)
    columns = {name: values[rows] for name, values in columns.items()}
    notes += remarks
    return RegionMap(shapes[rows], columns, projection.wkt, tuple(dict.fromkeys(notes)))


def _repaired(shapes: Shapes) -> Shapes:
    import shapely

    # By structure, the overlap of two parts stays inside, where by linework it would be a hole.
    valid: Shapes = shapely.make_valid(shapes, method="structure", keep_collapsed=False)
    for row in np.flatnonzero(
        shapely.get_type_id(valid) == shapely.GeometryType.GEOMETRYCOLLECTION
    ):
        valid[row] = shapely.union_all(simple_parts(valid[row]))
    return valid
