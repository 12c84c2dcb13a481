"""A subclass of another package's world, and an agent for that package's actions."""

import swarmcore as sc
from swarmcore_wander import Wander, WanderActions


class Park(Wander):
    """Wander, with nothing in the way."""

    def make_space(self) -> sc.ContinuousSpace:
        return sc.ContinuousSpace((self.params.size, self.params.size), wrap=True)

    def metrics(self) -> dict[str, float]:
        return super().metrics() | {"area": self.params.size**2}


class Statue(sc.Agent[WanderActions]):
    def update(self, actions: WanderActions) -> None:
        actions.send("Admire me.")


@sc.hookimpl
def swarmcore_register(registry: sc.Registry) -> None:
    registry.add_world("park", Park)
    registry.add_agent("statue", Statue)
