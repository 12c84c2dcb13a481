from typing import ClassVar

from typing_extensions import disjoint_base

import swarmcore as sc

@disjoint_base
class AnticipationVelocity(sc.CompiledAgent):
    defaults: ClassVar[dict[str, float]]
