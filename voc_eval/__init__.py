"""Exact, fast scoring of object detectors under the PASCAL VOC and COCO protocols."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

__version__ = "0.1.0"

# The public interface, and the module that each name is imported from when first used.
_HOMES = {
    "CutOff": "analysis.detection_curves",
    "DetectionCurve": "analysis.detection_curves",
    "class_curves": "analysis.detection_curves",
    "counts_at": "analysis.detection_curves",
    "Thresholds": "analysis.thresholds",
    "choose_thresholds": "analysis.thresholds",
    "Intervals": "analysis.bootstrap",
    "confidence_intervals": "analysis.bootstrap",
    "Comparison": "analysis.compare",
    "compare": "analysis.compare",
    "Leaderboard": "analysis.compare.leaderboard",
    "rank": "analysis.compare.leaderboard",
    "Gates": "analysis.gates",
    "check_gates": "analysis.gates",
    "Diagnosis": "analysis.diagnose",
    "diagnose": "analysis.diagnose",
    "Explanation": "analysis.explain",
    "explain": "analysis.explain",
    "init_as_pycocotools": "cocoeval",
    "parse_rec": "compat",
    "voc_ap": "compat",
    "voc_eval": "compat",
    "Detections": "dataset",
    "GroundTruth": "dataset",
    "InputError": "findings",
    "InputWarning": "findings",
    "Notice": "findings",
    "load_detections": "loading.load",
    "load_ground_truth": "loading.load",
    "set_threads": "kernels.threads",
    "PRESETS": "protocol",
    "Protocol": "protocol",
    "Report": "report.page",
    "html_report": "report.page",
    "evaluate": "scoring.evaluation",
    "Matches": "scoring.matching",
    "Outcome": "scoring.matching",
    "ClassResult": "scoring.result",
    "Result": "scoring.result",
    "Segmentation": "tasks.segmentation",
    "segment": "tasks.segmentation",
    "check_submission": "tasks.submission.checking",
    "Submission": "tasks.submission.writing",
    "write_submission": "tasks.submission.writing",
    "MeanAveragePrecision": "training.metric",
}
__all__ = sorted(_HOMES)

if TYPE_CHECKING:
    from .analysis.bootstrap import Intervals as Intervals
    from .analysis.bootstrap import confidence_intervals as confidence_intervals
    from .analysis.compare import Comparison as Comparison
    from .analysis.compare import compare as compare
    from .analysis.compare.leaderboard import Leaderboard as Leaderboard
    from .analysis.compare.leaderboard import rank as rank
    from .analysis.detection_curves import CutOff as CutOff
    from .analysis.detection_curves import DetectionCurve as DetectionCurve
    from .analysis.detection_curves import class_curves as class_curves
    from .analysis.detection_curves import counts_at as counts_at
    from .analysis.diagnose import Diagnosis as Diagnosis
    from .analysis.diagnose import diagnose as diagnose
    from .analysis.explain import Explanation as Explanation
    from .analysis.explain import explain as explain
    from .analysis.gates import Gates as Gates
    from .analysis.gates import check_gates as check_gates
    from .analysis.thresholds import Thresholds as Thresholds
    from .analysis.thresholds import choose_thresholds as choose_thresholds
    from .cocoeval import init_as_pycocotools as init_as_pycocotools
    from .compat import parse_rec as parse_rec
    from .compat import voc_ap as voc_ap
    from .compat import voc_eval as voc_eval
    from .dataset import Detections as Detections
    from .dataset import GroundTruth as GroundTruth
    from .findings import InputError as InputError
    from .findings import InputWarning as InputWarning
    from .findings import Notice as Notice
    from .kernels.threads import set_threads as set_threads
    from .loading.load import load_detections as load_detections
    from .loading.load import load_ground_truth as load_ground_truth
    from .protocol import PRESETS as PRESETS
    from .protocol import Protocol as Protocol
    from .report.page import Report as Report
    from .report.page import html_report as html_report
    from .scoring.evaluation import evaluate as evaluate
    from .scoring.matching import Matches as Matches
    from .scoring.matching import Outcome as Outcome
    from .scoring.result import ClassResult as ClassResult
    from .scoring.result import Result as Result
    from .tasks.segmentation import Segmentation as Segmentation
    from .tasks.segmentation import segment as segment
    from .tasks.submission.checking import check_submission as check_submission
    from .tasks.submission.writing import Submission as Submission
    from .tasks.submission.writing import write_submission as write_submission
    from .training.metric import MeanAveragePrecision as MeanAveragePrecision


def __getattr__(name: str) -> Any:
    if name == "curves":
        return import_module(".curves", __name__)
    if name not in _HOMES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(f".{_HOMES[name]}", __name__), name)


def __dir__() -> list[str]:
    return [*__all__, "__version__"]
