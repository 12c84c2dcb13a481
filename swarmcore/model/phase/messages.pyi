from collections.abc import Iterable
from typing import Any, Final, Self, final

@final
class Message:
    def __new__(cls, sender: int, body: Any) -> Self: ...
    sender: Final[int]
    body: Final[Any]

def by_sender(inbox: Iterable[Message] | None) -> list[Message]: ...
