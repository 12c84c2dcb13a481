"""Streams that meet before a flight take turns, as they do in observed evacuations.

A stream is those who have come off the same flight, or off none. Left to the movement model, the
one with the shorter way over the landing would get two places in three. So a stream that is ahead
of its equal share holds back, for as long as another is waiting.
"""

from collections import Counter
from typing import TYPE_CHECKING

import numpy as np
from numpy.typing import NDArray

from swarmcore_crowd.floors.levels import Floats

if TYPE_CHECKING:
    from swarmcore_crowd.world import Crowd

PERIOD = 0.5  # s between looks at who is waiting
NEAR, FAR = 1.2, 4.0  # m from a flight, between which people hold back
WAITING = 2  # people of a stream within FAR, from which it counts as waiting
POLITE_LEAD, LONGEST_LEAD = 1, 4  # people; from which a stream holds back, and the most that counts


class Merging:
    def __init__(self, crowd: "Crowd") -> None:
        self._crowd = crowd
        self._due, sheet = 0.0, crowd.sheet
        edges = [sheet.edge_of(seam) for seam in sheet.seams]
        #: By seam, a point just off its flight.
        self._arrivals = np.array([edge.middle - 0.1 * edge.outward for edge in edges])
        #: By threshold at which several streams wait: by how many people each is ahead.
        self._leads: dict[int, dict[int, float]] = {}

    def note_entries(self, rows: list[int], thresholds: list[int]) -> None:
        """These people have stepped onto flights."""
        column = self._crowd.people["last_entry"]
        for threshold, stream in zip(thresholds, np.asarray(column[rows]).tolist(), strict=True):
            if stream in (leads := self._leads.get(threshold, {})):
                for each, lead in leads.items():
                    lead += (each == stream) - 1 / len(leads)
                    leads[each] = min(max(lead, -LONGEST_LEAD), LONGEST_LEAD)
        column[rows] = np.add(thresholds, 1)

    def update(self, points: Floats) -> None:
        crowd, people = self._crowd, self._crowd.people
        if crowd.now < self._due:
            return
        self._due = crowd.now + PERIOD - 1e-6
        entries, distances = self._entries_ahead(points)
        streams = people["last_entry"].copy()
        who = np.flatnonzero((entries >= 0) & (people["remaining"].copy() < np.inf))
        keys, which, counts = np.unique(
            entries[who] << 32 | streams[who], return_inverse=True, return_counts=True
        )
        pairs = [divmod(key, 2**32) for key in keys.tolist()]
        waiting = [pair for pair, count in zip(pairs, counts, strict=True) if count >= WAITING]
        old, self._leads, sizes = self._leads, {}, Counter(entry for entry, _ in waiting)
        for entry, stream in waiting:
            if sizes[entry] > 1:
                self._leads.setdefault(entry, {})[stream] = old.get(entry, {}).get(stream, 0)
        is_ahead = [self._leads.get(entry, {}).get(own, 0) >= POLITE_LEAD for entry, own in pairs]
        holds_back = np.zeros(len(points), bool)
        holds_back[who] = np.array(is_ahead, bool)[which] & (distances[who] > NEAR)
        people["holds_back"] = holds_back

    def _entries_ahead(self, points: Floats) -> tuple[NDArray[np.int64], Floats]:
        """The crossing onto a flight that each person is near, or -1; and how far off that is.

        Those who are about to come off a flight count for the next, but as at no distance.
        """
        crowd = self._crowd
        goals, clearances = crowd.people["goal"].copy(), crowd.people["clearance"].copy()
        entries, distances = np.full(len(points), -1), np.zeros(len(points))
        for clearance in np.unique(clearances).tolist():
            routes, alike = crowd.journeys.routes_for(clearance), clearances == clearance
            for goal in np.unique(goals[alike & (goals >= 0)]).tolist():
                if (route := routes[goal]) is not None:
                    who = np.flatnonzero(alike & (goals == goal))
                    ahead, lengths = route.crossings_ahead(points[who])
                    after, more = route.crossings_ahead(self._arrivals)
                    leaves = (ahead >= 0) & (ahead % 2 == 1)
                    is_near = lengths + leaves * more[ahead // 2] < FAR
                    entries[who] = np.where(is_near, np.where(leaves, after[ahead // 2], ahead), -1)
                    distances[who] = lengths * ~leaves
        return entries, distances

    def state(self) -> tuple[float, dict[int, dict[int, float]]]:
        return self._due, {entry: dict(leads) for entry, leads in self._leads.items()}

    def restore(self, state: tuple[float, dict[int, dict[int, float]]]) -> None:
        self._due, self._leads = state[0], {key: dict(leads) for key, leads in state[1].items()}
