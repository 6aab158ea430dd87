"""`compute_metrics` for the Hugging Face Trainer, for DETR and similar models."""

from collections.abc import Mapping
from types import SimpleNamespace
from typing import Any

import numpy as np
import torch

from ..arrays import as_array
from ..dataset.boxes import from_layout, to_pixels, to_xywh
from ..findings import InputError
from ..protocol import Protocol
from .batch import unread_flags
from .metric import MeanAveragePrecision

__all__ = ["ComputeMetrics"]

# "area" is not passed on: image processors scale it with the image.
_PASSED_ON = ("difficult", "iscrowd", "image_id")


class ComputeMetrics:
    """The mAP as a `compute_metrics` function for the Hugging Face Trainer.

    Pass an instance as the Trainer's `compute_metrics`, and then call `attach(trainer)`. In the
    training arguments, set `eval_do_concat_batches=False` or `batch_eval_metrics=True`.

    Args:
        image_processor: The model's image processor. It converts the model's output to bounding
            boxes, with no score threshold.
        protocol: A preset's name or a `Protocol`.
        **options: The other arguments of `MeanAveragePrecision`, except `box_format`.
    """

    def __init__(
        self, image_processor: Any, protocol: str | Protocol | None = None, **options: Any
    ) -> None:
        self._processor = image_processor
        # These models work in fractions of the image, so their boxes are continuous.
        self._metric = MeanAveragePrecision(protocol, box_format="xywh", **options)
        self._kept_whole = False  # whether this evaluation's Trainer is attached
        self._batch_size = 0  # of the previous batch in this evaluation

    def __call__(self, prediction: Any, compute_result: bool = True) -> dict[str, float]:
        outputs, labels = prediction.predictions, prediction.label_ids
        if not len(labels) or isinstance(labels[0], Mapping):
            outputs, labels = [outputs], [labels]
        finished = True
        try:
            for number, (output, batch) in enumerate(zip(outputs, labels, strict=True), 1):
                is_last = compute_result and number == len(labels)
                if is_last and len(batch) != self._batch_size and not self._kept_whole:
                    self._refuse_if_cut(batch)
                self._update(output, batch)
                self._batch_size = len(batch)
            finished = compute_result
            return self._metric.compute() if compute_result else {}
        finally:
            if finished:  # or failed: nothing may leak into the next evaluation
                self._metric.reset()
                self._kept_whole, self._batch_size = False, 0

    def attach(self, trainer: Any) -> None:
        """Stop the Trainer from corrupting the labels. Call it once for each Trainer.

        The Trainer assumes that every tensor has one row per image. So it mixes up the boxes of
        different processes, and it drops boxes if the last batch is short. After this call, the
        Trainer gathers only the loss, and the metric gathers everything else.

        Args:
            trainer: The `transformers.Trainer` that uses this instance.
        """
        gather = trainer.accelerator.gather_for_metrics

        def gather_loss(data: Any, **options: Any) -> Any:
            if isinstance(data, torch.Tensor) and data.ndim == 1:
                return gather(data, **options)
            self._kept_whole = True  # noted here, since another Trainer may be given this instance
            return data

        # The Trainer sets the first from the second after every evaluation.
        trainer.gather_function = trainer.accelerator.gather_for_metrics = gather_loss

    def _refuse_if_cut(self, labels: Any) -> None:
        # Beside a lone image the size is cut too, which shows for certain whether it happened.
        telltale = "orig_size" if len(labels) == 1 else "class_labels"
        if any(len(_field(one, telltale)) == len(labels) for one in labels):
            raise InputError(
                f"the Trainer may have cut the labels of the last batch to {len(labels)} per image",
                remedy="Call compute_metrics.attach(trainer) before evaluating.",
                kind="bad-batch",
            )

    def _update(self, outputs: Any, labels: Any) -> None:
        logits, boxes = _logits_and_boxes(outputs)
        if len(logits) != len(labels):
            raise InputError(
                f"there are predictions for {len(logits)} images and labels for {len(labels)}",
                remedy="Set eval_do_concat_batches=False or batch_eval_metrics=True, and call"
                " compute_metrics.attach(trainer).",
                kind="bad-batch",
            )
        sizes = np.array([_field(label, "orig_size") for label in labels], np.int64)
        found = self._processor.post_process_object_detection(
            SimpleNamespace(logits=logits, pred_boxes=boxes),
            threshold=-1.0,  # any cut would shorten the precision-recall curve
            target_sizes=torch.from_numpy(sizes),
        )
        diverged = (logits.isnan() | logits.isposinf()).any(2).sum(1).tolist()
        preds = [_prediction(*image) for image in zip(found, diverged, strict=True)]
        self._metric.update(preds, [_target(*image) for image in zip(labels, sizes, strict=True)])


def _logits_and_boxes(outputs: Any) -> tuple[torch.Tensor, torch.Tensor]:
    """Find them in the model's output, where a dict of losses usually comes first."""
    arrays = [part for part in outputs if getattr(part, "ndim", 0) == 3][:2]
    if len(arrays) < 2 or arrays[1].shape != (*arrays[0].shape[:2], 4):
        raise InputError(
            "the model's output does not begin with logits and boxes",
            remedy="Return (logits, pred_boxes) from preprocess_logits_for_metrics.",
            kind="bad-batch",
        )
    logits, boxes = (torch.tensor(as_array(part), dtype=torch.float32) for part in arrays)
    return logits, boxes


def _prediction(found: Mapping[str, Any], diverged: int) -> dict[str, Any]:
    boxes = to_xywh(as_array(found["boxes"]).astype(np.float64), "xyxy")
    scores, labels = as_array(found["scores"]), as_array(found["labels"])
    if diverged:
        # The processor's threshold drops NaN scores in silence. Put them back for on_nan to see.
        boxes = np.vstack([boxes, np.zeros((diverged, 4))])
        scores, labels = np.append(scores, [np.nan] * diverged), np.append(labels, [0] * diverged)
    return {"boxes": boxes, "scores": scores, "labels": labels}


def _target(label: Mapping[str, Any], height_width: Any) -> dict[str, Any]:
    fractions = _field(label, "boxes").astype(np.float64).reshape(-1, 4)
    boxes = to_pixels(from_layout(fractions, "cxcywh")[0], height_width[::-1])
    extras = {key: label[key] for key in (*_PASSED_ON, *unread_flags(label)) if key in label}
    return {"boxes": boxes, "labels": _field(label, "class_labels"), **extras}


def _field(label: Mapping[str, Any], name: str) -> Any:
    if name not in label:
        remedy = "Each image's labels need class_labels, boxes and orig_size (height, width)."
        raise InputError(f"the labels have no {name!r}", remedy=remedy, kind="bad-batch")
    return as_array(label[name])
