"""Which of a function's variables could not be kept in C."""

import ast
from collections.abc import Iterator

SCOPES = (ast.Lambda, ast.ListComp, ast.SetComp, ast.DictComp, ast.GeneratorExp)


def names_in(node: ast.AST, context: type) -> set[str]:
    return {n.id for n in ast.walk(node) if isinstance(n, ast.Name) and isinstance(n.ctx, context)}


def bound_in(scope: ast.AST) -> set[str]:
    """The variables of a lambda or a comprehension."""
    if isinstance(scope, ast.Lambda):
        return {node.arg for node in ast.walk(scope.args) if isinstance(node, ast.arg)}
    loops: list[ast.comprehension] = getattr(scope, "generators", [])
    return {name for loop in loops for name in names_in(loop.target, ast.Store)}


def captured(body: list[ast.stmt]) -> set[str]:
    """The names that a lambda or a comprehension uses."""
    scopes = (node for each in body for node in ast.walk(each) if isinstance(node, SCOPES))
    return {name for scope in scopes for name in names_in(scope, ast.expr_context)}


def only_inner(function: ast.FunctionDef) -> set[str]:
    """The variables of its comprehensions alone, which newer Pythons list among its own."""
    scopes = [node for node in ast.walk(function) if isinstance(node, SCOPES)]
    inside = {node for scope in scopes for node in ast.walk(scope)}
    outer = {
        node.arg if isinstance(node, ast.arg) else node.id
        for node in set(ast.walk(function)) - inside
        if isinstance(node, ast.arg) or (isinstance(node, ast.Name) and type(node.ctx) is ast.Store)
    }
    return {name for scope in scopes for name in bound_in(scope)} - outer


def maybe_unbound(body: list[ast.stmt], bound: set[str]) -> set[str]:
    """The names that may be read before they have a value, where Python raises and C would not.

    It errs on the safe side: a loop, a `try` or a `with` is not relied on to assign anything.
    """
    found: set[str] = set()

    def run(statements: list[ast.stmt], bound: set[str]) -> set[str] | None:
        """What is bound afterwards, or None if the end is never reached."""
        bound = set(bound)
        for statement in statements:
            for part in _parts(statement):
                found.update(names_in(part, ast.Load) - bound)
            match statement:
                case ast.If():
                    ends = [run(branch, bound) for branch in (statement.body, statement.orelse)]
                    if not (reached := [end for end in ends if end is not None]):
                        return None
                    bound = set.intersection(*reached)
                case ast.For():
                    run(statement.body, bound | names_in(statement.target, ast.Store))
                    run(statement.orelse, bound)
                case ast.While() | ast.With() | ast.Try():
                    for block in _blocks(statement):
                        run(block, bound)
                case ast.AugAssign():
                    found.update(names_in(statement.target, ast.Store) - bound)
                case ast.Assign(targets=targets):
                    bound.update(*(names_in(target, ast.Store) for target in targets))
                case ast.AnnAssign(target=target, value=ast.expr()):
                    bound |= names_in(target, ast.Store)
                case ast.Return() | ast.Raise() | ast.Continue() | ast.Break():
                    return None
        return bound

    run(body, bound)
    return found


def _parts(node: ast.AST) -> Iterator[ast.AST]:
    """Of a statement, without the statements inside it."""
    for child in ast.iter_child_nodes(node):
        if isinstance(child, ast.ExceptHandler):
            yield from _parts(child)
        elif not isinstance(child, ast.stmt):
            yield child


def _blocks(statement: ast.stmt) -> list[list[ast.stmt]]:
    blocks = [getattr(statement, name, []) for name in ("body", "orelse", "finalbody")]
    return blocks + [handler.body for handler in getattr(statement, "handlers", ())]
