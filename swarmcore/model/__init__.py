"""Worlds, agents, their actions, and the commit of a phase."""
