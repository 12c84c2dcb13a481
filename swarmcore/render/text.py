"""A line of text, in as many fonts as its characters need."""

import functools
import itertools
import unicodedata
import warnings
from collections.abc import Iterable
from typing import NamedTuple

from PIL import Image, ImageDraw, features

from swarmcore.kernel.errors import FontWarning
from swarmcore.render.fonts import BUILT_IN, font, font_with, has_glyph

FINE = 4  # small letters are drawn larger, since whole pixels space them unevenly
BASELINE = 0.37  # below the middle of a line, in sizes of the font
RAISED = {"²": "2", "³": "3"}  # as in m², for which no other font is needed
LOOKALIKES = {
    "\N{MULTIPLICATION SIGN}": "x",
    "\N{MINUS SIGN}": "-",
    "\N{EN DASH}": "-",
    "\N{EM DASH}": "-",
    "\N{RIGHTWARDS ARROW}": "->",
}
RIGHT_TO_LEFT = ("R", "AL")  # as Unicode classes them
MOST_LISTED = 12  # characters in a warning


class Run(NamedTuple):
    """A part of a line that is in one font."""

    text: str
    file: str
    is_raised: bool = False


class Line:
    """Its origin is at its left end, half way up."""

    def __init__(self, text: str, size: float) -> None:
        self.width, self._parts = 0.0, []
        for run in runs_of(text):
            face = font(run.file, size * 0.7 if run.is_raised else size)
            self._parts.append(
                (self.width, 0 if run.is_raised else BASELINE * size, run.text, face)
            )
            self.width += face.getlength(run.text)

    def box(self) -> tuple[float, float, float, float]:
        """The left, top, right and bottom of its ink."""
        boxes = [(0.0, 0.0, self.width, 0.0)]
        for x, y, text, face in self._parts:
            left, top, right, bottom = face.getbbox(text, anchor="ls")
            boxes.append((x + left, y + top, x + right, y + bottom))
        lefts, tops, rights, bottoms = zip(*boxes, strict=True)
        return min(lefts), min(tops), max(rights), max(bottoms)

    def draw(self, image: Image.Image, x: float, y: float, color: int | tuple[int, ...]) -> None:
        for across, down, text, face in self._parts:
            ImageDraw.Draw(image).text((x + across, y + down), text, color, face, "ls")


@functools.lru_cache(256)
def label(text: str, size: int) -> Image.Image:
    """A mask of one line, `2 * size` high."""
    line = Line(text[:300], size * FINE)
    mask = Image.new("L", ((int(line.width) // FINE + 1) * FINE, 2 * size * FINE))
    line.draw(mask, 0, size * FINE, 255)
    return mask.reduce(FINE)


@functools.lru_cache(1024)
def runs_of(text: str) -> tuple[Run, ...]:
    """From left to right. One font serves the whole line if it can, so that words are not split."""
    if text.isascii() and text.isprintable():
        return (Run(text, BUILT_IN),)
    text = "".join(map(_drawable, unicodedata.normalize("NFC", text)))
    needed = {each for each in text if not _is_invisible(each) and font_with(each) is not None}
    whole = font_with("".join(sorted(needed - RAISED.keys())))
    file, pieces = whole or BUILT_IN, []
    for character in text:
        if character in RAISED and not has_glyph(file, character):
            pieces.append(Run(RAISED[character], BUILT_IN, True))
        elif character in needed:
            if not has_glyph(file, character):
                file = font_with(character) or BUILT_IN
            pieces.append(Run(character, file))
        elif not _is_invisible(character) or has_glyph(file, character):
            pieces.append(Run(character, file))  # perhaps as the font's box
    runs = [
        Run("".join(piece.text for piece in alike), *key)
        for key, alike in itertools.groupby(pieces, lambda piece: (piece.file, piece.is_raised))
    ]
    directions = (d for d in map(unicodedata.bidirectional, text) if d in ("L", *RIGHT_TO_LEFT))
    return tuple(runs[::-1] if next(directions, "L") in RIGHT_TO_LEFT else runs)


def _drawable(character: str) -> str:
    """Itself, unless no font has it and ASCII has something like it, as `e` for `é`."""
    if _is_blank(character):
        return " "
    if character in RAISED or _is_invisible(character) or font_with(character) is not None:
        return character
    plain = unicodedata.normalize("NFKD", character).encode("ascii", "ignore").decode()
    return LOOKALIKES.get(character, plain or character)


def _is_blank(character: str) -> bool:
    return character.isspace() or unicodedata.category(character) == "Cc"


def _is_invisible(character: str) -> bool:
    """Joiners, marks of direction and selectors of variants only affect their neighbours."""
    return unicodedata.category(character) == "Cf" or "\ufe00" <= character <= "\ufe0f"


def warn_of_gaps(texts: Iterable[str]) -> None:
    """Say which characters of a picture are not drawn as they were written."""
    used = {each for text in texts for each in unicodedata.normalize("NFC", text)} - RAISED.keys()
    shown = sorted(each for each in used if not (_is_blank(each) or _is_invisible(each)))
    if missing := [each for each in shown if font_with(each) is None]:
        listed = ", ".join(f"{each!r} (U+{ord(each):04X})" for each in missing[:MOST_LISTED])
        more = f" and {len(missing) - MOST_LISTED} more" if missing[MOST_LISTED:] else ""
        message = (
            f"no font on this machine has {listed}{more}, so the picture has a box or a plain "
            "letter for each; install one that has, such as Noto (in Debian, fonts-noto-core and "
            "fonts-noto-cjk)"
        )
        warnings.warn(message, FontWarning, stacklevel=3)
    if any(map(_needs_shaping, shown)) and not features.check("raqm"):
        message = (
            "Pillow cannot shape text here, so the letters of scripts such as Arabic, Hebrew and "
            "Devanagari are not joined or put in order; install FriBiDi (in Debian, libfribidi0)"
        )
        warnings.warn(message, FontWarning, stacklevel=3)


def _needs_shaping(character: str) -> bool:
    is_indic = "\u0900" <= character <= "\u0dff"
    return is_indic or unicodedata.bidirectional(character) in RIGHT_TO_LEFT
