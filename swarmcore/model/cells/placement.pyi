"""Everything here is for Cython: see scattering.pxd."""
