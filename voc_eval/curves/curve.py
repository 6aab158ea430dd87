"""A curve is a run of confusion matrices. PR and ROC are two ways to draw it."""

import math
from dataclasses import dataclass, replace
from typing import Any, TypeVar

import numpy as np
from numpy.typing import NDArray

from ..findings import InputError
from ..kernels import ap as kernel
from ..kernels.arrays import Codes, Floats
from ..kernels.matching import FALSE_POSITIVE, TRUE_POSITIVE
from ..lazy import cached_property
from ..output import jsonable
from ..protocol import Protocol
from ..scoring.ap import UNWEIGHTED, ListScores, recall_levels, score_lists
from .counts import Counts, f_beta, ratio

AnyCurve = TypeVar("AnyCurve", bound="Curve")
Totals = NDArray[Any]  # integers where items were counted, floats where rates were converted


@dataclass(frozen=True, eq=False, repr=False)
class Curve:
    """The confusion matrix at each point of a ranking, from which PR and ROC curves are drawn.

    Every array has one entry per point. The starting point, where no item is kept, is not listed.

    Attributes:
        threshold: The lowest score that is kept. It is NaN for a point that has no score.
        tp: The cumulative number of true positives.
        fp: The cumulative number of false positives.
        positives: The total number of positive items.
        negatives: The total number of negative items. It is None for object detection.
    """

    threshold: Floats
    tp: Totals
    fp: Totals
    positives: float
    negatives: float | None

    def __len__(self) -> int:
        return len(self.tp)

    def __repr__(self) -> str:
        return f"<{type(self).__name__}: {len(self)} points, {self.positives} positives>"

    @property
    def fn(self) -> Totals:
        """The number of false negatives: `positives - tp`."""
        return self.positives - self.tp

    @property
    def tn(self) -> Totals:
        """The number of true negatives: `negatives - fp`."""
        return (math.nan if self.negatives is None else self.negatives) - self.fp

    @property
    def precision(self) -> Floats:
        """The precision: `tp / (tp + fp)`."""
        return np.asarray(ratio(self.tp, self.tp + self.fp))

    @property
    def interpolated(self) -> Floats:
        """The interpolated precision, or envelope: the highest precision from this point on."""
        return np.fmax.accumulate(self.precision[::-1])[::-1]

    @property
    def recall(self) -> Floats:
        """The recall, or true positive rate: `tp / positives`."""
        return np.asarray(ratio(self.tp, self.positives))

    @property
    def fpr(self) -> Floats:
        """The false positive rate: `fp / negatives`."""
        return np.asarray(ratio(self.fp, self.negatives or math.nan))

    def f_beta(self, beta: float = 1) -> Floats:
        """Return the F-score at each point, as defined by `Counts.f_beta`."""
        return np.asarray(f_beta(self.tp, self.fp, self.fn, beta))

    def per_score(self: AnyCurve) -> AnyCurve:
        """Return the curve with one point per distinct score, which a threshold can reach."""
        last = np.ones(len(self), bool)
        last[:-1] = self.threshold[1:] != self.threshold[:-1]
        return self if last.all() else self._take(last)

    def _take(self: AnyCurve, points: NDArray[Any]) -> AnyCurve:
        taken = {name: getattr(self, name)[points] for name in ("threshold", "tp", "fp")}
        return replace(self, **taken)

    def _after(self, points: int) -> Counts:
        tp, fp = (self.tp[points - 1].item(), self.fp[points - 1].item()) if points else (0, 0)
        tn = None if self.negatives is None else self.negatives - fp
        return Counts(tp, fp, self.positives - tp, tn)

    def ap(self, rule: str = "all-point", recall_grid: str = "exact") -> float:
        """Return the average precision (AP).

        Args:
            rule: "all-point" is the area under the interpolated precision. "11-point" and
                "101-point" are its mean at that many evenly spaced recall levels from 0 to 1.
            recall_grid: How the recall levels are rounded: "exact", "step" or "two-ended".

        Returns:
            The AP, from 0 to 1.
        """
        if rule not in ("all-point", "11-point", "101-point"):
            remedy = "Use all-point, 11-point or 101-point."
            raise InputError(f"the AP rule cannot be {rule!r}", remedy=remedy, kind="bad-rule")
        return float(self._score(rule, recall_grid).ap[0])

    def eleven_points(self, recall_grid: str = "exact") -> tuple[Floats, Floats]:
        """Return the 11 recall levels of 11-point AP, and the interpolated precision at each."""
        return recall_levels(10, recall_grid), self._score("11-point", recall_grid).precision[0]

    def _score(self, rule: str, recall_grid: str) -> ListScores:
        protocol = Protocol.named("voc2012", ap=rule, recall_grid=recall_grid)
        # Each rise in recall is two weighted items: the misses since the last one, then the hits.
        _, _, tp, fp = self._rises
        weight = np.diff(np.column_stack([fp, tp]), axis=0, prepend=0).ravel()
        outcomes = np.tile(np.array([[FALSE_POSITIVE, TRUE_POSITIVE]], np.int8), len(tp))
        weights = kernel.Weights(np.arange(len(weight), dtype=np.int32), weight)
        return score_lists(outcomes, np.array([self.positives], float), protocol, weights)

    @cached_property
    def _rises(self) -> tuple[Floats, Floats, Floats, Floats]:
        """The stretches along which recall grows: TP and FP at their starts, then at their ends."""
        tp, fp = from_origin(self.tp), from_origin(self.fp)
        start = np.flatnonzero(tp[1:] > tp[:-1])
        return tp[start], fp[start], tp[start + 1], fp[start + 1]

    def _whole_steps(self) -> tuple[Floats, Floats, Floats, Floats]:
        """Split the rises into steps of one true positive, with the false ones shared evenly."""
        tp0, fp0, tp1, fp1 = self._rises
        steps = np.maximum(np.rint(tp1 - tp0), 1).astype(np.int64)
        if (steps == 1).all():
            return self._rises
        step = np.arange(steps.sum()) - np.repeat(steps.cumsum() - steps, steps)

        def after(done: Totals, start: Floats, end: Floats) -> Floats:
            gained = np.repeat(end - start, steps) * done / np.repeat(steps, steps)
            return np.asarray(np.repeat(start, steps) + gained)

        before = after(step, tp0, tp1), after(step, fp0, fp1)
        return *before, after(step + 1, tp0, tp1), after(step + 1, fp0, fp1)

    @property
    def pr_auc(self) -> float:
        """The area under the raw PR curve, with Davis and Goadrich's interpolation."""
        tp0, fp0, tp1, fp1 = self.per_score()._whole_steps()
        start, end = ratio(tp0, tp0 + fp0), tp1 / (tp1 + fp1)
        start = np.where(np.isnan(start), end, start)  # from the origin, precision is constant
        return float(ratio(((tp1 - tp0) * (start + end)).sum() / 2, self.positives))

    @property
    def roc_auc(self) -> float:
        """The area under the ROC curve, with straight lines between distinct scores.

        It is the probability that a random positive scores higher than a random negative, where a
        tie counts as one half.
        """
        if not self.negatives or not self.positives:
            return math.nan
        tp0, fp0, tp1, fp1 = self.per_score()._rises
        # By rows: each positive contributes the negatives that rank below it.
        pairs = ((tp1 - tp0) * (self.negatives - (fp0 + fp1) / 2)).sum()
        last = self._after(len(self))
        pairs += last.fn * (self.negatives - last.fp) / 2
        return float(pairs / (self.positives * self.negatives))

    def columns(self) -> dict[str, NDArray[Any]]:
        """Return the points as a dict of columns, which `pandas.DataFrame` accepts."""
        names = ["threshold", "tp", "fp", "fn", "tn", "precision", "interpolated", "recall", "fpr"]
        absent = ("tn", "fpr") if self.negatives is None else ()
        columns = {name: getattr(self, name) for name in names if name not in absent}
        return columns | {"f1": self.f_beta()}

    def to_dict(self) -> dict[str, Any]:
        """Return the columns as lists, as in the JSON report."""
        return dict(jsonable(self.columns()))


def running_totals(outcomes: Codes) -> tuple[Totals, Totals]:
    """Return TP and FP after each of the ranked outcomes. An ignored one repeats the last point."""
    counts = kernel.Counts(np.empty(len(outcomes) + 1), np.empty(len(outcomes) + 1))
    points = kernel.count(outcomes, UNWEIGHTED, False, counts)
    return counts.true[:points].astype(np.int64), counts.false[:points].astype(np.int64)


def from_origin(values: NDArray[Any]) -> Floats:
    return np.concatenate([[0.0], values])


def checked_threshold(threshold: float) -> float:
    if math.isnan(threshold):
        raise InputError("the score threshold is NaN", remedy="Give a number.", kind="bad-rule")
    return float(threshold)
