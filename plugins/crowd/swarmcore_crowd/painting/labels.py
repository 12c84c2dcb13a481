"""Where the names of stages go."""

import itertools
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np
import shapely

import swarmcore as sc

if TYPE_CHECKING:
    from swarmcore_crowd.scenario.params import CrowdParams

Box = tuple[float, float, float, float]  # left, bottom, right, top
MAX_LABELS = 30  # if there are more stages with names, none is labelled
NARROW = "abcdefghijklnopqrstuvxyz0123456789 _-.,"  # characters of the usual width
SLOT_RADIUS = 0.3  # m


class Label(NamedTuple):
    text: str
    box: Box

    @classmethod
    def at(cls, text: str, left: float, bottom: float, size: float) -> "Label":
        return cls(text, (left, bottom, left + size * width_of(text), bottom + size))

    @property
    def middle(self) -> tuple[float, float]:
        return (self.box[0] + self.box[2]) / 2, (self.box[1] + self.box[3]) / 2

    @property
    def size(self) -> float:
        return self.box[3] - self.box[1]


def width_of(text: str) -> float:
    """In heights of its line. The font is not known here, so it is that of a wide one."""
    return sum(0.52 if character in NARROW else 0.85 for character in text)


def around(boxes: Any) -> Box:
    boxes = np.asarray(boxes, float)
    (left, bottom), (right, top) = boxes[:, :2].min(0).tolist(), boxes[:, 2:].max(0).tolist()
    return left, bottom, right, top


def stage_labels(
    params: "CrowdParams", size: float, walkable: Any, taken: list[Box]
) -> list[Label]:
    """Each on the side of its stage where it covers the fewest words, and then the least floor."""
    boxes = {}
    for name, stage in params.stages.items():
        if stage.kind == "exit":
            boxes[name] = sc.read_plan(stage.area).bounds
        elif stage.kind == "queue" or stage.kind == "waiting_set":
            boxes[name] = shapely.Point(stage.slots[0]).buffer(SLOT_RADIUS).bounds
    if len(boxes) > MAX_LABELS:
        return []
    labels, words = [], [shapely.box(*box) for box in taken]

    def covered(label: Label) -> tuple[float, float]:
        box = shapely.box(*label.box)
        of_words = shapely.area(shapely.intersection(box, words)).sum() if words else 0
        return round(of_words / box.area, 2), round((box & walkable).area / box.area, 1)

    for name, box in boxes.items():
        labels.append(min(_beside(name or " ", box, size), key=covered))
        words.append(shapely.box(*labels[-1].box))
    return labels


def _beside(text: str, box: Box, size: float) -> list[Label]:
    """Those come first that widen the picture least."""
    (west, south, east, north), width, gap = box, size * width_of(text), 0.2 * size
    x, y = (west + east - width) / 2, (south + north - size) / 2
    ends = [(x, north + gap), (x, south - gap - size)]
    sides = list(itertools.product((east + gap, west - gap - width), (y, south, north - size)))
    corners = sides + ends if east - west > north - south + 1e-9 else ends + sides
    return [Label.at(text, left, bottom, size) for left, bottom in corners]
