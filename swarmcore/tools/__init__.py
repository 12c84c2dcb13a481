"""Sweeps, the profiler, and other tools that work on any world."""
