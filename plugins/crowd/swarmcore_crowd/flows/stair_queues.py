"""How people queue for a flight: streams take turns, and two-way traffic keeps right.

A stream is those who have come off the same flight, or off none. Left to the movement model, the
one with the shorter way over a landing would get two places in three, where about half is observed.
So a stream that is ahead of its share holds back, for as long as another is waiting.
"""

from collections import Counter
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray

from swarmcore_crowd.floors.levels import Floats
from swarmcore_crowd.flows.single_lanes import TWO_LANES, SingleLanes

if TYPE_CHECKING:
    from swarmcore_crowd.world import Crowd

PERIOD = 0.5  # s between looks at who is waiting
NEAR, FAR = 1.2, 4.0  # m from a flight, between which people hold back
HOLDING_BACK = 0.05  # the pace at which they do
WAITING = 2  # people of a stream within FAR, from which it counts as waiting
QUEUE_HEAD = 1.5  # people, for each metre of its width, who go up to a two-way stair at once
KEEPING_RIGHT = 3.0  # s for which people do so after the last has come the other way
POLITE_LEAD, LONGEST_LEAD = 1, 4  # people; from which a stream holds back, and the most that counts


class StairQueues:
    def __init__(self, crowd: "Crowd") -> None:
        self._crowd = crowd
        self._due, sheet = 0.0, crowd.sheet
        edges = [sheet.edge_of(seam) for seam in sheet.seams]
        #: By seam, a point just off its flight.
        self._arrivals = np.array([edge.middle - 0.1 * edge.outward for edge in edges])
        #: By threshold at which several streams wait: by how many people each is ahead.
        self._leads: dict[int, dict[int, float]] = {}
        #: By crossing: the first of its stair's between the same two floors, and if it leads down.
        numbers = np.arange(2 * len(sheet.seams))
        is_upper = np.repeat([not seam.stairs and seam.is_bottom for seam in sheet.seams[::2]], 4)
        self._stairs, self._is_down = numbers // 4 * 4 - 4 * is_upper, (numbers + 1) // 2 % 2
        flights = [sheet.levels[seam.flight].flight for seam in sheet.seams]
        self._widths = np.repeat([flight.width for flight in flights if flight], 2)
        self._on_floor = np.repeat([bool(seam.stairs) for seam in sheet.seams], 2)
        self._two_way_until = np.zeros(len(numbers))  # by the first crossing of a stair
        self._single = SingleLanes(sheet)

    @property
    def is_two_way(self) -> NDArray[np.bool_]:
        """By crossing."""
        is_used = self._two_way_until[self._stairs] > self._crowd.now
        return np.asarray(is_used & (self._widths >= TWO_LANES))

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
        entries, distances, nearby = self._entries_ahead(points)
        used = nearby[nearby >= 0]
        ways = np.zeros((len(self._stairs), 2), bool)
        ways[self._stairs[used], self._is_down[used]] = True
        self._two_way_until[ways.all(axis=1)] = crowd.now + KEEPING_RIGHT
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
        paces = np.ones(len(points))
        paces[who[np.array(is_ahead, bool)[which] & (distances[who] > NEAR)]] = HOLDING_BACK
        paces[who[self.is_two_way[entries[who]]]] = 1  # their order is that of the lane
        paces[self._wait_for_lane(who, entries, distances)] = 0
        if self._single.are_any:
            paces[self._single.who_waits(crowd.now, nearby, streams - 1, distances)] = 0
        people["queue_pace"] = paces

    def _wait_for_lane(
        self, who: NDArray[np.intp], entries: NDArray[np.int64], distances: Floats
    ) -> NDArray[np.bool_]:
        """Only the nearest few go up to a two-way stair, so that people can get off it."""
        waits = np.zeros(len(entries), bool)
        who = who[self.is_two_way[entries[who]] & (distances[who] > 0)]
        who = who[np.lexsort((distances[who], entries[who]))]
        places = np.arange(len(who)) - np.searchsorted(entries[who], entries[who])
        waits[who] = (places >= QUEUE_HEAD * self._widths[entries[who]]) & self._on_floor[
            entries[who]
        ]
        return waits

    def _entries_ahead(self, points: Floats) -> tuple[NDArray[np.int64], Floats, NDArray[np.int64]]:
        """The crossing onto a flight that each person is near, or -1; and how far off that is.

        Those who are about to come off a flight count for the next, but as at no distance.
        It also gives the next crossing of each who is on or near a flight, or -1.
        """
        crowd = self._crowd
        goals, clearances = crowd.people["goal"].copy(), crowd.people["clearance"].copy()
        entries, distances = np.full(len(points), -1), np.zeros(len(points))
        nearby = np.full(len(points), -1)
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
                    nearby[who] = np.where(leaves | (lengths < FAR), ahead, -1)
        return entries, distances, nearby

    def state(self) -> dict[str, Any]:
        leads = {entry: dict(leads) for entry, leads in self._leads.items()}
        return {
            "due": self._due,
            "leads": leads,
            "two_way_until": self._two_way_until.copy(),
            "turns": dict(self._single.turns),
        }

    def restore(self, state: dict[str, Any]) -> None:
        self._due, self._two_way_until = state["due"], state["two_way_until"].copy()
        self._leads = {entry: dict(leads) for entry, leads in state["leads"].items()}
        self._single.turns = dict(state["turns"])
