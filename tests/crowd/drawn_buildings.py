"""One small building, drawn in the styles of different architects.

Three rooms lie along a corridor. Lengths are in metres, along the middle of each wall.
"""

import itertools
import math

import ezdxf
import numpy as np
import shapely
from ezdxf.math import Matrix44

WALLS = [
    [(0, 0), (12, 0), (12, 7), (0, 7), (0, 0)],
    [(0, 2), (12, 2)],
    [(4, 2), (4, 7)],
    [(8, 2), (8, 7)],
]
# Each door opens to the left of the way from its hinge to its lock.
OUTER_DOORS = [((0, 1.5), (0, 0.5)), ((8, 0), (9.8, 0))]
INNER_DOORS = [((1, 2), (1.9, 2)), ((5.9, 2), (5, 2)), ((10, 2), (10.9, 2))]
WINDOWS = [((1, 7), (3, 7)), ((5, 7), (6, 7)), ((12, 3), (12, 5.5)), ((3, 0), (3.9, 0))]
LABELS = {"Office": (2, 5), "Küche": (6, 5), "Lab": (10, 5), "Corridor": (3, 1)}
SCALES = {
    "m": (6, 1),
    "cm": (5, 100),
    "mm": (4, 1000),
    "in": (1, 1 / 0.0254),
    "ft": (2, 1 / 0.3048),
}


class Building:
    def __init__(self, walls="lines", doors="swing", windows=3, thickness=0.2, **changes):
        self.doc = ezdxf.new()
        self.block = self.doc.blocks.new("Floor with doors")
        self.thickness, self.matrix = thickness, Matrix44()
        self.door_layer, self.window_layer = changes.get("layers", ("DOORS", "WINDOWS"))
        all_doors = changes.get("all_doors", OUTER_DOORS + INNER_DOORS)
        gaps = [*all_doors, *WINDOWS] if changes.get("cut", True) else []
        self.add_walls(walls, changes.get("axes", WALLS), gaps + changes.get("gaps", []))
        for start, end in all_doors:
            self.add_door(doors, np.array(start, float), np.array(end, float))
        for start, end in WINDOWS:
            offsets = np.linspace(-thickness / 2, thickness / 2, windows) if windows > 1 else [0]
            for offset in offsets:
                line = shapely.LineString([start, end]).offset_curve(offset)
                self.line(line.coords, self.window_layer)
        for name, at in LABELS.items():
            self.block.add_text(name, height=0.25, dxfattribs={"insert": at, "layer": "TEXT"})

    def line(self, points, layer, **attributes):
        return self.block.add_lwpolyline(points, dxfattribs={"layer": layer, **attributes})

    def add_walls(self, style, axes, gaps):
        half = self.thickness / 2
        axes = shapely.MultiLineString(axes)
        holes = shapely.MultiLineString(gaps).buffer(half + 0.001, cap_style="flat")
        whole = axes.buffer(half, cap_style="flat", join_style="mitre")
        if style in ("single", "wide"):
            for line in shapely.get_parts(shapely.line_merge(axes - holes)):
                self.line(line.coords, "WALLS", const_width=2 * half * (style == "wide"))
        elif style == "no jambs":
            for line in shapely.get_parts(whole.boundary - holes):
                self.line(line.coords, "WALLS")
        for part in shapely.get_parts(whole - holes):
            rings = [list(ring.coords) for ring in shapely.get_rings(part)]
            if style == "hatch":
                hatch = self.block.add_hatch(dxfattribs={"layer": "WALLS"})
                for ring in rings:
                    hatch.paths.add_polyline_path(ring)
            elif style in ("lines", "sloppy"):
                slips = np.random.default_rng(0)
                for ring in np.array(rings[0]), *map(np.array, rings[1:]):
                    for a, b in itertools.pairwise(ring):
                        slip = slips.uniform(-0.02, 0.02) * (style == "sloppy")
                        b = b + slip * (b - a) / math.dist(a, b)
                        self.block.add_line(a, b, dxfattribs={"layer": "WALLS"})

    def add_door(self, style, hinge, lock):
        width, layer = math.dist(hinge, lock), {"layer": self.door_layer}
        if width > 1.5 and style not in ("line", "box"):
            for jamb, side in (hinge, 1), (lock, -1):
                self.add_leaf(style, jamb, (hinge + lock) / 2, side)
        elif style == "line":
            self.block.add_line(hinge, lock, dxfattribs=layer)
        elif style == "box":
            box = shapely.LineString([hinge, lock]).buffer(self.thickness / 2, cap_style="flat")
            self.line(box.exterior.coords, self.door_layer)
        else:
            self.add_leaf(style, hinge, lock, 1)

    def add_leaf(self, style, hinge, lock, side):
        layer, shut = {"layer": self.door_layer}, complex(*(lock - hinge))
        angle, width = math.degrees(np.angle(shut)), abs(shut)
        turns = [shut * np.exp(1j * side * turn) for turn in np.linspace(0, math.pi / 2, 9)]
        arc = [hinge + np.array([each.real, each.imag]) for each in turns]
        if style == "block":
            if "D1" not in self.doc.blocks:
                leaf = self.doc.blocks.new("D1", base_point=(5, 5))
                leaf.add_arc((5, 5), 1, 0, 90)
                leaf.add_lwpolyline([(5, 5), (5, 6), (5.04, 6), (5.04, 5)], close=True)
            scales = {"xscale": width, "yscale": side * width, "rotation": angle}
            self.block.add_blockref("D1", hinge, dxfattribs=layer | scales)
            return
        if style == "bulge":
            points = [(*hinge, 0), (*arc[-1], -side * math.tan(math.pi / 8)), (*lock, 0)]
            self.block.add_lwpolyline(points, "xyb", dxfattribs=layer)
            return
        if style != "arc only":
            self.block.add_line(hinge, arc[-1], dxfattribs=layer)
        first, last = sorted([angle, angle + 90 * side])
        if style in ("swing", "arc only"):
            self.block.add_arc(hinge, width, first, last, dxfattribs=layer)
        elif style == "mirrored":  # as MIRROR leaves it: seen from below
            below = layer | {"extrusion": (0, 0, -1)}
            self.block.add_arc(
                (-hinge[0], hinge[1]), width, 180 - last, 180 - first, dxfattribs=below
            )
        elif style == "ellipse":
            self.block.add_ellipse(
                hinge, (width, 0), 1, *np.radians([first, last]), dxfattribs=layer
            )
        elif style == "spline":
            self.block.add_spline(arc, dxfattribs=layer)
        elif style == "exploded":
            for a, b in itertools.pairwise(arc):
                self.block.add_line(a, b, dxfattribs=layer)

    def save(self, path, unit="m", at=(0, 0), rotation=0, mirror=False, fmt="asc"):
        self.doc.units, scale = SCALES[unit]
        placing = {"xscale": -scale if mirror else scale, "yscale": scale, "rotation": rotation}
        insert = self.doc.modelspace().add_blockref(
            self.block.name, np.multiply(at, scale), dxfattribs=placing
        )
        self.matrix = insert.matrix44() @ Matrix44.scale(1 / scale)
        self.doc.saveas(path, fmt=fmt)
        return path

    def middle(self, opening):
        """Where an opening is in the saved drawing, in metres."""
        return shapely.Point(self.matrix.transform(np.mean(opening, axis=0)).vec2)
