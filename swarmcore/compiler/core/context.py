"""All that one pass of the compiler keeps, and how its code reaches the engine."""

import contextlib
import operator
from collections.abc import Hashable, Iterator
from typing import Any

from swarmcore.compiler.core.flow import Facts, Flow
from swarmcore.compiler.core.ir import FIXED, NULL, Block, Word, f64, i64
from swarmcore.compiler.core.layout import Layout
from swarmcore.compiler.core.paths import Path, Root, Steps
from swarmcore.compiler.core.values import constant
from swarmcore.model.engine import Engine, Kind
from swarmcore.model.native import (
    addresses,
    number_operations,
    object_operations,
    turn_operations,
    value_operations,
)
from swarmcore.model.native.inputs import Fetch

# The translation of each kind of space adds its own to these two.
OPERATIONS = (
    turn_operations.OPERATIONS
    | number_operations.OPERATIONS
    | value_operations.OPERATIONS
    | object_operations.OPERATIONS
)
#: The operations whose results depend on where the agent is. Each space adds its own.
SENSING = {"look", "send"}
OFFSETS = dict(addresses.OFFSETS)
Slot = tuple[Any, ...]  # says what a slot holds
# The kernel's arguments.
SLOTS, TURN, FRAME = (Word("ptr", f"%{name}") for name in ("slots", "turn", "frame"))
ROW = Word("i64", "%row")
WOULD_RAISE = "it raises an error, or gives a number that is not finite"
UNUSUAL_OBJECT = "it raises an error, such as KeyError, or meets an object that is not plain data"
_WITHOUT_CONTAINERS = {
    "box_int",
    "box_float",
    "attribute",
    "has_member",
    "put_attribute",
    "change_bytes",
    "anyone",
}
_SETTINGS = {name: operator.attrgetter(name) for name in ("in_turn", "checks_races")}
_TYPES = {"i": "i64", "s": "i64", "n": "i64", "d": "double", "f": "double", "v": "void"}


class Context(Flow):
    def __init__(self, facts: Facts, engine: Engine, kind: Kind, layout: Layout, steps: Steps):
        super().__init__(facts)
        self.engine, self.kind, self.layout, self.steps = engine, kind, layout, steps
        #: What each slot holds: a Step, or the name of an address that `link` works out.
        self.slots: dict[Slot, int] = {}
        self.written: dict[Slot, int] = {}  # hidden columns, with the bytes of a value
        self.attributes: set[str] = set()  # the agent's attributes that the code has looked for
        self.sized: set[Hashable] = set()  # sites of lists whose item template has been used
        self.left_out: set[str] = set()  # the reasons of stops that are compiled on demand
        self.consumed: set[object] = set()  # iterators that have been used
        self.calls: list[object] = []  # the code of the functions being inlined
        self.callers: list[tuple[str, int, str]] = []  # for each: where it is called, and its name
        self.without_gil: Block | None = None  # where a thread goes that meets a Python object
        self.reads_memory = self.reads_objects = self.has_shared_effects = False
        self.starts_afresh = False  # what has been learnt of sites does not hold for the next pass
        self.in_action = 0  # how many of the world's rules and actions are being inlined
        self.variables["has moved"] = constant(False)

    def setting(self, name: str) -> bool:
        """Of the phase: `in_turn` or `checks_races`. The kernel takes it for granted."""
        return bool(
            self.steps.same(self.steps.given(Root.ENGINE).child(Fetch.CALL, _SETTINGS[name]))
        )

    @contextlib.contextmanager
    def inside_action(self) -> Iterator[None]:
        self.in_action += 1
        try:
            yield
        finally:
            self.in_action -= 1

    def mark_eager(self, *fact: Hashable) -> None:
        """As `mark`, for a fact that makes queries eager. Their lists renumber the other sites."""
        self.starts_afresh |= not self.is_marked(*fact)
        self.mark(*fact)

    def may_have_landed(self) -> bool:
        return self.variables["has moved"].python_value() is not False and self.setting("in_turn")

    def before_sensing(self) -> None:
        """In turn, a move lands at once. If nothing can tell, it is left for the turn's commit."""
        if self.may_have_landed():
            self.mark_eager("lands")
            self.mark_eager("changes what it sees")

    def after_move(self) -> None:
        self.variables["has moved"] = constant(True)
        if self.is_marked("lands") and self.setting("in_turn"):
            self.operate("land")

    def on_demand(self, reason: str) -> None:
        """Stop here, unless a turn has met such a case: few models do, and its code is large."""
        if reason not in self.facts.wanted:
            self.left_out.add(reason)
            self.stop(reason)

    def places(self) -> list[tuple[str, int, str]]:
        """The file, line and function of each entry that a traceback would have here."""
        lines = [caller[:2] for caller in self.callers[1:]] + [self.position[1:3]]
        return [(*line, caller[2]) for line, caller in zip(lines, self.callers, strict=False)]

    def slot(self, *name: Hashable, type: str = "ptr") -> Word:
        number = self.slots.setdefault(name, len(self.slots))
        return self.ir.load(type, SLOTS, 8 * number, FIXED)

    def found(self, path: Path, type: str = "ptr") -> Word:
        """The number or the address that a path leads to."""
        step = self.steps[path]
        word = self.slot(step, type=type)
        step.slot = self.slots[(step,)]
        return word

    def address_of(self, value: Any) -> Word:
        return self.found(self.steps.given(value))

    def field(self, type: str, owner: Word, name: str, metadata: str = FIXED) -> Word:
        """A field of one of the engine's structs; an i32 comes as an i64."""
        word = self.ir.load(type, owner, OFFSETS[name], metadata)
        return self.ir.cast("sext", word, "i64") if type == "i32" else word

    def column(self, name: Slot, size: int, row: Word, *, seen: bool = False) -> Word:
        """The address of a row's value, in the column of this slot."""
        values = self.slot(*name)
        return self.ir.at(
            self.field("ptr", values, f"values.{'seen' if seen else 'data'}"), row, size
        )

    def is_finite(self, word: Word) -> Word:
        return self.ir.compare("olt", self.ir.intrinsic("fabs.f64", "double", word), f64(1e999))

    def operate(self, name: str, *arguments: Word) -> Word:
        """Call one of the engine's operations, and stop the turn if it fails."""
        ir, operation = self.ir, OPERATIONS[name]
        if name in SENSING:
            self.before_sensing()
        letters, result = operation.signature.split(">")
        given = iter(arguments)
        words = [{"T": TURN, "F": FRAME}.get(letter) or next(given) for letter in letters]
        for letter, word in zip(letters, words, strict=True):
            if word.type != _TYPES.get(letter, "ptr"):
                raise TypeError(f"{name} takes {letters}, but is given {words}")
        if operation.needs_gil:
            self.reads_objects |= name not in _WITHOUT_CONTAINERS
            self.without_gil = self.without_gil or ir.new_block()
            has_gil = ir.compare("ne", self.field("ptr", FRAME, "frame.inputs"), NULL)
            self.go_on_if(has_gil, self.without_gil)
        type = _TYPES.get(result, "ptr")
        call = f"call {type} {self.slot('operation', name).text}({', '.join(map(str, words))})"
        call += " nounwind willreturn" + " memory(none)" * operation.pure
        if result == "v":
            ir.do(call)
            return NULL
        word = ir.emit(type, call)
        if result in "snfo":
            test, limit = {"s": ("eq", i64(0)), "n": ("sge", i64(0))}.get(result, ("ne", NULL))
            holds = self.is_finite(word) if result == "f" else ir.compare(test, word, limit)
            on_objects = operation.needs_gil or name in value_operations.OPERATIONS
            self.require(holds, UNUSUAL_OBJECT if on_objects else WOULD_RAISE)
        return word
