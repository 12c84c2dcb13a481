"""Control flow: branches that merge their variables, loops, and stops.

Types flow forward. Where a loop shows that an earlier guess was too narrow, the wider one is noted
in `Facts`, and the whole function is written again, until a pass learns nothing new.
"""

import collections
import contextlib
import dataclasses
import functools
from collections.abc import Callable, Hashable, Iterable, Mapping
from typing import Any, NamedTuple, NoReturn

from swarmcore.compiler.core.ir import FALSE, TRUE, Block, Builder, Word, i64
from swarmcore.compiler.core.values import NONE, Constant, Scalar, Union, Value, fitted, widen

Writer = Callable[[], object]  # writes some code, and returns its Value if it has one
Variables = dict[Hashable, Value]
MOST_INSTRUCTIONS = 40_000
FUEL = 1 << 27  # passes through open-ended loops in one turn, which no signal can interrupt
OUT_OF_FUEL = "a turn of very many passes through a loop"


class Unreachable(Exception):
    """The code being written has no way to go on: it has jumped away, or stopped."""


class Stop(NamedTuple):
    """A place at which a turn may be left to the interpreter."""

    file: str
    line: int
    reason: str
    advice: str | None  # None where the turn would raise, or meets a rare value


@dataclasses.dataclass
class Facts:
    """What the passes so far have learnt."""

    carried: dict[Hashable, Variables] = dataclasses.field(default_factory=dict)  # by loop
    items: dict[Hashable, Value] = dataclasses.field(default_factory=dict)  # templates, by list
    scopes: dict[Hashable, int] = dataclasses.field(default_factory=dict)
    marks: set[Hashable] = dataclasses.field(default_factory=set)
    classes: list[type] | None = None  # those that the model's modules name
    wanted: set[str] = dataclasses.field(default_factory=set)  # cases to compile on demand


def _as_value(result: object) -> Value:
    return result if isinstance(result, Value) else NONE


class Junction:
    """A point at which several paths meet, each with a value."""

    def __init__(self, flow: "Flow") -> None:
        self.flow = flow
        self.edges: list[tuple[Block, Variables, Value]] = []

    def add(self, value: object = None) -> None:
        self.edges.append((self.flow.ir.block, self.flow.variables, _as_value(value)))

    def leave(self, value: Value | None = None) -> NoReturn:
        self.add(value)
        raise Unreachable

    def attempt(self, code: Writer) -> None:
        with contextlib.suppress(Unreachable):
            self.add(code())

    def close(self) -> Value:
        """Go on from here. A variable that some path lacks is dropped."""
        if not self.edges:
            raise Unreachable
        flow, ir = self.flow, self.flow.ir
        (ir.block, flow.variables, value), *others = self.edges
        if not others:
            return value
        blocks, target = [block for block, _, _ in self.edges], ir.new_block()

        def merge(values: list[Value]) -> Value:
            if all(value is values[0] for value in values):
                return values[0]
            template, columns = functools.reduce(widen, values), []
            for ir.block, value in zip(blocks, values, strict=True):
                columns.append(fitted(ir, value, template))
            merged = (
                words[0]
                if len(set(words)) == 1
                else ir.phi(target, ir.register(words[0].type), [*zip(words, blocks, strict=True)])
                for words in zip(*columns, strict=True)
            )
            return template.with_words(merged)

        flow.variables = {
            name: merge([variables[name] for _, variables, _ in self.edges])
            for name in flow.variables
            if all(name in variables for _, variables, _ in others)
        }
        value = merge([value for _, _, value in self.edges])
        for ir.block in blocks:
            ir.jump(target)
        ir.block = target
        return value


class Variable:
    """A variable that the compiler adds itself, such as the total of a `sum`."""

    def __init__(self, flow: "Flow", value: Value) -> None:
        self.flow, self.key = flow, flow.site()
        flow.changing.add(self.key)
        self.value = value

    @property
    def value(self) -> Value:
        return self.flow.variables[self.key]

    @value.setter
    def value(self, value: Value) -> None:
        self.flow.variables[self.key] = value

    @property
    def word(self) -> Word:
        return self.value.words()[0]

    def end(self) -> Value:
        return self.flow.variables.pop(self.key)


class Flow:
    def __init__(self, facts: Facts) -> None:
        self.ir, self.facts = Builder(), facts
        self.variables: Variables = {}
        self.changing: set[Hashable] = set()  # variables that the next loop is expected to change
        self.has_learnt = False  # if so, this pass's code is thrown away
        self.stops: dict[Stop, Block] = {}
        #: The scope, file, line and column of the present code.
        self.position: tuple[Hashable, str, int, int] = None, "", 0, 0
        self.open_loops: tuple[Block, ...] = ()  # the heads of those around the present code
        #: The code to write where this owner turns out to lack this attribute, as in `hasattr`.
        self.if_absent: dict[tuple[Value, str], Writer] = {}
        self._sites: collections.Counter[Hashable] = collections.Counter()
        self._fuel: Word | None = None

    @property
    def loops(self) -> int:
        return len(self.open_loops)

    def site(self) -> Hashable:
        """A new name for something made here, which is the same in every pass."""
        self._sites[self.position] += 1
        return self.position, self._sites[self.position]

    def scope_id(self) -> int:
        """As `site`, but short, since it is part of the positions inside a call."""
        return self.facts.scopes.setdefault(self.site(), len(self.facts.scopes))

    def mark(self, *fact: Hashable) -> None:
        """Note something that code written earlier should have known."""
        self.has_learnt |= fact not in self.facts.marks
        self.facts.marks.add(fact)

    def is_marked(self, *fact: Hashable) -> bool:
        return fact in self.facts.marks

    # Stops

    def _stop_block(self, reason: str, advice: str | None) -> Block:
        stop = Stop(*self.position[1:3], reason, advice)
        if stop not in self.stops:
            self.stops[stop] = self.ir.new_block()
        return self.stops[stop]

    def stop(self, reason: str, advice: str | None = None) -> NoReturn:
        self.ir.jump(self._stop_block(reason, advice))
        raise Unreachable

    def refuse(self, what: str, value: Value, advice: str) -> NoReturn:
        """Stop at an operation that a value lacks. With None that is the model's own error."""
        is_none = isinstance(value, Constant) and value.value is None
        self.stop(what.format(value.describe()), None if is_none else advice)

    def require(self, condition: Word, reason: str, advice: str | None = None) -> None:
        if condition == FALSE:
            self.stop(reason, advice)
        if condition != TRUE:
            self.go_on_if(condition, self._stop_block(reason, advice))

    def go_on_if(self, condition: Word, otherwise: Block) -> None:
        onward = self.ir.new_block()
        self.ir.fork(condition, onward, otherwise, likely=True)
        self.ir.block = onward

    def check_size(self) -> None:
        if self.ir.size > MOST_INSTRUCTIONS:
            self.stop("the turn's code is too large", "split the turn into phases")

    def burn_fuel(self) -> None:
        ir = self.ir
        if self._fuel is None:
            self._fuel = ir.scratch(8)
            ir.entry.phis.append(f"store i64 {FUEL}, {self._fuel}")
        left = ir.op("sub", ir.load("i64", self._fuel), i64(1))
        ir.store(left, self._fuel)
        self.require(ir.compare("ne", left, i64(0)), OUT_OF_FUEL)

    # Branches

    def _paths(self, paths: Iterable[tuple[Block, Writer]]) -> Value:
        after, variables, position = Junction(self), self.variables, self.position
        for self.ir.block, code in paths:
            self.variables, self.position = dict(variables), position
            after.attempt(code)
        self.position = position
        return after.close()

    def branch(self, condition: Word, yes: Writer, no: Writer = lambda: None) -> Value:
        if condition in (TRUE, FALSE):
            return _as_value(yes() if condition == TRUE else no())
        blocks = self.ir.new_block(), self.ir.new_block()
        self.ir.fork(condition, *blocks)
        return self._paths(zip(blocks, (yes, no), strict=True))

    def when(self, condition: Word, code: Writer) -> None:
        def without_value() -> None:
            code()

        self.branch(condition, without_value)

    def search(
        self, code: Callable[[Callable[[Value], NoReturn]], object], otherwise: Writer
    ) -> Value:
        """The code is given a function by which it leaves with a result, if it finds one."""
        done = Junction(self)
        with contextlib.suppress(Unreachable):
            code(done.leave)
            done.add(otherwise())
        return done.close()

    def switch(
        self, word: Word, cases: Mapping[int, Writer], otherwise: Writer | None = None
    ) -> Value:
        """Without `otherwise`, one of the cases is sure to hold."""
        cases = dict(cases)
        otherwise = otherwise or cases.popitem()[1]
        if not cases or word.text.lstrip("-").isdigit():
            return _as_value((cases.get(int(word.text), otherwise) if cases else otherwise)())
        blocks = [self.ir.new_block() for _ in range(len(cases) + 1)]
        table = " ".join(
            f"{word.type} {case}, label %{block.label}"
            for case, block in zip(cases, blocks, strict=False)
        )
        self.ir.do(f"switch {word}, label %{blocks[-1].label} [{table}]")
        return self._paths(zip(blocks, [*cases.values(), otherwise], strict=True))

    def split(self, value: Value, code: Callable[[Any], object]) -> Value:
        """Write the code once for each thing that a value may be."""
        if not isinstance(value, Union):
            return _as_value(code(value))
        self.check_size()
        cases = {k: functools.partial(code, each) for k, each in enumerate(value.alternatives)}
        return self.switch(value.tag, cases)

    # Loops

    def forever(self, body: Callable[[], object]) -> NoReturn:
        """An endless loop. The body gets out of it by leaving to a Junction."""
        ir, carried = self.ir, self.facts.carried.setdefault(self.site(), {})
        incoming: dict[Hashable, list[Word]] = {}
        for name, value in self.variables.items():
            if name in carried or name in self.changing:
                carried[name] = widen(carried.get(name) or value.template(), value)
                incoming[name] = fitted(ir, value, carried[name])
        before, head = ir.block, ir.new_block()
        ir.jump(head)
        ir.block = head
        phis = {name: [ir.register(w.type) for w in words] for name, words in incoming.items()}
        at_head = self.variables | {n: carried[n].with_words(iter(w)) for n, w in phis.items()}
        sources = [(before, incoming)]
        self.variables, self.open_loops = dict(at_head), (*self.open_loops, head)
        with contextlib.suppress(Unreachable):
            body()
            for name, old in at_head.items():
                if (new := self.variables.get(name, old)) is not old:
                    wider = widen(carried[name] if name in phis else old.template(), new)
                    if name not in phis or wider.signature() != carried[name].signature():
                        carried[name], self.has_learnt = wider, True
            if not self.has_learnt:
                ends = {name: self.variables.get(name, at_head[name]) for name in phis}
                sources.append((ir.block, {n: fitted(ir, ends[n], carried[n]) for n in phis}))
            ir.jump(head)
        self.open_loops = self.open_loops[:-1]
        for name, registers in phis.items():
            for k, register in enumerate(registers):
                ir.phi(head, register, [(words[name][k], block) for block, words in sources])
        raise Unreachable

    def loop(self, goes_on: Callable[[], Word], body: Callable[[], object]) -> None:
        after, position = Junction(self), self.position

        def once() -> None:
            self.branch(goes_on(), lambda: None, after.leave)
            body()

        with contextlib.suppress(Unreachable):
            self.forever(once)
        self.position = position
        after.close()

    def count(self, end: Word | Callable[[], Word], body: Callable[[Word], object]) -> None:
        """For each k from 0 up to the end, which a function can give anew each time."""
        index = Variable(self, Scalar(int, i64(0)))

        def once() -> None:
            k = index.word
            body(k)
            index.value = Scalar(int, self.ir.op("add nuw nsw", k, i64(1)))

        self.loop(
            lambda: self.ir.compare("slt", index.word, end if isinstance(end, Word) else end()),
            once,
        )
        index.end()
