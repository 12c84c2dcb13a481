"""The class of our figures. It imports Matplotlib, so only `figures.new_figure` imports it."""

import io
from typing import Any

import matplotlib
from matplotlib.figure import Figure
from matplotlib.ticker import LogFormatter

# Users' names stay text: with these, a dollar sign starts no formula.
STYLE: Any = {"text.parse_math": False, "text.usetex": False, "axes.formatter.use_mathtext": False}


class PlainFigure(Figure):
    """It shows in a notebook without pyplot, and has no formulas."""

    def draw(self, renderer: Any) -> None:
        with matplotlib.rc_context(STYLE):  # the labels of ticks are made while drawing
            super().draw(renderer)

    def _repr_png_(self) -> bytes:
        self.savefig(file := io.BytesIO(), format="png", dpi=100)
        return file.getvalue()

    def label_logarithms_plainly(self) -> None:
        """Matplotlib's own labels for a logarithmic axis are formulas."""
        for axes in self.axes:
            for axis in axes.xaxis, axes.yaxis:
                if isinstance(axis.get_major_formatter(), LogFormatter):
                    axis.set_major_formatter(_PlainLogFormatter())
                if isinstance(axis.get_minor_formatter(), LogFormatter):
                    axis.set_minor_formatter(_PlainLogFormatter())


class _PlainLogFormatter(LogFormatter):
    def __call__(self, x: float, pos: int | None = None) -> str:
        return f"{x:g}" if super().__call__(x, pos) else ""
