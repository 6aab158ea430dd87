"""The analyses that the page shows."""

from dataclasses import dataclass, replace
from typing import Any

from ...analysis.compare import Comparison, compare
from ...analysis.diagnose import Diagnosis, diagnose
from ...analysis.explain import Explanation, explain
from ...analysis.thresholds import Thresholds, choose_thresholds
from ...findings import Notice
from ...scoring.result import Result
from ..blocks import Blocks, Facts, percent
from ..comparison import comparison_facts
from ..diagnosis import costliest
from ..evaluation import facts


@dataclass(frozen=True, eq=False, repr=False)
class Analyses:
    """All but the comparison are about `result`, which is model A if there is a `b`."""

    result: Result
    b: Result | None
    comparison: Comparison | None
    thresholds: Thresholds
    diagnosis: Diagnosis
    explanation: Explanation | None  # not for a benchmark with rules of its own

    @property
    def warnings(self) -> tuple[Notice, ...]:
        # Each analysis repeats the result's warnings, and the comparison says whose they are.
        analyses = filter(None, [self.thresholds, self.diagnosis, self.explanation])
        own = [n for one in analyses for n in one.warnings if n not in self.result.warnings]
        if self.b:
            own = [replace(notice, message=f"Model A: {notice.message}") for notice in own]
        return (*(self.comparison or self.result).warnings, *own)

    @property
    def facts(self) -> dict[str, str]:
        if self.b and self.comparison:
            return comparison_facts(self.result, self.b, self.comparison)
        return facts(self.result)

    @property
    def conclusions(self) -> list[str]:
        """What the page opens with."""
        errors = costliest(self.diagnosis)
        scope = ["model A"] if self.b else []
        if len(self.result.protocol.iou) > 1:  # the headline's mAP is then another one
            at = self.diagnosis
            scope += [f"at {at.protocol.iou_in_words(at.iou)}, where the mAP is {percent(at.map)}"]
        if errors and scope:
            errors = f"{errors.removesuffix('.')} ({', '.join(scope)})."
        if (lost := self.diagnosis.map - self.result.map) >= 0.00005:
            overlap = self.result.protocol._overlap
            errors += f" The stricter {overlap} thresholds cost another {percent(lost)} points."
        verdict = self.comparison.verdict if self.comparison else ""
        return list(filter(None, [verdict, errors.strip()]))

    def blocks(self) -> Blocks:
        """Sum the page up for a terminal."""
        yield Facts(self.facts | {"mAP of A" if self.b else "mAP": percent(self.result.map)})
        yield from self.conclusions

    def to_dict(self) -> dict[str, Any]:
        return self.result.to_dict() | {
            "thresholds": self.thresholds.to_dict(),
            "diagnosis": self.diagnosis.to_dict(),
            "explanation": self.explanation.to_dict() if self.explanation else None,
            "comparison": self.comparison.to_dict() if self.comparison else None,
        }


def gather(result: Result, b: Result | None, resamples: int, seed: int) -> Analyses:
    # The comparison comes first, since it may refuse the pair.
    compared = None if b is None else compare(result, b, resamples=resamples, seed=seed)
    explained = None if result.protocol.has_own_rules else explain(result)
    return Analyses(result, b, compared, choose_thresholds(result), diagnose(result), explained)
