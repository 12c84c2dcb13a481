from typing import final

@final
class Mesh: ...
