"""The matcher: it marks each ranked detection TP, FP or ignored.

VOC takes the best object and then asks whether it is free. COCO takes the best of the free ones.
Every other difference between protocols is settled before the call, in the order of the objects,
their roles and the thresholds. So the two rules are one line apart, and every shape shares them.
"""

from typing import NamedTuple

from .arrays import Codes, Codes2D, Codes3D, Flags, Floats, Indices
from .overlaps import Candidates, Geometry, Objects, Ranked, Sweep, find_candidates
from .pairs import Lookup, look_up_candidates
from .runtime import kernel

# Outcomes of a detection.
FALSE_POSITIVE = 0
TRUE_POSITIVE = 1
IGNORED = 2
CAPPED = 3  # left out by a limit of the protocol, and never matched

# Roles of an object.
UNCREDITED = -1  # counted and claimed like the next, but the detection stays unmatched
COUNTED = 0
DIFFICULT = 1  # competes on overlap, and takes any number of detections, which are ignored
FALLBACK = 2  # likewise, but tried only if none of the above passes
OUT_OF_RANGE = 3  # tried likewise, and takes one
GROUP = 4  # tried likewise, and by duplicates; its first detection is a TP, and the rest ignored

NO_MATCH = -1


class Rules(NamedTuple):
    thresholds: Floats  # ascending
    free_only: bool
    role: Codes2D  # [area range, object]
    positive: Flags  # per detection, if there are groups: only a score above 0 claims one


class MatchOutput(NamedTuple):
    """What the matcher fills in. Each array comes in holding the value for "no match"."""

    outcome: Codes3D  # [area range, threshold, detection]
    taken: Codes3D  # [area range, threshold, object]: 1 once a detection has claimed it
    object: Indices  # per detection, at the first range and threshold: its match, or the nearest
    overlap: Floats  # with that object


@kernel
def match_boxes(
    order: Indices,
    ranked: Ranked,
    objects: Objects,
    sweep: Sweep,
    geometry: Geometry,
    rules: Rules,
    candidates: Candidates,
    output: MatchOutput,
) -> None:
    """Label the detections that `order` lists, which keeps those of one group in rank order."""
    for detection in order:
        found = find_candidates(detection, ranked, objects, sweep, geometry, candidates)
        assign(detection, candidates, found, rules, output)


@kernel
def match_pairs(
    order: Indices,
    lookup: Lookup,
    crowd: Flags,
    rules: Rules,
    candidates: Candidates,
    output: MatchOutput,
) -> None:
    """The same for any other shape."""
    for detection in order:
        found = look_up_candidates(detection, lookup, crowd, candidates)
        assign(detection, candidates, found, rules, output)


def assign(
    detection: int, candidates: Candidates, found: int, rules: Rules, output: MatchOutput
) -> None:
    """Give a detection to one of its candidates, at every threshold and area range."""
    nearest = output.overlap[detection]
    for t in range(len(rules.thresholds)):
        threshold = rules.thresholds[t]
        if nearest < threshold:
            break
        for a in range(len(rules.role)):
            role, taken = rules.role[a], output.taken[a, t]
            best = choose(candidates, found, threshold, role, taken, rules.free_only, UNCREDITED)
            if best == NO_MATCH:
                continue
            if len(rules.positive) and taken[candidates.object[best]]:
                group = choose(candidates, found, threshold, role, taken, True, GROUP)
                best = best if group == NO_MATCH else group
            chosen = candidates.object[best]
            if a == 0 and t == 0:
                output.object[detection] = chosen
                output.overlap[detection] = candidates.overlap[best]
            if role[chosen] == GROUP:
                claims = taken[chosen] == 0 and rules.positive[detection]
                taken[chosen] = taken[chosen] != 0 or claims
                output.outcome[a, t, detection] = TRUE_POSITIVE if claims else IGNORED
            elif not taken[chosen]:  # or else a duplicate
                taken[chosen] = role[chosen] <= COUNTED or role[chosen] == OUT_OF_RANGE
                if role[chosen] != UNCREDITED:
                    outcome = TRUE_POSITIVE if role[chosen] == COUNTED else IGNORED
                    output.outcome[a, t, detection] = outcome


def choose(
    candidates: Candidates,
    found: int,
    threshold: float,
    role: Codes,
    taken: Codes,
    free_only: bool,
    least_role: int,
) -> int:
    """Return the candidate that the detection goes to, or NO_MATCH."""
    best, best_merit = NO_MATCH, (False, 0.0, 0)
    for candidate in range(found):
        index, overlap = candidates.object[candidate], candidates.overlap[candidate]
        if overlap < threshold or role[index] < least_role:
            continue
        if free_only and taken[index] and role[index] != GROUP:
            continue
        merit = (role[index] < FALLBACK, overlap, -index)
        if best == NO_MATCH or merit > best_merit:
            best, best_merit = candidate, merit
    return best
