"""The Markdown table of results, and its place in a page."""

import shutil
import tempfile
from collections.abc import Mapping
from pathlib import Path

import swarmcore as sc
from swarmcore_crowd.rimea.cases import CASES
from swarmcore_crowd.rimea.runner import CaseRunner

BEGIN, END = "<!-- rimea:begin -->", "<!-- rimea:end -->"
HEADER = ["| Case | Subject | Criterion | Result | Verdict |", "|---" * 5 + "|"]
VERDICTS = {True: "pass", False: "**fail**", None: "none without `--data`"}


def row(name: str, runner: CaseRunner) -> str:
    """Run a case, if it can be run."""
    case = CASES[name]
    if case.judge is None:
        result, verdict = "Needs stairs", "not run"
    else:
        result, passed = case.judge(runner)
        verdict = VERDICTS[passed]
    return f"| {name} | {case.title} | {case.criterion} | {result} | {verdict} |"


def split(page: Path) -> tuple[str, str, str]:
    """What is before, between and after the markers. A new page has only those."""
    text = page.read_text("utf-8", "surrogateescape") if page.exists() else f"{BEGIN}{END}\n"
    before, _, rest = text.partition(BEGIN)
    between, found, after = rest.partition(END)
    if not found:
        raise sc.InputError(f"{page} has no place for the table; add the lines {BEGIN} and {END}")
    return before, between, after


def write(page: Path, rows: Mapping[str, str]) -> None:
    """Put these rows, by case, into the page's table, and keep its others."""
    before, between, after = split(page)
    kept = {line.split("|")[1].strip(): line for line in between.splitlines() if "|" in line}
    merged = kept | dict(rows)
    lines = [BEGIN, "", *HEADER, *(merged[name] for name in CASES if name in merged), "", END]
    # Written beside the page and then renamed, so that a full disk leaves the page whole.
    with tempfile.TemporaryDirectory(".partial", ".", page.resolve().parent) as folder:
        draft = Path(folder, page.name)
        draft.write_text(before + "\n".join(lines) + after, "utf-8", "surrogateescape")
        if page.exists():
            shutil.copymode(page, draft)
        draft.replace(page.resolve())
