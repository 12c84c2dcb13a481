"""The variables of one inlined call or one comprehension, and the names that lie beyond them."""

import ast
from collections.abc import Collection, Hashable

from swarmcore.compiler.core import protocols
from swarmcore.compiler.core.context import Context
from swarmcore.compiler.core.values import Value, constant
from swarmcore.compiler.language import externals
from swarmcore.compiler.language.notes import Object
from swarmcore.model.native.inputs import Absent, Fetch

UNBOUND = constant(object())
NO_VALUE = "a variable that has no value yet"


class Scope:
    def __init__(
        self,
        c: Context,
        function: externals.Function,
        parent: "Scope | None",
        names: Collection[str],
        global_names: Collection[str] = (),
    ) -> None:
        self.c, self.function, self.parent = c, function, parent
        self.names, self.global_names = names, global_names
        self.code = c.steps[function.path].found.__code__
        self.id = c.scope_id()
        self.is_open = True
        for name in sorted(names):
            if c.is_marked("read before it is set", self.key(name)):
                c.variables[self.key(name)] = UNBOUND

    def at(self, node: ast.expr | ast.stmt | ast.pattern) -> Context:
        """The context, placed at a node of this scope's code."""
        self.c.position = self.id, self.code.co_filename, node.lineno, node.col_offset
        return self.c

    def key(self, name: str) -> Hashable:
        return self.id, name

    def close(self) -> None:
        for name in self.names:
            self.c.variables.pop(self.key(name), None)

    def owner_of(self, name: str) -> "Scope | None":
        if name in self.names:
            return self
        return (
            None if self.parent is None or name in self.global_names else self.parent.owner_of(name)
        )

    def is_free(self, name: str) -> bool:
        """Whether it is in the closure of the outermost function."""
        if name in self.global_names:
            return False
        return self.parent.is_free(name) if self.parent else name in self.code.co_freevars

    def load(self, name: str) -> Value:
        c, owner, path = self.c, self.owner_of(name), self.function.path
        if owner is not None:
            return owner.load_own(name)
        if self.is_free(name):
            path = path.child(Fetch.CELL, self.code.co_freevars.index(name))
        elif c.is_marked("assigned", name) and name in c.steps[path].found.__globals__:
            return protocols.item(c, self._globals(), constant(name))
        else:
            path = path.child(Fetch.GLOBAL, name)
        if c.steps[path].found is Absent:
            c.steps.same(path)
            c.stop(NO_VALUE)
        return externals.read(c, path)

    def load_own(self, name: str) -> Value:
        c, key = self.c, self.key(name)
        if not self.is_open:
            c.stop("a function or generator that outlives its caller", "pass the values to it")
        if key not in c.variables:
            c.mark("read before it is set", key)
            c.stop(NO_VALUE)
        if not c.is_marked("read before it is set", key):
            return c.variables[key]
        return c.split(
            c.variables[key],
            lambda one: c.stop(NO_VALUE) if one.merge_key == UNBOUND.merge_key else one,
        )

    def store(self, name: str, value: Value) -> None:
        c, owner = self.c, self.owner_of(name)
        if owner is not None and owner.is_open:
            c.variables[owner.key(name)] = value
        elif owner is not None or self.is_free(name):
            c.stop("setting a variable of an outer function", "keep it on the world, or on `self`")
        else:
            c.mark("assigned", name)
            protocols.item(c, self._globals(), constant(name))  # a new one could hide a built-in
            protocols.set_item(c, self._globals(), constant(name), value)

    def _globals(self) -> Object:
        path = self.function.path.child(Fetch.CALL, externals.getter("__globals__"))
        return Object(False, self.c.found(path))
