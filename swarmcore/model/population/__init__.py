"""Populations, as a world reads and changes them between phases."""
