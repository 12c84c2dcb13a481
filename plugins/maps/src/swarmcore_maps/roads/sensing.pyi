"""Everything here is for Cython: see sensing.pxd."""
