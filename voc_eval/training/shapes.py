"""The masks, keypoints or rotated boxes of one image's prediction or target."""

from collections.abc import Mapping
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ..dataset.boxes import Boxes, to_layout
from ..dataset.keypoints import SIGMAS, Keypoints
from ..dataset.masks import Masks
from ..dataset.raw_shapes import RunLengths
from ..dataset.rotated import RotatedBoxes, corners_of, hull
from ..formats.shapes import IN_RADIANS, MOST_RADIANS
from .entry import Entry
from .settings import Settings


def read_shapes(entry: Entry, settings: Settings) -> tuple[Boxes, tuple[bytes, ...], bool]:
    """Return the boxes, the shapes as they are kept, and whether the boxes were made from them."""
    shapes: Masks | Keypoints | RotatedBoxes
    field = {"segm": "masks", "keypoints": "keypoints"}.get(settings.protocol.iou_type, "boxes")
    has_boxes = field != "boxes" and entry.fields.get("boxes") is not None
    if entry.fields.get(field) is None and has_boxes and not len(entry.boxes()):
        return entry.boxes(), (), False
    if field == "masks":
        shapes = _masks(entry)
        around = shapes.corners
    elif field == "keypoints":
        shapes = _keypoints(entry, len(settings.protocol.sigmas or SIGMAS))
        around = np.hstack([shapes.points[..., :2].min(axis=1), shapes.points[..., :2].max(axis=1)])
    else:
        shapes = _rotated(entry, settings)
        around = hull(shapes.corners)
    layout = "xyxy" if settings.box_format == "voc" else settings.box_format
    needs_boxes = field == "keypoints" and entry.side == "target" and len(shapes)  # for OKS's scale
    boxes = entry.boxes() if has_boxes or needs_boxes else to_layout(around, layout)
    if len(boxes) != len(shapes):
        cause = f"has {len(shapes)} rows, and there are {len(boxes)} boxes"
        raise entry.refusal(field, cause, "Give one for each box.")
    # A shape that is not finite is then found, and dealt with, as such a box is.
    boxes = np.where(np.isfinite(around).all(axis=1, keepdims=True), boxes, np.nan)
    return boxes, tuple(shapes.records()), not has_boxes


def _masks(entry: Entry) -> Masks:
    given = entry.fields.get("masks")
    if isinstance(given, list | tuple) and all(isinstance(mask, Mapping) for mask in given):
        masks = Masks.of_run_lengths([RunLengths(m.get("size"), m.get("counts")) for m in given])
    else:
        masks = Masks.of_bitmaps(_bitmaps(entry))
    if (broken := masks.pixels < 0).any():
        cause = f"has counts that do not add up to its size in row {broken.argmax()}"
        raise entry.refusal("masks", cause, "Encode it again.", "bad-mask")
    return masks


def _bitmaps(entry: Entry) -> NDArray[Any]:
    bitmaps = entry.array("masks")
    if bitmaps.ndim == 4 and bitmaps.shape[1] == 1:  # as torchvision's models give them
        bitmaps = bitmaps[:, 0]
    if bitmaps.ndim != 3 and bitmaps.shape[:1] != (0,):
        raise entry.refusal("masks", f"has shape {bitmaps.shape}", "It must be (N, H, W).")
    kind = bitmaps.dtype.kind
    if kind not in "biu" and not ((bitmaps == 0) | (bitmaps == 1)).all():
        remedy = "Give booleans, as in masks > 0.5."
        raise entry.refusal("masks", "contains values other than 0 and 1", remedy)
    return bitmaps


def _keypoints(entry: Entry, count: int) -> Keypoints:
    points = entry.floats("keypoints")
    if points.shape[1:] == (count, 2) and entry.side == "preds":
        points = np.pad(points, [(0, 0), (0, 0), (0, 1)], constant_values=1)
    if points.shape[:1] != (0,) and points.shape[1:] not in ((count, 3), (3 * count,)):
        remedy = f"It must be (N, {count}, 3). For another number of keypoints, give sigmas."
        raise entry.refusal("keypoints", f"has shape {points.shape}", remedy, "bad-keypoints")
    return Keypoints(points.reshape(-1, count, 3))


def _rotated(entry: Entry, settings: Settings) -> RotatedBoxes:
    boxes = entry.floats("boxes")
    if boxes.shape[:1] != (0,) and boxes.shape[1:] not in ((5,), (8,), (4, 2)):
        remedy = "It must be (N, 5) for cx, cy, w, h and radians, or (N, 4, 2) for the corners."
        raise entry.refusal("boxes", f"has shape {boxes.shape}", remedy)
    if boxes.shape[1:] == (5,) and (negative := (boxes[:, 2:4] < 0).any(axis=1)).any():
        cause = f"has a negative width or height in row {negative.argmax()}"
        raise entry.refusal("boxes", cause, "Give cx, cy, w, h and radians.", "inside-out")
    if boxes.shape[1:] == (5,) and "angle-unit" not in settings.accept:
        beyond = np.isfinite(boxes[:, 4]) & (np.abs(boxes[:, 4]) > MOST_RADIANS)
        entry.in_degrees = bool(beyond.any())
        if entry.in_degrees and entry.side == "target":  # an untrained model may predict any angle
            cause = f"has an angle of more than a full turn in radians in row {beyond.argmax()}"
            raise entry.refusal("boxes", cause, IN_RADIANS, "angle-unit")
    with np.errstate(invalid="ignore"):
        return RotatedBoxes.of(corners_of(boxes) if boxes.shape[1:] == (5,) else boxes)
