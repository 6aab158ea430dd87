"""What a format cannot hold."""

from collections.abc import Iterator

import numpy as np

from ..dataset import Detections, GroundTruth
from ..dataset.boxes import is_inverted, to_xywh
from ..dataset.rotated import hull
from ..findings import InputError, Notice, Phrase
from ..protocol import rule_in_words
from .writers import Boxed, yolo_numbers

_SHAPES = {"coco": ("segm", "keypoints", "obb"), "yolo": ("obb",), "csv": ("obb",)}


def losses(data: Boxed, to: str) -> Iterator[InputError | Notice]:
    """A loss that can change the mAP is refused."""
    side, kinds = data.side, [shapes.iou_types[0] for shapes in data.shapes]
    lost = [rule_in_words("iou_type", kind) for kind in kinds if kind not in _SHAPES.get(to, ())]
    if isinstance(side, GroundTruth):
        lost += [what for what, has in _of_truth(side, data, to).items() if has]
    elif to.startswith("voc") and data.truth._origin.declared.benchmark == "ultralytics":
        lost.append("boxes in Ultralytics' pixels, which count from 0")
    if to in ("csv", "yolo") and _has_other_boxes(data):
        lost.append("bounding boxes beside the rotated boxes")
    if lost:
        cause = f"{to} cannot store the {' or the '.join(lost)}"
        remedy = Phrase("Choose another format.")
        if kinds:
            remedy = Phrase("Choose another format, or say what to keep with {iou_type}.")
        yield InputError(cause, remedy=remedy, kind="lossy")
    if isinstance(side, Detections) and to in ("voc-xml", "yolo") and _reorders_ties(side):
        message = (
            "Detections with equal scores are now ordered by image, which can change AP slightly"
        )
        yield Notice("lossy", message)
    if to != "coco" and side.area is not None:
        area = data.xywh[:, 2:].prod(axis=1)
        if (abs(side.area - area) > 1e-6 * area).any():
            message = (
                f"{to} cannot store areas, so the metrics by object size now use the bounding boxes"
            )
            yield Notice("lossy", message)


def _has_other_boxes(data: Boxed) -> bool:
    """Whether the rows have boxes of their own, which their rotated boxes do not give back."""
    if data.rotated is None or data.side._origin.declared.sized_by_shape is not False:
        return False
    around = to_xywh(hull(data.rotated.reshape(-1, 4, 2)), "xyxy")
    return not np.allclose(data.xywh, around, rtol=0, atol=0.01)


def _of_truth(truth: GroundTruth, data: Boxed, to: str) -> dict[str, object]:
    declared, is_yolo = truth._origin.declared, to == "yolo"
    has_poses = any("keypoints" in shapes.iou_types for shapes in data.shapes)
    table = yolo_numbers(data) if is_yolo else np.zeros(0)
    return {
        "difficult flags": is_yolo and truth.difficult.any(),
        "crowds": is_yolo and truth.crowd.any(),
        # Ultralytics counts an object once, and drops an image with such a box.
        "repeated objects": is_yolo and "repeated-object" in {n.kind for n in truth.warnings},
        "boxes that extend outside their image": ((table < -0.01) | (table > 1.01)).any(),
        "boxes smaller than one pixel": to == "voc-xml"
        and is_inverted(data.voc_corners, "voc").any(),
        "classes that were verified in each image": truth._labels,
        "difficulty levels and ignored regions": declared.levels_of
        or declared.regions
        or declared.unfindable,
        "sigmas": has_poses and declared.sigmas,
    }


def _reorders_ties(found: Detections) -> bool:
    order = np.lexsort((found.score, found.label))
    rank = np.argsort(np.argsort(found.image_ids))[found.image[order]]
    tied = (np.diff(found.score[order]) == 0) & (np.diff(found.label[order]) == 0)
    return bool((tied & (np.diff(rank) < 0)).any())
