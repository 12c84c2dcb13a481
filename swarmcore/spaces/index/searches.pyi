"""Searches of a cell list. Everything here is for Cython: see searches.pxd."""
