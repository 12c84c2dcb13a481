"""Everything here is for Cython: see strangers.pxd."""
