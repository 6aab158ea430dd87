"""The dict that torchmetrics' `MeanAveragePrecision.compute` returns, for one IoU type."""

import math
from dataclasses import replace
from itertools import product
from typing import Any, NamedTuple

import numpy as np
import torch

from ..dataset import Detections, GroundTruth
from ..findings import Notice
from ..protocol import Protocol
from ..scoring.coco_arrays import CocoArrays, coco_arrays
from ..scoring.evaluation import score
from ..scoring.matching import Matcher
from ..scoring.pairs import find_pairs
from ..scoring.ranking import group
from .data_sets import TOLERATED
from .logged import flat_metrics

Values = dict[str, Any]
_SIZES = ("small", "medium", "large")


class Options(NamedTuple):
    iou_thresholds: list[float]
    rec_thresholds: list[float]
    max_detection_thresholds: list[int]
    class_metrics: bool
    extended_summary: bool
    average: str


def values_of_protocol(
    truth: GroundTruth, found: Detections, protocol: Protocol, options: Options
) -> tuple[Values, list[Notice]]:
    result = by_class = score(truth, found, protocol, tolerated=TOLERATED)
    if options.average == "micro":
        result = score(truth, found, replace(protocol, class_agnostic=True))
    caps = protocol.max_dets or options.max_detection_thresholds
    keys = [*(f"map_{key}" for key in (50, 75, *_SIZES)), *(f"mar_{k}" for k in (*caps, *_SIZES))]
    metrics: Values = (
        {"map": math.nan} | dict.fromkeys(keys, math.nan) | flat_metrics(result, False)
    )
    ap, recall = (
        [
            dict(zip(by_class.ap, column, strict=True)).get(name, math.nan)
            for name in truth.class_names
        ]
        for column in (by_class.ap.values(), by_class.recall().mean(axis=0))
    )
    recall = recall if protocol.max_dets else [math.nan] * len(recall)
    metrics |= _per_class(ap, recall, caps[-1], options)
    return _tensors(metrics), list(result.warnings)


def values_as_torchmetrics(
    truth: GroundTruth, found: Detections, protocol: Protocol, options: Options
) -> tuple[Values, list[Notice]]:
    notices = list(score(truth, found, protocol).warnings)
    caps, thresholds = options.max_detection_thresholds, options.iou_thresholds

    def arrays_of(truth: GroundTruth, found: Detections) -> CocoArrays:
        levels = np.array(options.rec_thresholds, np.float64)
        return coco_arrays(Matcher(truth, found, protocol), thresholds, levels, caps)

    sides: Any = truth, found
    if options.average == "micro":
        sides = [replace(side, class_names=["0"], label=0 * side.label) for side in sides]
    precision, scores, recall = arrays = arrays_of(*sides)
    metrics: Values = {"map": _mean(precision[..., 0, 2])}
    for percent in (50, 75):
        metrics[f"map_{percent}"] = _mean(precision[np.equal(thresholds, percent / 100), ..., 0, 2])
    metrics |= {f"map_{size}": _mean(precision[..., a, 2]) for a, size in enumerate(_SIZES, 1)}
    metrics |= {f"mar_{cap}": _mean(recall[..., 0, m]) for m, cap in enumerate(caps)}
    metrics |= {f"mar_{size}": _mean(recall[..., a, 2]) for a, size in enumerate(_SIZES, 1)}
    metrics = _tensors(metrics)
    if options.extended_summary:
        metrics["ious"] = _overlap_tables(sides[0], sides[1], protocol)
        extended = {"precision": precision, "recall": recall, "scores": scores}
        metrics |= {key: torch.tensor(table) for key, table in extended.items()}
    if options.class_metrics and options.average == "micro":
        arrays = arrays_of(truth, found)
    labels = range(len(truth.class_names) if options.class_metrics else 0)
    ap = [_mean(arrays.precision[:, :, k, 0, 2]) for k in labels]
    recalls = [_mean(arrays.recall[:, k, 0, 2]) for k in labels]
    return metrics | _tensors(_per_class(ap, recalls, caps[-1], options)), notices


def _per_class(ap: list[float], recall: list[float], cap: int, options: Options) -> Values:
    columns = {"map_per_class": ap, f"mar_{cap}_per_class": recall}
    return columns if options.class_metrics else dict.fromkeys(columns, math.nan)


def _mean(values: Any) -> float:
    return float(defined.mean()) if (defined := values[values > -1]).size else math.nan


def _tensors(metrics: Values) -> Values:
    return {key: torch.tensor(v, dtype=torch.float32).nan_to_num(-1) for key, v in metrics.items()}


def _overlap_tables(
    truth: GroundTruth, found: Detections, protocol: Protocol
) -> dict[tuple[int, int], Any]:
    """For each image and label: the ranked detections by the objects, or [] without either."""
    shaped = replace(protocol, iou_type="obb") if protocol.iou_type == "bbox" else protocol
    pairs, classes = find_pairs(truth, found, shaped), len(truth.class_names)
    overlap = np.where((truth.crowd | truth.difficult)[pairs.object], pairs.cover, pairs.overlap)
    (objects, first), (ranked, start) = (
        group(
            rows.astype(np.int32), side.image * classes + side.label, len(side.image_ids) * classes
        )
        for side, rows in (
            (truth, np.arange(len(truth))),
            (found, np.argsort(-found.score, kind="stable")),
        )
    )
    tables: dict[tuple[int, int], Any] = {}
    for image, (k, label) in product(
        range(len(truth.image_ids)), enumerate(map(int, truth.class_names))
    ):
        cell = image * classes + k
        rows = ranked[start[cell] : start[cell + 1]][: protocol.max_dets[-1]]
        columns = objects[first[cell] : first[cell + 1]]
        table = np.zeros((len(rows), len(columns)), np.float32)
        for n, row in enumerate(rows if table.size else ()):
            own = slice(pairs.first[row], pairs.first[row + 1])
            table[n, columns.searchsorted(pairs.object[own])] = overlap[own]
        tables[image, label] = torch.from_numpy(table) if table.size else []
    return tables
