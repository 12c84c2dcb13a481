"""Boxes and points. Everything here is for Cython: see box.pxd."""
