"""Whether the boxes are in pixels or normalised, and the sizes of the images."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from ..dataset import GroundTruth
from ..dataset.boxes import MOST_NORMALISED, SAMPLE, are_fractions, looks_normalised, to_xywh
from ..findings import Phrase
from ..formats.context import ReadContext
from ..formats.raw import RawAnnotations
from ..io.files import File
from ..io.images import image_size
from ..kernels.arrays import Flags, Floats2D
from ..progress import track
from .image_index import Index

_FAR = 3.0  # no normalised box begins there


def with_evident_units(raw: RawAnnotations, highest: float, context: ReadContext) -> RawAnnotations:
    """Hold one side's numbers, of which that is the highest, against the units of its format."""
    if context.units:
        return raw
    if not raw.normalised:
        if context.is_detections or not are_fractions(raw.values):
            return raw
        message = (
            "All ground-truth coordinates are between 0 and 1, so they are read as fractions of "
            "the image size"
        )
        advice = Phrase("If they are pixels, give {gt_units:pixels}.")
        context.findings.warn("normalised-boxes", message, advice=advice)
        return replace(raw, normalised=True)
    if not looks_normalised(raw.values[:SAMPLE]):
        cause = "this format has normalised boxes, but the numbers look like pixels"
        remedy = Phrase("Give {:pixels}.", context.option("units"))
        context.findings.refuse(raw.place(0).error("units", cause, remedy))
    elif (
        highest > _FAR and (far := raw.values[:, : 2 if context.is_detections else 4] > _FAR).any()
    ):
        place = raw.place(int(far.argmax()) // far.shape[1])  # a detector's sizes run wild
        cause = "this box is in pixels, but most others are normalised"
        context.findings.refuse(place.error("units", cause, "Use the same unit for all boxes."))
    return raw


def resolve_units(
    raw: RawAnnotations, truth: GroundTruth, context: ReadContext
) -> tuple[GroundTruth, RawAnnotations]:
    """Where a format has pixels, only the other side can vouch for numbers in 0..1."""
    if raw.normalised and raw.declared.is_data_set and truth.image_sizes is None:
        return _as_fractions(truth, context) or truth, raw
    if context.units or raw.normalised:
        return truth, raw
    sample = raw.values[:: len(raw) // SAMPLE + 1]
    sample = sample[sample.max(axis=1) > 0]  # rows of 0 or -1 pad outputs of a fixed size
    # An untrained model's raw outputs scatter around 0, whichever unit it is to learn.
    wild = raw.declared.is_batches and len(sample) and (sample < 0).any(axis=1).mean() > 0.5
    small = looks_normalised(sample)
    if wild and looks_normalised(sample / _FAR):
        return truth, replace(raw, normalised=truth.frame == "unit")
    if truth.frame == "unit" and (small or (len(raw) and not len(sample))):
        return truth, replace(raw, normalised=True)
    if small and (sample % 1).any():
        if truth.boxes.max() > MOST_NORMALISED if len(truth) else not raw.declared.is_batches:
            cause = (
                f"the coordinates are between 0 and 1, but this format and {context.truth_is} use "
                "pixels"
            )
            remedy = Phrase(
                "If they are fractions of the image size, give {det_units:normalised}. Otherwise "
                "give {det_units:pixels}."
            )
            error = raw.place(0).error("units", cause, remedy)
            return truth, replace(raw, normalised=context.findings.refuse(error))
        if fractions := _as_fractions(truth, context):
            return fractions, replace(raw, normalised=True)
    elif len(sample) and not small and "normalised-boxes" in {n.kind for n in truth.warnings}:
        cause = "the detections are in pixels, but all ground-truth coordinates are between 0 and 1"
        remedy = Phrase("If those are fractions of the image size, give {gt_units:normalised}.")
        context.findings.refuse(raw.place(0).error("units", cause, remedy))
    return truth, raw


def _as_fractions(truth: GroundTruth, context: ReadContext) -> GroundTruth | None:
    """Objects of nothing but zeros and ones fill their images, if the detections are normalised."""
    if truth.frame == "unit" or context.options.gt_units or not np.isin(truth.boxes, (0, 1)).all():
        return None
    return replace(truth, boxes=to_xywh(truth.boxes, truth.frame), frame="unit")


def with_image_sizes(
    raw: RawAnnotations, truth: GroundTruth | None, files: Sequence[File], context: ReadContext
) -> RawAnnotations:
    """Take each image's size as annotated, else from the option, else from the image's file."""
    sizes = np.full((len(raw.images), 2), np.nan)
    for known in (None if truth is None else truth.image_sizes, raw.sizes):
        if known is not None:
            usable = np.asarray(((known > 0) & np.isfinite(known)).all(axis=1))
            if (differ := usable & (np.abs(sizes - known) > 1).any(axis=1)).any():
                _refuse_other_size(raw, sizes, differ, context)
            sizes = np.where(usable[:, None] & np.isnan(sizes), known, sizes)
    unknown = np.isnan(sizes[:, 0])
    if (size := context.options.size()) and unknown.any():
        sizes[unknown] = size
        context.used.add("image_size")
    elif files:
        file_names = (raw if truth is None else truth).file_names or raw.images
        names = [name or image for name, image in zip(file_names, raw.images, strict=True)]
        _measure(sizes, names, np.flatnonzero(unknown).tolist(), files, context)
    return replace(raw, sizes=None if np.isnan(sizes).all() else sizes)


def _refuse_other_size(
    raw: RawAnnotations, annotated: Floats2D, differ: Flags, context: ReadContext
) -> None:
    """Normalised boxes fit an image of any size."""
    matters = not (raw.normalised or raw.declared.is_as_published)
    if raw.sizes is not None and matters and (rows := differ[raw.image]).any():
        image = raw.image[row := int(rows.argmax())]
        ours, theirs = ("{:g}x{:g}".format(*sizes[image]) for sizes in (raw.sizes, annotated))
        cause = f"the image {raw.images[image]!r} is {ours} here, but {theirs} in the ground truth"
        remedy = "Scale the detections back to the size of the annotated images."
        context.findings.refuse(raw.place(row).error("size-mismatch", cause, remedy))


def with_assumed_sizes(
    raw: RawAnnotations, truth: GroundTruth, context: ReadContext
) -> RawAnnotations:
    """An image with only normalised boxes needs a size to be scored, but any will do."""
    if raw.sizes is None or raw.normalised == (truth.frame == "unit"):
        return raw
    idle, sizes = np.zeros(len(raw.sizes), bool), raw.sizes.copy()
    idle[raw.image if raw.normalised else truth.image] = True
    idle[truth.image if raw.normalised else raw.image] = False
    if images := np.flatnonzero(idle & np.isnan(sizes[:, 0])).tolist():
        sizes[images] = np.nanmedian(sizes, axis=0)
        message = (
            "The median size was assumed for images of unknown size. They have only objects or "
            "only detections, so this affects only the metrics by object size"
        )
        names = (truth.image_ids[image] for image in images)
        context.findings.warn("assumed-size", message, names, len(images))
    return replace(raw, sizes=sizes)


def _measure(
    sizes: Floats2D,
    names: Sequence[str],
    wanted: Sequence[int],
    files: Sequence[File],
    context: ReadContext,
) -> None:
    """Fill in the sizes of the wanted images, for those that have a file."""
    found = Index([file.path for file in files]).find_all([names[n] for n in wanted])
    pairs = [(n, files[at]) for n, at in zip(wanted, found.positions, strict=True) if at >= 0]
    for image, file in track(pairs, "Measuring images", len(pairs)):
        with context.findings.attempt():
            sizes[image] = image_size(file)
