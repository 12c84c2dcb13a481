"""Python's and NumPy's global generators, in a process that exists for one of our commands.

There they follow the run's seed and are saved with it. Anywhere else they are the program's own.
"""

import contextlib
import random
import warnings
from collections.abc import Iterator
from typing import Any

from swarmcore.kernel.errors import ResumeWarning
from swarmcore.model.snapshot.codec import Encoder
from swarmcore.model.snapshot.decoder import Decoder
from swarmcore.model.snapshot.digest import Tree, digest_of

_owners = 0  # how many blocks of `owning` are under way
_as_seeded = ""  # a digest of their states just after seeding


@contextlib.contextmanager
def owning() -> Iterator[None]:
    """What a model draws while it is imported, before any seed is known, is that of seed 0."""
    global _owners
    _owners += 1
    try:
        if _owners == 1:
            seed(0)
        yield
    finally:
        _owners -= 1


def seed(number: int) -> None:
    global _as_seeded
    if _owners:
        import numpy as np

        random.seed(number)
        np.random.seed(number if number < 2**32 else [number % 2**32, number >> 32])
        _as_seeded = digest_of(_tree())


def _tree() -> Tree:
    import numpy as np

    states = random.getstate(), np.random.get_state(legacy=False)
    return Encoder(lambda value: None).encode(states, "the global generators")


def state() -> Tree:
    """None unless they are ours, and have been drawn from."""
    return tree if _owners and digest_of(tree := _tree()) != _as_seeded else None


def restore(tree: Any, number: int) -> None:
    """`number` is the run's seed."""
    seed(number)
    if tree is not None and _owners:
        import numpy as np

        of_python, of_numpy = Decoder(lambda tree: None).decode(tree)
        random.setstate(of_python)
        np.random.set_state(of_numpy)
    elif tree is not None:
        warnings.warn(
            "the saved run drew from the global `random` or `numpy.random`, which the library "
            "leaves alone, so it will go on differently; use `swarmcore resume`, or draw from "
            "the world's own `random`",
            ResumeWarning,
            stacklevel=2,
        )
