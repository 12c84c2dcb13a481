"""Run the RiMEA cases, and print the table of results."""

import argparse
from collections.abc import Sequence
from pathlib import Path

import swarmcore as sc
from swarmcore_crowd.experiments.setups import PERCENTILES
from swarmcore_crowd.rimea import CASES, CaseRunner, check_data, table
from swarmcore_crowd.script_output import reporting_write_errors


def check_arguments(names: Sequence[str], data: Path | None, page: Path | None) -> None:
    """Refuse bad input before the runs, which take minutes."""
    for name in names:
        if name not in CASES:
            raise sc.InputError(f"there is no case {name!r}; give any of {', '.join(CASES)}")
    check_data(data)
    if page is not None:
        table.check_page(page)


def main(arguments: Sequence[str] | None = None) -> None:
    parser = argparse.ArgumentParser(prog="python -m swarmcore_crowd.rimea", description=__doc__)
    parser.add_argument("cases", nargs="*", help="such as 1 or 12a; all by default")
    parser.add_argument("--data", type=Path, metavar="FOLDER", help=f"holds {PERCENTILES}")
    parser.add_argument("--out", type=Path, metavar="PAGE", help="also write the rows to this page")
    with reporting_write_errors(parser):
        options = parser.parse_args(arguments)
        try:
            check_arguments(options.cases, options.data, options.out)
        except sc.InputError as error:
            parser.error(str(error))
        print(*table.HEADER, sep="\n")
        for name in options.cases or CASES:
            row = table.row(name, CaseRunner(data=options.data))
            print(row, flush=True)
            if options.out is not None:
                table.write(options.out, {name: row})


if __name__ == "__main__":
    main()
