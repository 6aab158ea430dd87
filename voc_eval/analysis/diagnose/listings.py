"""The columns and rows of a diagnosis' tables, for CSV and pandas."""

from collections.abc import Iterator, Sequence

import numpy as np

from ...dataset.boxes import to_corners
from ...kernels.matching import NO_MATCH
from ...scoring.matching import Matches, Outcome
from ...scoring.result import Result
from .mistakes import KINDS, NO_ERROR, Mistakes
from .suspects import FAULTS, Suspects

_CORNERS = ("xmin", "ymin", "xmax", "ymax")
_OBJECT = ("object_class", *(f"object_{corner}" for corner in _CORNERS))
BOX_COLUMNS = ("image", "class", "outcome", "kind", "score", *_CORNERS, "iou", *_OBJECT, "file")
SUSPECT_COLUMNS = (
    "image",
    "kind",
    "class",
    "score",
    "detection_score",
    *_CORNERS,
    *_OBJECT,
    "file",
)
IMAGE_COLUMNS = ("image", "objects", "true_positives", "false_positives", "misses", "file")
TEXT_COLUMNS = ("image", "class", "outcome", "kind", "object_class", "file")
_OUTCOMES = {
    Outcome.TRUE_POSITIVE.value: "tp",
    Outcome.FALSE_POSITIVE.value: "fp",
    Outcome.IGNORED.value: "ignored",
    Outcome.CAPPED.value: "capped",
}


def box_rows(result: Result, matches: Matches, mistakes: Mistakes) -> Iterator[Sequence[object]]:
    """A row for each detection, in the order that they were read, then one for each miss."""
    truth, detections, objects = result.truth, result.detections, _objects(result)
    images, names = truth.image_ids, truth.class_names
    files = [*map(truth._file_name, range(len(images)))]
    kinds = {NO_ERROR: None, **dict(enumerate(KINDS))}
    columns = (
        detections.image,
        detections.label,
        matches.outcome,
        mistakes.kind,
        detections.score,
        to_corners(detections.boxes, detections.frame),
        mistakes.overlap,
        mistakes.object,
    )
    for image, label, outcome, kind, score, box, overlap, target in zip(
        *(column.tolist() for column in columns), strict=True
    ):
        about = [None if target == NO_MATCH else overlap, *objects[target], files[image]]
        yield [images[image], names[label], _OUTCOMES[outcome], kinds[kind], score, *box, *about]
    for row in np.flatnonzero(mistakes.object_kind != NO_ERROR):
        at, kind = truth.image[row], KINDS[mistakes.object_kind[row]]
        yield [images[at], objects[row][0], "miss", kind, *[None] * 6, *objects[row], files[at]]


def suspect_rows(result: Result, suspects: Suspects) -> Iterator[Sequence[object]]:
    detections, objects = result.detections, _objects(result)
    images, names = detections.image_ids, detections.class_names
    boxes = to_corners(detections.boxes[suspects.detection], detections.frame)
    columns = suspects.detection, suspects.kind, suspects.score, boxes, suspects.object
    for row, kind, score, box, target in zip(*(c.tolist() for c in columns), strict=True):
        what = images[detections.image[row]], FAULTS[kind], names[detections.label[row]]
        file = result.truth._file_name(detections.image[row])
        yield [*what, score, float(detections.score[row]), *box, *objects[target], file]


def _objects(result: Result) -> list[Sequence[object]]:
    """Return each object's class and corners, and last the empty cells of NO_MATCH."""
    truth = result.truth
    rows = zip(truth.label.tolist(), to_corners(truth.boxes, truth.frame).tolist(), strict=True)
    return [*([truth.class_names[label], *box] for label, box in rows), [None] * len(_OBJECT)]
