"""How each kind of result prints in Python, and shows in a notebook."""

from collections.abc import Iterable

from ..analysis.bootstrap import Intervals
from ..analysis.compare import Comparison
from ..analysis.compare.leaderboard import Leaderboard
from ..analysis.detection_curves import CutOff
from ..analysis.diagnose import Diagnosis
from ..analysis.explain import Explanation
from ..analysis.gates import Gates
from ..analysis.thresholds import Thresholds
from ..curves import RankedList
from ..loading.inspection import Inspection
from ..scoring.result import Result
from ..tasks.classification import Classification
from ..tasks.segmentation import Segmentation
from ..tasks.submission.writing import Submission
from . import comparison, curves, diagnosis, evaluation, explanation, tasks, thresholds
from .blocks import Block, Table, percent, warning_notes
from .render import as_html, as_text


def to_text(result: object) -> str:
    return as_text(_blocks(result))


def to_html(result: object) -> str:
    if isinstance(result, Result):
        content = evaluation.to_html(result)
    else:
        notices = () if isinstance(result, Inspection) else getattr(result, "warnings", ())
        content = as_html([*_blocks(result), warning_notes(notices)])
    # These classes keep MathJax 2 and 3 from reading a name between dollar signs as a formula.
    return f'<div class="tex2jax_ignore mathjax_ignore">{content}</div>'


def _blocks(result: object) -> Iterable[Block]:
    match result:
        case Result():
            return evaluation.blocks(result)
        case Intervals():
            ends = [*result.classes.items(), ("mAP", result.map)]
            *rows, mean = ([name, percent(own.low), percent(own.high)] for name, own in ends)
            return [Table(["class", "low", "high"], rows, [mean])]
        case CutOff():
            return [thresholds.cut_off_table(result)]
        case Thresholds():
            return thresholds.blocks(result, {})
        case Diagnosis():
            return diagnosis.blocks(result._result, result)
        case Explanation():
            return explanation.blocks(result)
        case Comparison():
            return comparison.comparison_blocks(result, {})
        case Leaderboard():
            return comparison.leaderboard_blocks(result)
        case Gates():
            gates = [[g.name, "passed" if g.passed else "failed", g.message] for g in result.checks]
            return [Table(["gate", "outcome", "reason"], gates, text_columns=3)]
        case RankedList():
            return curves.blocks(result, "a ranked list", {}, None, 1)
        case Classification():
            return tasks.classification_blocks(result)
        case Segmentation():
            return tasks.segmentation_blocks(result)
        case Submission():
            return tasks.submission_blocks(result, result.path)
    assert isinstance(result, Inspection)
    return tasks.inspection_blocks(result)
