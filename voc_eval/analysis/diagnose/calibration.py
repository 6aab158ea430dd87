"""Whether a score is the probability that its detection is right."""

import math
from dataclasses import dataclass

import numpy as np

from ...curves.counts import ratio
from ...scoring.matching import Matches, Outcome
from ...scoring.result import Result

BINS = 10


@dataclass(frozen=True)
class Bin:
    """The TPs and FPs with `low <= score < high`. The last bin has the score 1 too."""

    low: float
    high: float
    count: int
    score: float  # their mean
    precision: float


@dataclass(frozen=True)
class Calibration:
    """Without detections, or with scores outside 0..1, there are no bins and `ece` is NaN."""

    ece: float  # expected calibration error: the mean of |score - precision|, weighted by count
    bins: tuple[Bin, ...]


def calibration_of(result: Result, matches: Matches) -> Calibration:
    judged = np.isin(matches.outcome, (Outcome.TRUE_POSITIVE, Outcome.FALSE_POSITIVE))
    score, hit = result.detections.score[judged], matches.outcome[judged] == Outcome.TRUE_POSITIVE
    if not len(score) or score.min() < 0 or score.max() > 1:
        return Calibration(math.nan, ())
    edges = np.arange(BINS + 1) / BINS
    index = edges[1:-1].searchsorted(score, "right")
    count, scores, hits = (np.bincount(index, weights, BINS) for weights in (None, score, hit))
    columns = edges[:-1], edges[1:], count, ratio(scores, count), ratio(hits, count)
    bins = map(Bin, *(np.asarray(column).tolist() for column in columns))
    return Calibration(float(abs(scores - hits).sum() / len(score)), tuple(bins))
