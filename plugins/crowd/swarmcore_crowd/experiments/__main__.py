"""Prints the walker's results beside the measured ones."""

import argparse
from pathlib import Path

from swarmcore_crowd import experiments
from swarmcore_crowd.experiments.table import report
from swarmcore_crowd.script_output import reporting_write_errors

if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=experiments.__doc__)
    parser.add_argument("--data", type=Path, metavar="FOLDER")
    parser.add_argument("--seeds", type=int, default=20)
    with reporting_write_errors(parser):
        options = parser.parse_args()
        for line in report(options.data, options.seeds):
            print(line, flush=True)
