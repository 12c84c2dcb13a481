"""The geometry of continuous space: its box, floor plan, obstacles and walls."""
