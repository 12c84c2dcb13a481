from typing import Any, Final, Self, final

@final
class Message:
    def __new__(cls, sender: int, body: Any) -> Self: ...
    sender: Final[int]
    body: Final[Any]
