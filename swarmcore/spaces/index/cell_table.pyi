"""The storage of a cell list. Everything here is for Cython: see cell_table.pxd."""
