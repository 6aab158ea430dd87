"""Plots with a place for every class."""

import math
from collections.abc import Mapping
from itertools import cycle

import numpy as np
from matplotlib.axes import Axes
from matplotlib.collections import LineCollection, PolyCollection

from ...curves import Curve
from ...kernels.arrays import Floats
from ...scoring.ap import mean_of_defined
from ..blocks import percent
from .lines import envelope_points, raw_points
from .style import BLUE, FAINT, INK, VERMILION, axes_or_new, frame, literal, shortened

_PITCH = np.array([1.14, -1.3])  # from one small multiple to the next; each is 1 by 1
_SQUARE = np.array([[0, 0], [1, 0], [1, 1], [0, 1], [0, 0]])
_SIDES = ("left", "center", "right")
_MOST_BARS = 100
_EXTREMES = 8  # named at each end, where there are too many classes for bars


def plot_classes(
    curves: Mapping[str, Curve],
    ax: Axes | None = None,
    *,
    ap: Mapping[str, float] | None = None,
    recall_grid: str | None = None,
) -> Axes:
    """Draw every class's precision-recall curve in a grid of small plots, on one `Axes`.

    Args:
        curves: The curve of each class.
        ax: The axes to draw on. By default a new figure is made.
        ap: The AP to show in each plot. By default the curve's all-point AP.
        recall_grid: "exact", "step" or "two-ended", to draw the 11 points of 11-point AP.

    Returns:
        The axes.

    Examples:
        >>> import voc_eval
        >>> result = voc_eval.evaluate("fixtures/demo/dataset", "fixtures/demo/good")
        >>> plot_classes(voc_eval.class_curves(result), ap=result.ap).has_data()
        True
    """
    ax = axes_or_new(ax, grid_size(len(curves)))
    rows, columns, inches = _grid(len(curves))
    corners = [np.array(divmod(n, columns)[::-1]) * _PITCH for n in range(len(curves))]
    drawn = [(c, at) for c, at in zip(curves.values(), corners, strict=True) if c.positives]
    resolution = round(200 * inches)
    envelopes = [envelope_points(curve, resolution) + at for curve, at in drawn]
    areas = [np.vstack([line, at]) for line, (_, at) in zip(envelopes, drawn, strict=True)]
    raw = [raw_points(curve, resolution) + at for curve, at in drawn]
    halves = [
        np.array(x) + at for at in corners for x in ([[0.5, 0], [0.5, 1]], [[0, 0.5], [1, 0.5]])
    ]
    for collection in (
        LineCollection(halves, colors=FAINT, linewidths=0.5),
        LineCollection([_SQUARE + at for at in corners], colors="#BBBBBB", linewidths=0.6),
        PolyCollection(areas, facecolors=VERMILION, alpha=0.07, linewidths=0, zorder=2),
        LineCollection(
            envelopes, colors=VERMILION, linewidths=1.1, linestyles="--", label="envelope"
        ),
        LineCollection(raw, colors=BLUE, linewidths=0.9, label="raw"),
    ):
        ax.add_collection(collection)
    if recall_grid is not None and drawn:
        points = [np.column_stack(curve.eleven_points(recall_grid)) + at for curve, at in drawn]
        ax.plot(*np.vstack(points).T, "o", color=INK, markersize=1.7 * inches, label="11 points")

    size, lettering = min(6 + 2 * inches, 10), literal(curves)
    room = int(inches * 72 / (0.58 * size))  # letters that fit above one plot
    for (name, curve), (x, y) in zip(curves.items(), corners, strict=True):
        ax.text(x, y + 1.05, shortened(name, room), size=size, in_layout=False, **lettering)
        _write_ap(ax, curve.ap() if ap is None else ap[name], x, y, size - 1)

    for axis, count, pitch in ((ax.xaxis, columns, _PITCH[0]), (ax.yaxis, rows, _PITCH[1])):
        ticks = np.add.outer(np.arange(count) * pitch, [0, 0.5, 1]).ravel()
        axis.set_ticks(ticks, ["0", "50", "100"] * count)
    for label, side in zip(ax.get_xticklabels(), cycle(_SIDES)):  # so 100 avoids the next 0
        label.set(horizontalalignment=side)
    ax.tick_params(length=0, labelsize=size - 2, labelcolor="#555555")
    ax.set_xlim(-0.04, (columns - 1) * _PITCH[0] + 1.04)
    ax.set_ylim((rows - 1) * _PITCH[1] - 0.04, 1.22)
    ax.set_xlabel("Recall (%)", usetex=False)
    ax.set_ylabel("Precision (%)", usetex=False)
    ax.spines[:].set_visible(False)
    ax.grid(False)
    ax.legend(
        loc="lower right",
        bbox_to_anchor=(1, 1),
        ncols=3,
        frameon=False,
        fontsize="small",
        borderaxespad=0,
    )
    return ax


def _write_ap(ax: Axes, ap: float, x: float, y: float, size: float) -> None:
    """Write AP in the corner that the curve leaves free: below a good one, above a poor one."""
    right, up, side = (0.05, 0.11, "left") if ap > 0.4 else (0.96, 0.89, "right")
    text = "no AP" if math.isnan(ap) else f"AP {percent(ap, 1)}"
    ax.text(x + right, y + up, text, size=size, ha=side, va="center", color=INK, in_layout=False)


def _grid(classes: int) -> tuple[int, int, float]:
    """Return the rows, the columns, and the side of each plot in inches."""
    columns = max(classes if classes <= 3 else math.ceil(math.sqrt(classes)), 1)
    inches = min(max(6 / columns, 1.0), 2.4)
    return max(math.ceil(classes / columns), 1), columns, inches


def grid_size(classes: int) -> tuple[float, float]:
    rows, columns, inches = _grid(classes)
    return columns * inches * _PITCH[0] + 0.5, rows * inches * -_PITCH[1] + 0.9


def plot_ap(ap: Mapping[str, float], ax: Axes | None = None, *, mean: float | None = None) -> Axes:
    """Draw each class's AP as a bar, best first, with a line at the mean.

    With more than 100 classes, only the best few and the worst few are labelled.

    Args:
        ap: The AP of each class.
        ax: The axes to draw on. By default a new figure is made.
        mean: Where to draw the line. By default at the mean of `ap`.

    Returns:
        The axes.

    Examples:
        >>> import voc_eval
        >>> result = voc_eval.evaluate("fixtures/demo/dataset", "fixtures/demo/good")
        >>> plot_ap(result.ap).has_data()
        True
    """
    ax = axes_or_new(ax, bars_size(len(ap)))
    names = sorted(ap, key=lambda name: math.inf if math.isnan(ap[name]) else -ap[name])
    values = np.array([ap[name] for name in names], float)
    mean = mean_of_defined(values) if mean is None else mean
    if len(ap) <= _MOST_BARS:
        _bars(ax, names, values)
    else:
        _profile(ax, names, values)
    if not math.isnan(mean):
        ax.axvline(
            mean, color=VERMILION, linewidth=1.2, linestyle="--", label=f"mAP {percent(mean)}"
        )
        ax.legend(loc="lower right", bbox_to_anchor=(1, 1), frameon=False, borderaxespad=0)
    ax.set_xlim(0, 1)
    ax.grid(False, axis="y")
    return ax


def _bars(ax: Axes, names: list[str], values: Floats) -> None:
    frame(ax, "AP", "", rates="x")
    rows = np.arange(len(names))
    ax.barh(rows, np.nan_to_num(values), height=0.72, color=BLUE)
    ax.set_yticks(rows, [shortened(name, 28) for name in names], size="small", **literal(names))
    ax.set_ylim(len(names) - 0.3, -0.7)
    ax.tick_params(axis="y", length=0)
    beside = ax.get_yaxis_transform()
    for row, value in enumerate(values):
        ax.text(
            1.11, row, percent(value, 1), size="small", ha="right", va="center", transform=beside
        )


def _profile(ax: Axes, names: list[str], values: Floats) -> None:
    defined = int(np.count_nonzero(~np.isnan(values)))
    others = f"; {len(names) - defined:,} more have no AP" if defined < len(names) else ""
    frame(ax, "AP", f"{defined:,} classes, best first{others}", rates="x")
    edges = np.arange(defined + 1)
    ax.stairs(values[:defined], edges, orientation="horizontal", fill=True, color=BLUE)
    ax.set_ylim(max(defined, 1), 0)
    ends = {"Best": range(defined)[:_EXTREMES], "Worst": range(defined)[_EXTREMES:][-_EXTREMES:]}
    for (title, ranks), y, align in zip(ends.items(), (1, 0), ("top", "bottom"), strict=True):
        lines = [f"{percent(values[n], 1)}  {shortened(names[n], 22)}" for n in ranks]
        text = "\n".join([title, *lines])
        ax.text(1.04, y, text, size="small", va=align, transform=ax.transAxes, **literal(names))


def bars_size(classes: int) -> tuple[float, float]:
    return (5.4, 1.3 + 0.19 * classes) if classes <= _MOST_BARS else (6.4, 4.4)
