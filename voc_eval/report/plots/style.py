"""What all plots share: colours, axes, lines, and users' names as plain text in a fitting font."""

import functools
import unicodedata
from collections.abc import Iterable
from typing import Any

import numpy as np
from matplotlib import font_manager, rcParams
from matplotlib.axes import Axes
from matplotlib.ticker import PercentFormatter

from ...kernels.arrays import Floats, Floats2D
from ..render import printable

# Okabe and Ito's colours, which colour-blind readers can tell apart. Their yellow is too faint.
BLUE, VERMILION, GREEN, ORANGE, SKY, PURPLE = COLOURS = (
    "#0072B2",
    "#D55E00",
    "#009E73",
    "#E69F00",
    "#56B4E9",
    "#CC79A7",
)
INK, GREY, FAINT = "#222222", "#8A8A8A", "#E4E4E4"
DASHES = ("-", "--", ":", "-.")
PANEL = (4.2, 3.6)  # inches
_RESOLUTION = 2000  # places along an axis that can be told apart


def axes_or_new(ax: Axes | None, size: tuple[float, float] = PANEL) -> Axes:
    if ax is not None:
        return ax
    from matplotlib import pyplot  # only here, so that the commands never choose a backend

    return pyplot.figure(figsize=size, layout="constrained").add_subplot()


def frame(ax: Axes, x: str, y: str, rates: str = "xy") -> None:
    """Label the axes. Those in `rates` hold fractions, and show them as percentages."""
    for name, axis, label in (("x", ax.xaxis, x), ("y", ax.yaxis, y)):
        axis.set_label_text(f"{label} (%)" if name in rates else label, usetex=False)
        if name in rates:
            ax.set(**{f"{name}lim": (-0.02, 1.02)})
            axis.set_major_formatter(PercentFormatter(1, symbol=""))
    ax.spines[["top", "right"]].set_visible(False)
    ax.grid(color=FAINT, linewidth=0.6)
    ax.set_axisbelow(True)


def line_style(index: int) -> dict[str, Any]:
    """Neighbours differ in colour and in dashes, so that they stay apart in grey print too."""
    colour = index % len(COLOURS)
    dashes = (colour + index // len(COLOURS)) % len(DASHES)
    return {"color": COLOURS[colour], "linestyle": DASHES[dashes], "linewidth": 1.3}


def thinned(x: Floats, y: Floats, resolution: int = _RESOLUTION) -> Floats2D:
    """Return the finite points as rows, without those that fall on the one before."""
    points = np.column_stack([x, y])
    points = points[np.isfinite(points).all(axis=1)]
    if len(points) < 3:
        return points
    low, high = points.min(axis=0), points.max(axis=0)
    cell = np.floor((points - low) / np.where(high > low, high - low, 1) * resolution)
    moved = (cell[1:] != cell[:-1]).any(axis=1)
    return np.asarray(points[np.concatenate([[True], moved[:-1] | moved[1:], [True]])])


def shortened(name: str, length: int) -> str:
    """Cut from the middle, since long names tend to share their beginnings."""
    name = printable(name)
    if wide := sum(unicodedata.east_asian_width(char) in "WF" for char in name):
        length = length * len(name) // (len(name) + wide)  # those take the room of two
    if len(name) <= length:
        return name
    return f"{name[: length // 2]}\N{HORIZONTAL ELLIPSIS}{name[-((length - 1) // 2) :]}"


def literal(names: Iterable[str]) -> dict[str, Any]:
    """Return the text properties that show these names as they are written."""
    families = [*rcParams["font.family"], *_fonts_for(_letters(names))[0]]
    return {"parse_math": False, "usetex": False, "fontfamily": families}


def without_font(names: Iterable[str]) -> list[str]:
    """Return the names with a letter that no installed font has."""
    names = list(names)
    missing = _fonts_for(_letters(names))[1]
    return [name for name in names if missing & _letters([name])]


def _letters(names: Iterable[str]) -> frozenset[int]:
    return frozenset(ord(char) for char in printable("".join(names)) if not char.isascii())


@functools.lru_cache(maxsize=16)
def _fonts_for(letters: frozenset[int]) -> tuple[list[str], frozenset[int]]:
    """Return the font families that hold the letters, and the letters that none holds."""
    upright = [
        font
        for font in font_manager.fontManager.ttflist
        if font.style == "normal"
        and not font.name.replace(" ", "").lstrip(".").startswith("LastResort")
    ]
    # matplotlib's own font first, then others that look like it, in their regular weight.
    upright.sort(
        key=lambda f: (f.name != "DejaVu Sans", f.weight != 400, "Sans" not in f.name, f.name)
    )
    families: list[str] = []
    for font in upright:
        if not letters:
            break
        try:
            face = font_manager.get_font(font.fname)
        except (OSError, RuntimeError):  # removed since matplotlib listed it
            continue
        if held := {letter for letter in letters if face.get_char_index(letter)}:
            families.append(font.name)
            letters -= held
    return families, letters
