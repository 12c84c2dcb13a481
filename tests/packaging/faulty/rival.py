"""A plugin that claims a name which `extras` claims too."""

import swarmcore as sc


class Meadow(sc.World):
    pass


@sc.hookimpl
def swarmcore_register(registry: sc.Registry) -> None:
    registry.add_world("meadow", Meadow)
