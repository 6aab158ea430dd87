"""The matcher: it marks each ranked detection TP, FP or ignored.

VOC takes the best object and then asks whether it is free. COCO takes the best of the free ones.
Every other difference between protocols is settled before the call, in the order of the objects,
their roles and the thresholds. So the two rules are one line apart, and share one kernel.
"""

from typing import NamedTuple

from .arrays import Codes, Codes3D, Floats, Indices
from .overlaps import Candidates, Geometry, Objects, Ranked, Sweep, find_candidates
from .runtime import kernel

# Outcomes of a detection.
FALSE_POSITIVE = 0
TRUE_POSITIVE = 1
IGNORED = 2
CAPPED = 3  # beyond the limit on detections per image, and never matched

# Roles of an object. A detection that goes to any but the first is ignored.
COUNTED = 0
DIFFICULT = 1  # competes on overlap, and takes any number of detections
FALLBACK = 2  # tried only if none of the above passes, and takes any number
OUT_OF_RANGE = 3  # tried likewise, and takes one

NOBODY = -1


class MatchOutput(NamedTuple):
    """What the matcher fills in. Each array comes in holding the value for "no match"."""

    outcome: Codes3D  # [area range, threshold, detection]
    taken: Codes3D  # [area range, threshold, object]: 1 once a detection has claimed it
    object: Indices  # per detection, at the first range and threshold: its match, or the nearest
    overlap: Floats  # with that object


@kernel
def match(
    order: Indices,
    ranked: Ranked,
    objects: Objects,
    sweep: Sweep,
    geometry: Geometry,
    thresholds: Floats,
    free_only: bool,
    candidates: Candidates,
    output: MatchOutput,
) -> None:
    """Label the detections that `order` lists, which keeps those of one group in rank order.

    Overlaps are computed once for all the thresholds.
    """
    lowest = thresholds[0]  # they ascend
    for detection in order:
        found = find_candidates(
            detection,
            ranked,
            objects,
            sweep,
            geometry,
            lowest,
            candidates,
            output.object,
            output.overlap,
        )
        nearest = output.overlap[detection]
        for t in range(len(thresholds)):
            if nearest < thresholds[t]:
                break
            for a in range(len(objects.role)):
                role, taken = objects.role[a], output.taken[a, t]
                best = choose(candidates, found, thresholds[t], role, taken, free_only)
                if best == NOBODY:
                    continue
                chosen = candidates.object[best]
                if a == 0 and t == 0:
                    output.object[detection] = chosen
                    output.overlap[detection] = candidates.overlap[best]
                if taken[chosen]:
                    continue  # a duplicate
                if role[chosen] == COUNTED or role[chosen] == OUT_OF_RANGE:
                    taken[chosen] = 1
                outcome = TRUE_POSITIVE if role[chosen] == COUNTED else IGNORED
                output.outcome[a, t, detection] = outcome


def choose(
    candidates: Candidates,
    found: int,
    threshold: float,
    role: Codes,
    taken: Codes,
    free_only: bool,
) -> int:
    """Return the candidate that the detection goes to, or NOBODY."""
    best, best_merit = NOBODY, (False, 0.0, 0)
    for candidate in range(found):
        index, overlap = candidates.object[candidate], candidates.overlap[candidate]
        if overlap < threshold or (free_only and taken[index]):
            continue
        merit = (role[index] < FALLBACK, overlap, -index)
        if best == NOBODY or merit > best_merit:
            best, best_merit = candidate, merit
    return best
