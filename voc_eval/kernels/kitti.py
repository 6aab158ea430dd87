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


class Rounds(NamedTuple):
    """In each, some objects choose among the detections that reach a score."""

    start: Longs
    end: Longs
    cut_off: Floats
    newly_found: Longs  # filled in: an object that takes a detection for the first time
    saved: Longs  # likewise: the taken detections that would otherwise be false positives


@kernel
def let_objects_choose(
    offers: Offers, score: Floats, false: Flags, rounds: Rounds, taken_in: Longs, chosen: Indices
) -> None:
    """`taken_in` and `chosen` come in as -1. `chosen` keeps each object's first choice."""
    for now in range(len(rounds.cut_off)):
        rounds.newly_found[now], rounds.saved[now] = NO_MATCH, 0
        for index in range(rounds.start[now], rounds.end[now]):
            best = NO_MATCH
            for offer in range(offers.first[index], offers.first[index + 1]):
                detection = offers.detection[offer]
                if taken_in[detection] == now or score[detection] < rounds.cut_off[now]:
                    continue
                if best == NO_MATCH or offers.merit[offer] > offers.merit[best]:
                    best = offer
            if best != NO_MATCH:
                detection = offers.detection[best]
                taken_in[detection] = now
                rounds.saved[now] += false[detection]
                if chosen[index] == NO_MATCH:
                    chosen[index], rounds.newly_found[now] = detection, index
