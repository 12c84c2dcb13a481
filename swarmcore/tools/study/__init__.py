"""From sweeps to findings: plots, sensitivity and calibration. Its libraries are an extra."""
