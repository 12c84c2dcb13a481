"""What an embedding program holds: a simulation, its run loop, and the registry of plugins."""
