"""A result as the flat dict that loggers take, under torchmetrics' names."""

import math
import re
from collections.abc import Iterable

from ..scoring.ap import mean_of_defined
from ..scoring.result import Result

_SIZES = {"s": "_small", "m": "_medium", "l": "_large"}
_SIZES |= {"r": "_rare", "c": "_common", "f": "_frequent"}


def flat_metrics(result: Result, per_class: bool, safe_keys: bool = False) -> dict[str, float]:
    """The keys follow from the protocol and the class table, so they stay the same every epoch."""
    metrics = {"map": result.map}
    for percent in (50, 75):
        for threshold, value in result.map_by_iou.items():
            if math.isclose(threshold, percent / 100):
                metrics[f"map_{percent}"] = value
    if result.protocol.has_own_rules:  # as in map_easy, car_map11_hard, mar_500 and mr
        for name, value in result.summary.items():
            key = re.sub(r"(^|_)a([pr])", r"\1ma\2", name.lower())
            metrics[re.sub(r"(?<=[pr])(\d+)$", r"_\1", key)] = value
    summary = result.summary if result.protocol.areas else {}  # Ultralytics' two are above
    for name, value in summary.items():
        kind, suffix = name[:2].lower(), name[2:]
        suffix = f"_{suffix}" if suffix.isdecimal() else _SIZES.get(suffix, suffix)
        metrics[f"m{kind}{suffix}"] = value
    names = _safe(result.ap) if safe_keys else list(result.ap)
    if per_class:
        # Not map_<class>: a class called 50 or small would overwrite another metric.
        metrics |= {
            f"map_per_class/{name}": ap for name, ap in zip(names, result.ap.values(), strict=True)
        }
    if per_class and result.protocol.max_dets:
        group = f"mar_{result.protocol.max_dets[-1]}_per_class"
        for name, recall in zip(names, result.recall().T, strict=True):
            metrics[f"{group}/{name}"] = mean_of_defined(recall)
    return metrics


def _safe(names: Iterable[str]) -> list[str]:
    """MLflow takes letters, digits, spaces and `_.-` in a key, which it also uses as a path."""
    safe: dict[str, None] = {}
    for name in names:
        key = re.sub(r"[^\w.\- ]|^\.|^$", "_", name)[:150]
        while key in safe:
            key += "_"
        safe[key] = None
    return list(safe)
