"""Whether the numbers are finite, which units they have, and the sizes of the images."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from ..dataset import GroundTruth, Shapes
from ..dataset.boxes import MOST_NORMALISED, SAMPLE, are_fractions, looks_normalised
from ..formats.context import ReadContext, bad_box_remedy
from ..formats.raw import RawAnnotations
from ..io import limits
from ..io.files import File
from ..io.images import image_size
from ..kernels.arrays import Flags, Floats2D
from ..progress import track
from .image_index import Index

GUESSED_UNITS = "normalised-boxes"
_FAR = 3.0  # no normalised box begins there


def validate_numbers(
    raw: RawAnnotations, context: ReadContext, truth: Shapes | None = None
) -> RawAnnotations:
    """Apply the flags for layout and units, and refuse or skip NaN and infinity."""
    normalised = context.units == "normalised" if context.units else raw.normalised
    raw = replace(raw, layout=context.layout or raw.layout, normalised=normalised)
    if raw.shapes is not None:
        from .shapes import with_boxes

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
        return replace(raw, normalised=True)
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


def settle_units(raw: RawAnnotations, truth: GroundTruth, context: ReadContext) -> RawAnnotations:
    """Where a format has pixels, only the other side can vouch for numbers in 0..1."""
    if context.units or raw.normalised or not len(raw):
        return raw
    small, flag = are_fractions(raw.values), context.flag("units")
    if small and truth.frame == "unit":
        return replace(raw, normalised=True)
    if small and not (len(truth) and truth.boxes.max() <= MOST_NORMALISED):
        cause = "all box numbers lie in 0..1, where this format and the ground truth have pixels"
        remedy = (
            f"If they are fractions of the image, give {flag} normalised; if not, {flag} pixels."
        )
        context.findings.refuse(raw.place(0).error("units", cause, remedy))
        return replace(raw, normalised=True)
    if not small and any(notice.kind == GUESSED_UNITS for notice in truth.warnings):
        cause = "the detections are in pixels, and all ground-truth numbers lie in 0..1"
        remedy = "If those are fractions of the image, give --gt-units normalised."
        context.findings.refuse(raw.place(0).error("units", cause, remedy))
    return raw


def image_sizes(
    raw: RawAnnotations,
    file_names: Sequence[str] | None,
    other_side: Floats2D | None,
    pictures: Sequence[File],
    context: ReadContext,
) -> Floats2D | None:
    """Return each image's size: as annotated, else by the flag, else from its picture."""
    sizes = np.full((len(raw.images), 2), np.nan)
    for known in (other_side, raw.sizes):
        if known is not None:
            usable = np.asarray(((known > 0) & np.isfinite(known)).all(axis=1))
            if (differ := usable & (np.abs(sizes - known) > 1).any(axis=1)).any():
                message = "The two sides give an image different sizes: was it resized?"
                examples = (raw.images[n] for n in np.flatnonzero(differ).tolist())
                context.findings.warn("size-mismatch", message, examples, int(differ.sum()))
            sizes = np.where(usable[:, None] & np.isnan(sizes), known, sizes)
    unknown = np.isnan(sizes[:, 0])
    if size := context.options.size():
        sizes[unknown] = size
        context.used.update(["image_size"] * bool(unknown.any()))
    elif pictures and (raw.normalised or context.is_detections or context.iou_type == "segm"):
        names = [
            name or image for name, image in zip(file_names or raw.images, raw.images, strict=True)
        ]
        _measure(sizes, names, np.flatnonzero(unknown).tolist(), pictures, context)
    return None if np.isnan(sizes).all() else sizes


def assume_idle_sizes(
    sizes: Floats2D, truth: GroundTruth, detections: RawAnnotations, context: ReadContext
) -> None:
    """An image with only normalised boxes needs a size to be scored, but any will do."""
    idle = np.zeros(len(sizes), bool)
    idle[detections.image if detections.normalised else truth.image] = True
    idle[truth.image if detections.normalised else detections.image] = False
    if images := np.flatnonzero(idle & np.isnan(sizes[:, 0])).tolist():
        sizes[images] = np.nanmedian(sizes, axis=0)
        message = (
            "Images without a known size got the usual one. Only one side has boxes there, so it "
            "can change nothing but the figures by object size"
        )
        names = (truth.image_ids[image] for image in images)
        context.findings.warn("assumed-size", message, names, len(images))


def _measure(
    sizes: Floats2D,
    names: Sequence[str],
    wanted: Sequence[int],
    pictures: Sequence[File],
    context: ReadContext,
) -> None:
    """Fill in the sizes of the wanted images, for those that have a picture."""
    found = Index([file.path for file in pictures]).find_all([names[n] for n in wanted])
    pairs = [(n, pictures[at]) for n, at in zip(wanted, found.positions, strict=True) if at >= 0]
    for image, file in track(pairs, "Measuring images", len(pairs)):
        with context.findings.attempt():
            sizes[image] = image_size(file)
