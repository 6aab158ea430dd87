"""The confusion matrix at one cut-off, and the rates that follow from it."""

import math
from dataclasses import dataclass
from numbers import Real
from typing import Any

import numpy as np

from ..findings import InputError, Notice
from ..output import jsonable

_LOPSIDED = 10  # negatives per positive, from which ROC gives too good an impression


@dataclass(frozen=True)
class Counts:
    """A confusion matrix and its metrics. A metric whose denominator is 0 is NaN.

    Attributes:
        tp: The number of true positives.
        fp: The number of false positives.
        fn: The number of false negatives.
        tn: The number of true negatives. It is None for object detection, which has none.

    Examples:
        >>> counts = Counts(tp=3, fp=2, fn=2, tn=13)
        >>> counts.precision, counts.recall, counts.f1
        (0.6, 0.6, 0.6)
    """

    tp: float
    fp: float
    fn: float
    tn: float | None = None

    def __post_init__(self) -> None:
        for name, count in vars(self).items():
            if name == "tn" and count is None:
                continue
            if not (isinstance(count, Real) and 0 <= float(count) < math.inf):
                raise InputError(f"{name} is {count!r}", remedy="Give a count of 0 or more.")
            if isinstance(count, np.generic):  # sums of NumPy's narrow integers would wrap around
                object.__setattr__(self, name, count.item())

    @classmethod
    def from_totals(cls, *, items: int, positives: int, returned: int, correct: int) -> "Counts":
        """Build the confusion matrix of a search from four totals.

        Args:
            items: The number of all items.
            positives: The number of positive items.
            returned: The number of items that the search returned.
            correct: The number of returned items that are positive.

        Returns:
            The confusion matrix.

        Examples:
            >>> Counts.from_totals(items=1_000_000, positives=100, returned=2000, correct=90)
            Counts(tp=90, fp=1910, fn=10, tn=997990)
        """
        fp, fn = returned - correct, positives - correct
        if min(correct, fp, fn, items - returned - fn) < 0:
            raise InputError(
                f"{correct} correct out of {returned} returned is impossible when {positives} of "
                f"{items} items are positive",
                remedy="Check the four totals.",
            )
        return cls(correct, fp, fn, items - returned - fn)

    @property
    def precision(self) -> float:
        """The precision: `tp / (tp + fp)`."""
        return float(ratio(self.tp, self.tp + self.fp))

    @property
    def recall(self) -> float:
        """The recall, or true positive rate: `tp / (tp + fn)`."""
        return float(ratio(self.tp, self.tp + self.fn))

    @property
    def fpr(self) -> float:
        """The false positive rate: `fp / (fp + tn)`."""
        return math.nan if self.tn is None else float(ratio(self.fp, self.fp + self.tn))

    @property
    def f1(self) -> float:
        """The F1 score: `2 * tp / (2 * tp + fp + fn)`."""
        return self.f_beta(1)

    def f_beta(self, beta: float) -> float:
        """Return the F-score: `(1 + beta**2) * tp / ((1 + beta**2) * tp + beta**2 * fn + fp)`.

        Args:
            beta: How many times more important recall is than precision.
        """
        return float(f_beta(self.tp, self.fp, self.fn, beta))

    @property
    def warnings(self) -> tuple[Notice, ...]:
        """Warnings about an empty class or a strong class imbalance."""
        return () if self.tn is None else balance(self.tp + self.fn, self.fp + self.tn)

    def to_dict(self) -> dict[str, Any]:
        """Return the counts and the metrics, as in the JSON report."""
        keys = ["tp", "fp", "fn", "precision", "recall", "f1"]
        keys += [] if self.tn is None else ["tn", "fpr"]
        return {key: jsonable(getattr(self, key)) for key in keys}


def ratio(part: Any, whole: Any) -> Any:
    """Divide numbers or arrays, with NaN for 0/0."""
    with np.errstate(invalid="ignore", divide="ignore"):
        return np.true_divide(part, whole, dtype=np.float64)


def f_beta(tp: Any, fp: Any, fn: Any, beta: float) -> Any:
    if not 1e-100 < beta < 1e100:
        raise InputError(f"beta is {beta!r}", remedy="Give a number above 0.", kind="bad-rule")
    # One division of counts, so that equally good cut-offs get equal scores.
    weight = float(beta) ** 2
    return ratio((1 + weight) * tp, (1 + weight) * tp + weight * fn + fp)


def balance(positives: float, negatives: float) -> tuple[Notice, ...]:
    """Say what the sizes of the two classes do to the metrics."""
    if not positives:
        return (Notice("one-class", "No item is positive, so recall, AP and AUC are undefined."),)
    if not negatives:
        message = "No item is negative, so precision is always 1, and ROC is undefined."
        return (Notice("one-class", message),)
    if negatives < _LOPSIDED * positives:
        return ()
    message = (
        f"Negatives outnumber positives {negatives / positives:,.0f} to 1, so the ROC curve looks "
        "too good: many false positives barely change the false positive rate. Use the "
        "precision-recall curve instead."
    )
    return (Notice("imbalanced", message),)
