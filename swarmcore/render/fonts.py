"""Finding a font for each character. Pillow's own comes first, but has little beyond ASCII."""

import functools
import importlib.util
import os
import re
from pathlib import Path

from PIL import ImageFont

Font = ImageFont.FreeTypeFont | ImageFont.ImageFont
BUILT_IN = ""  # in the place of a file's path
FOLDERS = (
    "/usr/share/fonts",
    "/usr/local/share/fonts",
    "~/.local/share/fonts",
    "~/.fonts",
    "/System/Library/Fonts",
    "/Library/Fonts",
    "~/Library/Fonts",
    "/mnt/c/Windows/Fonts",  # under WSL
)
# The starts of the names of plain fonts with many scripts, the best first.
PREFERRED = ("dejavusans.", "notosans-", "notosanscjk", "notosans", "arial", "segoeui.")
STYLED = re.compile("bold|italic|oblique|light|thin|black|medium|condensed|narrow|mono|math")
NO_CHARACTER = "\uffff"  # for which every font draws its sign of a missing glyph


@functools.cache
def font_files() -> tuple[str, ...]:
    """Those of the machine, and matplotlib's if it is installed, with the plainest first."""
    found = [
        Path(folder, name)
        for root in FOLDERS
        for folder, _, names in os.walk(os.path.expanduser(root))
        for name in names
        # A last resort has a box for every character.
        if name.lower().endswith((".ttf", ".otf", ".ttc")) and "lastresort" not in name.lower()
    ]
    if (matplotlib := importlib.util.find_spec("matplotlib")) and matplotlib.origin:
        found += Path(matplotlib.origin).parent.glob("mpl-data/fonts/ttf/DejaVuSans.ttf")
    return tuple(map(str, sorted(found, key=_rank)))


def _rank(path: Path) -> tuple[bool, int, Path]:
    name = path.name.lower()
    place = next((k for k, start in enumerate(PREFERRED) if name.startswith(start)), len(PREFERRED))
    return bool(STYLED.search(name)), place, path


@functools.lru_cache(64)
def font(file: str, size: float) -> Font:
    return ImageFont.load_default(size) if file == BUILT_IN else ImageFont.truetype(file, size)


@functools.lru_cache(16384)
def has_glyph(file: str, character: str) -> bool:
    try:
        face = _unshaped(file)
        own, missing = (face.getmask(each) for each in (character, NO_CHARACTER))
    except OSError:  # it is damaged, or has bitmaps of other sizes
        return False
    return own.size != missing.size or bytes(own) != bytes(missing)


@functools.lru_cache(64)
def _unshaped(file: str) -> Font:
    """Shaping would put a dotted circle beside a lone accent, even one that the font lacks."""
    if file == BUILT_IN:
        return ImageFont.load_default(24)
    return ImageFont.truetype(file, 24, layout_engine=ImageFont.Layout.BASIC)


@functools.lru_cache(4096)
def font_with(characters: str) -> str | None:
    """The first font that has them all."""
    if all(has_glyph(BUILT_IN, each) for each in characters):
        return BUILT_IN
    return next((f for f in font_files() if all(has_glyph(f, each) for each in characters)), None)
