"""Which shapes meet, and by how much: found once, for every matching and analysis."""

from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import partial
from itertools import chain

import numpy as np

from ..dataset import Detections, GroundTruth, Side
from ..dataset.boxes import Boxes, to_corners
from ..findings import InputError, Place
from ..io import limits
from ..kernels.arrays import Floats, Indices, Longs
from ..kernels.pairs import Pairs, list_touching
from ..kernels.threads import at_a_time, run_all, shares, shares_by_cost, until_interrupted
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

    def touching(self, key: Longs, bounds: Boxes) -> Iterator[tuple[Longs, Indices]]:
        """Yield the pairs in parts, as all at once may fill the memory."""
        group = self._keys[:-1].searchsorted(key).astype(np.int32)
        group[self._keys[group] != key] = len(self._keys) - 1
        objects = self._first, self._bounds, self._sweep
        ends, index = np.zeros(len(key) + 1, np.int64), np.empty(_PAIRS, np.int32)
        list_touching(group, bounds, *objects, ends, index)
        counts, total = np.diff(ends), ends[-1]
        index = index[:total]
        for part in shares_by_cost(counts, _PAIRS):
            if total > _PAIRS:  # they did not all fit, and were only counted
                index = np.empty(counts[part].sum(), np.int32)
                list_touching(group[part], bounds[part], *objects, ends, index)
            yield np.arange(part.start, part.stop).repeat(counts[part]), self._rows[index]


def touching(image: Indices, corners: Boxes, of: Indices, others: Boxes) -> tuple[Longs, Indices]:
    """Pair boxes with those of the `others` that they meet in their image."""
    groups = _Groups(of.astype(np.int64), others.__getitem__)
    rows, met = zip(*groups.touching(image.astype(np.int64), corners), strict=True)
    return np.concatenate(rows), np.concatenate(met)


class _Budget:
    """Counts the work of overlapping, before it is done: pairs grow as the square of the input."""

    def __init__(self, detections: Detections, costs: Longs, object_costs: Longs) -> None:
        self._detections, self._spent, origin = detections, list[int](), detections._origin
        self._most = limits.FREE_PAIRS + limits.PAIRS_PER_OBJECT * int(object_costs.sum())
        self._most += limits.PAIRS_PER_DETECTION * int(costs.sum())
        # A training run must go on, and the drop-ins refuse nothing that the originals take.
        trusted = origin.declared.is_batches or not origin.loaded
        self._applies = not (trusted or "too-much-work" in origin.accepted)

    def spend(self, costs: Longs) -> None:
        self._spent.append(int(costs.sum()))  # threads share the list
        if self._applies and sum(self._spent) > self._most:
            found = self._detections
            counts = np.bincount(found.image)
            cause = (
                "too many detections overlap too many objects: comparing them would exceed "
                f"the limit of {self._most:,} pairs for this ground truth. Image "
                f"{found.image_ids[int(counts.argmax())]!r} has {counts.max():,} detections"
            )
            remedy = "Keep only the best detections of each image."
            raise Place(found._origin.name).error("too-much-work", cause, remedy)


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
    costs, object_costs = shapes.costs, truth.shapes.costs
    budget = _Budget(detections, costs, object_costs)
    counts = np.zeros(len(rows) + 1, np.int64)

    def find(share: slice) -> list[tuple[Indices, Floats, Floats]]:
        own, found = rows[share], []
        for owner, index in objects.touching(keys(detections, own), shapes.bounds(own, protocol)):
            budget.spend(cost := np.maximum(costs[own[owner]], object_costs[index]))
            overlap, cover = np.empty((2, len(index)))
            for part in until_interrupted(shares_by_cost(cost, _PAIRS)):
                overlaps = shapes.overlaps(own[owner[part]], truth, index[part], protocol)
                overlap[part], cover[part] = overlaps
            meet = cover > 0
            counts[1:][share] += np.bincount(owner[meet], minlength=len(own))
            found.append((index[meet], overlap[meet], cover[meet]))
        return found

    size = min(_DETECTIONS, at_a_time(objects.largest))
    columns = zip(*chain(*run_all(find, shares(len(rows), size))), strict=True)
    return Pairs(counts.cumsum(), *map(np.concatenate, columns))
