"""Spaces and their indexes. They know ids and coordinates, not agents."""
