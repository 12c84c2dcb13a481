"""Everything here is for Cython: see places.pxd."""
