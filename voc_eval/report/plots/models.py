"""Plots with a place for every model of a leaderboard."""

import numpy as np
from matplotlib.axes import Axes

from ...analysis.compare.leaderboard import RECALL, Leaderboard
from ..blocks import percent
from .lines import MOST_NAMED, legend_beside
from .style import BLUE, FAINT, frame, line_style, literal, shortened


def draw_pr(board: Leaderboard, ax: Axes) -> None:
    """Draw each model's mean interpolated precision. Beyond the line styles, the rest are grey."""
    frame(ax, "Recall", "Precision")
    named, rest = board.models[:MOST_NAMED], board.models[MOST_NAMED:]
    grey = [ax.plot(RECALL, model.precision, color=FAINT, linewidth=0.8)[0] for model in rest]
    lines = [ax.plot(RECALL, m.precision, **line_style(n))[0] for n, m in enumerate(named)]
    labels = [f"{shortened(model.name, 18)} (mAP {percent(model.map, 1)})" for model in named]
    if rest:
        lines.append(grey[0])
        labels.append(f"{len(rest):,} more")
    legend_beside(ax, lines, labels)


def draw_map(board: Leaderboard, ax: Axes) -> None:
    """Draw each model's mAP with its interval, best at the top."""
    frame(ax, "mAP (%), with its 95% interval", "", rates="")
    names, rows = [model.name for model in board.models], np.arange(len(board.models))
    low, middle, high = 100 * np.array([(m.low, m.map, m.high) for m in board.models]).T
    ax.hlines(rows, low, high, color=BLUE, linewidth=1.4)
    ax.plot(middle, rows, "o", color=BLUE, markersize=4)
    ax.set_yticks(rows, [shortened(name, 28) for name in names], size="small", **literal(names))
    ax.set_ylim(len(names) - 0.4, -0.6)
    ax.tick_params(axis="y", length=0)
