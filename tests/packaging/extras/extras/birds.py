import swarmcore as sc
from extras.swift import Swift


@sc.hookimpl
def swarmcore_register(registry: sc.Registry) -> None:
    registry.add_agent("swift", Swift)
