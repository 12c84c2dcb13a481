from typing import final

from swarmcore.model.native.kernel import Kernel

@final
class PhasePlan:
    kernels: list[Kernel]
    seconds: float
    turns: int
    phases: int
    review_at: float
    review_from: int
