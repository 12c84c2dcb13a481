"""Everything here is for Cython: see taking_turns.pxd."""
