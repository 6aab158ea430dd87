"""What a metric has collected, as COCO's records."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from ..dataset import Detections, GroundTruth
from ..dataset.boxes import to_xywh
from ..dataset.masks import Masks


def coco_records(side: GroundTruth | Detections, ids: Mapping[str, Any]) -> list[dict[str, Any]]:
    """`ids` has the `image_id` of each image. The classes are named after their labels."""
    boxes, shapes = to_xywh(side.boxes, side.frame), side.shapes
    area = shapes.area if isinstance(shapes, Masks) else boxes[:, 2] * boxes[:, 3]
    images, labels = [ids[name] for name in side.image_ids], list(map(int, side.class_names))
    columns: dict[str, Any] = {
        "id": range(1, len(side) + 1),
        "image_id": map(images.__getitem__, side.image.tolist()),
        "category_id": map(labels.__getitem__, side.label.tolist()),
        "bbox": boxes.tolist(),
        "area": (
            area if side.area is None else np.where(np.isnan(side.area), area, side.area)
        ).tolist(),
    }
    if isinstance(side, Detections):
        columns["score"] = side.score.tolist()
    else:
        columns["iscrowd"] = (side.crowd | side.difficult).astype(int).tolist()
    if shapes and (field := shapes.as_coco()):
        columns[field[0]] = field[1]
    return [dict(zip(columns, row, strict=True)) for row in zip(*columns.values(), strict=True)]
