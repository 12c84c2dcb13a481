"""The errors that swarmcore raises, and how they are worded."""

import contextlib
import errno
import numbers
import os
import traceback
from collections.abc import Iterable, Iterator
from typing import Any, TypeVar

T = TypeVar("T")
PACKAGE_FOLDER = os.path.dirname(os.path.dirname(__file__)) + os.sep
# Cython names its files from the project's root.
_ENGINE_FILES = (PACKAGE_FOLDER, "swarmcore/", "<frozen ", contextlib.__file__)


class InputError(ValueError):
    """A name, value or file from the user cannot be used. The message says what to change."""


class OtherSweepError(InputError):
    """A folder holds runs of another sweep, or of other code or data. It is left as it is."""


class StateError(RuntimeError):
    """A simulation, column or handle was used at a time when it cannot be."""


class ResumeWarning(UserWarning):
    """A loaded run may go on differently from the one that was saved. The message says why."""


class FontWarning(UserWarning):
    """A picture was drawn, but some of its text is not as it was written."""


class IllegalActionError(Exception):
    """An agent broke a rule of its world.

    Once it has left the agent's `update`, it says who did so and when.
    """

    agent_id: int | None = None
    agent_class: str | None = None
    time: float | None = None

    def __str__(self) -> str:
        rule = super().__str__()
        if self.agent_id is None:
            return rule
        return f"agent {self.agent_id} ({self.agent_class}) at time {self.time}: {rule}"


class Unwritable(IllegalActionError, AttributeError):
    """An agent tried to change its actions, or another agent."""


class OutOfMobilityFieldError(IllegalActionError):
    """An agent asked to move to a cell that is not in its mobility field."""


class Interrupt(Exception):
    """Raised in a process where it waits, by `interrupt(cause)`."""

    def __init__(self, cause: object = None) -> None:
        super().__init__(cause)
        self.cause = cause


class Preempted(Interrupt):
    """The unit that the process held by `request` has gone to the more urgent one, `cause`."""

    def __init__(self, request: Any, cause: object = None) -> None:
        super().__init__(cause)
        self.request = request

    @property
    def held_for(self) -> float:
        """How long the process had its unit."""
        return float(self.request.held_for)


def unknown(what: str, name: object, known: Iterable[str]) -> str:
    """Word the complaint about a name that does not exist, with the nearest one that does."""
    import difflib

    names, problem = sorted(known), f"unknown {what} {name!r}"
    if not names:
        return f"{problem}; there are none"
    by_lower = {each.lower(): each for each in names}
    nearest = difflib.get_close_matches(str(name)[:100].lower(), by_lower, n=1)
    choose = f"did you mean {by_lower[nearest[0]]!r}? Choose" if nearest else "choose"
    return f"{problem}; {choose} from: {', '.join(names)}"


def whole_number(value: Any, name: str, least: int) -> int:
    if isinstance(value, bool) or not isinstance(value, numbers.Integral) or int(value) < least:
        raise InputError(f"{name} is {value!r:.80}; give a whole number from {least} up")
    return int(value)


def checked_function(value: T, name: str) -> T:
    if not callable(value):
        raise InputError(f"{name} is {value!r:.80}; give a function")
    return value


def refuse_given(message: str, /, **options: object) -> None:
    """Refuse the first option that is not None. Its name takes the place of `{}` in the message."""
    for name, value in options.items():
        if value is not None:
            raise InputError(message.format(name))


@contextlib.contextmanager
def os_errors_as_input(problem: str, remedy: str) -> Iterator[None]:
    """A file that cannot be used is bad input. The system's reason follows `problem`."""
    try:
        yield
    except OSError as error:
        raise InputError(f"{problem}: {error.strerror}; {remedy}") from error


def full_disk(error: BaseException | None) -> str | None:
    """The message for an error that a full disk, a quota or a limit on files' size has caused."""
    seen: list[BaseException] = []
    while error is not None and not any(error is each for each in seen):
        if isinstance(error, OSError):
            why = str(error.strerror)
            if why.startswith("No usable temporary directory"):  # tempfile could write in none
                return "cannot write a temporary file anywhere; set TMPDIR to a folder with room"
            if error.errno in (errno.ENOSPC, errno.EDQUOT, errno.EFBIG):
                worded = [str(each) for each in seen if isinstance(each, InputError)]
                if worded and worded[-1].startswith("cannot write"):
                    return worded[-1]
                if why.startswith("cannot write"):
                    return f"{why}; make room there"
                if error.filename is not None:
                    return f"cannot write {error.filename}: {why}; make room there"
                return f"cannot write a file: {why}; make room, also for temporary files (TMPDIR)"
        seen.append(error)
        error = error.__cause__
    return None


def model_frames(error: BaseException) -> list[traceback.FrameSummary]:
    """The frames of an error's traceback, without those of the engine."""
    frames = traceback.extract_tb(error.__traceback__)
    return [frame for frame in frames if not frame.filename.startswith(_ENGINE_FILES)]
