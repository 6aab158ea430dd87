"""`diagnose`: why the AP is as low as it is."""

import math
from collections.abc import Iterator
from dataclasses import asdict, dataclass
from typing import Any

import numpy as np

from ..errors import InputError, Notice, warn
from ..kernels.arrays import Codes, Floats, Indices, Longs, Longs2D
from ..output import SCHEMA, jsonable
from ..protocol import Protocol
from ..scoring.ap import mean_ap
from ..scoring.result import Result, require_results
from .confusion import (
    Confusion,
    ImageErrors,
    balanced_score,
    confusion_at,
    most_confused,
    worst_images,
)
from .costs import error_costs
from .groups import GroupSource, load_groups
from .mistakes import KINDS, MISSED, NO_ERROR, Mistakes, find_mistakes
from .subsets import Subset, by_group, by_size


@dataclass(frozen=True)
class ErrorCost:
    """One kind of error."""

    count: int  # of false positives; for "missed", of objects
    misses: int  # objects that were not found because of it
    cost: float  # the AP that fixing this kind alone would gain


@dataclass(frozen=True)
class ClassDiagnosis:
    """One class. A class error costs both the class that was named and the true one."""

    ap: float
    errors: dict[str, ErrorCost]
    confused_with: str | None


@dataclass(frozen=True, eq=False, repr=False)
class Diagnosis:
    """What `diagnose` found. Figures are fractions, and what is undefined is NaN."""

    protocol: Protocol
    iou: float  # the threshold of everything here but `sizes` and `groups`
    map: float
    errors: dict[str, ErrorCost]  # by kind
    classes: dict[str, ClassDiagnosis]
    score_threshold: float  # the least score that `confusion` and `worst_images` count
    confusion: Confusion
    worst_images: list[ImageErrors]
    sizes: dict[str, Subset]
    groups: dict[str, Subset]
    warnings: tuple[Notice, ...]  # the result's, then its own
    _mistakes: Mistakes

    def __repr__(self) -> str:
        costs = ", ".join(f"{kind} {error.cost:.4f}" for kind, error in self.errors.items())
        return f"<Diagnosis: mAP {self.map:.4f} at IoU {self.iou:g}; costs: {costs}>"

    def to_dict(self) -> dict[str, Any]:
        """Return the JSON report."""
        report = {
            "schema": SCHEMA,
            "protocol": self.protocol.to_dict(),
            "iou": self.iou,
            "map": self.map,
            "errors": {kind: vars(error) for kind, error in self.errors.items()},
            "classes": {name: asdict(row) for name, row in self.classes.items()},
            "score_threshold": self.score_threshold,
            "confusion": self.confusion.to_dict(),
            "worst_images": [vars(image) for image in self.worst_images],
            "sizes": {name: vars(subset) for name, subset in self.sizes.items()},
            "groups": {name: vars(subset) for name, subset in self.groups.items()},
            "warnings": [notice.to_dict() for notice in self.warnings],
        }
        return dict(jsonable(report))


def diagnose(
    result: Result,
    *,
    iou: float | None = None,
    score_threshold: float | None = None,
    groups: GroupSource | None = None,
    worst: int = 10,
    encoding: str | None = None,
) -> Diagnosis:
    """Give every false positive and miss a kind, and say what each kind costs.

    Errors are judged at one threshold, `iou`: by default the protocol's lowest. The confusion
    matrix and the `worst` images count detections from `score_threshold` up: by default, from the
    score that gives the highest F1. `groups` is a table of images and their groups, or a mapping
    from an image's id to its group or groups; each group gets an AP of its own. `encoding` is the
    table's, if that is not Unicode.
    """
    require_results(result)
    if score_threshold is not None and not math.isfinite(score_threshold):
        raise InputError(
            f"the score threshold is {score_threshold}", remedy="Give a finite number."
        )
    if worst < 0:
        raise InputError(f"the number of worst images is {worst}", remedy="Give 0 or more.")
    truth, protocol, matches = result.truth, result.protocol, result.matches(iou)
    members, notices = ({}, ()) if groups is None else load_groups(groups, truth, encoding)
    score = balanced_score(result, matches) if score_threshold is None else float(score_threshold)

    mistakes = find_mistakes(result, matches)
    ap, costs = error_costs(result, matches, mistakes)
    counts = _tally(result.detections.label, mistakes.kind, len(ap))
    misses = _tally(truth.label, mistakes.object_kind, len(ap))
    counts[:, MISSED] = misses[:, MISSED]
    partners = most_confused(result, matches, mistakes)
    mean_costs = np.array([mean_ap(column, protocol) for column in costs.T])

    notices = (*notices, *_caveats(result, score))
    warn(notices)
    return Diagnosis(
        protocol=protocol,
        iou=matches.iou,
        map=result.map_by_iou.get(matches.iou, mean_ap(ap, protocol)),
        errors=_by_kind(counts.sum(axis=0), misses.sum(axis=0), mean_costs),
        classes={
            name: ClassDiagnosis(
                float(ap[k]), _by_kind(counts[k], misses[k], costs[k]), partners[k]
            )
            for k, name in enumerate(truth.class_names)
        },
        score_threshold=score,
        confusion=confusion_at(result, matches, mistakes, score),
        worst_images=worst_images(result, matches, score, worst),
        sizes=by_size(result),
        groups=by_group(result, members),
        warnings=(*result.warnings, *notices),
        _mistakes=mistakes,
    )


def _tally(label: Indices, kind: Codes, classes: int) -> Longs2D:
    """Count the errors as [class, kind]."""
    cells = (label * len(KINDS) + kind)[kind != NO_ERROR]
    return np.bincount(cells, minlength=classes * len(KINDS)).reshape(classes, len(KINDS))


def _by_kind(counts: Longs, misses: Longs, costs: Floats) -> dict[str, ErrorCost]:
    errors = map(ErrorCost, counts.tolist(), misses.tolist(), costs.tolist())
    return dict(zip(KINDS, errors, strict=True))


def _caveats(result: Result, score: float) -> Iterator[Notice]:
    if len(result.detections) and score > (highest := result.detections.score.max()):
        yield Notice(
            "score-above-all",
            f"No detection reaches the score {score:g}; the highest is {highest:g}. So the"
            " confusion matrix and the worst images show only misses.",
        )
    if result.truth.frame == "unit" and not result.protocol.areas[1:]:  # else the result says so
        yield Notice(
            "unknown-areas",
            "There is no AP by object size, because the boxes are normalised and the images' sizes"
            " unknown. Give --images or --image-size to get it.",
        )
