"""The objects that the model did find, but with detections beyond the protocol's limit."""

import math
from dataclasses import dataclass, replace

import numpy as np

from ...kernels.arrays import Indices
from ...kernels.matching import NO_MATCH
from ...scoring.limits import limits_of
from ...scoring.matching import Matcher, Matches, Outcome
from ...scoring.metrics import accumulate
from ...scoring.result import Result


@dataclass(frozen=True)
class BeyondLimit:
    """These objects are among the misses, so this cost is a part of the errors' costs."""

    objects: int = 0
    cost: float = 0.0  # the mAP that lifting the limit would gain


def beyond_limit(result: Result, matches: Matches, mean: float) -> tuple[BeyondLimit, Indices]:
    """Match again without limits. Also returns, per object, the detection left out that finds it.

    `mean` is the mAP of the matches.
    """
    protocol, finder = result.protocol, np.full(len(result.truth), NO_MATCH, np.int32)
    left_out = matches.outcome == Outcome.CAPPED
    if not (any(limits_of(protocol)) and left_out.any()):
        return BeyondLimit(), finder
    unlimited = replace(
        protocol,
        iou=(matches.iou,),
        areas=protocol.areas[:1],
        max_dets=(),
        max_dets_per_image=math.inf,
        fixed_ap=False,
        first_dets=(len(left_out),) if protocol.first_dets else (),  # it carries other rules too
    )
    matcher = Matcher(result.truth, result.detections, unlimited, pairs=result._pairs)
    again = matcher.table()
    rows = np.flatnonzero(left_out & (again.outcome == Outcome.TRUE_POSITIVE))
    rows = rows[~matches.found[again.object[rows]]]
    if not len(rows):
        return BeyondLimit(), finder
    finder[again.object[rows]] = rows
    return BeyondLimit(len(rows), accumulate(matcher).mean_ap() - mean), finder
