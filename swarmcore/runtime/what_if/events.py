"""Bringing the difference between the events of two starts into a stored queue."""

import math
from typing import Any

from swarmcore.kernel.clock import Clock, Recurrence
from swarmcore.model.snapshot.digest import text_of
from swarmcore.runtime.what_if.start import Start

Row = dict[str, Any]  # an event, as in the state of a queue
WAKE = "population.wake"  # it follows from a column, so only the stored one counts


class Events:
    """The merged queue. Its events have the numbers that the new start would have given them."""

    def __init__(self, queue: dict[str, Any], old: Start, new: Start) -> None:
        self._queue, self._old, self._new = queue, old, new
        self._stored = {row["number"]: row for row in _placed(queue)}
        #: The "call" of each has its places among the stored, the old and the new events, or None.
        self.rows: list[Row] = []
        self.numbers: dict[int, int] = {}  # of the pending events, by their stored ones
        #: What can no longer be changed, in words, and whether that rules the change out.
        self.used: list[tuple[str, bool]] = []
        count, new_count = (each.state["queue"]["scheduled"] for each in (old, new))
        self._of_run = {_call(row) for number, row in self._stored.items() if number >= count}
        self.scheduled = max(queue["scheduled"], count) - count + new_count
        for was, wanted in _pairs(old, new):
            self._merge(was, wanted)
        for number, row in sorted(self._stored.items()):
            if number >= count:
                self._keep(row, number - count + new_count, (row, None, None))
            else:  # it has no place among the new start's events
                self._keep(row, self.scheduled, (row, None, None))
                self.scheduled += 1

    def _merge(self, was: Row | None, wanted: Row | None) -> None:
        """`was` is an event of the old start, and `wanted` its counterpart in the new one."""
        row = None if was is None else self._stored.get(was["number"])
        if row is not None and was is not None and _method(row) != _method(was):
            row = None
        timing = self._timing(row, was, wanted)
        if timing is not None and wanted is None:
            return
        if row is not None:
            del self._stored[row["number"]]
        if timing is not None and wanted is not None:
            self._keep(timing, wanted["number"], (row, was, wanted))

    def _timing(self, row: Row | None, was: Row | None, wanted: Row | None) -> Row | None:
        """When the event is now to come; None if never. `row` is the stored one, if pending."""
        if was and wanted and _signature(was, self._old) == _signature(wanted, self._new):
            return row
        if any(each and _method(each)[1] == WAKE for each in (was, wanted)):
            return row
        if was is not None and (row is None or row["rhythm"] != was["rhythm"]):
            if row and wanted and (later := _going_on(row, was, wanted, self._queue)):
                return later
            # One that schedules its successor has not been used up.
            goes_on = row is None and _call(was) in self._of_run
            self._note(was, "has happened or been cancelled", goes_on)
            return row
        # A run includes the events at its end, so once it has begun, only later ones are to come.
        has_begun = self._queue["fired"] or self._queue["tick"]
        if wanted is not None and has_begun and wanted["tick"] <= self._queue["tick"]:
            self._note(wanted, "would be in the past", False)
            return row
        return wanted

    def _note(self, row: Row, why: str, goes_on: bool) -> None:
        time = Clock(self._queue["resolution"]).time_of(row["tick"])
        self.used.append((f"the event {_method(row)[1]} at time {time:g} {why}", not goes_on))

    def _keep(self, timing: Row, number: int, rows: tuple[Row | None, ...]) -> None:
        if rows[0] is not None:
            self.numbers[rows[0]["number"]] = number
        places = tuple(None if row is None else row["place"] for row in rows)
        self.rows.append(_timing(timing) | {"number": number, "call": places})


def _placed(queue: dict[str, Any]) -> list[Row]:
    rows = [row | {"place": k} for k, row in enumerate(queue["events"])]
    return sorted(rows, key=lambda row: row["number"])


def _method(row: Row) -> tuple[str, str]:
    _, part, name, *_ = row["call"][0]
    return part, name


def _call(row: Row) -> tuple[tuple[str, str], str]:
    return _method(row), text_of(row["call"][1])


def _timing(row: Row) -> Row:
    return {key: row[key] for key in ("tick", "priority", "rhythm")}


def _signature(row: Row, start: Start) -> tuple[Any, ...]:
    return _method(row), repr(_timing(row)), start.arguments[row["number"]]


def _pairs(old: Start, new: Start) -> list[tuple[Row | None, Row | None]]:
    """Equal events are paired, and then those of one method, in their order."""
    before, after = (_placed(each.state["queue"]) for each in (old, new))
    unpaired: dict[Any, list[Row]] = {}
    for row in reversed(after):
        unpaired.setdefault(_signature(row, new), []).append(row)
    equals = [(row, _next_of(unpaired, _signature(row, old))) for row in before]
    others: dict[Any, list[Row]] = {}
    for row in sorted((r for rows in unpaired.values() for r in rows), key=lambda r: -r["number"]):
        others.setdefault(_method(row), []).append(row)
    pairs: list[tuple[Row | None, Row | None]] = [
        (row, equal or _next_of(others, _method(row))) for row, equal in equals
    ]
    return pairs + [(None, row) for rows in others.values() for row in rows]


def _next_of(stacks: dict[Any, list[Row]], key: Any) -> Row | None:
    return stacks[key].pop() if stacks.get(key) else None


def _start(rhythm: dict[str, Any]) -> Any:
    """None if it first fires after one period."""
    return None if rhythm["start"] in (None, rhythm["period"]) else rhythm["start"]


def _going_on(row: Row, was: Row, wanted: Row, queue: dict[str, Any]) -> Row | None:
    """A periodic event that has fired, with a new period from its last firing, or a new end."""
    rhythm, first, new = row["rhythm"], was["rhythm"], wanted["rhythm"]
    if new is None or _start(new) != _start(first):
        return None
    if new["end"] < queue["tick"] and new["end"] != first["end"]:
        return None
    rhythm = rhythm | {"end": new["end"]}
    if new["period"] != rhythm["period"]:
        ticks = new["period"] / queue["resolution"]
        last = max(row["tick"] - round(rhythm["period"] / queue["resolution"]), 0)
        beat = math.floor((queue["tick"] - last) / ticks) + 1
        rhythm |= {"period": new["period"], "start": None, "origin": last, "beat": beat}
    tick = Recurrence(Clock(queue["resolution"]), **rhythm).next_tick
    return (
        None
        if tick is None
        else row | {"tick": tick, "rhythm": rhythm, "priority": wanted["priority"]}
    )
