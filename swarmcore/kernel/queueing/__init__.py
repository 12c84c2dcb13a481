"""Processes, and what they wait for: signals, resources, stores and containers."""
