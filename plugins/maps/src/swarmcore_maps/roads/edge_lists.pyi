"""Everything here is for Cython: see edge_lists.pxd."""
