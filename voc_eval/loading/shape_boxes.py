"""Giving shapes their boxes. One is scored as a box with a warning, or if rotated, when told to."""

from dataclasses import replace

import numpy as np

from ..dataset import Shapes
from ..dataset.boxes import to_layout
from ..formats.context import ReadContext
from ..formats.raw import RawAnnotations
from ..formats.shapes import Pose, is_rotated
from ..kernels.arrays import Flags
from .units import without

_KEYPOINTS = "Keypoints are scored by their boxes. To score them by OKS, give --iou-type keypoints"
_OUTLINES = (
    "Polygons and other shapes are scored by the boxes around them. To score their masks, give "
    "--iou-type segm"
)


def with_boxes(raw: RawAnnotations, truth: Shapes | None, context: ReadContext) -> RawAnnotations:
    """Give each shape that has no box the upright one around it, in the layout of the others."""
    if raw.written is not None and (points := getattr(truth, "points", None)) is not None:
        flagless = (raw.written.lengths == 2 * points.shape[1]).all()
        raw = raw.declaring(pose_width=2 if flagless else 3)
    boxless = np.isnan(raw.values[:, 0])
    boxless[boxless] = np.isnan(raw.values[boxless]).all(axis=1)
    # pycocotools asks the first record alone.
    raw.sized_by_shape |= bool(boxless[: None if raw.written is None else 1].any())
    raw = (
        _of_objects(raw, boxless, context)
        if raw.written is None
        else _of_written(raw, boxless, context)
    )
    return replace(raw, shapes=None, written=None) if context.iou_type == "bbox" else raw


def _of_objects(raw: RawAnnotations, boxless: Flags, context: ReadContext) -> RawAnnotations:
    assert raw.shapes is not None
    kept, as_boxes = np.ones(len(raw), bool), context.iou_type == "bbox"
    bounds = np.full((len(raw), 4), np.nan)
    for row, shape in enumerate(raw.shapes):
        if isinstance(shape, Pose):
            if as_boxes:
                context.findings.warn("keypoints", _KEYPOINTS, [raw.place(row)])
        elif shape and boxless[row]:
            bounds[row] = shape.bounds()
            if as_boxes and is_rotated(shape):
                kept[row] = context.rotated_box(raw.place(row), "take the upright box around it")
            elif as_boxes:
                context.findings.warn("polygon", _OUTLINES, [raw.place(row)])
    raw.values[boxless] = to_layout(bounds[boxless], raw.layout)
    if as_boxes and context.is_detections:
        raw.area = None
    return raw.keep(kept)


def _of_written(raw: RawAnnotations, boxless: Flags, context: ReadContext) -> RawAnnotations:
    from ..dataset.masks import Masks
    from ..kernels.shapes.polygons import NOTHING, POINTS
    from .shapes import mask_fault

    assert raw.written is not None
    if not boxless.any():
        return raw
    written, as_boxes = raw.written, context.iou_type == "bbox"
    flagged = (
        raw.has_keypoints and raw.declared.pose_width != 2 and (written.lengths % 3 == 0).any()
    )
    bounds, area = written.bounds(3 if flagged else 2), np.full(len(raw), np.nan)
    kept = ~(boxless & (written.form == NOTHING))
    without(raw, ~kept, "no-box", "it has no bbox, and no shape", "", context)
    if len(rows := np.flatnonzero((written.form != POINTS) & (written.form != NOTHING))):
        masks = Masks.of(written[rows], written.size[rows])
        bounds[rows], area[rows] = masks.corners, masks.area
        for row in rows[masks.area < 0].tolist():
            kept[row] = context.bad_box(raw.place(row), "bad-mask", mask_fault(written, row))
    raw.values[boxless] = to_layout(bounds[boxless], raw.layout)
    if context.is_detections:
        raw.area = area
    if as_boxes:
        kind, message = ("keypoints", _KEYPOINTS) if raw.has_keypoints else ("polygon", _OUTLINES)
        context.findings.warn(kind, message, raw.places(boxless), int(boxless.sum()))
    return raw if kept.all() else raw.keep(kept)
