"""Laying a protocol out for the matching kernel, one class at a time, and the `Matches` table."""

from dataclasses import dataclass
from enum import IntEnum

import numpy as np

from ..dataset import Detections, GroundTruth, frozen
from ..kernels import matching as kernel
from ..kernels.arrays import Codes, Codes2D, Codes3D, Flags, Floats, Indices
from ..kernels.matching import NOBODY
from ..kernels.overlaps import Candidates, Objects, Ranked, Sweep
from ..kernels.sorting import number_within_groups, running_maximum
from ..kernels.threads import run_all
from ..protocol import Protocol
from .geometry import Measure
from .ranking import Ranking, descending, group, rank

_ROLE_OF_DIFFICULT = {
    "ignore": kernel.DIFFICULT,
    "fallback": kernel.FALLBACK,
    "crowd": kernel.FALLBACK,
}
_CROWDED = 10  # objects of one class per image


class Outcome(IntEnum):
    FALSE_POSITIVE = kernel.FALSE_POSITIVE
    TRUE_POSITIVE = kernel.TRUE_POSITIVE
    IGNORED = kernel.IGNORED  # on a difficult object or a crowd, or outside the area range
    CAPPED = kernel.CAPPED  # beyond the limit on detections per image


@dataclass(frozen=True, eq=False)
class Matches:
    """What became of every detection at one IoU threshold. Rows are those of the detections."""

    iou: float
    outcome: Codes  # an Outcome
    object: Indices  # the row of the object it went to, else of its class's nearest; -1 if none
    overlap: Floats  # with that object
    counted: Flags  # per object: whether missing it costs recall
    ranking: Ranking

    def ranked(self, label: int) -> Indices:
        """Return the rows of one class's detections, best first."""
        return self.ranking.order[self.ranking.span(label)]

    @property
    def found(self) -> Flags:
        """Per object: whether a true positive claimed it."""
        found = np.zeros(len(self.counted), bool)
        found[self.object[self.outcome == Outcome.TRUE_POSITIVE]] = True
        return found


@dataclass(frozen=True)
class ClassMatches:
    """One class at every area range and threshold, without the detections beyond the cap."""

    detections: Indices  # their rows, in the order that they were matched
    depth: Indices | None  # under a cap: how many better ones share each one's image
    objects: Indices  # their rows
    role: Codes2D
    output: kernel.MatchOutput
    ranked: Codes3D  # the outcomes, in the order that the curve counts them


class Matcher:
    """Matches paired ground truth and detections under one protocol."""

    def __init__(
        self,
        truth: GroundTruth,
        detections: Detections,
        protocol: Protocol,
        ranking: Ranking | None = None,
    ) -> None:
        self.truth, self.detections, self.protocol = truth, detections, protocol
        self.ranking = ranking or rank(detections, protocol)
        self.measure = Measure(truth, detections, protocol)
        self._thresholds = self.measure.thresholds(protocol)
        self._ranges = np.array([ends for _, *ends in protocol.areas] or [[-np.inf, np.inf]])
        if protocol.arithmetic != "coco" and self._ranges[0, 0] == 0:
            self._ranges[0, 0] = -np.inf  # only pycocotools ignores a box for its negative area
        if not self.measure.in_pixels:
            self._ranges[0], self._ranges[1:] = (-np.inf, np.inf), np.nan  # areas are unknown

        ignored = truth.difficult | truth.crowd
        self._objects, self._start = self._arrange(ignored)
        self._corners, self._area = self.measure.objects(
            truth.boxes.take(self._objects, axis=0), truth.frame
        )
        self._by_left, self._furthest = self._sweep()
        ignored, size = ignored[self._objects], self._area
        if truth.area is not None:
            size = np.where(np.isnan(truth.area[self._objects]), size, truth.area[self._objects])
        self._crowd = ignored & (protocol.difficult == "crowd")
        self._role = np.where(self._outside(size), kernel.OUT_OF_RANGE, kernel.COUNTED)
        if protocol.difficult in _ROLE_OF_DIFFICULT:
            self._role[:, ignored] = _ROLE_OF_DIFFICULT[protocol.difficult]

    def _arrange(self, ignored: Flags) -> tuple[Indices, Indices]:
        """Order the objects by class, then image, then their claim on an equal overlap."""
        rows = np.arange(len(self.truth), dtype=np.int32)
        if self.protocol.difficult == "drop":
            rows = rows[~ignored]
        if self.protocol.iou_tie == "last":
            rows = rows[::-1].copy()
        elif self.protocol.iou_tie == "normal-first" and self.protocol.difficult != "count":
            rows, _ = group(rows, ignored.astype(np.int32), 2)
        rows, _ = group(rows, self.truth.image, len(self.truth.image_ids))
        return group(rows, self.truth.label, len(self.truth.class_names))

    def _sweep(self) -> tuple[Indices, Floats]:
        """Order each class's objects in each image by their left edges."""
        image, label = self.truth.image[self._objects], self.truth.label[self._objects]
        run = np.zeros(len(image), np.int32)
        np.cumsum((image[1:] != image[:-1]) | (label[1:] != label[:-1]), out=run[1:])
        by_left = descending(-self._corners[:, 0], np.arange(len(run), dtype=np.int32))
        by_left, _ = group(by_left, run, len(run))
        furthest = self._corners[:, 2].take(by_left)
        running_maximum(furthest, run)
        return by_left, furthest

    def _outside(self, area: Floats) -> Flags:
        """Mark, for each area range, the boxes that are not in it."""
        if not self.protocol.areas:
            return np.zeros((1, len(area)), bool)
        inside: Flags = (area >= self._ranges[:, :1]) & (area <= self._ranges[:, 1:])
        return ~inside

    def match_class(self, label: int) -> ClassMatches:
        rows = self.ranking.visit[self.ranking.span(label)]
        image, depth = self.detections.image.take(rows), None
        images = len(self.truth.image_ids)
        if self.protocol.max_dets:
            depth = np.empty_like(image)
            number_within_groups(image, np.zeros(images, np.int32), depth)
            if not (kept := depth < self.protocol.max_dets[-1]).all():
                rows, image, depth = rows[kept], image[kept], depth[kept]
        boxes = self.detections.boxes.take(rows, axis=0)
        corners, area = self.measure.detections(boxes, self.detections.frame)

        span = slice(self._start[label], self._start[label + 1])
        objects, role = self._objects[span], self._role[:, span].astype(np.int8, order="C")
        _, first = group(objects, self.truth.image, images)
        lanes = len(self._ranges), len(self._thresholds)
        output = kernel.MatchOutput(
            outcome=np.empty((*lanes, len(rows)), np.int8),
            claimant=np.full((*lanes, len(objects)), NOBODY, np.int32),
            object=np.full(len(rows), NOBODY, np.int32),
            overlap=np.zeros(len(rows)),
        )
        # Unmatched, a detection is a false positive (0) unless it is outside the area range.
        output.outcome[:] = (self._outside(area) * np.int8(kernel.IGNORED))[:, None]
        sides = (
            Ranked(image, corners, area),
            Objects(first, self._corners[span], self._area[span], self._crowd[span], role),
            Sweep(self._by_left[span] - span.start, self._furthest[span]),
        )

        def match(order: Indices) -> None:
            room = Candidates(np.empty(len(objects), np.int32), np.empty(len(objects)))
            geometry, free_only = self.measure.geometry, self.protocol.match == "free"
            kernel.match(order, *sides, geometry, self._thresholds, free_only, room, output)

        run_all(match, _shares(image, images, crowded=len(objects) > _CROWDED * images))
        ranked = self._in_rank_order(label, rows, output.outcome)
        return ClassMatches(rows, depth, objects, role, output, ranked)

    def _in_rank_order(self, label: int, rows: Indices, outcome: Codes3D) -> Codes3D:
        if self.ranking.order is self.ranking.visit:
            return outcome
        order = self.ranking.order[self.ranking.span(label)]
        position = np.empty(len(self.detections), np.int32)  # only this class's rows are touched
        position[order] = NOBODY
        position[rows] = np.arange(len(rows))
        taken = position[order]
        return np.asarray(outcome.take(taken[taken != NOBODY], axis=2))

    def table(self) -> Matches:
        """Match every class, and tabulate the first threshold and area range."""
        outcome = np.full(len(self.detections), kernel.CAPPED, np.int8)
        chosen, overlap = np.full(len(outcome), NOBODY, np.int32), np.zeros(len(outcome))

        def fill(label: int) -> None:
            one = self.match_class(label)
            outcome[one.detections] = one.output.outcome[0, 0]
            chosen[one.detections] = np.append(one.objects, NOBODY)[one.output.object]
            overlap[one.detections] = one.output.overlap

        self.ranking.for_each_class(fill)
        counted = np.zeros(len(self.truth), bool)
        counted[self._objects] = self._role[0] == kernel.COUNTED
        for column in (outcome, chosen, overlap, counted):
            frozen(column)
        return Matches(self.protocol.iou[0], outcome, chosen, overlap, counted, self.ranking)


def _shares(image: Indices, images: int, crowded: bool) -> list[Indices]:
    """Split a class's detections into lists that can be matched side by side.

    A crowded class goes image by image, which keeps each image's objects in the CPU's cache.
    """
    order = np.arange(len(image), dtype=np.int32)
    if not crowded:
        return [order]
    order, start = group(order, image, images)
    return np.split(order, start[:: images // 32 + 1][1:])
