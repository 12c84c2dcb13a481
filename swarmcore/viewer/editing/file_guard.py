"""Keeping a page from making a world read or write a file that the command did not give it.

A text that could name a file is refused at once, since C code opens files unseen. A text from
which the world builds a file's name is refused when Python opens that file.
"""

import contextlib
import glob
import os
import re
from collections.abc import Iterator, Mapping
from typing import Any

from swarmcore.kernel.errors import InputError
from swarmcore.model.params import Params, _leaves, _model_at, field_name
from swarmcore.runtime.data_files import is_data

LONGEST_NAME = 4096  # characters of a path
_LEAVES_FOLDER = re.compile(r"^\s*[/~]|\.\.[/\\]|^\s*\.\.\s*$|://|^file:|\$[\w{]")


def texts_of(value: Any) -> Iterator[str]:
    if isinstance(value, str):
        yield str(value)
    elif isinstance(value, Mapping):
        yield from texts_of([*value, *value.values()])
    elif isinstance(value, list | tuple | set | frozenset):
        for item in value:
            yield from texts_of(item)
    elif isinstance(value, Params):
        yield from texts_of(vars(value))


class FileGuard:
    """`params` are those of the command, whose texts are trusted."""

    def __init__(self, params: Params) -> None:
        self._trusted = set(texts_of(params))
        self._typed: dict[str, str] = {}  # the key under which each text was typed
        self.files: set[str] = set()  # that the command's own run has read, or its code names

    def check(self, model: type[Params], changes: Mapping[str, Any]) -> None:
        for key, value in changes.items():
            names = [part for part in key.split(".") if not part.isdecimal()]
            owner = _model_at(model, names)
            choices = _leaves(owner.model_fields[field_name(owner, names[-1])].annotation)
            for text in set(texts_of(value)) - self._trusted:
                if 0 < len(text) <= LONGEST_NAME and text not in choices:
                    if self._may_name_file(text):
                        raise _refusal(key, text)
                    self._typed[text] = key

    def _may_name_file(self, text: str) -> bool:
        if _LEAVES_FOLDER.search(text):
            return True
        for folder in {os.getcwd(), *map(os.path.dirname, self.files)}:
            start = os.path.join(glob.escape(folder), text.strip())
            with contextlib.suppress(ValueError, OSError, re.error):
                paths = [*glob.glob(start), *filter(is_data, glob.glob(f"{start}.*"))]
                if paths or os.path.lexists(os.path.join(folder, text.strip())):
                    return True
        return False

    def on_open(self, name: str, path: str) -> None:
        if path in self.files or not is_data(path):
            return
        for text, key in tuple(self._typed.items()):
            if text in name if len(text) > 2 else text in re.split(r"[\W_]", name):
                raise _refusal(key, text)


def _refusal(key: str, text: str) -> InputError:
    return InputError(
        f"parameter {key!r} has {text!r:.80}, which could name a file, and the page may not choose "
        "one; upload a plan, or give the value with --set"
    )
