"""The Markdown tables of results, and their places in a page."""

import re
import shutil
import string
import tempfile
from collections.abc import Mapping
from pathlib import Path

import swarmcore as sc
from swarmcore_crowd.rimea.cases import CASES, Case
from swarmcore_crowd.rimea.runner import CaseResult, CaseRunner

MARKERS = {name: (f"<!-- {name}:begin -->", f"<!-- {name}:end -->") for name in ("rimea", "imo")}
HEADER = ["| Case | Subject | Criterion | Result | Verdict |", "|---" * 5 + "|"]
VERDICTS = {True: "pass", False: "**fail**", None: "none without `--data`"}
NUMBERED_ROW = re.compile(r"^\| *(\d+[a-z]?) *\|.*", re.MULTILINE)


def row(name: str, runner: CaseRunner) -> str:
    """Run one of RiMEA's cases."""
    return format_row(name, CASES[name], CASES[name].judge(runner))


def format_row(name: str, case: Case, result: CaseResult) -> str:
    cells = name, case.title, case.criterion, result.summary, VERDICTS[result.passed]
    return f"| {' | '.join(cells)} |"


def check_page(page: Path, guideline: str = "rimea") -> None:
    if page.is_dir() or not page.parent.is_dir():
        raise sc.InputError(f"--out is {page}; give a file in a folder that exists")
    split(page, guideline)


def split(page: Path, guideline: str = "rimea") -> tuple[str, str, str]:
    """What is before, between and after a guideline's markers. A new page has only markers."""
    begin, end = MARKERS[guideline]
    text = "\n".join(f"{first}\n{last}\n" for first, last in MARKERS.values())
    if page.exists():
        text = page.read_text("utf-8", "surrogateescape")
    before, _, rest = text.partition(begin)
    between, found, after = rest.partition(end)
    if not found:
        raise sc.InputError(f"{page} has no place for the table; add the lines {begin} and {end}")
    return before, between, after


def write(page: Path, rows: Mapping[str, str], guideline: str = "rimea") -> None:
    """Put these rows, by case, into the page's table, and keep its others."""
    before, between, after = split(page, guideline)
    merged = {found[1]: found[0] for found in NUMBERED_ROW.finditer(between)} | dict(rows)
    order = sorted(merged, key=lambda name: (int(name.rstrip(string.ascii_lowercase)), name))
    begin, end = MARKERS[guideline]
    lines = [begin, "", *HEADER, *(merged[name] for name in order), "", end]
    # Written beside the page and then renamed, so that a full disk leaves the page whole.
    with tempfile.TemporaryDirectory(".partial", ".", page.resolve().parent) as folder:
        draft = Path(folder, page.name)
        draft.write_text(before + "\n".join(lines) + after, "utf-8", "surrogateescape")
        if page.exists():
            shutil.copymode(page, draft)
        draft.replace(page.resolve())
