"""Likely faults in the ground truth: false positives that are better than their labels."""

from dataclasses import dataclass

import numpy as np

from ...dataset.pairing import pair
from ...kernels.arrays import Flags, Floats, Longs
from ...kernels.matching import NO_MATCH
from ...scoring.matching import Matches, Outcome
from ...scoring.result import Result
from .mistakes import BOTH, DUPLICATE, LOCATION, NO_ERROR, Mistakes, by_class, neighbours

FAULTS = ("missing", "wrong-class", "loose")
MISSING, WRONG_CLASS, LOOSE = range(len(FAULTS))
_IF_FOUND = 0.5  # even a faint hit on an object speaks for its label


@dataclass(frozen=True, eq=False, repr=False)
class Suspects:
    """Columns, the likeliest fault first."""

    kind: Longs  # an index into FAULTS
    score: Floats  # from 0 to 1. It ranks, and is no probability
    detection: Longs  # the false positive that speaks against the labels
    object: Longs  # the suspect object; NO_MATCH for one that is missing


def find_suspects(result: Result, matches: Matches, mistakes: Mistakes) -> Suspects:
    """Weigh the trust in each false positive against what speaks for the labels as they are."""
    hits = np.flatnonzero(matches.outcome == Outcome.TRUE_POSITIVE)
    rows = np.flatnonzero((mistakes.kind != NO_ERROR) & (mistakes.kind != DUPLICATE))
    trust = _trust(result, matches)
    support = np.zeros(len(result.truth) + 1)  # the last is NO_MATCH's
    support[:-1][~matches.counted] = np.inf  # a difficult object's label costs nothing
    support[matches.object[hits]] = trust[hits]

    misnamed, near = mistakes.mistaken[rows], mistakes.object[rows]
    trust, is_misnamed = trust[rows], misnamed != NO_MATCH
    tests = {
        WRONG_CLASS: is_misnamed & (support[misnamed] < trust),
        LOOSE: (mistakes.kind[rows] == LOCATION) & (support[near] < trust),
        # Otherwise it is a second name for an object, or a part of a difficult one.
        MISSING: ~is_misnamed & np.isfinite(support[near]) & ~_annotated(result, rows, matches),
    }
    kind = np.select(list(tests.values()), list(tests), -1)
    objects_at = np.select([kind == WRONG_CLASS, kind == LOOSE], [misnamed, near], NO_MATCH)
    against = support[objects_at]
    # The nearer an object, the likelier a part of it, unless that was found as something else.
    apart = (mistakes.kind[rows] == BOTH) & (support[near] > 0)
    score = np.where(
        kind == MISSING,
        trust * np.where(apart, 1, 1 - mistakes.overlap[rows]),
        (trust - against) * np.where(against > 0, _IF_FOUND, 1),
    )

    order = np.lexsort((-result.detections.score[rows], -score))
    order = order[kind[order] >= 0]
    listed = objects_at[order] == NO_MATCH
    listed[np.unique(objects_at[order], return_index=True)[1]] = True  # each object once
    order = order[listed]
    return Suspects(kind[order], score[order], rows[order], objects_at[order].astype(np.int64))


def _annotated(result: Result, rows: Longs, matches: Matches) -> Flags:
    """Mark the detections that fit any object, even one that the protocol leaves out."""
    truth, _ = pair(*result._given)
    indices = rows.astype(np.int32), np.flatnonzero(~truth.crowd).astype(np.int32)
    _, overlaps = neighbours(truth, result.detections, result.protocol, *indices)
    return np.asarray(overlaps.max(axis=0) > matches.iou)


def _trust(result: Result, matches: Matches) -> Floats:
    """Per detection: the share of all hits that it outscores, times its class's precision there.

    Only the order of the scores matters, so any scale will do. The counts are padded, so that a
    class with few detections is neither trusted nor dismissed entirely.
    """
    label, score = result.detections.label, result.detections.score
    true, false = (matches.outcome == o for o in (Outcome.TRUE_POSITIVE, Outcome.FALSE_POSITIVE))
    outscored = (np.searchsorted(np.sort(score[true]), score, "right") + 0.5) / (true.sum() + 1)
    keys = by_class(label, score)

    def as_good(listed: Longs) -> Longs:
        """Count those of each detection's class that score at least as much."""
        start = np.searchsorted(np.sort(label[listed]), label)
        return np.asarray(np.searchsorted(np.sort(keys[listed]), keys, "right") - start)

    tp, fp = as_good(np.flatnonzero(true)), as_good(np.flatnonzero(false))
    return np.asarray(outscored * (tp + 1) / (tp + fp + 2))
