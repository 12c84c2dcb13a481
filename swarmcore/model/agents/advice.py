"""What to write instead, where a turn uses an attribute that Mesa has and the engine has not.

The advice is worked out from the error, so attributes that exist pay nothing for it.
"""

import re
from collections.abc import Collection

from swarmcore.kernel.errors import unknown

# A failed assignment has no `name` and `obj`, so only the message tells what it was about.
_MISSING = re.compile(r"'([\w.]+)' object has no attribute '(\w+)'")
_READ_ONLY = re.compile(r"attribute '(\w+)' of 'swarmcore\.[\w.]+Senses' objects is not writable")
_OF_ANOTHER = re.compile(
    r"attribute '(\w+)' of 'swarmcore\.[\w.]+(Neighbor|Found)' objects is not w"
)

_MOVES = {
    "location": "me.move_to(cell)",
    "location_id": "me.move_to(id)",
    "position": "me.move(step), or me.move_to(cell) on cells",
}
_ONLY_ITSELF = (
    "an agent moves only itself; assign it a column that its own rule acts on, or use the "
    "population's place() between phases"
)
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
    if found := _OF_ANOTHER.match(str(error)):
        return _ONLY_ITSELF if found[1] in _MOVES else "only columns and fields can be assigned"
    if not (found := _MISSING.match(str(error))):
        return None
    owner, name = found.groups()
    if owner.startswith("swarmcore.") and owner.endswith("Random") and name in _DRAWS:
        return f"use random.{_DRAWS[name]}"
    if owner == "Neighbor" != state:
        if name in _MOVES or name in ("cell", "pos"):
            return _ONLY_ITSELF
        return f"a neighbour has the columns of its State; correct {name!r}, or declare it there"
    if owner != state:
        return None
    if name in _OF_ME:
        return f"use {_OF_ME[name]}"
    return f"`me` has the columns that its State declares: {unknown('column', name, columns)}"
