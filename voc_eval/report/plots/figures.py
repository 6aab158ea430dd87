"""The whole figures that the commands write with `--plot`."""

import functools
import io
import textwrap
import warnings
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import matplotlib
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.text import Text

from ...analysis.compare.leaderboard import Leaderboard
from ...analysis.detection_curves import class_curves, pooled_curve
from ...analysis.diagnose import Diagnosis
from ...analysis.thresholds import Thresholds
from ...curves import Curve, RankedList
from ...findings import Notice
from ...output import atomic_file
from ...protocol import Protocol, rule_in_words
from ...scoring.result import Result
from ...tasks.classification import Classification
from .classes import bars_size, grid_size, plot_ap, plot_classes
from .diagnosis import MOST_CLASSES, draw_calibration, draw_confusion, draw_errors
from .lines import (
    MOST_NAMED,
    draw_goal,
    legend_columns,
    plot_f1,
    plot_froc,
    plot_pr,
    plot_roc,
    size_for,
)
from .models import draw_map, draw_pr
from .style import PANEL, literal, shortened, without_font

_STYLE: dict[Any, Any] = {
    "font.size": 9,
    "pdf.fonttype": 42,  # publishers refuse the default, Type 3
    "svg.fonttype": "none",  # text stays text
    "svg.hashsalt": "voc-eval",  # the same figure gives the same bytes
}
_UNDATED: dict[str, Any] = {"svg": {"Date": None}, "pdf": {"CreationDate": None}}
_DPI, _MOST_PIXELS = 200, 5000


def save(
    subject: RankedList | Classification | Result | Leaderboard | Diagnosis,
    kind: str,
    path: str,
    **settings: Any,
) -> list[Notice]:
    """Draw a figure in our own style, whatever the user's matplotlibrc says, and write it."""
    suffix, content = Path(path).suffix[1:].lower(), io.BytesIO()
    with matplotlib.rc_context(), warnings.catch_warnings():
        matplotlib.rcdefaults()
        matplotlib.rcParams.update(_STYLE)
        warnings.filterwarnings("ignore", "Glyph .* missing|Matplotlib currently does not support")
        figure = figure_of(subject, kind, **settings)
        dpi = min(_DPI, _MOST_PIXELS / max(figure.get_size_inches()))
        figure.savefig(content, format=suffix, dpi=dpi, metadata=_UNDATED.get(suffix))
    with atomic_file(path) as stream:
        stream.write(content.getvalue())
    unreadable = without_font(text.get_text() for text in figure.findobj(Text))
    if not unreadable or suffix == "svg":  # whose viewer brings its own fonts
        return []
    message = (
        "No installed font has the characters of some names, so the plot shows empty boxes. Save "
        "it as SVG, or install a font such as Noto Sans and delete matplotlib's font cache"
    )
    return [Notice.about("missing-font", message, dict.fromkeys(unreadable))]


@functools.singledispatch
def figure_of(subject: object, kind: str, **settings: Any) -> Figure:
    raise TypeError(f"there is no plot of {type(subject).__name__}")


@figure_of.register
def _of_list(
    ranked: RankedList, kind: str, beta: float = 1, threshold: float | None = None
) -> Figure:
    if kind == "roc":
        figure = Figure(figsize=(2 * PANEL[0], PANEL[1]), layout="constrained")
        plot_pr(ranked._points, figure.add_subplot(121), recall_grid=ranked.recall_grid)
        plot_roc(ranked.per_score, figure.add_subplot(122))
        return figure
    figure, ax = _panel(PANEL)
    if kind == "pr":
        plot_pr(ranked._points, ax, recall_grid=ranked.recall_grid)
    else:
        plot_f1(ranked.per_score, ax, beta=beta, threshold=threshold)
    return figure


@figure_of.register
def _of_classification(result: Classification, kind: str) -> Figure:
    curves = result.curves
    caption = f"{result.protocol.name}, {rule_in_words('ap', result.protocol.ap)}"
    if kind == "ap":
        return _ap_bars(result.ap, result.map, caption)
    if kind == "pr":
        return _pr_of_classes(curves, result.ap, result.protocol, caption)
    drawn, title = _one_or_all(curves)
    figure = Figure(figsize=(PANEL[0] + size_for(drawn)[0], PANEL[1]), layout="constrained")
    left = figure.add_subplot(121)
    plot_pr(drawn, left, recall_grid=result.protocol.recall_grid, legend=len(curves) == 1)
    plot_roc(drawn, figure.add_subplot(122))
    _caption(left, title)
    return figure


@figure_of.register
def _of_detections(
    result: Result, kind: str, threshold: float | None = None, chosen: Thresholds | None = None
) -> Figure:
    """Bars show the result's own AP. Curves are those of its lowest IoU threshold."""
    protocol, iou = result.protocol, result.protocol.iou[0]
    name = _name_of(protocol)
    if kind == "ap":
        return _ap_bars(result.ap, result.map, f"{name}, {rule_in_words('iou', protocol.iou)}")
    curves, caption = class_curves(result), f"{name}, {result.protocol.iou_in_words(iou)}"
    if kind == "pr":
        return _pr_of_classes(curves, result.ap_by_iou[iou], protocol, caption)
    drawn, title = _one_or_all(curves)
    figure, ax = _panel(size_for(drawn))
    if kind == "goal" and chosen and chosen.goal.kind != "beta":
        draw_goal(curves, pooled_curve(result), chosen, ax)
        figure.set_size_inches(size_for(curves))
    elif kind != "froc":
        beta = chosen.goal.beta if chosen else 1
        plot_f1(drawn, ax, beta=beta, pooled=pooled_curve(result), threshold=threshold)
    else:
        plot_froc(drawn, ax, pooled=pooled_curve(result))
    _caption(ax, title, caption)
    return figure


@figure_of.register
def _of_models(board: Leaderboard, kind: str) -> Figure:
    protocol, count = board.protocol, len(board.models)
    if kind == "map":
        figure, ax = _panel((5.4, 1.1 + 0.22 * count))
        draw_map(board, ax)
        _caption(ax, f"{_name_of(protocol)}, {rule_in_words('iou', protocol.iou)}")
        return figure
    figure, ax = _panel((PANEL[0] + 2.2 * legend_columns(min(count, MOST_NAMED + 1)), PANEL[1]))
    draw_pr(board, ax)
    title = _one_or_all(board.models[0].ap)[1] or "Mean over the classes"
    _caption(ax, title, f"{_name_of(protocol)}, {protocol.iou_in_words(protocol.iou[0])}")
    return figure


@figure_of.register
def _of_diagnosis(diagnosis: Diagnosis, kind: str) -> Figure:
    protocol, side = diagnosis.protocol, 2.6 + 0.27 * min(len(diagnosis.classes), MOST_CLASSES)
    caption = f"{_name_of(protocol)}, {protocol.iou_in_words(diagnosis.iou)}"
    figure, ax = _panel({"errors": (4.2, 2.6), "confusion": (side + 0.8, side)}.get(kind, PANEL))
    if kind == "confusion":
        draw_confusion(diagnosis.confusion, ax)
        least = diagnosis.score_threshold
        caption += "" if isinstance(least, dict) else f", scores from {least:.4g}"
    else:
        (draw_errors if kind == "errors" else draw_calibration)(diagnosis, ax)
    _caption(ax, caption)
    return figure


def _name_of(protocol: Protocol) -> str:
    return f"{protocol.name}{' (changed)' if protocol.departures else ''}"


def _pr_of_classes(
    curves: Mapping[str, Curve], ap: Mapping[str, float], protocol: Protocol, caption: str
) -> Figure:
    drawn, title = _one_or_all(curves)
    if isinstance(drawn, Curve) and not protocol.has_own_rules:  # its legend has VOC's two APs
        figure, ax = _panel(PANEL)
        plot_pr(drawn, ax, recall_grid=protocol.recall_grid)
    else:
        figure, ax = _panel(grid_size(len(curves)))
        grid = protocol.recall_grid if protocol.ap == "11-point" else None
        plot_classes(curves, ax, ap=ap, recall_grid=grid)
    _caption(ax, title, caption)
    return figure


def _ap_bars(ap: Mapping[str, float], mean: float, caption: str) -> Figure:
    figure, ax = _panel(bars_size(len(ap)))
    plot_ap(ap, ax, mean=mean)
    figure.suptitle(caption, x=0.01, ha="left", size="medium")
    return figure


def _one_or_all(curves: Mapping[str, Any]) -> tuple[Any, str]:
    """A lone class gets the fuller plot of one curve, with its name above."""
    if len(curves) != 1:
        return curves, ""
    ((name, curve),) = curves.items()
    return curve, shortened(name, 28)


def _panel(size: tuple[float, float]) -> tuple[Figure, Axes]:
    figure = Figure(figsize=size, layout="constrained")
    return figure, figure.add_subplot()


def _caption(ax: Axes, *parts: str) -> None:
    title = textwrap.fill(
        ": ".join(filter(None, parts)), int(11 * ax.figure.bbox.width / ax.figure.dpi)
    )
    ax.set_title(title, loc="left", size="medium", **literal(parts))
