from typing_extensions import disjoint_base

import swarmcore as sc

@disjoint_base
class CompiledBirdActions(sc.CompiledContinuousActions): ...

@disjoint_base
class CompiledBird(sc.CompiledAgent): ...
