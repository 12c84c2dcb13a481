from typing import final

@final
class Bonds:
    @property
    def layers(self) -> dict[str, int]: ...
    def layer(self, name: object) -> int: ...
