"""Overlaps: which objects a detection touches, and how much."""

from typing import NamedTuple

import numpy as np

from .arrays import Flags, Floats, Floats2D, Indices


class Ranked(NamedTuple):
    """Detections, best first within each class."""

    group: Indices  # of the objects that each can match: those of its class in its image
    corners: Floats2D
    area: Floats


class Objects(NamedTuple):
    """Objects, by group. On equal overlap the earlier one wins."""

    first: Indices  # group g has the objects first[g] .. first[g + 1] - 1
    corners: Floats2D
    area: Floats
    crowd: Flags  # overlap is divided by the detection's area, not by the union


class Sweep(NamedTuple):
    """Each group's objects from left to right, so that a detection looks only at those near it."""

    object: Indices
    furthest: Floats  # the rightmost edge of this object and those before it


class Geometry(NamedTuple):
    pad: float  # added to each width and height
    reach: float  # boxes meet when the unpadded width and height of their intersection exceed this
    epsilon: float  # added to the denominator
    single: bool  # round every step to float32


class Candidates(NamedTuple):
    """Room for the objects that one detection overlaps well enough."""

    object: Indices
    overlap: Floats
    lowest: float  # of the thresholds
    nearest: Indices  # per detection: the object that it overlaps most, however little
    nearest_overlap: Floats


def offer(detection: int, index: int, overlap: float, candidates: Candidates, found: int) -> int:
    """Note one overlap, and return the new number of candidates."""
    nearest, most = candidates.nearest, candidates.nearest_overlap
    if (overlap, -index) > (most[detection], -nearest[detection]):
        nearest[detection], most[detection] = index, overlap
    if not overlap >= candidates.lowest:
        return found
    candidates.object[found], candidates.overlap[found] = index, overlap
    return found + 1


def find_candidates(
    detection: int,
    ranked: Ranked,
    objects: Objects,
    sweep: Sweep,
    geometry: Geometry,
    candidates: Candidates,
) -> int:
    """Offer every box that the detection's box meets. Overlaps serve all the thresholds."""
    group, area = ranked.group[detection], ranked.area[detection]
    left, top = ranked.corners[detection, 0], ranked.corners[detection, 1]
    right, bottom = ranked.corners[detection, 2], ranked.corners[detection, 3]
    start, end = objects.first[group], objects.first[group + 1]
    others, found = objects.corners, 0
    for position in range(first_in_reach(sweep, start, end, left, geometry.reach), end):
        index = sweep.object[position]
        if right - others[index, 0] <= geometry.reach:
            break  # it lies to the right, and so do the rest
        width = shared_length(left, right, others[index, 0], others[index, 2])
        height = shared_length(top, bottom, others[index, 1], others[index, 3])
        if (width if width < height else height) <= geometry.reach:
            continue
        overlap = ratio(width, height, area, objects.area[index], objects.crowd[index], geometry)
        found = offer(detection, index, overlap, candidates, found)
    return found


def first_in_reach(sweep: Sweep, start: int, end: int, left: float, reach: float) -> int:
    """Pass over objects that lie wholly to the left, by bisection while that pays."""
    while end - start > 8:
        middle = (start + end) // 2
        if sweep.furthest[middle] - left <= reach:
            start = middle + 1
        else:
            end = middle
    return start


def shared_length(start: float, end: float, other_start: float, other_end: float) -> float:
    # Written out because min and max also check for NaN, and this is the innermost loop.
    return (end if end < other_end else other_end) - (start if start > other_start else other_start)


def ratio(
    width: float, height: float, area: float, object_area: float, crowd: bool, geometry: Geometry
) -> float:
    """Return intersection over union. The order of operations decides the last bit: keep it."""
    if geometry.single:
        f32 = np.float32
        common32 = (f32(width) + f32(geometry.pad)) * (f32(height) + f32(geometry.pad))
        union32 = (f32(area) + f32(object_area)) - common32 + f32(geometry.epsilon)
        return float(common32 / (f32(area) if crowd else union32))
    common = (width + geometry.pad) * (height + geometry.pad)
    return common / ((area if crowd else (area + object_area) - common) + geometry.epsilon)
