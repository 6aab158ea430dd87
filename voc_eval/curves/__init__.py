"""Precision-recall and ROC analysis of any ranked list, and the VOC classification task."""

from ..tasks.classification import Classification, classify
from .counts import Counts
from .curve import Curve
from .ranked import RankedList
from .spaces import achievable, dominates, from_pr, from_roc, interpolate

__all__ = [
    "Classification",
    "Counts",
    "Curve",
    "RankedList",
    "achievable",
    "classify",
    "dominates",
    "from_pr",
    "from_roc",
    "interpolate",
]
