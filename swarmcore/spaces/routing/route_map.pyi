from typing import final

@final
class PathMap: ...
