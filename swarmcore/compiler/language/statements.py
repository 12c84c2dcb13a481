"""Statements, and the inlining of calls. A node that has no method here stops the turn."""

import __future__

import ast
import contextlib
import functools
import linecache
import sys
from collections.abc import Callable, Sequence
from typing import Any

from swarmcore.compiler.core import protocols
from swarmcore.compiler.core.context import WOULD_RAISE, Context
from swarmcore.compiler.core.flow import Junction, Unreachable
from swarmcore.compiler.core.values import NONE, Tuple, Value, constant
from swarmcore.compiler.language import objects, operators, patterns, source
from swarmcore.compiler.language.containers import dicts, iterators, lists
from swarmcore.compiler.language.expressions import OPERATORS, Closure, Expressions
from swarmcore.compiler.language.externals import Function, getter, read
from swarmcore.compiler.language.scopes import Scope
from swarmcore.model.native.inputs import Absent, Fetch

DEEPEST = 24  # calls within calls
Keywords = dict[str, Value]
NAMES = {ast.With: "a `with` statement", ast.ClassDef: "a class inside a function"}


class InlinedCall(Expressions):
    """One inlined call."""

    def __init__(
        self, c: Context, function: Function, parent: Scope | None, node: source.Definition
    ):
        given = node.args
        arguments = [*given.posonlyargs, *given.args, *given.kwonlyargs, given.vararg, given.kwarg]
        outer, shared = (source.declared_names(node, how) for how in (ast.Nonlocal, ast.Global))
        names = {each.arg for each in arguments if each} | source.assigned_names(node)
        super().__init__(c, function, parent, names - outer - shared, shared)
        self.node, self.returns = node, Junction(c)
        self.loops: list[tuple[Junction, Junction]] = []  # where `break` and `continue` go
        self.visit: lists.Visit = lambda item: None  # writes the code that gets what is yielded

    def bind(
        self, arguments: list[Value], keywords: Keywords, default: Callable[[str], Value | None]
    ) -> None:
        c, given, keywords = self.c, self.node.args, dict(keywords)
        positional = [each.arg for each in (*given.posonlyargs, *given.args)]
        values = dict(zip(positional, arguments, strict=False))
        for name in [each.arg for each in (*given.args, *given.kwonlyargs)]:
            if name in keywords:
                values[name] = c.stop(WOULD_RAISE) if name in values else keywords.pop(name)
        for name in (*positional, *(each.arg for each in given.kwonlyargs)):
            values[name] = values.get(name) or default(name) or c.stop(WOULD_RAISE)
        if given.vararg:
            values[given.vararg.arg] = Tuple(tuple, arguments[len(positional) :])
        elif len(arguments) > len(positional):
            c.stop(WOULD_RAISE)
        if given.kwarg:
            pairs = [(constant(name), value) for name, value in keywords.items()]
            values[given.kwarg.arg] = dicts.new_dict(c, pairs) if pairs else dicts.empty_dict(c)
        elif keywords:
            c.stop(WOULD_RAISE)
        for name, value in values.items():
            self.store(name, value)

    def result(self) -> Value:
        """What the call gives. A generator's code is written into the loop that consumes it."""

        def produce(visit: lists.Visit) -> None:
            _require_no_recursion(self.c, self.node)
            self.visit = visit
            self.run()

        if source.is_generator(self.node):
            return iterators.new_iterator(self.c, produce)
        return self.run()

    def run(self) -> Value:
        c, node, position = self.c, self.node, self.c.position
        c.calls.append(node)
        c.callers.append((*position[1:3], getattr(node, "name", "<lambda>")))
        if isinstance(node, ast.Lambda):
            self.returns.attempt(lambda: self.evaluate(node.body))
        else:
            self.returns.attempt(lambda: self.block(node.body))
        c.calls.pop()
        c.callers.pop()
        c.position, self.is_open = position, False
        for _, c.variables, _ in self.returns.edges:
            self.close()
        return self.returns.close()

    def block(self, statements: Sequence[ast.stmt]) -> None:
        for node in statements:
            self.at(node).check_size()
            handler: Callable[[Any], object] | None = getattr(self, f"_{type(node).__name__}", None)
            if handler is None:
                what = NAMES.get(type(node), f"this kind of statement ({type(node).__name__})")
                self.c.stop(what, "do without it, or only in the turns that need it")
            handler(node)

    def _Pass(self, node: ast.stmt) -> None:
        pass

    _Global = _Nonlocal = _Pass

    def _Expr(self, node: ast.Expr) -> None:
        match node.value:
            case ast.Yield(value=value):
                self.visit(NONE if value is None else self.evaluate(value))
            case ast.YieldFrom(value=value):
                iterable = self.container(value)
                lists.iterate(self.at(node), iterable, self.visit)
            case ast.Constant():
                pass
            case value:
                self.evaluate(value)

    def _Assign(self, node: ast.Assign) -> None:
        value = self.evaluate(node.value)
        for target in node.targets:
            self.assign(target, value)

    def _AnnAssign(self, node: ast.AnnAssign) -> None:
        if node.value is not None:
            self.assign(node.target, self.evaluate(node.value))
        elif not node.simple:
            self.c.stop("an annotation of an attribute, without a value", "leave it out")

    def _AugAssign(self, node: ast.AugAssign) -> None:
        target = node.target

        def changed(old: Value) -> Value:
            right = self.evaluate(node.value)
            return operators.in_place(self.at(node), OPERATORS[type(node.op)], old, right)

        if isinstance(target, ast.Name):
            self.assign(target, changed(self._Name(target)))
        elif isinstance(target, ast.Attribute):
            owner = self.evaluate(target.value)
            new = changed(protocols.attribute(self.at(node), owner, target.attr))
            protocols.set_attribute(self.c, owner, target.attr, new)
        else:
            owner, key = self.evaluate(target.value), self.evaluate(target.slice)
            protocols.set_item(
                self.c, owner, key, changed(protocols.item(self.at(node), owner, key))
            )

    def _Delete(self, node: ast.Delete) -> None:
        for target in node.targets:
            if not isinstance(target, ast.Subscript) or isinstance(target.slice, ast.Slice):
                self.c.stop("`del` of anything but one item", "assign None, or make a new list")
            owner, key = self.evaluate(target.value), self.evaluate(target.slice)
            self.at(target).split(owner, functools.partial(_delete_item, self.c, key))

    def _Return(self, node: ast.Return) -> None:
        self.returns.leave(NONE if node.value is None else self.evaluate(node.value))

    def _Raise(self, node: ast.Raise) -> None:
        self.c.stop("it raises an error")

    def _Assert(self, node: ast.Assert) -> None:
        if not sys.flags.optimize:
            self.choose(node.test, lambda: None, lambda: self.at(node).stop("an assertion fails"))

    def _Try(self, node: ast.Try) -> None:
        """No exception is raised in a kernel: the turn stops, and the interpreter catches it."""
        if node.finalbody:
            self.c.stop("`finally`", "do without it")
        self.block([*node.body, *node.orelse])

    def _If(self, node: ast.If) -> None:
        self.choose(node.test, lambda: self.block(node.body), lambda: self.block(node.orelse))

    def _FunctionDef(self, node: ast.FunctionDef) -> None:
        if node.decorator_list:
            self.c.stop("a decorated function inside a function", "define it at the module's top")
        function = self._Lambda(node)
        if not self.code.co_flags & __future__.annotations.compiler_flag:
            self._look_up_annotations(node)
        self.store(node.name, function)

    def _look_up_annotations(self, node: ast.FunctionDef) -> None:
        """Python works them out, which fails if they have a name that does not exist."""
        arguments = (each for each in ast.walk(node.args) if isinstance(each, ast.arg))
        for annotation in filter(None, [node.returns, *(each.annotation for each in arguments)]):
            if source.has_call(annotation):
                self.c.stop("a call in an annotation", "leave it out")
            for each in ast.walk(annotation):
                if isinstance(each, ast.Name):
                    self.evaluate(each)

    def _module(self, name: str) -> Value:
        path = self.c.steps.given(sys.modules).child(Fetch.ITEM, name)
        if self.c.steps[path].found is Absent:
            self.c.steps.same(path)
            self.c.stop("the first import of a module")
        return read(self.c, path)

    def _Import(self, node: ast.Import) -> None:
        for alias in node.names:
            module, top = self._module(alias.name), alias.name.partition(".")[0]
            self.store(alias.asname or top, module if alias.asname else self._module(top))

    def _ImportFrom(self, node: ast.ImportFrom) -> None:
        if node.level or not node.module:
            self.c.stop("a relative import inside a function", "import it at the module's top")
        for alias in node.names:
            value = protocols.attribute(self.c, self._module(node.module), alias.name)
            self.store(alias.asname or alias.name, value)

    # Loops

    def _pass_through(self, node: ast.For | ast.While, after: Junction) -> None:
        onward = Junction(self.c)
        self.loops.append((after, onward))
        with self.changing(source.assigned_names(node), expected=False):
            onward.attempt(lambda: self.block(node.body))
        self.loops.pop()
        self.at(node)
        onward.close()

    def _For(self, node: ast.For) -> None:
        iterable, after = self.container(node.iter), Junction(self.c)

        def visit(item: Value) -> None:
            self.assign(node.target, item)
            self._pass_through(node, after)

        def to_the_end() -> None:
            with self.changing(source.assigned_names(node)):
                lists.iterate(self.at(node), iterable, visit)
            self.block(node.orelse)

        after.attempt(to_the_end)
        after.close()

    def _While(self, node: ast.While) -> None:
        c, after, ended = self.c, Junction(self.c), Junction(self.c)

        def once() -> None:
            c.burn_fuel()
            self.decide(node.test, again := Junction(c), ended)
            again.close()
            self._pass_through(node, after)

        with contextlib.suppress(Unreachable), self.changing(source.assigned_names(node)):
            c.forever(once)
        with contextlib.suppress(Unreachable):
            ended.close()
            self.block(node.orelse)
            after.add()
        after.close()

    def _Break(self, node: ast.Break) -> None:
        self.loops[-1][0].leave()

    def _Continue(self, node: ast.Continue) -> None:
        self.loops[-1][1].leave()

    def _Match(self, node: ast.Match) -> None:
        subject, after = self.evaluate(node.subject), Junction(self.c)

        def take(case: ast.match_case, otherwise: Junction) -> None:
            patterns.bind(self, case.pattern, subject, otherwise)
            if case.guard:
                self.decide(case.guard, holds := Junction(self.c), otherwise)
                holds.close()
            self.block(case.body)

        def in_order() -> None:
            for case in node.cases:
                otherwise = Junction(self.c)
                after.attempt(functools.partial(take, case, otherwise))
                otherwise.close()

        after.attempt(in_order)
        after.close()


def _delete_item(c: Context, key: Value, owner: Value) -> None:
    """Wherever `pop(key)` compiles and does not raise, it does what `del` does."""
    container = owner if isinstance(owner, lists.List) else objects.changeable(c, owner)
    protocols.call(c, protocols.method(c, container, "pop"), [key], {})


def _require_no_recursion(c: Context, node: source.Definition) -> None:
    if node in c.calls or len(c.calls) > DEEPEST:
        c.stop("a function that calls itself", "write it as a loop")


def _enter(
    c: Context, function: Function, parent: Scope | None, node: source.Definition
) -> InlinedCall:
    _require_no_recursion(c, node)
    # Python raises GeneratorExit in a generator that is dropped, which `try` could catch.
    if source.is_generator(node) and ast.Try in map(type, source.own_nodes(node)):
        c.stop("a function with both `yield` and `try`", "return a list")
    return InlinedCall(c, function, parent, node)


@protocols.call.on(Function)
def _call_function(
    c: Context, function: Function, arguments: list[Value], keywords: Keywords
) -> Value:
    code = c.steps.same(function.path.child(Fetch.CODE, None))
    linecache.lazycache(code.co_filename, c.steps[function.path].found.__globals__)  # for zip files
    try:
        body = _enter(c, function, None, source.definition_of(code, code.co_filename))
    except source.NoSource as error:
        c.stop(f"the function {error}", "keep it in a file, and restart Python after editing that")

    def default(name: str) -> Value | None:
        place = code.co_varnames.index(name)
        is_positional = place < code.co_argcount
        path = function.path.child(
            Fetch.CALL, getter("__defaults__" if is_positional else "__kwdefaults__")
        )
        if c.steps[path].found is None:
            return None
        path = path.child(Fetch.ITEM, place - code.co_argcount if is_positional else name)
        return None if c.steps[path].found is Absent else read(c, path)

    body.bind(arguments, keywords, default)
    return body.result()


@protocols.call.on(Closure)
def _call_closure(
    c: Context, closure: Closure, arguments: list[Value], keywords: Keywords
) -> Value:
    body = _enter(c, closure.scope.function, closure.scope, closure.definition)
    body.bind(arguments, keywords, closure.defaults.get)
    return body.result()


protocols.truth.on(Closure, iterators.Iterator, protocols.Builtin)(protocols.always_true)
