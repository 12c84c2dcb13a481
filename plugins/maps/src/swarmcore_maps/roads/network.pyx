"""The fixed structure of a road network. See network.pxd."""

cimport cython
from libc.math cimport hypot

import hashlib

import numpy as np

import swarmcore as sc

cdef int MOST_EDGES = 200_000_000


cdef tuple grouped(keys, count):
    """Where each key's group begins, and the items in order of their keys."""
    first = np.concatenate([[0], np.cumsum(np.bincount(keys, minlength=count))])
    return first.astype(np.int32), np.argsort(keys, kind="stable").astype(np.int32)


cdef object vertices_of(const double[:, ::1] points, const int64_t[::1] offsets,
                        const double[::1] lengths):
    """Rows that are Vertex structs. A road's stated length is spread evenly over its shape."""
    cdef double[:, ::1] rows = np.zeros((len(points), 5))
    cdef Vertex* vertices = <Vertex*>&rows[0, 0]
    cdef Py_ssize_t road, k, last
    cdef double span, total
    for k in range(len(points)):
        vertices[k].x, vertices[k].y = points[k, 0], points[k, 1]
    for road in range(len(lengths)):
        last = offsets[road + 1] - 1
        for k in range(offsets[road], last):
            vertices[k].dx = vertices[k + 1].x - vertices[k].x
            vertices[k].dy = vertices[k + 1].y - vertices[k].y
            vertices[k + 1].along = vertices[k].along + hypot(vertices[k].dx, vertices[k].dy)
        total = vertices[last].along
        for k in range(offsets[road], last):
            vertices[k].along *= lengths[road] / total if total > 0 else 0
        vertices[last].along = lengths[road]
        for k in range(offsets[road], last):
            span = vertices[k + 1].along - vertices[k].along
            vertices[k].dx = vertices[k].dx / span if span > 0 else 0
            vertices[k].dy = vertices[k].dy / span if span > 0 else 0
        vertices[last].dx, vertices[last].dy = vertices[last - 1].dx, vertices[last - 1].dy
    return rows.base


def check(road_map):
    """A map that was put together by hand must not send a search outside its arrays."""
    m, roads, edges = road_map, len(road_map.lengths), len(road_map.road)
    if not 0 < edges <= MOST_EDGES:
        raise sc.InputError(f"the map has {edges:,} edges; give 1 to {MOST_EDGES:,}")
    is_sound = (
        m.ends.shape == (roads, 2) and m.offsets.shape == (roads + 1,)
        and m.nodes.shape[1:] == m.points.shape[1:] == (2,)
        and m.offsets[0] == 0 and m.offsets[roads] == len(m.points)
        and (np.diff(m.offsets) >= 2).all()
        and 0 <= m.ends.min() and m.ends.max() < len(m.nodes)
        and 0 <= m.road.min() and m.road.max() < roads
        and all([len(each) == edges for each in (m.is_reversed, m.speed, *m.columns.values())])
        and np.bincount(2 * m.road + m.is_reversed).max() == 1
        and np.bincount(m.road, minlength=roads).min() > 0
        and (m.lengths > 0).all() and np.isfinite(m.lengths).all() and np.isfinite(m.points).all()
    )
    if not is_sound:
        raise sc.InputError(f"the arrays of {m!r} do not fit together; make it with read_roads()")


@cython.final
cdef class Network:
    def __init__(self, road_map, main_nodes):
        """`main_nodes` is a mask of the largest part in which every node reaches every other."""
        road, columns = road_map.road, road_map.edge_columns()
        self.node_count, self.edge_count = len(road_map.nodes), len(road)
        start, end, twin = [columns[name].astype(np.int32) for name in ("start", "end", "twin")]
        length = columns["length"].astype(float)
        self.start, self.end, self.twin, self.length = start, end, twin, length
        self.fingerprint = hashlib.sha256(
            b"".join([start.tobytes(), end.tobytes(), length.round(3).tobytes()])
        ).hexdigest()[:16]

        first_exit, exits = grouped(start, self.node_count)
        first_entry, entries = grouped(end, self.node_count)
        self.first_exit, self.exits, self.exit_ends = first_exit, exits, end[exits]
        self.first_entry, self.entries, self.entry_starts = first_entry, entries, start[entries]
        self.most_exits = np.diff(first_exit).max()

        main = np.flatnonzero(main_nodes)
        angles = np.arange(<int>LANDMARKS) / LANDMARKS * 2 * np.pi
        x, y = road_map.nodes[main].T
        outermost = [np.argmax(x * np.cos(angle) + y * np.sin(angle)) for angle in angles]
        self.landmarks = main[outermost].astype(np.int32)

        points = np.ascontiguousarray(road_map.points, float)
        offsets = np.ascontiguousarray(road_map.offsets, np.int64)
        self.vertices = vertices_of(points, offsets, np.ascontiguousarray(road_map.lengths, float))
        self.shapes = np.column_stack([offsets[road], np.diff(offsets)[road], road_map.is_reversed])
        self.bounds = (*points.min(axis=0).tolist(), *points.max(axis=0).tolist())

    cdef void locate(self, Spot spot, double* out) noexcept nogil:
        cdef const Shape* shape = <const Shape*>&self.shapes[0, 0] + spot.edge
        cdef const Vertex* vertex = <const Vertex*>&self.vertices[0, 0] + shape.first
        cdef double sign = 1 - 2 * shape.is_reversed, length = self.length[spot.edge]
        cdef double along = shape.is_reversed * length + sign * min(spot.along, length)
        cdef int64_t k, half, passed = 0, count = shape.count
        while count > 4:  # without a branch that the processor would have to guess
            half = count >> 1
            vertex, count = vertex + half * (vertex[half].along <= along), count - half
        for k in range(1, count):  # these tests need not wait for each other
            passed += vertex[k].along <= along
        vertex += passed
        out[0] = vertex.x + (along - vertex.along) * vertex.dx
        out[1] = vertex.y + (along - vertex.along) * vertex.dy
        out[2], out[3] = sign * vertex.dx, sign * vertex.dy

    cdef bint holds(self, Spot spot) noexcept nogil:
        return 0 <= spot.edge < self.edge_count and 0 <= spot.along <= self.length[spot.edge]

    def located(self, const int64_t[:] edges not None, const double[:] alongs not None):
        """A row for each place: its x and y, and the vector of its direction."""
        cdef Py_ssize_t k
        if len(edges) != len(alongs):
            raise sc.InputError(f"{len(edges)} edges have {len(alongs)} distances; give as many")
        found = np.empty((len(edges), 4))
        cdef double[:, ::1] out = found
        for k in range(len(edges)):
            if not self.holds(Spot(edges[k], alongs[k])):
                raise self.no_place(edges[k], alongs[k])
            self.locate(Spot(edges[k], alongs[k]), &out[k, 0])
        return found

    def no_place(self, edge, along):
        """The error for a place that the network does not have."""
        if not 0 <= edge < self.edge_count:
            return sc.InputError(f"there is no edge {edge}; give 0 to {self.edge_count - 1:,}")
        return sc.InputError(
            f"{along} m is not on edge {edge}; give 0 to its length, {self.length[<int64_t>edge]}"
        )
