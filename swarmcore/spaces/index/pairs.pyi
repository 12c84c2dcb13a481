"""The search for pairs. Everything here is for Cython: see pairs.pxd."""
