"""What a reader must know about a figure because of the protocol that gave it."""

import math
from collections.abc import Iterator, Mapping
from itertools import compress

import numpy as np

from ...boxes import MIXED_FRAMES, has_corners, inside_out
from ...dataset import Detections, GroundTruth
from ...errors import Notice
from ..result import Result


def protocol_warnings(result: Result) -> Iterator[Notice]:
    yield from _classes_without_objects(result)
    yield from _other_recall_grid(result)
    yield from _doubtful_boxes(result)
    if result.protocol.areas[1:] and result.truth.frame == "unit":
        yield Notice(
            "unknown-areas",
            "The boxes are normalised and the images' sizes unknown, so the figures by object size"
            " are undefined. Give --images or --image-size to get them.",
        )


def unasked_protocol(truth: GroundTruth, detections: Detections) -> Iterator[Notice]:
    """The tools that write COCO and YOLO files print COCO's AP, which is far lower."""
    usual = any(side.source.startswith(("COCO ", "YOLO ")) for side in (truth, detections))
    if usual and truth.year is None:
        message = (
            "No protocol was named, so this is VOC's AP. For the figures of pycocotools, give "
            "--protocol coco; to keep this one, --protocol voc2012"
        )
        yield Notice("default-protocol", message)


def _classes_without_objects(result: Result) -> Iterator[Notice]:
    skips = result.protocol.no_gt == "skip"
    has_objects, detected = result._figures.objects[0] > 0, np.diff(result._ranking.start) > 0
    empty = list(compress(result.truth.class_names, ~has_objects & (detected | (not skips))))
    if not has_objects.any():
        yield Notice(
            "no-objects", "The ground truth has no object that counts, so AP means nothing."
        )
    elif empty and skips:
        message = "Detected classes with no object that counts have no AP and stay out of the mean"
        yield Notice.about("class-without-objects", message, empty)
    elif empty:
        effect = "make the mean undefined" if math.isnan(result.map) else "count as 0 in the mean"
        message = f"Under this protocol, classes with no object {effect}; --no-gt skip omits them"
        yield Notice.about("class-without-objects", message, empty)


def _other_recall_grid(result: Result) -> Iterator[Notice]:
    """Say when it matters that nobody has settled which grid MATLAB gives the 2007 devkit."""
    other = zip(result.ap.items(), result._figures.two_ended_ap.tolist(), strict=True)
    yield from grid_notice({name: (ap, own) for (name, own), ap in other if not math.isnan(ap)})


def grid_notice(both: Mapping[str, tuple[float, float]]) -> Iterator[Notice]:
    """Name the classes whose two APs differ: on the two-ended grid, and on the step grid."""
    changes = [
        f"{name} {100 * a:.4f}, not {100 * b:.4f}"
        for name, (a, b) in both.items()
        if abs(a - b) > 1e-12
    ]
    if changes:
        message = (
            "A recall of exactly 0.6 or 0.7 misses its level here, as in Octave and NumPy. MATLAB"
            " may count it, as --recall-grid two-ended does, which gives another AP"
        )
        yield Notice.about("recall-grid", message, changes)


def _doubtful_boxes(result: Result) -> Iterator[Notice]:
    """Say for data that was built from arrays what the readers say for files."""
    truth, detections = result.truth, result.detections
    said = {notice.kind for notice in (*truth.warnings, *detections.warnings)}
    places = [
        f"{what} {row} in image {side.image_ids[side.image[row]]}"
        for what, side in (("object", truth), ("detection", detections))
        if not side.source and "inside-out" not in said
        for row in np.flatnonzero(inside_out(side.boxes, side.frame))
    ]
    if places:
        yield Notice.about("inside-out", "Inside-out boxes are scored as they are", places)
    if (places or "inside-out" in said) and result.protocol.arithmetic == "coco":
        message = "As in pycocotools, a detection with a negative area is ignored, and is no FP."
        yield Notice("negative-area", message)
    mixed = has_corners(truth.frame) != has_corners(detections.frame)
    # Plain corners that no pixel is added to can be read in only one way.
    doubtful = mixed and (result.protocol.pad or "voc" in (truth.frame, detections.frame))
    if doubtful and len(truth) and len(detections) and "mixed-frames" not in said:
        yield Notice("mixed-frames", MIXED_FRAMES)
