"""What a turn may ask of a space itself, as in `me.world.grid.id_of((x, y))`. None can change."""

import functools
from typing import Any

from swarmcore.compiler.core import protocols
from swarmcore.compiler.core.context import WOULD_RAISE, Context
from swarmcore.compiler.core.ir import Word, i64
from swarmcore.compiler.core.paths import Path
from swarmcore.compiler.core.protocols import Builtin, is_true, word_of
from swarmcore.compiler.core.values import Same, Scalar, Tuple, Value
from swarmcore.compiler.language import attributes, externals, notes, numbers
from swarmcore.compiler.language.containers import lists
from swarmcore.compiler.language.externals import External
from swarmcore.model.native.inputs import Fetch
from swarmcore.spaces.continuous.space import ContinuousSpace
from swarmcore.spaces.discrete.grid import Grid
from swarmcore.spaces.discrete.space import CellSpace


def _path(space: External, name: str) -> Path:
    return space.path.child(Fetch.CALL, externals.getter(name))


def _left_to_python(c: Context, path: Path, space: External, name: str) -> Value:
    return Builtin(_caller(name), space)


@functools.cache
def _caller(name: str) -> protocols.Handler:
    def call(c: Context, space: External, /, *arguments: Value) -> Value:
        given = notes.boxed(c, Tuple(tuple, list(arguments)), to_read=True)
        return notes.Object(False, c.operate("call_pure", c.found(_path(space, name)), given))

    return call


def _sides(c: Context, grid: External) -> list[Word]:
    return [word_of(side) for side in lists.items_in(externals.read(c, _path(grid, "shape")))]


def _whole(c: Context, value: Value) -> Word:
    def one(number: Scalar) -> Value:
        if number.cls is not int:
            c.refuse("a cell given as {}", number, "convert it with int()")
        return number

    return word_of(numbers.with_number(c, value, one))


def _id_of(c: Context, grid: External, coordinates: Value) -> Value:
    ir, sides = c.ir, _sides(c, grid)
    flags = lists.items_in(externals.read(c, _path(grid, "wrap_by_axis")))
    wrap = [is_true(c, flag) for flag in flags]

    def one(coordinates: Value) -> Value:
        if not isinstance(coordinates, Tuple) or len(coordinates.items) != len(sides):
            c.refuse("id_of() of {}", coordinates, "give a tuple, such as (x, y)")
        cell = i64(0)
        for given, side, wraps in zip(coordinates.items, sides, wrap, strict=True):
            place = _whole(c, given)
            rest = ir.op("srem", place, side)
            rest = ir.select(ir.compare("slt", rest, i64(0)), ir.op("add", rest, side), rest)
            c.require(ir.op("or", wraps, ir.compare("eq", rest, place)), WOULD_RAISE)
            cell = ir.op("add", ir.op("mul", cell, side), rest)
        return Scalar(int, cell)

    return c.split(coordinates, one)


def _coordinates(c: Context, grid: External, ids: Value) -> Value:
    rest = _whole(c, ids)
    places: list[Value] = []
    for side in reversed(_sides(c, grid)):
        places.insert(0, Scalar(int, c.ir.op("urem", rest, side)))
        rest = c.ir.op("udiv", rest, side)
    c.require(c.ir.compare("eq", rest, i64(0)), WOULD_RAISE)
    return Tuple(tuple, places)


def _native(handler: protocols.Handler) -> Any:
    return lambda c, path, space, name: Builtin(handler, space)


for _cls, _names, _how in [
    (CellSpace, "shape cells dims", attributes.read_ahead),
    (Grid, "size wrap wrap_by_axis", attributes.read_ahead),
    (Grid, "id_of", _native(_id_of)),
    (Grid, "coordinates", _native(_coordinates)),
    (ContinuousSpace, "size origin dims wrap wrap_by_axis", attributes.read_ahead),
    (ContinuousSpace, "contains wrapped offset distance line_of_sight", _left_to_python),
]:
    attributes.DESCRIPTORS |= {Same(vars(_cls)[_name]): _how for _name in _names.split()}
