"""Precision-recall and ROC analysis of any ranked list, and the VOC classification task."""

from typing import TYPE_CHECKING, Any

from .counts import Counts
from .curve import Curve
from .ranked import RankedList
from .spaces import achievable, dominates, from_pr, from_roc, interpolate

if TYPE_CHECKING:
    from ..tasks.classification import Classification, classify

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


def __getattr__(name: str) -> Any:
    """The classification task is built on this package, so it is imported on use."""
    if name not in ("Classification", "classify"):
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    from ..tasks import classification

    return getattr(classification, name)
