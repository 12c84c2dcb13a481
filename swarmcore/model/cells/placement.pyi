"""Everything here is for Cython: see placement.pxd."""
