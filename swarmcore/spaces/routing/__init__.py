"""Shortest routes round the walls of a floor plan."""
