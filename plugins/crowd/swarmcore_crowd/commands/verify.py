"""`swarmcore crowd verify`."""

import itertools
import shlex
import sys
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

import swarmcore as sc
from swarmcore import cli

if TYPE_CHECKING:
    from swarmcore_crowd.verification import VerifiedCase

CASE_FAILED = 1  # the exit status
VERDICTS = {True: "pass", False: "FAIL", None: "needs --data"}


@click.command(short_help="Run the verification cases of RiMEA and the IMO.")
@click.argument("cases", nargs=-1)
@click.option("--skip", multiple=True, metavar="CASE", help="Leave it out. rimea4 takes longest.")
@click.option("--seed", default=1, show_default=True, help="The first seed.")
@click.option("--replicates", default=5, show_default=True, help="Seeds for each scenario.")
@click.option("--workers", type=int, help="Cores to use; all by default.")
@click.option("--data", metavar="FOLDER", help="Holds the percentiles by which rimea16 is judged.")
@click.option("--out", type=Path, metavar="PAGE", help="Also write the rows to a Markdown page.")
@click.option("--json", "as_json", is_flag=True, help="Print one JSON object.")
def verify(cases: tuple[str, ...], out: Path | None, as_json: bool, **options: Any) -> None:
    """Run verification cases, and print each one's criterion, result and verdict.

    CASES are names such as rimea13 and imo4, or rimea or imo for all of theirs. All run by default,
    which takes some minutes. The exit status is 1 if one fails.
    """
    from swarmcore_crowd import verification

    done = itertools.count(1)

    def report(case: "VerifiedCase") -> None:
        count = next(done)
        click.echo(f"[{count}/{len(names)}] {case.case}: {VERDICTS[case.passed]}", err=True)
        if count == len(names) - 1 and "rimea4" in names:
            click.echo("Running rimea4, with up to 60,000 people, for some minutes", err=True)

    with cli.reporting(clear_stdout=as_json):
        names = verification.choose(cases, options["skip"])
        if out is not None:
            _check_page(out, names)
        click.echo(f"Running {len(names)} of {len(verification.NAMES)} cases", err=True)
        found = verification.verify(cases, progress=report, **options)
    verdicts = [case.passed for case in found]
    counts = {"passed": verdicts.count(True), "failed": verdicts.count(False)}
    counts["unjudged"] = verdicts.count(None)
    seeds = list(range(options["seed"], options["seed"] + options["replicates"]))
    if as_json:
        rows = [case._asdict() for case in found]
        cli.print_json(counts | {"seeds": seeds, "cases": rows})
    else:
        _print_table(found)
        _print_summary(found, counts, seeds)
    if out is not None:
        with cli.reporting():
            _write_page(out, found)
    if counts["failed"]:
        raise click.exceptions.Exit(CASE_FAILED)


def _check_page(page: Path, names: list[str]) -> None:
    from swarmcore_crowd.rimea import table
    from swarmcore_crowd.verification import NAMES

    for guideline in dict.fromkeys(NAMES[name][0] for name in names):
        table.check_page(page, guideline)


def _write_page(page: Path, found: list["VerifiedCase"]) -> None:
    from swarmcore_crowd.rimea import CaseResult, table
    from swarmcore_crowd.verification import NAMES, case_of

    try:
        for case in found:
            guideline, number = NAMES[case.case]
            result = CaseResult("<br>".join(case.measured), case.passed)
            table.write(
                page, {number: table.format_row(number, case_of(case.case), result)}, guideline
            )
    except OSError as error:
        raise sc.InputError(f"{page}: {error.strerror}; give a place that can be written") from None


def _print_table(found: list["VerifiedCase"]) -> None:
    from rich import box
    from rich.console import Console
    from rich.table import Table
    from rich.text import Text

    table = Table(box=box.SIMPLE_HEAD, show_edge=False, pad_edge=False, leading=1)
    for title in "Case", "Criterion", "Measured", "Verdict":
        table.add_column(title, overflow="fold", no_wrap=title in ("Case", "Verdict"))
    for case in found:
        criterion = Text.assemble((f"{case.subject}. ", "bold"), case.criterion)
        measured = Text("\n".join(case.measured).replace("**", ""))
        verdict = Text(VERDICTS[case.passed], "bold red" if case.passed is False else "")
        table.add_row(case.case, criterion, measured, verdict)
    console = Console(width=None if sys.stdout.isatty() else 160, highlight=False)
    with console.capture() as captured:
        console.print(table)
    click.echo("\n".join(line.rstrip() for line in captured.get().splitlines()))


def _print_summary(found: list["VerifiedCase"], counts: dict[str, int], seeds: list[int]) -> None:
    with_seeds = f"seeds {seeds[0]} to {seeds[-1]}" if len(seeds) > 1 else f"seed {seeds[0]}"
    unjudged = f", {counts['unjudged']} without a verdict" if counts["unjudged"] else ""
    click.echo(f"\n{counts['passed']} passed, {counts['failed']} failed{unjudged}; {with_seeds}.")
    files = [path for case in found for path in case.scenarios]
    for folder in dict.fromkeys(path.parent for path in files):
        click.echo(f"Scenarios are in {folder}")
    shown = next((case for case in found if case.passed is False), found[0])
    click.echo(f"To watch {shown.case}: swarmcore view {shlex.quote(str(shown.scenarios[0]))}")
