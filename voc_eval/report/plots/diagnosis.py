"""The plots of a `Diagnosis`."""

import numpy as np
from matplotlib.axes import Axes

from ...analysis.diagnose import Diagnosis
from ...analysis.diagnose.confusion import Confusion
from ..blocks import percent
from .style import BLUE, GREY, INK, frame, literal, shortened

MOST_CLASSES = 40  # whose names and counts can be read on a page


def draw_errors(diagnosis: Diagnosis, ax: Axes) -> None:
    frame(ax, "mAP gained by fixing only this kind of error (points)", "", rates="")
    costs = [error.cost for error in diagnosis.errors.values()]
    bars = ax.barh(list(diagnosis.errors), 100 * np.nan_to_num(costs), 0.6, color=BLUE)
    ax.bar_label(bars, list(map(percent, costs)), padding=3)
    ax.margins(x=0.15)
    ax.invert_yaxis()
    ax.grid(False, axis="y")


def draw_confusion(confusion: Confusion, ax: Axes) -> None:
    """Of many classes, the most confused ones are named, and the others share a row."""
    classes, between = len(confusion.classes), confusion.between_classes()
    errors = np.bincount(between[:, :2].ravel(), between[:, 2].repeat(2), classes)
    named = np.sort(np.argsort(-errors, kind="stable")[:MOST_CLASSES])
    names = [confusion.classes[label] for label in named.tolist()]
    names += [*["(others)"] * (classes > len(named)), "(background)"]
    place = np.append(np.full(classes, len(named)), len(names) - 1)
    place[named] = np.arange(len(named))
    matrix = np.zeros((len(names), len(names)), np.int64)
    np.add.at(matrix, tuple(place[confusion.cells[:, :2].T]), confusion.cells[:, 2])

    share = 100 * matrix / np.maximum(matrix.sum(axis=1, keepdims=True), 1)
    image = ax.imshow(share, cmap="Blues", vmin=0, vmax=100)
    ax.figure.colorbar(image, ax=ax, shrink=0.6, label="Share of the row (%)")
    for row, column in np.argwhere(matrix).tolist():
        colour = "white" if share[row, column] > 55 else INK
        ax.text(column, row, str(matrix[row, column]), ha="center", va="center", size=6, c=colour)
    labels, text = [shortened(name, 20) for name in names], literal(names)
    ax.set_yticks(range(len(names)), labels, size="small", **text)
    ax.set_xticks(range(len(names)), labels, size="small", rotation=90, **text)
    ax.set(xlabel="Detected class", ylabel="True class")


def draw_calibration(diagnosis: Diagnosis, ax: Axes) -> None:
    frame(ax, "Score", "Precision", rates="y")
    ax.set_xlim(-0.02, 1.02)
    ax.plot([0, 1], [0, 1], color=GREY, linewidth=0.9, linestyle=":", label="perfect calibration")
    filled = [one for one in diagnosis.calibration.bins if one.count]
    label = f"ECE {percent(diagnosis.calibration.ece)}; labels show detection counts"
    points = [one.score for one in filled], [one.precision for one in filled]
    ax.plot(*points, "o-", color=BLUE, markersize=4, label=label)
    for one in filled:
        offset = (0, -11) if one.precision > 0.9 else (0, 6)
        at = one.score, one.precision
        ax.annotate(f"{one.count:,}", at, offset, textcoords="offset points", ha="center", size=6)
    ax.legend(fontsize="small", frameon=False)
