"""KITTI's matcher, in which the objects choose their detections.

A lower score cut-off can change an earlier match, so the objects choose anew at each one.
"""

from typing import NamedTuple

from .arrays import Flags, Floats, Indices, Longs
from .matching import NO_MATCH
from .runtime import kernel


class Offers(NamedTuple):
    """The detections that overlap each object well enough, in the order of their lines."""

    first: Longs  # object k has the offers first[k] .. first[k + 1] - 1
    detection: Indices
    merit: Floats
    counts: Flags  # per object: whether a detection that it takes is a hit


class Rounds(NamedTuple):
    """In each, some objects choose among the detections that reach a score."""

    start: Longs
    end: Longs
    cut_off: Floats
    hits: Longs  # filled in
    saved: Longs  # likewise: the taken detections that would otherwise be false positives


@kernel
def let_objects_choose(
    offers: Offers, score: Floats, false: Flags, rounds: Rounds, taken_in: Longs, chosen: Indices
) -> None:
    """`taken_in` comes in as -1 for each detection. `chosen` keeps each object's last choice."""
    for now in range(len(rounds.cut_off)):
        rounds.hits[now] = rounds.saved[now] = 0
        for index in range(rounds.start[now], rounds.end[now]):
            best = NO_MATCH
            for offer in range(offers.first[index], offers.first[index + 1]):
                detection = offers.detection[offer]
                if taken_in[detection] == now or score[detection] < rounds.cut_off[now]:
                    continue
                if best == NO_MATCH or offers.merit[offer] > offers.merit[best]:
                    best = offer
            chosen[index] = NO_MATCH if best == NO_MATCH else offers.detection[best]
            if best != NO_MATCH:
                taken_in[chosen[index]] = now
                rounds.hits[now] += offers.counts[index]
                rounds.saved[now] += false[chosen[index]]
