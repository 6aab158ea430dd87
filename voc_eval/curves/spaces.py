"""What PR space and ROC space have in common.

After Davis and Goadrich, "The Relationship Between Precision-Recall and ROC Curves" (2006). Given
the class counts, a point in either space fixes a confusion matrix. So everything here works on
counts, where mixing two cut-offs moves along a straight line.
"""

from dataclasses import replace
from typing import Literal

import numpy as np
from numpy.typing import ArrayLike

from ..findings import InputError
from ..kernels.arrays import Floats
from .curve import AnyCurve, Curve, from_origin
from .ranked import numbers

_SLACK = 1e-12  # for rounding, as a share of a count


def from_roc(fpr: ArrayLike, tpr: ArrayLike, positives: int, negatives: int) -> Curve:
    """Build a curve from ROC points, for example to convert them to precision and recall.

    At each point, `tp = tpr * positives` and `fp = fpr * negatives`.

    Args:
        fpr: The false positive rate of each point.
        tpr: The true positive rate of each point.
        positives: The number of positive items.
        negatives: The number of negative items.

    Returns:
        The curve. Its `precision` and `recall` are the PR points.

    Examples:
        >>> from_roc([0.0025], [0.25], positives=20, negatives=2000).precision
        array([0.5])
    """
    false, true = _rates(fpr=fpr, tpr=tpr)
    return _through(true * positives, false * negatives, positives, negatives)


def from_pr(recall: ArrayLike, precision: ArrayLike, positives: int, negatives: int) -> Curve:
    """Build a curve from precision-recall points, for example to convert them to ROC points.

    At each point, `tp = recall * positives` and `fp = tp / precision - tp`.

    Args:
        recall: The recall of each point.
        precision: The precision of each point.
        positives: The number of positive items.
        negatives: The number of negative items.

    Returns:
        The curve. Its `fpr` and `recall` are the ROC points.

    Examples:
        >>> from_pr([0.25], [0.5], positives=20, negatives=2000).fpr
        array([0.0025])
    """
    found, right = _rates(recall=recall, precision=precision)
    if not (found.all() and right.all()):
        raise InputError(
            "the number of false positives cannot be computed for a point with a recall or "
            "precision of 0",
            remedy="Leave out the points with a recall of 0.",
        )
    tp = found * positives
    return _through(tp, tp / right - tp, positives, negatives)


def interpolate(curve: AnyCurve) -> AnyCurve:
    """Interpolate a precision-recall curve as Davis and Goadrich (2006) do.

    A straight line between two PR points overstates the precision. So a point is added for each
    whole number of true positives between them, with the false positives growing linearly.

    Args:
        curve: The curve to interpolate.

    Returns:
        A curve of the same type, with the added points.

    Examples:
        >>> between = interpolate(from_pr([0.25, 0.5], [0.5, 0.25], positives=20, negatives=2000))
        >>> between.precision[4:].round(3).tolist()
        [0.5, 0.375, 0.318, 0.286, 0.265, 0.25]
    """
    _, _, tp, fp = curve._whole_steps()
    rise_ends = curve._rises[2]
    end = rise_ends[np.searchsorted(rise_ends, tp * (1 - _SLACK))]
    new = tp < end * (1 - _SLACK)
    before = np.searchsorted(curve.tp, tp[new])
    return replace(
        curve,
        threshold=np.insert(curve.threshold, before, np.nan),
        tp=np.insert(curve.tp.astype(float), before, tp[new]),
        fp=np.insert(curve.fp.astype(float), before, fp[new]),
    )


def achievable(curve: AnyCurve) -> AnyCurve:
    """Return the corners of the ROC convex hull, which also form the best achievable PR curve.

    A random choice between two of these thresholds is at least as good as any other threshold.
    Choose them on validation data, because on the test set the result is too optimistic.

    Args:
        curve: A curve with a known number of negatives.

    Returns:
        A curve of the same type, with only those points.

    Examples:
        >>> achievable(from_roc([0.1, 0.5, 1], [0.6, 0.6, 1], positives=10, negatives=10)).fpr
        array([0.1, 1. ])
    """
    curve = curve.per_score()
    if not len(curve):
        return curve
    tp, fp = from_origin(curve.tp), from_origin(curve.fp)
    corners, spans = [len(curve)], [(0, len(curve))]
    while spans:  # the point highest above a chord is a corner, and splits the chord in two
        first, last = spans.pop()
        rise, run = tp[first : last + 1] - tp[first], fp[first : last + 1] - fp[first]
        height = rise * run[-1] - run * rise[-1]
        if height[best := int(height.argmax())] > 0:
            corners.append(first + best)
            spans += [(first, first + best), (first + best, last)]
    return curve._take(np.sort(corners) - 1)


def dominates(first: Curve, second: Curve) -> bool:
    """Test whether one curve lies on or above another everywhere, also between the points.

    The answer is the same in PR space and in ROC space. A curve dominates itself.

    Args:
        first: The curve that may be better.
        second: Another curve for the same items.

    Returns:
        Whether `first` dominates `second`.

    Examples:
        >>> counts = dict(positives=10, negatives=10)
        >>> good, poor = from_roc([0.2], [0.8], **counts), from_roc([0.2], [0.5], **counts)
        >>> dominates(good, poor), dominates(poor, good)
        (True, False)
    """
    if (first.positives, first.negatives) != (second.positives, second.negatives):
        raise InputError(
            "the two curves have different numbers of positives or negatives",
            remedy="Compare rankings of the same items.",
        )
    reach = second.tp.max(initial=0)
    if first.tp.max(initial=0) < reach * (1 - _SLACK):
        return False
    # Both are straight between these levels, so it is enough to look just below and above each.
    levels = np.unique(np.concatenate([[0], first.tp, second.tp]))
    levels = levels[levels <= min(reach, first.tp.max(initial=0))]
    sides: dict[Literal["left", "right"], Floats] = {"left": levels[1:], "right": levels[:-1]}
    return all(
        (_false_at(first, at, side) <= _false_at(second, at, side) * (1 + _SLACK) + _SLACK).all()
        for side, at in sides.items()
    )


def _false_at(curve: Curve, levels: Floats, side: Literal["left", "right"]) -> Floats:
    """Return the false positives on arriving at each number of true ones, or on leaving it."""
    tp0, fp0, tp1, fp1 = curve._rises
    rise = np.searchsorted(tp1, levels, side)
    return np.asarray(fp0[rise] + (fp1 - fp0)[rise] * (levels - tp0[rise]) / (tp1 - tp0)[rise])


def _rates(**given: ArrayLike) -> list[Floats]:
    columns = [numbers(np.atleast_1d(values), name) for name, values in given.items()]
    names = " and ".join(given)
    if len(columns[0]) != len(columns[1]):
        raise InputError(
            f"{names} differ in length", remedy="Give both for each point.", kind="unequal-lengths"
        )
    if any(((column < 0) | (column > 1)).any() for column in columns):
        raise InputError(f"{names} must lie between 0 and 1", remedy="Give fractions.")
    return columns


def _through(tp: Floats, fp: Floats, positives: int, negatives: int) -> Curve:
    if not (positives > 0 and negatives > 0):
        raise InputError(
            f"there are {positives} positives and {negatives} negatives",
            remedy="PR and ROC curves need at least one of each.",
            kind="one-class",
        )
    # A rate that came from whole counts gives them back, but for rounding.
    tp, fp = (np.where(abs(x - np.rint(x)) < 1e-6, np.rint(x), x) for x in (tp, fp))
    if fp.max(initial=0) > negatives:
        raise InputError(
            f"a point needs {fp.max():.10g} false positives, but there are only {negatives} "
            "negatives",
            remedy="Check the class counts.",
        )
    order = np.lexsort((fp, tp))
    if (np.diff(fp[order]) < 0).any():
        raise InputError(
            "the points cannot come from one ranking: recall rises while false positives fall",
            remedy="Give the raw points of one curve, without rounding or interpolation.",
        )
    return Curve(np.full(len(tp), np.nan), tp[order], fp[order], positives, negatives)
