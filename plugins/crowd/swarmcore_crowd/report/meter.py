"""Measures one run for a report, once a second. It only reads, so the run is the unmeasured one."""

import base64
import math
import zlib
from collections import defaultdict
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from swarmcore_crowd.painting.jams import has_way_on, jam_speeds
from swarmcore_crowd.report.layout import Layout
from swarmcore_crowd.world import Crowd

BUSIEST = 10  # s over which the peak flow is taken
FEWEST_FOR_FLOW = 10  # people
MOST_MARKED = 200  # of those who are left inside


class MeasuredCrowd(Crowd):
    """A crowd whose metrics also hold what a report needs, under "report"."""

    transient = (*Crowd.transient, "meter")

    def populate(self) -> None:
        super().populate()
        self.meter = Meter(self)

    def step(self) -> None:
        super().step()
        self.meter.after_step()

    def record_exit(self, id: int, stage: Any) -> None:
        super().record_exit(id, stage)
        self.meter.passages["exit", stage.name, 0].append(self.now)

    def record_passage(self, id: int, kind: str, name: str, is_forward: bool) -> None:
        super().record_passage(id, kind, name, is_forward)
        level = self.sheet.locate(self.people.get(id).position)[0][0] if kind == "door" else 0
        self.meter.passages[kind, name, int(level)].append(self.now)

    def metrics(self) -> dict[str, Any]:
        return {**super().metrics(), "report": self.meter.results()}


class Meter:
    def __init__(self, crowd: Crowd) -> None:
        self._crowd = crowd
        layout = self._layout = Layout(crowd)
        #: The times, by kind and name. A door can be on many storeys, so it has its level too.
        self.passages: dict[tuple[str, str, int], list[float]] = defaultdict(list)
        self._inside: list[int] = []  # at each whole second
        self._most_around = np.zeros(layout.count + 1, np.int64)  # by cell
        self._jam_at = np.zeros(layout.count + 1, np.int64)  # s, by cell
        self._was_at = np.empty((0, 2))  # at the last sample, by id; NaN before the first
        self._jam_of = np.empty(0)  # s, by id
        # By place: the last second at which it had anybody, and anybody who began in it.
        self._last_seen = np.full((2, len(layout.places)), -1)
        self._origins = np.empty(0, np.int64)  # id × the number of places + a place it began in
        self._sampled = 0.0
        self._sample()

    def after_step(self) -> None:
        if self._crowd.now >= len(self._inside) - 1e-9:
            self._sample()

    def _sample(self) -> None:
        crowd, layout, second = self._crowd, self._layout, len(self._inside)
        ids, points = np.asarray(crowd.people.ids), np.asarray(crowd.people.positions)
        self._inside.append(len(ids))
        if len(ids):
            if (more := ids.max() + 1 - len(self._jam_of)) > 0:
                self._was_at = np.concatenate([self._was_at, np.full((more, 2), np.nan)])
                self._jam_of = np.concatenate([self._jam_of, np.zeros(more)])
            levels, cells = layout.locate(points)
            around = np.bincount(layout.around[cells].ravel(), minlength=layout.count + 1)
            np.maximum(self._most_around, around, out=self._most_around)

            is_jammed = self._is_jammed(np.hypot(*(points - self._was_at[ids]).T))
            self._jam_of[ids[is_jammed]] += 1
            self._jam_at[np.unique(layout.near[cells[is_jammed]])] += 1

            who, places = layout.places_of(points, levels, cells)
            keys = ids[who] * len(layout.places) + places
            is_new = np.isnan(self._was_at[ids[who], 0])
            self._origins = np.concatenate([self._origins, keys[is_new]])
            self._last_seen[0, places] = second
            self._last_seen[1, places[np.isin(keys, self._origins)]] = second
            self._was_at[ids] = points
        self._sampled = crowd.now

    def _is_jammed(self, walked: NDArray[np.float64]) -> NDArray[np.bool_]:
        """Those who wanted to walk all the time since the last sample, and got almost nowhere."""
        crowd = self._crowd

        def column(name: str) -> NDArray[Any]:
            return np.asarray(crowd.people[name])

        limit = jam_speeds(crowd.people, crowd.sheet.has_floors)
        is_on_way = (column("goal") >= 0) & has_way_on(crowd.people)
        wants_on = (column("start") <= self._sampled) & (is_on_way | column("is_leaving"))
        return np.asarray(wants_on & (walked < limit * (crowd.now - self._sampled)))

    def results(self) -> dict[str, Any]:
        """In plain values. A time of None is never."""
        crowd, layout = self._crowd, self._layout
        ids, points = np.asarray(crowd.people.ids), np.asarray(crowd.people.positions)
        is_all_out = not len(ids) and not crowd.expects_more()
        has_ended = is_all_out or bool(crowd.stuck)
        who, places = layout.places_of(points, *layout.locate(points))
        count = len(layout.places)

        # A place is clear from the first sample that finds it so for good.
        cleared = np.minimum(self._last_seen + 1.0, crowd.now)
        cleared[0, places] = np.inf
        cleared[1, places[np.isin(ids[who] * count + places, self._origins)]] = np.inf
        if not has_ended:  # somebody might yet have come to any place
            cleared[0] = np.inf
        passages = dict(self.passages)
        passages |= {("line", k, 0): [t for _, t in v] for k, v in crowd.crossings.items() if v}
        jams = self._jam_of[~np.isnan(self._was_at[:, 0])]
        return {
            "time": crowd.last_exit if is_all_out else None,
            "has_ended": has_ended,
            "ended_at": crowd.now,
            "people": len(ids) + crowd.exits.total(),
            "began_in": np.bincount(self._origins % count, minlength=count).tolist(),
            "left_in": np.bincount(places, minlength=count).tolist(),
            "left_at": points[:: len(ids) // MOST_MARKED + 1].round(2).tolist(),
            "cleared": [[t if t < math.inf else None for t in row] for row in cleared.tolist()],
            "passages": [[*key, *flows_of(times)] for key, times in sorted(passages.items())],
            "jam_mean": float(jams.mean()) if len(jams) else 0,
            "jam_longest": float(jams.max(initial=0)),
            "inside": pack(self._inside),
            "service": pack(layout.service_levels(self._most_around)),
            "jam": pack(self._jam_at[:-1]),
        }


def flows_of(times: list[float]) -> tuple[int, float, float, float | None, float]:
    """The count, the first and last time, the flow of the middle 80%, and the peak flow."""
    count, tenth = len(times), len(times) // 10
    span = times[-1 - tenth] - times[tenth]
    mean = (count - 1 - 2 * tenth) / span if count >= FEWEST_FOR_FLOW and span else None
    busiest = np.searchsorted(times, np.add(times, BUSIEST - 1e-6)) - np.arange(count)
    return count, times[0], times[-1], mean, int(busiest.max()) / BUSIEST


def pack(numbers: ArrayLike) -> str:
    """Whole numbers as short text, for a sweep's journal."""
    return base64.b64encode(zlib.compress(np.asarray(numbers, "<i4").tobytes())).decode()


def unpack(text: str) -> NDArray[np.int32]:
    return np.frombuffer(zlib.decompress(base64.b64decode(text)), "<i4")
