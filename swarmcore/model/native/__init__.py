"""Runs the machine code that `swarmcore.compiler` makes of Python agents."""
