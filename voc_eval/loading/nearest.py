"""Which object a detection lies on, whatever its class: evidence of what went wrong."""

import numpy as np
from numpy.typing import NDArray

from ..dataset import Detections, GroundTruth
from ..dataset.boxes import Boxes, to_corners
from ..kernels.arrays import Floats

_MOST_PAIRS = 500_000


def confident_rows(detections: Detections, count: int) -> NDArray[np.intp]:
    if len(detections) <= count:
        return np.arange(len(detections))
    score, step = detections.score, len(detections) // (50 * count + 1) + 1
    # At least that many reach the same place in a sample, which spares a look at the others.
    rows = np.flatnonzero(score >= np.sort(score[::step])[-count - 1])
    return rows[np.argpartition(-score[rows], count)[:count]]


class Objects:
    """The objects of some images, sorted so that the one under a box is found quickly."""

    def __init__(self, truth: GroundTruth, images: NDArray[np.int32]) -> None:
        rows = np.flatnonzero(np.isin(truth.image, images))
        corners = to_corners(truth.boxes[rows], truth.frame)
        centres = _by_image(truth.image[rows], (corners[:, 0] + corners[:, 2]) / 2)
        order = np.argsort(centres, kind="stable")
        self._rows, self._corners, self._centres = rows[order], corners[order], centres[order]
        self._middles = (self._corners[:, 1] + self._corners[:, 3]) / 2

    def under(self, image: NDArray[np.int32], corners: Boxes) -> tuple[NDArray[np.intp], Floats]:
        """Return the object that each box overlaps most and their IoU; below 0.5, -1 and 0."""
        # At that overlap the object's centre lies within the box, so few in a crowd need a look.
        starts = self._centres.searchsorted(_by_image(image, corners[:, 0]), "left")
        stops = self._centres.searchsorted(_by_image(image, corners[:, 2]), "right")
        counts = (stops - starts).clip(0, _MOST_PAIRS // max(len(image), 1))
        box = np.repeat(np.arange(len(image)), counts)
        objects = starts[box] + np.arange(len(box)) - (counts.cumsum() - counts)[box]
        middle = self._middles[objects]
        level = (corners[:, 1][box] <= middle) & (middle <= corners[:, 3][box])
        box, objects = box[level], objects[level]
        ours, theirs = corners[box], self._corners[objects]
        sides = np.minimum(ours[:, 2:], theirs[:, 2:]) - np.maximum(ours[:, :2], theirs[:, :2])
        shared = sides.clip(0).prod(axis=1)
        union = sum((b[:, 2:] - b[:, :2]).prod(axis=1) for b in (ours, theirs)) - shared
        overlaps = shared / np.maximum(union, 1e-300)
        close = np.flatnonzero(overlaps >= 0.5)
        close = close[np.argsort(overlaps[close])]  # the last, and so the best, stays
        found, best = np.full(len(image), -1), np.zeros(len(image))
        found[box[close]], best[box[close]] = self._rows[objects[close]], overlaps[close]
        return found, best


def class_pairs(truth: GroundTruth, detections: Detections, count: int) -> list[tuple[int, int]]:
    """Return the classes of the most confident detections, and of the objects that they lie on."""
    rows = confident_rows(detections, count)
    image, corners = detections.image[rows], to_corners(detections.boxes[rows], detections.frame)
    objects = Objects(truth, image).under(image, corners)[0]
    ours, theirs = detections.label[rows][objects >= 0], truth.label[objects[objects >= 0]]
    return list(zip(ours.tolist(), theirs.tolist(), strict=True))


def _by_image(image: NDArray[np.int32], x: NDArray[np.float64]) -> NDArray[np.complex128]:
    """Return keys that sort by image and then by x, as complex numbers do by their parts."""
    return np.column_stack([image, x]).astype(np.float64).view(np.complex128)[:, 0]
