"""Turning the kept images into the data sets that files would have given, with their doubts."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import replace
from itertools import chain
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ..dataset import IGNORE, Detections, GroundTruth, Shapes, frozen
from ..dataset.boxes import MOST_NORMALISED, looks_normalised, to_xywh
from ..findings import Notice
from .notices import about_classes, about_detections, about_images, about_targets
from .settings import Settings
from .state import FLAG, FLOAT, INTEGER, Image, State, joined, owners

_NOTHING = Image(b"", b"", b"")
_SMALL_LABEL = 1 << 16  # below this, a table indexed by label is far quicker than sorting
_SAMPLE = 2000  # detections that settle whether all are normalised


def data_sets(
    state: State, settings: Settings, as_given: bool = False
) -> tuple[GroundTruth, Detections]:
    """With `as_given`, numbers in 0..1 are pixels like any others."""
    truth = settings.truth
    if truth is None:
        by_id = state.in_order()
    else:
        by_id = {name: state.named.get(name, _NOTHING) for name in truth.image_ids}
    images = list(by_id.values())
    found, annotated = [one.labels for one in images], [one.object_labels for one in images]
    labels = joined([*found, *annotated], INTEGER)
    # A label that is asked for need not occur in every epoch.
    asked = (int(name) for name in settings.protocol.only_classes if name.isdecimal())
    classes = settings.classes or {k: str(k) for k in sorted({*_distinct(labels), *asked})}
    class_names = settings.class_order or list(classes.values())
    codes = _class_codes(labels, classes, class_names)

    tables: dict[str, Any] = {"image_ids": tuple(by_id), "class_names": class_names}
    boxes, frame = settings.stored(joined([one.boxes for one in images], FLOAT).reshape(-1, 4))
    dropped = sum(one.dropped for one in images)
    detections = Detections(
        **tables,
        image=frozen(owners(found)),
        label=frozen(codes[: len(boxes)].copy()),
        boxes=frozen(boxes),
        frame=frame,
        score=joined([one.scores for one in images], FLOAT),
        source="batches",
        skipped={"not-finite": dropped} if dropped else {},
    )
    if (shapes := _shapes([one.shapes for one in images], settings)) is not None:
        boxless = np.array([one.boxless for one in images], bool)[detections.image]
        area = None if shapes.area is None else np.where(boxless, shapes.area, np.nan)
        detections = replace(detections, shapes=shapes, area=area)
    notices = list(about_images(state, by_id, loaded=truth is not None))
    if truth is None:
        objects = joined([one.object_boxes for one in images], FLOAT).reshape(-1, 4)
        area = joined([one.area for one in images], FLOAT)
        shapes = _shapes([one.object_shapes for one in images], settings)
        unlabelled = getattr(shapes, "unlabelled", None)
        truth = GroundTruth(
            **tables,
            image=owners(annotated),
            label=codes[len(boxes) :],
            boxes=settings.stored(objects)[0],
            frame=frame,
            difficult=joined([one.difficult for one in images], FLAG),
            crowd=joined([one.crowd for one in images], FLAG),
            area=None if np.isnan(area).all() else area,
            category_ids=[settings.label_of.get(name, name) for name in class_names]
            if settings.protocol.only_classes  # which may give labels
            else None,
            source="batches",
            shapes=shapes,
            _marks=None if unlabelled is None else unlabelled * np.int8(IGNORE),
        )
        notices += about_targets(truth, settings)

    sides = _in_one_unit(truth, detections)
    truth, detections = (truth, detections) if as_given else sides[:2]
    notices += sides[2]
    notices += about_classes(truth, class_names, _shared_names(labels, classes))
    notices += about_detections(truth, detections, settings)
    # Scoring reads them there, so that it adds to them and does not repeat them.
    return truth, replace(detections, warnings=tuple(notices))


def _shapes(records: list[tuple[bytes, ...]], settings: Settings) -> Shapes | None:
    if (iou_type := settings.protocol.iou_type) == "bbox":
        return None
    from ..dataset.shapes import from_records

    return from_records(iou_type, list(chain.from_iterable(records)))


def _distinct(labels: NDArray[np.int64]) -> list[int]:
    if labels.size and labels.min() >= 0 and labels.max() < _SMALL_LABEL:
        return list(np.flatnonzero(np.bincount(labels)).tolist())
    return list(np.unique(labels).tolist())


def _class_codes(
    labels: NDArray[np.int64], classes: dict[int, str], class_names: Sequence[str]
) -> NDArray[np.int32]:
    """Return each label's place in the class table. Labels of one name are one class."""
    places = {name: place for place, name in enumerate(class_names)}
    known = np.array(list(classes), np.int64)
    codes = np.array([places[name] for name in classes.values()], np.int32)
    if known.size and known[0] >= 0 and known[-1] < _SMALL_LABEL:
        table = np.zeros(known[-1] + 1, np.int32)
        table[known] = codes
        return frozen(table.take(labels))
    return frozen(codes.take(known.searchsorted(labels)))


def _shared_names(labels: NDArray[np.int64], classes: dict[int, str]) -> list[str]:
    """Return the names that more than one of the labels in use stands for."""
    if len(set(classes.values())) == len(classes):
        return []
    used = Counter(classes[label] for label in _distinct(labels))
    return [name for name, count in used.items() if count > 1]


def _in_one_unit(
    truth: GroundTruth, detections: Detections
) -> tuple[GroundTruth, Detections, list[Notice]]:
    """Read both sides as fractions of the image if both look so, and say if only one does."""
    objects, found = truth.boxes, detections.boxes[:: 1 + len(detections) // _SAMPLE]
    found = found[found.any(axis=1)]  # rows of zeros pad outputs of a fixed size, in any unit
    small_objects = truth.frame == "unit" or bool(len(objects) and objects.max() <= MOST_NORMALISED)
    small_found = looks_normalised(found)
    if not small_objects:
        odd_side = "detections'" if small_found and len(objects) and (found % 1).any() else ""
    elif len(found) and not small_found:
        odd_side = "" if truth.frame == "unit" else "ground truth's"  # files can give the sizes
    else:
        odd_side = ""
        if truth.frame == "unit" or (objects % 1).any() or (found % 1).any():
            truth, detections = _as_fractions(truth), _as_fractions(detections)
    message = f"The {odd_side} boxes look normalised, and the others do not. Give both in pixels."
    return truth, detections, [Notice("normalised-boxes", message)] if odd_side else []


def _as_fractions(side: Any) -> Any:
    return replace(side, boxes=to_xywh(side.boxes, side.frame), frame="unit")
