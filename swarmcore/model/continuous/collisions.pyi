"""Everything here is for Cython: see bodies.pxd."""
