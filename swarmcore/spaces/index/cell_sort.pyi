"""The sort that fills a cell list. Everything here is for Cython: see cell_sort.pxd."""
