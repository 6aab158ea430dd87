"""The arrays of pycocotools' `accumulate`, with its -1 for what is undefined."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from ..kernels.arrays import Codes2D, Floats, Floats3D, Indices
from ..kernels.matching import TRUE_POSITIVE
from .ap import score_classes
from .matching import Matcher


class CocoArrays(NamedTuple):
    precision: NDArray[np.float64]  # [threshold, recall level, class, area range, cap]
    scores: NDArray[np.float64]  # likewise: the score at which each level is reached, or 0
    recall: NDArray[np.float64]  # [threshold, class, area range, cap]


def coco_arrays(
    matcher: Matcher, thresholds: Sequence[float], levels: Floats, caps: Sequence[int]
) -> CocoArrays:
    """The matcher has these thresholds in order, and the largest cap. `levels` must ascend."""
    protocol, (areas, classes) = matcher.protocol, matcher.counted.shape
    shape = classes, areas, len(caps), len(protocol.iou)
    precision, scores = np.full((2, *shape, len(levels)), -1.0)
    recall = np.full(shape, -1.0)

    def fill(block: slice) -> None:
        matches = matcher.match_block(block)
        assert matches.depth is not None
        for m, cap in enumerate(caps):
            kept = np.flatnonzero(matches.depth < cap)
            start = kept.searchsorted(matches.start).astype(np.int32)
            score = matcher.detections.score[matches.detections[kept]]
            for a, objects in enumerate(matcher.counted[:, block]):
                outcomes, found = matches.ranked[a].take(kept, axis=1), np.flatnonzero(objects)
                curves = score_classes(outcomes, start, objects, protocol, levels=levels)
                at = block.start + found, a, m
                precision[at], recall[at] = (
                    curves.precision,
                    (curves.true[:, found] / objects[found]).T,
                )
                scores[at] = _scores_at(levels, outcomes, start, objects, score)

    matcher.ranking.for_each_block(fill)
    order = np.searchsorted(protocol.iou, thresholds)
    precision, scores = (table.transpose(3, 4, 0, 1, 2)[order] for table in (precision, scores))
    arrays = precision, scores, recall.transpose(3, 0, 1, 2)[order]
    return CocoArrays(*map(np.ascontiguousarray, arrays))


def _scores_at(
    levels: Floats, outcomes: Codes2D, start: Indices, objects: Floats, score: Floats
) -> Floats3D:
    """Return [class that has objects, threshold, level]."""
    found = np.flatnonzero(objects)
    count, first, end = objects[found, None], start[found, None, None], start[found + 1, None, None]
    needed = np.ceil(levels * count)  # the least number of hits whose recall reaches the level
    needed += (needed / count < levels) * 1 - ((needed - 1) / count >= levels)
    row = np.arange(len(outcomes))[:, None] * len(score)
    hits = np.append(np.flatnonzero(outcomes == TRUE_POSITIVE), outcomes.size)
    nth = hits.searchsorted(row + first) + needed[:, None].astype(np.int64) - 1
    position = np.where(needed[:, None] > 0, hits.take(nth, mode="clip") - row, first)
    return np.where(position < end, np.append(score, 0).take(position, mode="clip"), 0.0)
