"""Putting ground truth and detections on the same images and classes, and in the same units."""

from collections.abc import Sequence
from dataclasses import replace
from itertools import repeat

import numpy as np
from numpy.typing import NDArray

from ..findings import InputError
from . import GIVE_SIZES, Detections, GroundTruth, frozen
from .boxes import to_pixels


def pair(truth: GroundTruth, detections: Detections) -> tuple[GroundTruth, Detections]:
    """Return both over the same image and class tables, in pixels wherever sizes allow.

    Classes that only the detections have come last. Pairing a pair changes nothing.
    """
    truth = truth._checked()
    detections = on_tables(detections._checked(), truth)
    if detections.class_names != truth.class_names:
        truth = replace(truth, class_names=detections.class_names, category_ids=None)
    if "unit" in (truth.frame, detections.frame):
        return _in_pixels(truth, detections)
    return truth, detections


def on_tables(detections: Detections, truth: GroundTruth) -> Detections:
    """Put detections on the truth's images, and on its classes followed by their own."""
    if detections.image_ids != truth.image_ids:
        detections = _on_images(detections, truth.image_ids)
    names = tuple(dict.fromkeys([*truth.class_names, *detections.class_names]))
    if names == detections.class_names:
        return detections
    label = positions_in(names, detections.class_names)[detections.label]
    return replace(detections, class_names=names, label=frozen(label))


def positions_in(table: Sequence[str], names: Sequence[str]) -> NDArray[np.int32]:
    """Return the position of each name, or -1."""
    index = {name: position for position, name in enumerate(table)}
    return np.fromiter(map(index.get, names, repeat(-1)), np.int32, len(names))


def _on_images(detections: Detections, image_ids: Sequence[str]) -> Detections:
    positions = positions_in(image_ids, detections.image_ids)
    image = positions[detections.image]
    if (image < 0).any():
        name = detections.image_ids[detections.image[image.argmin()]]
        raise InputError(
            f"a detection is on image {name!r}, which the ground truth does not list",
            remedy="Use the same image ids on both sides.",
            kind="unknown-image",
        )
    sizes = None
    if detections.image_sizes is not None:
        sizes = np.full((len(image_ids), 2), np.nan)
        sizes[positions[positions >= 0]] = detections.image_sizes[positions >= 0]
    return replace(detections, image_ids=image_ids, image=frozen(image), image_sizes=sizes)


def _in_pixels(truth: GroundTruth, detections: Detections) -> tuple[GroundTruth, Detections]:
    sizes = np.full((len(truth.image_ids), 2), np.nan)
    for side in (detections, truth):
        if side.image_sizes is not None:
            sizes = np.where(side.image_sizes > 0, side.image_sizes, sizes)
    unsized = np.isnan(sizes).any(axis=1)
    images = np.concatenate([side.image for side in (truth, detections) if side.frame == "unit"])
    if unsized[images].any():
        if all(side.frame == "unit" or not len(side) for side in (truth, detections)):
            # Overlap does not depend on the image's size.
            return replace(truth, frame="unit"), replace(detections, frame="unit")
        name = truth.image_ids[images[unsized[images].argmax()]]
        raise InputError(
            f"one side has normalised boxes and the other pixels, and image {name!r} has no size",
            remedy=GIVE_SIZES,
            kind="unknown-size",
        )
    if truth.frame == "unit":
        boxes = frozen(to_pixels(truth.boxes, sizes.take(truth.image, axis=0)))
        truth = replace(truth, boxes=boxes, frame="xywh", image_sizes=sizes)
    if detections.frame == "unit":
        boxes = frozen(to_pixels(detections.boxes, sizes.take(detections.image, axis=0)))
        detections = replace(detections, boxes=boxes, frame="xywh", image_sizes=sizes)
    return truth, detections


def known_sizes(truth: GroundTruth, other: GroundTruth | Detections) -> NDArray[np.float64]:
    """Return each image's size from the ground truth, or else from the other side, or NaN."""
    sizes = np.full((len(truth.image_ids), 2), np.nan)
    for known in (other.image_sizes, truth.image_sizes):
        sizes = sizes if known is None else np.where(np.isnan(known), sizes, known)
    return sizes
