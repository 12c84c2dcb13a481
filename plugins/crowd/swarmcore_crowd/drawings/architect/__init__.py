"""Rooms, doors and windows from the lines of an architect's drawing."""
