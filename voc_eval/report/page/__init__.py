"""`html_report`: everything that is known about a result, on one self-contained page."""

import os
from dataclasses import dataclass
from typing import Any

from ...findings import Notice, warn
from ...output import write_text
from ...scoring.result import Result, takes_results
from .analyses import Analyses, gather
from .gallery import make_gallery
from .rendering import render


@dataclass(frozen=True, eq=False, repr=False)
class Report:
    """A finished page, and the analyses on it."""

    html: str
    warnings: tuple[Notice, ...]  # those of the results, then its own
    _analyses: Analyses

    def __repr__(self) -> str:
        return f"<Report: mAP {self._analyses.result.map:.4f}, {len(self.html):,} bytes of HTML>"

    def save(self, path: str | os.PathLike[str]) -> None:
        write_text(path, self.html)

    def to_dict(self) -> dict[str, Any]:
        """Return the JSON report: that of `evaluate`, with those of the analyses inside."""
        return self._analyses.to_dict() | {"warnings": [n.to_dict() for n in self.warnings]}


@takes_results
def html_report(
    result: Result,
    b: Result | None = None,
    *,
    gallery: bool = True,
    resamples: int = 1000,
    seed: int = 0,
) -> Report:
    """Put a result's metrics, curves, errors and worst mistakes on a page that needs no network.

    Args:
        result: What `evaluate` returned.
        b: A second model's result on the same ground truth. It adds their comparison.
        gallery: With False, no part of any image goes into the page.
        resamples: The number of resamples in the comparison, as for `compare`.
        seed: The seed of the resamples.

    Returns:
        A `Report`, whose `save(path)` writes the page.

    Example:
        >>> from voc_eval import Detections, GroundTruth, evaluate
        >>> both = dict(image_ids=["a"], class_names=["cat"], image=[0], label=[0],
        ...             boxes=[[10, 10, 50, 50]])
        >>> report = html_report(evaluate(GroundTruth(**both), Detections(**both, score=[0.9])))
        >>> report.html[:15], report.to_dict()["map"]
        ('<!DOCTYPE html>', 1.0)
    """
    analyses = gather(result, b, resamples, seed)
    shown = make_gallery(result, analyses.diagnosis) if gallery else None
    own = shown.warnings if shown else ()
    warn(own)
    warnings = (*analyses.warnings, *own)
    return Report(render(analyses, shown, warnings), warnings, analyses)
