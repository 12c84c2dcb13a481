"""How the scripts that print tables of results end when they cannot write."""

import argparse
import contextlib
import os
import sys
from collections.abc import Iterator


@contextlib.contextmanager
def reporting_write_errors(parser: argparse.ArgumentParser) -> Iterator[None]:
    """One message and status 2, in place of a traceback."""
    try:
        try:
            yield
        finally:
            sys.stdout.flush()
    except OSError as error:
        try:
            sys.stdout.flush()
        except OSError:  # Python would try again as it exits, and print the error
            with open(os.devnull, "wb") as nothing:
                os.dup2(nothing.fileno(), sys.stdout.fileno())
        where = error.filename or "cannot write the results"
        parser.exit(
            2, f"Error: {where}: {error.strerror}; see that the place exists and has room\n"
        )
