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
    """An HTML report, as returned by `html_report`.

    Attributes:
        html: The complete page.
        warnings: The warnings of the results, then those of the report.
    """

    html: str
    warnings: tuple[Notice, ...]
    _analyses: Analyses

    def __repr__(self) -> str:
        return f"<Report: mAP {self._analyses.result.map:.4f}, {len(self.html):,} bytes of HTML>"

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write the page to the file `path`."""
        write_text(path, self.html)

    def to_dict(self) -> dict[str, Any]:
        """Return the JSON report of `evaluate`, with the analyses added."""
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
    """Make an HTML page with a result's metrics, curves and worst errors. It works offline.

    Args:
        result: The result of `evaluate`.
        b: The result of a second model on the same ground truth, to add a comparison.
        gallery: Whether to show crops of the worst errors. With False, the page contains no part of
            any image.
        resamples: The number of bootstrap resamples for the comparison.
        seed: The random seed of the bootstrap.

    Returns:
        The report. Call its `save(path)` to write the page.

    Examples:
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
