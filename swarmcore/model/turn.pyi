from typing import final

TURN_DOMAIN: int

@final
class Turn: ...
