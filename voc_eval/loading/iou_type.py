"""Which shape is scored if the user names none: the one that the detections have."""

from collections.abc import Callable
from dataclasses import replace
from typing import TypeVar

from ..findings import Phrase, Place
from ..formats.context import ReadContext
from ..formats.raw import RawAnnotations
from .selection import Side

Found = TypeVar("Found", Side, None)


def only_shape(raw: RawAnnotations) -> str:
    """Return the IoU type of boxes that are given as nothing but another shape, or else ""."""
    if raw.scored_shapes is not None and "obb" in raw.scored_shapes.iou_types:
        return "obb"
    if raw.declared.is_data_set or (shapes := raw.shapes) is None or not len(raw):
        return raw.declared.only_shape
    boxless = raw.boxless
    if (boxless & shapes.rotated).any():
        return "obb"
    if not (boxless & (shapes.form != 0)).all():
        return raw.declared.only_shape
    return "keypoints" if shapes.are_keypoints else "segm"


def on_one_shape(
    truth: Side,
    found: Found,
    read_truth: Callable[[ReadContext], Side],
    gt: ReadContext,
    det: ReadContext,
) -> tuple[Side, Found]:
    """Set both contexts to the detections' shape, and read the ground truth again for it.

    Without detections, only rotated boxes choose: masks and keypoints have their bounding boxes.
    """
    shape = only_shape(found.raw) if found else ""
    if shape and det.iou_type in ("obb", "probiou"):  # corners were read as any polygon is
        shape = "obb"
    if found and shape:
        found = replace(found, raw=found.raw.declaring(only_shape=shape))
    elif _is_rotated(truth.raw) and not (found and len(found.raw)):
        shape = "obb"
    elif _is_rotated(truth.raw) and truth.data is not None and not gt.options.iou_type:
        cause = "its boxes are rotated, but the detections' boxes are axis-aligned"
        own = "probiou" if truth.raw.declared.benchmark == "ultralytics" else "obb"
        remedy = Phrase(
            "Give {iou_type:{}}, or give {iou_type:bbox} to score the axis-aligned boxes around "
            "them.",
            own,
        )
        raise Place(truth.name).error("rotated-box", cause, remedy)
    repaired = shape == "obb" and gt.options.bad_boxes == "repair"  # that takes upright boxes
    if gt.options.iou_type or not shape or repaired or gt.findings.errors:
        return truth, found
    again, shaped = replace(gt, options=replace(gt.options, iou_type=shape)), truth
    is_complete = shape == "obb" and not truth.raw.declared.shapes_beside  # such as DOTA's labels
    if truth.data is None and not is_complete:
        again.findings = gt.findings.fresh()
        shaped = read_truth(again)
    if not _has(shape, shaped.raw):
        if shape != "obb" and truth.data is not None and truth.data._origin.path:
            cause = (
                "the detections have no bounding boxes, and this ground truth was loaded without "
                "its masks or keypoints"
            )
            remedy = Phrase("Load it with {iou_type:{}}, or score with {iou_type:bbox}.", shape)
            raise Place(truth.name).error("no-shapes", cause, remedy)
        return truth, found
    vars(gt.findings).update(vars(again.findings))
    gt.options, det.options = again.options, replace(det.options, iou_type=shape)
    if shape == "obb":
        shaped = replace(shaped, raw=shaped.raw.declaring(only_shape=shape))
    return shaped, found


def _is_rotated(truth: RawAnnotations) -> bool:
    """One rotated box among upright ones may be a slip of the annotator."""
    shapes = truth.shapes
    return only_shape(truth) == "obb" and (shapes is None or bool((shapes.lengths == 8).all()))


def _has(shape: str, truth: RawAnnotations) -> bool:
    if truth.scored_shapes is not None:
        return shape in truth.scored_shapes.iou_types
    if (shapes := truth.shapes) is None:
        return not len(truth) and not truth.declared.is_data_set
    return bool((shapes.form != 0).any()) and shapes.are_keypoints == (shape == "keypoints")
