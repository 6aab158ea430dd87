"""The sizes of images, and whether both sides have the same units."""

from collections.abc import Sequence

import numpy as np

from ..dataset import GroundTruth
from ..dataset.boxes import MOST_NORMALISED, are_fractions
from ..formats.context import ReadContext
from ..formats.raw import RawAnnotations
from ..io.files import File
from ..io.images import image_size
from ..kernels.arrays import Floats2D
from ..progress import track
from .image_index import Index
from .units import GUESSED_UNITS


def settle_units(raw: RawAnnotations, truth: GroundTruth, context: ReadContext) -> None:
    """Where a format has pixels, only the other side can vouch for numbers in 0..1."""
    if context.units or raw.normalised or not len(raw):
        return
    small, flag = are_fractions(raw.values), context.flag("units")
    raw.normalised = small and truth.frame == "unit"
    if small and not raw.normalised and not (len(truth) and truth.boxes.max() <= MOST_NORMALISED):
        cause = "all box numbers lie in 0..1, where this format and the ground truth have pixels"
        remedy = (
            f"If they are fractions of the image, give {flag} normalised; if not, {flag} pixels."
        )
        context.findings.refuse(raw.place(0).error("units", cause, remedy))
        raw.normalised = True
    elif not small and any(notice.kind == GUESSED_UNITS for notice in truth.warnings):
        cause = "the detections are in pixels, and all ground-truth numbers lie in 0..1"
        remedy = "If those are fractions of the image, give --gt-units normalised."
        context.findings.refuse(raw.place(0).error("units", cause, remedy))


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
