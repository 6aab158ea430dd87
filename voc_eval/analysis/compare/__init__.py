"""`compare`: whether one model beats another by more than the choice of test images explains."""

from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, Literal

import numpy as np

from ...dataset import Shapes
from ...findings import InputError, Notice, warn
from ...kernels.arrays import Flags, Floats, Floats2D
from ...output import SCHEMA, Tabular, data_frame, jsonable
from ...protocol import RULES, Protocol
from ...scoring.digest import digest
from ...scoring.result import Result, takes_results
from ..bootstrap import (
    FEWEST_IMAGES,
    ROUNDING,
    chance_bar,
    deviations,
    images_with_objects,
    interval_of_difference,
    resample,
    rests_on_rare_classes,
    sampling_caveats,
    settings,
)
from ..shared_truth import SharedGroundTruth
from .model_names import attributed

if TYPE_CHECKING:
    from pandas import DataFrame


@dataclass(frozen=True)
class Difference:
    """A metric of both models, their difference, and its 95% confidence interval."""

    a: float
    b: float
    map: float  # for a class: the difference in its AP
    low: float
    high: float
    winner: Literal["A", "B"] | None  # for a class: after allowing for the number of classes


@dataclass(frozen=True, repr=False)
class Comparison(Tabular):
    """The result of `compare`. Metrics are fractions, and an undefined metric is NaN.

    Attributes:
        difference: The mAPs `a` and `b`, their difference `map` (B minus A), the ends `low` and
            `high` of its 95% confidence interval, and the `winner`: "A", "B" or None.
        classes: The same for the AP of each class. A winner is named only if the difference is
            significant after a correction for the number of classes.
        verdict: The conclusion, in words.
        protocol: The scoring rules of both results.
        resamples: The number of bootstrap resamples.
        seed: The random seed of the bootstrap.
        warnings: The warnings of both results, then those of the comparison.
    """

    difference: Difference
    classes: dict[str, Difference]
    verdict: str
    protocol: Protocol
    resamples: int
    seed: int
    warnings: tuple[Notice, ...]

    def __repr__(self) -> str:
        return f"<Comparison: {self.verdict}>"

    def to_pandas(self) -> "DataFrame":
        """Return a row per class, with both APs, their difference, its interval and the winner."""
        table = data_frame({name: vars(row) for name, row in self.classes.items()})
        return table.rename(columns={"map": "difference"})

    def to_dict(self) -> dict[str, Any]:
        """Return the JSON report."""
        report = {
            "schema": SCHEMA,
            "protocol": self.protocol.to_dict(),
            "bootstrap": settings(self.resamples, self.seed),
            "difference": vars(self.difference),
            "verdict": self.verdict,
            "classes": {name: vars(row) for name, row in self.classes.items()},
            "warnings": [notice.to_dict() for notice in self.warnings],
        }
        return dict(jsonable(report))


@takes_results
def compare(a: Result, b: Result, *, resamples: int = 1000, seed: int = 0) -> Comparison:
    """Test whether model B is better than model A, with a paired bootstrap over the images.

    Args:
        a: The result of model A.
        b: The result of model B, with the same ground truth and protocol.
        resamples: The number of bootstrap resamples, at least 100.
        seed: The random seed. The same seed gives the same intervals on any number of threads.

    Returns:
        The differences in mAP and in each class's AP, with confidence intervals and a verdict.

    Examples:
        >>> import voc_eval
        >>> result = voc_eval.evaluate("fixtures/demo/dataset", "fixtures/demo/good")
        >>> poor = voc_eval.evaluate("fixtures/demo/dataset", "fixtures/demo/poor")
        >>> voc_eval.compare(poor, result).difference.winner
        'B'
    """
    check_comparable(a, b)
    drawn_a, drawn_b = resample([a, b], resamples, seed)
    names = list({**a.ap, **b.ap})  # each model may detect classes that the ground truth lacks
    ap_a, ap_b = (_by_name(r, np.array([list(r.ap.values())]), names)[0] for r in (a, b))
    drawn = _by_name(b, drawn_b.ap, names) - _by_name(a, drawn_a.ap, names)

    overall, by_class = images_with_objects(a)
    images = _by_name(a, by_class[None].astype(float), names)[0]
    tested = images >= FEWEST_IMAGES
    clear = np.zeros(len(names), bool)
    clear[tested] = _beyond_chance((ap_b - ap_a)[tested], drawn[:, tested], images[tested])
    classes = {
        name: _difference(float(ap_a[k]), float(ap_b[k]), drawn[:, k], clear[k])
        for k, name in enumerate(names)
    }
    means = drawn_b.map - drawn_a.map
    odd = [names[k] for k in np.flatnonzero(np.isnan(ap_a) != np.isnan(ap_b))]
    difference = _difference(a.map, b.map, means, overall >= FEWEST_IMAGES and not odd)
    by_map = _overall_verdict(difference, overall, rests_on_rare_classes(by_class))
    by_map = (
        "The two mAPs are averaged over different classes, so no winner is named."
        if odd
        else by_map
    )
    verdict = f"{by_map} {_class_verdict(classes, tested)}".strip()
    caveats = tuple(sampling_caveats(a, means, overall, by_class))
    if odd:
        message = (
            "Some classes count in the mAP of only one model. Evaluate both models with "
            "no_gt='skip'"
        )
        caveats += (Notice.about("different-classes", message, odd),)
    warn(caveats := a._unaccepted(caveats))
    warnings = (*attributed({"A": a.warnings, "B": b.warnings}), *caveats)
    return Comparison(difference, classes, verdict, a.protocol, resamples, seed, warnings)


def evaluate_both(
    truth: Any, a: Any, b: Any, protocol: str | None = None, **options: Any
) -> tuple[Result, Result]:
    """Evaluate two models on the same images and classes. The options are those of `evaluate`."""
    shared = SharedGroundTruth(truth, {"A": a, "B": b}, protocol, options)
    return shared.score("A"), shared.score("B")


def check_comparable(a: Result, b: Result) -> None:
    if rules := [rule for rule in RULES if getattr(a.protocol, rule) != getattr(b.protocol, rule)]:
        raise InputError(
            f"the two results were scored under different rules ({', '.join(rules)})",
            remedy="Evaluate both models with the same protocol.",
            kind="not-comparable",
        )
    one, other = a.truth, b.truth
    # Normalised boxes become pixels only beside detections that bring the images' sizes.
    columns = ["image", "difficult", "crowd"]
    if one.frame == other.frame:
        columns.append("boxes")
    names, others = (np.array(truth.class_names, object)[truth.label] for truth in (one, other))
    if not (
        one.image_ids == other.image_ids
        and np.array_equal(names, others)
        and (a.protocol.iou_type == "bbox" or _same_shapes(one.shapes, other.shapes))
        and all(np.array_equal(getattr(one, name), getattr(other, name)) for name in columns)
        and (one.frame != other.frame or digest(one, a.protocol) == digest(other, b.protocol))
    ):
        raise InputError(
            "the two results have different images or objects",
            remedy="Evaluate both models with the same ground truth and image set.",
            kind="not-comparable",
        )


def _same_shapes(one: Shapes | None, other: Shapes | None) -> bool:
    return one is other or (one.records() if one else []) == (other.records() if other else [])


def _by_name(result: Result, table: Floats2D, names: list[str]) -> Floats2D:
    """Put a table's columns, one for each of the result's classes, in the order of `names`."""
    column = {name: label for label, name in enumerate(result.ap)}
    padded = np.column_stack([table, np.full(len(table), np.nan)])
    return padded[:, [column.get(name, -1) for name in names]]


def _beyond_chance(difference: Floats, drawn: Floats2D, images: Floats) -> Flags:
    """Mark the classes whose difference is too large for chance, given that all are tested.

    Each difference is measured in its own standard errors. It must exceed what the largest of
    all classes' deviations reaches in 95% of the resamples. Unlike Bonferroni's correction, this
    needs no more resamples for more classes.
    """
    error, largest = deviations(drawn)
    return np.asarray(np.abs(difference) > chance_bar(largest, images) * error)


def _difference(a: float, b: float, drawn: Floats, may_win: bool) -> Difference:
    ends = interval_of_difference(drawn, b - a)
    winner: Literal["A", "B"] | None = None
    if may_win and ends.low > ROUNDING:
        winner = "B"
    elif may_win and ends.high < -ROUNDING:
        winner = "A"
    return Difference(a, b, b - a, ends.low, ends.high, winner)


def _overall_verdict(difference: Difference, images: int, too_narrow: bool) -> str:
    if np.isnan([difference.map, difference.low]).any():
        return "The models cannot be compared, because the mAP is undefined."
    values = (
        f"B minus A is {100 * difference.map:+.2f} points of mAP (95% interval"
        f" {100 * difference.low:+.2f} to {100 * difference.high:+.2f})"
    )
    if difference.winner:
        finding = f"{'B beats A' if difference.winner == 'B' else 'A beats B'}: {values}."
        if too_narrow:
            finding += (
                " But rare classes make that interval too narrow, so do not trust a small "
                "difference."
            )
        return finding
    if images < FEWEST_IMAGES:
        return f"There are too few images to name a winner: {values}."
    return f"These images do not show that either model is better: {values}."


def _class_verdict(classes: dict[str, Difference], tested: Flags) -> str:
    if (count := int(tested.sum())) == 0 or len(classes) == 1:
        return ""
    findings = []
    for model in "BA":
        won = [name for name, row in classes.items() if row.winner == model]
        won.sort(key=lambda name: -abs(classes[name].map))
        listed = (
            ", ".join(won) if len(won) <= 6 else f"{', '.join(won[:5])} and {len(won) - 5} more"
        )
        findings += [f"{model} is better on {listed}"] if won else []
    if count == 1:
        finding = "; ".join(findings) or "it shows no clear difference"
        return f"Only one class has enough images to test, and {finding}."
    finding = "; ".join(findings) or "no single class shows a clear difference"
    return f"After correcting for the {count} classes tested, {finding}."
