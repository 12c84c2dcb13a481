"""Where a run over several ranks plugs into the model. These one-process forms do nothing."""

import contextlib
from collections.abc import Callable
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, TypeVar

from swarmcore.model.ground import CellField, Ground
from swarmcore.model.links import Links
from swarmcore.model.roster import Roster

if TYPE_CHECKING:
    from swarmcore.model.engine import Cohort, Engine
    from swarmcore.model.offer import Offer

T = TypeVar("T")


@dataclass
class Traffic:
    """Running totals of one rank."""

    wait_seconds: float = 0.0  # inside MPI
    border_seconds: float = 0.0  # on migrants, ghosts and requests, outside MPI
    sent_bytes: int = 0
    messages: int = 0  # parcels for single ranks
    exchanges: int = 0  # in which all ranks take part
    gathered_bytes: int = 0  # of arrays that world code needed whole


class Ranks:
    """The processes of a run. All must make the same calls, in the same order."""

    rank, size = 0, 1

    def __init__(self) -> None:
        self.traffic = Traffic()

    def all(self, value: T, what: str = "a value") -> list[T]:
        """What each rank gives."""
        return [value]

    def any(self, flag: bool, what: str) -> bool:
        return any(self.all(flag, what))

    def first(self, fn: Callable[[], T]) -> T:
        """Call `fn` on the first rank alone. All get its result, or its error."""
        return fn()

    def together(self, what: str) -> contextlib.AbstractContextManager[None]:
        """An error inside, on any rank, is raised on all."""
        return contextlib.nullcontext()

    def leave(self) -> None:
        """Say that this rank is done, so that none waits for it."""

    def border(self) -> "Border":
        """For a new world."""
        return Border(self)


class Border:
    """One world's. Compiled code calls further methods of it, and only if there are ranks."""

    def __init__(self, ranks: Ranks) -> None:
        self.ranks = ranks

    def start(self, engine: "Engine") -> None:
        pass

    # What a world reads and changes its parts through

    def roster(self, offer: "Offer", order: str) -> Roster:
        return Roster(offer.engine, offer.cohort)

    def field(self, ground: Ground, name: str, dtype: type, visible: bool) -> CellField:
        return CellField(ground, name, dtype, visible)

    def links(self, engine: "Engine", name: str, directed: bool) -> Links:
        return Links(engine, name, directed)

    def scan(self, scan: T, roster: Roster) -> T:
        """Of the travellers on journeys."""
        return scan

    def replace_space(self, old: Any, new: Any) -> None:
        pass

    def ready(self) -> None:
        """The world has its first agents."""

    # Phases

    def before_phase(self, cohort: "Cohort", order: str, mask: Any) -> Any:
        """Returns the mask for this rank's agents."""
        return mask

    def after_phase(self) -> None:
        """Also after one that failed."""

    def postpones(self, method: str, /, *args: Any, **options: Any) -> bool:
        """Whether it will call this method of the world later, on every rank."""
        return False

    def earliest(self, tick: int) -> int:
        """Of those that are not negative."""
        return tick

    # State

    def merged(self, items: list[tuple[Any, ...]]) -> list[tuple[Any, ...]]:
        """Tuples that begin with an id, from all ranks, in id order."""
        return items

    def check_alike(self, digest: str | None = None) -> None:
        """Refuse a world that has come to differ between ranks."""
