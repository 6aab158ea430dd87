"""Counting down a ranked list, and the rules that turn the counts into average precision.

Precision peaks at true positives and recall moves only there, so AP needs the counts at those
points alone.
"""

from typing import NamedTuple

import numpy as np

from .arrays import Codes, Codes2D, Floats, Floats2D, Floats3D, Indices
from .matching import FALSE_POSITIVE, TRUE_POSITIVE
from .runtime import kernel

ALL_POINT = 0  # the area under the envelope
SAMPLED = 1  # the mean of the envelope at given recall levels: 11-point and 101-point
TRAPEZOID = 2  # Ultralytics: linear between points, and zero beyond the last recall
TRAPEZOID_SLOPED = 3  # its older form, which slopes from the last point to (1, 0)
UNINTERPOLATED = 4  # the area under the curve itself
RAW_TRAPEZOID = 5  # CrowdDet: likewise, in straight lines from the first point on

STRETCH = 64


class Rule(NamedTuple):
    kind: int
    levels: Floats  # of recall, ascending
    epsilon: float  # added to the denominator of precision


class Weights(NamedTuple):
    """Item i counts `weight[image[i]]` times. With no weights at all, each counts once."""

    image: Indices
    weight: Floats


class Counts(NamedTuple):
    """Running totals. Each array needs room for every item and one more."""

    true: Floats
    false: Floats


@kernel
def count(outcome: Codes, weights: Weights, hits_only: bool, counts: Counts) -> int:
    """Record the running totals after each item, or after each true positive only.

    Returns the number of points. The totals of the whole list follow the last point.
    """
    true, false, points = 0.0, 0.0, 0
    for item in range(len(outcome)):
        weight = weights.weight[weights.image[item]] if len(weights.weight) else 1.0
        false += weight * (outcome[item] == FALSE_POSITIVE)
        hit = outcome[item] == TRUE_POSITIVE and weight > 0
        if hit:
            true += weight
        if hit or not hits_only:
            counts.true[points], counts.false[points] = true, false
            points += 1
    counts.true[points], counts.false[points] = true, false
    return points


def count_hits(outcome: Codes, counts: Counts) -> int:
    """`count` without weights, at the hits only. Most stretches have none, and are just summed."""
    hits = false = 0
    for first in range(0, len(outcome), STRETCH):
        stretch = outcome[first : first + STRETCH]
        true_here = false_here = np.uint8(0)  # as narrow as an outcome, so many go at a time
        for item in range(len(stretch)):
            true_here = np.uint8(true_here + (stretch[item] == TRUE_POSITIVE))
            false_here = np.uint8(false_here + (stretch[item] == FALSE_POSITIVE))
        if not true_here:
            false += int(false_here)
            continue
        for item in range(len(stretch)):
            false += stretch[item] == FALSE_POSITIVE
            counts.false[np.uint64(hits)] = false  # it stays only if this item is a hit
            hits += stretch[item] == TRUE_POSITIVE
    for hit in range(hits):
        counts.true[hit] = hit + 1
    counts.true[hits], counts.false[hits] = hits, false
    return hits


@kernel
def score_classes(
    outcomes: Codes2D,
    start: Indices,
    weights: Weights,
    objects: Floats,
    rule: Rule,
    counts: Counts,
    envelope: Floats,
    sampled: Floats2D,
    totals: Floats3D,
) -> None:
    """Score each class's part of each row of outcomes, into `totals[AP or TP or FP, row, class]`.

    Those of the classes that have objects also fill the rows of `sampled`, one after another.
    """
    filled = 0
    for label in range(len(objects)):
        first, end = start[label], start[label + 1]
        for row in range(len(outcomes)):
            if len(weights.weight):
                own = Weights(weights.image[first:end], weights.weight)
                hits = count(outcomes[row][first:end], own, True, counts)
            else:
                hits = count_hits(outcomes[row][first:end], counts)
            totals[1, row, label], totals[2, row, label] = counts.true[hits], counts.false[hits]
            if objects[label]:
                totals[0, row, label] = average_precision(
                    counts, hits, objects[label], rule, envelope, sampled[filled]
                )
                filled += 1


def average_precision(
    counts: Counts, hits: int, objects: float, rule: Rule, envelope: Floats, sampled: Floats
) -> float:
    """Return the AP of `hits` points, leaving the precision at each recall level in `sampled`."""
    true, false = counts
    envelope[hits] = 0.0
    for hit in range(hits - 1, -1, -1):
        precision = true[hit] / ((false[hit] + true[hit]) + rule.epsilon)
        envelope[hit] = max(precision, 0.0 if rule.kind >= UNINTERPOLATED else envelope[hit + 1])

    if rule.kind == TRAPEZOID or rule.kind == TRAPEZOID_SLOPED:
        return trapezoid(counts, hits, objects, rule, envelope, sampled)

    mean, hit = 0.0, 0
    for level in range(len(rule.levels)):
        while hit < hits and true[hit] / objects < rule.levels[level]:
            hit += 1
        sampled[level] = envelope[hit]
        mean += envelope[hit] / len(rule.levels)  # as the devkit: a perfect 11-point is 1 + 2e-16
    if rule.kind == SAMPLED:
        return mean

    area, previous = 0.0, 0.0
    for hit in range(hits):
        recall = true[hit] / objects
        height = envelope[hit]
        if rule.kind == RAW_TRAPEZOID:
            before = true[hit] - 1 + false[hit]
            height = (height + (true[hit] - 1) / before) / 2 if before else 0.0
        area += (recall - previous) * height
        previous = recall
    return area


def trapezoid(
    counts: Counts, hits: int, objects: float, rule: Rule, envelope: Floats, sampled: Floats
) -> float:
    """Interpolate the envelope linearly at each level, and integrate."""
    true, false = counts
    area, ahead = 0.0, 0  # the first hit whose recall is above the level
    for level in range(len(rule.levels)):
        recall = rule.levels[level]
        while ahead < hits and true[ahead] / objects <= recall:
            ahead += 1
        found = true[ahead - 1] if ahead else 0.0
        # The line starts at the last detection before that hit, or at (0, 1) if there is none.
        seen = found + false[ahead]
        start = max(found / seen if seen else 1.0, envelope[ahead])
        if ahead < hits:
            share = min((recall - found / objects) * objects, 1.0)
            sampled[level] = start + share * (envelope[ahead] - start)
        elif rule.kind == TRAPEZOID_SLOPED and 0 < found < objects:
            sampled[level] = start * (1.0 - recall) / (1.0 - found / objects)
        else:
            sampled[level] = 0.0
        if level:
            area += (recall - rule.levels[level - 1]) * (sampled[level] + sampled[level - 1]) / 2
    return area
