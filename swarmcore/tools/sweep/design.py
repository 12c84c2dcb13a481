"""The settings that a sweep is asked for: a grid, a list or a table of them, or both."""

import itertools
from collections.abc import Iterable, Mapping, Set
from typing import Any, NamedTuple

import numpy as np

from swarmcore.kernel.errors import InputError
from swarmcore.model.params import Params
from swarmcore.spaces.tables import is_frame
from swarmcore.tools.sweep.design_table import AgentNames, is_design, rows_of

MOST_RUNS = 1_000_000
Vary = Mapping[str, Iterable[Any]]


class Request(NamedTuple):
    row: int | None  # its number in `settings`, if there are any
    changes: dict[str, Any]
    place: str | None = None  # of that row in a table or a file, for errors


def requests(
    vary: Vary | None, settings: Any, replicates: int, model: type[Params], agent_names: AgentNames
) -> list[Request]:
    """Each of `settings` with each point of the grid `vary`, whose last key changes fastest."""
    places: dict[int, str] = {}
    if is_design(settings):
        rows = rows_of(settings, model, agent_names)
        places = {row: place for row, (place, _) in enumerate(rows)}
        settings = [changes for _, changes in rows]
    listed = [{}] if settings is None else _values(settings, "settings")
    for each in [*listed, {} if vary is None else vary]:
        if not isinstance(each, Mapping) or not all(isinstance(key, str) for key in each):
            raise InputError(f"cannot vary {each!r:.80}; give a dict whose keys are parameters")
    grid = {key: _values(values, f"vary[{key!r}]") for key, values in (vary or {}).items()}
    count = len(listed) * replicates
    for key, values in grid.items():
        count *= len(values)
        if any(key in each for each in listed):
            raise InputError(f"{key!r} is in both vary and settings; keep it in one")
    if count > MOST_RUNS:
        raise InputError(f"the sweep has {count:,} runs; split it into ones of {MOST_RUNS:,}")
    points = [dict(zip(grid, point, strict=True)) for point in itertools.product(*grid.values())]
    return [
        Request(None if settings is None else row, {**each, **point}, places.get(row))
        for row, each in enumerate(listed)
        for point in points
    ]


def _values(values: Any, name: str) -> list[Any]:
    if is_frame(values):
        raise InputError(f"{name} is one table; give a list of values, such as [table]")
    if isinstance(values, Iterable) and not isinstance(values, str | bytes | Mapping):
        ordered = sorted(values, key=repr) if isinstance(values, Set) else values
        if found := list(itertools.islice(ordered, MOST_RUNS + 1)):
            return [value.item() if isinstance(value, np.generic) else value for value in found]
    raise InputError(f"{name} is {values!r:.80}; give a list of one or more")
