"""What to write instead, where a turn uses an attribute that Mesa has and the engine has not.

The advice is worked out from the error, so attributes that exist pay nothing for it.
"""

import re
from collections.abc import Collection

from swarmcore.kernel.errors import unknown

# A failed assignment has no `name` and `obj`, so only the message tells what it was about.
_MISSING = re.compile(r"'([\w.]+)' object has no attribute '(\w+)'")
_READ_ONLY = re.compile(r"attribute '(\w+)' of 'swarmcore\.[\w.]+Senses' objects is not writable")

_MOVES = {
    "location": "me.move_to(cell)",
    "location_id": "me.move_to(id)",
    "position": "me.move(step), or me.move_to(cell) on cells",
}
_OF_ME = {
    "cell": "me.location, and me.move_to(cell) to move",
    "model": "me.world",
    "pos": "me.position",
    "rng": "me.random",
    "unique_id": "me.id",
}
_DRAWS = {
    "choices": "choice(options, weights), for each draw",
    "expovariate": "exponential(1 / rate)",
    "gauss": "normal(mean, sd)",
    "integers": "integer(low, high)",
    "normalvariate": "normal(mean, sd)",
    "randint": "integer(a, b + 1), which leaves out its upper end",
    "randrange": "integer(start, stop)",
}


def add_advice(error: AttributeError, state: str, columns: Collection[str]) -> None:
    """`state` is the name of the class of `me`, and `columns` are its own."""
    if advice := _advice_for(error, state, columns):
        error.add_note(advice)


def _advice_for(error: AttributeError, state: str, columns: Collection[str]) -> str | None:
    if found := _READ_ONLY.match(str(error)):
        return f"to move, use {_MOVES[found[1]]}" if found[1] in _MOVES else None
    if not (found := _MISSING.match(str(error))):
        return None
    owner, name = found.groups()
    if owner.startswith("swarmcore.") and owner.endswith("Random") and name in _DRAWS:
        return f"use random.{_DRAWS[name]}"
    if owner != state:
        return None
    if name in _OF_ME:
        return f"use {_OF_ME[name]}"
    return f"`me` has the columns that its State declares: {unknown('column', name, columns)}"
