"""Which shapes meet, and by how much: found once, for every matching and analysis."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial

import numpy as np

from ..dataset import Detections, GroundTruth, Side
from ..dataset.boxes import Boxes, to_corners
from ..findings import InputError
from ..kernels.arrays import Floats, Indices, Longs
from ..kernels.pairs import Pairs, list_touching
from ..kernels.threads import at_a_time, run_all, shares
from ..protocol import Protocol, rule_in_words
from .ranking import keys_of, sweep_of

_DETECTIONS, _PAIRS = 16384, 32768  # at a time


def _as_rotated(side: Side) -> Side:
    """An upright box is a rotated one too."""
    from ..dataset.rotated import ROUND, RotatedBoxes

    if side.shapes is not None:
        return side
    return replace(side, shapes=RotatedBoxes.of(to_corners(side.boxes, side.frame)[:, ROUND]))


class _Groups:
    """Boxes grouped by a key, to find those of its group that another box meets."""

    def __init__(self, key: Longs, bounds_of: Callable[[Indices], Boxes]) -> None:
        self._rows = np.argsort(key, kind="stable").astype(np.int32)
        starts = np.flatnonzero(np.diff(key := key[self._rows], prepend=-2))
        # One more group, which is empty, serves the boxes that have none.
        self._keys = np.append(key[starts], -1)
        self._first = np.append(starts, [len(key)] * 2).astype(np.int32)
        self._bounds, self.largest = bounds_of(self._rows), np.diff(self._first).max()
        self._sweep = sweep_of(self._bounds, self._first)

    def touching(self, key: Longs, bounds: Boxes) -> tuple[Longs, Indices]:
        group = self._keys[:-1].searchsorted(key).astype(np.int32)
        group[self._keys[group] != key] = len(self._keys) - 1
        ends, index = np.zeros(len(key) + 1, np.int64), np.empty(0, np.int32)
        while True:
            list_touching(group, bounds, self._first, self._bounds, self._sweep, ends, index)
            if ends[-1] <= len(index):
                return np.arange(len(key)).repeat(np.diff(ends)), self._rows[index]
            index = np.empty(ends[-1], np.int32)


def touching(image: Indices, corners: Boxes, of: Indices, others: Boxes) -> tuple[Longs, Indices]:
    """Pair boxes with those of the `others` that they meet in their image."""
    return _Groups(of.astype(np.int64), others.__getitem__).touching(
        image.astype(np.int64), corners
    )


def find_pairs(
    truth: GroundTruth,
    detections: Detections,
    protocol: Protocol,
    rows: Indices | None = None,
    any_class: bool = False,
) -> Pairs:
    """Pair the detections, or some rows of them, with the objects of their image and class."""
    rows = np.arange(len(detections), dtype=np.int32) if rows is None else rows
    if protocol.iou_type in ("obb", "probiou"):
        truth, detections = _as_rotated(truth), _as_rotated(detections)
    for what, side in (("ground truth", truth), ("detections", detections)):
        if len(side) and not (side.shapes and protocol.iou_type in side.shapes.iou_types):
            cause = f"there are no {rule_in_words('iou_type', protocol.iou_type)} in the {what}"
            remedy = f"Load both sides with iou_type={protocol.iou_type!r}."
            raise InputError(cause, remedy=remedy, kind="no-shapes")
    if not (truth.shapes and (shapes := detections.shapes) and len(rows)):
        return Pairs(np.zeros(len(rows) + 1, np.int64), np.zeros(0, np.int32), *np.zeros((2, 0)))

    shapes.require_alike(detections.image, truth, protocol)

    def keys(side: GroundTruth | Detections, at: Indices | slice) -> Longs:
        return side.image[at].astype(np.int64) if any_class else keys_of(side, at)

    objects = _Groups(keys(truth, slice(None)), partial(truth.shapes.bounds, protocol=protocol))

    def find(share: slice) -> tuple[Longs, Indices, Floats, Floats]:
        own = rows[share]
        owner, index = objects.touching(keys(detections, own), shapes.bounds(own, protocol))
        overlap, cover = np.empty((2, len(index)))
        for part in shares(len(index), _PAIRS):
            found = shapes.overlaps(own[owner[part]], truth, index[part], protocol)
            overlap[part], cover[part] = found
        meet = cover > 0
        return np.bincount(owner[meet], minlength=len(own)), index[meet], overlap[meet], cover[meet]

    size = min(_DETECTIONS, at_a_time(objects.largest))
    found = run_all(find, shares(len(rows), size))
    counts, *columns = map(np.concatenate, zip(*found, strict=True))
    return Pairs(np.append(0, counts.cumsum()), *columns)
