"""From shapes as written to their bounding boxes, and to the shapes that are scored."""

from collections.abc import Callable
from dataclasses import replace

import numpy as np

from ..dataset import GIVE_SIZES, IGNORE, Rows, Shapes
from ..dataset.boxes import to_corners, to_layout, to_pixels
from ..dataset.keypoints import BOX_FILL, Keypoints
from ..dataset.masks import Masks, most_edges
from ..dataset.raw_shapes import FARTHEST, RawShapes, concatenate
from ..dataset.rotated import ROUND, RotatedBoxes
from ..findings import Phrase, Place, Words
from ..formats.context import ReadContext
from ..formats.raw import COUNTED_KEYPOINTS, RawAnnotations
from ..io import limits
from ..kernels.arrays import Codes, Flags, Floats, Floats2D, Longs, Longs2D
from ..kernels.shapes.polygons import NOTHING, POINTS, STRING


class _Check:
    """The rows of one side, and which of them have not been refused or skipped."""

    def __init__(self, raw: RawAnnotations, context: ReadContext) -> None:
        self.raw, self.context, self.kept = raw, context, np.ones(len(raw), bool)

    def refuse(self, bad: Flags, kind: str, cause: Callable[[int], str]) -> None:
        for row in np.flatnonzero(bad & self.kept).tolist():
            self.kept[row] = self.context.bad_box(self.raw.place(row), kind, cause(row))

    def warn(self, marked: Flags, kind: str, message: str, advice: Words = "") -> None:
        if count := int(marked.sum()):
            self.context.findings.warn(kind, message, self.raw.places(marked), count, advice)

    def require_sizes(self, sizes: Floats2D, needed: Flags | bool = True) -> None:
        if (unknown := np.isnan(sizes[:, 0])[self.raw.image] & needed).any():
            name = self.raw.images[self.raw.image[row := int(unknown.argmax())]]
            cause = f"the shape needs the size of image {name!r}, which no file gives"
            remedy = Phrase("{} Or score bounding boxes, with {iou_type:bbox}.", GIVE_SIZES)
            raise self.raw.place(row).error("unknown-size", cause, remedy)

    def sound_rows(self, raw: RawAnnotations) -> RawAnnotations:
        return raw if self.kept.all() else raw.keep(self.kept)


def with_boxes(
    raw: RawAnnotations, truth_shapes: Shapes | None, context: ReadContext
) -> RawAnnotations:
    """Give a bounding box to each row that has only a shape. Drop shapes that are not scored."""
    shapes, check, values, area = raw.shapes, _Check(raw, context), raw.values, raw.area
    assert shapes is not None
    boxless = raw.boxless & (shapes.form != NOTHING)
    if raw.declared.sized_by_shape is None:
        raw = raw.declaring(sized_by_shape=bool(boxless.any()))
    if boxless.any():
        corners, pixels = _measure(shapes, truth_shapes, check)
        values = np.where(boxless[:, None], to_layout(corners, raw.layout), values)
        if context.is_detections and raw.declared.sized_by_shape:
            area = pixels
    if context.iou_type == "bbox":
        _note_scored_as_boxes(shapes, boxless, check)
    if context.iou_type == "bbox" or shapes.are_keypoints != (context.iou_type == "keypoints"):
        shapes = None
    return check.sound_rows(replace(raw, values=values, area=area, shapes=shapes))


def _measure(
    shapes: RawShapes, truth_shapes: Shapes | None, check: _Check
) -> tuple[Floats2D, Floats | None]:
    """Return the corners of each shape's bounding box, and the areas of run-length masks."""
    width = 2
    if shapes.are_keypoints:
        usual = 3 if (shapes.lengths % 3 == 0).any() else 2
        width = _pose_width(shapes, _keypoint_count(truth_shapes), check.raw) or usual
    corners = shapes.bounds(width)
    if not len(rows := np.flatnonzero((shapes.form != POINTS) & (shapes.form != NOTHING))):
        return corners, None
    masks, pixels = Masks.of(shapes[rows], shapes.size[rows]), np.full(len(shapes), np.nan)
    corners[rows], pixels[rows] = masks.corners, masks.area
    check.refuse(pixels < 0, "bad-mask", lambda row: _mask_fault(shapes, row))
    return corners, pixels


def _note_scored_as_boxes(shapes: RawShapes, boxless: Flags, check: _Check) -> None:
    # Ultralytics' own mAP is that of the boxes around its labels.
    meant = check.context.options.iou_type or check.raw.declared.benchmark == "ultralytics"
    if shapes.are_keypoints:
        advice = Phrase("To score them by OKS, give {iou_type:keypoints}.")
        message = "Keypoints are scored by their boxes"
        check.warn((shapes.form != NOTHING) & (not meant), "keypoints", message, advice)
        return
    for row in np.flatnonzero(boxless & shapes.rotated).tolist():
        repair = "use the axis-aligned box around it"
        check.kept[row] = check.context.rotated_box(check.raw.place(row), repair)
    advice = Phrase("To score their masks, give {iou_type:segm}.")
    message = "Polygons and other shapes are scored by the boxes around them"
    check.warn(boxless & ~shapes.rotated & (not meant), "polygon", message, advice)


def with_scored_shapes(
    raw: RawAnnotations, truth_shapes: Shapes | None, context: ReadContext
) -> RawAnnotations:
    """`truth_shapes` is given for detections. Masks may supply image sizes that were not known."""
    check, iou_type = _Check(raw, context), context.iou_type
    sizes = np.full((len(raw.images), 2), np.nan) if raw.sizes is None else raw.sizes.copy()
    given = RawShapes.none(len(raw)) if raw.shapes is None else raw.shapes
    if raw.normalised:
        check.require_sizes(sizes)
        if raw.declared.shapes_in_pixels and (given.form == POINTS).any():
            cause = "the boxes are normalised, and this format has its shapes in pixels"
            raise raw.place(0).error("units", cause, "Save both in pixels.")
    absent = given.form == NOTHING
    needed = iou_type == "keypoints" or (iou_type == "segm" and not context.is_detections)
    if needed and len(raw) and absent.all():
        cause = f"there are no {'masks' if iou_type == 'segm' else 'keypoints'}"
        remedy = Phrase("Name the file that has them, or score its boxes with {iou_type:bbox}.")
        raise Place(raw.place(0).file).error("no-shapes", cause, remedy)
    check.refuse(
        given.absurd,
        "not-finite",
        lambda _: "the shape has text, NaN or a number that is far too large",
    )

    shapes: Shapes
    if iou_type == "keypoints":
        shapes = _keypoints(given, _keypoint_count(truth_shapes), sizes, check)
        raw = raw if context.is_detections else replace(raw, marks=_pose_marks(shapes, check))
    else:
        if iou_type == "segm" or absent.all():
            message = "Boxes have no shape of their own, and are scored as rectangles"
            check.warn(absent, "box-as-shape", message)
        given = given.scaled(sizes[raw.image]) if raw.normalised else given
        given = _with_rectangles(given, absent, raw, sizes)
        shapes = _masks(given, sizes, check) if iou_type == "segm" else _rotated(given, check)
    raw = check.sound_rows(replace(raw, shapes=None))
    area = shapes.area if context.is_detections and raw.declared.sized_by_shape else raw.area
    known = None if np.isnan(sizes).all() else sizes
    return replace(raw, scored_shapes=shapes, sizes=known, area=area)


def _with_rectangles(
    shapes: RawShapes, absent: Flags, raw: RawAnnotations, sizes: Floats2D
) -> RawShapes:
    if not absent.any():
        return shapes
    boxes = raw.values[absent]
    boxes = to_pixels(boxes, sizes[raw.image[absent]]) if raw.normalised else boxes
    corners = to_corners(boxes, raw.frame).clip(-FARTHEST, FARTHEST)
    return concatenate([shapes, RawShapes.of_table(corners[:, ROUND])])[
        np.where(absent, len(shapes) + absent.cumsum() - 1, np.arange(len(shapes)))
    ]


def _masks(shapes: RawShapes, sizes: Floats2D, check: _Check) -> Masks:
    """Where no file gives an image's size, that of its first mask is entered in `sizes`."""
    image, drawn, gaps = check.raw.image, shapes.form == POINTS, shapes.gaps
    thin = drawn & (shapes.lengths - gaps <= 5 * (gaps + 1))
    for row in np.flatnonzero(thin).tolist():  # one polygon with three corners is enough
        ends = np.flatnonzero(np.isnan(shapes.values[slice(*shapes.span[row])]))
        thin[row] = np.diff(ends, prepend=-1, append=shapes.lengths[row]).max() <= 6
    check.refuse(thin, "bad-mask", lambda _: "the polygon has fewer than three points")

    has_size = shapes.size[:, 0] > 0
    rows = np.flatnonzero(np.isnan(sizes[:, 0])[image] & has_size)[::-1]
    sizes[image[rows]] = shapes.size[rows, ::-1]
    check.require_sizes(sizes, drawn)
    wanted: Longs2D = np.nan_to_num(sizes).clip(0, 2**32).round().astype(np.int64)[:, ::-1]
    wanted = wanted.take(image, axis=0)
    check.refuse(
        has_size & ((shapes.size[:, 0] != wanted[:, 0]) | (shapes.size[:, 1] != wanted[:, 1])),
        "mask-size",
        lambda row: (
            f"the mask's size is {shapes.size[row].tolist()}, and its image's height "
            f"and width are {wanted[row].tolist()}"
        ),
    )
    size = np.where(drawn[:, None], wanted * check.kept[:, None], shapes.size)
    if check.context.is_detections and len(rows := np.flatnonzero(drawn & check.kept)):
        _limit_filling(most_edges(shapes[rows], size[rows]), rows, check)
    masks = Masks.of(shapes, size * check.kept[:, None])
    check.refuse(masks.pixels < 0, "bad-mask", lambda row: _mask_fault(shapes, row))
    return masks if check.kept.all() else masks.take(np.flatnonzero(check.kept))


def _limit_filling(edges: Longs, rows: Rows, check: _Check) -> None:
    """A few numbers can draw a polygon that takes long to fill, and a file can hold many."""
    most = limits.FREE_EDGES + limits.EDGES_PER_IMAGE * len(check.raw.images)
    if (total := int(edges.sum())) > most:
        cause = (
            f"the polygons are too complex, and this is the worst one: their sides cross "
            f"{total:,} columns of pixels, and the limit for these images is {most:,}"
        )
        remedy = "Save the masks as run lengths, or keep only the best detections of each image."
        place = check.raw.place(int(rows[edges.argmax()]))
        if check.context.findings.refuse(place.error("too-much-work", cause, remedy)):
            check.kept[rows] = False


def _mask_fault(shapes: RawShapes, row: int) -> str:
    height, width = shapes.size[row].tolist()
    if shapes.form[row] == POINTS:
        return "the polygon is too complex, or its image is too large, to make a mask"
    if not height:
        return "the mask's size is not a height and a width"
    what = "are damaged, or do not" if shapes.form[row] == STRING else "are not whole numbers that"
    return f"the mask's counts {what} add up to its {height} by {width} pixels"


def _keypoint_count(shapes: Shapes | None) -> int:
    return shapes.points.shape[1] if isinstance(shapes, Keypoints) else 0


def _pose_width(shapes: RawShapes, count: int, raw: RawAnnotations) -> int:
    """Return 3 if each keypoint has a flag, 2 if none has, and 0 if nothing says so.

    `count` is the ground truth's. A model that was trained without flags writes none.
    """
    if not count:
        return raw.declared.pose_width
    return 2 if (shapes.lengths == 2 * count).sum() > (shapes.lengths == 3 * count).sum() else 3


def _evident_pose_width(shapes: RawShapes, raw: RawAnnotations) -> int:
    """Tell it from the length of the first pose, or from the values that would be the flags."""
    if not len(rows := np.flatnonzero(lengths := shapes.lengths)):
        return 3
    if (length := int(lengths[rows[0]])) % 6:
        return 3 if length % 2 or not length % 3 else 2
    if np.isin(shapes[np.flatnonzero(lengths == length)].table(length)[:, 2::3], (0, 1, 2)).all():
        return 3
    cause = f"its {length} numbers could be {length // 2} keypoints, or {length // 3} with flags"
    remedy = "Name a data.yaml with kpt_shape, or put one among the labels."
    raise raw.place(int(rows[0])).error("bad-keypoints", cause, remedy)


def _keypoints(shapes: RawShapes, count: int, sizes: Floats2D, check: _Check) -> Keypoints:
    raw, lengths = check.raw, shapes.lengths * (shapes.form == POINTS)
    width = _pose_width(shapes, count, raw) or _evident_pose_width(shapes, raw)
    whose = "the ground truth has" if count else "most objects have"
    if not count:
        count = (
            int(np.bincount(lengths[lengths % width == 0] // width, minlength=2)[1:].argmax()) + 1
        )
    fields = "x, y and a flag" if width == 3 else "x and y"
    check.refuse(
        (lengths != width * count) | (shapes.gaps > 0),
        "bad-keypoints",
        lambda row: (
            f"keypoints has {lengths[row]} numbers, where {whose} a flat list of "
            f"{width * count}: {fields} for each of {count}"
        ),
    )
    rows = np.flatnonzero(check.kept)
    points = np.empty((len(rows), count, 3))
    points[..., :width] = shapes[rows].table(width * count).reshape(-1, count, width)
    if width == 2:  # Ultralytics writes a missing keypoint as a negative number
        points[..., 2] = (points[..., 0] >= 0) & (points[..., 1] >= 0)
    if raw.normalised:
        points[..., :2] *= sizes[raw.image[rows], None]
    if not check.context.is_detections and raw.declared.benchmark != "ultralytics":
        unknown = np.ones(len(raw), bool) if raw.area is None else np.isnan(raw.area)
        message = (
            f"Objects have no area, so OKS uses {BOX_FILL} of the box area, as Ultralytics does"
        )
        check.warn(unknown, "no-area", message)
    return Keypoints(points, raw.declared.skeleton)


def _pose_marks(shapes: Keypoints, check: _Check) -> Codes:
    """Ignore the objects without a labelled keypoint, unless a field has counted those."""
    given, kept = check.raw.marks, check.kept
    marks = np.zeros(len(kept), np.int8) if given is None else given.copy()
    marks[kept] |= shapes.unlabelled * (marks[kept] & COUNTED_KEYPOINTS == 0) * IGNORE
    return marks


def _rotated(shapes: RawShapes, check: _Check) -> RotatedBoxes:
    odd = (shapes.form != POINTS) | (shapes.lengths != 8) | (shapes.gaps > 0)
    check.refuse(odd, "bad-corners", lambda _: "the shape is not a rotated box of four corners")
    rows = np.flatnonzero(check.kept)
    crossed = np.zeros(len(shapes), bool)
    boxes, crossed[rows] = RotatedBoxes.untangled(shapes[rows].table(8))
    message = "The sides of rotated boxes crossed, so their corners were put in order"
    check.warn(crossed, "crossed-corners", message)
    return boxes
