"""Whether the boxes fit their layout and their images, and whether any is there twice.

On clean input this costs a few passes over the columns. Anything dearer runs only after a cheap
test has found something.
"""

from dataclasses import replace

import numpy as np
from numpy.typing import NDArray

from ..dataset.boxes import (
    SAMPLE,
    Frame,
    Layout,
    from_layout,
    has_corners,
    is_inverted,
    overruns,
    rounding_of,
    to_corners,
)
from ..formats.context import ReadContext
from ..formats.raw import RawAnnotations
from ..io.codes import factorise
from ..kernels.arrays import Flags, Floats, Floats2D
from .units import without

Sizes = Floats2D | None
_STRETCH = 1 << 14  # rows that stay in the CPU's cache


def validate_boxes(
    raw: RawAnnotations, sizes: Sizes, context: ReadContext, once: bool = False
) -> tuple[RawAnnotations, Frame]:
    """Return the boxes as they are stored. With `once`, an object's exact repeats are dropped."""
    if raw.normalised:
        sizes = np.ones((len(raw.images), 2))
    boxes, frame = from_layout(raw.values, raw.layout, raw.normalised)
    if raw.normalised and raw.layout == "xyxy":
        raw = replace(raw, rounding=rounding_of(raw.values, boxes))
    inverted = is_inverted(boxes, frame)
    if len(raw) and not context.layout and _wrong_layout(raw, inverted, sizes, context):
        return replace(raw, values=boxes).keep(np.zeros(len(raw), bool)), frame
    raw = replace(raw, values=boxes)
    if inverted.any():
        raw = _inside_out(raw, inverted, frame, context)
    if len(raw):
        _note_outside(raw, frame, sizes, context)
        raw = _settle_repeats(raw, once, context)
    if len(raw) and not context.is_detections:
        left, top = raw.values.T[:2] if has_corners(frame) else (0, 0)
        flat = (raw.values[:, 2] == left) | (raw.values[:, 3] == top)
        if not (raw.declared.one_based and frame == "xyxy") and flat.any():  # there it is one pixel
            _note(raw, flat, "empty-box", "Objects have no width or no height", context)
        if raw.area is not None and (zero := (raw.area == 0) & ~flat).any():
            message = "Objects have an area of 0, and so count as small under the coco protocol"
            _note(raw, zero, "zero-area", message, context)
    return raw, frame


def _wrong_layout(raw: RawAnnotations, inverted: Flags, sizes: Sizes, context: ReadContext) -> bool:
    """Refuse a file whose boxes make sense in another layout, and not in the one it implies."""
    step = -(-len(raw) // SAMPLE)
    values, layout = raw.values[::step], raw.layout
    size = np.full((len(values), 2), np.nan) if sizes is None else sizes[raw.image[::step]]
    # Without a size nothing overruns, and only the inside-out boxes speak.
    bad = inverted[::step] if layout == "xyxy" else overruns(values, layout, size)
    # The devkit scores a few inside-out boxes in its own files, so these need more evidence.
    if bad.sum() < (
        max(3, 0.3 * len(values)) if raw.declared.one_based else max(2, 0.1 * len(values))
    ):
        unsized = layout != "xyxy" and len(values) >= 50 and np.isnan(size).all()
        if unsized and not is_inverted(values, "xyxy").any():
            message = f"Every box would also do as corners (see {context.flag('box')})"
            context.findings.warn("box-layout", message, [raw.place(0).file])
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
    fault = "are inside out" if layout == "xyxy" else "do not fit their image"
    flag = context.flag("box")
    cause = f"{bad.mean():.0%} of the boxes {fault} when read as {layout}"
    cause += f", and they fit as {' or '.join(fitting)}" if fitting else ""
    remedy = f"Give {flag} {(fitting or others)[0]} if so, or {flag} {layout} to go on as it is."
    if not fitting:
        remedy = f"Give the order of the fields with {context.flag('columns')}, or {flag}."
    place = raw.place(int(bad.argmax()) * step)
    context.findings.refuse(place.error("box-layout", cause, remedy))
    return True


def _inside_out(
    raw: RawAnnotations, inverted: Flags, frame: Frame, context: ReadContext
) -> RawAnnotations:
    policy = context.options.bad_boxes
    if policy == "repair":
        _note(raw, inverted, "repaired-inside-out", "Inside-out boxes were turned", context)
        boxes = raw.values.copy()
        start, end = boxes[inverted, :2], boxes[inverted, 2:]
        if has_corners(frame):
            boxes[inverted] = np.hstack([np.minimum(start, end), np.maximum(start, end)])
        else:
            boxes[inverted] = np.hstack([start + np.minimum(end, 0), np.abs(end)])
        return replace(raw, values=boxes)
    if context.is_detections and policy is None:
        message = (
            "Inside-out detections are scored as they are, like in the devkit (see --bad-boxes)"
        )
        _note(raw, inverted, "inside-out", message, context)
        return raw
    cause = "the box is inside out: it ends before it begins"
    return without(raw, inverted, "inside-out", cause, "swap its corners", context)


def _note_outside(raw: RawAnnotations, frame: Frame, sizes: Sizes, context: ReadContext) -> None:
    """Detectors often reach outside the image, so of their boxes only a large share is doubted."""
    if sizes is None:
        return
    step = -(-len(raw) // SAMPLE) if context.is_detections else 1
    corners = to_corners(raw.values[::step], frame)
    size = sizes.take(raw.image[::step], axis=0)
    if context.is_detections:
        beyond = (corners[:, 0] > size[:, 0]) | (corners[:, 1] > size[:, 1])
        if beyond.sum() >= max(3, 0.05 * len(beyond)):
            message = (
                f"{beyond.mean():.0%} of the detections lie wholly outside their image: "
                "were they left at the size that the model saw?"
            )
            context.findings.warn(
                "outside-image", message, [raw.place(int(beyond.argmax()) * step)]
            )
    elif (outside := overruns(corners, "xyxy", size, 0.05)).any():
        message = "Objects reach well outside their image: is its size wrong, or is it on its side?"
        _note(raw, outside, "object-outside-image", message, context)


def _settle_repeats(raw: RawAnnotations, once: bool, context: ReadContext) -> RawAnnotations:
    """Equal rows have equal keys, so one sort of the keys rules repeats out."""
    values, score = raw.values, raw.score if context.is_detections else None
    key = np.empty(len(raw))
    for part in (slice(n, n + _STRETCH) for n in range(0, len(raw), _STRETCH)):
        key[part] = (raw.image[part] * 61 + raw.label[part]) * 17.7182818 + values[part, 0]
        key[part] += values[part, 3] * 0.0314159265
        key[part] += values[part, 1] * 0.00141421356 if score is None else score[part]
    ranked = np.sort(key)
    if not len(twice := ranked[1:][ranked[1:] == ranked[:-1]]):
        return raw
    suspect = np.zeros(1 << 16, bool)  # by the lowest bits of a key
    suspect[_low_bits(twice)] = True
    rows = np.flatnonzero(suspect[_low_bits(key)])
    columns = [raw.image, raw.label, *values.T, *([] if score is None else [score])]
    table = np.array([column[rows] for column in columns])
    # Ultralytics knows a polygon by its box alone.
    if raw.shapes is not None and (raw.shapes.are_keypoints or not once):
        table = np.vstack([table, factorise(list(map(raw.shapes.content, rows.tolist())))[1]])
    order = np.lexsort(table)
    repeated = np.sort(rows[order[1:]][(table[:, order[1:]] == table[:, order[:-1]]).all(axis=0)])
    if len(repeated):
        kind, message = ("repeated-object", "Objects are annotated twice, and count twice")
        if once:
            message = "Objects are annotated twice, and count once, as in Ultralytics"
        elif context.is_detections:
            kind, message = "repeated-detection", "Detections are repeated exactly, and each counts"
        examples = (
            f"{raw.place(int(row))}, image {raw.images[raw.image[row]]}"
            for row in repeated.tolist()
        )
        context.findings.warn(kind, message, examples, len(repeated))
    return raw.take(np.delete(np.arange(len(raw)), repeated)) if once else raw


def _low_bits(keys: Floats) -> NDArray[np.uint16]:
    return keys.view(np.int64).astype(np.uint16)


def _note(raw: RawAnnotations, mask: Flags, kind: str, message: str, context: ReadContext) -> None:
    context.findings.warn(kind, message, raw.places(mask), int(mask.sum()))
