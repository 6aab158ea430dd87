"""Every problem in the files, found by the code that loads them."""

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any

from ..dataset import Detections, GroundTruth
from ..dataset.pairing import pair
from ..findings import Findings, InputError, Notice
from ..formats.options import ReadOptions
from ..output import SCHEMA, Tabular, counted
from .data_sets import context_for
from .load import read_pair, truth_from


@dataclass
class Refusal:
    """One kind of problem that stops scoring, with how often it occurs and the first cases."""

    kind: str
    count: int
    errors: list[InputError]

    def to_dict(self) -> dict[str, Any]:
        keys = ("file", "line", "cause", "remedy")
        examples = [{key: getattr(error, key) for key in keys} for error in self.errors]
        return {"kind": self.kind, "count": self.count, "examples": examples}


@dataclass(repr=False)
class Inspection(Tabular):
    read: list[str] = field(default_factory=list)  # what was read, in words
    refusals: list[Refusal] = field(default_factory=list)
    warnings: list[Notice] = field(default_factory=list)

    def __repr__(self) -> str:
        return f"<Inspection: {len(self.refusals)} kinds of error, {len(self.warnings)} of warning>"

    def add(self, findings: Findings) -> None:
        for kind, errors in findings.errors.items():
            if not (same := [refusal for refusal in self.refusals if refusal.kind == kind]):
                same.append(Refusal(kind, 0, []))
                self.refusals += same
            same[0].count += findings.error_counts[kind]
            same[0].errors += errors
        self.warnings += findings.notices

    def to_dict(self) -> dict[str, Any]:
        return {
            "schema": SCHEMA,
            "ok": not self.refusals,
            "read": self.read,
            "errors": [refusal.to_dict() for refusal in self.refusals],
            "warnings": [notice.to_dict() for notice in self.warnings],
        }


def inspect(
    truth: Any,
    detections: Any = None,
    score: Callable[[GroundTruth, Detections], object] = pair,
    **options: Any,
) -> Inspection:
    """Read the ground truth, and the detections if given, going on after each refusal.

    Sound files are then passed to `score`, as some refusals rest on the result.
    """
    settings, inspection = ReadOptions(**options), Inspection()
    sides = [Findings(keep_going=True), Findings(keep_going=True)]
    gt = context_for("gt", truth, settings, sides[0])
    det = context_for("det", detections, settings, sides[1])
    loaded: tuple[GroundTruth | Detections, ...] = ()
    with sides[detections is not None].attempt():
        if detections is None:
            loaded = (truth_from(truth, settings, sides[0]),)
        else:
            loaded = both = read_pair(truth, detections, gt, det)
            (pair if any(side.errors for side in sides) else score)(*both)
    if detections is not None and not sides[0].finished:
        message = "The detections were not checked, because the ground truth could not be read"
        sides[1].warn("unchecked", message)
    for findings in sides:
        inspection.add(findings)
    inspection.read = [f"{side.source}, {counted(len(side), 'box')}" for side in loaded]
    return inspection
