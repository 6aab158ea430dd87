"""Drawing marks on an image. matplotlib does it, as Pillow has no dashes and no smooth lines."""

import io
import warnings
from collections.abc import Sequence

import matplotlib
import numpy as np
from matplotlib.axes import Axes
from matplotlib.backends.backend_agg import FigureCanvasAgg
from matplotlib.colors import to_rgba
from matplotlib.figure import Figure
from matplotlib.patches import PathPatch
from matplotlib.path import Path
from matplotlib.patheffects import AbstractPathEffect, withStroke
from PIL import Image

from ...kernels.arrays import Floats2D
from ..images import View
from ..plots.style import literal
from .marks import FP, Mark

_ROUND_A_BOX = [[0, 1], [2, 1], [2, 3], [0, 3], [0, 1]]
_FONT_SIZE, _TAG_HEIGHT, _PADDING = 11, 14, 2  # in points, which are pixels on a small image
_SMALL = 16  # points. A full outline would hide a shape of this size


def draw(view: View, marks: Sequence[Mark]) -> Image.Image:
    """Return the marked image. Earlier marks lie on top, and choose a place for text first."""
    width, height = view.image.size
    point = max(round(max(width, height) ** 0.5 / 30), 1)  # in pixels
    with matplotlib.rc_context(), warnings.catch_warnings():
        matplotlib.rcdefaults()
        warnings.filterwarnings("ignore", "Glyph .* missing|Matplotlib currently does not support")
        dpi = 72 * point
        # A little more, or rounding down could cost a pixel.
        figure = Figure(((width + 0.01) / dpi, (height + 0.01) / dpi), dpi, facecolor="none")
        FigureCanvasAgg(figure)  # it measures text
        ax = figure.add_axes((0, 0, 1, 1))
        ax.set(xlim=(0, width), ylim=(height, 0), autoscale_on=False)
        ax.set_axis_off()
        for mark in reversed(marks):
            _outline(ax, view, mark, point)
        _write_tags(ax, view, marks, point)
        figure.savefig(pixels := io.BytesIO(), format="rgba")
    layer = Image.frombuffer("RGBA", (width, height), pixels.getvalue())
    drawn = view.image.copy()
    drawn.paste(layer, mask=layer)
    return drawn


def _placed(view: View, points: Floats2D) -> Floats2D:
    """A line that is a billion pixels long would take for ever to dash."""
    reach = 10 * max(view.image.size)
    return np.asarray(view.place(points).clip(-reach, reach))


def _edged(width: float) -> list[AbstractPathEffect]:
    """With a dark edge, a line shows on any background."""
    return [withStroke(linewidth=width + 1.5, foreground=(0, 0, 0, 0.6))]


def _outline(ax: Axes, view: View, mark: Mark, point: int) -> None:
    box = _placed(view, mark.box[_ROUND_A_BOX])
    is_small = np.ptp(box, axis=0).max() < _SMALL * point

    def stroke(lines: Sequence[Floats2D], width: float, tint: float = 0) -> None:
        patch = PathPatch(
            Path.make_compound_path(*map(Path, lines)),
            edgecolor=mark.colour,
            facecolor=to_rgba(mark.colour, tint),
            linewidth=width,
            linestyle=(0, (3, 2)) if mark.dashed else "solid",
            joinstyle="round",
        )
        patch.set_path_effects([] if is_small else _edged(width))
        ax.add_artist(patch)

    width = 1 if is_small else 2
    if mark.lines is None:
        stroke([box], width)
        if not np.ptp(box, axis=0).any():
            ax.plot(*box[0], "+", color=mark.colour)
        return
    lines = [_placed(view, line) for line in mark.lines]
    if mark.encloses:
        stroke(lines, width, tint=0.12)
        return
    has_limbs = any(np.ptp(line, axis=0).any() for line in lines)
    stroke(lines if has_limbs else [box], width)  # one or the other shows what belongs together
    ring = {"markerfacecolor": "none", "markersize": 8} if mark.dashed else {"markersize": 4}
    ax.plot(*np.vstack(lines).T, "o", color=mark.colour, path_effects=_edged(1), **ring)


def _write_tags(ax: Axes, view: View, marks: Sequence[Mark], point: int) -> None:
    """Put each text at an edge of its box. In a crowd, those without a free place are left out."""
    size, taken = np.array(view.image.size), np.zeros((0, 4))
    font = literal(mark.text for mark in marks)
    for mark in (mark for mark in marks if mark.text):
        text = ax.text(
            0,
            0,
            mark.text,
            size=_FONT_SIZE,
            color="white" if mark.colour == FP else "black",
            va="center_baseline",
            bbox={"facecolor": mark.colour, "linewidth": 0, "pad": 1, "alpha": 0.9},
            **font,
        )
        extent = np.array([text.get_window_extent().width + _PADDING * point, _TAG_HEIGHT * point])
        outline = np.vstack(mark.lines) if mark.lines else mark.box[_ROUND_A_BOX]
        points = _placed(view, outline)
        (left, top), bottom, tall = points[points[:, 1].argmin()], points[:, 1].max(), extent[1]
        for y in (top - tall, bottom, top - 2 * tall, bottom + tall, top):
            start = np.minimum([left, y], size - extent).clip(0)
            if not ((start < taken[:, 2:]) & (start + extent > taken[:, :2])).all(axis=1).any():
                taken = np.vstack([taken, [*start, *start + extent]])
                text.set_position((start[0] + point, start[1] + tall / 2))
                break
        else:
            text.remove()
