"""What all the pictures share: their figures, colours and labels."""

import io
import warnings
from pathlib import Path

from matplotlib.axes import Axes
from matplotlib.figure import Figure

from kcomplex.io.outputs import write_whole
from kcomplex.runtime.text import printable

# Okabe and Ito's colours, which stay apart for colour-blind readers.
BLUE, ORANGE, GREEN, RED, PURPLE, SKY, YELLOW = COLOURS = (
    "#0072b2", "#e69f00", "#009e73", "#d55e00", "#cc79a7", "#56b4e9", "#f0e442",
)  # fmt: skip
GREY = "#8c8c8c"


def new_figure(width: float, height: float, *, shown: bool = False) -> Figure:
    """A figure, in inches. Unless it is to be `shown`, pyplot does not know of it."""
    if shown:
        from matplotlib import pyplot

        return pyplot.figure(figsize=(width, height), layout="constrained")
    return Figure(figsize=(width, height), layout="constrained")


def axes_for(ax: Axes | None, width: float = 7, height: float = 4) -> Axes:
    """The axes that a result's `plot` draws on: the user's, or new ones that pyplot will show."""
    if ax is None:
        ax = new_figure(width, height, shown=True).subplots()
    ax.spines[["top", "right"]].set_visible(False)
    return ax


def label(text: object, most: int = 48, *, keep_end: bool = True) -> str:
    """Users' text as a label: never mathematics, and cut short if long (a path at its front)."""
    shown = printable(text)
    if len(shown) > most:
        shown = "…" + shown[1 - most :] if keep_end else shown[: most - 1] + "…"
    return shown.replace("$", r"\$")


def save(figure: Figure, path: Path) -> None:
    """Write a figure, whole or not at all."""
    stream = io.BytesIO()
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing from font")
        figure.savefig(stream, format=path.suffix[1:].lower(), dpi=130)
    write_whole(path, stream.getvalue())
