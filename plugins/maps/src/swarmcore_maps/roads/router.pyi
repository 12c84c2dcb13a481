"""Everything here is for Cython: see router.pxd."""
