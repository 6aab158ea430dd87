"""The AP that each class would gain if one kind of error were fixed, and the others stayed."""

import numpy as np
from numpy.typing import NDArray

from ..kernels.arrays import Codes, Floats, Floats2D, Indices
from ..kernels.matching import NO_MATCH
from ..scoring.ap import score_classes, score_lists
from ..scoring.matching import Matches, Outcome
from ..scoring.result import Result
from .mistakes import CLASS, KINDS, LOCATION, MISSED, Mistakes


def error_costs(result: Result, matches: Matches, mistakes: Mistakes) -> tuple[Floats, Floats2D]:
    """Return each class's AP at the matches' threshold, and its gains as [class, kind]."""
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


def by_class(label: Indices, score: Floats) -> NDArray[np.complex128]:
    """Return keys that sort by class and then best first, as complex numbers do by their parts."""
    return np.asarray(label - 1j * score)
