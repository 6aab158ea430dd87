"""Detections in the place of the ground truth, where they score 100."""

import numpy as np

from ..dataset import GroundTruth
from ..formats.context import ReadContext
from ..formats.raw import RawAnnotations
from .folders import real_path

_KIND = "detections-as-truth"
_REMEDY = "Name the annotations first, and the detections second"


def note_scored_truth(raw: RawAnnotations, name: str, context: ReadContext) -> None:
    """Some tools write one score for every object, which says nothing."""
    scores = np.zeros(0) if raw.score is None else raw.score[np.isfinite(raw.score)]
    if raw.declared.is_results or (scores != scores[:1]).any():
        message = f"The ground truth {name} has scores, as detections do. {_REMEDY}"
        context.findings.warn(_KIND, message)


def note_same_source(
    raw: RawAnnotations, name: str, truth: GroundTruth, context: ReadContext
) -> None:
    """A folder may hold both sides, in two formats. With --default-score it is done on purpose."""
    if (
        truth._origin.path == (real_path(name) or None)
        and np.array_equal(raw.values, truth.boxes)
        and context.options.default_score is None
        and all(notice.kind != _KIND for notice in truth.warnings)
    ):
        context.findings.warn(_KIND, f"{name} is scored against itself. {_REMEDY}")
