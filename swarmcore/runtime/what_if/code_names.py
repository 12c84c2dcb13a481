"""Which parameters and attributes a model's code reads, at its start and later in its run."""

import dis
import inspect
import itertools
import types
from collections.abc import Iterable

from swarmcore.model.context import context_of
from swarmcore.model.world import World
from swarmcore.runtime.model_code import classes_of, codes_in, functions_of, reachable

#: How the names begin of a world's methods that only its start depends on, or nothing does.
NOT_LATER = ("setup", "populate", "metrics", "look", "paint")
Functions = list[types.FunctionType]


def code_of_method(world: World, method: str) -> Functions:
    """One of the world's, and all that it may call."""
    return reachable([inspect.getattr_static(type(world), method)], type(world))


def later_code(world: World) -> Functions:
    """That of the steps, the pending events, the agents and the parts."""
    cls, context = type(world), context_of(world)
    at_start = names_in(code_of_method(world, "setup") + code_of_method(world, "populate"))
    rows = context.queue.state(lambda fn, args: fn)["events"]
    roots = [cls.step, *(getattr(row["call"], "__func__", None) for row in rows)]
    for each in classes_of(world):
        for name, function in functions_of(each):
            if each is not cls or not (name in at_start or name.startswith(NOT_LATER)):
                roots.append(function)
    roots += filter(inspect.isfunction, context.declared.values())
    return reachable(roots, cls)


def names_in(functions: Iterable[types.FunctionType]) -> set[str]:
    return {name for each in functions for code in codes_in(each) for name in code.co_names}


def params_in(functions: Iterable[types.FunctionType], world: World) -> set[str]:
    """What they read as an attribute of `params`, or of a variable or attribute that holds it."""
    found = set()
    for function in functions:
        holders = {name for name, value in vars(world).items() if value is world.params}
        for code in codes_in(function):
            steps = [each for each in dis.get_instructions(code) if each.opname != "EXTENDED_ARG"]
            for first, second in itertools.pairwise(steps):
                # Newer Pythons join two variables in one instruction.
                loaded = first.argval[-1:] if isinstance(first.argval, tuple) else (first.argval,)
                if "LOAD" in first.opname and any(type(n) is str and n in holders for n in loaded):
                    name = second.argval[0] if isinstance(second.argval, tuple) else second.argval
                    if second.opname in ("LOAD_ATTR", "LOAD_METHOD"):
                        found.add(name)
                    elif second.opname.startswith("STORE"):
                        holders.add(name)
    return found
