from typing_extensions import disjoint_base

from swarmcore_crowd.walking import MovementModel

@disjoint_base
class WarpDriver(MovementModel): ...
