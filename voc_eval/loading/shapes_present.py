"""Which shapes the files hold beside their boxes, so that `convert` and `submit` drop none."""

from collections.abc import Callable
from dataclasses import replace
from typing import Any

import numpy as np

from ..dataset.boxes import to_corners
from ..findings import Findings
from ..formats.context import ReadContext
from ..formats.raw import RawAnnotations
from ..kernels.arrays import Floats2D
from ..kernels.shapes.polygons import NOTHING, POINTS
from .iou_type import only_shape
from .selection import Side


def shapes_present(
    read: Callable[[ReadContext], Side],
    context: ReadContext,
    wanted: tuple[str, ...] = ("keypoints", "segm", "obb"),
) -> list[Any]:
    """Return the IoU types that any row has. Files of rotated boxes alone need none named."""

    def read_as(iou_type: str) -> RawAnnotations:
        options = replace(context.options, iou_type=iou_type)
        return read(ReadContext(context.side, options, Findings(keep_going=True))).raw

    plain = read_as("bbox")
    if only_shape(plain) == "obb" or plain.declared.benchmark == "dota":
        return []
    raw = {k: read_as(k) if k in plain.declared.shapes_beside else plain for k in wanted}
    present = [k for k in wanted if k != "obb" and _has(k, raw[k], context.is_detections)]
    if raw.get("obb", plain) is not plain:
        # A record without a rotated box has its polygon read as one.
        corners, polygons = (_quadrilaterals(raw[kind]) for kind in ("obb", "segm"))
        if not np.array_equal(corners[~np.isnan(corners)], polygons[~np.isnan(polygons)]):
            present.append("obb")
    return present


def _has(iou_type: str, raw: RawAnnotations, is_detections: bool) -> bool:
    if raw.shapes is None or raw.shapes.are_keypoints != (iou_type == "keypoints"):
        return False
    has_shape = raw.shapes.form != NOTHING
    if is_detections:  # pycocotools' loadRes adds polygons that only repeat the boxes
        around = to_corners(raw.values, raw.frame)[:, [0, 1, 0, 3, 2, 3, 2, 1]]
        has_shape &= ~np.isclose(_quadrilaterals(raw), around).all(axis=1)
    return bool(has_shape.any())


def _quadrilaterals(raw: RawAnnotations) -> Floats2D:
    """Return the corners of each row's shape, or NaN unless it has four."""
    corners = np.full((len(raw), 8), np.nan)
    if (shapes := raw.shapes) is not None:
        rows = np.flatnonzero((shapes.form == POINTS) & (shapes.lengths == 8))
        corners[rows] = shapes[rows].table(8)
    return corners
