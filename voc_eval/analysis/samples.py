"""Scoring a result again with some images repeated and others left out, without matching again.

This has a kernel of its own beside the weighted `count`, for two reasons. That routine walks the
whole list once for each IoU threshold, which is too slow for a thousand resamples. And its weights
repeat each box in place, whereas an image's copies follow each other whole, which gives another AP
where boxes of one image have equal scores. Without such ties, the tests hold the two equal.
"""

from dataclasses import dataclass

import numpy as np

from ..kernels import resampling as kernel
from ..kernels.arrays import Codes2D, Floats, Floats2D, Indices, Longs2D
from ..scoring.ap import ap_without_objects, in_steps, rule_of
from ..scoring.matching import Outcome
from ..scoring.metrics import score_span
from ..scoring.ranking import as_ranked, group
from ..scoring.result import Result


@dataclass(frozen=True)
class _RankedClass:
    image: Indices  # of each detection, best first
    marks: kernel.Marks
    object_image: Indices  # of each object that counts


class SampleScorer:
    """Gives each class's AP in a sample of the images, at all of the protocol's thresholds.

    That is the AP of a data set in which each image is directly followed by its copies.
    """

    def __init__(self, result: Result) -> None:
        self._protocol, truth, detections = result.protocol, result.truth, result.detections
        self._tallies = result._kitti.tallies[0] if result._kitti else None
        tables = [result.matches(iou) for iou in result.protocol.iou]
        counted = np.flatnonzero(tables[0].counted).astype(np.int32)
        objects, start = group(counted, truth.label, len(truth.class_names))
        score = as_ranked(detections.score, result.protocol)
        self._classes = []
        for label in range(len(truth.class_names)):
            rows = tables[0].ranked(label)
            rows = rows[tables[0].outcome[rows] != Outcome.CAPPED]
            if steps := result.protocol.score_steps:  # they stay those of the whole set
                outcome, span = tables[0].outcome[rows], score_span(detections)
                rows = rows[in_steps(score[rows], outcome, span, steps)]
            image, outcomes = detections.image[rows], np.array([t.outcome[rows] for t in tables])
            object_image = truth.image[objects[start[label] : start[label + 1]]]
            marks = _marks(image, score[rows], outcomes)
            self._classes.append(_RankedClass(image, marks, object_image))

    def score(self, copies: Longs2D) -> tuple[Floats2D, Floats2D]:
        """From [sample, image], return AP and the number of objects, both as [sample, class]."""
        ap, objects = np.empty((2, len(self._classes), len(copies)))
        for label, ranked in enumerate(self._classes):
            objects[label] = copies.take(ranked.object_image, axis=1).sum(axis=1)
            if self._tallies:
                from ..scoring.kitti import ap_of

                ap[label] = ap_of(np.array(list(map(self._tallies[label].precisions, copies))))
            else:
                ap[label] = self._class_ap(ranked, copies, objects[label])
        return ap.T, objects.T

    def _class_ap(self, ranked: _RankedClass, copies: Longs2D, objects: Floats) -> Floats:
        protocol, rule = self._protocol, rule_of(self._protocol)
        true, false, envelope = np.empty((3, int(objects.max(initial=0)) + 1))
        ahead = np.empty(len(ranked.image) + 1, np.int64)
        room = kernel.Room(ahead, true, false, envelope, np.empty(len(rule.levels)))
        ap, detections = np.empty((len(copies), len(protocol.iou))), np.empty(len(copies), np.int64)
        kernel.score_samples(
            ranked.image, ranked.marks, copies, objects, rule, room, ap, detections
        )
        empty = ap_without_objects(protocol, detections > 0)
        return np.where(objects > 0, ap.mean(axis=1), empty)


def _marks(image: Indices, score: Floats, outcomes: Codes2D) -> kernel.Marks:
    breaks = np.flatnonzero((image[1:] != image[:-1]) | (score[1:] != score[:-1])) + 1
    edges = np.concatenate([[0], breaks, [len(image)]])
    threshold, position = np.nonzero(outcomes != Outcome.FALSE_POSITIVE)
    run = np.searchsorted(breaks, position, side="right")
    return kernel.Marks(
        first=np.searchsorted(threshold, np.arange(len(outcomes) + 1)),
        position=np.ascontiguousarray(position),
        run_start=edges[run],
        run_length=np.diff(edges)[run],
        hit=outcomes[threshold, position] == Outcome.TRUE_POSITIVE,
    )
