"""How a C function that kernels may call is declared."""

from typing import NamedTuple


class Operation(NamedTuple):
    """A signature such as "Tdd>d" has a letter for each argument, and one for the result.

    Arguments are T (the Turn), F (the CallFrame), i (a 64-bit integer), d (a double) and p (a
    pointer). A result is one of those, or:

    - s: a status, and the turn stops unless it is 0
    - n: an integer, and the turn stops if it is negative
    - f: a double, and the turn stops unless it is finite
    - o: a pointer, and the turn stops if it is NULL
    - v: nothing
    """

    address: int
    signature: str
    pure: bool = False  # its result follows from its arguments alone
    needs_gil: bool = False
