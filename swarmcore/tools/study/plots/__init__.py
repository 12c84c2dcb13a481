"""Plots of the metrics of sweeps and recordings."""
