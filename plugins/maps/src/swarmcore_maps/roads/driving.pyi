"""Everything here is for Cython: see driving.pxd."""
