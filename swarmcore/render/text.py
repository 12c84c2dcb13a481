"""Text in the font that comes with Pillow, so that no system font is needed."""

import functools
import re
import unicodedata

from PIL import Image, ImageDraw, ImageFont

Font = ImageFont.FreeTypeFont | ImageFont.ImageFont
FINE = 4  # small letters are drawn larger, since whole pixels space them unevenly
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


@functools.lru_cache(256)
def label(text: str, size: int) -> Image.Image:
    """A mask of one line, `2 * size` high, with the raised digits that units such as m² need."""
    runs, x = [], 0.0
    for k, run in enumerate(re.split("([²³])", text[:300])):
        face = font(size * FINE * (0.7 if k % 2 else 1))
        runs.append(((x, size * FINE * (0.75 if k % 2 else 1)), legible(run), face))
        x += face.getlength(legible(run))
    mask = Image.new("L", ((int(x) // FINE + 1) * FINE, 2 * size * FINE))
    for place, run, face in runs:
        ImageDraw.Draw(mask).text(place, run, 255, face, "lm")
    return mask.reduce(FINE)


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
