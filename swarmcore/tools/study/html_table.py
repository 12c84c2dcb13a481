"""A table for a notebook, in which every cell is shown as the text that it is."""

import html
from collections.abc import Iterable


def html_table(
    header: Iterable[object], rows: Iterable[Iterable[object]], caption: str = ""
) -> str:
    """Cells are shown by `str`, and None as an empty cell."""
    # The two classes keep MathJax from reading text between dollar signs as a formula.
    lines = ['<table class="tex2jax_ignore mathjax_ignore">']
    if caption:
        style = "caption-side: bottom; text-align: left"
        lines.append(f'<caption style="{style}">{_escaped(caption)}</caption>')
    lines.append(f"<thead>{_row('th', header)}</thead><tbody>")
    lines += [_row("td", row) for row in rows]
    return "\n".join([*lines, "</tbody></table>"])


def printable(text: str) -> str:
    """With control characters spelled out, as in a Python string."""
    return "".join(c if c.isprintable() else repr(c)[1:-1] for c in text)


def _row(tag: str, cells: Iterable[object]) -> str:
    return "<tr>" + "".join(f"<{tag}>{_escaped(cell)}</{tag}>" for cell in cells) + "</tr>"


def _escaped(cell: object) -> str:
    text = html.escape(printable("" if cell is None else str(cell)))
    # Some notebooks ignore the classes, but none starts a formula in an element of its own.
    return text.replace("$", "<span>$</span>")
