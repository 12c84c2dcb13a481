"""Checking that an encoded state gives back the values that it was made from."""

from collections.abc import Iterable
from typing import Any

from swarmcore.kernel.errors import StateError
from swarmcore.model.snapshot.decoder import Decoder
from swarmcore.model.snapshot.digest import Tree
from swarmcore.model.snapshot.equality import difference

REMEDY = (
    "use plain values, give its class state() and restore(state) that keep all of it, or list "
    "the attribute in `transient`"
)


def check_reads_back(roots: Iterable[tuple[Any, Tree, str]], decoder: Decoder) -> None:
    """`roots` are each value with its tree and its name, in the order of their encoding."""
    for value, tree, name in roots:
        remedy = "give the parameter plain values" if name == "params" else REMEDY
        try:
            back = decoder.decode(tree)
            if name == "params":
                decoder.substitute(0, value)
            where = difference(value, back, on_this_rank=True)
        except MemoryError:
            raise
        except Exception as error:
            raise StateError(
                f"cannot save {name}: it could not be loaded again ({error!r:.200}); {remedy}"
            ) from error
        if where is not None:
            raise StateError(f"cannot save {name}{where}: it would come back different; {remedy}")
