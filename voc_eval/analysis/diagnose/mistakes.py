"""The kind of each false positive and miss, and its cost, after TIDE (Bolya et al., 2020)."""

from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import NDArray

from ...dataset import Detections, GroundTruth
from ...dataset.boxes import has_corners, to_corners, to_layout
from ...kernels.arrays import Codes, Flags, Floats, Floats2D, Indices, Longs, Longs2D
from ...kernels.matching import NO_MATCH
from ...kernels.neighbours import OTHER, OWN, find_neighbours
from ...kernels.overlaps import Objects, Ranked
from ...kernels.threads import paced
from ...protocol import Protocol
from ...scoring.ap import score_classes, score_lists
from ...scoring.geometry import Measure, thresholds_by_class
from ...scoring.matching import Matches, Outcome
from ...scoring.pairs import find_pairs
from ...scoring.ranking import descending, group
from ...scoring.result import Result

KINDS = ("class", "location", "both", "duplicate", "background", "missed")
CLASS, LOCATION, BOTH, DUPLICATE, BACKGROUND, MISSED = range(len(KINDS))
NO_ERROR = -1
BACKGROUND_IOU = 0.1  # a box that overlaps an object less than this is not about that object


@dataclass(frozen=True, eq=False, repr=False)
class Mistakes:
    """Columns over the rows of the detections and of the ground truth. -1 stands for none."""

    kind: Codes  # per detection: an index into KINDS, for a false positive
    object: Indices  # per detection: the object that it found, or that its error is about
    overlap: Floats  # with that object; 0 without one
    mistaken: Indices  # per detection: the other class's object that a false positive fits
    object_kind: Codes  # per object that counts and was not found: class, location or missed
    rescuer: Indices  # per object: the false positive that would find it, once fixed


def find_mistakes(result: Result, matches: Matches) -> Mistakes:
    measure = Measure(result.truth, result.detections, result.protocol)
    (least,) = measure.thresholds(replace(result.protocol, iou=(matches.iou,)))
    false = np.flatnonzero(matches.outcome == Outcome.FALSE_POSITIVE).astype(np.int32)
    if result.protocol.is_kitti:
        own_least = thresholds_by_class(result.truth.class_names, result.protocol)
        least = np.nextafter(own_least, 1)[result.detections.label[false]]
    objects = _individuals(result, matches)
    nearest, overlaps = neighbours(result.truth, result.detections, result.protocol, false, objects)
    own, other = overlaps[OWN], overlaps[OTHER]
    # The first test that holds decides, in TIDE's order.
    tests = {
        LOCATION: (own >= BACKGROUND_IOU) & (own < least),
        CLASS: other >= least,
        DUPLICATE: own >= least,
        BOTH: other > BACKGROUND_IOU,
    }
    kinds = np.select(list(tests.values()), list(tests), BACKGROUND)
    about = np.where(np.isin(kinds, (CLASS, BOTH)), OTHER, OWN), np.arange(len(false))

    kind = np.full(len(matches.outcome), NO_ERROR, np.int8)
    target, overlap = matches.object.copy(), matches.overlap.copy()
    mistaken = np.full(len(kind), NO_MATCH, np.int32)
    kind[false] = kinds
    target[false] = np.where(kinds == BACKGROUND, NO_MATCH, nearest[about])
    overlap[false] = np.where(kinds == BACKGROUND, 0.0, overlaps[about])
    mistaken[false] = np.where(tests[CLASS], nearest[OTHER], NO_MATCH)

    lost = matches.counted & ~matches.found
    fixable = np.flatnonzero((kind == CLASS) | (kind == LOCATION))
    rescuer = most_confident(fixable, target, result.detections.score, lost)
    object_kind = np.where(lost, MISSED, NO_ERROR).astype(np.int8)
    object_kind[rescuer != NO_MATCH] = kind[rescuer[rescuer != NO_MATCH]]
    return Mistakes(kind, target, overlap, mistaken, object_kind, rescuer)


def most_confident(rows: Longs, target: Indices, score: Floats, wanted: Flags) -> Indices:
    """For each wanted object, return the best of the detections that target it, or NO_MATCH."""
    ranked = descending(score, rows[wanted[target[rows]]].astype(np.int32))
    objects, first = np.unique(target[ranked], return_index=True)
    best = np.full(len(wanted), NO_MATCH, np.int32)
    best[objects] = ranked[first]
    return best


def _individuals(result: Result, matches: Matches) -> Indices:
    """Return the objects that an error can be about: not crowds, nor what the protocol deletes."""
    present = matches.counted & ~(result.truth.crowd & bool(result.protocol.first_dets))
    if result.protocol.levels:
        present = ~result.truth.crowd
    if result.protocol.difficult in ("ignore", "fallback"):
        present = present | (result.truth.difficult & ~result.truth.crowd)
    return np.flatnonzero(present).astype(np.int32)


def neighbours(
    truth: GroundTruth, detections: Detections, protocol: Protocol, rows: Indices, objects: Indices
) -> tuple[Longs2D, Floats2D]:
    """Return each row's nearest object and their overlap, as [OWN or OTHER class, row]."""
    objects, first = group(objects, truth.image, len(truth.image_ids))
    nearest, overlaps = np.full((2, len(rows)), NO_MATCH, np.int64), np.zeros((2, len(rows)))
    if protocol.iou_type == "bbox":
        measure = Measure(truth, detections, protocol)
        sides = (
            Ranked(detections.image[rows], *measure.detections(rows)),
            detections.label[rows],
            Objects(first, *measure.objects(objects), crowd=np.zeros(0, bool)),
            truth.label[objects],
        )
        for share in paced(len(rows), np.diff(first).max(initial=0)):
            start, end, _ = share.indices(len(rows))
            find_neighbours(start, end, *sides, measure.geometry, nearest, overlaps)
    else:
        pairs = find_pairs(truth._take(objects), detections, protocol, rows, any_class=True)
        row = np.arange(len(rows)).repeat(np.diff(pairs.first))
        side = np.where(
            truth.label[objects[pairs.object]] == detections.label[rows[row]], OWN, OTHER
        )
        order = np.lexsort((-pairs.object, pairs.overlap))  # the last, and so the best, stays
        at = side[order], row[order]
        nearest[at], overlaps[at] = pairs.object[order], pairs.overlap[order]
    return np.append(objects, NO_MATCH)[nearest], overlaps


def error_costs(result: Result, matches: Matches, mistakes: Mistakes) -> tuple[Floats, Floats2D]:
    """Return each class's AP at the matches' threshold, and its gains as [class, kind]."""
    if result.protocol.has_own_rules:
        return _costs_by_scoring_again(result, matches, mistakes)
    truth, score = result.truth, result.detections.score
    rescues = np.zeros(len(score), bool)
    rescues[mistakes.rescuer[mistakes.rescuer != NO_MATCH]] = True
    rows, start, classes = matches.ranking.order, matches.ranking.start, len(truth.class_names)
    outcome, kind = matches.outcome[rows], mistakes.kind[rows]
    objects = np.bincount(truth.label[matches.counted], minlength=classes).astype(float)

    def ap_of(outcomes: Codes, start: Indices = start, objects: Floats = objects) -> Floats:
        return np.asarray(score_classes(outcomes[None], start, objects, result.protocol).ap[0])

    # A fixed false positive leaves its class's list, unless a tighter box makes it a hit.
    fixed = [np.where(kind == k, np.int8(Outcome.IGNORED), outcome) for k in range(len(KINDS))]
    fixed[LOCATION][(kind == LOCATION) & rescues[rows]] = Outcome.TRUE_POSITIVE
    ap, gained = ap_of(outcome), list(map(ap_of, fixed))

    # With the right name, other classes' boxes join a list, after any of equal score.
    renamed = np.flatnonzero(mistakes.object_kind == CLASS)
    label, joining = truth.label[renamed], score[mistakes.rescuer[renamed]]
    listed = by_class(result.detections.label[rows], score[rows])
    places = np.searchsorted(listed, by_class(label, joining), side="right")
    longer = start + np.append(0, np.bincount(label, minlength=classes).cumsum()).astype(np.int32)
    gained[CLASS] = ap_of(np.insert(fixed[CLASS], places, Outcome.TRUE_POSITIVE), longer)

    # Missed objects are taken away, since nothing says what score a box on them would have. With
    # nothing left to find, a class scores as a perfect one and stays in the mean.
    left = objects - np.bincount(truth.label[mistakes.object_kind == MISSED], minlength=classes)
    perfect = score_lists(np.array([[Outcome.TRUE_POSITIVE]], np.int8), np.ones(1), result.protocol)
    gained[MISSED] = np.where((objects > 0) & (left == 0), perfect.ap, ap_of(outcome, start, left))
    return ap, np.column_stack(gained) - ap[:, None]


def _costs_by_scoring_again(
    result: Result, matches: Matches, mistakes: Mistakes
) -> tuple[Floats, Floats2D]:
    """Where AP does not follow from a list of outcomes alone, each fix is made in the data."""
    truth, found = result.truth, result.detections
    protocol = replace(result.protocol, iou=(matches.iou,))

    def ap_of(truth: GroundTruth, found: Detections, kept: Flags) -> Floats:
        found = found._take(np.flatnonzero(kept))
        if kitti := result._kitti:
            metrics = type(kitti)(truth, found, kitti.others, protocol).metrics()
        else:
            metrics = Result(truth, found, protocol)._metrics
        return np.asarray(metrics.ap[0, 0])

    gained = []
    for kind in range(MISSED):
        objects = np.flatnonzero(mistakes.object_kind == kind)
        rescuers, kept = mistakes.rescuer[objects], mistakes.kind != kind
        label, boxes, kept[rescuers] = found.label.copy(), found.boxes.copy(), True
        label[rescuers] = truth.label[objects]
        if kind == LOCATION:
            corners = to_corners(truth.boxes[objects], truth.frame)
            boxes[rescuers] = corners if has_corners(found.frame) else to_layout(corners, "xywh")
        gained.append(ap_of(truth, replace(found, label=label, boxes=boxes), kept))
    # A missed object stops counting. It stays, or its image could lose its last one.
    missed, everything = mistakes.object_kind == MISSED, np.ones(len(found), bool)
    spared = replace(truth, difficult=truth.difficult | missed)
    spared = spared if protocol.levels else truth._take(np.flatnonzero(~missed))
    gained.append(ap_of(spared, found, everything))
    ap = ap_of(truth, found, everything) if matches.iou != result.protocol.iou[0] else None
    ap = result._metrics.ap[0, 0] if ap is None else ap
    # With nothing left to find, a class scores as a perfect one and stays in the mean.
    return ap, np.nan_to_num(np.column_stack(gained), nan=1) - ap[:, None]


def by_class(label: Indices, score: Floats) -> NDArray[np.complex128]:
    """Return keys that sort by class and then best first, as complex numbers do by their parts."""
    return np.asarray(label - 1j * score)
