"""Average precision of ranked outcomes, and its mean over classes."""

import functools
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from ..dataset import frozen
from ..kernels import ap as kernel
from ..kernels.arrays import Codes, Codes2D, Flags, Floats, Floats2D, Floats3D, Indices
from ..kernels.matching import TRUE_POSITIVE
from ..protocol import Protocol
from ..protocol.rules import ARITHMETICS

# Each AP rule: the kernel's name for it, and the number of steps between its recall levels.
_RULES = {
    "11-point": (kernel.SAMPLED, 10),
    "all-point": (kernel.ALL_POINT, 100),
    "101-point": (kernel.SAMPLED, 100),
    "trapezoid": (kernel.TRAPEZOID, 100),
    "trapezoid-sloped": (kernel.TRAPEZOID_SLOPED, 100),
    "uninterpolated": (kernel.UNINTERPOLATED, 100),
    "raw-trapezoid": (kernel.RAW_TRAPEZOID, 100),
    "kitti": (kernel.SAMPLED, 40),  # for its levels alone; see kitti.py
}
UNWEIGHTED = kernel.Weights(np.zeros(0, np.int32), np.zeros(0))


class ClassScores(NamedTuple):
    ap: Floats2D  # [row, class]
    true: Floats2D
    false: Floats2D
    precision: Floats3D  # [class that has objects, row, recall level], interpolated


class ListScores(NamedTuple):
    """One entry for each ranked list."""

    ap: Floats
    true: Floats
    false: Floats
    precision: Floats2D  # [list, recall level], interpolated


@functools.cache
def recall_levels(steps: int, grid: str) -> Floats:
    """Return the levels from 0 to 1. The grids differ in the last bit, and that can decide AP."""
    k = np.arange(steps + 1)
    if grid == "exact":
        return frozen(k / steps)
    levels = k * (1 / steps)
    if grid == "two-ended":
        levels = np.where(2 * k > steps, 1 - levels[::-1], levels)
    return frozen(levels)


def rule_of(protocol: Protocol) -> kernel.Rule:
    kind, steps = _RULES[protocol.ap]
    epsilon = ARITHMETICS[protocol.arithmetic].precision_epsilon
    return kernel.Rule(kind, recall_levels(steps, protocol.recall_grid), epsilon)


def score_classes(
    outcomes: Codes2D,
    start: Indices,
    objects: Floats,
    protocol: Protocol,
    weights: kernel.Weights = UNWEIGHTED,
    precision: Floats3D | None = None,
    levels: Floats | None = None,
) -> ClassScores:
    """Score rows of ranked outcomes, of which class k has `start[k]:start[k + 1]`."""
    rule, rows, lengths, found = rule_of(protocol), len(outcomes), np.diff(start), objects != 0
    rule = rule if levels is None else rule._replace(levels=levels)
    true, false, envelope = np.empty((3, lengths.max(initial=0) + 1))
    if precision is None:
        precision = np.empty((np.count_nonzero(found), rows, len(rule.levels)))
    values, counts = np.empty((3, rows, len(objects))), kernel.Counts(true, false)
    sampled = precision.reshape(-1, len(rule.levels))
    kernel.score_classes(outcomes, start, weights, objects, rule, counts, envelope, sampled, values)
    if protocol.ap == "101-point":
        values[0][:, found] = precision.mean(axis=2).T
    values[0][:, ~found] = ap_without_objects(protocol, lengths[~found] > 0)
    return ClassScores(values[0], values[1], values[2], precision)


def in_steps(score: Floats, outcome: Codes, span: tuple[float, float], steps: int) -> Indices:
    """Return the order of a ranked list whose AP is that of a curve with one point for each step.

    The hits go last in their step of the score, so that the envelope gives them its precision.
    """
    if span[0] == span[1]:  # the original divides 0 by 0, and keeps nothing
        return np.flatnonzero(outcome != TRUE_POSITIVE).astype(np.int32)
    step = (np.arange(1, steps + 1) / steps - 1).searchsorted(
        (span[0] - score) / (span[1] - span[0])
    )
    key = (2 * step + (outcome == TRUE_POSITIVE)).astype(np.int16)
    return np.argsort(key, kind="stable").astype(np.int32)


def score_lists(
    outcomes: Codes2D, objects: Floats, protocol: Protocol, weights: kernel.Weights = UNWEIGHTED
) -> ListScores:
    """Score each row of ranked outcomes, given how many objects there were to find for each."""
    lists, length = outcomes.shape
    start = np.arange(lists + 1, dtype=np.int32) * length
    weights = kernel.Weights(np.tile(weights.image, lists), weights.weight)
    scores = score_classes(outcomes.reshape(1, -1), start, objects, protocol, weights)
    precision = np.full((lists, scores.precision.shape[2]), np.nan)
    precision[objects != 0] = scores.precision[:, 0]
    return ListScores(scores.ap[0], scores.true[0], scores.false[0], precision)


def ap_without_objects(protocol: Protocol, detected: Flags) -> NDArray[np.float64]:
    # Left to itself, an area under the curve multiplies by a recall of 0/0.
    is_area = protocol.ap in ("all-point", "uninterpolated")
    natural = detected & is_area & (protocol.no_gt == "natural")
    return np.where(natural | (protocol.no_gt == "skip"), np.nan, 0.0)


def mean_ap(ap: Floats, protocol: Protocol, weights: Floats | None = None) -> float:
    """Average per-class values. NaN stays out of the mean only where the protocol skips."""
    if protocol.no_gt == "skip" or not ap.size or weights is not None:
        return mean_of_defined(ap, weights)
    return float(ap.mean())


def mean_of_defined(values: Floats, weights: Floats | None = None) -> float:
    """`weights` has one for each class, which is the last axis."""
    if weights is not None:
        weights = weights * ~np.isnan(values)
        return float(np.nansum(values * weights) / weights.sum()) if weights.any() else np.nan
    defined = values[~np.isnan(values)]
    return float(defined.mean()) if defined.size else np.nan
