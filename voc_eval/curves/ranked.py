"""Any list of scored items with true labels."""

from typing import Any, Literal

import numpy as np
from numpy.typing import ArrayLike, NDArray

from ..findings import InputError, Notice, warn
from ..kernels.arrays import Codes, Flags, Floats
from ..lazy import cached_property
from ..output import SCHEMA, Tabular, jsonable
from ..scoring.ranking import descending
from .counts import Counts, balance
from .curve import Curve, checked_threshold, running_totals

_NARROW: dict[str, Any] = {"float32": np.float32, "float16": np.float16}


class RankedList(Tabular):
    """The precision-recall and ROC analysis of a list of scores with true labels.

    Args:
        scores: The confidence score of each item. Higher means more likely to be positive.
        labels: The true label of each item: 1 or True for positive, and 0, -1 or False for
            negative.
        recall_grid: How the 11 recall levels are rounded: "exact", "step" or "two-ended".
        points: Which of the two curves AP is computed from. The VOC devkit uses "per-item".

    Attributes:
        per_item: The curve with a point after each item, where equal scores keep their given order.
            `top` uses it.
        per_score: The curve with a point for each distinct score, which does not depend on the
            order of the items. `at`, `pr_auc` and `roc_auc` use it.
        positives: The number of positive items.
        negatives: The number of negative items.
        warnings: The warnings about the list.

    Examples:
        >>> ranked = RankedList([0.9, 0.8, 0.7, 0.6], [1, 0, 1, 0])
        >>> ranked.at(0.7)
        Counts(tp=2, fp=1, fn=0, tn=1)
        >>> round(ranked.ap_all_point, 4), ranked.roc_auc
        (0.8333, 0.75)
    """

    def __init__(
        self,
        scores: ArrayLike,
        labels: ArrayLike,
        *,
        recall_grid: str = "exact",
        points: Literal["per-score", "per-item"] = "per-score",
    ) -> None:
        if points not in ("per-score", "per-item"):
            remedy = "Use per-score or per-item."
            raise InputError(f"points cannot be {points!r}", remedy=remedy, kind="bad-option")
        score, label = numbers(scores, "scores"), numbers(labels, "labels")
        if len(score) != len(label):
            raise InputError(
                f"there are {len(score):,} scores and {len(label):,} labels",
                remedy="Give one label for each score.",
                kind="unequal-lengths",
            )
        if not len(score):
            raise InputError("the list is empty", remedy="Give at least one item.", kind="empty")
        self.recall_grid = recall_grid
        dtype = str(getattr(scores, "dtype", "")).lower().removeprefix("torch.")
        self._width = _NARROW.get(dtype, float)
        self.per_item: Curve = curve_of(score, _positive(label).view(np.int8))
        self.per_score: Curve = self.per_item.per_score()
        self._points = self.per_item if points == "per-item" else self.per_score
        self.positives = int(self.per_item.positives)
        self.negatives = len(score) - self.positives
        self.warnings: tuple[Notice, ...] = (
            *balance(self.positives, self.negatives),
            *self._mixed_ties(),
            *self._backwards(),
        )
        warn(self.warnings)

    def __len__(self) -> int:
        return len(self.per_item)

    def __repr__(self) -> str:
        return f"<RankedList: {len(self)} items, {self.positives} positive>"

    def at(self, threshold: float) -> Counts:
        """Return the counts when the items with a score of `threshold` or more are kept."""
        # Rounded as the scores were, as in `scores >= threshold`: a float32 0.7 is below 0.7.
        with np.errstate(over="ignore"):
            kept = self.per_score.threshold >= self._width(checked_threshold(threshold))
        return self.per_score._after(int(np.count_nonzero(kept)))

    def top(self, n: int) -> Counts:
        """Return the counts when the `n` highest-scoring items are kept."""
        if not isinstance(n, int | np.integer) or not 0 <= n <= len(self):
            remedy = f"Give a whole number from 0 to {len(self):,}, the length of the list."
            raise InputError(f"cannot take the top {n!r} items", remedy=remedy)
        warn(self._cut_tie(n))
        return self.per_item._after(n)

    def _cut_tie(self, n: int) -> list[Notice]:
        score, tp = self.per_item.threshold, self.per_item.tp
        if not 0 < n < len(self) or score[n - 1] != score[n]:
            return []
        tied = np.diff(tp, prepend=0)[score == score[n]]
        message = (
            f"The top {n:,} ends within a group of equal scores, so its counts depend on their "
            "order"
        )
        return [Notice("tied-scores", message)] if tied.min() < tied.max() else []

    @cached_property
    def ap_11_point(self) -> float:
        """The mean interpolated precision at the recall levels 0, 0.1, ..., 1."""
        return self._points.ap("11-point", self.recall_grid)

    @cached_property
    def ap_all_point(self) -> float:
        """The area under the interpolated precision-recall curve."""
        return self._points.ap("all-point")

    @cached_property
    def pr_auc(self) -> float:
        """The area under the raw precision-recall curve, as defined by `Curve.pr_auc`."""
        return self.per_score.pr_auc

    @cached_property
    def roc_auc(self) -> float:
        """The area under the ROC curve, as defined by `Curve.roc_auc`."""
        return self.per_score.roc_auc

    def to_dict(self) -> dict[str, Any]:
        """Return the JSON report."""
        keys = ["positives", "negatives", "recall_grid"]
        keys += ["ap_11_point", "ap_all_point", "pr_auc", "roc_auc"]
        return {
            "schema": SCHEMA,
            **{key: jsonable(getattr(self, key)) for key in keys},
            "warnings": [notice.to_dict() for notice in self.warnings],
        }

    def _backwards(self) -> tuple[Notice, ...]:
        """Say when ROC-AUC is further below a half than chance would put it."""
        if not (pairs := self.positives * self.negatives):
            return ()
        spread = ((len(self) + 1) / (12 * pairs)) ** 0.5  # of the area under a random ranking
        if self.roc_auc > min(0.4, 0.5 - 1.5 * spread):
            return ()
        message = (
            f"ROC-AUC is {100 * self.roc_auc:.2f}, far below the chance level of 50. Check "
            "whether the scores are distances or belong to the other class, and whether the "
            "positive label is correct."
        )
        return (Notice("ranked-backwards", message),)

    def _mixed_ties(self) -> tuple[Notice, ...]:
        curve = self.per_score
        if curve is self._points:
            return ()
        mixed = (np.diff(curve.tp, prepend=0) > 0) & (np.diff(curve.fp, prepend=0) > 0)
        if not (count := int(np.count_nonzero(mixed))):
            return ()
        message = (
            "Positives and negatives share scores. AP takes them in the order given, and another"
            " order may change it"
        )
        shared = (f"score {score}" for score in curve.threshold[mixed])
        return (Notice.about("tied-scores", message, shared, count),)


def curve_of(score: Floats, outcome: Codes) -> Curve:
    """Rank the items, keeping the order of equal scores, and count after each one."""
    order = descending(score, np.arange(len(score), dtype=np.int32))
    tp, fp = running_totals(outcome.take(order))
    return Curve(score.take(order), tp, fp, int(tp[-1:].sum()), int(fp[-1:].sum()))


def numbers(given: Any, name: str) -> Floats:
    """Return a list of numbers without NaN as an array."""
    if hasattr(given, "detach"):  # a torch tensor, on any device and of any type
        given = given.detach().cpu().double()
    try:
        column: NDArray[Any] = np.asarray(given, np.float64)
    except (TypeError, ValueError) as error:
        raise InputError(f"{name} is not a list of numbers: {error}") from error
    if column.ndim != 1 and column.shape[1:] != (1,):
        raise InputError(f"{name} has shape {column.shape}", remedy="Give one number per item.")
    if isinstance(given, np.ma.MaskedArray) and np.any(given.mask):
        raise InputError(f"{name} has masked entries", remedy="Remove those items.")
    column = column.ravel()
    if (missing := np.isnan(column)).any():
        raise InputError(
            f"{name}[{missing.argmax()}] is NaN",
            remedy="Remove the items that contain NaN.",
            kind="not-finite",
        )
    return column


def _positive(label: Floats) -> Flags:
    positive, zero, minus = label == 1, label == 0, label == -1
    if not (known := positive | zero | minus).all():
        raise InputError(
            f"labels[{known.argmin()}] is {label[known.argmin()]:g}",
            remedy="Give the scores first and the labels second, with 1 for positive and 0 or -1 "
            "for negative.",
            kind="bad-label",
        )
    if zero.any() and minus.any():
        raise InputError(
            "the labels contain both 0 and -1",
            remedy="Use only one of them for negative. If 0 means difficult, as in VOC, remove "
            "those items.",
            kind="bad-label",
        )
    return np.asarray(positive)
