"""What all these plots have: a title, a grid of panels, a legend, and a caption that explains."""

import contextlib
import math
import textwrap
from collections.abc import Iterable, Iterator, Sequence
from typing import TYPE_CHECKING, Any

from swarmcore.kernel.errors import InputError, unknown
from swarmcore.storage.meanings import Meanings
from swarmcore.tools.study.figures import new_figure
from swarmcore.tools.study.html_table import printable

if TYPE_CHECKING:
    from matplotlib.figure import Figure

Names = str | Iterable[str] | None
MOST_PANELS = 12  # unless the metrics are named
MOST_COLOURS = 10  # that a reader can tell apart
CHARACTERS_AN_INCH = 14  # of small text


def short(text: object, most: int = 40) -> str:
    """Cut in the middle, since names and paths often differ at the end."""
    shown = printable(str(text))
    return shown if len(shown) <= most else f"{shown[: most // 2]}…{shown[1 - most // 2 :]}"


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def runs_each(counts: Sequence[int]) -> str:
    least, most = min(counts), max(counts)
    return counted(most, "run") if least == most else f"{least:,} to {most:,} runs"


def named(given: Names, known: Sequence[str], what: str) -> list[str]:
    """A text is one name, or else several with commas between."""
    if isinstance(given, str):
        given = [given] if given in known else [name.strip() for name in given.split(",")]
    names = list(given) if isinstance(given, Iterable) else [given]
    if not names:
        raise InputError(f"no {what} is named; name one, or leave the option out")
    for name in names:
        if name not in known:
            raise InputError(unknown(what, name, known))
    return list(dict.fromkeys(map(str, names)))


class Page:
    """Until the `with` of `panels` ends, `notes` takes sentences for the caption."""

    def __init__(self, title: str, meanings: Meanings) -> None:
        self.title, self.meanings = title, meanings
        self.notes: list[str] = []
        self.figure: Figure
        self._legend: list[tuple[Any, str]] = []
        self._left_out: list[str] = []

    def choose(self, given: Names, known: Sequence[str], most: int = MOST_PANELS) -> list[str]:
        """The metrics to plot, among the `known` ones, whose values are numbers."""
        if not known:
            raise InputError(
                "there is nothing to plot, as no metric is a number; return some from the "
                "world's metrics()"
            )
        if given is not None:
            return named(given, known, "numeric metric")
        if len(known) > most:
            self.left_out(f"These are the first {most} of {len(known)} metrics (see --metrics).")
        return list(known[:most])

    def left_out(self, sentence: str) -> None:
        """For the end of the caption."""
        self._left_out.append(sentence)

    def explain(self, handle: Any, label: str) -> None:
        self._legend.append((handle, label))

    def name_metric(
        self, axes: Any, metric: str, remark: str = "", unit_on: str | None = "y", width: int = 40
    ) -> None:
        """Title a panel in lines of `width` characters, and label an axis with the unit."""
        unit, description = self.meanings.of(metric)
        lines = textwrap.wrap(description, width, max_lines=3, placeholder="…")
        name_panel(axes, short(metric, width), "\n".join(filter(None, [*lines, remark])))
        if unit and unit_on:
            axes.set(**{f"{unit_on}label": unit})

    def name_time(self, axes: Any) -> None:
        unit, description = self.meanings.time
        axes.set_xlabel(f"time ({unit})" if unit else "time")
        if description:
            self.notes.append(f"Time: {description.removesuffix('.')}.")

    @contextlib.contextmanager
    def panels(
        self, count: int, columns: int | None = None, size: tuple[float, float] | None = None
    ) -> Iterator[list[Any]]:
        """Axes in reading order, each of `size` inches."""
        columns = columns or (count if count < 3 else max(2, math.ceil(math.sqrt(count - 0.5))))
        rows = math.ceil(count / columns)
        width, height = size or ((6.0, 3.4) if count == 1 else (4.0, 2.8))
        width, height = max(columns * width, 6.0), rows * height
        with new_figure(width, height) as self.figure:
            grid = self.figure.add_gridspec(rows, columns)
            panels = [self.figure.add_subplot(grid[n]) for n in range(count)]
            for axes in panels:
                axes.spines[["top", "right"]].set_visible(False)
                axes.tick_params(labelsize=9)
            yield panels
            labels = [label for axes in panels for label in axes.get_xticklabels()]
            slanted = [len(label.get_text()) for label in labels if label.get_rotation()]
            self._finish(width, height + rows * 0.045 * max(slanted, default=0))

    def _finish(self, width: float, height: float) -> None:
        figure = self.figure
        if self._legend:
            handles, labels = zip(*self._legend, strict=True)
            columns = int(width * CHARACTERS_AN_INCH // (max(map(len, labels)) + 8))
            columns = min(max(columns, 1), len(labels))
            # A label that starts with an underscore would be left out, so each is set afterwards.
            legend = figure.legend(
                handles,
                ["-"] * len(labels),
                loc="outside upper center",
                ncols=columns,
                fontsize=9,
                frameon=False,
                title=self._wrapped(self.title, width * 0.75),
                title_fontsize=12,
            )
            for text, label in zip(legend.get_texts(), labels, strict=True):
                text.set_text(label)
            height += 0.21 * math.ceil(len(labels) / columns)
        else:
            figure.suptitle(self._wrapped(self.title, width * 0.75), fontsize=12)
        caption = self._wrapped(" ".join(dict.fromkeys(self.notes + self._left_out)), width)
        figure.supxlabel(caption, x=0.01, ha="left", fontsize=8.5, color="0.25")
        figure.set_size_inches(width, height + 0.5 + 0.15 * caption.count("\n"))

    @staticmethod
    def _wrapped(text: str, inches: float) -> str:
        return textwrap.fill(text, int(inches * CHARACTERS_AN_INCH))


def name_panel(axes: Any, metric: str, remark: str = "") -> None:
    axes.set_title(short(metric) + (remark and f"\n{remark}"), fontsize=10, loc="left")


def say_empty(axes: Any) -> None:
    axes.text(0.5, 0.5, "no value", ha="center", color="0.4", transform=axes.transAxes)
    axes.set_yticks([])
