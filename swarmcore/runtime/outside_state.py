"""State that a model keeps in globals, classes or default arguments, where no save finds it."""

import ast
import types
import weakref
from typing import Any

from swarmcore.cluster.user_code.bytecode import names_in
from swarmcore.cluster.user_code.caches import is_cache
from swarmcore.cluster.user_code.contents import Contents, Tokens
from swarmcore.cluster.user_code.reach import Place, Reach
from swarmcore.compiler.language.source import NoSource, definition_of
from swarmcore.kernel.errors import StateError
from swarmcore.model.world import World
from swarmcore.runtime.model_code import are_plugins, classes_of
from swarmcore.runtime.what_if.code_names import later_code

ADDERS = ("add", "append", "appendleft", "extend", "update")  # methods that give nothing back
MOST_MODELS = 32  # whose places are kept
#: By weak references to the classes of a model, since a local class may hold on to its world.
_places: dict[tuple[weakref.ref[type], ...], list[Place]] = {}


class OutsideState:
    """Made when a world starts or is loaded."""

    def __init__(self, world: World) -> None:
        classes = classes_of(world)
        key = tuple(map(weakref.ref, classes))
        if (places := _places.get(key)) is None:
            if len(_places) >= MOST_MODELS:
                _places.clear()
            places = _places[key] = _find_places(world, classes)
        self._at_start = [(place, _tokens(place)) for place in places]

    def check_unchanged(self) -> None:
        for place, tokens in self._at_start:
            if _tokens(place) != tokens:
                raise StateError(
                    f"cannot save {place.label}: the run has changed it, but it is outside the "
                    "world; make it an attribute of the world, or draw from the world's `random`"
                )


def _tokens(place: Place) -> Tokens:
    return Contents(Reach()).of(place.read())


class _Names(Contents):
    """Collects the names of the attributes inside a value."""

    names: set[str]

    def visit(self, value: Any, name: str = "") -> None:
        self.names.add(name)
        super().visit(value, name)


def _find_places(world: World, classes: list[type]) -> list[Place]:
    """Those that the code of the run draws from, or both changes and reads."""
    if are_plugins(classes):
        return []  # `swarmcore check` covers those
    functions, reach = later_code(world), Reach()
    used = [names_in(function.__code__) for function in functions]
    words = set().union(*(each.words for each in used))
    written = set().union(*(each.assigned | each.filled for each in used))
    Contents(reach).of(classes)
    found = []
    for place in reach.places:  # which grow meanwhile
        contents = _Names(reach)
        contents.names = set()
        contents.of(place.read(), place.key)
        names = contents.names & written
        is_state = any(_is_read(n, functions) and not is_cache(n, functions) for n in names)
        if place.key in words and (contents.streams or is_state):
            found.append(place)
    return found


def _is_read(name: str, functions: list[types.FunctionType]) -> bool:
    """A log or a count that the model only adds to decides nothing."""
    for code in (each.__code__ for each in functions):
        if name in names_in(code).words:
            try:
                nodes = list(ast.walk(definition_of(code, code.co_filename)))
            except NoSource:
                return True
            written = [each for node in nodes for each in _written_by(node)]
            for node in nodes:
                is_it = name in (getattr(node, "id", None), getattr(node, "attr", None))
                if is_it and node not in written:
                    return True
    return False


def _written_by(statement: ast.AST) -> list[ast.expr]:
    """The expressions that lead to its target, as `a` and `a.b` do in `a.b[k] += 1`."""
    match statement:
        case ast.Assign([target]) | ast.AugAssign(target):
            chain = [target]
        case ast.Expr(ast.Call(ast.Attribute(target, method))) if method in ADDERS:
            chain = [target]
        case _:
            return []
    while isinstance(chain[-1], ast.Attribute | ast.Subscript):
        chain.append(chain[-1].value)
    return chain
