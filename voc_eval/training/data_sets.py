"""The kept images as data sets, which then take the same line as files do."""

import re
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from itertools import chain, compress
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ..dataset import IGNORE, Detections, GroundTruth, Origin, Shapes, frozen
from ..dataset.declared import Declared
from ..findings import Findings, InputError, Notice, Phrase, Words
from ..formats.options import ReadOptions
from ..formats.shapes import IN_RADIANS
from ..loading.data_sets import context_for
from ..loading.load import read_pair
from .repeats import about_repeats
from .settings import Settings
from .state import DEGREES, FLAG, FLOAT, INTEGER, SHAPE_KEYS, Image, State, joined, owners

_SMALL_LABEL = 1 << 16  # below this, a table indexed by label is far quicker than sorting
# An untrained model can cause these, and a training run must go on.
TOLERATED = (
    *("box-layout", "inside-out", "not-finite", "repeated-detection", "truth-among-detections"),
    *("shifted-classes", "exchanged-classes", "misplaced-boxes", "ids-or-names"),
    *("misplaced-masks", "false-size"),
)
_FLAG_SPELLING = re.compile(r"(gt)?(is)?(crowd|difficult|difficulty|ignored?)(s|flags?)?")


def data_sets(
    state: State, settings: Settings, as_given: bool = False, ranks: int = 1
) -> tuple[GroundTruth, Detections]:
    """With `as_given`, numbers in 0..1 are pixels like any others."""
    by_id = state.in_order()
    if settings.truth is not None:
        by_id = {name: by_id[name] for name in settings.truth.image_ids if name in by_id}
    truth, detections, merged = _as_data_sets(by_id, settings)
    shape = settings.protocol.iou_type
    options = ReadOptions(similar_classes="keep", accept=settings.accept, iou_type=shape)
    tolerated = (*TOLERATED, *settings.tolerated)
    own, *findings = (Findings(False, tolerated, _remedies(settings)) for _ in range(3))
    own.accepted = set(settings.accept)
    own.add(about_repeats(state, ranks))
    own.add(_about_batches(state, by_id, truth, settings))
    gt = context_for("gt", truth, options, findings[0])
    checked = read_pair(truth, detections, gt, context_for("det", detections, options, findings[1]))
    if as_given and "unit" in (checked[0].frame, checked[1].frame):
        notices = (n for side in checked for n in side.warnings if n.kind != "normalised-boxes")
        checked = truth, replace(detections, warnings=tuple(notices))
    truth, detections = checked
    own.add([*_about_unseen(state, truth, settings), *_about_classes(truth, settings, merged)])
    warnings = (*own.notices, *detections.warnings)
    return truth, replace(detections, warnings=warnings) if own.notices else detections


def in_own_words(notices: Iterable[Notice], settings: Settings) -> tuple[Notice, ...]:
    """Give each warning a remedy that the metric has."""
    findings = Findings(remedies=_remedies(settings))
    findings.add(notices)
    return findings.notices


def _remedies(settings: Settings) -> dict[str, Words]:
    layout = f"Check box_format, which is {settings.box_format!r}."
    classes = "Check that the model numbers its classes as the targets do."
    return {
        "box-layout": layout,
        "inside-out": f"If there are many: {layout[0].lower()}{layout[1:]}",
        "not-finite": "",
        "units": "Give both sides in pixels.",
        "normalised-boxes": "",
        "zero-area": "To use the box's area, leave area out.",
        "mixed-frames": "If the corners are continuous, give pad=0.",
        "shifted-classes": classes,
        "exchanged-classes": classes,
        "near-zero": "",
        "misplaced-boxes": "",
        "images-without-detections": "",
        "several-splits": "",
        "unknown-areas": "Give the boxes in pixels to get the metrics by size.",
    }


def _as_data_sets(
    by_id: Mapping[str, Image], settings: Settings
) -> tuple[GroundTruth, Detections, list[str]]:
    """Also returns the class names that several labels stand for."""
    images = list(by_id.values())
    found, annotated = [one.labels for one in images], [one.object_labels for one in images]
    labels = joined([*found, *annotated], INTEGER)
    # A label that is asked for need not occur in every epoch.
    asked = (int(name) for name in settings.protocol.only_classes if name.isdecimal())
    classes = settings.classes or {k: str(k) for k in sorted({*_distinct(labels), *asked})}
    class_names = settings.class_order or list(classes.values())
    codes, merged = _class_codes(labels, classes, class_names), _shared_names(labels, classes)

    declared = Declared(
        "Batches",
        classes_are="table",
        is_batches=True,
        usual_classes=classes,
    )
    origin = Origin(declared, name="the batches")
    shared: dict[str, Any] = {
        "image_ids": tuple(by_id),
        "class_names": class_names,
        "source": "batches",
        "_origin": origin,
    }
    boxes, frame = settings.stored(joined([one.boxes for one in images], FLOAT).reshape(-1, 4))
    dropped = sum(one.dropped for one in images)
    detections = Detections(
        **shared,
        image=frozen(owners(found)),
        label=frozen(codes[: len(boxes)]),
        boxes=frozen(boxes),
        frame=frame,
        score=frozen(joined([one.scores for one in images], FLOAT)),
        skipped={"not-finite": dropped} if dropped else {},
    )
    if (shapes := _shapes([one.shapes for one in images], settings)) is not None:
        boxless = np.array([one.boxless for one in images], bool)[detections.image]
        area = None if shapes.area is None else np.where(boxless, shapes.area, np.nan)
        detections = replace(detections, shapes=shapes, area=area)
    if settings.truth is not None:
        return settings.truth, detections, merged

    objects = joined([one.object_boxes for one in images], FLOAT).reshape(-1, 4)
    area = joined([one.area for one in images], FLOAT)
    shapes = _shapes([one.object_shapes for one in images], settings)
    unlabelled = getattr(shapes, "unlabelled", None)
    ids = [settings.label_of.get(name, name) for name in class_names]
    truth = GroundTruth(
        **shared,
        image=owners(annotated),
        label=codes[len(boxes) :],
        boxes=settings.stored(objects)[0],
        frame=frame,
        difficult=joined([one.difficult for one in images], FLAG),
        crowd=joined([one.crowd for one in images], FLAG),
        area=None if np.isnan(area).all() else area,
        category_ids=ids if settings.protocol.only_classes else None,  # which may give labels
        shapes=shapes,
        _marks=None if unlabelled is None else unlabelled * np.int8(IGNORE),
    )
    return truth, detections, merged


def _about_unseen(state: State, truth: GroundTruth, settings: Settings) -> Iterator[Notice]:
    if settings.truth is not None and (
        unseen := [n for n in truth.image_ids if n not in state.named]
    ):
        message = (
            "Images of the ground truth were never passed to update, so their objects are missed"
        )
        yield Notice.about("unseen-image", message, unseen)


def _about_batches(
    state: State, by_id: Mapping[str, Image], truth: GroundTruth, settings: Settings
) -> Iterator[Notice | InputError]:
    padded = truth.boxes.max(axis=1, initial=-1) <= 0 if settings.truth is None else np.zeros(0)
    # A small object's mask may be empty, but then the images do not all have as many.
    even = len(truth.image_ids) > 1 and len({*np.bincount(truth.image).tolist()}) == 1
    if padded.any() and (even or settings.protocol.iou_type != "segm"):
        image = truth.image_ids[truth.image[padded.argmax()]]
        cause = f"a target of image {image!r} is empty: no number of its box is above 0"
        remedy: Words = "Remove the rows that pad the targets, as each counts as an object."
        yield InputError(cause, remedy=remedy, kind="padded-targets")
    if diverged := {name: image.dropped for name, image in by_id.items() if image.dropped}:
        message = "Detections with NaN or infinity were skipped, so their objects are missed"
        examples = (f"{count} on image {name}" for name, count in diverged.items())
        yield Notice.about("skipped-not-finite", message, examples, sum(diverged.values()))
    for key in sorted(state.unread_keys & SHAPE_KEYS.keys()):
        remedy = Phrase("To score the {}, give {iou_type:{}}.", key, SHAPE_KEYS[key])
        yield Notice(
            "passed-over", f"Predictions have {key}, but only their boxes are scored", advice=remedy
        )
    if DEGREES in state.unread_keys:
        message = "Predicted angles are more than a full turn, and are read as radians"
        yield Notice("angle-unit", message, advice=IN_RADIANS)
    if flags := state.unread_keys - {*SHAPE_KEYS, DEGREES}:
        message, advice = "Targets have a key that is not read", "Use 'difficult' or 'iscrowd'."
        notice = Notice.about("unread-key", message, sorted(flags), advice=advice)
        is_flag = any(_FLAG_SPELLING.fullmatch(re.sub(r"\W|_", "", key.lower())) for key in flags)
        yield notice._as_error() if is_flag else notice


def _about_classes(
    truth: GroundTruth, settings: Settings, merged: Sequence[str]
) -> Iterator[Notice]:
    if merged:
        message = "Several labels have the same name in class_names, and count as one class"
        yield Notice.about("shared-class-name", message, merged)
    annotated = set(compress(truth.class_names, np.bincount(truth.label)))
    if settings.classes and (unnamed := sorted(annotated.difference(settings.label_of))):
        message = "Classes of the ground truth are not in class_names, and so score 0"
        yield Notice.about("class-without-label", message, unnamed)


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
