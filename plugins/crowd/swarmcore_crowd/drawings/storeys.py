"""Add an imported floor to a scenario that may have others, and keep the rest of its text."""

import re
import tomllib
from pathlib import Path
from typing import Any

import swarmcore as sc
from swarmcore_crowd.drawings.result import ImportedDrawing, Room
from swarmcore_crowd.drawings.scenario_text import floor_marks
from swarmcore_crowd.drawings.text import plain

NAME = re.compile(r"[A-Za-z0-9_-]{1,40}")  # what TOML takes as a key without quotes
HIGHEST = 1e4  # m, as for a scenario's floors
EMPTY = 'world = "crowd"\n\n[params]\n\n'


def check_floor(floor: str | None, elevation: float) -> None:
    if floor is None and elevation:
        raise sc.InputError(
            f"the elevation is {elevation:g}, but of which floor? Give --floor NAME"
        )
    if floor is not None and not NAME.fullmatch(floor):
        raise sc.InputError(
            f"the floor is called {floor!r:.80}; give up to 40 of a to z, 0 to 9, _ and -"
        )
    if not abs(elevation) <= HIGHEST:
        raise sc.InputError(f"the elevation is {elevation:g}; give metres above the ground")


class Storeys:
    """The text of a scenario before and after the place of one floor."""

    def __init__(self, path: Path | None, floor: str, overwrite: bool) -> None:
        self._path, self._floor = path, floor
        self._before, self._after = EMPTY, ""
        if path is None or not path.exists():
            return
        try:
            text = path.read_text("utf-8-sig")
            floors = _table(_params(text), "floors")
        except (OSError, ValueError) as error:
            raise sc.InputError(
                f"cannot add a floor to {plain(path)}: {plain(error)}; mend it, or name another"
            ) from None
        if not floors:
            if not overwrite:
                raise sc.InputError(
                    f"{plain(path)} exists, and has no floors to add one to; give another name, "
                    "or --overwrite, and import each storey with --floor"
                )
        elif floor not in floors:
            self._before = text.rstrip("\n") + "\n\n"
        elif not overwrite:
            raise sc.InputError(
                f"{plain(path)} has a floor {floor!r}; give another name to --floor, or "
                "--overwrite to replace only that floor"
            )
        else:
            self._split(text)

    def _split(self, text: str) -> None:
        first, last = floor_marks(self._floor)
        self._before, _, rest = text.partition(f"{first}\n")
        _, found, self._after = f"{rest.rstrip()}\n".partition(f"{last}\n")
        if not found:
            raise sc.InputError(
                f'{plain(self._path)} lacks the comments "{first}" and "{last}"; put them around '
                "that floor, or remove it"
            )

    def rename(self, found: ImportedDrawing) -> None:
        """Give what was found names that no other floor has."""
        floor = self._floor
        found.exits = {f"{floor}_{name}": area for name, area in found.exits.items()}
        found.waypoints = {f"{floor}_{name}": each for name, each in found.waypoints.items()}
        found.journeys = {
            f"{floor}_{name}": [f"{floor}_{stage}" for stage in stages]
            for name, stages in found.journeys.items()
        }
        taken = _table(self._parsed(""), "rooms")
        names = {name: f"{name} ({floor})" if name in taken else name for name, _ in found.rooms}
        found.rooms = [Room(names[name], area) for name, area in found.rooms]
        found.groups = [
            group._replace(
                room=group.room and names[group.room],
                journey=group.journey and f"{floor}_{group.journey}",
            )
            for group in found.groups
        ]

    def with_floor(self, text: str) -> str:
        self._parsed(text)
        return self._before + text + self._after

    def _parsed(self, text: str) -> dict[str, Any]:
        try:
            return _params(self._before + text + self._after)
        except ValueError as error:
            raise sc.InputError(
                f"cannot add floor {self._floor!r} to {plain(self._path)}: {plain(error)}; rename "
                "what is there twice, and write its tables as [params.floors.NAME] and "
                "[[params.people]]"
            ) from None


def _params(text: str) -> dict[str, Any]:
    return _table(tomllib.loads(text), "params")


def _table(within: dict[str, Any], key: str) -> dict[str, Any]:
    return found if isinstance(found := within.get(key), dict) else {}
