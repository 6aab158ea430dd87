"""What is doubtful about the batches. The readers say the same of files."""

from collections.abc import Iterator, Mapping, Sequence
from itertools import compress

import numpy as np
from numpy.typing import NDArray

from ..dataset import Detections, GroundTruth
from ..dataset.boxes import has_corners, is_inverted, to_xywh
from ..findings import Notice
from .settings import Settings
from .state import Image, State

SHAPE_KEYS = {"masks": "segm", "keypoints": "keypoints"}
_ENOUGH = 50  # objects, for their layout to show


def about_images(state: State, by_id: Mapping[str, Image], loaded: bool) -> Iterator[Notice]:
    if loaded and (unseen := [name for name in by_id if name not in state.named]):
        message = (
            "Images of the ground truth were never passed to update, so their objects are missed"
        )
        yield Notice.about("unseen-image", message, unseen)
    if state.conflicts:
        message = (
            "An image_id came more than once with different contents, and one version of it counts."
            " Check that ids are unique, and that reset() is called between epochs"
        )
        yield Notice.about("conflicting-image", message, sorted(state.conflicts))
    if diverged := {name: image.dropped for name, image in by_id.items() if image.dropped}:
        message = "Detections that hold NaN or infinity were left out, so their objects are missed"
        examples = (f"{count} on image {name}" for name, count in diverged.items())
        yield Notice.about("skipped-not-finite", message, examples, sum(diverged.values()))
    for key in sorted(state.unread_keys & SHAPE_KEYS.keys()):
        message = f"Predictions have {key}, and their boxes are scored. To score the {key}, give"
        yield Notice("passed-over", f"{message} iou_type={SHAPE_KEYS[key]!r}.")
    if flags := state.unread_keys - SHAPE_KEYS.keys():
        message = "Targets have a key that is not read: the flags are 'difficult' and 'iscrowd'"
        yield Notice.about("unread-key", message, sorted(flags))


def about_classes(
    truth: GroundTruth, class_names: Sequence[str], shared: Sequence[str]
) -> Iterator[Notice]:
    if shared:
        message = "Several labels have the same name in class_names, and count as one class"
        yield Notice.about("shared-class-name", message, shared)
    annotated = set(compress(truth.class_names, np.bincount(truth.label)))
    if unnamed := sorted(annotated.difference(class_names)):
        message = "Classes of the ground truth are not in class_names, and so score 0"
        yield Notice.about("class-without-label", message, unnamed)


def about_targets(truth: GroundTruth, settings: Settings) -> Iterator[Notice]:
    boxes = truth.boxes
    sizes = to_xywh(boxes, truth.frame)[:, 2:]
    # In VOC's frame, equal corners are one pixel.
    empty = np.asarray(~boxes.any(axis=1) if truth.frame == "voc" else ~sizes.all(axis=1))
    message = "Objects have no width or no height, and count. Remove any rows that pad the targets"
    yield from _on_rows("empty-box", message, truth, empty)
    if truth.area is not None and settings.protocol.areas:
        message = "Objects whose area is 0 count as small. To use the box's area, leave area out"
        yield from _on_rows("zero-area", message, truth, (truth.area == 0) & ~empty)
    sized = settings.box_format in ("xywh", "cxcywh")
    if sized and len(truth) >= _ENOUGH and not _any_unlike_corners(truth, settings):
        message = "Every target box would also do as corners. Check box_format, which is"
        yield Notice("box-layout", f"{message} {settings.box_format!r}.")


def about_detections(
    truth: GroundTruth, detections: Detections, settings: Settings
) -> Iterator[Notice]:
    message = (
        "Detections that end before they begin are scored as they are. If there are many, check"
        " box_format"
    )
    inverted = is_inverted(detections.boxes, detections.frame)
    yield from _on_rows("inside-out", message, detections, inverted)
    mixed = not has_corners(truth.frame) and detections.frame == "xyxy" and not truth.shapes
    if mixed and settings.protocol.pad and len(truth) and len(detections):
        message = (
            "The detections are corners, which this protocol widens by a pixel, and the ground"
            " truth keeps its widths and heights. If the corners are continuous, give pad=0."
        )
        yield Notice("mixed-frames", message)


def _any_unlike_corners(truth: GroundTruth, settings: Settings) -> bool:
    first, sizes = truth.boxes[:, :2], truth.boxes[:, 2:]
    given = first + sizes / 2 if settings.box_format == "cxcywh" else first
    return bool((sizes < given).any())


def _on_rows(
    kind: str, message: str, side: GroundTruth | Detections, marked: NDArray[np.bool_]
) -> Iterator[Notice]:
    if marked.any():
        images = dict.fromkeys(side.image[marked].tolist())
        examples = (f"image {side.image_ids[image]}" for image in images)
        yield Notice.about(kind, message, examples, int(marked.sum()))
