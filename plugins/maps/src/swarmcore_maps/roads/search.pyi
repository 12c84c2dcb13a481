"""Everything here is for Cython: see search.pxd."""
