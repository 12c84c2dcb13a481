"""Making and saving Matplotlib figures, without pyplot or a screen."""

import contextlib
import os
from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING

from swarmcore.kernel.errors import InputError
from swarmcore.storage.output_file import FileKind, OutputFile
from swarmcore.tools.study.extra import library

if TYPE_CHECKING:
    from matplotlib.figure import Figure

KINDS = {
    ".png": FileKind("PNG picture", rb"\x89PNG"),
    ".svg": FileKind("SVG picture", rb"(<\?xml.*?)?<(!DOCTYPE )?svg"),
    ".pdf": FileKind("PDF", rb"%PDF"),
}


class PlotFile:
    """Making one refuses a bad place, or a missing Matplotlib, before any work is done."""

    def __init__(self, out: str | os.PathLike[str], overwrite: bool = False) -> None:
        library("matplotlib", "a plot")
        self._suffix = Path(out).suffix.lower()
        if self._suffix not in KINDS:
            raise InputError(
                f"cannot write a plot as {os.fspath(out)}; end it in .png, .svg or .pdf"
            )
        self._file = OutputFile(out, KINDS[self._suffix], overwrite)

    def write(self, figure: "Figure") -> None:
        with self._file.writing() as file:
            figure.savefig(file, format=self._suffix[1:], dpi=130)


@contextlib.contextmanager
def new_figure(width: float, height: float) -> Iterator["Figure"]:
    """Draw on it inside the block. Its size is in inches."""
    matplotlib = library("matplotlib", "a plot")
    from swarmcore.tools.study.plain_figure import STYLE, PlainFigure

    with matplotlib.rc_context(STYLE):
        figure = PlainFigure((width, height), layout="constrained")
        yield figure
        figure.label_logarithms_plainly()
