"""The confusion matrix, laid out as a heat map."""

from dataclasses import dataclass

import numpy as np

from ...analysis.diagnose.confusion import Confusion

MOST_CLASSES = 100  # beyond this, only the most confused have rows of their own
_MOST_CONFUSED = 24


@dataclass(frozen=True)
class HeatMap:
    names: list[str]  # of the rows, and of the columns
    classes: int  # how many of the names, from the first, are those of single classes
    labels: list[int]  # of those classes
    counts: list[list[int]]
    shades: list[list[float]]  # from 0 to 1


def heat_map(confusion: Confusion) -> HeatMap:
    names, classes = list(confusion.classes), len(confusion.classes)
    if classes <= MOST_CLASSES:
        counts, kept = confusion.matrix, np.arange(classes)
    else:
        true, called, count = confusion.between_classes().T
        confused = np.bincount(true, count, classes) + np.bincount(called, count, classes)
        kept = np.sort(np.argsort(-confused, kind="stable")[:_MOST_CONFUSED])
        place = np.append(np.full(classes, len(kept)), len(kept) + 1)
        place[kept] = np.arange(len(kept))
        true, called, count = confusion.cells.T
        counts = np.zeros((len(kept) + 2,) * 2, np.int64)
        np.add.at(counts, (place[true], place[called]), count)
        names = [*(names[k] for k in kept), f"{classes - len(kept):,} others"]
        classes = len(kept)
    share = counts / np.maximum(counts.sum(axis=1, keepdims=True), 1)
    # The background has no number of objects, so its cells are shares of their columns.
    share[-1] = counts[-1] / np.maximum(counts.sum(axis=0), 1)
    shades = np.sqrt(share).round(2)  # so that a confusion of a few percent still shows
    return HeatMap([*names, "background"], classes, kept.tolist(), counts.tolist(), shades.tolist())
