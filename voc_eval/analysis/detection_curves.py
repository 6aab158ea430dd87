"""Each class's curve, and the counts at a score cut-off.

Detection has no true negatives, so false positives per image take the place of ROC's rate.
"""

import math
import os
from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from ..curves.counts import Counts, ratio
from ..curves.curve import Curve, checked_threshold, from_origin, running_totals
from ..dataset import frozen
from ..findings import InputError, Place, shown
from ..io.files import File
from ..io.json_text import parse_json
from ..kernels.arrays import Flags, Floats, Indices
from ..output import SCHEMA, Tabular, jsonable
from ..scoring.geometry import is_single
from ..scoring.matching import Matches
from ..scoring.ranking import as_ranked, descending
from ..scoring.result import Result, takes_results

# The Caltech pedestrian benchmark's nine rates, evenly spaced in the logarithm.
MISS_RATE_FPPI = frozen(np.array([10 ** (k / 4) for k in range(-8, 1)]))
_LEAST_MISS_RATE = 1e-10  # its floor, which keeps the logarithm finite

Threshold = float | Mapping[str, float] | str | os.PathLike[str]


@dataclass(frozen=True, eq=False, repr=False)
class DetectionCurve(Curve):
    """A precision-recall curve with a point after each detection.

    An ignored detection repeats the point before it. `positives` is the number of ground-truth
    objects that count. The FROC curve is `recall` against `fppi`.

    Attributes:
        images: The number of images that were scored.
    """

    images: int

    @property
    def fppi(self) -> Floats:
        """The false positives per image at each point: `fp / images`."""
        return np.asarray(ratio(self.fp, self.images))

    def recall_at(self, fppi: ArrayLike) -> Floats:
        """Return the highest recall with at most `fppi` false positives per image."""
        curve = self.per_score()
        within = np.searchsorted(curve.fppi, np.asarray(fppi, float), "right")
        return np.asarray(ratio(from_origin(curve.tp)[within], self.positives))

    @property
    def log_average_miss_rate(self) -> float:
        """The geometric mean of `1 - recall` at nine log-spaced values of `fppi` from 0.01 to 1."""
        missed = np.maximum(1 - self.recall_at(MISS_RATE_FPPI), _LEAST_MISS_RATE)
        return math.exp(np.log(missed).mean())

    def columns(self) -> dict[str, NDArray[Any]]:
        return super().columns() | {"fppi": self.fppi}


@dataclass(frozen=True, repr=False)
class CutOff(Tabular):
    """The counts at a confidence threshold, as returned by `counts_at`.

    Attributes:
        threshold: The lowest confidence score that is kept, overall or for each class.
        iou: The IoU threshold at which the detections were matched.
        classes: The counts, precision, recall and F1 of each class.
    """

    threshold: float | Mapping[str, float]
    iou: float
    classes: dict[str, Counts]

    def __repr__(self) -> str:
        return f"<CutOff: precision {self.total.precision:.4f}, recall {self.total.recall:.4f}>"

    @property
    def total(self) -> Counts:
        """The counts summed over all classes."""
        rows = self.classes.values()
        return Counts(*(sum(getattr(row, key) for row in rows) for key in ("tp", "fp", "fn")))

    def to_dict(self) -> dict[str, Any]:
        """Return the threshold and the counts, as in the JSON report."""
        classes = {name: counts.to_dict() for name, counts in self.classes.items()}
        cut = {"threshold": jsonable(self.threshold), "iou": self.iou}
        return {**cut, **self.total.to_dict(), "classes": classes}


@takes_results
def class_curves(result: Result, iou: float | None = None) -> dict[str, DetectionCurve]:
    """Return the precision-recall curve of each class at one IoU threshold.

    Args:
        result: The result of `evaluate`.
        iou: The IoU threshold. By default the protocol's lowest.

    Returns:
        A curve for each class name, with the arrays `precision`, `recall`, `threshold` and `fppi`.

    Examples:
        >>> import voc_eval
        >>> result = voc_eval.evaluate("fixtures/demo/dataset", "fixtures/demo/good")
        >>> float(voc_eval.class_curves(result)["star"].recall[-1])
        0.875
    """
    matches, names = result.matches(iou), result.truth.class_names
    objects = np.bincount(result.truth.label[matches.counted], minlength=len(names)).tolist()
    return {
        name: _curve(result, matches, matches.ranked(label), objects[label])
        for label, name in enumerate(names)
    }


def pooled_curve(result: Result, iou: float | None = None) -> DetectionCurve:
    """Return the curve of all classes in one ranking, with a point for each distinct score."""
    matches = result.matches(iou)
    rows = descending(result.detections.score, matches.ranking.order)
    return _curve(result, matches, rows, int(matches.counted.sum())).per_score()


def _curve(result: Result, matches: Matches, rows: Indices, objects: int) -> DetectionCurve:
    threshold = result.detections.score[rows]
    if is_single(result.protocol) and len(rows):
        # Scores that are equal in float32 are ties here, and only their lowest keeps them all.
        single = as_ranked(threshold, result.protocol)
        starts = np.flatnonzero(np.append(True, single[1:] != single[:-1]))
        threshold = np.minimum.reduceat(threshold, starts).repeat(np.diff(starts, append=len(rows)))
    tp, fp = running_totals(matches.outcome[rows])
    return DetectionCurve(threshold, tp, fp, objects, None, len(result.truth.image_ids))


@takes_results
def counts_at(result: Result, threshold: Threshold, iou: float | None = None) -> CutOff:
    """Count true positives, false positives and missed objects at a confidence threshold.

    Args:
        result: The result of `evaluate`.
        threshold: The lowest confidence score that is kept. Give a number, a dict with a number for
            each class name, or the path of a JSON file written by `voc-eval thresholds`.
        iou: The IoU threshold. By default the protocol's lowest.

    Returns:
        The counts, precision and recall of each class, and their `total`.

    Examples:
        >>> import voc_eval
        >>> result = voc_eval.evaluate("fixtures/demo/dataset", "fixtures/demo/good")
        >>> voc_eval.counts_at(result, 0).total.tp
        158
    """
    detections, protocol = result.detections, result.protocol
    threshold, kept = kept_at(result, threshold)
    result.matches(iou)  # it refuses a threshold that the protocol cannot have
    # Scored anew, since an unstable sort orders the ties of a shorter list in another way.
    protocol = replace(
        protocol, iou=protocol.iou[:1] if iou is None else (iou,), areas=protocol.areas[:1]
    )
    rows = Result(result.truth, detections._take(np.flatnonzero(kept)), protocol).classes
    classes = {name: Counts(row.tp, row.fp, row.objects - row.tp) for name, row in rows.items()}
    return CutOff(threshold, protocol.iou[0], classes)


def kept_at(result: Result, threshold: Threshold) -> tuple[float | dict[str, float], Flags]:
    """Return the cut-off as numbers, and mark the detections that reach it."""
    detections, names = result.detections, result.detections.class_names
    if isinstance(threshold, str | os.PathLike):
        threshold = _stored_thresholds(File.at(threshold), result)
    if not isinstance(threshold, Mapping):
        return threshold, detections.score >= checked_threshold(threshold)
    if odd := sorted(threshold.keys() ^ set(names)):
        raise InputError(
            f"the thresholds do not match the classes: {odd[0]!r} is in only one of them",
            remedy="Give exactly one threshold for each class.",
        )
    lowest = {name: checked_threshold(threshold[name]) for name in names}
    return lowest, detections.score >= np.array([*lowest.values()])[detections.label]


def _stored_thresholds(file: File, result: Result) -> dict[str, float]:
    """A class that could not meet the goal keeps no detection."""
    report, place = parse_json(file.read(), file.label, None), Place(file.label)
    try:
        least = {name: row["threshold"] for name, row in report["classes"].items()}
        least = {name: math.inf if own is None else float(own) for name, own in least.items()}
        known = "goal" in report and report["schema"] == SCHEMA
    except (AttributeError, KeyError, TypeError, ValueError):
        known = False
    if not known:
        remedy = "Give a number, or write the file with voc-eval thresholds GT DET --json FILE."
        raise place.error("bad-record", "this is not a JSON report from `thresholds`", remedy)
    for name, row in result.classes.items():
        if row.detections and name not in least:
            remedy = "Choose the thresholds on a set that has all the classes."
            raise place.error("unknown-class", f"it has no threshold for {shown(name)}", remedy)
    return {name: least.get(name, math.inf) for name in result.classes}
