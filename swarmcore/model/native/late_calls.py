"""A call that a kernel has left for after its turn. If it fails, it shows the model's lines."""

import sys
import types
from collections.abc import Callable
from typing import Any

Place = tuple[str, int, str]  # a file, a line and a function's name


def call_from(
    places: tuple[Place, ...], function: Callable[..., Any], /, *args: Any, **named: Any
) -> None:
    """`places` lead from `update` to the line that would have made the call."""
    try:
        function(*args, **named)
    except Exception as error:
        entry = error.__traceback__ and error.__traceback__.tb_next
        for file, line, name in reversed(places):
            code = compile("sys._getframe()", file, "eval").replace(co_name=name)
            entry = types.TracebackType(entry, eval(code, {"sys": sys}), -1, line)
        error.__traceback__ = entry
        raise
