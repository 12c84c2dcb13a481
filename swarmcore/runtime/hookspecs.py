"""The hook through which plugins join."""

from typing import TYPE_CHECKING

import pluggy

if TYPE_CHECKING:
    from swarmcore.runtime.registry import Registry

hookspec = pluggy.HookspecMarker("swarmcore")
hookimpl = pluggy.HookimplMarker("swarmcore")


@hookspec
def swarmcore_register(registry: "Registry") -> None:
    """Add the plugin's worlds and agents to the registry."""
