"""Text in the font that comes with Pillow, so that no system font is needed."""

import functools
import unicodedata

from PIL import ImageFont

Font = ImageFont.FreeTypeFont | ImageFont.ImageFont
LOOKALIKES = {
    "\N{MULTIPLICATION SIGN}": "x",
    "\N{MINUS SIGN}": "-",
    "\N{EN DASH}": "-",
    "\N{EM DASH}": "-",
    "\N{RIGHTWARDS ARROW}": "->",
}


@functools.lru_cache(64)
def font(size: float) -> Font:
    return ImageFont.load_default(size)


def legible(text: str) -> str:
    """The font has little beyond ASCII, so `é` becomes `e` and `²` becomes `2`."""
    return text if text.isascii() and text.isprintable() else "".join(map(_nearest, text))


@functools.lru_cache(1024)
def _nearest(letter: str) -> str:
    if not letter.isprintable():
        return " "
    if bytes(font(16).getmask(letter)) != bytes(font(16).getmask("\uffff")):
        return letter
    plain = unicodedata.normalize("NFKD", letter).encode("ascii", "ignore").decode()
    return LOOKALIKES.get(letter, plain or "?")
