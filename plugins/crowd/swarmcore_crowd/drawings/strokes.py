"""Turn the entities on chosen layers into polylines and texts, with blocks expanded.

Each block is flattened once, in its own coordinates. A reference then only moves points, which is
exact for any scale, rotation or mirror.
"""

import math
from collections import Counter
from collections.abc import Collection, Iterator
from typing import Any, NamedTuple

import numpy as np
import shapely
from numpy.typing import NDArray

import swarmcore as sc
from swarmcore_crowd.drawings.document import (
    INHERITING,
    REPAIR,
    SMALLER,
    TEXTS,
    Document,
    reading,
)
from swarmcore_crowd.drawings.text import listed, quoted
from swarmcore_crowd.segments import segments_of

MAX_STROKES = 100_000  # entities on the layers that are read
MAX_TEXTS = 200_000
MAX_POINTS = 2_000_000
MAX_CROSSINGS = 20_000
MAX_CONTACTS = 500_000  # of lines that touch, cross or lie on each other
MAX_COORDINATE = 1e12
FILLED = ("HATCH", "MPOLYGON", "SOLID", "TRACE")
CURVES = ("LINE", "LWPOLYLINE", "POLYLINE", "ARC", "CIRCLE", "ELLIPSE", "SPLINE", "3DFACE")
NOTATION = (*TEXTS, "ATTDEF", "DIMENSION", "LEADER", "MULTILEADER", "POINT", "IMAGE", "WIPEOUT")


class Stroke(NamedTuple):
    layer: str
    rings: list[NDArray[np.float64]]  # one polyline, or the outlines of a filled area; x, y, z
    is_filled: bool = False
    width: float = 0.0  # of a wide polyline, or the height of a text
    text: str | None = None
    block: str = ""  # the name of the innermost block that holds it

    def lines(self, scale: float) -> list[Any]:
        return [shapely.LineString(ring[:, :2] * scale) for ring in self.rings]

    def point(self, scale: float) -> Any:
        return shapely.Point(self.rings[0][0, :2] * scale)

    def filled_area(self, scale: float) -> Any:
        """Outlines within outlines are holes."""
        area = shapely.Polygon()
        for ring in self.rings:
            if len(ring) > 3:
                area ^= polygon_of(ring[:, :2] * scale)
        return area


def polygon_of(points: NDArray[np.float64]) -> Any:
    """The area within an outline, also if that crosses itself."""
    return shapely.make_valid(shapely.Polygon(points), method="structure", keep_collapsed=False)


def check_crossings(lines: list[Any]) -> None:
    """Refuse a tangle, since joining lines takes time and memory for each crossing."""
    pieces: Any = shapely.linestrings(segments_of(np.array(lines, object)))
    tree, crossings, contacts = shapely.STRtree(pieces), 0, 0
    for start in range(0, len(pieces), 64):
        chunk = pieces[start : start + 64]
        # Each is found from both lines. A piece also meets itself and its two neighbours.
        contacts += max(tree.query(chunk, "intersects").shape[1] - 3 * len(chunk), 0)
        crossings += tree.query(chunk, "crosses").shape[1]
        if crossings > 2 * MAX_CROSSINGS or contacts > 2 * MAX_CONTACTS:
            raise sc.InputError(
                f"its lines cross more than {MAX_CROSSINGS:,} times or touch more than "
                f"{MAX_CONTACTS:,} times, the limit; leave out layers with patterns or details"
            )


class StrokeReader:
    """Reads the lines on some layers, and the texts on all that are visible."""

    def __init__(self, document: Document, layers: Collection[str]) -> None:
        self._document, self._layers = document, set(layers)
        self._blocks: dict[tuple[str, str], list[Stroke]] = {}
        self._unread: Counter[str] = Counter()
        self._external: set[str] = set()
        counts = document.counts.items()
        lines = sum(n for (layer, kind), n in counts if layer in layers and kind not in NOTATION)
        if lines > MAX_STROKES:
            raise sc.InputError(
                f"the layers to be read have {lines:,} entities, and the limit is "
                f"{MAX_STROKES:,}; {SMALLER}"
            )
        if (texts := sum(n for (_, kind), n in counts if kind in TEXTS)) > MAX_TEXTS:
            raise sc.InputError(
                f"it has {texts:,} texts, and the limit is {MAX_TEXTS:,}; {SMALLER}"
            )
        with reading(), np.errstate(all="ignore"):
            strokes = self._expand(document.dxf.modelspace(), INHERITING)
        for stroke in strokes:
            self._check(stroke)
        self.strokes = [stroke for stroke in strokes if stroke.text is None]
        self.texts = [each for each in strokes if each.text and np.isfinite(each.rings[0]).all()]

    def warnings(self) -> Iterator[str]:
        if self._unread:
            kinds = listed([quoted(kind) for kind in sorted(self._unread)])
            yield f"Entities of type {kinds} are not read. Explode them into lines."
        if self._external:
            names = listed([quoted(name) for name in sorted(self._external)])
            yield f"The drawing refers to other files, which are not read: {names}. Bind them."

    def _check(self, stroke: Stroke) -> None:
        for ring in stroke.rings if stroke.text is None else ():
            if not (abs(ring[:, :2]).max() <= MAX_COORDINATE and stroke.width <= MAX_COORDINATE):
                raise sc.InputError(
                    f"layer {quoted(self._document.names[stroke.layer])} has a coordinate or width "
                    f"that is not a number within ±{MAX_COORDINATE:g}. {REPAIR}"
                )

    def _expand(self, block: Any, inherited: str) -> list[Stroke]:
        if (block.name, inherited) in self._blocks:
            return self._blocks[block.name, inherited]
        found: list[Stroke] = []
        points = 0
        for entity in block:
            layer = self._layer(entity, inherited)
            for stroke in self._strokes(entity, layer):
                found.append(stroke)
                points += sum(map(len, stroke.rings))
                if points > MAX_POINTS:
                    raise sc.InputError(
                        f"the layers to be read have more than {MAX_POINTS:,} points, the limit; "
                        + SMALLER
                    )
        self._blocks[block.name, inherited] = found
        return found

    def _layer(self, entity: Any, inherited: str) -> str:
        own = self._document.layer_of(entity)
        return inherited if own == INHERITING else own

    def _strokes(self, entity: Any, layer: str) -> Iterator[Stroke]:
        kind = entity.dxftype()
        if entity.dxf.is_supported("invisible") and entity.dxf.invisible:
            return
        if kind == "INSERT":
            if layer in self._layers or layer not in self._document.frozen:
                yield from self._inserted(entity, layer)
        elif kind in TEXTS:
            if layer not in self._document.hidden:
                yield _text(entity, layer)
        elif layer not in self._layers or kind in NOTATION:
            return
        elif kind == "MLINE":
            for part in entity.virtual_entities():
                yield from self._strokes(part, layer)
        elif kind in FILLED or (kind in CURVES and not _is_mesh(entity)):
            if rings := _flatten(entity):
                yield Stroke(layer, rings, kind in FILLED, _width(entity))
        else:
            self._unread[kind] += 1

    def _inserted(self, insert: Any, layer: str) -> Iterator[Stroke]:
        block = insert.block()
        if block is None:
            if layer in self._layers:
                raise sc.InputError(f"its block {quoted(insert.dxf.name)} is missing. {REPAIR}")
            return
        if block.block.is_xref and not len(block):
            self._external.add(block.name)
        for attribute in insert.attribs:
            if not attribute.is_invisible:
                yield from self._strokes(attribute, self._layer(attribute, layer))
        if not (strokes := self._expand(block, layer)):
            return
        for copy in insert.multi_insert() if insert.mcount > 1 else [insert]:
            matrix = np.array(list(copy.matrix44().rows()))
            stretch = math.sqrt(abs(matrix[0, 0] * matrix[1, 1] - matrix[0, 1] * matrix[1, 0]))
            for stroke in strokes:
                yield stroke._replace(
                    rings=[ring @ matrix[:3, :3] + matrix[3, :3] for ring in stroke.rings],
                    width=stroke.width * stretch,
                    block=stroke.block or block.name,
                )


def _is_mesh(entity: Any) -> bool:
    is_polyline = entity.dxftype() == "POLYLINE"
    return bool(is_polyline and (entity.is_polygon_mesh or entity.is_poly_face_mesh))


def _flatten(entity: Any) -> list[NDArray[np.float64]]:
    """Curves get a fixed number of pieces, since the unit is not known yet."""
    from ezdxf import path

    kind = entity.dxftype()
    if kind == "LINE":
        return [np.array([entity.dxf.start.xyz, entity.dxf.end.xyz])]
    paths = path.from_hatch(entity) if kind in ("HATCH", "MPOLYGON") else [path.make_path(entity)]
    pieces = 8 if kind == "SPLINE" else 32  # for each Bézier curve, a quarter circle at most
    parts = [part for each in paths for part in each.sub_paths() if len(part)]
    return [np.array([v.xyz for v in part.flattening(math.inf, pieces)]) for part in parts]


def _width(entity: Any) -> float:
    if entity.dxftype() == "LWPOLYLINE":
        widths = [min(pair) for pair in entity.get_points("se")]
        return float(max(entity.dxf.const_width, *widths, 0))
    if entity.dxftype() == "POLYLINE":
        widths = [min(each.dxf.start_width, each.dxf.end_width) for each in entity.vertices]
        return float(max(entity.dxf.default_start_width, *widths, 0))
    return 0.0


def _text(entity: Any, layer: str) -> Stroke:
    from ezdxf.lldxf.encoding import decode_dxf_unicode, has_dxf_unicode

    if entity.dxftype() == "MTEXT":
        point, height = entity.dxf.insert, entity.dxf.char_height
    else:
        point, height = entity.ocs().to_wcs(entity.get_placement()[1]), entity.dxf.height
    text = entity.plain_text()
    text = decode_dxf_unicode(text) if has_dxf_unicode(text) else text
    return Stroke(layer, [np.array([point.xyz])], width=height, text=text.strip())
