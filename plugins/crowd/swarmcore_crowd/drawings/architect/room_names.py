"""Name rooms by the texts within them."""

import re
from typing import Any

import numpy as np
import shapely

from swarmcore_crowd.drawings.result import Room
from swarmcore_crowd.drawings.strokes import Stroke
from swarmcore_crowd.drawings.text import plain

LONGEST = 40  # characters; a longer text is a note
ROOM_WORDS = re.compile(r"room|raum|area|space|name")  # in the names of layers
WORD = re.compile(r"[^\W\d_]\.?[^\W\d_]")
MEASURE = re.compile(r"[\d.,\s]+(m2|m²|qm|sq\.? ?(m|ft)\.?|sf)", re.IGNORECASE)


class Labels:
    def __init__(self, texts: list[Stroke], scale: float) -> None:
        self._texts = [text for text in texts if _first_line(text)]
        self._points = np.array([text.point(scale) for text in self._texts], object)
        self._tree, self._scale = shapely.STRtree(self._points), scale

    def of(self, area: Any) -> str:
        """The largest words in an area, with those of the same size just above and below."""
        inside = self._tree.query(area, "contains").tolist()
        if not inside:
            return ""
        middle = area.centroid

        def rank(k: int) -> tuple[bool, bool, bool, float, float]:
            text = self._texts[k]
            is_word, is_meant = WORD.search(_first_line(text)), ROOM_WORDS.search(text.layer)
            height = round(text.width * self._scale, 3)
            is_short = len(_first_line(text).split()) <= 3
            return (
                bool(is_word),
                bool(is_meant),
                is_short,
                height,
                -self._points[k].distance(middle),
            )

        best = max(inside, key=rank)
        reach = 3 * self._texts[best].width * self._scale
        stack = [
            k
            for k in inside
            if rank(k)[:-1] == rank(best)[:-1]
            and self._points[k].distance(self._points[best]) <= reach
        ]
        stack.sort(key=lambda k: -self._points[k].y)
        return " ".join(dict.fromkeys(_first_line(self._texts[k]) for k in stack[:3]))

    def name(self, areas: list[Any]) -> list[Room]:
        rooms: dict[str, Room] = {}
        for area in areas:
            label, number = self.of(area), 1
            name = label or "room 1"
            while name in rooms:
                number += 1
                name = f"{label or 'room'} {number}"
            rooms[name] = Room(name, area)
        return list(rooms.values())


def _first_line(text: Stroke) -> str:
    line = " ".join((text.text or "").partition("\n")[0].split())
    is_name = len(line) <= LONGEST and not MEASURE.fullmatch(line)
    return plain(line) if is_name else ""
