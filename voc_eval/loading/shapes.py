"""From shapes as written to the column that is scored, in pixels. Bad ones are refused."""

from collections.abc import Callable

import numpy as np

from ..dataset import IGNORE, GroundTruth, Shapes
from ..dataset.boxes import Frame, to_corners, to_pixels
from ..dataset.keypoints import BOX_FILL, Keypoints
from ..dataset.masks import Masks
from ..dataset.raw_shapes import ABSURD, FARTHEST, Given, RawShapes, concatenate
from ..dataset.rotated import ROUND, RotatedBoxes
from ..formats.context import ReadContext
from ..formats.raw import COUNTED_KEYPOINTS, RawAnnotations
from ..formats.shapes import Pose
from ..kernels.arrays import Flags, Floats2D, Longs2D
from ..kernels.shapes.polygons import NOTHING, POINTS, STRING
from ..protocol import rule_in_words


class _Check:
    """The rows of one side, and which of them have not been refused or skipped."""

    def __init__(self, raw: RawAnnotations, context: ReadContext) -> None:
        self.raw, self.context, self.kept = raw, context, np.ones(len(raw), bool)

    def refuse(self, bad: Flags, kind: str, cause: Callable[[int], str]) -> None:
        for row in np.flatnonzero(bad & self.kept).tolist():
            self.kept[row] = self.context.bad_box(self.raw.place(row), kind, cause(row))

    def note(self, marked: Flags, kind: str, message: str) -> None:
        if count := int(marked.sum()):
            self.context.findings.warn(kind, message, self.raw.places(marked), count)

    def require_sizes(self, unknown: Flags) -> None:
        if unknown.any():
            name = self.raw.images[self.raw.image[row := int(unknown.argmax())]]
            cause = f"the shape needs the size of image {name!r}, which no file gives"
            remedy = "Give the pictures with --images DIR, or one size with --image-size WxH."
            raise self.raw.place(row).error("unknown-size", cause, remedy)


def scored_shapes(
    raw: RawAnnotations,
    frame: Frame,
    sizes: Floats2D | None,
    truth: GroundTruth | None,
    context: ReadContext,
) -> tuple[RawAnnotations, Shapes]:
    """`truth` is given for detections. Masks also leave their images' sizes in `raw.sizes`."""
    check = _Check(raw, context)
    raw.sizes = np.full((len(raw.images), 2), np.nan) if sizes is None else sizes.copy()
    if raw.normalised:
        check.require_sizes(np.isnan(raw.sizes[:, 0])[raw.image])
    points = truth.shapes.points.shape[1] if truth and isinstance(truth.shapes, Keypoints) else 0
    written = _from_objects(raw, points) if raw.written is None else raw.written
    if raw.written is not None and raw.normalised and (written.form == POINTS).any():
        cause = "the boxes are normalised, and this format has its shapes in pixels"
        raise raw.place(0).error("units", cause, "Save both in pixels.")
    absent = written.form == NOTHING
    needed = context.iou_type == "keypoints" or (
        context.iou_type == "segm" and not context.is_detections
    )
    if needed and len(raw) and absent.all():
        what = rule_in_words("iou_type", context.iou_type).partition(" by ")[0]
        remedy = "Name the file that has them, or score its boxes with --iou-type bbox."
        raise (
            raw.place(0)
            ._replace(line=None, part="")
            .error("no-shapes", f"there are no {what}", remedy)
        )
    check.refuse(
        written.absurd, "not-finite", lambda _: "the shape holds text, NaN or an absurd number"
    )

    shapes: Shapes
    if context.iou_type == "keypoints":
        shapes = _keypoints(written, points, check)
    else:
        if context.iou_type == "segm" or absent.all():
            message = (
                "Boxes have no shape of their own, and are scored as the rectangles that they are"
            )
            check.note(absent, "box-as-shape", message)
        written = _with_rectangles(written, absent, raw, frame)
        shapes = _masks(written, check) if context.iou_type == "segm" else _rotated(written, check)
    raw.shapes = raw.written = None
    return raw if check.kept.all() else raw.keep(check.kept), shapes


def _from_objects(raw: RawAnnotations, keypoints: int) -> RawShapes:
    assert raw.sizes is not None
    given: list[Given] = [None] * len(raw)
    flagged = raw.has_keypoints and _have_flags(raw, keypoints)
    for row, shape in enumerate(() if raw.shapes is None else raw.shapes):
        scale = raw.sizes[raw.image[row]].tolist() if raw.normalised else [1.0, 1.0]
        if isinstance(shape, Pose):
            given[row] = [shape.triples(flagged, *scale)] if raw.has_keypoints else None
        elif shape and not raw.has_keypoints:
            try:
                given[row] = [_scaled(points, *scale) for points in shape.polygons()]
            except (ValueError, OSError):  # a bitmap that cannot be decoded
                given[row] = [[ABSURD]]
    return RawShapes.of(given)


def _have_flags(raw: RawAnnotations, keypoints: int) -> bool:
    """Decide for all poses whether a keypoint has three numbers. The truth may give their count."""
    shapes = () if raw.shapes is None else raw.shapes
    poses = {row: pose.numbers for row, pose in enumerate(shapes) if isinstance(pose, Pose)}
    count = len(next(iter(poses.values()), ()))
    if keypoints or raw.declared.pose_width:
        return count != 2 * keypoints if keypoints else raw.declared.pose_width == 3
    if count % 6 or {flag for numbers in poses.values() for flag in numbers[2::3]} <= {0, 1, 2}:
        return count % 3 == 0
    cause = f"its {count} numbers could be {count // 2} keypoints, or {count // 3} with flags"
    remedy = "Name a data.yaml with kpt_shape, or put one among the labels."
    raise raw.place(min(poses)).error("bad-keypoints", cause, remedy)


def _scaled(points: list[float], width: float, height: float) -> list[float]:
    scaled = list(points)
    scaled[::2], scaled[1::2] = [x * width for x in points[::2]], [y * height for y in points[1::2]]
    return scaled


def _with_rectangles(
    written: RawShapes, absent: Flags, raw: RawAnnotations, frame: Frame
) -> RawShapes:
    if not absent.any():
        return written
    assert raw.sizes is not None
    boxes = raw.values[absent]
    boxes = to_pixels(boxes, raw.sizes[raw.image[absent]]) if frame == "unit" else boxes
    corners = to_corners(boxes, frame).clip(-FARTHEST, FARTHEST)
    rows = np.arange(len(written))
    rows[absent] = len(written) + np.arange(len(boxes))
    return concatenate([written, RawShapes.of_table(corners[:, ROUND])])[rows]


def _masks(written: RawShapes, check: _Check) -> Masks:
    raw, drawn = check.raw, written.form == POINTS
    assert raw.sizes is not None
    gaps = written.count(np.isnan(written.values))
    thin = drawn & (written.lengths - gaps <= 5 * (gaps + 1))
    for row in np.flatnonzero(thin).tolist():  # one polygon with three corners will do
        ends = np.flatnonzero(np.isnan(written.values[slice(*written.span[row])]))
        thin[row] = np.diff(ends, prepend=-1, append=written.lengths[row]).max() <= 6
    check.refuse(thin, "bad-mask", lambda _: "the polygon has fewer than three points")

    # Where no file gives an image's size, its first mask does.
    telling = np.flatnonzero(np.isnan(raw.sizes[:, 0])[raw.image] & (written.size[:, 0] > 0))[::-1]
    raw.sizes[raw.image[telling]] = written.size[telling, ::-1]
    check.require_sizes(np.isnan(raw.sizes[:, 0])[raw.image] & drawn)
    wanted: Longs2D = np.nan_to_num(raw.sizes).clip(0, 2**32).round().astype(np.int64)[:, ::-1]
    wanted = wanted.take(raw.image, axis=0)
    differ = (written.size[:, 0] != wanted[:, 0]) | (written.size[:, 1] != wanted[:, 1])
    check.refuse(
        differ & (written.size[:, 0] > 0),
        "mask-size",
        lambda row: (
            f"the mask's size is {written.size[row].tolist()}, and its image's height "
            f"and width are {wanted[row].tolist()}"
        ),
    )
    size = np.where(drawn[:, None], wanted * check.kept[:, None], written.size)
    masks = Masks.of(written, size)
    check.refuse(masks.pixels < 0, "bad-mask", lambda row: mask_fault(written, row))
    return masks if check.kept.all() else masks.take(np.flatnonzero(check.kept))


def mask_fault(written: RawShapes, row: int) -> str:
    height, width = written.size[row].tolist()
    if written.form[row] == POINTS:
        return "the polygon is too intricate, or its image too large, for a mask"
    if not height:
        return "the mask's size is not a height and a width"
    what = "are damaged, or do not" if written.form[row] == STRING else "are not whole numbers that"
    return f"the mask's counts {what} add up to its {height} by {width} pixels"


def _keypoints(written: RawShapes, points: int, check: _Check) -> Keypoints:
    raw, context, lengths = check.raw, check.context, written.lengths * (written.form == POINTS)
    whose = "the ground truth has" if points else "most objects have"
    if not points:
        points = int(np.bincount(lengths[lengths % 3 == 0], minlength=4)[3:].argmax()) // 3 + 1
    # A detection's flags are never read, and a model that was trained without them writes none.
    width = 2 if context.is_detections and (lengths == 2 * points).all() else 3
    check.refuse(
        (lengths != width * points) | (written.count(np.isnan(written.values)) > 0),
        "bad-keypoints",
        lambda row: (
            f"keypoints has {lengths[row]} numbers, where {whose} a flat list of "
            f"{3 * points}: x, y and a flag for each of {points}"
        ),
    )
    table = written[np.flatnonzero(check.kept)].table(width * points).reshape(-1, points, width)
    shapes = Keypoints(np.pad(table, [(0, 0), (0, 0), (0, 3 - width)]), raw.declared.skeleton)
    if not context.is_detections:
        marks = np.zeros(len(raw), np.int8) if raw.marks is None else raw.marks.copy()
        marks[check.kept] |= (
            shapes.unlabelled * (marks[check.kept] & COUNTED_KEYPOINTS == 0) * IGNORE
        )
        raw.marks = marks
        unknown = np.ones(len(raw), bool) if raw.area is None else np.isnan(raw.area)
        message = f"Objects have no area, so OKS takes {BOX_FILL} of their box, as Ultralytics does"
        check.note(unknown, "no-area", message)
    return shapes


def _rotated(written: RawShapes, check: _Check) -> RotatedBoxes:
    odd = (written.form != POINTS) | (written.lengths != 8)
    odd |= written.count(np.isnan(written.values)) > 0
    check.refuse(odd, "bad-corners", lambda _: "the shape is not a rotated box of four corners")
    rows = np.flatnonzero(check.kept)
    shapes, crossed = RotatedBoxes.of(written[rows].table(8)), np.zeros(len(written), bool)
    crossed[rows] = shapes.crossed
    message = "Corners do not go round their box, so its sides cross and its overlaps are too low"
    check.note(crossed, "crossed-corners", message)
    return shapes
