"""Whether the numbers are finite, and in the units that their format has."""

import numpy as np

from ..dataset import Shapes
from ..dataset.boxes import SAMPLE, are_fractions, looks_normalised
from ..formats.context import ReadContext, bad_box_remedy
from ..formats.raw import RawAnnotations
from ..io import limits
from ..kernels.arrays import Flags

GUESSED_UNITS = "normalised-boxes"
_FAR = 3.0  # no normalised box begins there


def validate_numbers(
    raw: RawAnnotations, context: ReadContext, truth: Shapes | None = None
) -> RawAnnotations:
    """Apply the flags for layout and units, and refuse or skip NaN and infinity."""
    raw.layout = context.layout or raw.layout
    raw.normalised = context.units == "normalised" if context.units else raw.normalised
    raw.has_keypoints |= context.iou_type == "keypoints"
    if raw.shapes is not None or raw.written is not None:
        from .shape_boxes import with_boxes

        raw = with_boxes(raw, truth, context)
    return _finite(raw, context)


def _finite(raw: RawAnnotations, context: ReadContext) -> RawAnnotations:
    if not len(raw):
        return raw
    score = raw.score if context.is_detections and raw.score is not None else np.zeros(1)
    low, high = raw.values.min(), raw.values.max()
    if not (low >= -limits.COORDINATE and high <= limits.COORDINATE and np.isfinite(score).all()):
        bad = ~((np.abs(raw.values) <= limits.COORDINATE).all(axis=1) & np.isfinite(score))
        cause = "the box or its score holds NaN, infinity or an absurd number"
        return _finite(without(raw, bad, "not-finite", cause, "", context), context)
    if raw.normalised and not context.units:
        _refuse_pixels(raw, float(high), context)
    elif not context.units and not context.is_detections and are_fractions(raw.values):
        message = "All ground-truth numbers lie in 0..1, and are read as fractions of the image"
        context.findings.warn(GUESSED_UNITS, f"{message} (if they are not: --gt-units pixels)")
        raw.normalised = True
    return raw


def _refuse_pixels(raw: RawAnnotations, high: float, context: ReadContext) -> None:
    if not looks_normalised(raw.values[:SAMPLE]):
        cause = "this format has normalised boxes, but the numbers look like pixels"
        remedy = f"Give {context.flag('units')} pixels."
        context.findings.refuse(raw.place(0).error("units", cause, remedy))
    elif high > _FAR and (far := raw.values[:, : 2 if context.is_detections else 4] > _FAR).any():
        place = raw.place(int(far.argmax()) // far.shape[1])  # a detector's sizes run wild
        cause = "this box is in pixels, and most others are normalised"
        context.findings.refuse(place.error("units", cause, "Use one unit throughout."))


def without(
    raw: RawAnnotations, bad: Flags, kind: str, cause: str, repair: str, context: ReadContext
) -> RawAnnotations:
    """Refuse the marked boxes, or skip them."""
    places, count = raw.places(bad), int(bad.sum())
    if context.options.bad_boxes == "skip":
        context.findings.skip(kind, f"bad boxes ({kind})", places, count)
    else:
        errors = (place.error(kind, cause, bad_box_remedy(repair)) for place in places)
        context.findings.refuse_all(errors, count)
    return raw.keep(~bad)
