"""Making the objects of dataclasses, whose `__init__` has no source to compile."""

import collections
import dataclasses
import types
from typing import Any

from swarmcore.compiler.core.context import Context
from swarmcore.compiler.language import attributes
from swarmcore.model.native.inputs import Absent

FACTORIES = (dataclasses.MISSING, int, float, list, dict, set, collections.deque)


def is_plain(c: Context, cls: Any) -> bool:
    """Whether it is a dataclass whose objects are made without any of the model's code."""
    if type(cls) is not type or not dataclasses.is_dataclass(cls):
        return False

    def member(name: str) -> Any:
        return c.steps.same(attributes.class_member(c, cls, name))

    def is_generated(name: str) -> bool:
        code = getattr(member(name), "__code__", None)
        return bool(code and code.co_filename == "<string>" and "__create_fn__" in code.co_qualname)

    def is_plain_field(field: dataclasses.Field[Any]) -> bool:
        default = c.steps[attributes.class_member(c, cls, field.name)].found
        is_slot = type(default) is types.MemberDescriptorType
        return field.default_factory in FACTORIES and (
            is_slot or not attributes.is_data_descriptor(default)
        )

    return (
        is_generated("__init__")
        and (member("__setattr__") is object.__setattr__ or is_generated("__setattr__"))
        and member("__new__") is object.__new__
        and member("__post_init__") is member("__del__") is Absent
        and all(is_plain_field(field) for base in cls.__mro__ for field in _fields_of(base))
    )


def _fields_of(cls: type) -> tuple[dataclasses.Field[Any], ...]:
    return dataclasses.fields(cls) if dataclasses.is_dataclass(cls) else ()
