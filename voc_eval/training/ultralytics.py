"""The mAP of any protocol, logged during Ultralytics training and validation."""

import re
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import partial
from typing import Any

import numpy as np
import ultralytics
from numpy.typing import NDArray
from ultralytics.utils import LOGGER, RANK

from ..arrays import as_array
from ..dataset.boxes import to_layout
from ..dataset.keypoints import BOX_FILL
from ..dataset.rotated import corners_of
from ..findings import InputError
from ..protocol import Protocol
from ..protocol.keywords import IouType, RuleKeywords, Unpack, spelled_out
from .metric import MeanAveragePrecision
from .settings import Settings

__all__ = ["add_metric"]

_OLDEST = (8, 4, 176)  # the first with the rules of our `ultralytics` preset
_SHAPES: dict[str, tuple[IouType, ...]] = {
    "detect": ("bbox",),
    "segment": ("bbox", "segm"),
    "pose": ("bbox", "keypoints"),
    "obb": ("obb", "probiou"),
}
_LETTERS = {"segm": "M", "keypoints": "P"}  # as Ultralytics' own columns end; the others have B


@spelled_out
def add_metric(
    model: Any,
    protocol: str | Protocol,
    *,
    name: str | None = None,
    truth: Any = None,
    accept: str | Sequence[str] | None = None,
    **rules: Unpack[RuleKeywords],
) -> str:
    """Log the mAP of a protocol at each validation of an Ultralytics model.

    Args:
        model: A `YOLO` or `RTDETR` model for detection, segmentation, poses or rotated boxes.
        protocol: A preset's name or a `Protocol`.
        name: The name to use in the logged key instead of the protocol's name.
        truth: Ground truth to use instead of the YOLO labels, which have no difficult or crowd
            flags. Give a path, or the result of `load_ground_truth`.
        accept: The kinds of refusal to override, and the kinds of warning to silence.
        **rules: Changes to the protocol, such as `iou=0.75` or `iou_type="keypoints"`.

    Returns:
        The key under which the mAP is logged, such as `metrics/mAP-voc2007(B)`.
    """
    if tuple(map(int, re.findall(r"\d+", ultralytics.__version__)[:3])) < _OLDEST:
        oldest = ".".join(map(str, _OLDEST))
        raise ImportError(
            f"add_metric needs Ultralytics {oldest} or later, not {ultralytics.__version__}"
        )
    column = _Column(_protocol_for(model.task, protocol, rules), truth, accept)
    if column.protocol.iou_type == "segm" and not column.is_in_input_frame:
        raise InputError(
            "during validation, Ultralytics uses small masks that hide each other. They can be "
            "scored only with the ultralytics protocol, and without truth",
            remedy="After training, pass the output of model.predict(..., retina_masks=True) to "
            "evaluate.",
            kind="bad-option",
        )
    letter = _LETTERS.get(column.protocol.iou_type, "B")
    key = f"metrics/mAP-{name or column.protocol.name}({letter})"
    if not re.fullmatch(r"[\w.-]*", name or ""):  # results.csv is written without quotes
        remedy = "Use letters, digits and _.- only."
        raise InputError(f"name cannot be {name!r}", remedy=remedy, kind="bad-option")
    columns = _callback_of(model).columns
    if key in columns:
        remedy = "Give this metric another name."
        raise InputError(f"the model already logs {key}", remedy=remedy, kind="bad-option")
    columns[key] = column
    return key


def _protocol_for(task: str, named: str | Protocol, rules: Mapping[str, Any]) -> Protocol:
    protocol, shapes = Protocol.named(named, **rules), _SHAPES.get(task, ())
    if task == "obb" and protocol.iou_type == "bbox" and not rules.get("iou_type"):
        shape = "probiou" if protocol.arithmetic == "ultralytics" else "obb"
        protocol = Protocol.named(protocol, iou_type=shape)
    if protocol.iou_type not in shapes:
        cause = (
            f"a model for the task {task!r} cannot be scored with iou_type {protocol.iou_type!r}"
        )
        remedy = (
            f"Its iou_type can be {' or '.join(shapes)}." if shapes else "Use a detection model."
        )
        raise InputError(cause, remedy=remedy, kind="bad-option")
    return protocol


@dataclass(frozen=True)
class _Column:
    """One call of `add_metric`."""

    protocol: Protocol
    truth: Any
    accept: str | Sequence[str] | None

    @property
    def is_in_input_frame(self) -> bool:
        """Ultralytics scores in the pixels of the network's input; all others in the image's."""
        is_own = self.protocol.arithmetic == "ultralytics"
        return is_own and self.truth is None and not self.protocol.areas

    def metric(self, validator: Any, data: Mapping[str, Any]) -> MeanAveragePrecision:
        sigmas = None
        if self.protocol.iou_type == "keypoints" and not self.protocol.sigmas:
            count, width = data["kpt_shape"]
            is_even = self.protocol.arithmetic == "ultralytics" and (count, width) != (17, 3)
            sigmas = data.get("kpt_oks_sigmas") or ([1 / count] * count if is_even else None)
        metric = MeanAveragePrecision(
            self.protocol,
            class_names=["item"] if validator.args.single_cls else validator.names or data["names"],
            truth=self.truth,
            box_format="xywh",  # continuous, so that no protocol adds a pixel
            on_nan="miss",
            sync_on_compute=RANK != -1,
            accept=self.accept,
            sigmas=sigmas,
        )
        _require_same_names(metric._settings)
        return metric

    def entry(self, side: Mapping[str, Any], image: Mapping[str, Any]) -> dict[str, Any]:
        """Return the validator's predictions or labels of one image as the metric takes them."""
        shape, boxes = self.protocol.iou_type, _floats(side["bboxes"])
        entry = {"labels": side["cls"]} | ({"scores": side["conf"]} if "conf" in side else {})
        if shape in ("obb", "probiou"):
            boxes[:, 2:4] = abs(boxes[:, 2:4])  # a head without DFL can give negative sides
            if not self.is_in_input_frame:
                boxes = self._placed(corners_of(boxes).reshape(-1, 4, 2), image)
            return entry | {"boxes": boxes}
        boxes = to_layout(self._placed(boxes.reshape(-1, 2, 2), image).reshape(-1, 4), "xywh")
        if shape == "segm":
            entry["masks"] = side["masks"].bool()
        if shape == "keypoints":
            entry["keypoints"] = points = _floats(side["keypoints"])
            points[..., :2] = self._placed(points[..., :2], image)
            if side is image:
                entry["area"] = BOX_FILL * boxes[:, 2] * boxes[:, 3]
        return entry | {"boxes": boxes}

    def _placed(self, points: NDArray[Any], image: Mapping[str, Any]) -> NDArray[Any]:
        """Undo the resizing and padding. Ultralytics' own function for that clips as well."""
        if self.is_in_input_frame:
            return points
        gain, pad = image["ratio_pad"]
        return np.divide(np.subtract(points, pad), gain[::-1])  # type: ignore[no-any-return]


def _require_same_names(settings: Settings) -> None:
    """A name left over on each side is likely one class in two spellings, which would score 0."""
    if settings.truth is None or settings.protocol.only_classes or settings.protocol.class_agnostic:
        return
    names, known = set(settings.label_of), settings.truth.class_names
    annotated = {known[label] for label in np.unique(settings.truth.label)}
    if (lacking := annotated - names) and (other := names.difference(known)):
        cause = f"the model has no class {min(lacking)!r}, and truth has no class {min(other)!r}"
        remedy = (
            "Use the same class names in the model and in truth, or list the classes to score in "
            "only_classes."
        )
        raise InputError(cause, remedy=remedy, kind="unknown-class")


def _floats(tensor: Any) -> NDArray[np.float64]:
    return np.array(as_array(tensor), np.float64)


@dataclass(eq=False)
class _Callback:
    """Only settings, as Ultralytics pickles its callbacks for the processes of DDP."""

    columns: dict[str, _Column] = field(default_factory=dict)

    def on_train_start(self, trainer: Any) -> None:
        keys = list(self.columns)
        if trainer.csv.exists():
            header = trainer.csv.read_text("utf-8").partition("\n")[0].split(",")
            if [key for key in header if key.startswith("metrics/mAP-")] != keys:
                cause = f"{trainer.csv} was started with columns other than {', '.join(keys)}"
                remedy = "Resume with the same calls to add_metric, or move that file elsewhere."
                raise InputError(cause, remedy=remedy, kind="bad-option")
        _Validation(self.columns, trainer.validator, trainer.data).rehearse()
        trainer.save_metrics = partial(_save_row, trainer.save_metrics, keys)

    def on_val_start(self, validator: Any) -> None:
        if not hasattr(validator, "_voc_eval"):
            _Validation(self.columns, validator, validator.data)
        validator._voc_eval.reset()


def _callback_of(model: Any) -> _Callback:
    for function in model.callbacks["on_val_start"]:
        if isinstance(callback := getattr(function, "__self__", None), _Callback):
            return callback
    callback = _Callback()
    model.add_callback("on_train_start", callback.on_train_start)
    model.add_callback("on_val_start", callback.on_val_start)
    return callback


def _save_row(save: Callable[..., None], keys: list[str], metrics: Mapping[str, Any]) -> None:
    """Rows are written by position, so ours come last, also in an epoch without validation."""
    theirs = {key: value for key, value in metrics.items() if key not in keys}
    save(metrics=theirs | {key: metrics.get(key, 0) for key in keys})


class _Validation:
    """Wraps three methods of a validator, whose callbacks are shown no predictions."""

    def __init__(self, columns: Mapping[str, _Column], validator: Any, data: Any) -> None:
        self._columns, self._validator = dict(columns), validator
        self._metrics = {key: column.metric(validator, data) for key, column in columns.items()}
        self._points = data.get("kpt_shape", [0])[0]
        self._values: dict[str, float] = {}
        self._seen = 0
        validator._voc_eval = self
        validator._process_batch = partial(self._update, validator._process_batch)
        validator.gather_stats = partial(self._compute, validator.gather_stats)
        validator.get_stats = partial(self._report, validator.get_stats)

    def rehearse(self) -> None:
        """Score one made-up detection of each class, so that a refusal costs no epoch."""
        files = self._validator.dataloader.dataset.im_files
        for key, metric in self._metrics.items():
            column, labels = self._columns[key], list(metric._settings.classes or ())
            shape, count = column.protocol.iou_type, len(labels)
            box = [20, 20, 10, 10, 0] if shape in _SHAPES["obb"] else [20, 20, 10, 10]
            made_up = {"boxes": [box] * count, "labels": labels}
            if shape == "segm":
                made_up["masks"] = np.ones((count, 32, 32), bool)
            if shape == "keypoints":
                made_up["keypoints"] = np.full((count, self._points, 3), 2)
            found = made_up | {"scores": [0.5] * count}
            if column.truth is None:
                metric.update([found], [made_up | {"image_id": 0}])
            else:
                empty = [{"boxes": [], "path": file} for file in files[1:]]
                metric.update([found | {"path": files[0]}, *empty])
            metric._score()

    def reset(self) -> None:
        self._seen = 0
        for metric in self._metrics.values():
            metric.reset()

    def _update(self, original: Callable[..., Any], found: Any, image: Any) -> Any:
        # Sorted, these ids are in Ultralytics' order over all ranks, which decides equal scores.
        image_id = f"{max(RANK, 0):04}-{self._seen:08} {image['im_file']}"
        self._seen += 1
        for key, metric in self._metrics.items():
            column = self._columns[key]
            entry = column.entry(found, image)
            if column.truth is None:
                metric.update([entry], [column.entry(image, image) | {"image_id": image_id}])
            else:
                metric.update([entry | {"path": image["im_file"]}])
        return original(found, image)

    def _compute(self, original: Callable[[], None]) -> None:
        """This is the last step that every rank takes."""
        original()
        self._values = {key: metric.compute()["map"] for key, metric in self._metrics.items()}
        self.reset()

    def _report(self, original: Callable[[], dict[str, Any]]) -> dict[str, Any]:
        self._validator.metrics.voc_eval = self._values
        LOGGER.info(", ".join(f"{key} {value:.4f}" for key, value in self._values.items()))
        return original() | self._values
