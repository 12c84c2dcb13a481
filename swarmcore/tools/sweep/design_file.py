"""The titles and cells of a design, or of observations, in a CSV or Parquet file."""

import csv
import io
from collections.abc import Callable
from pathlib import Path
from typing import Any, NamedTuple

from swarmcore.kernel.errors import InputError, os_errors_as_input

SEPARATORS = ";,\t| "
LAST_HEADER_LINE = 100
IsKey = Callable[[str], bool]  # whether a title is one that the header must have


class Sheet(NamedTuple):
    columns: list[tuple[str, list[Any]]]  # the title and the cells of each
    header: str  # where the titles are, in words
    places: list[str]  # where each row is
    separator: str | None = None  # of a CSV file; "" if it has one column


class Words(NamedTuple):
    """How errors speak of a file."""

    content: str
    row: str
    lines: str  # that it should have
    empty: str  # what is unclear about a row of empty cells, and the remedy


DESIGN = Words(
    "settings",
    "setting",
    "a line of parameters' names, and one a setting",
    "so it may be a gap or the defaults; remove it, or write one of the defaults in it",
)


def read_sheet(path: Path, is_key: IsKey, words: Words = DESIGN) -> Sheet:
    failure = f"cannot read the {words.content} in {path}"
    with os_errors_as_input(failure, "give a CSV or Parquet file"):
        content = path.read_bytes()
    if content.startswith(b"PAR1"):
        return _parquet_sheet(path, content, is_key, words)
    try:
        text = content.decode("utf-8-sig")
    except UnicodeDecodeError as error:
        line = content.count(b"\n", 0, error.start) + 1
        raise InputError(
            f"{path}, line {line}, is not UTF-8 text; save it as CSV in UTF-8, or as Parquet"
        ) from None
    return _csv_sheet(path, io.StringIO(text, newline=None).readlines(), is_key, words)


def _parquet_sheet(path: Path, content: bytes, is_key: IsKey, words: Words) -> Sheet:
    import pyarrow as pa
    import pyarrow.parquet as pq

    try:
        table = pq.ParquetFile(pa.BufferReader(content)).read()
    except (pa.ArrowException, OSError) as error:
        raise InputError(f"{path} is a damaged Parquet file ({error}); save it again") from None
    index = (table.schema.pandas_metadata or {}).get("index_columns", ())
    columns = [
        (title, cells.to_pylist())
        for title, cells in zip(table.column_names, table.columns, strict=True)
        if title not in index or is_key(title)
    ]
    places = [f"{path}, {words.row} {row}" for row in range(table.num_rows)]
    return Sheet(columns, str(path), places)


def _csv_sheet(path: Path, lines: list[str], is_key: IsKey, words: Words) -> Sheet:
    above, separator, titles = _header(path, lines, is_key, words)
    width = max(place for place, title in enumerate(titles, 1) if title)
    reader = csv.reader(lines[above:], delimiter=separator, skipinitialspace=True)
    rows: dict[int, list[str]] = {}  # by line
    spacers, end = [], above
    try:
        for cells in reader:
            line, end = end + 1, above + reader.line_num
            text, cells = "".join(lines[line - 1 : end]), [cell.strip() for cell in cells]
            if text.count('"') % 2 and end > line:
                raise InputError(f"{path}, line {line}, opens a quote that never ends; close it")
            if not any(cells) and text.strip() != '""':  # which is one column's empty cell
                spacers += [line] if len(cells) >= width > 1 and text.strip() else []
            elif _titles(cells) == titles or (text.startswith("#") and len(cells) < width):
                continue  # the header again, as in joined files, or a comment
            elif len(cells) < width or any(cells[width:]):
                raise InputError(
                    f"{path}, line {line}, {text.strip()!r:.60}, does not have the {width} "
                    "columns of the header; give a cell for each, and put quotes round one that "
                    f"holds a {separator!r}"
                )
            else:
                rows[line] = cells[:width]
    except csv.Error as error:
        raise InputError(f"{path}, line {end + 1}: {error}; mend that line") from None
    _check_spacers(path, spacers, rows, titles, words)
    columns = [(titles[k], [cells[k] for cells in rows.values()]) for k in range(width)]
    places = [f"{path}, line {line}" for line in rows]
    return Sheet(columns, f"{path}, line {above}", places, separator * (len(titles) > 1))


def _check_spacers(
    path: Path, spacers: list[int], rows: dict[int, list[str]], titles: list[str], words: Words
) -> None:
    """Where empty cells stand for defaults, a row of them may be meant as a setting."""
    if spacers and spacers[0] < max(rows, default=0):
        columns = zip(titles, zip(*rows.values(), strict=True), strict=False)
        if any(title and any(cells) and not all(cells) for title, cells in columns):
            raise InputError(f"{path}, line {spacers[0]}, has only empty cells, {words.empty}")


def _titles(cells: list[str]) -> list[str]:
    return [cell.lstrip("#\ufeff").strip() for cell in cells]


def _header(
    path: Path, lines: list[str], is_key: IsKey, words: Words
) -> tuple[int, str, list[str]]:
    """The number, separator and titles of the first line that has the most keys."""
    found = []
    for number, line in enumerate(lines[:LAST_HEADER_LINE], 1):
        for separator in SEPARATORS:
            text = line[: csv.field_size_limit()].lstrip("# ")
            titles = _titles(next(csv.reader([text], delimiter=separator, skipinitialspace=True)))
            named = [title for title in titles if title]
            keys = sum(map(is_key, named))
            if named and (separator != " " or keys == len(named)):
                score = (keys, -len(named)) if keys else (0, len(named))
                found.append((score, number, separator, titles))
    if not found:
        raise InputError(f"{path} is empty; give {words.lines}")
    _, above, separator, titles = max(found, key=lambda each: each[0])
    for (keys, _), number, _, _ in found:
        if keys and number + 1 < above and lines[number].lstrip('"-+., ;')[:1].isdigit():
            raise InputError(
                f"{path} has a header on line {number}, and another on line {above}; keep one"
            )
    return above, separator, titles
