"""Checking one batch and copying it into a state of its own."""

from collections.abc import Mapping, Sequence
from itertools import compress
from pathlib import PurePath
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ..dataset import GroundTruth
from ..dataset.boxes import Boxes, is_inverted
from ..findings import InputError
from ..formats.ultralytics_results import is_results
from ..loading.image_index import find_images
from .entry import NO_LABEL, Entry
from .settings import Settings
from .state import DEGREES, FLOAT, INTEGER, SHAPE_KEYS, Image, State, joined, owners

Records = tuple[bytes, ...]
Columns = tuple[bytes, bytes, bytes, bytes, bytes]  # those of the objects in an `Image`

_NO_OBJECTS: Columns = (b"", b"", b"", b"", b"")
_UNKNOWN_AREA = np.array(np.nan, FLOAT).tobytes()
_READ_KEYS = frozenset(
    {"boxes", "labels", "difficult", "iscrowd", "area", "image_id", "masks", "keypoints"}
)


def read_batch(preds: Any, target: Any, settings: Settings, nan_is_miss: bool) -> State:
    found = _entries(preds, "preds", settings)
    if target is None and settings.truth is None:
        remedy = "Pass the targets, or build the metric with truth=... and pass image ids."
        raise InputError("target is missing", remedy=remedy, kind="bad-batch")
    given = found if target is None else _entries(target, "target", settings)
    if len(found) != len(given):
        cause = f"preds has {len(found)} images and target has {len(given)}"
        raise InputError(cause, remedy="Give one entry per image on each side.", kind="bad-batch")

    if target is None and settings.truth is not None:
        _ids_from_paths(found, settings.truth)
    names = _image_ids(found, given, settings)
    batch, images = State(), []
    for detections, objects in zip(found, given, strict=True):
        boxes, shapes, boxless = _geometry(detections, settings)
        if not shapes and len(boxes) and len(detections.fields) > 3:
            batch.unread_keys.update(k for k in SHAPE_KEYS if detections.fields.get(k) is not None)
        if detections.in_degrees:
            batch.unread_keys.add(DEGREES)
        scores, labels = (
            detections.numbers("scores", len(boxes)),
            detections.labels(len(boxes), settings),
        )
        columns, object_shapes = (
            _objects(objects, settings, batch) if settings.truth is None else (_NO_OBJECTS, ())
        )
        found_columns = boxes.tobytes(), scores.tobytes(), labels.tobytes()
        images.append(Image(*found_columns, 0, *columns, shapes, object_shapes, boxless))

    # Values are checked for the whole batch at once, which costs far less than image by image.
    images = _checked_detections(images, found, settings, nan_is_miss)
    if settings.truth is None:
        _check_objects(images, given, settings)
    if names is None:
        batch.unnamed = images
    for name, record in zip(names or (), images, strict=False):
        batch.add(name, record)
    return batch


def listed(side: Any, name: str) -> list[Any]:
    """Return one side of a batch, image by image."""
    if hasattr(side, "class_id") or is_results(side):  # their own functions take a lone one too
        return [side]
    if isinstance(side, Mapping | str) or not hasattr(side, "__iter__"):
        cause = f"{name} is of type {type(side).__name__}"
        raise InputError(cause, remedy="Give a list with one entry per image.", kind="bad-batch")
    return list(side)


def _entries(side: Any, name: str, settings: Settings) -> list[Entry]:
    return [Entry(given, name, n, settings) for n, given in enumerate(listed(side, name))]


def _ids_from_paths(entries: list[Entry], truth: GroundTruth) -> None:
    unnamed = [entry for entry in entries if entry.image_id is None and "path" in entry.fields]
    if paths := [PurePath(entry.fields["path"]).as_posix() for entry in unnamed]:
        found = find_images(paths, truth.image_ids, truth.file_names, are_ids=False)
        for entry, path, position in zip(unnamed, paths, found.positions, strict=True):
            entry.image_id = truth.image_ids[position] if position >= 0 else path


def _image_ids(found: list[Entry], given: list[Entry], settings: Settings) -> list[str] | None:
    """Return the images' ids, spelt as in the loaded ground truth, or None if they have none."""
    for detections, objects in zip(found, given, strict=True):
        if objects.image_id is None:
            objects.image_id = detections.image_id
        elif detections.image_id not in (None, objects.image_id):
            cause = f"is not the target's, which is {objects.image_id!r}"
            raise detections.refusal("image_id", cause, "List both sides in the same order.")
        detections.image_id = objects.image_id
    names = [entry.image_id for entry in given if entry.image_id is not None]
    if not names and settings.truth is None:
        return None
    if len(names) < len(given):
        entry = next(entry for entry in given if entry.image_id is None)
        remedy = "Give every image an image_id."
        raise entry.refusal("image_id", "is missing", remedy, "missing-image-id")
    if settings.truth is None:
        return names
    matches = settings.images.find_all(names)
    if matches.missing:
        remedy = f"Its ids look like {', '.join(map(repr, settings.truth.image_ids[:3]))}."
        cause = "does not name one image of the ground truth"
        raise given[matches.missing[0]].refusal("image_id", cause, remedy, "unknown-image")
    return [settings.truth.image_ids[position] for position in matches.positions]


def _geometry(entry: Entry, settings: Settings) -> tuple[Boxes, Records, bool]:
    if settings.protocol.iou_type == "bbox":
        return entry.boxes(), (), False
    from .shapes import read_shapes

    return read_shapes(entry, settings)


def _objects(entry: Entry, settings: Settings, batch: State) -> tuple[Columns, Records]:
    boxes, shapes, _ = _geometry(entry, settings)
    rows, has_area = len(boxes), entry.fields.get("area") is not None
    if not _READ_KEYS.issuperset(entry.fields):
        batch.unread_keys.update(unread_flags(entry.fields))
    return (
        boxes.tobytes(),
        entry.labels(rows, settings).tobytes(),
        entry.flags("difficult", rows),
        entry.flags("iscrowd", rows),
        entry.numbers("area", rows).tobytes() if has_area else _UNKNOWN_AREA * rows,
    ), shapes


def unread_flags(fields: Mapping[str, Any]) -> list[str]:
    """Return the keys that look like another spelling of a flag that the target lacks."""
    lacking = {"difficult": "difficult" not in fields, "crowd": "iscrowd" not in fields}
    lacking["ignore"] = all(lacking.values())  # MMDetection's word for either
    words = [word for word, lacks in lacking.items() if lacks]
    return [key for key in map(str, fields) if any(word in key.lower() for word in words)]


class _Rows:
    """One side of a batch as columns, able to name the image that a row came from."""

    def __init__(self, entries: list[Entry], boxes: Sequence[bytes], labels: Sequence[bytes]):
        self._entries, self._labels = entries, labels
        self.boxes, self.labels = joined(boxes, FLOAT).reshape(-1, 4), joined(labels, INTEGER)

    def require(
        self, good: NDArray[np.bool_], field: str, values: NDArray[Any], remedy: str, kind: str
    ) -> None:
        if np.count_nonzero(good) == good.size:  # `all` takes far longer on small arrays
            return
        row, owner = np.argwhere(~good)[0][0], owners(self._labels)
        value = "NaN or infinity" if np.all(values[row] == NO_LABEL) else values[row].tolist()
        cause = f"contains {value} in row {row - owner.searchsorted(owner[row])}"
        raise self._entries[owner[row]].refusal(field, cause, remedy, kind)

    def require_finite(self, remedy: str) -> None:
        self.require(np.isfinite(self.boxes), "boxes", self.boxes, remedy, "not-finite")
        self.require(self.labels != NO_LABEL, "labels", self.labels, remedy, "not-finite")

    def require_known_labels(self, settings: Settings) -> None:
        known = settings.known_labels
        if settings.classes is None:
            remedy = "Labels count from 0. Remove the rows that pad the batch."
            self.require(self.labels >= 0, "labels", self.labels, remedy, "unknown-class")
            return
        if known[-1] - known[0] == len(known) - 1:  # no gaps, which spares the search
            good = (self.labels >= known[0]) & (self.labels <= known[-1])
        else:
            good = known.take(known.searchsorted(self.labels), mode="clip") == self.labels
        remedy = (
            f"The {len(known)} classes have labels from {known[0]} to {known[-1]}. If the model"
            " counts in another way, give class_names as a dict from label to name."
        )
        self.require(good, "labels", self.labels, remedy, "unknown-class")


def _checked_detections(
    images: list[Image], entries: list[Entry], settings: Settings, nan_is_miss: bool
) -> list[Image]:
    rows = _Rows(entries, [image.boxes for image in images], [image.labels for image in images])
    scores = joined([image.scores for image in images], FLOAT)
    remedy = "If the model has diverged, on_nan='miss' leaves such detections out."
    try:
        rows.require(np.isfinite(scores), "scores", scores, remedy, "not-finite")
        rows.require_finite(remedy)
    except InputError:
        if not nan_is_miss:
            raise
        return _checked_detections(list(map(_finite_part, images)), entries, settings, False)
    rows.require_known_labels(settings)
    return images


def _finite_part(image: Image) -> Image:
    boxes = np.frombuffer(image.boxes, FLOAT).reshape(-1, 4)
    scores, labels = np.frombuffer(image.scores, FLOAT), np.frombuffer(image.labels, INTEGER)
    kept = np.isfinite(boxes).all(axis=1) & np.isfinite(scores) & (labels != NO_LABEL)
    return image._replace(
        boxes=boxes[kept].tobytes(),
        scores=scores[kept].tobytes(),
        labels=labels[kept].tobytes(),
        dropped=int((~kept).sum()),
        shapes=tuple(compress(image.shapes, kept)),
    )


def _check_objects(images: list[Image], entries: list[Entry], settings: Settings) -> None:
    boxes = [image.object_boxes for image in images]
    rows = _Rows(entries, boxes, [image.object_labels for image in images])
    rows.require_finite("Correct the annotation.")
    rows.require_known_labels(settings)
    # Such an object would lie outside every range of sizes, and so be ignored.
    area = joined([image.area for image in images], FLOAT)
    remedy = "Give areas in square pixels, or leave them out."
    rows.require(~((area < 0) | np.isinf(area)), "area", area, remedy, "bad-batch")
    remedy = f"Its width or height is negative. Check box_format, which is {settings.box_format!r}."
    rows.require(
        ~is_inverted(*settings.stored(rows.boxes)), "boxes", rows.boxes, remedy, "inside-out"
    )
