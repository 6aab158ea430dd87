"""Feeding the matching kernel a block of classes at a time, and the `Matches` table."""

from collections.abc import Callable
from dataclasses import dataclass
from enum import IntEnum
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from ..dataset import ID_ZERO, IGNORE, OUTSIDE_LEVEL, Detections, GroundTruth, ReadOnly
from ..kernels import matching as kernel
from ..kernels.arrays import Codes, Codes2D, Codes3D, Flags, Floats, Indices
from ..kernels.matching import NO_MATCH
from ..kernels.overlaps import Candidates, Objects, Ranked, Sweep
from ..kernels.pairs import Lookup, Pairs
from ..kernels.sorting import find_within_runs, number_within_groups
from ..kernels.threads import paced, run_all
from ..protocol import Protocol
from ..protocol.rules import ARITHMETICS
from .geometry import Measure
from .ranking import (
    Ranking,
    group,
    incomplete_keys,
    keys_of,
    part,
    ranking_of,
    scored_objects,
    sweep_of,
)

_ROLE_OF_DIFFICULT = {
    "ignore": kernel.DIFFICULT,
    "fallback": kernel.FALLBACK,
    "crowd": kernel.FALLBACK,
    "missed-crowd": kernel.FALLBACK,
}
_CROWDED = 10  # objects of one class in one image


class Outcome(IntEnum):
    FALSE_POSITIVE = kernel.FALSE_POSITIVE
    TRUE_POSITIVE = kernel.TRUE_POSITIVE
    IGNORED = kernel.IGNORED  # on a difficult object or a crowd, or outside the area range
    CAPPED = kernel.CAPPED  # left out before matching, as by the limit on detections per image


@dataclass(frozen=True, eq=False, repr=False)
class Matches(ReadOnly):
    """What became of every detection at one IoU threshold. Rows are those of the detections."""

    iou: float
    outcome: Codes  # an Outcome
    object: Indices  # the row of the object it went to, else of its class's nearest; -1 if none
    overlap: Floats  # with that object
    counted: Flags  # per object: whether missing it costs recall
    ranking: Ranking

    def __repr__(self) -> str:
        return f"<Matches: {len(self.outcome)} detections at IoU {self.iou:g}>"

    def ranked(self, label: int) -> Indices:
        """Return the rows of one class's detections, best first."""
        return self.ranking.order[self.ranking.span(label)]

    @property
    def found(self) -> Flags:
        """Per object: whether a true positive claimed it."""
        found = np.zeros(len(self.counted), bool)
        found[self.object[self.outcome == Outcome.TRUE_POSITIVE]] = True
        return found


class BlockMatches(NamedTuple):
    """Some classes at every area range and threshold, without the detections beyond the cap."""

    detections: Indices  # their rows, in the order that they were matched
    start: Indices  # where each class starts among them
    depth: Indices | None  # under a cap: how many better ones share each one's image and class
    objects: Indices  # their rows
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
        pairs: Pairs | None = None,
    ) -> None:
        self.truth, self.detections, self.protocol = truth, detections, protocol
        if protocol.iou_type != "bbox":
            from .pairs import find_pairs

            pairs = pairs or find_pairs(truth, detections, protocol)
        self.ranking, self.pairs = ranking or ranking_of(truth, detections, protocol), pairs
        self.measure = Measure(truth, detections, protocol)
        self._incomplete = None  # per detection: its class was only partly annotated in its image
        if len(keys := incomplete_keys(truth, protocol)):
            self._incomplete = np.isin(keys_of(detections, slice(None)), keys)
        self._thresholds = self.measure.thresholds(protocol)
        self._ranges = np.array([ends for _, *ends in protocol.areas] or [[-np.inf, np.inf]])
        if not ARITHMETICS[protocol.arithmetic].by_sizes and self._ranges[0, 0] == 0:
            self._ranges[0, 0] = -np.inf
        if not self.measure.in_pixels:
            self._ranges[0], self._ranges[1:] = (-np.inf, np.inf), np.nan  # areas are unknown

        ignored = truth.crowd if protocol.difficult == "group" else truth.difficult | truth.crowd
        self._objects, self._start = self._arrange(ignored)
        self._corners, self._area = self.measure.objects(self._objects)
        self._group_objects()
        ignored = ignored[self._objects]
        self._crowd = ignored & (protocol.difficult in ("crowd", "group", "missed-crowd"))
        self._role = self._roles(ignored)
        self._counts = (self._role <= kernel.COUNTED) | (self._role == kernel.GROUP)
        if protocol.difficult == "missed-crowd":
            outside = self._outside(self.measure.sizes(truth, self._objects, self._area))
            self._counts |= ignored & (self._role[0] == kernel.FALLBACK) & ~outside
        self.counted = sum_runs(self._counts, self._start).astype(float)  # [area range, class]

    def _roles(self, ignored: Flags) -> Codes2D:
        truth, protocol, rows = self.truth, self.protocol, self._objects
        outside = self._outside(self.measure.sizes(truth, rows, self._area))
        poses = protocol.iou_type == "keypoints" and protocol.arithmetic != "ultralytics"
        if protocol.difficult == "marked" or poses:
            outside |= truth._marked(IGNORE)[rows]
        role = outside * np.int8(kernel.OUT_OF_RANGE)  # or else COUNTED, 0
        if protocol.levels:
            role = np.where(outside_levels(truth, protocol)[:, rows], kernel.DIFFICULT, role)
            role, outside = role.astype(np.int8), outside.repeat(len(role), axis=0)
        if protocol.id_zero == "unmatched":
            role[~outside & truth._marked(ID_ZERO)[rows]] = kernel.UNCREDITED
        if protocol.difficult == "group":
            role[:, ignored] = np.where(outside[:, ignored], kernel.FALLBACK, kernel.GROUP)
        elif protocol.difficult in _ROLE_OF_DIFFICULT:
            role[:, ignored] = _ROLE_OF_DIFFICULT[protocol.difficult]
        return role

    def _arrange(self, ignored: Flags) -> tuple[Indices, Indices]:
        """Order the objects by class, then image, then their claim on an equal overlap."""
        rows = scored_objects(self.truth, self.measure, self.protocol)
        if self.protocol.difficult == "drop":
            rows = rows[~ignored[rows]]
        if self.protocol.iou_tie == "last":
            rows = rows[::-1].copy()
        elif self.protocol.iou_tie == "normal-first" and self.protocol.difficult != "count":
            rows, _ = group(rows, ignored.astype(np.int32), 2)
        rows, _ = group(rows, self.truth.image, len(self.truth.image_ids))
        return group(rows, self.truth.label, len(self.truth.class_names))

    def _group_objects(self) -> None:
        """A group is the objects of one class in one image."""
        image, label = self.truth.image[self._objects], self.truth.label[self._objects]
        begins = np.ones(len(image), bool)
        begins[1:] = (image[1:] != image[:-1]) | (label[1:] != label[:-1])
        first = np.flatnonzero(begins)
        self._first = np.append(first, len(image)).astype(np.int32)
        self._group_image, self._largest_group = image[first], np.diff(self._first).max(initial=0)
        self._group_start = np.searchsorted(first, self._start).astype(np.int32)
        if self.pairs:
            self._position = np.full(len(self.truth), NO_MATCH, np.int32)
            self._position[self._objects] = np.arange(len(image))
        else:
            self._sweep = sweep_of(self._corners, self._first)

    def _outside(self, area: Floats) -> Flags:
        """Mark, for each area range, the boxes that are not in it."""
        if not self.protocol.areas:
            return np.zeros((1, len(area)), bool)
        inside: Flags = (area >= self._ranges[:, :1]) & (area <= self._ranges[:, 1:])
        return ~inside

    def match_block(self, classes: slice) -> BlockMatches:
        span, start = part(self.ranking.start, classes)
        rows, images = self.ranking.visit[span], len(self.truth.image_ids)
        image, depth = self.detections.image.take(rows), None
        if self.protocol.max_dets:
            depth = np.empty_like(image)
            number_within_groups(image, start, np.zeros(images, np.int32), depth)
            if not (kept := depth < self.protocol.max_dets[-1]).all():
                at = np.flatnonzero(kept)
                rows, image, depth = rows[at], image[at], depth[at]
                start = at.searchsorted(start).astype(np.int32)
        corners, area = self.measure.detections(rows)

        own, _ = part(self._start, classes)
        objects, crowd = self._objects[own], self._crowd[own]
        groups, group_start = part(self._group_start, classes)
        table, group_of = self._group_image[groups], np.empty_like(image)
        find_within_runs(
            image, start, table, group_start, np.full(images, len(table), np.int32), group_of
        )
        lanes = len(self._role), len(self._thresholds)
        output = kernel.MatchOutput(
            outcome=np.empty((*lanes, len(rows)), np.int8),
            taken=np.zeros((*lanes, len(objects)), np.int8),
            object=np.full(len(rows), NO_MATCH, np.int32),
            overlap=np.zeros(len(rows)),
        )
        # Unmatched, a detection is a false positive (0) unless it has an excuse.
        excused = self._outside(self.measure.sizes(self.detections, rows, area))
        if self._incomplete is not None:
            excused |= self._incomplete.take(rows)
        output.outcome[:] = (excused * np.int8(kernel.IGNORED))[:, None]
        has_groups = self.protocol.difficult == "group"
        rules = kernel.Rules(
            self._thresholds,
            free_only=self.protocol.match == "free",
            role=np.ascontiguousarray(self._role[:, own]),
            positive=self.detections.score[rows if has_groups else rows[:0]] > 0,
        )
        sides: tuple[Any, ...]
        if self.pairs:
            sides = Lookup(self.pairs, rows, self._position, own.start), crowd
        else:
            # One more group, which is empty, serves the detections whose image lacks their class.
            first = np.append(self._first[groups] - own.start, [len(objects)] * 2).astype(np.int32)
            sides = (
                Ranked(group_of, corners, area),
                Objects(first, self._corners[own], self._area[own], crowd),
                Sweep(self._sweep.object[own] - own.start, self._sweep.furthest[own]),
                self.measure.geometry,
            )
        run: Callable[..., None] = kernel.match_pairs if self.pairs else kernel.match_boxes

        def match(order: Indices) -> None:
            room = np.empty(len(objects), np.int32), np.empty(len(objects))
            candidates = Candidates(*room, self._thresholds[0], output.object, output.overlap)
            for share in paced(len(order), self._largest_group):
                run(order[share], *sides, rules, candidates, output)

        run_all(match, _shares(group_of, len(table), len(objects)))
        ranked = self._in_rank_order(span, rows, output.outcome)
        return BlockMatches(rows, start, depth, objects, output, ranked)

    def _in_rank_order(self, span: slice, rows: Indices, outcome: Codes3D) -> Codes3D:
        if self.ranking.order is self.ranking.visit:
            return outcome
        order = self.ranking.order[span]
        position = np.empty(len(self.detections), np.int32)  # only this block's rows are touched
        position[order] = NO_MATCH
        position[rows] = np.arange(len(rows))
        taken = position[order]
        return np.asarray(outcome.take(taken[taken != NO_MATCH], axis=2))

    def table(self) -> Matches:
        """Match every class, and tabulate the first threshold and area range."""
        outcome = np.full(len(self.detections), kernel.CAPPED, np.int8)
        chosen, overlap = np.full(len(outcome), NO_MATCH, np.int32), np.zeros(len(outcome))

        def fill(classes: slice) -> None:
            one = self.match_block(classes)
            outcome[one.detections] = one.output.outcome[0, 0]
            chosen[one.detections] = np.append(one.objects, NO_MATCH)[one.output.object]
            overlap[one.detections] = one.output.overlap

        self.ranking.for_each_block(fill)
        counted = np.zeros(len(self.truth), bool)
        counted[self._objects] = self._counts[0]
        return Matches(self.protocol.iou[0], outcome, chosen, overlap, counted, self.ranking)


def outside_levels(truth: GroundTruth, protocol: Protocol) -> NDArray[np.bool_]:
    """Mark, for each level, the objects that their labels keep out of it."""
    return np.array([truth._marked(OUTSIDE_LEVEL[level]) for level in protocol.levels])


def sum_runs(flags: NDArray[np.bool_], start: Indices) -> NDArray[np.int64]:
    """Count the flags in each run of the last axis."""
    sums, filled = np.zeros((*flags.shape[:-1], len(start) - 1), np.int64), np.diff(start) > 0
    sums[..., filled] = np.add.reduceat(flags, start[:-1][filled], axis=-1, dtype=np.int32)
    return sums


def _shares(group_of: Indices, groups: int, objects: int) -> list[Indices]:
    """Split the detections that have objects to match into lists that can go side by side.

    Crowds go group by group, which keeps each one's objects in the CPU's cache.
    """
    order = np.flatnonzero(group_of < groups).astype(np.int32)
    if objects <= _CROWDED * groups:
        return [order]
    order, start = group(order, group_of, groups)
    return np.split(order, start[:: groups // 32 + 1][1:])
