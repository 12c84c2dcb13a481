"""Python's and NumPy's global generators, in a process that exists for one of our commands.

There they follow the run's seed and are saved with it. Anywhere else they are the program's own.
"""

import contextlib
import random
import warnings
from collections.abc import Iterator
from typing import Any

import numpy as np

from swarmcore.kernel.errors import ResumeWarning
from swarmcore.model.snapshot.codec import Encoder
from swarmcore.model.snapshot.decoder import Decoder
from swarmcore.model.snapshot.digest import Tree
from swarmcore.model.snapshot.equality import are_same

_owners = 0  # how many blocks of `owning` are under way
_seed = 0  # the latest that they were given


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
    global _seed
    if _owners:
        _seed = number
        random.seed(number)
        np.random.seed(_for_numpy(number))


def _for_numpy(number: int) -> Any:
    return number if number < 2**32 else [number % 2**32, number >> 32]


def state() -> Tree:
    """None unless they are ours, and have been drawn from."""
    if not _owners:
        return None
    states = random.getstate(), np.random.get_state(legacy=False)
    of_numpy = np.random.RandomState(_for_numpy(_seed)).get_state(legacy=False)
    if are_same(states, (random.Random(_seed).getstate(), of_numpy)):
        return None
    return Encoder(lambda value: None).encode(states, "the global generators")


def restore(tree: Any, number: int) -> None:
    """`number` is the run's seed."""
    seed(number)
    if tree is not None and _owners:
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
