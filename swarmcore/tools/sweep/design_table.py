"""The rows of a data frame as settings."""

from typing import Any

from swarmcore.kernel.arguments import is_absent
from swarmcore.model.params import Params
from swarmcore.spaces.tables import columns_of


def rows_of(frame: Any, model: type[Params]) -> list[dict[str, Any]]:
    columns = {str(name): _listed(values) for name, values in columns_of(frame)}
    rows = (zip(columns, row, strict=True) for row in zip(*columns.values(), strict=True))
    return [{key: value for key, value in row if not is_absent(value)} for row in rows]


def _listed(column: Any) -> list[Any]:
    for method in "to_pylist", "to_list", "tolist":
        if hasattr(column, method):
            return list(getattr(column, method)())
    return list(column)
