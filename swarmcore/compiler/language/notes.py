"""Turns symbolic values into Python objects, by writing the *notes* of model/native/frame.pyx."""

import enum
from collections.abc import Callable, Sequence

from swarmcore.compiler.core import protocols
from swarmcore.compiler.core.context import FRAME, Context
from swarmcore.compiler.core.ir import Word, i64
from swarmcore.compiler.core.protocols import each, note
from swarmcore.compiler.core.values import Constant, Scalar, Tuple, Value, constant
from swarmcore.compiler.language.containers import lists
from swarmcore.model.native.frame import NoteCode


class Use(enum.Enum):
    """What becomes of a value that is handed to Python."""

    KEPT = enum.auto()  # Python keeps it, so a container must keep its identity
    COPIED = enum.auto()  # Python reads a copy, after the turn
    READ = enum.auto()  # Python reads it at once


class Object(Value):
    """A Python object whose class shows only as the turn runs.

    A frozen one is a number, a string, None, an enum's member or a tuple of those. Reading it
    needs no GIL.
    """

    described = "a value from a Python container"
    frozen: bool
    address: Word

    def is_immutable(self, c: Context) -> Word:
        return c.ir.compare("ne", c.operate("is_immutable", self.address), i64(0))


def write(c: Context, code: int, word: Word) -> None:
    if word.type != "i64":
        how = {"double": "bitcast", "ptr": "ptrtoint", "i1": "zext"}[word.type]
        word = c.ir.cast(how, word, "i64")
    c.operate("note", i64(code), word)


def write_call(
    c: Context,
    function: Value,
    arguments: Sequence[Value],
    keywords: dict[str, Value] | None = None,
    use: Use = Use.KEPT,
) -> None:
    note(c, function, Use.KEPT)
    note(c, Tuple(tuple, list(arguments)), use)
    if keywords:
        write_dict(c, [(constant(name), value) for name, value in keywords.items()], use)
    write(c, NoteCode.APPLY, i64(bool(keywords)))


def write_dict(c: Context, pairs: Sequence[tuple[Value, Value]], use: Use) -> None:
    for key, value in pairs:
        note(c, key, use)
        note(c, value, use)
    write(c, NoteCode.DICT, i64(2 * len(pairs)))


@note.on(Constant)
def _note_constant(c: Context, value: Constant, use: Use) -> None:
    write(c, NoteCode.OBJECT, c.address_of(value.value))


@note.on(Scalar)
def _note_number(c: Context, value: Scalar, use: Use) -> None:
    if value.is_numpy:
        plain = {"double": float, "i64": int, "i1": bool}[value.word.type]
        write_call(c, constant(value.cls), [Scalar(plain, value.word)])
    else:
        write(c, getattr(NoteCode, value.cls.__name__.upper()), value.word)


@note.on(Tuple)
def _note_tuple(c: Context, value: Tuple, use: Use) -> None:
    if value.cls is not tuple:
        write_call(c, constant(value.cls), value.items, use=use)
        return
    for item in value.items:
        note(c, item, use)
    write(c, NoteCode.TUPLE, i64(len(value.items)))


@note.on(lists.List)
def _note_list(c: Context, value: lists.List, use: Use) -> None:
    if use is Use.KEPT:
        escape(c, value.site)
    write_list(c, value, use)


def write_list(c: Context, value: lists.List, use: Use) -> None:
    if value.site in c.calls:
        c.stop("keeping a list that holds lists made at the same place", protocols.PLAIN)
    c.calls.append(value.site)
    try:
        each(c, value, lambda item: note(c, item, use))
    finally:
        c.calls.pop()
    write(c, NoteCode.LIST, lists.count_of(c, value))


@note.on(Object)
def _note_object(c: Context, value: Object, use: Use) -> None:
    if use is Use.COPIED and not value.frozen:  # it may have changed by then
        c.require(value.is_immutable(c), "passing on a container of Python's", "pass its items")
    write(c, NoteCode.OBJECT, value.address)


def escape(c: Context, site: object) -> None:
    """The container made at this site is kept, so it must be Python's own from the start."""
    if c.is_marked("escapes", site):
        c.stop("keeping such a list beyond the turn", "keep a copy made with list()")
    c.mark("escapes", site)


def made(c: Context, write_notes: Callable[[], object]) -> Object:
    """The object that some notes describe."""
    first = c.field("i64", FRAME, "frame.n_notes", "")
    write_notes()
    return Object(False, c.operate("box", first))


def finished(c: Context, value: lists.List) -> Value:
    """A newly filled list: as it is, or as a Python list if it outlives the turn."""
    if c.is_marked("escapes", value.site):
        return made(c, lambda: write_list(c, value, Use.KEPT))
    return value


def boxed(c: Context, value: Value, *, to_read: bool = False) -> Word:
    """The address of Python's object for a value."""

    def one(value: Value) -> Value:
        if isinstance(value, Object):
            return Object(False, value.address)
        if isinstance(value, Constant):
            return Object(False, c.address_of(value.value))
        if isinstance(value, Scalar) and value.cls is bool:
            return Object(False, c.ir.select(value.word, c.address_of(True), c.address_of(False)))
        if isinstance(value, Scalar) and not value.is_numpy:
            return Object(False, c.operate(f"box_{value.cls.__name__}", value.word))
        return made(c, lambda: note(c, value, Use.READ if to_read else Use.KEPT))

    return c.split(value, one).words()[0]
