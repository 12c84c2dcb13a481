from typing_extensions import disjoint_base

import swarmcore as sc

@disjoint_base
class CompiledHousing(sc.CompiledCellActions): ...

@disjoint_base
class CompiledResident(sc.CompiledAgent): ...
