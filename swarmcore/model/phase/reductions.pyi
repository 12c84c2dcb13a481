"""The rest is for Cython: see sensing.pxd."""

COMPARISONS: dict[str, int]
