"""Limits to the flow through doors, openings and stairs."""
