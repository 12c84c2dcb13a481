"""A function as Cython. A comment before each statement says which line it came from."""

import ast
import copy
from typing import TYPE_CHECKING, Any

from swarmcore.model.neighbors import Neighbors
from swarmcore.tools.compiler.expressions import OPERATORS, Expressions, call, operate, text
from swarmcore.tools.compiler.inference import NUMERIC, Inference, Is, pairs

if TYPE_CHECKING:
    from swarmcore.tools.compiler.program import Program


def line(code: str) -> ast.stmt:
    return ast.Expr(text(code))


def assign(target: ast.expr, value: ast.expr) -> ast.stmt:
    return ast.Assign([target], value, lineno=0)


class Translation(Expressions):
    def __init__(self, program: "Program", types: Inference, number: int) -> None:
        super().__init__(program, types)
        self._number = number
        self._declared: list[str] = []
        self._loops: list[tuple[str, list[ast.stmt]]] = []  # over neighbours, with their bodies

    def function(self) -> ast.stmt:
        tree, types, original = self.source.tree, self.types, self.source.function
        body = self._block(tree.body)
        for name, loop in self._loops:
            if name in self.escaping:
                loop.insert(
                    1, assign(text(name), call("neighbor", f"_sc_turn_{name}", f"_sc_hit_{name}"))
                )
        for name in sorted(types.locals):
            if types.kinds[name] is Is.FLOAT:
                self._declared.append(f"double _sc_real_{name} = 0")
            elif types.kinds[name] is Is.NEIGHBOR:
                self._declared += f"Turn _sc_turn_{name}", f"Hit _sc_hit_{name}"
        scope = self.program.hold(original.__globals__)
        settings = {name: f"{scope}.get({self.program.hold(name)})" for name in self.settings}
        self._declared += [f"double _sc_setting_{name}" for name in settings]
        self.guards |= {f"_sc.is_exact({value})": None for value in settings.values()}
        opening = [self._origin(tree), *(line(f"cdef {each}") for each in self._declared)]
        arguments = self._arguments()
        if guards := [*filter(None, map(self._guard, types.parameters)), *self.guards]:
            fallback = f"return {self.program.hold(original)}({_passed_on(arguments)})"
            opening.append(ast.If(text(f"not ({' and '.join(guards)})"), [line(fallback)], []))
        for name in types.parameters:
            if types.kinds[name] is Is.FLOAT:
                opening.append(assign(text(f"_sc_real_{name}"), call("real", name)))
        opening += [line(f"_sc_setting_{name} = _sc.real({v})") for name, v in settings.items()]
        made = copy.copy(tree)
        made.name, made.args, made.body = f"_sc_f{self._number}", arguments, opening + body
        made.decorator_list, made.returns = [], None
        vars(made)["type_params"] = []  # from Python 3.12; Cython does not read them
        return made

    def _arguments(self) -> ast.arguments:
        arguments, function = copy.deepcopy(self.source.tree.args), self.source.function
        for node in ast.walk(arguments):
            if isinstance(node, ast.arg):
                node.annotation = None
        arguments.defaults = [text(self.program.hold(each)) for each in function.__defaults__ or ()]
        given = function.__kwdefaults__ or {}
        arguments.kw_defaults = [
            text(self.program.hold(given[each.arg])) if each.arg in given else None
            for each in arguments.kwonlyargs
        ]
        return arguments

    def _guard(self, parameter: str) -> str | None:
        kind, expected = self.program.kind, self.types.parameters[parameter]
        if self.types.kinds[parameter] is Is.ANY:
            return None
        if expected in NUMERIC:
            return f"_sc.is_{'float' if expected is Is.FLOAT else 'number'}({parameter})"
        classes = {Is.AGENT: kind.cls, Is.ACTIONS: kind.actions_class, Is.ME: kind.cohort.me_class}
        return f"_sc.is_a({parameter}, {self.program.hold(classes.get(expected, Neighbors))})"

    def _origin(self, node: ast.stmt) -> ast.stmt:
        return line(f"# {self._number}:{node.lineno}")

    def _temporary(self, c_type: str) -> str:
        self._declared.append(f"{c_type} _sc_t{len(self._declared)}")
        return f"_sc_t{len(self._declared) - 1}"

    def visit(self, node: ast.AST) -> Any:
        made = super().visit(node)
        if not isinstance(node, ast.stmt):
            return made
        return [self._origin(node), *(made if isinstance(made, list) else [made])]

    def _block(self, statements: list[ast.stmt]) -> list[ast.stmt]:
        return [made for statement in statements for made in self.visit(statement)]

    # Assignments

    def _store(self, target: ast.expr, value: ast.expr, is_real: bool) -> ast.stmt:
        """`value` is Cython already."""
        if is_real and isinstance(target, ast.Attribute) and self._is_own_real(target):
            index = self.program.kind.cohort.column_index(target.attr)
            return ast.Expr(call("set_real", self.visit(target.value), index, value))
        stays_real = isinstance(target, ast.Name) and self.of(target) is Is.FLOAT
        return assign(
            self.visit(target), call("box", value) if is_real and not stays_real else value
        )

    def _is_own_real(self, target: ast.Attribute) -> bool:
        return self.of(target.value) is Is.ME and self.program.own.get(target.attr) is Is.FLOAT

    def visit_Assign(self, node: ast.Assign) -> list[ast.stmt]:
        parts = pairs(node.targets[0], node.value) if len(node.targets) == 1 else []
        values = [value for _, value in parts] or [node.value]
        made, stores = [], []
        for k, value in enumerate(values):
            is_real = self.of(value) is Is.FLOAT
            result = self.real(value) if is_real else self.visit(value)
            if len(parts) != 1:  # all values are worked out before any is stored
                name = text(self._temporary("double" if is_real else "object"))
                made.append(assign(name, result))
                result = name
            targets = [parts[k][0]] if parts else node.targets
            stores += [self._store(target, result, is_real) for target in targets]
        return made + stores

    def visit_AnnAssign(self, node: ast.AnnAssign) -> Any:
        return (
            ast.Pass()
            if node.value is None
            else self.visit_Assign(ast.Assign([node.target], node.value))
        )

    def visit_AugAssign(self, node: ast.AugAssign) -> Any:
        target = node.target
        is_simple = isinstance(target, ast.Name) or (
            isinstance(target, ast.Attribute) and isinstance(target.value, ast.Name)
        )
        read = copy.copy(target)
        read.ctx = ast.Load()
        if is_simple and self.of(read) in NUMERIC:  # a number has no operations in place
            return self.visit_Assign(ast.Assign([target], ast.BinOp(read, node.op, node.value)))
        if type(node.op) not in OPERATORS or any(
            isinstance(n, ast.Slice) for n in ast.walk(target)
        ):
            return self.generic_visit(node)
        made = []
        if isinstance(target, ast.Name):
            place, target = self.visit(read), self.visit(target)
        else:  # its owner and its index are worked out once
            place = target = self.visit(target)
            for part in ("value", "slice") if isinstance(target, ast.Subscript) else ("value",):
                made.append(assign(name := text(self._temporary("object")), getattr(target, part)))
                setattr(target, part, name)
        result = operate(f"InPlace{OPERATORS[type(node.op)]}", place, self.visit(node.value))
        return [*made, assign(target, result)]

    # Control

    def visit_If(self, node: ast.If | ast.While) -> ast.stmt:
        node.test = self.test(node.test)
        node.body, node.orelse = self._block(node.body), self._block(node.orelse)
        return node

    visit_While = visit_If

    def visit_For(self, node: ast.For) -> Any:
        if not (isinstance(node.target, ast.Name) and self.of(node.target) is Is.NEIGHBOR):
            return self.generic_visit(node)
        name, near, k = node.target.id, self._temporary("object"), self._temporary("Py_ssize_t")
        before = [assign(text(near), self.visit(node.iter))]
        node.target, node.iter = text(k), text(f"range(_sc.count_of({near}))")
        node.body = [
            line(f"_sc_hit_{name} = _sc.hit_of({near}, {k})"),
            *self._block(node.body),
        ]
        node.orelse = self._block(node.orelse)
        self._loops.append((name, node.body))
        return [*before, assign(text(f"_sc_turn_{name}"), call("turn_for", near)), node]

    def visit_Global(self, node: ast.Global | ast.Nonlocal) -> ast.stmt:
        return ast.Pass()

    visit_Nonlocal = visit_Global


def _passed_on(arguments: ast.arguments) -> str:
    given = [each.arg for each in arguments.posonlyargs + arguments.args]
    given += [f"*{arguments.vararg.arg}"] if arguments.vararg else []
    given += [f"{each.arg}={each.arg}" for each in arguments.kwonlyargs]
    return ", ".join(given + ([f"**{arguments.kwarg.arg}"] if arguments.kwarg else []))
