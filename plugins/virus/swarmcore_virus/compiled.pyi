from typing_extensions import disjoint_base

import swarmcore as sc

@disjoint_base
class CompiledLiving(sc.CompiledCellActions): ...

class CompiledHost(sc.CompiledAgent): ...
