"""Whether shapes agree with the boxes and areas beside them, wherever they came from."""

import numpy as np

from ..dataset import GroundTruth
from ..dataset.boxes import Boxes, to_corners, to_xywh
from ..dataset.keypoints import BOX_FILL, Keypoints
from ..dataset.masks import Masks
from ..dataset.rotated import RotatedBoxes, hull
from ..findings import Phrase
from ..formats.context import ReadContext
from ..formats.raw import RawAnnotations
from ..kernels.arrays import Flags, Floats

_LARGEST = 1e10  # where COCO's area ranges end
# A model may predict a box and its shape apart. Sizes are false if they are off by one of these
# factors in that share of the detections.
_TOO_FAR = ((10, 0.1), (3, 0.5))
_SLACK = 4  # pixels on a side, within which rounding decides
_SAMPLE = 200


def check_shapes(raw: RawAnnotations, truth: GroundTruth | None, context: ReadContext) -> None:
    """`truth` is given for detections."""
    shapes = raw.scored_shapes
    if not len(raw) or not isinstance(shapes, Masks | Keypoints | RotatedBoxes):
        return
    if isinstance(shapes, Masks):
        around = shapes.corners
    else:
        around = hull(shapes.points[..., :2] if isinstance(shapes, Keypoints) else shapes.corners)
    if not np.isfinite(around).all():
        place = raw.place(int(np.isfinite(around).all(axis=1).argmin()))
        raise place.error("not-finite", "the shape contains NaN or infinity", "Remove it.")
    boxes = to_xywh(raw.values, raw.frame)
    if raw.normalised:
        if raw.sizes is None:
            return
        boxes = boxes * np.tile(raw.sizes[raw.image], 2)
    if isinstance(shapes, Masks):
        _check_places(raw, shapes, boxes, context)
    if truth is not None:
        _note_false_sizes(raw, boxes, around, truth, context)
    elif isinstance(shapes, Keypoints) and raw.area is not None:
        _check_scales(raw, raw.area, boxes[:, 2] * boxes[:, 3], ~shapes.unlabelled, context)


def _check_places(raw: RawAnnotations, masks: Masks, boxes: Boxes, context: ReadContext) -> None:
    """Refuse masks that are not where their own boxes are."""
    rows = np.flatnonzero((masks.pixels > 0) & (boxes[:, 2] > _SLACK) & (boxes[:, 3] > _SLACK))
    if not len(rows := rows[:: len(rows) // _SAMPLE + 1]):
        return
    corners = to_corners(boxes[rows], "xywh")
    fit = _iou(masks.corners[rows], corners)
    by_rows = _iou(masks.take(rows).corners_by_rows(), corners)
    if (misplaced := (by_rows > 0.5) & (by_rows > fit + 0.1)).mean() > 0.5:
        cause = "the masks fit their own boxes only if their RLE is read row by row"
        remedy = "Encode them column by column, as pycocotools.mask.encode does."
    elif (misplaced := fit < 0.1).mean() > 0.5 and misplaced.sum() >= 5:
        cause = f"{misplaced.mean():.0%} of the masks do not fit their own bounding boxes"
        remedy = "Save both in the pixel coordinates of the annotated image, or remove the boxes."
    else:
        return
    place = raw.place(int(rows[misplaced.argmax()]))
    context.findings.refuse(place.error("misplaced-masks", cause, remedy))


def _check_scales(
    raw: RawAnnotations, area: Floats, box_area: Floats, labelled: Flags, context: ReadContext
) -> None:
    """OKS divides by an object's area, so a placeholder there decides every match."""
    labelled = labelled if raw.crowd is None else labelled & ~raw.crowd
    false = labelled & ((area <= 0) | (area * 1000 < box_area) | ((area <= 1) & (box_area > 50)))
    odd = labelled & (box_area > 0) & ((area * 50 < box_area) | (area > 4 * box_area))
    if 2 * odd.sum() > labelled.sum():
        false |= odd
    remedy = (
        f"Give each object's area in square pixels, or remove the field to use {BOX_FILL} times "
        "the box's area."
    )
    errors = (
        raw.place(row).error(
            "false-area",
            f"the area is {area[row]:g}, but the box has {box_area[row]:.0f} square pixels. OKS "
            "uses the area to scale distances",
            remedy,
        )
        for row in np.flatnonzero(false).tolist()
    )
    context.findings.refuse_all(errors, int(false.sum()))


def _note_false_sizes(
    raw: RawAnnotations, boxes: Boxes, around: Boxes, truth: GroundTruth, context: ReadContext
) -> None:
    """A false positive outside an area range is ignored there, so a false size raises AP.

    Scoring refuses this finding if the protocol uses these sizes, and otherwise drops it.
    """
    shapes, size = raw.scored_shapes, boxes[:, 2] * boxes[:, 3]
    assert shapes is not None and raw.score is not None
    size = size if raw.area is None else np.where(np.isnan(raw.area), size, raw.area)
    least, most = shapes.area, _area(around, _SLACK)
    if isinstance(shapes, Keypoints):
        least = np.zeros(len(size))
        rows = np.flatnonzero(size * 3 < most)
        points = shapes.points[rows, :, :2]  # a missing one is written as 0, 0 or as -1, -1
        least[rows] = _extent(points, points.max(axis=2) > 0, 0)
        # A weak model's keypoints gather in the middle of a box that may fill the image.
        sides = to_xywh(truth.boxes, truth.frame)[:, 2:]
        sides = sides if truth.image_sizes is None else np.vstack([sides, truth.image_sizes])
        most = np.maximum(most * _box_per_extent(truth), np.nanmax(sides.prod(axis=1), initial=0))
    assert least is not None
    false, drawn = (size < 0) | (size > _LARGEST), _area(around, 0) > 0
    for factor, share in _TOO_FAR:
        off = drawn & ((size > factor * most) | ((size + _SLACK**2) * factor < least))
        if _is_common(off, raw.score, share):
            false |= off
    if count := int(false.sum()):
        message = (
            "The bounding box or area of some detections is far from the size of their shape, so "
            "the area ranges would ignore false positives"
        )
        advice = Phrase("Correct those records, or remove every bbox and area.")
        if shapes.area is not None:
            advice = Phrase("To use the size of their shapes, give {det_area:mask}.")
        context.findings.warn("false-size", message, raw.places(false), count, advice)


def _is_common(marked: Flags, score: Floats, share: float) -> bool:
    """Among all, or among the best so many: junk with low scores must not hide the rest."""
    if (count := marked.sum()) >= max(min(3, len(marked)), share * len(marked)):
        return True
    if count < 20:
        return False
    so_far = marked[np.argsort(-score, kind="stable")].cumsum()
    return bool((so_far >= np.maximum(20, share * np.arange(1, len(marked) + 1))).any())


def _box_per_extent(truth: GroundTruth) -> float:
    """How much larger than its keypoints an object is depends on the skeleton."""
    if not isinstance(truth.shapes, Keypoints):
        return 1.0
    rows = np.flatnonzero(~truth.shapes.unlabelled)
    if not len(rows := rows[:: len(rows) // _SAMPLE + 1]):
        return np.inf
    points, size = truth.shapes.points[rows], to_xywh(truth.boxes[rows], truth.frame)[:, 2:]
    if truth.frame == "unit" and truth.image_sizes is not None:
        size = size * truth.image_sizes[truth.image[rows]]
    ratios = np.sort(size.prod(axis=1) / _extent(points[..., :2], points[..., 2] > 0, _SLACK))
    return max(1.0, float(ratios[len(ratios) // 2]))


def _extent(points: np.ndarray, used: np.ndarray, slack: float) -> Floats:
    """Return the area of the box around the used points of each row."""
    low = points.min(axis=1, where=used[..., None], initial=np.inf)
    high = points.max(axis=1, where=used[..., None], initial=-np.inf)
    return _area(np.hstack([low, high]), slack)


def _area(corners: Boxes, slack: float) -> Floats:
    left, top, right, bottom = corners.T
    return np.asarray(((right - left).clip(0) + slack) * ((bottom - top).clip(0) + slack))


def _iou(ours: Boxes, theirs: Boxes) -> Floats:
    shared = np.hstack([np.maximum(ours, theirs)[:, :2], np.minimum(ours, theirs)[:, 2:]])
    common = _area(shared, 0)
    return common / (_area(ours, 0) + _area(theirs, 0) - common)
