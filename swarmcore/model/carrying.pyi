"""Everything here is for Cython: see carrying.pxd."""
