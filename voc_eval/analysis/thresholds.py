"""Choosing the score cut-offs to deploy."""

import math
from collections.abc import Iterator
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import numpy as np

from ..curves.counts import Counts, f_beta, ratio
from ..findings import InputError, Notice, warn
from ..kernels.arrays import Floats
from ..output import SCHEMA, Tabular, data_frame, jsonable
from ..protocol import Protocol
from ..scoring.result import Result, takes_results
from .detection_curves import CutOff, DetectionCurve, class_curves, counts_at, pooled_curve

if TYPE_CHECKING:
    from pandas import DataFrame

_NOTHING = dict.fromkeys(Counts(0, 0, 0).to_dict())


@dataclass(frozen=True)
class Goal:
    """The best F-beta, or a limit on precision, recall or false positives per image."""

    kind: str  # "beta", "precision", "recall" or "fppi"
    value: float

    def __post_init__(self) -> None:
        if self.kind == "beta":
            f_beta(1, 0, 0, self.value)  # refuses a beta that it cannot use
        elif self.kind == "fppi" and not 0 <= self.value < math.inf:
            raise InputError(f"fppi is {self.value:g}", remedy="Give 0 or more.", kind="bad-rule")
        elif self.kind != "fppi" and not 0 < self.value <= 1:
            remedy = "Give a fraction above 0 and up to 1, as in 0.9."
            raise InputError(f"{self.kind} is {self.value:g}", remedy=remedy, kind="bad-rule")

    @classmethod
    def among(cls, **given: float | None) -> "Goal":
        """Return the one goal that is given, or else the best F1."""
        goals = [cls(kind, float(value)) for kind, value in given.items() if value is not None]
        if len(goals) > 1:
            kinds = " and ".join(goal.kind for goal in goals)
            raise InputError(
                f"{kinds} are different goals", remedy="Give only one.", kind="bad-rule"
            )
        return goals[0] if goals else cls("beta", 1.0)

    @property
    def beta(self) -> float:
        """That of the F-score to show."""
        return self.value if self.kind == "beta" else 1

    def __str__(self) -> str:
        return {
            "beta": f"the best F{self.value:g}",
            "precision": f"the best recall with a precision of {100 * self.value:.10g}% or more",
            "recall": f"the best precision with a recall of {100 * self.value:.10g}% or more",
            "fppi": f"the best recall with at most {self.value:.10g} false positives per image",
        }[self.kind]

    def allows(self, measured: Any) -> Any:
        if self.kind == "beta":
            return measured > 0
        return measured <= self.value if self.kind == "fppi" else measured >= self.value

    def measure(self, curve: DetectionCurve) -> Floats:
        """Return the metric that the goal speaks of, at each point."""
        return curve.f_beta(self.value) if self.kind == "beta" else getattr(curve, self.kind)


@dataclass(frozen=True)
class Choice:
    """One cut-off. Keeping the detections with `score >= threshold` gives exactly `counts`.

    Where no cut-off that finds an object meets the goal, `threshold` is NaN and `counts` None.
    """

    threshold: float
    counts: Counts | None
    fppi: float
    objects: int
    best_possible: float  # of the goal's own metric, over the cut-offs that find an object
    log_average_miss_rate: float  # of the whole curve

    @property
    def met(self) -> bool:
        return self.counts is not None

    def to_dict(self) -> dict[str, Any]:
        values = {key: value for key, value in vars(self).items() if key != "counts"}
        counts = self.counts.to_dict() if self.counts else _NOTHING
        return dict(jsonable({"threshold": self.threshold, "met": self.met, **counts, **values}))


@dataclass(frozen=True, repr=False)
class Thresholds(Tabular):
    """The confidence thresholds that `choose_thresholds` found.

    Attributes:
        protocol: The scoring rules.
        iou: The IoU threshold at which the detections were matched.
        goal: What was maximised.
        classes: For each class, its best `threshold` and the `counts` there. If the goal cannot be
            met, they are NaN and None.
        shared: The best single threshold for all classes, judged on their summed counts.
        at_shared: The counts of each class at the shared threshold, or None if there is none.
        warnings: The warnings of the result, then those about goals that cannot be met.
    """

    protocol: Protocol
    iou: float
    goal: Goal
    classes: dict[str, Choice]
    shared: Choice
    at_shared: CutOff | None
    warnings: tuple[Notice, ...]

    def __repr__(self) -> str:
        return f"<Thresholds: {self.goal}, shared threshold {self.shared.threshold:g}>"

    def to_pandas(self) -> "DataFrame":
        """Return a row for each class, with its threshold and the counts at that threshold."""
        return data_frame(self.to_dict()["classes"])

    def to_dict(self) -> dict[str, Any]:
        """Return the JSON report."""

        def entry(choice: Choice) -> dict[str, Any]:
            if self.goal.kind != "beta":
                return choice.to_dict()
            score = choice.counts.f_beta(self.goal.value) if choice.counts else None
            return choice.to_dict() | {"f_beta": score}

        under_shared = self.at_shared.to_dict()["classes"] if self.at_shared else None
        return {
            "schema": SCHEMA,
            "protocol": jsonable(self.protocol.to_dict()),
            "iou": self.iou,
            "goal": {self.goal.kind: self.goal.value},
            "classes": {name: entry(choice) for name, choice in self.classes.items()},
            "shared": entry(self.shared) | {"classes": under_shared},
            "warnings": [notice.to_dict() for notice in self.warnings],
        }


@takes_results
def choose_thresholds(
    result: Result,
    *,
    beta: float | None = None,
    precision: float | None = None,
    recall: float | None = None,
    fppi: float | None = None,
    iou: float | None = None,
) -> Thresholds:
    """Find the best confidence threshold for each class, and the best one for all classes.

    Give at most one of `beta`, `precision`, `recall` and `fppi`. By default F1 is maximised.

    Args:
        result: The result of `evaluate`.
        beta: Maximise the F-score with this beta.
        precision: Maximise recall, with at least this precision.
        recall: Maximise precision, with at least this recall.
        fppi: Maximise recall, with at most this many false positives per image.
        iou: The IoU threshold. By default the protocol's lowest.

    Returns:
        A threshold for each of the `classes`, and a `shared` one.

    Examples:
        >>> import voc_eval
        >>> result = voc_eval.evaluate("fixtures/demo/dataset", "fixtures/demo/good")
        >>> voc_eval.choose_thresholds(result, precision=0.9).shared.counts.precision >= 0.9
        True
    """
    goal = Goal.among(beta=beta, precision=precision, recall=recall, fppi=fppi)
    curves = {name: curve.per_score() for name, curve in class_curves(result, iou).items()}
    pooled = pooled_curve(result, iou)
    best = {name: _best(curve, goal) for name, curve in curves.items()}
    own = counts_at(result, best, iou)
    at_shared = counts_at(result, cut := _best(pooled, goal), iou)

    classes = {
        name: _choice(curve, goal, best[name], own.classes[name]) for name, curve in curves.items()
    }
    shared = _choice(pooled, goal, cut, at_shared.total)
    unmet = tuple(_unmet(goal, classes, shared))
    warn(unmet)
    return Thresholds(
        result.protocol,
        own.iou,
        goal,
        classes,
        shared,
        at_shared if shared.met else None,
        (*result.warnings, *unmet),
    )


def _best(curve: DetectionCurve, goal: Goal) -> float:
    """Return the best threshold, the highest among equals, or infinity if none will do."""
    measured = goal.measure(curve)
    allowed = np.flatnonzero((curve.tp > 0) & goal.allows(measured))
    if not len(allowed):
        return math.inf
    merit = {"beta": measured, "recall": curve.precision}.get(goal.kind, curve.tp)[allowed]
    best = allowed[merit == merit.max()]
    if goal.kind == "recall":  # at equal precision, more recall costs nothing
        best = best[curve.tp[best] == curve.tp[best[-1]]]
    return float(curve.threshold[best[0]])


def _choice(curve: DetectionCurve, goal: Goal, threshold: float, counts: Counts) -> Choice:
    measured = goal.measure(curve)[curve.tp > 0]
    extreme = np.min if goal.kind == "fppi" else np.max
    best_possible = float(extreme(measured)) if len(measured) else math.nan
    whole = int(curve.positives), best_possible, curve.log_average_miss_rate
    fppi = float(ratio(counts.fp, curve.images))
    reached = {"precision": counts.precision, "recall": counts.recall, "fppi": fppi}
    if threshold == math.inf or not goal.allows(reached.get(goal.kind, counts.tp)):
        return Choice(math.nan, None, math.nan, *whole)
    return Choice(threshold, counts, fppi, *whole)


def _unmet(goal: Goal, classes: dict[str, Choice], shared: Choice) -> Iterator[Notice]:
    def why(choice: Choice) -> str:
        best = choice.best_possible
        if math.isnan(best):
            return "no object is found"
        return f"at best {best:.4g}" if goal.kind == "fppi" else f"at best {100 * best:.4g}%"

    if goal.kind == "beta":  # any true positive meets this goal
        message = "Classes without a true positive have no best threshold"
        unmet = [name for name, c in classes.items() if c.objects and not c.met]
    else:
        metric = "false positives per image" if goal.kind == "fppi" else goal.kind
        message = f"The goal for {metric} cannot be met"
        choices = [("the shared threshold", shared), *classes.items()]
        unmet = [f"{name}: {why(c)}" for name, c in choices if c.objects and not c.met]
    if unmet:
        yield Notice.about("target-not-met", message, unmet)
