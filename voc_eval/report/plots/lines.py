"""Curves on one pair of axes. Each function takes one curve, or several by name."""

from collections.abc import Callable, Mapping, Sequence
from typing import Any, TypeVar

import numpy as np
from matplotlib.axes import Axes
from matplotlib.collections import LineCollection
from matplotlib.ticker import FormatStrFormatter

from ...analysis.detection_curves import MISS_RATE_FPPI, DetectionCurve
from ...analysis.thresholds import Thresholds
from ...curves import Curve, achievable, interpolate
from ...curves.curve import from_origin
from ...kernels.arrays import Floats, Floats2D
from ..blocks import percent
from .style import (
    BLUE,
    COLOURS,
    DASHES,
    GREY,
    INK,
    PANEL,
    VERMILION,
    axes_or_new,
    frame,
    line_style,
    literal,
    shortened,
    thinned,
)

Drawn = TypeVar("Drawn", bound=Curve)
MOST_NAMED = len(COLOURS) * len(DASHES)
_LEGEND_ROWS = 15


def plot_pr(
    curves: Curve | Mapping[str, Curve],
    ax: Axes | None = None,
    *,
    recall_grid: str = "exact",
    legend: bool = True,
) -> Axes:
    """Draw precision against recall. A single curve also shows its envelope and 11 points.

    Args:
        curves: One curve, or a dict of curves by name.
        ax: The axes to draw on. By default a new figure is made.
        recall_grid: How the 11 recall levels are rounded: "exact", "step" or "two-ended".
        legend: Whether to add a legend.

    Returns:
        The axes.

    Examples:
        >>> import voc_eval
        >>> result = voc_eval.evaluate("fixtures/demo/dataset", "fixtures/demo/good")
        >>> plot_pr(voc_eval.class_curves(result)["star"]).has_data()
        True
    """
    ax = axes_or_new(ax, size_for(curves))
    frame(ax, "Recall", "Precision")
    if isinstance(curves, Mapping):
        return _overlay(ax, curves, raw_points, legend=legend)
    if not curves.positives:
        return _undefined(ax, "No positives")
    ax.plot(*raw_points(curves).T, color=BLUE, linewidth=1.1, label="raw", zorder=3)
    steps = envelope_points(curves).T
    label = f"envelope: AP {percent(curves.ap())}"
    ax.plot(*steps, color=VERMILION, linewidth=1.6, linestyle="--", label=label)
    ax.fill_between(*steps, color=VERMILION, alpha=0.07, linewidth=0)
    label = f"11 points: AP {percent(curves.ap('11-point', recall_grid))}"
    ax.plot(*curves.eleven_points(recall_grid), "o", color=INK, markersize=4, label=label, zorder=4)
    if curves.negatives:
        chance = curves.positives / (curves.positives + curves.negatives)
        ax.plot([0, 1], [chance, chance], color=GREY, linewidth=0.9, linestyle=":", label="chance")
    return _with_legend(ax) if legend else ax


def plot_roc(curves: Curve | Mapping[str, Curve], ax: Axes | None = None) -> Axes:
    """Draw the ROC curve. A single curve also shows its convex hull.

    Args:
        curves: One curve, or a dict of curves by name.
        ax: The axes to draw on. By default a new figure is made.

    Returns:
        The axes.

    Examples:
        >>> from voc_eval.curves import RankedList
        >>> plot_roc(RankedList([0.9, 0.8, 0.7], [1, 0, 1]).per_score).has_data()
        True
    """

    def points(curve: Curve) -> Floats2D:
        curve = curve.per_score()
        return thinned(from_origin(curve.fpr), from_origin(curve.recall))

    ax = axes_or_new(ax, size_for(curves))
    frame(ax, "False positive rate", "True positive rate")
    (chance,) = ax.plot([0, 1], [0, 1], color=GREY, linewidth=0.9, linestyle=":")
    if isinstance(curves, Mapping):
        return _overlay(ax, curves, points)
    if not curves.positives or not curves.negatives:
        return _undefined(ax, "ROC needs positives and negatives")
    label = f"ROC: AUC {percent(curves.roc_auc)}"
    ax.plot(*points(curves).T, color=BLUE, linewidth=1.4, label=label, zorder=3)
    hull = points(achievable(curves)).T
    ax.plot(*hull, color=VERMILION, linewidth=1.1, linestyle="--", label="convex hull")
    chance.set_label("chance")
    return _with_legend(ax)


def plot_f1(
    curves: Curve | Mapping[str, Curve],
    ax: Axes | None = None,
    *,
    beta: float = 1,
    pooled: Curve | None = None,
    threshold: float | None = None,
) -> Axes:
    """Draw the F-score against the threshold. A single curve also shows precision and recall.

    Args:
        curves: One curve, or a dict of curves by name.
        ax: The axes to draw on. By default a new figure is made.
        beta: How many times more important recall is than precision.
        pooled: The curve of all classes together, to draw on top of a dict of curves.
        threshold: The confidence score to mark with a line. By default the best threshold.

    Returns:
        The axes.

    Examples:
        >>> import voc_eval
        >>> result = voc_eval.evaluate("fixtures/demo/dataset", "fixtures/demo/good")
        >>> plot_f1(voc_eval.class_curves(result)).has_data()
        True
    """

    def points(curve: Curve, rate: Callable[[Curve], Floats] | None = None) -> Floats2D:
        curve = curve.per_score()
        # A threshold between two scores keeps what the higher one keeps.
        return _steps(curve.threshold, rate(curve) if rate else curve.f_beta(beta))

    ax, name = axes_or_new(ax, size_for(curves)), f"F{beta:g}"
    several = isinstance(curves, Mapping)
    frame(ax, "Score threshold", name if several else f"{name}, precision, recall", rates="y")
    main = pooled if isinstance(curves, Mapping) else curves
    if main is not None and main.positives and len(main := main.per_score()):
        label = "all classes together" if several else name
        ax.plot(*points(main).T, color=INK, linewidth=2, label=label, zorder=4)
        if not several:
            ax.plot(*points(main, lambda c: c.precision).T, label="precision", **line_style(0))
            ax.plot(*points(main, lambda c: c.recall).T, label="recall", **line_style(1))
        if threshold is None:
            threshold = float(main.threshold[main.f_beta(beta).argmax()])
    elif not several:
        return _undefined(ax, "No positives, or no scores")
    if threshold is not None and np.isfinite(threshold):
        short = f"{threshold:.4g}"
        label = f"threshold {short}" if float(short) == threshold else f"threshold about {short}"
        ax.axvline(threshold, color=INK, linewidth=0.8, linestyle=":", label=label)
    return _overlay(ax, curves, points) if isinstance(curves, Mapping) else _with_legend(ax)


def draw_goal(
    curves: Mapping[str, DetectionCurve], pooled: DetectionCurve, chosen: Thresholds, ax: Axes
) -> None:
    """Draw what the goal limits against the score threshold, with a dot at each class's cut-off."""
    goal = chosen.goal

    def points(curve: DetectionCurve) -> Floats2D:
        return _steps(curve.per_score().threshold, goal.measure(curve.per_score()))

    is_rate = goal.kind != "fppi"
    name = goal.kind.capitalize() if is_rate else "False positives per image"
    frame(ax, "Score threshold", name, rates="y" if is_rate else "")
    ax.plot(*points(pooled).T, color=INK, linewidth=2, label="all classes together", zorder=4)
    ax.axhline(goal.value, color=INK, linewidth=0.8, linestyle="--", label="goal")
    if chosen.shared.met:
        ax.axvline(chosen.shared.threshold, color=INK, linewidth=0.8, linestyle=":", label="shared")
    met = [(own, own.counts) for own in chosen.classes.values() if own.counts]
    reached = [getattr(counts if is_rate else own, goal.kind) for own, counts in met]
    cut_offs = [own.threshold for own, _ in met]
    ax.plot(
        cut_offs, reached, "o", color=INK, markersize=3.5, label="threshold of a class", zorder=5
    )
    if not is_rate and goal.value:
        ax.set_ylim(0, 4 * goal.value)
    _overlay(ax, curves, points)


def plot_froc(
    curves: DetectionCurve | Mapping[str, DetectionCurve],
    ax: Axes | None = None,
    *,
    pooled: DetectionCurve | None = None,
) -> Axes:
    """Draw the FROC curve: recall against false positives per image.

    Args:
        curves: One curve, or a dict of curves by name.
        ax: The axes to draw on. By default a new figure is made.
        pooled: The curve of all classes together, to draw on top of a dict of curves.

    Returns:
        The axes.

    Examples:
        >>> import voc_eval
        >>> result = voc_eval.evaluate("fixtures/demo/dataset", "fixtures/demo/good")
        >>> plot_froc(voc_eval.class_curves(result)).has_data()
        True
    """
    named = curves if isinstance(curves, Mapping) else {}
    main = pooled if isinstance(curves, Mapping) else curves
    every = [*named.values(), *([] if main is None else [main])]
    least = min([MISS_RATE_FPPI[0], *(1 / c.images for c in every if c.images)])
    most = max([MISS_RATE_FPPI[-1], *(c.fppi[-1] for c in every if len(c))])

    def points(curve: DetectionCurve) -> Floats2D:
        # Evenly spaced on the logarithmic axis, and no further than the detections go.
        end = max(curve.fppi[-1:].sum(), 2 * least)
        fppi = np.geomspace(least, end, 400)
        return np.column_stack([fppi, curve.recall_at(fppi)])

    ax = axes_or_new(ax, size_for(curves))
    frame(ax, "False positives per image", "Recall", rates="y")
    ax.set(xscale="log", xlim=(least, 1.2 * most))
    ax.xaxis.set_major_formatter(FormatStrFormatter("%g"))
    if main is not None and main.positives:
        rate = percent(main.log_average_miss_rate)
        label = "all classes together" if named else f"log-average miss rate {rate}"
        ax.plot(*points(main).T, color=INK if named else BLUE, linewidth=2, label=label, zorder=4)
    if named:
        return _overlay(ax, named, points)
    return _with_legend(ax) if ax.lines else _undefined(ax, "No objects")


def size_for(curves: object) -> tuple[float, float]:
    """Return the inches that a panel needs, with the legend beside it if it has one there."""
    if not isinstance(curves, Mapping):
        return PANEL
    columns = 2 if _LEGEND_ROWS - 2 < len(curves) <= MOST_NAMED else 1
    return PANEL[0] + 1.5 * columns, PANEL[1]


def raw_points(curve: Curve, *resolution: int) -> Floats2D:
    curve = interpolate(curve)
    points = thinned(curve.recall, curve.precision, *resolution)
    return np.concatenate([points[:1] * [0, 1], points])


def envelope_points(curve: Curve, *resolution: int) -> Floats2D:
    """Return the outline of the area that all-point AP measures."""
    rises = np.diff(curve.tp, prepend=0) > 0
    recall, height = from_origin(curve.recall[rises]), curve.interpolated[rises]
    return thinned(recall.repeat(2)[1:], np.append(height.repeat(2), 0), *resolution)


def _steps(x: Floats, y: Floats) -> Floats2D:
    return thinned(x.repeat(2)[1:], y.repeat(2)[:-1])


def _overlay(
    ax: Axes, curves: Mapping[str, Drawn], points: Callable[[Drawn], Floats2D], legend: bool = True
) -> Axes:
    lines = {name: points(curve) for name, curve in curves.items() if curve.positives}
    handles, labels = ax.get_legend_handles_labels()
    if len(lines) <= MOST_NAMED:
        handles += [ax.plot(*line.T, **line_style(n))[0] for n, line in enumerate(lines.values())]
        labels += [shortened(name, 18) for name in lines]
    else:  # nobody can tell so many apart, so they show the spread
        alpha = max(min(30 / len(lines), 0.6), 0.06)
        crowd = LineCollection(list(lines.values()), colors=BLUE, linewidths=0.6, alpha=alpha)
        ax.add_collection(crowd)
        ax.autoscale_view()
        crowd.set_rasterized(len(lines) > 200)
        handles += ax.plot([], [], color=BLUE, linewidth=0.6)
        labels += [f"each of {len(lines):,} classes"]
    if legend and handles:
        legend_beside(ax, handles, labels)
    return ax


def legend_beside(ax: Axes, handles: Sequence[Any], labels: Sequence[str]) -> None:
    beside: dict[str, Any] = {"loc": "upper left", "bbox_to_anchor": (1, 1), "frameon": False}
    columns = legend_columns(len(handles))
    # The names go in afterwards: a legend drops those that start with an underscore.
    box = ax.legend(handles, ["-"] * len(handles), ncols=columns, fontsize="small", **beside)
    for text, label in zip(box.get_texts(), labels, strict=True):
        text.set(text=label, **literal(labels))


def legend_columns(entries: int) -> int:
    return -(-entries // _LEGEND_ROWS)


def _with_legend(ax: Axes) -> Axes:
    ax.legend(loc="best", fontsize="small", edgecolor="none", framealpha=0.85)
    return ax


def _undefined(ax: Axes, why: str) -> Axes:
    ax.text(0.5, 0.5, why, color=GREY, ha="center", va="center", transform=ax.transAxes)
    return ax
