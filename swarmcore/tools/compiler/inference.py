"""What each variable and expression of a function is sure to be.

An annotation is never taken on trust, since Python does not check it: it only says what is worth
testing when the function is entered.
"""

import ast
import enum
import math
from collections.abc import Iterator
from typing import TYPE_CHECKING, Any

from swarmcore.model.neighbors import Neighbors
from swarmcore.tools.compiler import flow
from swarmcore.tools.compiler.source import Source

if TYPE_CHECKING:
    from swarmcore.tools.compiler.program import Program


class Is(enum.Enum):
    FLOAT = enum.auto()  # exactly a float, so it can be a C double
    NUMBER = enum.auto()  # a Python object that is exactly a float, an int or a bool
    AGENT = enum.auto()
    ACTIONS = enum.auto()
    ME = enum.auto()
    RANDOM = enum.auto()
    NEIGHBORS = enum.auto()
    NEIGHBOR = enum.auto()  # the variable of a loop over those
    ANY = enum.auto()


NUMERIC = (Is.FLOAT, Is.NUMBER)
ARITHMETIC = (ast.Add, ast.Sub, ast.Mult, ast.Div, ast.FloorDiv, ast.Mod)
GEOMETRY = ("dx", "dy", "dz", "distance", "link_weight")
QUERIES = ("neighbors", "perceptions", "out_neighbors", "in_neighbors")
NARROWINGS = ("within", "where", "filter", "shuffled")
DRAWS = ("random", "uniform", "normal", "exponential", "lognormal", "gamma", "triangular")
REAL_FUNCTIONS: list[object] = [
    float,
    math.sqrt,
    math.exp,
    math.expm1,
    math.log,
    math.log2,
    math.log10,
    math.log1p,
]
REAL_FUNCTIONS += [
    math.sin,
    math.cos,
    math.tan,
    math.asin,
    math.acos,
    math.atan,
    math.atan2,
    math.tanh,
]
REAL_FUNCTIONS += [math.fabs, math.hypot, math.dist, math.pow, math.fmod, math.copysign, math.fsum]
UNKNOWN = object()


def join(*kinds: Is | None) -> Is | None:
    """None is what has not been worked out yet."""
    known = set(kinds) - {None}
    if len(known) < 2:
        return next(iter(known), None)
    return Is.NUMBER if known == set(NUMERIC) else Is.ANY


class Inference:
    def __init__(self, program: "Program", source: Source, leading: tuple[Is, ...]) -> None:
        self.program, self.source, tree = program, source, source.tree
        code, arguments = source.code, tree.args
        self.locals = {*code.co_varnames, *code.co_cellvars} - flow.only_inner(tree)
        self.hidden: list[set[str]] = []  # the variables of the lambdas and comprehensions around
        names = [each.arg for each in arguments.posonlyargs + arguments.args + arguments.kwonlyargs]
        self.parameters = {name: self._expected(name) for name in names}
        self.parameters |= dict(zip(names, leading, strict=False))
        rest = [each.arg for each in (arguments.vararg, arguments.kwarg) if each]
        #: By a variable's name, or by ".name" for an attribute of the agent.
        self.kinds: dict[str, Is | None] = {**self.parameters, **dict.fromkeys(rest, Is.ANY)}
        if leading[:1] == (Is.AGENT,):
            self.kinds |= {f".{name}": Is.NUMBER for name in program.numbers_kept(source)}
        self._in_python = flow.captured(tree.body) | flow.maybe_unbound(tree.body, {*names, *rest})
        self._settle()

    def _expected(self, parameter: str) -> Is:
        hint = self.source.hints.get(parameter)
        hint = getattr(hint, "__origin__", hint)
        if isinstance(hint, type) and hint is not object:
            if issubclass(self.program.kind.actions_class, hint):
                return Is.ACTIONS
            if issubclass(self.program.kind.cohort.me_class, hint):
                return Is.ME
        return {float: Is.FLOAT, int: Is.NUMBER, Neighbors: Is.NEIGHBORS}.get(
            hint if isinstance(hint, type) else object, Is.ANY
        )

    def _settle(self) -> None:
        """Widen each variable until it holds whatever is assigned to it."""
        for last_resort in (None, Is.ANY):
            for name in self.locals:
                self.kinds[name] = self.kinds.get(name) or last_resort
            before = None
            while before != self.kinds:
                before = dict(self.kinds)
                for name, kind in self._bindings():
                    if name in self.kinds:
                        self.kinds[name] = join(self.kinds[name], kind)
                for name in self._in_python & self.locals:
                    boxed: dict[Is | None, Is] = {Is.FLOAT: Is.NUMBER, Is.NEIGHBOR: Is.ANY}
                    self.kinds[name] = boxed.get(self.kinds[name], self.kinds[name])

    def _bindings(self) -> Iterator[tuple[str, Is | None]]:
        typed: dict[ast.AST, Is | None] = {}
        for node in self.source.walk():
            match node:
                case ast.Assign(targets=targets, value=value):
                    for target in targets:
                        for part, given in pairs(target, value):
                            typed[part] = self._value(given)
                case ast.AnnAssign(target=target, value=given):
                    typed[target] = None if given is None else self._value(given)
                case ast.AugAssign(target=target, op=op, value=value):
                    typed[target] = self.of(ast.BinOp(target, op, value))
                case ast.For(target=target, iter=items):
                    typed[target] = self._item(items)
                case ast.ExceptHandler(name=str(name)) | ast.alias(asname=str(name)):
                    yield name, Is.ANY
                case ast.alias(name=name):
                    yield name.partition(".")[0], Is.ANY
                case ast.Name(id=name, ctx=ast.Store() | ast.Del()):
                    yield name, typed.get(node, Is.ANY)
                case ast.Attribute(attr=name, ctx=ast.Store() | ast.Del()):
                    yield f".{name}", typed.get(node, Is.ANY)

    def _value(self, node: ast.expr) -> Is | None:
        kind = self.of(node)
        return Is.ANY if kind is Is.NEIGHBOR else kind

    def _item(self, items: ast.expr) -> Is | None:
        if isinstance(items, ast.Call) and self.constant(items.func) is range:
            return Is.NUMBER
        kind = self.of(items)
        return kind and (Is.NEIGHBOR if kind is Is.NEIGHBORS else Is.ANY)

    def is_global(self, name: str) -> bool:
        scopes = self.locals, self.source.code.co_freevars, *self.hidden
        return not any(name in scope for scope in scopes)

    def constant(self, node: ast.expr) -> Any:
        """What a global, or a name in the module `math`, is now; else UNKNOWN."""
        function = self.source.function
        match node:
            case ast.Name(id=name) if self.is_global(name):
                if name not in self.source.rebound_globals:
                    return function.__globals__.get(name, function.__builtins__.get(name, UNKNOWN))
            case ast.Attribute(value=module, attr=name) if self.constant(module) is math:
                return getattr(math, name, UNKNOWN)
        return UNKNOWN

    def of(self, node: ast.expr) -> Is | None:
        match node:
            case ast.Constant(value=float(value)) if math.isfinite(value):
                return Is.FLOAT
            case ast.Constant(value=int()):
                return Is.NUMBER
            case ast.Name(id=name) if any(name in scope for scope in self.hidden):
                return Is.ANY
            case ast.Name(id=name) if name in self.locals:
                return self.kinds.get(name)
            case ast.Name() | ast.Attribute() if type(self.constant(node)) in (float, int):
                is_sure = isinstance(node, ast.Attribute) and type(self.constant(node)) is float
                return Is.FLOAT if is_sure else Is.NUMBER
            case ast.Attribute(value=owner, attr=name):
                return (kind := self.of(owner)) and self._attribute(kind, name, owner)
            case ast.UnaryOp(op=ast.USub() | ast.UAdd(), operand=operand):
                return self._one_of([operand])
            case ast.BoolOp(values=options):
                return self._one_of(options)
            case ast.IfExp(body=first, orelse=second):
                return self._one_of([first, second])
            case ast.BinOp():
                return self._operation(node)
            case ast.Call():
                return self._call(node)
        return Is.ANY

    def _one_of(self, options: list[ast.expr]) -> Is | None:
        kind = join(*map(self.of, options))
        return kind if kind in (None, *NUMERIC) else Is.ANY

    def _attribute(self, owner: Is, name: str, node: ast.expr) -> Is | None:
        if owner is Is.AGENT:
            return self.kinds.get(f".{name}", Is.ANY)
        if owner is Is.NEIGHBOR and isinstance(node, ast.Name):
            if name in GEOMETRY:
                return Is.FLOAT
            return Is.NUMBER if name == "id" else self.program.shown.get(name, Is.ANY)
        if owner is Is.ME and name in self.program.own:
            return self.program.own[name]
        if self.program.is_core(owner, name):
            known = {"random": Is.RANDOM, "id": Is.NUMBER}
            return Is.FLOAT if name in ("now", "max_move", "sight") else known.get(name, Is.ANY)
        return Is.ANY

    def _operation(self, node: ast.BinOp) -> Is | None:
        kinds = self.of(node.left), self.of(node.right)
        if any(kind not in (None, *NUMERIC) for kind in kinds):
            return Is.ANY
        if None in kinds:
            return None
        if isinstance(node.op, ast.Pow):  # any other power may be complex
            return kinds[0] if is_small_int(node.right) else Is.ANY
        if not isinstance(node.op, ARITHMETIC):
            return Is.ANY
        return Is.FLOAT if Is.FLOAT in kinds or isinstance(node.op, ast.Div) else Is.NUMBER

    def _call(self, node: ast.Call) -> Is | None:
        function = self.constant(node.func)
        if any(function is each for each in REAL_FUNCTIONS):
            return Is.FLOAT
        if function is len:
            return Is.NUMBER
        if not node.keywords and (
            len(node.args) == 1
            if function is abs
            else (function is min or function is max) and node.args[1:]
        ):
            return self._one_of(node.args)
        if not isinstance(node.func, ast.Attribute):
            return Is.ANY
        owner, name = self.of(node.func.value), node.func.attr
        if owner is None:
            return None
        if name in QUERIES and self.program.is_core(owner, name):
            return Is.NEIGHBORS
        if owner is Is.NEIGHBORS and name in NARROWINGS:
            return Is.NEIGHBORS
        return Is.FLOAT if owner is Is.RANDOM and name in DRAWS else Is.ANY


def is_small_int(node: ast.expr) -> bool:
    """A literal that is exactly a double too."""
    return isinstance(node, ast.Constant) and type(node.value) is int and node.value < 2**53


def pairs(target: ast.expr, value: ast.expr) -> list[tuple[ast.expr, ast.expr]]:
    """`a, b = 1, 2` as its two assignments. Any other assignment is one."""
    if isinstance(target, ast.Tuple) and isinstance(value, ast.Tuple):
        parts = target.elts + value.elts
        is_plain = not any(isinstance(part, ast.Starred) for part in parts)
        if is_plain and len(target.elts) == len(value.elts):
            return list(zip(target.elts, value.elts, strict=True))
    return [(target, value)]
