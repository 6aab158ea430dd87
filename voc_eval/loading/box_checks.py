"""The checks of one side's boxes, wherever they came from: numbers, layout, place and repeats.

On clean input this costs a few passes over the columns. Anything slower runs only after a cheap
test has found something.
"""

from dataclasses import replace

import numpy as np
from numpy.typing import NDArray

from ..dataset import Shapes
from ..dataset.boxes import (
    SAMPLE,
    Layout,
    from_layout,
    has_corners,
    is_inverted,
    overruns,
    rounding_of,
    to_corners,
)
from ..findings import Phrase, Words
from ..formats.context import ReadContext, bad_box_remedy
from ..formats.raw import RawAnnotations
from ..io import limits
from ..io.codes import factorise
from ..kernels.arrays import Flags, Floats2D
from ..kernels.sorting import hash_rows
from .units import with_evident_units

Sizes = Floats2D | None


def check_numbers(
    raw: RawAnnotations, context: ReadContext, truth_shapes: Shapes | None = None
) -> RawAnnotations:
    """Apply the options for layout and units, and refuse or skip NaN and infinity."""
    normalised = context.units == "normalised" if context.units else raw.normalised
    raw = replace(raw, layout=context.layout or raw.layout, normalised=normalised)
    if raw.shapes is not None:
        from .shapes import with_boxes

        raw = with_boxes(raw, truth_shapes, context)
    score = raw.score if context.is_detections and raw.score is not None else np.zeros(1)
    low, high = raw.values.min(initial=0), raw.values.max(initial=0)
    if not (low >= -limits.COORDINATE and high <= limits.COORDINATE and np.isfinite(score).all()):
        bad = ~((np.abs(raw.values) <= limits.COORDINATE).all(axis=1) & np.isfinite(score))
        cause = "the box or its score is NaN, infinite or far too large"
        raw = _without(raw, bad, "not-finite", cause, "", context)
        high = raw.values.max(initial=0)
    return with_evident_units(raw, float(high), context) if len(raw) else raw


def check_boxes(given: RawAnnotations, context: ReadContext) -> RawAnnotations:
    """Return the boxes as a data set stores them."""
    sizes = np.ones((len(given.images), 2)) if given.normalised else given.sizes
    raw = replace(given, values=from_layout(given.values, given.layout, given.normalised)[0])
    if raw.normalised and raw.layout == "xyxy":
        raw = replace(raw, rounding=rounding_of(given.values, raw.values))
    if raw.declared.is_as_published and not context.is_detections:
        return raw
    inverted = is_inverted(raw.values, raw.frame)
    if len(raw) and not context.layout and _wrong_layout(given, inverted, sizes, context):
        return raw.keep(np.zeros(len(raw), bool)) if context.findings.errors else raw
    if inverted.any():
        raw = _resolve_inverted(raw, inverted, context)
    if len(raw):
        _note_outside(raw, sizes, context)
        raw = _resolve_repeats(raw, context)
    if len(raw) and not context.is_detections:
        left, top = raw.values.T[:2] if has_corners(raw.frame) else (0, 0)
        flat = (raw.values[:, 2] == left) | (raw.values[:, 3] == top)
        if raw.frame == "voc":  # there, equal corners are one pixel
            flat = ~raw.values.any(axis=1)
        _warn(raw, flat, "empty-box", "Objects have no width or no height", context)
        if raw.area is not None:
            message = "Objects have an area of 0, and so count as small under the coco protocol"
            _warn(raw, (raw.area == 0) & ~flat, "zero-area", message, context)
    return raw


def _without(
    raw: RawAnnotations, bad: Flags, kind: str, cause: str, repair: str, context: ReadContext
) -> RawAnnotations:
    """Refuse the marked boxes, or skip them."""
    places, count = raw.places(bad), int(bad.sum())
    errors = (place.error(kind, cause, bad_box_remedy(repair)) for place in places)
    if context.options.bad_boxes == "skip":
        context.findings.skip(kind, f"bad boxes ({kind})", places, count)
    elif not context.findings.refuse_all(errors, count):
        return raw
    return raw.keep(~bad)


def _wrong_layout(raw: RawAnnotations, inverted: Flags, sizes: Sizes, context: ReadContext) -> bool:
    """Refuse a file whose boxes make sense in another layout, and not in the one it implies."""
    step = -(-len(raw) // SAMPLE)
    values, layout = raw.values[::step], raw.layout
    size = np.full((len(values), 2), np.nan) if sizes is None else sizes[raw.image[::step]]
    # Without a size nothing overruns, and only the inverted boxes are evidence.
    bad = inverted[::step] if layout == "xyxy" else overruns(values, layout, size)
    # The devkit scores a few inverted boxes in its own files, so these need more evidence.
    if bad.sum() < (
        max(3, 0.3 * len(values)) if raw.declared.one_based else max(2, 0.1 * len(values))
    ):
        unsized = layout != "xyxy" and len(values) >= 50 and np.isnan(size).all()
        if unsized and not is_inverted(values, "xyxy").any():
            advice = Phrase("Check {}.", context.option("box"))
            message, file = "Every box would also be valid as corners (xyxy)", raw.place(0).file
            context.findings.warn("box-layout", message, [file] if file else [], advice=advice)
        return False
    others: list[Layout] = ["xywh", "cxcywh"] if layout == "xyxy" else ["xyxy"]
    if layout != "xyxy" and not inverted.any():
        others.append("xywh" if layout == "cxcywh" else "cxcywh")
    allowed = 0.1 if layout == "xyxy" else 0.01
    fitting = [other for other in others if overruns(values, other, size).mean() <= allowed]
    if layout != "xyxy" and "xyxy" not in fitting and bad.sum() < min(10, max(3, len(values) / 2)):
        return False  # a few boxes at the edge prove nothing
    if not fitting and not (layout == "xyxy" and bad.sum() > max(2, len(values) / 3)):
        return False
    fault, option = (
        "are inverted" if layout == "xyxy" else "do not fit their image",
        context.option("box"),
    )
    cause = f"{bad.mean():.0%} of the boxes {fault} when read as {layout}"
    if fitting:
        cause += f", and they fit as {' or '.join(fitting)}"
        remedy = Phrase(
            "If that is their layout, give {0:{1}}. If not, give {0:{2}}.",
            option,
            fitting[0],
            layout,
        )
    else:
        columns = context.option("columns")
        remedy = Phrase("Give the order of the fields with {}, or {}.", columns, option)
    place = raw.place(int(bad.argmax()) * step)
    context.findings.refuse(place.error("box-layout", cause, remedy))
    return True


def _resolve_inverted(raw: RawAnnotations, inverted: Flags, context: ReadContext) -> RawAnnotations:
    policy = context.options.bad_boxes
    if policy == "repair":
        _warn(raw, inverted, "repaired-inside-out", "Inverted boxes were repaired", context)
        boxes = raw.values.copy()
        start, end = boxes[inverted, :2], boxes[inverted, 2:]
        if has_corners(raw.frame):
            boxes[inverted] = np.hstack([np.minimum(start, end), np.maximum(start, end)])
        else:
            boxes[inverted] = np.hstack([start + np.minimum(end, 0), np.abs(end)])
        return replace(raw, values=boxes)
    if context.is_detections and policy is None:
        message = "Inverted detections are scored as they are, like in the devkit"
        advice = Phrase("To change that, give {bad_boxes}.")
        _warn(raw, inverted, "inside-out", message, context, advice)
        return raw
    cause = "the box is inverted: its width or height is negative"
    return _without(raw, inverted, "inside-out", cause, "swap its corners", context)


def _note_outside(raw: RawAnnotations, sizes: Sizes, context: ReadContext) -> None:
    """Detectors often reach outside the image, so of their boxes only a large share is reported."""
    if sizes is None:
        return
    step = -(-len(raw) // SAMPLE) if context.is_detections else 1
    corners = to_corners(raw.values[::step], raw.frame)
    size = sizes.take(raw.image[::step], axis=0)
    if context.is_detections:
        beyond = (corners[:, 0] > size[:, 0]) | (corners[:, 1] > size[:, 1])
        if beyond.sum() >= max(3, 0.05 * len(beyond)):
            message = (
                f"{beyond.mean():.0%} of the detections are completely outside their image. "
                "Were they not scaled back from the model's input size?"
            )
            context.findings.warn(
                "outside-image", message, [raw.place(int(beyond.argmax()) * step)]
            )
    elif (outside := overruns(corners, "xyxy", size, 0.05)).any():
        message = "Objects extend far outside their image. Is its size wrong, or is it rotated?"
        _warn(raw, outside, "object-outside-image", message, context)


def _resolve_repeats(raw: RawAnnotations, context: ReadContext) -> RawAnnotations:
    """Equal rows have equal keys, so one sort of the keys rules repeats out."""
    values, score = raw.values, raw.score if context.is_detections else None
    key, once = np.empty(len(raw), np.int32), raw.declared.repeats_count_once
    given = raw.image, raw.label, values, np.zeros(0) if score is None else score
    image, label, boxes, scores = columns = list(map(np.ascontiguousarray, given))
    hash_rows(image, label, boxes, scores, key)
    ranked = np.sort(key)
    if not len(twice := ranked[1:][ranked[1:] == ranked[:-1]]):
        return raw
    suspect = np.zeros(1 << 16, bool)  # by the lowest bits of a key
    suspect[twice.astype(np.uint16)] = True
    rows = np.flatnonzero(suspect[key.astype(np.uint16)])
    rows = rows[twice.take(twice.searchsorted(key[rows]), mode="clip") == key[rows]]
    table = np.vstack([column[rows].T for column in columns if len(column)])
    # Ultralytics knows a polygon by its box alone.
    if raw.shapes is not None and (raw.shapes.are_keypoints or not once):
        table = np.vstack([table, factorise(list(map(raw.shapes.content, rows.tolist())))[1]])
    elif raw.scored_shapes is not None:
        table = np.vstack([table, factorise(raw.scored_shapes.take(rows).records())[1]])
    order = np.lexsort(table)
    repeated = np.sort(rows[order[1:]][(table[:, order[1:]] == table[:, order[:-1]]).all(axis=0)])
    if context.is_detections:
        repeated = repeated[values[repeated].any(axis=1)]  # zeros pad outputs of a fixed size
    if len(repeated):
        kind, message = ("repeated-object", "Objects are annotated twice, and count twice")
        if once:
            message = "Objects are annotated twice, and count once, as in Ultralytics"
        elif context.is_detections:
            kind, message = "repeated-detection", "Detections are exact duplicates, and all count"
        examples = (_with_image(raw, row) for row in repeated.tolist())
        if context.is_detections and _is_doubled(raw, repeated):
            cause = "images have all their detections twice, as if a second run was appended"
            remedy = "Delete the old files, and detect again."
            context.findings.refuse(raw.place(int(repeated[0])).error(kind, cause, remedy))
        else:
            context.findings.warn(kind, message, examples, len(repeated))
    return raw.take(np.delete(np.arange(len(raw)), repeated)) if once else raw


def _is_doubled(raw: RawAnnotations, repeated: NDArray[np.intp]) -> bool:
    """A model may repeat a box. It does not repeat everything that it finds in an image."""
    own = np.bincount(raw.image[raw.values.any(axis=1)], minlength=len(raw.images))
    firsts = own - np.bincount(raw.image[repeated], minlength=len(own))
    times = own / np.maximum(firsts, 1)  # an untrained model may give one box a hundred times
    doubled = (times % 1 == 0) & (times >= 2) & ((times < 10) | (firsts > 3))
    rows = repeated[doubled[raw.image[repeated]]][:100]
    varied = len({*map(tuple, raw.values[rows].tolist())}) > 3 and (firsts[doubled] > 1).any()
    return bool(varied and 10 * doubled.sum() >= np.count_nonzero(own))


def _with_image(raw: RawAnnotations, row: int) -> str:
    place = raw.place(row)
    return f"{place}, image {raw.images[raw.image[row]]}" if place.file else str(place)


def _warn(
    raw: RawAnnotations,
    mask: Flags,
    kind: str,
    message: str,
    context: ReadContext,
    advice: Words = "",
) -> None:
    if count := np.count_nonzero(mask):
        context.findings.warn(kind, message, raw.places(mask), int(count), advice)
