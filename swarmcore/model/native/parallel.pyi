from typing import final

@final
class ParallelPhase: ...
