"""What the page's script shows when a class is chosen."""

import math
from collections import defaultdict
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np

from ...analysis.detection_curves import DetectionCurve, class_curves, pooled_curve
from ...analysis.diagnose import ErrorCost
from ...analysis.diagnose.confusion import ConfusedPair, Confusion
from ...analysis.thresholds import Choice
from ...kernels.arrays import Longs
from ..blocks import percent
from ..diagnosis import MOST_PAIRS, pair_rows
from ..render import printable
from .analyses import Analyses

Panel = dict[str, Any]

_POINTS_IN_ALL = 30_000  # shared among the classes, so that the page stays small
_FEWEST_POINTS, _MOST_POINTS = 12, 300
_MOST_CORNERS = 30  # for each point of a curve's share
MOST_CLASSES = 100  # beyond this, only the most confused have rows of their own
_MOST_CONFUSED = 24


def make_panels(analyses: Analyses) -> list[Panel]:
    """Return the panel of all classes together, then one for each class.

    Values are formatted here, so that they are rounded as in every other table.
    """
    result, b, diagnosis = analyses.result, analyses.b, analyses.diagnosis
    most = min(max(_POINTS_IN_ALL // max(len(result.ap), 1), _FEWEST_POINTS), _MOST_POINTS)
    curves, curves_b = class_curves(result), class_curves(b) if b else {}
    pairs, several = _pairs(diagnosis.confusion), len(result.protocol.iou) > 1

    def metrics(title: str, ap: float, at_iou: float, errors: Mapping[str, ErrorCost]) -> Panel:
        """Curves and errors are at one IoU threshold, so add what the stricter ones cost."""
        beside = f", {title}{100 * diagnosis.iou:g} {percent(at_iou)}" if several else ""
        rows = _errors(errors, [at_iou - ap] if several else [])
        return {"ap": f"{title} {percent(ap)}{beside}", "errors": rows, **_reason(errors)}

    overall = metrics("mAP", result.map, diagnosis.map, diagnosis.errors) | {
        "curve": _points(pooled_curve(result), _MOST_POINTS, analyses.thresholds.shared),
        "curveB": _points(pooled_curve(b), _MOST_POINTS) if b else None,
        "notes": _sizes("mAP", {size: part.map for size, part in diagnosis.sizes.items()}),
        "pairs": pairs[None],
    }

    def panel(name: str) -> Panel:
        row = diagnosis.classes[name]
        sizes = _sizes("AP", {size: part.ap[name] for size, part in diagnosis.sizes.items()})
        return metrics("AP", result.ap[name], row.ap, row.errors) | {
            "curve": _points(curves[name], most, analyses.thresholds.classes[name]),
            "curveB": _points(curves_b[name], most) if name in curves_b else None,
            "notes": sizes + ([_partner(name, row.confused)] if row.confused else []),
            **({"pairs": pairs[name]} if name in pairs else {}),
        }

    return [overall, *map(panel, result.ap)]


def _errors(errors: Mapping[str, ErrorCost], more: list[float]) -> list[list[object]]:
    """Return each kind's count, misses and cost, and the length of its bar. More costs follow."""
    rows = [(f"{e.count:,}", f"{e.misses:,}", e.cost) for e in errors.values()]
    rows += [("", "", 0 if abs(cost) < 1e-12 else cost) for cost in more]
    longest = max((cost for *_, cost in rows if cost > 1e-12), default=math.inf)
    return [
        [count, misses, percent(cost), round(cost / longest, 3) if cost > 0 else 0]
        for count, misses, cost in rows
    ]


def _reason(errors: Mapping[str, ErrorCost]) -> Panel:
    """Class errors alone can cost a class that none of them is counted under."""
    error = errors["class"]
    if error.count or not error.misses:
        return {}
    lost = "1 of its objects was" if error.misses == 1 else f"{error.misses:,} of its objects were"
    why = f"{lost} detected as another class, and the error is counted there"
    return {"reason": f"The kind 'class' has a count of 0 here, but {why}."}


def _partner(name: str, pair: ConfusedPair) -> list[str]:
    how = f"{pair.objects:,} {pair.true_class} detected as {pair.detected_as}"
    how = how if pair.objects else "only by lower-scoring detections"
    return ["Confused with", printable(f"{pair.other(name)} ({how})")]


def _pairs(confusion: Confusion) -> dict[str | None, list[list[str]]]:
    """Return the rows of "Most confused" for each class that has any, and under None for all."""
    pairs = defaultdict[str | None, list[list[str]]](list)
    for row in pair_rows(confusion):
        for name in (None, *row[:2]):
            if len(pairs[name]) < MOST_PAIRS:
                pairs[name].append(list(map(printable, row)))
    return pairs


def _sizes(metric: str, by_size: Mapping[str, float]) -> list[list[str]]:
    return [
        [f"{metric}, {printable(size)}", percent(ap)]
        for size, ap in by_size.items()
        if not math.isnan(ap)
    ]


def _points(curve: DetectionCurve, most: int, best: Choice | None = None) -> dict[str, Any]:
    """Return some of the curve's own points, so that each is exact.

    With `best`, the reader can move along the curve. The best point is then among them, and as far
    as there is room, so are the answers to what can be typed.
    """
    curve = curve.per_score()
    judged = np.flatnonzero(curve.tp + curve.fp)  # before them, precision is undefined
    kept = judged if len(judged) <= most else _spread(curve, judged, most)
    points: dict[str, Any] = {"objects": int(curve.positives)}
    if best:
        at_best = np.flatnonzero(curve.threshold == best.threshold)
        if len(kept) == len(judged):
            points["whole"] = 1
        else:
            kept = np.union1d(kept, at_best)
            if len(corners := _corners(curve)) <= _MOST_CORNERS * most:
                kept, points["targets"] = np.union1d(kept, corners), 1
            if most == _MOST_POINTS:
                last = np.searchsorted(-curve.threshold, -np.arange(101) / 100, "right") - 1
                kept, points["hundredths"] = np.union1d(kept, last[last >= judged[0]]), 1
        points["score"] = curve.threshold[kept]
        points["best"] = int(np.searchsorted(kept, at_best[0])) if len(at_best) else None
    return points | {"tp": curve.tp[kept], "fp": curve.fp[kept]}


def _corners(curve: DetectionCurve) -> Longs:
    """Return the points more precise than any of higher recall. Every target is met by one."""
    gains = np.flatnonzero(np.diff(curve.tp, prepend=0))
    precision = np.append(curve.precision[gains], 0)
    return gains[precision[:-1] > np.maximum.accumulate(precision[::-1])[::-1][1:]]


def _spread(curve: DetectionCurve, judged: Longs, most: int) -> Longs:
    """Choose points at equal distances along the lines that the page draws."""
    score = curve.threshold[judged] / 2  # so that no difference overflows
    axes = curve.precision[judged], curve.recall[judged], score / (score[0] - score[-1])
    travelled = np.append(0, np.nansum(np.abs(np.diff(axes)), axis=0).cumsum())
    after = np.searchsorted(travelled, np.linspace(0, travelled[-1], most))
    return np.asarray(judged[np.union1d(after, [len(judged) - 1])])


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
