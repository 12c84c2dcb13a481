"""Everything here is for Cython: see commit.pxd."""
