from typing import final

@final
class Presence: ...
