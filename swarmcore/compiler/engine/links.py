"""Links and messages."""

import copy
import functools
import math
from collections.abc import Callable

from swarmcore.compiler.core import protocols
from swarmcore.compiler.core.context import ROW, WOULD_RAISE, Context
from swarmcore.compiler.core.ir import NULL, Word, f64, i64
from swarmcore.compiler.core.protocols import Members, is_constant, is_true, word_of
from swarmcore.compiler.core.values import NONE, Scalar, Value, constant
from swarmcore.compiler.engine import actions, found, queries, requests
from swarmcore.compiler.engine.actions import ANYWHERE, REQUESTS
from swarmcore.compiler.engine.found import NeighborValue
from swarmcore.compiler.language import constants, externals, notes, numbers, objects
from swarmcore.compiler.language.containers import lists
from swarmcore.model.links import Links
from swarmcore.model.native.addresses import SEND
from swarmcore.model.native.frame import NoteCode
from swarmcore.model.native.inputs import Fetch
from swarmcore.model.phase.messages import Message

ANY_LAYER = EVERYBODY = -1
MESSAGE = Members()
SENDS_CONTAINERS = "sends containers"  # a mark on the turn, which may then expect some too


def _layer(c: Context, layer: Value) -> Word:
    def one(layer: Value) -> Value:
        if is_constant(layer, None):
            return constant(ANY_LAYER)
        if isinstance(layer, externals.External) and issubclass(layer.cls, Links):
            layer = constant(c.steps.same(layer.path.child(Fetch.CALL, externals.getter("name"))))
        layers = c.layout.layers
        return constants.text_of(
            c,
            layer,
            lambda name: constant(layers[name]) if name in layers else c.stop(WOULD_RAISE),
            layers,
        )

    return word_of(c.split(layer, one))


def _flag(c: Context, value: Value) -> Word:
    return numbers.whole(c, Scalar(bool, is_true(c, value)))


def _linked(c: Context, source: Word, row: Word, inward: Word, layer: Value) -> queries.HitList:
    count = c.operate("linked", source, row, inward, _layer(c, layer), first := c.ir.scratch(8))
    return queries.HitList(c.layout.agent_populations, True, c.ir.load("ptr", first), count)


def _own_links(c: Context, inward: bool, layer: Value, kind: Value) -> Value:
    hits = _linked(c, i64(c.layout.own), ROW, i64(inward), layer)
    return queries.with_kinds(c, kind, lambda _, kinds: queries.of_kinds(c, hits, kinds))


@ANYWHERE.method
def out_neighbors(c: Context, _: Value, layer: Value = NONE, kind: Value = NONE) -> Value:
    return _own_links(c, False, layer, kind)


@ANYWHERE.method
def in_neighbors(c: Context, _: Value, layer: Value = NONE, kind: Value = NONE) -> Value:
    return _own_links(c, True, layer, kind)


def with_neighbor(c: Context, other: Value, code: Callable[[NeighborValue], object]) -> Value:
    return c.split(
        other, lambda one: code(one) if isinstance(one, NeighborValue) else c.stop(WOULD_RAISE)
    )


def _is_another(c: Context, query: queries.Filtered, one: NeighborValue, counts: Word) -> Word:
    return c.ir.negate(one.is_at(c, i64(c.layout.own), ROW))


@REQUESTS.method
def neighbors_of(
    c: Context, me: Value, other: Value, layer: Value = NONE, inward: Value = constant(False)
) -> Value:
    if c.layout.on_ranks:
        c.stop(WOULD_RAISE)

    def of(one: NeighborValue) -> Value:
        hits = _linked(c, one.source, one.row, _flag(c, inward), layer)
        return queries.filtered(c, hits, _is_another)

    return with_neighbor(c, other, of)


@REQUESTS.method
def link(
    c: Context,
    me: Value,
    other: Value,
    layer: Value = NONE,
    weight: Value = constant(1.0),
    inward: Value = constant(False),
) -> None:
    words = _layer(c, layer), numbers.as_real(c, weight), _flag(c, inward)
    with_neighbor(c, other, lambda one: c.operate("link", one.source, one.row, *words))


@REQUESTS.method
def unlink(
    c: Context, me: Value, other: Value, layer: Value = NONE, inward: Value = constant(False)
) -> None:
    words = _layer(c, layer), _flag(c, inward)
    with_neighbor(c, other, lambda one: c.operate("unlink", one.source, one.row, *words))


@ANYWHERE.method
def send(c: Context, sender: Value, body: Value, to: Value = NONE, layer: Value = NONE) -> None:
    def receiver(to: Value) -> Value:
        if is_constant(to, None):
            return constant(EVERYBODY)
        word = found.id_word(c, to) if isinstance(to, NeighborValue) else numbers.as_index(c, to)
        c.require(c.ir.compare("sge", word, i64(0)), WOULD_RAISE)
        return Scalar(int, word)

    def one(body: Value) -> None:
        number, first = body.as_variable(), c.ir.scratch(8)
        if isinstance(number, Scalar) and number.cls is float:  # the request itself can hold it
            c.operate("send", *words, number.word, first)
            return
        count = c.operate("send", *words, f64(math.nan), first)
        if requests.may_change(body):
            c.mark(SENDS_CONTAINERS)
        protocols.note(c, constant(Message), notes.Use.KEPT)
        protocols.note(c, actions.id_(c, sender), notes.Use.KEPT)
        requests.note_copy(c, body)
        notes.write(c, NoteCode.TUPLE, i64(2))
        notes.write(c, NoteCode.APPLY, i64(0))
        requests.attach(c, SEND, c.ir.load("i64", first), count)

    words = word_of(c.split(to, receiver)), _layer(c, layer)
    c.split(body, one)


class MessageValue(Value):
    described = "a message"
    address: Word
    copy: Word  # the reader's own copy of the body; null where only frozen bodies are expected


protocols.attribute.on(MessageValue)(MESSAGE.get)
protocols.truth.on(MessageValue)(protocols.always_true)


@MESSAGE.property
def sender(c: Context, message: MessageValue) -> Value:
    return Scalar(int, c.field("i64", message.address, "message.sender"))


@MESSAGE.property
def body(c: Context, message: MessageValue) -> Value:
    if c.is_marked(SENDS_CONTAINERS):
        return notes.Object(False, message.copy)

    def expect_containers() -> None:
        c.on_demand("the first message whose body is a container")
        c.mark(SENDS_CONTAINERS)
        c.stop("a message whose body is a container")  # the next pass does not get here

    shared = c.operate("shared_body_of", message.address)
    c.when(c.ir.compare("eq", c.operate("is_immutable", shared), i64(0)), expect_containers)
    return notes.Object(True, shared)


def _opened(c: Context, address: Word) -> MessageValue:
    """Copying needs the GIL, which a turn that expects only frozen bodies can do without."""
    if not c.is_marked(SENDS_CONTAINERS):
        return MessageValue(address, NULL)
    shared = notes.Object(False, c.operate("shared_body_of", address))
    copied = functools.partial(objects.call_pure, c, copy.deepcopy, shared)
    own = c.branch(shared.is_immutable(c), lambda: shared, copied)
    return MessageValue(address, notes.boxed(c, own))


@ANYWHERE.method
def messages(c: Context, _: Value) -> Value:
    count = c.operate("inbox", out := c.ir.scratch(8))
    first, made = c.ir.load("ptr", out), lists.new_list(c, count)
    add = functools.partial(lists.append, c, made)
    c.count(count, lambda k: add(_opened(c, c.ir.load("ptr", c.ir.at(first, k, 8)))))
    return notes.finished(c, made)
