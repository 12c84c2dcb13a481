"""Everything here is for Cython: see global_lookup.pxd."""
