"""Overlaps as a sparse table, which any shape can fill."""

from typing import NamedTuple

from .arrays import Flags, Floats, Floats2D, Indices, Longs
from .overlaps import Candidates, Sweep, first_in_reach, offer
from .runtime import kernel


class Pairs(NamedTuple):
    first: Longs  # detection d has the pairs first[d] .. first[d + 1] - 1
    object: Indices  # its row in the ground truth
    overlap: Floats
    cover: Floats  # the overlap if the object is a crowd


class Lookup(NamedTuple):
    """From the detections and objects that are being matched to their pairs, and back."""

    pairs: Pairs
    row: Indices  # of each detection
    position: Indices  # of each row of the ground truth among all that are matched, or -1
    offset: int  # the position of the first object here


@kernel
def list_touching(
    group: Indices,
    bounds: Floats2D,
    first: Indices,
    others: Floats2D,
    sweep: Sweep,
    ends: Longs,
    touching: Indices,
) -> None:
    """List the objects of each detection's group whose bounds meet its own.

    All are counted in `ends`, and `touching` gets as many as it has room for.
    """
    count = 0
    for detection in range(len(group)):
        box, start, end = bounds[detection], first[group[detection]], first[group[detection] + 1]
        for position in range(first_in_reach(sweep, start, end, box[0], 0.0), end):
            index = sweep.object[position]
            other = others[index]
            if other[0] >= box[2]:
                break
            if other[2] > box[0] and other[1] < box[3] and other[3] > box[1]:
                if count < len(touching):
                    touching[count] = index
                count += 1
        ends[detection + 1] = count


def look_up_candidates(detection: int, lookup: Lookup, crowd: Flags, candidates: Candidates) -> int:
    pairs, row, found = lookup.pairs, lookup.row[detection], 0
    for pair in range(pairs.first[row], pairs.first[row + 1]):
        index = lookup.position[pairs.object[pair]] - lookup.offset
        if index >= 0:
            overlap = pairs.cover[pair] if crowd[index] else pairs.overlap[pair]
            found = offer(detection, index, overlap, candidates, found)
    return found
