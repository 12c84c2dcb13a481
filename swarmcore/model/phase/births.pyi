"""Everything here is for Cython: see births.pxd."""
