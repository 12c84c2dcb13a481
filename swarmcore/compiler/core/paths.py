"""How a kernel finds what lies outside its turn, such as `world.params.speed`, step by step.

The steps become the kernel's `Inputs`, which are read again before each phase.
"""

import enum
from collections.abc import Hashable
from typing import Any

from swarmcore.compiler.core.values import Same
from swarmcore.model.native.inputs import Check, Fetch, fetch


class Root(enum.Enum):
    """Where paths begin that lead to other objects in each simulation."""

    ENGINE = enum.auto()
    WORLD = enum.auto()
    ME_CLASS = enum.auto()
    BEFORE_TURN = enum.auto()


class Path:
    """Equal paths are one object, which lasts through all compilations of a class."""

    def __init__(self, parent: "Path | None" = None, how: int = Fetch.GIVEN, key: Any = None):
        self.parent, self.how, self.key = parent, how, key
        #: What it leads to has changed under a kernel, so it is read as the turn runs.
        self.is_volatile = False
        self._children: dict[Hashable, Path] = {}

    def child(self, how: int, key: Any) -> "Path":
        name = how, key if type(key) is tuple else Same(key)
        if name not in self._children:
            self._children[name] = Path(None if how == Fetch.GIVEN else self, how, key)
        return self._children[name]


class Step:
    def __init__(self, number: int, path: Path, found: Any) -> None:
        self.number, self.path, self.found = number, path, found
        self.check: int = Check.TYPE
        self.slot = -1


class Steps:
    """The steps of one pass. By default, a step checks the type of what it finds."""

    def __init__(self, origin: Path, roots: dict[Root, Any]) -> None:
        self._origin, self._roots = origin, roots
        self.taken: dict[Path, Step] = {}
        self.copied: dict[Step, None] = {}  # containers whose content the kernel is given
        self.appended: dict[Step, None] = {}  # lists to which it appends after its turn

    def given(self, key: Any) -> Path:
        return self._origin.child(Fetch.GIVEN, key)

    def __getitem__(self, path: Path) -> Step:
        if path not in self.taken:
            if path.parent is not None:
                found = fetch(path.how, self[path.parent].found, path.key)
            else:
                found = self._roots[path.key] if isinstance(path.key, Root) else path.key
            self.taken[path] = Step(len(self.taken), path, found)
        return self.taken[path]

    def same(self, path: Path) -> Any:
        """What it leads to, which the kernel may take for granted."""
        self[path].check = Check.IS
        return self[path].found

    def described(self) -> list[tuple[int, int, Any, int, Any, int]]:
        """As `Inputs` takes them, once each Root has been replaced."""
        return [
            (
                path.how,
                0 if path.parent is None else self[path.parent].number,
                path.key,
                step.check,
                step.found if step.check == Check.IS else type(step.found),
                step.slot,
            )
            for path, step in self.taken.items()
        ]
