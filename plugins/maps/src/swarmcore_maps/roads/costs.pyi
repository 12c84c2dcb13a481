from typing import Final, final

@final
class Costs:
    searches: Final[int]
