"""Saying which part of a scenario an error is about."""

import contextlib
from collections.abc import Iterator
from typing import TYPE_CHECKING

import swarmcore as sc

if TYPE_CHECKING:
    from swarmcore_crowd.floors.sheet import Sheet


@contextlib.contextmanager
def error_prefix(prefix: str, sheet: "Sheet | None" = None) -> Iterator[None]:
    """With a sheet, the error's points are on that, and are given in the drawing's coordinates."""
    try:
        yield
    except sc.InputError as error:
        message = sheet.reword(str(error)) if sheet else str(error)
        raise sc.InputError(f"{prefix}: {message}" if prefix else message) from None
