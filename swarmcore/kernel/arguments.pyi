from typing import Any

from numpy.typing import NDArray

def array_of(given: object, dtype: type | None = None) -> NDArray[Any]: ...
