"""The rows of a data frame, a CSV file or a Parquet file as settings."""

import os
import re
from collections.abc import Callable, Iterable
from pathlib import Path
from typing import Any

import pydantic

from swarmcore.kernel.arguments import is_absent
from swarmcore.kernel.errors import InputError, unknown
from swarmcore.model.params import Params, input_name, leaves_at, located
from swarmcore.spaces.tables import columns_of, is_frame, plain_name
from swarmcore.tools.sweep.design_cells import EMPTY, CellReader, Takes
from swarmcore.tools.sweep.design_file import Sheet, read_sheet

AgentNames = Callable[[], Iterable[str]]
_UNNAMED = re.compile(r"|unnamed: \d+(\.\d+)?|__index_level_\d+__|_duplicated_\d+|\.\.\.\d+")


def is_design(settings: object) -> bool:
    return is_frame(settings) or isinstance(settings, str | os.PathLike)


def rows_of(
    design: Any, model: type[Params], agent_names: AgentNames
) -> list[tuple[str, dict[str, Any]]]:
    """Where each row is, in words, and the changes that it makes. An empty cell makes none."""
    keys, folder = _Keys(model, agent_names), None
    if is_frame(design):
        sheet = _frame_sheet(design, keys)
    else:
        path = Path(design).expanduser()
        sheet, folder = read_sheet(path, keys.has), path.absolute().parent
    columns = [
        (Takes(model, key, keys.is_count(key)), cells)
        for key, cells in _by_key(sheet, keys).items()
    ]
    if not columns or not sheet.places:
        lacking = "column that names a parameter" if sheet.places else "rows below the header"
        raise InputError(f"{sheet.header}: found no {lacking}; give one or more")
    reader, rows = CellReader(columns, sheet.separator), []
    for row, place in enumerate(sheet.places):
        changes = {}
        for takes, cells in columns:
            try:
                value = reader.value(cells[row], takes)
            except InputError as error:
                raise InputError(f"in {place}, column {takes.key!r}: {error}") from None
            if value is not EMPTY:
                changes[takes.key] = value if folder is None else located(value, folder)
        rows.append((place, changes))
    return rows


class _Keys:
    """Finds the key that a title means, whatever its letter case and spaces."""

    def __init__(self, model: type[Params], agent_names: AgentNames) -> None:
        self._model, self._agent_names = model, agent_names

    def is_count(self, key: str) -> bool:
        return key.startswith("agents.") and "agents" not in self._model.model_fields

    def has(self, title: str) -> bool:
        try:
            self.of(title, suggest=False)
        except InputError:
            return False
        return True

    def of(self, title: str, suggest: bool = True) -> str:
        parts = [part.strip() for part in title.removeprefix("\ufeff").split(".")]
        if len(parts) > 1 and self.is_count(plain_name(parts[0]) + "."):
            name, names = ".".join(parts[1:]), list(self._agent_names())
            # An agent that is not listed may still exist, and the sweep's plan refuses the others.
            return "agents." + next(iter(_matches(name, names)), name)
        path: list[str] = []
        for part in parts:
            names = self._names_in(path)
            found = _matches(part, names)
            if len(found) > 1:
                raise InputError(f"the column {title!r} may be any of {found}; write it exactly")
            if not found and (
                not path or (names and not part.isdecimal() and self._is_closed(path))
            ):
                known = [".".join([*path, name]) for name in names if suggest]
                raise InputError(f"{unknown('column', title[:80], known)}. Rename or remove it")
            path.append(found[0] if found else part)
        return ".".join(path)

    def _names_in(self, path: list[str]) -> list[str]:
        hints = leaves_at(self._model, path) if path else [self._model]
        models = [h for h in hints if isinstance(h, type) and issubclass(h, pydantic.BaseModel)]
        return list({input_name(each, name): 0 for each in models for name in each.model_fields})

    def _is_closed(self, path: list[str]) -> bool:
        """Whether only fields can follow, and not the keys of a dict."""
        return str not in leaves_at(self._model, path)


def _matches(title: str, names: list[str]) -> list[str]:
    def folded(text: str) -> str:
        return re.sub(r"[\s_-]+", "", plain_name(text))

    return [title] if title in names else [each for each in names if folded(each) == folded(title)]


def _frame_sheet(frame: Any, keys: _Keys) -> Sheet:
    own = columns_of(frame)
    index = columns_of(frame, with_index=True)[len(own) :]
    named = [*own, *((title, cells) for title, cells in index if keys.has(str(title)))]
    columns = [(str(title), _listed(cells)) for title, cells in named]
    count = len(columns[0][1]) if columns else 0
    return Sheet(columns, "settings", [f"setting {row}" for row in range(count)])


def _listed(column: Any) -> list[Any]:
    for method in "to_pylist", "to_list", "tolist":
        if hasattr(column, method):
            return list(getattr(column, method)())
    return list(column)


def _by_key(sheet: Sheet, keys: _Keys) -> dict[str, list[Any]]:
    """Without the columns that only number the rows, and those with no title and no cells."""
    columns: dict[str, list[Any]] = {}
    titles: dict[str, str] = {}
    for number, (title, cells) in enumerate(sheet.columns, 1):
        name = plain_name(title)
        if _UNNAMED.fullmatch(name):
            filled = [row for row, cell in enumerate(cells) if not _is_blank(cell)]
            is_index = not columns and len(filled) == len(cells) and all(map(_is_label, cells))
            if filled and not is_index and not name.startswith("__index"):
                raise InputError(
                    f"{sheet.places[filled[0]]} has {cells[filled[0]]!r:.40} in column {number}, "
                    "which has no title; give it its parameter's name, or remove it"
                )
            continue
        if name in ("setting", "index") and not keys.has(title):
            if name == "setting" and list(map(str, cells)) != list(map(str, range(len(cells)))):
                raise InputError(
                    f"{sheet.header}: the column {title!r} does not count the rows from 0, as that "
                    "of the results will; renumber or remove it"
                )
            continue
        try:
            key = keys.of(title)
        except InputError as error:
            raise InputError(f"{sheet.header}: {error}") from None
        # pandas renames the second of two columns "rate" to "rate.1".
        first = titles.get(key) or titles.get(re.sub(r"\.\d+$", "", key))
        if first is not None:
            raise InputError(
                f"{sheet.header}: the columns {first!r} and {title!r} set one parameter; keep one"
            )
        columns[key], titles[key] = cells, title
    return columns


def _is_blank(cell: Any) -> bool:
    return is_absent(cell) or (isinstance(cell, str) and not cell.strip())


def _is_label(cell: Any) -> bool:
    """As an index has: a whole number or a name, but no fraction."""
    return not re.fullmatch(r"[-+]?\d*[.,]\d*[1-9]\d*", str(cell))
