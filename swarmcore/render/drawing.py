"""A canvas as one picture: the caption above, the world, and the legends below."""

import io
import numbers
from collections.abc import Mapping
from dataclasses import dataclass, replace

import numpy as np
from PIL import Image

from swarmcore.canvas import THEMES, Canvas, Legend, Lines, Markers, Text
from swarmcore.kernel.errors import InputError, unknown
from swarmcore.render.layers import Pen, extent, rgba
from swarmcore.render.raster import Sheet
from swarmcore.render.text import label, warn_of_gaps

Size = int | tuple[int, int]  # the width alone, or with the height
DEFAULT_SIZE = 800
LEAST, MOST = 64, 4096  # pixels along a side
MOST_NAMES = 12  # of one legend


def check_size_and_theme(size: Size, theme: str) -> None:
    sides = size if isinstance(size, tuple | list) and len(size) == 2 else [size]
    if not all(isinstance(n, numbers.Integral) and LEAST <= int(n) <= MOST for n in sides):
        raise InputError(
            f"size is {size!r:.80}; give a width, or a width and a height, in whole pixels from "
            f"{LEAST} to {MOST}"
        )
    if not isinstance(theme, str) or theme not in THEMES:
        raise InputError(unknown("theme", theme, THEMES))


def draw(
    canvas: Canvas, size: Size = DEFAULT_SIZE, theme: str = "light", caption: str = ""
) -> Image.Image:
    """With a width alone, the height follows the world's shape, and is even, as video needs."""
    image = compose(canvas, size, theme, caption)
    warn_of_gaps(unusual_texts(canvas, caption))
    return image


def unusual_texts(canvas: Canvas, caption: str) -> set[str]:
    """Those of a picture that go beyond ASCII."""
    texts = [caption, *(layer.text for layer in canvas.layers if isinstance(layer, Text))]
    for legend in canvas.legends:
        texts += [legend.label, *legend.names[:MOST_NAMES]]
    return {text for text in texts if not text.isascii()}


def compose(canvas: Canvas, size: Size, theme: str, caption: str) -> Image.Image:
    """As `draw`, without the warning, which a film gives once for all its frames."""
    check_size_and_theme(size, theme)
    colors = THEMES[theme]
    width, height = map(int, size) if isinstance(size, tuple | list) else (int(size), 0)
    em = max(round(width / 60), 11)
    margin, line = em * 2 // 3, em * 2
    keys = [key for legend in canvas.legends for key in _keys(legend)]
    places = _flow(keys, em, margin, width - margin)
    head, foot = line if caption else 0, line * (places[-1][1] + 1) if places else 0
    if not height:
        across, up = extent(canvas.bounds)
        inside = round((width - 2 * margin) * min(max(up / across, 0.15), 1.25))
        height = min((inside + 2 * margin + head + foot + 1) // 2 * 2, MOST)
    if head + foot > height * 2 // 3:  # leave the legend out rather than squeeze the world
        foot, places = 0, []
    page = Image.new("RGB", (width, height), colors["border"])
    page.paste(_world(canvas, width, height - head - foot, margin, colors), (0, head))
    page.paste(colors["ink"], (margin, em // 3), label(caption, em))
    for key, (x, row) in zip(keys, places, strict=False):
        key.draw(page, x, height - foot + row * line + line * 2 // 5, em, colors)
    return page


def zoomed(canvas: Canvas, view: str | None) -> Canvas:
    """With the bounds of one of its named views."""
    if view is None:
        return canvas
    if not canvas.views:
        raise InputError(f"view is {view!r:.80}, but the picture names no views; leave it out")
    if not isinstance(view, str) or view not in canvas.views:
        raise InputError(unknown("view", view, list(canvas.views)))
    return replace(canvas, bounds=canvas.views[view])


def caption_for(name: str, time: float) -> str:
    return f"{name}, time {time:,.0f}" if time >= 1e5 else f"{name}, time {time:,.5g}"


def png_of(canvas: Canvas, name: str, time: float) -> bytes:
    """At a size for a notebook."""
    draw(canvas, 560, caption=caption_for(name, time)).save(data := io.BytesIO(), "PNG")
    return data.getvalue()


def _world(
    canvas: Canvas, width: int, height: int, margin: int, colors: Mapping[str, str]
) -> Image.Image:
    items = sum(len(each.points) for each in canvas.layers if isinstance(each, Markers))
    items += sum(len(each.segments) for each in canvas.layers if isinstance(each, Lines))
    fine = 3 if items <= 50_000 and width * height <= 2_000_000 else 2
    border = rgba([canvas.border], colors)[0]
    border[3] = 255
    sheet = Sheet(width * fine, height * fine, border)
    pen = Pen(sheet, canvas.bounds, margin, fine, colors)
    for layer in canvas.layers:
        pen.draw(layer)
    return sheet.image(fine)


@dataclass(frozen=True)
class LegendEntry:
    """A piece of a legend that stays on one line: words, a swatch or a bar, and more words."""

    before: str
    palette: tuple[str, ...]
    after: str

    def widths(self, em: int) -> tuple[int, int, int]:
        before, after = (
            label(text, em).width + em // 2 if text else 0 for text in (self.before, self.after)
        )
        return before, 7 * em if len(self.palette) > 1 else em * 4 // 5 * len(self.palette), after

    def draw(self, page: Image.Image, x: int, y: int, em: int, colors: Mapping[str, str]) -> None:
        before, middle, _ = self.widths(em)
        tall = em * 4 // 5
        page.paste(colors["ink"], (x, y - em), label(self.before, em))
        if self.palette:
            strip = Image.fromarray(rgba(self.palette, colors)[np.newaxis])
            strip = strip.resize((middle, tall), Image.Resampling.NEAREST)
            floor = Image.new("RGBA", strip.size, colors["floor"])
            page.paste(Image.alpha_composite(floor, strip), (x + before, y - tall // 2))
        x += before + middle + em // 2
        page.paste(colors["ink"], (x, y - em), label(self.after, em))


def _keys(legend: Legend) -> list[LegendEntry]:
    if legend.low is not None and legend.high is not None:
        low, high = _number(legend.low), _number(legend.high)
        return [LegendEntry(f"{legend.label}   {low}".strip(), legend.palette, high)]
    pairs = list(zip(legend.palette, legend.names, strict=False))
    keys = [
        LegendEntry("" if k else legend.label, (color,), name)
        for k, (color, name) in enumerate(pairs[:MOST_NAMES])
    ]
    more = len(pairs) - len(keys)
    return [*keys, LegendEntry(f"and {more} more", (), "")] if more else keys


def _number(value: float) -> str:
    value += 0.0  # which turns -0.0 into 0.0
    return f"{value:,.0f}" if 1000 <= abs(value) < 1e7 else f"{value:.3g}"


def _flow(keys: list[LegendEntry], em: int, left: int, right: int) -> list[tuple[int, int]]:
    """Wrap the legend's entries into lines. Returns the x and the line of each."""
    places, x, row = [], left, 0
    for key in keys:
        width = sum(key.widths(em))
        if x > left:
            x += em if key.before else 0
            if x + width > right:
                x, row = left, row + 1
        places.append((x, row))
        x += width + em
    return places
