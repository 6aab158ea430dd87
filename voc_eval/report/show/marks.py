"""What is drawn on one image: each object and detection, with its outcome."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from ...dataset import Detections, GroundTruth
from ...kernels.arrays import Flags, Floats, Floats2D
from ...scoring.matching import Outcome
from ...scoring.result import Result
from ..images import outer_edges
from ..plots.style import shortened

# Okabe and Ito's, which colour-blind readers can tell apart. They also differ in lightness.
TP, FP, MISSED, IGNORED = "#56B4E9", "#D55E00", "#F0E442", "#BBBBBB"
_OF_CLASSES = (TP, "#E69F00", "#009E73", MISSED, "#CC79A7", FP)
_OUTCOMES = {Outcome.TRUE_POSITIVE: ("TP", TP), Outcome.FALSE_POSITIVE: ("FP", FP)}
_LONGEST_NAME = 30


class Mark(NamedTuple):
    text: str
    colour: str
    dashed: bool
    box: Floats  # its corners
    lines: list[Floats2D] | None  # its shape, if it is no upright box
    encloses: bool  # the shape has an inside, as keypoints have not


def of_labels(truth: GroundTruth, image: int) -> Iterator[Mark]:
    for row in np.flatnonzero(truth.image == image).tolist():
        flag = " (crowd)" if truth.crowd[row] else " (difficult)" if truth.difficult[row] else ""
        colour = _OF_CLASSES[truth.label[row] % len(_OF_CLASSES)]
        yield _mark(truth, row, _class_of(truth, row) + flag, colour, bool(flag), by_shape=True)


def of_result(result: Result, image: int, shown: Flags) -> list[Mark]:
    """Return the marks, those that matter most first. Objects are dashed, and detections solid."""
    truth, detections, matches = result.truth, result.detections, result.matches()
    by_shape, marks = result.protocol.iou_type != "bbox", []
    kept = np.flatnonzero((detections.image == image) & shown)
    found = set(matches.object[kept[matches.outcome[kept] == Outcome.TRUE_POSITIVE]].tolist())
    for row in np.flatnonzero(truth.image == image).tolist():
        word, colour = ("missed", MISSED) if matches.counted[row] else ("ignored", IGNORED)
        text = f"{word} {_class_of(truth, row)}"
        if row in found:
            text, colour = "", TP  # its detection names it
        marks.append(_mark(truth, row, text, colour, True, by_shape))
    for row in kept[np.argsort(-detections.score[kept], kind="stable")].tolist():
        word, colour = _OUTCOMES.get(Outcome(matches.outcome[row]), ("ignored", IGNORED))
        text = f"{word} {_class_of(detections, row)} {detections.score[row]:.3g}"
        marks.append(_mark(detections, row, text, colour, False, by_shape))
    return sorted(marks, key=lambda mark: (FP, MISSED, TP, IGNORED).index(mark.colour))


def _class_of(side: GroundTruth | Detections, row: int) -> str:
    return shortened(side.class_names[side.label[row]], _LONGEST_NAME)


def _mark(
    side: GroundTruth | Detections, row: int, text: str, colour: str, dashed: bool, by_shape: bool
) -> Mark:
    box, shapes = outer_edges(side, [row])[0], side.shapes if by_shape else None
    if shapes is None or not (lines := shapes.lines(row)):
        return Mark(text, colour, dashed, box, None, encloses=False)
    return Mark(text, colour, dashed, box, lines, encloses="keypoints" not in shapes.iou_types)
