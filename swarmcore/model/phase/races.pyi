"""Everything here is for Cython: see races.pxd."""
