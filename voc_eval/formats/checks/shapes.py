"""Scoring other shapes as boxes: with a warning, and for rotated ones only when told to."""

from dataclasses import replace

import numpy as np

from ..context import ReadContext
from ..raw import RawAnnotations
from ..shapes import Keypoints, is_rotated


def as_boxes(raw: RawAnnotations, context: ReadContext) -> RawAnnotations:
    """Give each shape that has no box the upright one around it, in the layout of the others."""
    assert raw.shapes is not None
    kept, problems = np.ones(len(raw), bool), context.problems
    for row, shape in enumerate(raw.shapes):
        if isinstance(shape, Keypoints):
            message = "Numbers after the box were taken for keypoints, and passed over"
            problems.note("keypoints", message, [raw.place(row)])
        elif shape and np.isnan(raw.values[row]).all():
            if is_rotated(shape):
                repair = "take the upright box around it"
                kept[row] = context.bad_box(
                    raw.place(row), "rotated-box", "the box is rotated", repair
                )
            else:
                message = "Polygons and other shapes are scored by the boxes around them"
                problems.note("polygon", message, [raw.place(row)])
            left, top, right, bottom = shape.bounds()
            raw.values[row] = {
                "xyxy": (left, top, right, bottom),
                "xywh": (left, top, right - left, bottom - top),
                "cxcywh": ((left + right) / 2, (top + bottom) / 2, right - left, bottom - top),
            }[raw.layout]
    return replace(raw, shapes=None).keep(kept)
