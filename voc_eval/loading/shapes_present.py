"""Which shapes the files hold beside their boxes, so that `convert` and `submit` drop none."""

from collections.abc import Callable, Iterable
from dataclasses import replace
from typing import Any

import numpy as np

from ..dataset.boxes import to_corners
from ..dataset.rotated import ROUND
from ..findings import Findings
from ..formats.context import ReadContext
from ..formats.raw import RawAnnotations
from ..kernels.shapes.polygons import NOTHING, POINTS
from .selection import Side


def shapes_present(
    possible: Iterable[str], read: Callable[[ReadContext], Side], context: ReadContext
) -> list[Any]:
    """Return the IoU types that any row has, of those that the files declare as `shapes_beside`."""

    def read_as(iou_type: str) -> RawAnnotations:
        options = replace(context.options, iou_type=iou_type)
        return read(ReadContext(context.side, options, Findings(keep_going=True))).raw

    return [kind for kind in possible if _has(kind, read_as(kind), context.is_detections)]


def _has(iou_type: str, raw: RawAnnotations, is_detections: bool) -> bool:
    if (shapes := raw.shapes) is None or shapes.are_keypoints != (iou_type == "keypoints"):
        return False
    has_shape = (shapes.form != NOTHING) & (shapes.rotated == (iou_type == "obb"))
    if is_detections and iou_type == "segm":  # pycocotools' loadRes adds the boxes as polygons
        rows = np.flatnonzero((shapes.form == POINTS) & (shapes.lengths == 8))
        boxes = to_corners(raw.values[rows], raw.frame)[:, ROUND]
        has_shape[rows] &= ~np.isclose(shapes[rows].table(8), boxes).all(axis=1)
    return bool(has_shape.any())
