from typing import final

@final
class WayMap: ...
