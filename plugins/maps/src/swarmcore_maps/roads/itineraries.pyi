"""Everything here is for Cython: see itineraries.pxd."""
