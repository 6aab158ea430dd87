"""The lowest and highest mAP that the order of tied scores can give."""

from dataclasses import dataclass

import numpy as np

from ...kernels.arrays import Flags, Indices
from ...kernels.threads import run_all
from ...scoring.ap import mean_ap, score_classes
from ...scoring.geometry import Measure
from ...scoring.matching import Matches, Outcome
from ...scoring.ranking import as_ranked
from ...scoring.result import Result


@dataclass(frozen=True)
class TieRange:
    low: float
    high: float
    tied: int  # detections that share their score with another of their class
    # Whether some order gives each end, and none goes beyond. Otherwise the ends were found for
    # each IoU threshold apart, or with matches held fixed that another order might change.
    exact: bool


def tie_range(result: Result) -> TieRange:
    protocol, detections = result.protocol, result.detections
    ranking = result.matches().ranking
    score = as_ranked(detections.score[ranking.order], protocol)
    starts = np.ones(len(score), bool)
    starts[1:] = (score[1:] != score[:-1]) | (np.diff(detections.label[ranking.order]) != 0)
    run = (np.cumsum(starts) - 1).astype(np.int32)  # per ranked detection: its run of equal scores
    tied = np.bincount(run)[run] > 1
    if not tied.any():
        return TieRange(result.map, result.map, 0, exact=True)

    objects = np.array([row.objects for row in result.classes.values()], float)
    ap = np.empty((2, len(protocol.iou), len(objects)))
    passing = Measure(result.truth, detections, protocol).thresholds(protocol)

    def fill(t: int) -> None:
        extremes = _extremes(result.matches(protocol.iou[t]), run, tied, passing[t])
        ap[:, t] = score_classes(extremes, ranking.start, objects, protocol).ap

    run_all(fill, range(len(protocol.iou)))
    places = run[tied].astype(np.int64) * len(detections.image_ids)
    places += detections.image[ranking.order[tied]]
    rivals = len(np.unique(places)) < len(places)  # ties within one image
    capped = (result.matches().outcome == Outcome.CAPPED).any()
    inexact = rivals and (protocol.match == "free" or protocol.difficult == "group")
    inexact |= bool(capped and (rivals or not protocol.max_dets))
    low, high = (mean_ap(side, protocol) for side in ap)
    # The result's own order is one of all orders; this also absorbs the last bit of a sum.
    low, high = min(low, result.map), max(high, result.map)
    return TieRange(low, high, int(tied.sum()), exact=len(protocol.iou) == 1 and not inexact)


def _extremes(matches: Matches, run: Indices, tied: Flags, passing: float) -> np.ndarray:
    """Return the ranked outcomes in the worst order and in the best."""
    order = matches.ranking.order
    outcome = matches.outcome[order]
    hit = outcome == Outcome.TRUE_POSITIVE
    movable = np.flatnonzero(tied & (np.bincount(run, hit)[run] > 0))
    rows, run, hit = order[movable], run[movable], hit[movable]

    # The worst order puts hits last. But a duplicate that went first would itself be the hit, so
    # it follows its object's hit, and the objects with the most duplicates lead. Evaluators that
    # match in one order and count in another are not bound by this.
    target = matches.object[rows]
    claimed_in = np.full(len(matches.counted) + 1, -1)  # the spare entry serves "no object"
    claimed_in[target[hit]] = run[hit]
    bound = (outcome[movable] == Outcome.FALSE_POSITIVE) & (claimed_in[target] == run)
    bound &= (matches.overlap[rows] >= passing) & (order is matches.ranking.visit)
    duplicates = np.bincount(target[bound], minlength=len(claimed_in))[target]

    extremes = np.stack([outcome, outcome])
    extremes[0, movable] = outcome[movable][
        np.lexsort([bound, target, -duplicates, hit | bound, run])
    ]
    extremes[1, movable] = outcome[movable][np.lexsort([~hit, run])]
    return extremes
