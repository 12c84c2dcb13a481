"""What the profile tells a modeller about a call that does not compile."""

import random
from typing import NoReturn

import numpy as np

from swarmcore.compiler.core.context import Context

BY_NAME = {
    "print": "use world.log(), or print only in rare turns",
    "announce": "announce only in rare turns, or from the world's step()",
}
GENERATORS = random.Random, np.random.RandomState, np.random.Generator


def refuse_call(c: Context, function: object, owner: type | None = None) -> NoReturn:
    """`owner` is the class of the object whose method it is."""
    name = getattr(function, "__name__", None) or type(function).__name__
    owner = owner or type(getattr(function, "__self__", None))
    modules = getattr(function, "__module__", None), type(function).__module__, owner.__module__
    if issubclass(owner, GENERATORS):
        advice = "draw from actions.random, which also keeps the run repeatable"
    elif any(str(module).startswith("numpy") for module in modules):
        advice = "use `math`, or plain Python, on single numbers"
    elif isinstance(function, type) and function.__module__ != "builtins":
        advice = "use a tuple, or a dataclass or named tuple with no special methods"
    elif hasattr(function, "cache_info"):
        advice = "leave the cache out, since the function itself may compile"
    else:
        advice = "do it in the world's step(), or only in the turns that need it"
    c.stop(f"a call of {name}()", BY_NAME.get(name, advice))
