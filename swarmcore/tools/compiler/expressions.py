"""A function's expressions as Cython: `real` gives a C double, and `visit` a Python object."""

import ast
import copy
import math
from typing import TYPE_CHECKING, Any

from swarmcore.tools.compiler import flow
from swarmcore.tools.compiler.inference import GEOMETRY, NUMERIC, Inference, Is, is_small_int

if TYPE_CHECKING:
    from swarmcore.tools.compiler.program import Program

COMPARISONS: list[type] = [ast.Lt, ast.LtE, ast.Eq, ast.NotEq, ast.Gt, ast.GtE]  # as C numbers them
# By Python's own functions, since Cython's shortcuts lose the sign of a zero: -0.0 + 0 is 0.0.
OPERATORS: dict[type, str] = {ast.Add: "Add", ast.Sub: "Subtract", ast.Mult: "Multiply"}
IN_C = {math.sqrt: "sqrt", math.exp: "exp", math.sin: "sin", math.cos: "cos", math.fabs: "fabs"}


def text(code: object) -> ast.Name:
    """Cython as it stands, since a name is written out unchanged."""
    return ast.Name(str(code))


def call(function: str, *arguments: ast.expr | str | int) -> ast.Call:
    """Of runtime.pxd."""
    given = [each if isinstance(each, ast.expr) else text(each) for each in arguments]
    return ast.Call(text(f"_sc.{function}"), given, [])


def operate(name: str, left: ast.expr, right: ast.expr) -> ast.Call:
    return ast.Call(text(f"_sc_number.PyNumber_{name}"), [left, right], [])


class Expressions(ast.NodeTransformer):
    def __init__(self, program: "Program", types: Inference) -> None:
        self.program, self.types, self.source = program, types, types.source
        #: What must hold when the function is entered.
        self.guards: dict[str, None] = {}
        self.settings: dict[str, None] = {}  # global numbers, which are read once in a call
        self.escaping: set[str] = set()  # the neighbours that are needed as objects

    def of(self, node: ast.expr) -> Is | None:
        return self.types.of(node)

    # As doubles

    def real(self, node: ast.expr) -> ast.expr:
        """Of a float or a number."""
        if is_small_int(node):
            return ast.Constant(float(ast.literal_eval(node)))
        if self._is_setting(node):
            name = ast.unparse(node)
            self.settings[name] = None
            return text(f"_sc_setting_{name}")
        native = self._native(node) if self.of(node) is Is.FLOAT else None
        return native or call("real", self._as_object(node))

    def _is_setting(self, node: ast.expr) -> bool:
        is_global = isinstance(node, ast.Name) and self.types.is_global(node.id)
        return (
            is_global
            and type(value := self.types.constant(node)) in (int, float)
            and abs(value) < 2**53
        )

    def _native(self, node: ast.expr) -> ast.expr | None:
        """A float that C can work out."""
        match node:
            case ast.Constant():
                return node
            case ast.Name(id=name):
                return text(f"_sc_real_{name}")
            case ast.UnaryOp(op=op, operand=operand):
                return ast.UnaryOp(op, self.real(operand))
            case ast.BoolOp(op=op, values=values):
                return ast.BoolOp(op, list(map(self.real, values)))
            case ast.IfExp(test=test, body=first, orelse=second):
                return ast.IfExp(self.test(test), self.real(first), self.real(second))
            case ast.BinOp(left=left, op=op, right=right):
                if Is.FLOAT not in (self.of(left), self.of(right)):
                    return None
                if isinstance(op, ast.Add | ast.Sub | ast.Mult):
                    return ast.BinOp(self.real(left), op, self.real(right))
                if isinstance(op, ast.Div | ast.Pow):
                    name = "divide" if isinstance(op, ast.Div) else "power"
                    return call(name, self.real(left), self.real(right))
            case ast.Attribute():
                return self._column(node, "real")
            case ast.Call(args=[first, *rest], keywords=[]) if self.of(first) is Is.FLOAT:
                return self._function(node, first, rest)
        return None

    def _function(self, node: ast.Call, first: ast.expr, rest: list[ast.expr]) -> ast.expr | None:
        function = self.types.constant(node.func)
        if function is min or function is max:
            result = self.real(first)
            for other in rest:
                result = call("least" if function is min else "most", result, self.real(other))
            return result
        name = (
            "fabs" if function is abs else next((n for f, n in IN_C.items() if f is function), None)
        )
        return (
            call(name, self.program.hold(function), self.real(first)) if name and not rest else None
        )

    def _column(self, node: ast.Attribute, form: str) -> ast.expr | None:
        owner, name, program = self.of(node.value), node.attr, self.program
        if owner is Is.ME and name in program.own:
            return call(
                f"own_{form}", self.visit(node.value), program.kind.cohort.column_index(name)
            )
        if owner is not Is.NEIGHBOR or not isinstance(node.value, ast.Name):
            return None
        where = f"_sc_turn_{node.value.id}", f"_sc_hit_{node.value.id}"
        if name == "id":
            return call("their_id", *where)
        number = program.engine.column_number(name)
        if name in GEOMETRY:
            return call("told", *where, number)
        return call(f"their_{form}", *where, number, program.hold(name))

    def test(self, node: ast.expr) -> Any:
        """Where only its truth matters."""
        match node:
            case ast.BoolOp(op=op, values=values):
                return ast.BoolOp(op, list(map(self.test, values)))
            case ast.UnaryOp(op=ast.Not(), operand=operand):
                return ast.UnaryOp(ast.Not(), self.test(operand))
            case ast.Compare():
                return self._comparison(node) or self.visit(node)
        if self.of(node) is Is.FLOAT:
            return ast.Compare(self.real(node), [ast.NotEq()], [ast.Constant(0.0)])
        return self.visit(node)

    def _comparison(self, node: ast.Compare) -> ast.expr | None:
        operands = [node.left, *node.comparators]
        kinds = list(map(self.of, operands))
        if Is.FLOAT not in kinds or any(type(op) not in COMPARISONS for op in node.ops):
            return None
        if all(self.of(e) is Is.FLOAT or is_small_int(e) or self._is_setting(e) for e in operands):
            first, *rest = map(self.real, operands)
            return ast.Compare(first, node.ops, rest)
        if kinds == list(NUMERIC):
            how = COMPARISONS.index(type(node.ops[0]))
            return call("compare", self.real(node.left), self.visit(operands[1]), how)
        return None

    # As objects

    def visit(self, node: ast.AST) -> Any:
        if not isinstance(node, ast.expr):
            return super().visit(copy.copy(node))
        is_read = isinstance(getattr(node, "ctx", ast.Load()), ast.Load)
        native = self._native(node) if is_read and self.of(node) is Is.FLOAT else None
        return call("box", native) if native else self._as_object(node)

    def _as_object(self, node: ast.expr) -> Any:
        return super().visit(copy.copy(node))

    def generic_visit(self, node: ast.AST) -> ast.AST:
        """On copies, since the types of the original nodes are still asked for."""
        for name, value in ast.iter_fields(node):
            if isinstance(value, list):
                setattr(node, name, list(value))
        if not isinstance(node, flow.SCOPES):
            return super().generic_visit(node)
        # What a scope starts from is worked out outside it.
        start = self.visit(node.args if isinstance(node, ast.Lambda) else node.generators[0].iter)
        self.types.hidden.append(flow.bound_in(node))
        super().generic_visit(node)
        self.types.hidden.pop()
        if isinstance(node, ast.Lambda):
            node.args = start
        else:
            node.generators[0].iter = start
        return node

    def visit_Constant(self, node: ast.Constant) -> ast.expr:
        if isinstance(node.value, int | float | complex):
            return text(self.program.hold(node.value))
        return node

    def visit_BinOp(self, node: ast.BinOp) -> Any:
        if type(node.op) not in OPERATORS:
            return self.generic_visit(node)
        return operate(OPERATORS[type(node.op)], self.visit(node.left), self.visit(node.right))

    def visit_Compare(self, node: ast.Compare) -> ast.expr:
        return call("box", self._comparison(node) or self.generic_visit(node))  # type: ignore[arg-type]

    def visit_UnaryOp(self, node: ast.UnaryOp) -> Any:
        return (
            call("box", self.test(node))
            if isinstance(node.op, ast.Not)
            else self.generic_visit(node)
        )

    def visit_Name(self, node: ast.Name) -> ast.expr:
        name, code, hold = node.id, self.source.code, self.program.hold
        function = self.source.function
        if self.types.is_global(name):
            scope = hold(function.__globals__)
            if not isinstance(node.ctx, ast.Load):
                return ast.Subscript(text(scope), text(hold(name)))
            if self.of(node) is Is.NUMBER:
                self.guards[f"_sc.is_number({scope}.get({hold(name)}))"] = None
            return call("look_up", scope, hold(function.__builtins__), hold(name))
        if name in code.co_freevars and not any(name in scope for scope in self.types.hidden):
            return text(f"{hold(function.__closure__[code.co_freevars.index(name)])}.cell_contents")
        if self.of(node) is Is.NEIGHBOR:
            self.escaping.add(name)
        return text(f"_sc_real_{name}") if self.of(node) is Is.FLOAT else node

    def visit_Attribute(self, node: ast.Attribute) -> Any:
        if isinstance(node.ctx, ast.Load) and self.of(node) is Is.NUMBER:
            if column := self._column(node, "number"):
                return column
            if self.of(node.value) is Is.AGENT:
                agent = next(iter(self.types.parameters))
                self.guards[f"_sc.has_number({agent}, {self.program.hold(node.attr)})"] = None
        if node.attr.startswith("__") and not node.attr.endswith("__"):
            scopes = self.source.code.co_qualname.split(".")
            if len(scopes) > 1 and scopes[-2] != "<locals>":
                node.attr = f"_{scopes[-2].lstrip('_')}{node.attr}"
        return self.generic_visit(node)

    def visit_Call(self, node: ast.Call) -> ast.expr:
        target, program = node.func, self.program
        if self.types.constant(target) is super and not node.args:
            first = ast.Name(next(iter(self.types.parameters), "self"), ast.Load())
            node.args = [ast.Name("__class__", ast.Load()), first]
        self.generic_visit(node)
        if isinstance(target, ast.Attribute) and isinstance(target.value, ast.Name):
            owner, who = self.of(target.value), text(target.value.id)
            if owner in (Is.AGENT, Is.ACTIONS) and (found := program.method(owner, target.attr)):
                name, takes_me = found
                node.func = text(name)
                node.args[:0] = [who, call("me_for", who)] if takes_me else [who]
        elif isinstance(target, ast.Name):
            original = self.types.constant(target)
            if copied := program.helper(original, self.source):
                node.func = call("either", node.func, program.hold(original), copied)
        return node
