# Everything in this module is for C callers: see arguments.pxd.
