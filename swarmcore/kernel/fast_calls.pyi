from typing import Any

from typing_extensions import disjoint_base

@disjoint_base
class FastMethod:
    def __call__(self, *args: Any, **options: Any) -> Any: ...
    def __get__(self, instance: object, owner: type | None = None, /) -> Any: ...
