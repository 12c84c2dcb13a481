"""Only Cython code uses this module, through its .pxd."""
