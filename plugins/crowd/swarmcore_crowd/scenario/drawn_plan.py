"""A plan that may also be given as a DXF file with JuPedSim's layers."""

import os
from pathlib import Path
from typing import Annotated, Any

import pydantic

import swarmcore as sc


def _read_drawing(value: Any) -> Any:
    folder = getattr(value, "folder", Path())  # None for text that must not name a file
    if folder is None or not isinstance(value, str | os.PathLike):
        return value
    if not str(value).lower().endswith(".dxf"):
        return value
    from swarmcore_crowd.drawings.importing import plan_of

    return plan_of(folder / os.path.expanduser(value))


DrawnPlan = Annotated[sc.Plan, pydantic.BeforeValidator(_read_drawing)]
