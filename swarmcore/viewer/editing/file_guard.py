"""Keeping a page from making a world read or write a file that the command did not give it.

C code opens files unseen, so a text is refused at once if it names a file, alone or with a folder
and a suffix that the model's code has. Any other text from which the world builds a file's name is
refused when Python opens that file.
"""

import contextlib
import functools
import glob
import os
import re
from collections.abc import Callable, Iterable, Iterator, Mapping
from typing import Any

from swarmcore.kernel.errors import InputError
from swarmcore.model.params import Params, _leaves, _model_at, field_name, is_plan
from swarmcore.model.world import World
from swarmcore.runtime.data_files import is_data, names_and_homes

Typed = Mapping[str, list[str]]  # a page's texts, by the keys of their parameters
LONGEST_NAME = 4096  # characters of a path
MOST_FOLDERS = 100
_OUTSIDE = re.compile(r"(^|[/\\])\.\.([/\\]|$)|://|^file:")
_BLANK = re.compile(r"\{[^{}]*\}|%\w")  # in a template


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
    """The texts of the command's `params` are trusted, and so are the names of installed agents."""

    def __init__(self, params: Params, agents: Iterable[str]) -> None:
        self._trusted = {*texts_of(params), *agents}
        self.files: set[str] = set()  # that the command's own run has read, or its code names
        self._folders = {os.getcwd()}  # in which the model may look for a file
        self._suffixes: set[str] = set()  # that it may add to a name
        self._pieces: set[str] = set()  # the model's own texts, cut where a name may be put in

    def learn_names(self, world: World, has_typed: bool) -> None:
        """Note the folders and suffixes among the texts of its code, parameters and attributes."""
        names, homes = names_and_homes(world)
        pieces = {piece for name in names for piece in _BLANK.split(name)}
        if not has_typed:
            self._pieces |= pieces
        self._suffixes |= {end for each in pieces if (end := _suffix(each))}
        pieces = {part for each in pieces for part in (each, os.path.dirname(each))}
        pieces = {os.path.expanduser(each) for each in pieces if each.strip("/")}
        self._folders |= {*homes, *map(os.path.dirname, self.files)}
        for _ in range(2):  # as in Path("inputs") / "tables"
            folders = sorted(self._folders)[:MOST_FOLDERS]
            paths = {os.path.join(folder, piece) for folder in folders for piece in pieces}
            self._folders |= {os.path.abspath(each) for each in paths if os.path.isdir(each)}

    def checked(self, model: type[Params], changes: Mapping[str, Any]) -> Typed:
        """The free texts among the changes, none of which names a file."""
        typed, listing = {}, functools.cache(_listing)
        for key, value in changes.items():
            names = [part for part in key.split(".") if not part.isdecimal()]
            owner = _model_at(model, names)
            field = owner.model_fields[field_name(owner, names[-1])]
            if is_plan(field):  # which refuses all but WKT itself
                continue
            texts, choices = set(texts_of(value)) - self._trusted, _leaves(field.annotation)
            typed[key] = [
                t for t in texts if 0 < len(t.strip()) <= LONGEST_NAME and t not in choices
            ]
            for text in typed[key]:
                if _leads_outside(text.strip()) or self._names_file(text.strip(), listing):
                    raise _refusal(key, text)
        return typed

    def _names_file(self, text: str, listing: Callable[[str], list[str]]) -> bool:
        inner, last = os.path.split(text := text.lstrip("/"))
        for folder in self._folders if text else ():
            if os.path.lexists(os.path.join(folder, text)):
                return True
            for end in ("", *self._suffixes) if glob.escape(text) != text else ():
                with contextlib.suppress(ValueError, OSError, re.error):
                    if any(glob.iglob(os.path.join(glob.escape(folder), text + end))):
                        return True
            for name in listing(os.path.join(folder, inner)):
                is_completed = _suffix(name) in self._suffixes and self._may_choose(last, name)
                if is_completed and os.path.join(folder, inner, name) not in self.files:
                    return True
        return False

    def _may_choose(self, text: str, name: str) -> bool:
        """Not if the model has those letters as a fixed part, as "day" is in f"day{n}.csv"."""
        if not _is_part(text, name):
            return False
        stem = os.path.splitext(os.path.basename(name))[0]
        fixed = [piece for piece in tuple(self._pieces) if piece in name and stem not in piece]
        return not any(_is_part(text, piece) for piece in fixed)

    def on_open(self, typed: Typed, name: str, path: str) -> None:
        if not typed or path in self.files or not is_data(path):
            return
        if os.path.isabs(name):  # a text may be like a part of the model's own folder
            above = (os.path.join(each, "") for each in tuple(self._folders))
            name = min([name, *(name.removeprefix(each) for each in above)], key=len)
        for key, texts in typed.items():
            for text in texts:
                if self._may_choose(text, name):
                    raise _refusal(key, text)


def _leads_outside(text: str) -> bool:
    if _OUTSIDE.search(text) or "\0" in text:
        return True
    top = text.lstrip("/").partition("/")[0]
    if text.startswith("/") and top and glob.glob(f"/{top}"):
        return True
    return os.path.expandvars(os.path.expanduser(text)) != text


def _is_part(text: str, name: str) -> bool:
    """In any case, and whatever stands between its words. A short one must be a whole word."""
    ours, theirs = (re.findall(r"[^\W_]+", each.casefold()) for each in (text, name))
    joined = "".join(ours)
    return joined in "".join(theirs) if len(joined) > 2 else joined in theirs


def _suffix(name: str) -> str:
    found = re.search(r"\.[a-z]\w*$", name.casefold())
    return found[0] if found else ""


def _listing(folder: str) -> list[str]:
    with contextlib.suppress(OSError):
        return os.listdir(folder)
    return []


def _refusal(key: str, text: str) -> InputError:
    return InputError(
        f"parameter {key!r} has {text!r:.80}, which could name a file, and the page may not choose "
        "one; give this value with --set"
    )
