"""One image's prediction or target, read field by field. Every refusal names both."""

from collections.abc import Mapping
from pathlib import PurePath
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ..arrays import as_array
from ..dataset.boxes import to_layout
from ..findings import InputError
from ..formats.ultralytics_results import fields_of, is_results
from .settings import Settings
from .state import FLOAT, INTEGER

NO_LABEL = np.iinfo(INTEGER).min  # stands in for a label that is NaN or infinite


class Entry:
    """`preds[position]` or `target[position]`: a dict, supervision's `Detections` or `Results`."""

    __slots__ = ("fields", "image_id", "in_degrees", "position", "side")

    def __init__(self, given: Any, side: str, position: int, settings: Settings) -> None:
        self.side, self.position = side, position
        self.image_id: str | None = None
        self.in_degrees = False  # an angle is too large for radians
        self.fields: Mapping[str, Any] = given
        if type(given) is not dict and not isinstance(given, Mapping):
            self.fields = self._as_dict(given, settings)
        if (image_id := self.fields.get("image_id")) is not None:
            self.image_id = self._as_id(image_id)

    def refusal(self, field: str, cause: str, remedy: str, kind: str = "bad-batch") -> InputError:
        place = f"{self.side}[{self.position}]" + (f"[{field!r}]" if field else "")
        image = "" if self.image_id is None else f" (image {self.image_id!r})"
        return InputError(f"{place}{image} {cause}", remedy=remedy, kind=kind)

    def boxes(self) -> NDArray[np.float64]:
        boxes = self._numbers("boxes", self.array("boxes"))
        if boxes.ndim == 2 and boxes.shape[1] == 4:
            return boxes
        if boxes.ndim and not boxes.size:
            return boxes.reshape(0, 4)
        raise self.refusal("boxes", f"has shape {boxes.shape}", "It must be (N, 4).")

    def floats(self, field: str) -> NDArray[np.float64]:
        return self._numbers(field, self.array(field))

    def numbers(self, field: str, rows: int) -> NDArray[np.float64]:
        return self._numbers(field, self._column(field, rows))

    def flags(self, field: str, rows: int) -> bytes:
        if self.fields.get(field) is None:
            return bytes(rows)
        flags = self._column(field, rows)
        if flags.dtype.kind == "b":
            return flags.tobytes()
        values = flags.tolist()
        if not all(value in (0, 1) for value in values):
            wrong = next(value for value in values if value not in (0, 1))
            raise self.refusal(field, f"contains {wrong!r}", "Give 0 or 1 for each box.")
        return bytes(map(int, values))

    def labels(self, rows: int, settings: Settings) -> NDArray[np.int64]:
        labels = self._column("labels", rows)
        if labels.dtype.kind in "iu":
            return labels.astype(INTEGER, copy=False)
        if labels.dtype.kind in "UO" and all(isinstance(name, str) for name in labels):
            return self._by_name(labels.tolist(), settings)
        # Many models give labels as floats, in one tensor with the boxes and scores.
        values = self._numbers("labels", labels)
        finite = np.isfinite(values)
        if (wrong := finite & ((values != np.floor(values)) | (abs(values) > 2**53))).any():
            remedy = "Labels are whole numbers. Check that scores and labels are not swapped."
            raise self.refusal("labels", f"contains {values[wrong][0]}", remedy)
        return np.where(finite, values, NO_LABEL).astype(INTEGER)

    def _by_name(self, names: list[str], settings: Settings) -> NDArray[np.int64]:
        try:
            return np.array([settings.label_of[name] for name in names], INTEGER)
        except KeyError as error:
            remedy = "List every class in class_names."
            raise self.refusal("labels", f"contains {error}", remedy, "unknown-class") from None

    def array(self, field: str) -> NDArray[Any]:
        value = self.fields.get(field)
        if type(value) is np.ndarray:
            return value
        if value is None:
            needed = "boxes, scores and labels" if self.side == "preds" else "boxes and labels"
            needed = f"{field}, {needed}" if field in ("masks", "keypoints") else needed
            remedy = f"Give {needed}, or {{'boxes': []}} for an image without any."
            raise self.refusal(field, "is missing", remedy)
        try:
            return as_array(value)
        except (TypeError, ValueError, RuntimeError) as error:
            raise self.refusal(
                field, f"is not an array ({error})", "Give one row per box."
            ) from None

    def _column(self, field: str, rows: int) -> NDArray[Any]:
        if not rows and self.fields.get(field) is None:
            return np.zeros(0, INTEGER)
        column = self.array(field)
        if column.shape == (rows,):
            return column
        if column.size == rows and (column.shape[1:] in ((), (1,)) or not rows):
            return column.reshape(rows)
        cause = f"has shape {column.shape}, and there are {rows} boxes"
        raise self.refusal(field, cause, "Give one value per box.")

    def _numbers(self, field: str, values: NDArray[Any]) -> NDArray[np.float64]:
        # "V" is what NumPy calls the bfloat16 that JAX adds to it.
        if values.dtype.kind in "fiuV" or not values.size:
            try:
                return values.astype(FLOAT, copy=False)
            except (TypeError, ValueError):
                pass
        raise self.refusal(field, f"contains values of type {values.dtype}", "Give numbers.")

    def _as_dict(self, given: Any, settings: Settings) -> Mapping[str, Any]:
        if is_results(given):
            return self._from_results(given, settings)
        if not hasattr(given, "xyxy") or not hasattr(given, "class_id"):
            if self.side == "target" and settings.truth is not None:
                return {"image_id": given}
            remedy = (
                "Give one dict, or one supervision Detections, per image, even if it has no box."
            )
            raise self.refusal("", f"is of type {type(given).__name__}", remedy)
        if settings.box_format not in ("xyxy", "voc"):
            cause = f"contains corners, and box_format is {settings.box_format!r}"
            raise self.refusal("", cause, "Give dicts, or use box_format='xyxy'.")
        labels = given.data.get("class_name") if given.class_id is None else given.class_id
        fields = {"boxes": given.xyxy, "scores": given.confidence, "labels": labels}
        fields["masks"] = getattr(given, "mask", None)
        if settings.protocol.iou_type in ("obb", "probiou"):
            fields["boxes"] = given.data.get("xyxyxyxy", given.xyxy)
        return {**given.data, **fields, "image_id": given.metadata.get("image_id")}

    def _from_results(self, given: Any, settings: Settings) -> Mapping[str, Any]:
        fields = fields_of(given, settings.protocol.iou_type)
        fields["path"] = str(given.path)
        if settings.box_format in ("xywh", "cxcywh") and fields["boxes"].shape[1] == 4:
            fields["boxes"] = to_layout(fields["boxes"].astype(FLOAT), settings.box_format)
        # A model's positions are not a COCO file's ids, so names go first where they are known.
        if not all(map(str.isdecimal, settings.label_of)):
            fields["labels"] = [given.names[label] for label in fields["labels"].tolist()]
        return fields

    def _as_id(self, given: Any) -> str:
        if type(given) in (int, str):
            return str(given)
        value = str(given) if isinstance(given, PurePath) else given
        if not isinstance(value, str | int):
            try:
                value = value.item() if hasattr(value, "item") else as_array(value).item()
            except (TypeError, ValueError, RuntimeError):
                value = None
        if isinstance(value, bool) or not isinstance(value, str | int):
            # A float is refused: a float32 gives two ids above 2**24 the same value.
            raise self.refusal("image_id", f"is {given!r}", "Give one integer or one string.")
        return str(value)
