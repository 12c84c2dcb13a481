"""An error as the page shows it."""

import traceback
from collections.abc import Callable

from swarmcore.kernel.errors import InputError, model_frames

Problem = dict[str, str]  # its "title" and "detail"
LineOf = Callable[[str, int], str | None]  # by file and number; None for what is on the disk now
MOST_CAUSES, MOST_FRAMES = 5, 20


def problem_of(error: BaseException, line_of: LineOf = lambda file, number: None) -> Problem:
    """With the model's part of its traceback, and those of its causes."""
    if isinstance(error, MemoryError):
        return {"title": "memory ran out; ask for fewer agents, or a smaller world", "detail": ""}
    lines, each = _place_of(error, line_of), error
    for _ in range(MOST_CAUSES):
        cause = each.__cause__ or (None if each.__suppress_context__ else each.__context__)
        if cause is None:
            break
        # The engine's own rewording of an error adds nothing.
        if (place := _place_of(cause, line_of)) or model_frames(each):
            lines += [f"\nCaused by {_title(cause)}\n", *place]
        each = cause
    return {"title": _title(error), "detail": "".join(lines)[:8000]}


def _title(error: BaseException) -> str:
    if isinstance(error, SystemExit):
        return f"the model called sys.exit({'' if error.code is None else repr(error.code)})"[:2000]
    return (str(error) if isinstance(error, InputError) else f"{type(error).__name__}: {error}")[
        :2000
    ]


def _place_of(error: BaseException, line_of: LineOf) -> list[str]:
    frames = [
        (frame.filename, frame.lineno, frame.name, line_of(frame.filename, frame.lineno or 0))
        for frame in model_frames(error)[-MOST_FRAMES:]
    ]
    lines = traceback.format_list(frames)  # type: ignore[arg-type]
    if isinstance(error, SyntaxError):
        lines += traceback.format_exception_only(error)[:-1]
    return lines + [f"{note}\n" for note in getattr(error, "__notes__", [])]
