"""Whether a model may tell its agents apart by `id()`, so that each must keep its own object."""

import dis
import types
from typing import Any

LOAD_GLOBAL = dis.opmap["LOAD_GLOBAL"]


def may_call_id(cls: type) -> bool:
    """Looks through the class, its bases, and the other functions and classes of their modules."""
    functions = [each for base in cls.__mro__ for each in _functions_in(vars(base))]
    modules = {id(each.__globals__): each.__globals__ for each in functions}
    for module in modules.values():
        name = module.get("__name__")
        if str(name).partition(".")[0] != "swarmcore":
            functions += [each for each in _functions_in(module) if each.__globals__ is module]
            for other in list(module.values()):
                if issubclass(type(other), type) and vars(other).get("__module__") == name:
                    functions += _functions_in(vars(other))
    return any(_loads_id(each.__code__) for each in functions)


def _functions_in(names: Any) -> list[types.FunctionType]:
    members = [each.fget if type(each) is property else each for each in list(names.values())]
    return [each for each in members if type(each) is types.FunctionType]


def _loads_id(code: types.CodeType) -> bool:
    if "id" in code.co_names:
        # The instruction's argument is twice the number of the name, with a flag in its low bit.
        low_byte = 2 * code.co_names.index("id") & 0xFF
        steps = zip(code.co_code[::2], code.co_code[1::2], strict=True)
        if any(step == LOAD_GLOBAL and argument & ~1 == low_byte for step, argument in steps):
            return True
    return any(_loads_id(each) for each in code.co_consts if type(each) is types.CodeType)
