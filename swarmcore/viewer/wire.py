"""A frame in bytes: the length of a JSON header, the header, and the arrays that it points to."""

import itertools
import json
import math
import struct
from collections.abc import Container, Mapping
from typing import Any

import numpy as np

from swarmcore.canvas import Canvas, Image, Layer, Lines, Markers, Polygons, Text

ALIGN = 8  # a typed array starts at a multiple of its item's size
_keys = itertools.count()


class KeyedCanvas:
    """A canvas whose layers have keys. One that was in the picture `before` keeps its key."""

    def __init__(self, canvas: Canvas, before: "KeyedCanvas | None" = None) -> None:
        self.canvas = canvas
        known = {id(layer): key for key, layer in before.layers} if before else {}
        self.layers: list[tuple[int, Layer]] = [
            (known[id(layer)] if id(layer) in known else next(_keys), layer)
            for layer in canvas.layers
        ]

    @property
    def keys(self) -> set[int]:
        return {key for key, _ in self.layers}

    def described(self, held: Container[int] = ()) -> dict[str, Any]:
        """The frame's header. Layers whose keys the page has `held` are not sent again."""
        return {
            "bounds": self.canvas.bounds,
            "border": self.canvas.border,
            "legends": [vars(legend) for legend in self.canvas.legends],
            "layers": [
                {"key": key} | ({} if key in held else _described(layer))
                for key, layer in self.layers
            ],
        }


def _described(layer: Layer) -> dict[str, Any]:
    if isinstance(layer, Text):
        return {"type": "text", **vars(layer)}
    index = layer.colors.index
    colors = {"palette": layer.colors.palette, "index": index}
    match layer:
        case Markers():
            heading = None if layer.shape in ("disc", "ring") else layer.heading
            shape = {"shape": layer.shape, "size": _floats(layer.size), "heading": _floats(heading)}
            return {"type": "markers", "points": _floats(layer.points), **shape, **colors}
        case Lines():
            ends = _floats(layer.segments)
            return {"type": "lines", "points": ends, "width": layer.width, **colors}
        case Polygons():
            return {"type": "polygons", "points": _floats(layer.triangles), **colors}
        case Image():
            if index is None:
                index = colors["index"] = np.zeros((1, 1), np.uint8)
            place = {"bounds": layer.bounds, "cells": index.shape[::-1]}
            return {"type": "image", "smooth": layer.smooth, **place, **colors}


def _floats(value: Any) -> Any:
    return np.asarray(value, np.float32) if isinstance(value, np.ndarray) and value.ndim else value


def pack(frame: Mapping[str, Any]) -> bytes:
    """Arrays, of uint8, float32 or float64, become {"$": [type, offset, length]}."""
    chunks: list[Any] = []
    offset = 0

    def plain(value: Any) -> Any:
        nonlocal offset
        if isinstance(value, np.ndarray) and value.ndim:
            place = {"$": [value.dtype.name, offset, value.size]}
            padding = bytes(-value.nbytes % ALIGN)
            chunks.extend([np.ascontiguousarray(value).reshape(-1).data, padding])
            offset += value.nbytes + len(padding)
            return place
        if isinstance(value, np.generic | np.ndarray):
            value = value.item()
        if isinstance(value, dict):
            return {key: plain(item) for key, item in value.items()}
        if isinstance(value, list | tuple):
            return [plain(item) for item in value]
        return None if isinstance(value, float) and not math.isfinite(value) else value

    header = json.dumps(plain(dict(frame)), default=str).encode()
    header += b" " * (-(len(header) + 4) % ALIGN)
    return b"".join([struct.pack("<I", len(header)), header, *chunks])
