"""Positions from a CSV file, as spreadsheets and trackers save it."""

import csv
import math
import os
import re
from pathlib import Path
from typing import Any

import numpy as np

import swarmcore as sc

DELIMITERS = ",;\t| "
MAX_HEADER_LINE = 100  # lines
_TITLE = re.compile(r"(?:pos(?:ition)?[ _.-]?)?([xy])(?:\s*[(\[]m[)\]]|\s*[/_ ]\s*m)?")
_SUMMARY = re.compile(r"((grand |sub)?totals?|sum|summe|gesamt|mean|average):?", re.IGNORECASE)
_THOUSANDS = re.compile(r"[-+]?\d{1,3}([ ',.])\d{3}(\1\d{3})*(?!\1)([.,]\d*)?")  # 1,234.5


def read_positions(value: Any) -> Any:
    """Validate `positions`: a file name becomes the points in that file, an array a list."""
    if isinstance(value, np.ndarray):
        return value.tolist()
    if not isinstance(value, str | os.PathLike):
        return value
    folder = getattr(value, "folder", Path())
    if folder is None:
        raise sc.InputError(f"{value!r:.80} cannot name a file here; give a list of [x, y]")
    path = folder / os.path.expanduser(value)
    if not os.path.isfile(path):
        raise sc.InputError(
            f"there is no file {str(path)[:300]!r}; give a CSV file's name, or a list of [x, y]"
        )
    try:
        # Only numbers and two titles are read, so other columns may be in any 8-bit encoding.
        return _read_points(path.read_text("utf-8-sig", errors="replace").split("\n"))
    except OSError as error:
        raise sc.InputError(f"cannot read {path}: {error.strerror}") from None
    except (sc.InputError, csv.Error) as error:
        raise sc.InputError(f"{path}: {error}") from None


def _axis_titles(row: list[str]) -> list[str]:
    matches = [_TITLE.fullmatch(cell.strip("#\ufeff \t\xa0").lower()) for cell in row]
    return [match[1] if match else "" for match in matches]


def _find_header(lines: list[str]) -> tuple[int, str, list[str]]:
    """The number of the line that has the titles, its delimiter, and the titles."""
    for number, line in enumerate(lines[:MAX_HEADER_LINE], 1):
        for delimiter in DELIMITERS:
            cells = next(csv.reader([line.lstrip("#")], delimiter=delimiter, skipinitialspace=True))
            titles = _axis_titles(cells)
            if delimiter == " " and re.search("[,;\t|]", "".join(lines[number : number + 2])):
                continue  # this line is prose that mentions x and y, above the real header
            if titles.count("x") == titles.count("y") == 1:
                return number, delimiter, titles
    raise sc.InputError(
        f"no row has one column x and one column y; the file begins {lines[0][:60]!r}. Put those "
        "titles above the coordinates, in metres, and save it as CSV in UTF-8"
    )


def _read_points(lines: list[str]) -> list[tuple[float, float]]:
    above, delimiter, titles = _find_header(lines)
    rows = csv.reader(lines[above:], delimiter=delimiter, skipinitialspace=True)
    columns = titles.index("x"), titles.index("y")
    marks: dict[str, str] = {}  # the first use of a decimal point, and of a decimal comma
    points = []
    for row in rows:
        line = above + rows.line_num
        if not "".join(row).strip() or (row[0].startswith("#") and len(row) < len(titles)):
            continue
        if len(row) <= max(columns) or "".join(row[len(titles) :]).strip():
            raise sc.InputError(
                f"line {line}, {lines[line - 1][:60]!r}, has {len(row)} values under "
                f"{len(titles)} titles; remove it, or with decimal commas use semicolons between"
            )
        if row[columns[0]].strip().lower().startswith(("x", "pos")) and _axis_titles(row) == titles:
            continue  # a repeated header, as in concatenated files
        if all(row[column].strip("[]() ") == "m" for column in columns):
            continue  # a row of units
        if _SUMMARY.fullmatch(row[0].strip()):
            raise sc.InputError(f"line {line}, {row[0]!r}, is a summary and no person; remove it")
        x, y = (_read_number(row[column], line, marks) for column in columns)
        points.append((x, y))
    if len(marks) > 1:
        raise sc.InputError(
            f"{' and '.join(marks.values())} have different decimal marks; use one throughout, "
            "and none for thousands"
        )
    if not points:
        raise sc.InputError("there is nobody under the titles; add a row for each person")
    return points


def _read_number(cell: str, line: int, marks: dict[str, str]) -> float:
    text = " ".join(cell.split()).replace("−", "-").replace("’", "'")
    grouped = _THOUSANDS.fullmatch(text)
    if grouped and (grouped[2] or grouped[3] or grouped[1] in " '"):
        text = text.replace(grouped[1], "")
    try:
        value = float(text.replace(",", "."))
    except ValueError:
        value = math.nan
    if not math.isfinite(value):
        raise sc.InputError(
            f"line {line} has {cell[:40]!r} for a coordinate; give a number, or remove the line"
        )
    for mark in ".,":
        if mark in text and mark not in marks:
            marks[mark] = f"{cell!r} on line {line}"
    return value
