from typing import ClassVar

from typing_extensions import disjoint_base

from swarmcore.model.agents.state import State

@disjoint_base
class CompiledActions: ...

class CompiledLinkActions(CompiledActions): ...

@disjoint_base
class CompiledAgent:
    Actions: ClassVar[type[CompiledActions]]
    Memory: ClassVar[type[State] | None]
