"""What a format of recordings implements."""

from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from numpy.typing import NDArray

Columns = dict[str, NDArray[Any]]


@dataclass(frozen=True)
class Frame:
    """A copy of the recorded state at one moment. Recorders may keep it, but not change it."""

    step: int
    time: float
    metrics: dict[str, Any]
    #: The chosen columns, in id order. Categories are their names; among integers, None is masked.
    populations: dict[str, Columns]
    fields: dict[str, NDArray[Any]]  # in the shape of their space
    #: `source`, `target` and `weight`. A layer that has not changed is the same object as before.
    links: dict[str, Columns] = field(default_factory=dict)
    stocks: dict[str, dict[str, float]] = field(default_factory=dict)


class Recorder:
    """Writes one recording. Register a subclass with `registry.add_recorder(".suffix", cls)`.

    Calls come one at a time, but not always from the same thread. With a `mark`, which `flush`
    once returned, it goes on with the recording at `path` and drops all that came after the mark.
    """

    #: Whether it keeps a second run away from its path. If not, a lock file beside that does.
    locks_itself = False
    #: Set before `finish` and `close`: "ended", "stopped" before its end, or "failed".
    ending: str | None = None

    def __init__(self, path: Path, manifest: dict[str, Any], mark: Any = None) -> None:
        self.path, self.manifest = path, manifest

    @classmethod
    def id_at(cls, path: Path) -> str | None:
        """The `manifest["id"]` of the recording at `path`, or None if that is something else.

        What has no id is never overwritten or continued.
        """
        return None

    @classmethod
    def discard(cls, path: Path) -> None:
        """Remove the recording at `path`, to make way for a new one."""
        path.unlink()

    @classmethod
    def finished_after(cls, path: Path, mark: Any) -> bool:
        """Whether going on from `mark` would drop something that was there at a `finish`."""
        return False

    def frame(self, frame: Frame) -> None:
        """Take the state at one moment."""

    def row(self, table: str, step: int, time: float, values: dict[str, Any]) -> None:
        """Take a row from `World.log`: None, booleans, numbers, text, and lists of them."""

    def flush(self) -> Any:
        """Make all that was taken safe from a crash. Returns a mark that JSON can hold."""
        return None

    def finish(self) -> None:
        """Note that the run has ended cleanly. It comes between the last `flush` and `close`."""

    def close(self) -> None:
        """Let go of the files. It follows a `flush`, which may have failed."""
