"""The part of swarmcore that compiles: the agent, its actions, its draws and its space."""
