"""Everything here is for Cython: see collisions.pxd."""
