"""The rest is for Cython: see reductions.pxd."""

COMPARISONS: dict[str, int]
