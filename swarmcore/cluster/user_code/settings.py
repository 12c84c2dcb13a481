"""The values in a model's globals and classes, which its files do not show.

A program may have set them, as in `if __name__ == "__main__": model.RATE = 5`.
"""

import os
import sys
import types
from collections import deque
from collections.abc import Iterable
from pathlib import PurePath
from typing import Any

import numpy as np

from swarmcore.cluster.user_code.bytecode import plain_form
from swarmcore.cluster.user_code.contents import CODE, Contents, name_of, text_of
from swarmcore.cluster.user_code.reach import MAIN, Place, Reach


def is_working_state(reach: Reach, name: str, value: Any) -> bool:
    """Whether the model's own code changes it, as it does a counter or a cache."""
    can_fill = isinstance(value, list | dict | set | deque | np.ndarray)
    return name in reach.assigned or (can_fill and name in reach.filled)


class _Settings(Contents):
    folder = ""  # of the module whose values these are

    def visit(self, value: Any, name: str = "") -> None:
        if isinstance(value, str | PurePath) and self.folder:
            value = str(value).replace(self.folder, "", 1)  # so that a project can move
        if not is_working_state(self.reach, name, value):
            super().visit(value, name)

    def look_into(self, value: Any) -> None:
        start, streams = len(self._out), self.streams
        super().look_into(value)
        if self.streams > streams:  # a generator or an iterator, whose state changes with its use
            del self._out[start:]
            self.streams = streams


def settings_of(code: Iterable[Any], with_code: bool = True) -> dict[str, str]:
    """A fingerprint of each value that these classes and factories read, by its place.

    Without `with_code`, a function or class among them counts by its name alone.
    """
    reach = Reach()
    finding = Contents(reach)
    finding.of(list(code))
    for place in reach.places:  # which grow meanwhile
        finding.of(place.read())
    found: dict[str, str] = {}
    for place in reach.places:
        contents = _Settings(reach)
        contents.folder = _folder_of(place)
        tokens = contents.of(place.read(), place.key)
        if tokens and not (len(tokens) == 1 and _is_as_in_file(tokens[0], place)):
            label = place.label
            while label in found:
                label += "'"
            found[label] = text_of(tokens, _described if with_code else name_of)
    return found


def _folder_of(place: Place) -> str:
    home = sys.modules.get(getattr(place.holder, "__module__", ""))
    namespace = place.holder if type(place.holder) is dict else getattr(home, "__dict__", {})
    file = namespace.get("__file__")
    return os.path.dirname(os.path.abspath(file)) if file else ""


def _is_typed(function: Any) -> bool:
    """The fingerprints of files leave out a notebook, and the main block of a script."""
    is_function = isinstance(function, types.FunctionType)
    return is_function and function.__globals__.get("__name__") in MAIN


def _is_as_in_file(value: Any, place: Place) -> bool:
    is_named = isinstance(value, CODE) and value.__name__ == place.key
    owner = f"{place.holder.__qualname__}." if isinstance(place.holder, type) else ""
    return is_named and name_of(value) == owner + place.key and not _is_typed(value)


def _described(code: Any) -> object:
    if _is_typed(code):
        return plain_form(code.__code__)
    return name_of(code), str(getattr(code, "__module__", "")).partition(".")[0]
