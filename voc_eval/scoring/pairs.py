"""Which shapes meet, and by how much: found once, for every matching and analysis."""

from dataclasses import replace

import numpy as np

from ..dataset import Detections, GroundTruth, Side
from ..dataset.boxes import to_corners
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

    objects = np.argsort(keys(truth, slice(None)), kind="stable").astype(np.int32)
    key = keys(truth, objects)
    starts = np.flatnonzero(np.diff(key, prepend=-1))
    # One more group, which is empty, serves the detections that have none.
    table, first = np.append(key[starts], -1), np.append(starts, [len(key)] * 2).astype(np.int32)
    others = truth.shapes.bounds(objects, protocol)
    sweep = sweep_of(others, first)

    def find(share: slice) -> tuple[Longs, Indices, Floats, Floats]:
        own, key = rows[share], keys(detections, rows[share])
        group = table[:-1].searchsorted(key).astype(np.int32)
        group[table[group] != key] = len(starts)
        bounds, ends = shapes.bounds(own, protocol), np.zeros(len(own) + 1, np.int64)
        index = np.empty(0, np.int32)
        while True:
            list_touching(group, bounds, first, others, sweep, ends, index)
            if ends[-1] <= len(index):
                break
            index = np.empty(ends[-1], np.int32)
        owner, index = np.arange(len(own)).repeat(np.diff(ends)), objects[index]
        overlap, cover = np.empty((2, len(index)))
        for part in shares(len(index), _PAIRS):
            found = shapes.overlaps(own[owner[part]], truth, index[part], protocol)
            overlap[part], cover[part] = found
        meet = cover > 0
        return np.bincount(owner[meet], minlength=len(own)), index[meet], overlap[meet], cover[meet]

    size = min(_DETECTIONS, at_a_time(np.diff(first).max()))
    found = run_all(find, shares(len(rows), size))
    counts, *columns = map(np.concatenate, zip(*found, strict=True))
    return Pairs(np.append(0, counts.cumsum()), *columns)
