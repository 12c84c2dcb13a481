"""The base of what holds files or threads until a `with` block ends."""

from collections.abc import Callable
from typing import Self


class Closing:
    close: Callable[[], None]

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *error: object) -> None:
        self.close()
