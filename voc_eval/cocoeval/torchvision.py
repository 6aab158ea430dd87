"""The `CocoEvaluator` of torchvision's detection reference, on the training metric."""

import contextlib
import io
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
from pycocotools.coco import COCO

from ..arrays import as_array, as_xywh
from ..findings import InputError, warn
from ..lazy import cached_property
from ..protocol.keywords import IouType
from ..training.coco_records import coco_records
from ..training.data_sets import data_sets
from ..training.metric import MeanAveragePrecision, OnNan
from .evaluation import COCOeval

_LOSSES = ("conflicting-image", "skipped-not-finite")  # the metric's other warnings need targets


class CocoEvaluator:
    """A replacement for the `CocoEvaluator` of torchvision's detection reference scripts.

    It collects a model's outputs, and scores the images that it received. `coco_eval[iou_type]` is
    a `COCOeval`: set its `params` before the first `update`, and read its `stats`, `eval` and
    `result` at the end.

    Args:
        coco_gt: The ground truth: a `COCO` of pycocotools or faster-coco-eval. It is not changed.
        iou_types: Any of "bbox", "segm" and "keypoints".
        on_nan: What to do with a detection that contains NaN: "raise" an error, or skip it with
            "miss".

    Examples:
        >>> import contextlib, io
        >>> from pycocotools.coco import COCO
        >>> from voc_eval.cocoeval import CocoEvaluator
        >>> with contextlib.redirect_stdout(io.StringIO()):
        ...     evaluator = CocoEvaluator(COCO("fixtures/files/coco-crowd/gt.json"), ["bbox"])
        ...     evaluator.update({1: {"boxes": [[0, 0, 5, 5]], "scores": [0.9], "labels": [1]}})
        ...     evaluator.synchronize_between_processes()
        ...     evaluator.accumulate(), evaluator.summarize()
        >>> float(evaluator.coco_eval["bbox"].stats[0])
        0.0
    """

    __module__ = "voc_eval.cocoeval"

    def __init__(
        self, coco_gt: COCO, iou_types: Sequence[IouType], *, on_nan: OnNan = "raise"
    ) -> None:
        if not isinstance(iou_types, list | tuple):
            raise TypeError(f"iou_types must be a list or a tuple, not {type(iou_types).__name__}")
        if not isinstance(coco_gt, COCO):  # RT-DETR's is faster-coco-eval's
            coco_gt = _indexed(coco_gt.dataset)
        self.coco_gt, self.iou_types = coco_gt, iou_types
        self._ids = {str(image): image for image in coco_gt.getImgIds()}
        self._on_nan = on_nan
        self.cleanup()

    def cleanup(self) -> None:
        """Start again, with no images and the default `params`. RT-DETR calls it every epoch."""
        self.coco_eval = {kind: COCOeval(self.coco_gt, iouType=kind) for kind in self.iou_types}
        self.img_ids: list[Any] = []
        self._ranks = 1
        self._pooled: dict[str, list[Any]] = {}
        vars(self).pop("_metrics", None)

    @cached_property
    def _metrics(self) -> dict[IouType, MeanAveragePrecision]:
        return {
            iou_type: MeanAveragePrecision(
                "coco",
                box_format="xywh",
                iou_type=iou_type,
                on_nan=self._on_nan,
                sigmas=getattr(evaluation.params, "kpt_oks_sigmas", None),
            )
            for iou_type, evaluation in self.coco_eval.items()
        }

    def update(self, predictions: Mapping[Any, Mapping[str, Any]]) -> None:
        """Add a batch of predictions.

        Args:
            predictions: For each image id, a dict with `boxes` (as corners), `scores`, `labels`,
                and `masks` or `keypoints` if those are scored.
        """
        ids = [str(key.item() if hasattr(key, "item") else key) for key in predictions]
        if unknown := [image for image in ids if image not in self._ids]:
            cause = f"the image {unknown[0]} is not in the ground truth"
            raise InputError(
                cause,
                remedy="Use each image's image_id as the key of its output.",
                kind="unknown-image",
            )
        target = [{"boxes": [], "image_id": image} for image in ids]
        for iou_type, metric in self._metrics.items():
            metric.update([_entry(output, iou_type) for output in predictions.values()], target)
        self.img_ids += [self._ids[image] for image in ids]

    def synchronize_between_processes(self) -> None:
        """Gather the images of all ranks, each once. Every rank must call it."""
        for metric in self._metrics.values():
            metric._state, notices, self._ranks = metric._gathered()
            warn(notices)

    def accumulate(self) -> None:
        """Score what has been collected."""
        for iou_type, metric in self._metrics.items():
            detections = data_sets(metric._state, metric._settings, True, self._ranks)[1]
            warn(notice for notice in detections.warnings if notice.kind in _LOSSES)
            evaluation, records = self.coco_eval[iou_type], coco_records(detections, self._ids)
            evaluation.cocoDt = _indexed({**self.coco_gt.dataset, "annotations": records})
            evaluation.params.imgIds = [self._ids[image] for image in detections.image_ids]
            if not (params := evaluation.params).useCats:  # each `accumulate` makes them [-1]
                params.catIds = self._pooled.setdefault(iou_type, params.catIds)
            with contextlib.redirect_stdout(io.StringIO()):
                evaluation.evaluate()
            evaluation.accumulate()

    def summarize(self) -> None:
        """Print the metrics of each IoU type."""
        for iou_type, evaluation in self.coco_eval.items():
            print(f"IoU metric: {iou_type}")
            evaluation.summarize()


def _indexed(dataset: dict[str, Any]) -> COCO:
    coco = COCO()
    coco.dataset = dataset
    with contextlib.redirect_stdout(io.StringIO()):
        coco.createIndex()
    return coco


def _entry(output: Mapping[str, Any], iou_type: str) -> dict[str, Any]:
    """As in the reference, masks and keypoints go without their boxes, and are sized alone."""
    if not len(output):
        return {"boxes": []}
    entry = {"scores": output["scores"], "labels": output["labels"]}
    if iou_type == "segm":
        return entry | {"masks": as_array(output["masks"]) > np.float32(0.5)}
    if iou_type == "keypoints":
        return entry | {"keypoints": output["keypoints"]}
    return entry | {"boxes": as_xywh(output["boxes"], "xyxy")}
