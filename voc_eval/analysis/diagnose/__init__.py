"""`diagnose`: why the AP is as low as it is."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import asdict, dataclass
from itertools import islice
from typing import TYPE_CHECKING, Any, Literal

import numpy as np

from ...dataset import GIVE_SIZES
from ...findings import InputError, Notice, warn
from ...kernels.arrays import Codes, Floats, Indices, Longs, Longs2D
from ...lazy import cached_property
from ...output import SCHEMA, Tabular, jsonable
from ...protocol import Protocol
from ...scoring.ap import mean_ap
from ...scoring.result import Result, takes_results
from ..detection_curves import Threshold, kept_at
from .beyond_limit import BeyondLimit, beyond_limit
from .calibration import Calibration, calibration_of
from .confusion import (
    ConfusedPair,
    Confusion,
    ImageErrors,
    balanced_score,
    confusion_at,
    image_errors,
    most_confused,
)
from .listings import (
    BOX_COLUMNS,
    IMAGE_COLUMNS,
    SUSPECT_COLUMNS,
    TEXT_COLUMNS,
    box_rows,
    suspect_rows,
)
from .mistakes import KINDS, MISSED, NO_ERROR, Mistakes, error_costs, find_mistakes
from .subsets import GroupSource, Subset, by_group, by_size, load_groups
from .suspects import Suspects, find_suspects

if TYPE_CHECKING:
    import pandas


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
    confused: ConfusedPair | None = None  # the matrix's cell that it shares with that class


@dataclass(frozen=True, eq=False, repr=False)
class Diagnosis(Tabular):
    """The result of `diagnose`. Metrics are fractions, and an undefined metric is NaN.

    Attributes:
        protocol: The scoring rules.
        iou: The IoU threshold of everything here except `sizes` and `groups`.
        map: The mAP at that threshold.
        errors: For each kind of error, its `count`, the `misses` that it causes, and its `cost`:
            the mAP gained by fixing only that kind.
        beyond_limit: The objects that were found only by detections beyond the protocol's limit on
            detections, and their cost.
        classes: The AP and the errors of each class.
        score_threshold: The confidence threshold of `confusion` and `worst_images`.
        confusion: The confusion matrix.
        worst_images: The images with the most false positives and missed objects.
        calibration: The precision in bins of the confidence score, and the expected calibration
            error: `ece = sum(count * abs(precision - score)) / sum(count)` over the bins.
        sizes: The AP by object size.
        groups: The AP of each group of images.
        warnings: The warnings of the result, then those of the diagnosis.
    """

    protocol: Protocol
    iou: float
    map: float
    errors: dict[str, ErrorCost]
    beyond_limit: BeyondLimit
    classes: dict[str, ClassDiagnosis]
    score_threshold: float | dict[str, float]
    confusion: Confusion
    worst_images: list[ImageErrors]
    calibration: Calibration
    sizes: dict[str, Subset]
    groups: dict[str, Subset]
    warnings: tuple[Notice, ...]
    _mistakes: Mistakes
    _found_beyond: Indices  # per object: the detection beyond the limit that finds it
    _result: Result

    def __repr__(self) -> str:
        costs = ", ".join(f"{kind} {error.cost:.4f}" for kind, error in self.errors.items())
        iou = self.protocol.iou_in_words(self.iou)
        return f"<Diagnosis: mAP {self.map:.4f} at {iou}; costs: {costs}>"

    def to_dict(self) -> dict[str, Any]:
        """Return the JSON report."""
        report = {
            "schema": SCHEMA,
            "protocol": self.protocol.to_dict(),
            "iou": self.iou,
            "map": self.map,
            "errors": {kind: vars(error) for kind, error in self.errors.items()},
            "beyond_limit": vars(self.beyond_limit),
            "classes": {name: asdict(row) for name, row in self.classes.items()},
            "score_threshold": self.score_threshold,
            "confusion": self.confusion.to_dict(),
            "worst_images": [vars(image) for image in self.worst_images],
            "calibration": asdict(self.calibration),
            "sizes": {name: vars(subset) for name, subset in self.sizes.items()},
            "groups": {name: vars(subset) for name, subset in self.groups.items()},
            "warnings": [notice.to_dict() for notice in self.warnings],
        }
        return dict(jsonable(report))

    def suspects(self, most: int | None = None) -> list[dict[str, Any]]:
        """List likely label errors in the ground truth, the most likely first.

        Args:
            most: The maximum number to list. By default all, including very unlikely ones.

        Returns:
            The rows of `diagnose --suspects`. `kind` is "missing", "wrong-class" or "loose".
            `class` is the predicted class, and the rows are sorted by `score`.

        Examples:
            >>> from voc_eval import Detections, GroundTruth, evaluate
            >>> both = dict(image_ids=["a"], class_names=["cat"], image=[0], label=[0])
            >>> truth = GroundTruth(**both, boxes=[[10, 10, 50, 120]])
            >>> found = Detections(**both, boxes=[[10, 10, 50, 50]], score=[0.9])
            >>> (first,) = diagnose(evaluate(truth, found)).suspects(1)
            >>> first["image"], first["kind"], first["class"]
            ('a', 'loose', 'cat')
        """
        if most is not None and most < 0:
            raise InputError(f"the number of suspects is {most}", remedy="Give 0 or more.")
        header, rows = self._listing("suspects")
        return [dict(zip(header, row, strict=True)) for row in islice(rows, most)]

    def to_pandas(
        self, table: Literal["classes", "boxes", "suspects", "images"] = "classes"
    ) -> "pandas.DataFrame":
        """Return one of the tables as a DataFrame. It needs pandas.

        Args:
            table: "classes" has a row for each class, with its `ap`, `confused_with`, and each
                kind's values, as in `location_count`, `location_misses` and `location_cost`.
                "boxes" is what `diagnose --csv` writes, "suspects" what `--suspects` writes, and
                "images" what `--images-csv` writes.

        Returns:
            A new DataFrame. The "classes" and "images" tables are indexed by name.

        Examples:
            >>> from voc_eval import Detections, GroundTruth, evaluate
            >>> both = dict(image_ids=["a"], class_names=["cat"], image=[0], label=[0])
            >>> truth = GroundTruth(**both, boxes=[[10, 10, 50, 50]])
            >>> found = Detections(**both, boxes=[[10, 10, 50, 120]], score=[0.9])
            >>> diagnosis = diagnose(evaluate(truth, found))
            >>> float(diagnosis.to_pandas().loc["cat", "location_cost"])
            1.0
            >>> diagnosis.to_pandas("boxes")["outcome"].tolist()
            ['fp', 'miss']
        """
        import pandas

        header, rows = self._listing(table)
        frame = pandas.DataFrame(list(rows), columns=header)
        if table == "classes":
            return frame.set_index("class")
        if table == "images":
            return frame.set_index("image")
        # A column of empty cells would not be one of numbers.
        return frame.astype({name: float for name in header if name not in TEXT_COLUMNS})

    @cached_property
    def _suspects(self) -> Suspects:
        return find_suspects(self._result, self._result.matches(self.iou), self._mistakes)

    def _listing(self, table: str) -> tuple[Sequence[str], Iterator[Sequence[object]]]:
        """Return a table's header and rows."""
        result = self._result
        if table == "boxes":
            return BOX_COLUMNS, box_rows(result, result.matches(self.iou), self._mistakes)
        if table == "suspects":
            return SUSPECT_COLUMNS, suspect_rows(result, self._suspects)
        if table == "images":
            kept = kept_at(result, self.score_threshold)[1]
            return IMAGE_COLUMNS, (
                [
                    own.image,
                    own.objects,
                    own.objects - own.misses,
                    own.false_positives,
                    own.misses,
                    own.file,
                ]
                for own in image_errors(result, result.matches(self.iou), kept)
            )
        if table != "classes":
            raise InputError(
                f"there is no table {table!r}", remedy="Use classes, boxes, suspects or images."
            )
        values = [f"{kind}_{field}" for kind in KINDS for field in ErrorCost.__annotations__]
        return ["class", "ap", "confused_with", *values], (
            [
                name,
                row.ap,
                row.confused_with,
                *(n for e in row.errors.values() for n in vars(e).values()),
            ]
            for name, row in self.classes.items()
        )


@takes_results
def diagnose(
    result: Result,
    *,
    iou: float | None = None,
    score_threshold: Threshold | None = None,
    groups: GroupSource | None = None,
    worst: int = 10,
    encoding: str | None = None,
) -> Diagnosis:
    """Sort false positives and missed objects into kinds of error, and measure what each costs.

    The kinds are class, location, both, duplicate, background and missed. The cost of a kind is the
    mAP with those errors fixed, minus the actual mAP.

    Args:
        result: The result of `evaluate`.
        iou: The IoU threshold at which errors are judged. By default the protocol's lowest.
        score_threshold: The confidence threshold for the confusion matrix and the worst images, in
            any form that `counts_at` takes. By default the one with the highest F1.
        groups: A table of images and their groups, or a mapping from an image id to its group or
            groups. AP is computed for each group.
        worst: How many of the worst images to list.
        encoding: The encoding of the table of groups, if it is not Unicode.

    Returns:
        The errors and their costs, the confusion matrix, calibration, AP by object size and by
        group, and likely label errors.

    Examples:
        >>> from voc_eval import Detections, GroundTruth, evaluate
        >>> both = dict(image_ids=["a"], class_names=["cat"], image=[0], label=[0])
        >>> truth = GroundTruth(**both, boxes=[[10, 10, 50, 50]])
        >>> found = Detections(**both, boxes=[[10, 10, 50, 120]], score=[0.9])
        >>> diagnose(evaluate(truth, found)).errors["location"]
        ErrorCost(count=1, misses=1, cost=1.0)
    """
    if isinstance(score_threshold, float) and not math.isfinite(score_threshold):
        raise InputError(
            f"the score threshold is {score_threshold}", remedy="Give a finite number."
        )
    if worst < 0:
        raise InputError(f"the number of worst images is {worst}", remedy="Give 0 or more.")
    truth, protocol, matches = result.truth, result.protocol, result.matches(iou)
    members, notices = ({}, ()) if groups is None else load_groups(groups, truth, encoding)
    given = balanced_score(result, matches) if score_threshold is None else score_threshold
    score, kept = kept_at(result, given)

    mistakes = find_mistakes(result, matches)
    ap, costs = error_costs(result, matches, mistakes)
    counts = _tally(result.detections.label, mistakes.kind, len(ap))
    misses = _tally(truth.label, mistakes.object_kind, len(ap))
    counts[:, MISSED] = misses[:, MISSED]
    confusion = confusion_at(result, matches, mistakes, kept)
    pairs = most_confused(result, mistakes, confusion)
    mean_costs = np.array(
        [mean_ap(column, protocol, result._metrics.weights) for column in costs.T]
    )

    mean = result.map_by_iou.get(matches.iou, mean_ap(ap, protocol, result._metrics.weights))
    beyond, found_beyond = beyond_limit(result, matches, mean)

    notices = (*notices, *_caveats(result, score))
    warn(notices)
    return Diagnosis(
        protocol=protocol,
        iou=matches.iou,
        map=mean,
        errors=_by_kind(counts.sum(axis=0), misses.sum(axis=0), mean_costs),
        beyond_limit=beyond,
        classes={
            name: ClassDiagnosis(
                float(ap[k]),
                _by_kind(counts[k], misses[k], costs[k]),
                pairs[name].other(name) if name in pairs else None,
                pairs.get(name),
            )
            for k, name in enumerate(truth.class_names)
        },
        score_threshold=score,
        confusion=confusion,
        worst_images=[
            row
            for row in image_errors(result, matches, kept, worst)
            if row.false_positives or row.misses
        ],
        calibration=calibration_of(result, matches),
        sizes=by_size(result),
        groups=by_group(result, members),
        warnings=(*result.warnings, *notices),
        _mistakes=mistakes,
        _found_beyond=found_beyond,
        _result=result,
    )


def _tally(label: Indices, kind: Codes, classes: int) -> Longs2D:
    """Count the errors as [class, kind]."""
    cells = (label * len(KINDS) + kind)[kind != NO_ERROR]
    return np.bincount(cells, minlength=classes * len(KINDS)).reshape(classes, len(KINDS))


def _by_kind(counts: Longs, misses: Longs, costs: Floats) -> dict[str, ErrorCost]:
    errors = map(ErrorCost, counts.tolist(), misses.tolist(), costs.tolist())
    return dict(zip(KINDS, errors, strict=True))


def _caveats(result: Result, score: float | dict[str, float]) -> Iterator[Notice]:
    highest = result.detections.score.max() if len(result.detections) else math.inf
    if not isinstance(score, dict) and score > highest:
        yield Notice(
            "score-above-all",
            f"No detection reaches the score {score:g}; the highest is {highest:g}. The confusion "
            "matrix and the worst images show only missed objects.",
        )
    if result.truth.frame == "unit" and not result.protocol.areas[1:]:  # else the result says so
        yield Notice(
            "unknown-areas",
            "There is no AP by object size, because the boxes are normalised and the image sizes "
            "are unknown",
            advice=GIVE_SIZES,
        )
