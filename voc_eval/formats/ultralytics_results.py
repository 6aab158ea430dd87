"""Ultralytics' `Results` objects, as `model.predict` returns or streams them."""

from collections.abc import Iterable
from dataclasses import replace
from pathlib import PurePath
from typing import Any

import numpy as np

from ..arrays import as_array
from ..dataset.declared import Declared, ImageChoice
from ..findings import InputError, Phrase, Place
from ..io.codes import factorise
from .context import ReadContext
from .raw import RawAnnotations

_GIVEN = "the given Results"


def is_results(given: Any) -> bool:
    return hasattr(given, "orig_shape") and hasattr(given, "names")


def fields_of(result: Any, iou_type: str) -> dict[str, Any]:
    """Return one image's arrays under the metric's keys. A rotated box is its eight numbers."""
    place, rotated = Place(_GIVEN, None, str(result.path)), result.obb is not None
    if (found := result.obb if rotated else result.boxes) is None:
        raise place.error(
            "no-box", "the model predicts classes, not bounding boxes", "Use a detector."
        )
    if rotated and iou_type not in ("obb", "probiou"):
        raise place.error(
            "rotated-box", "the boxes are rotated", "Give iou_type='obb' or 'probiou'."
        )
    fields: dict[str, Any] = {
        "scores": as_array(found.conf),
        "labels": as_array(found.cls).astype(np.int64),
    }
    fields["boxes"] = as_array(found.xyxyxyxy).reshape(-1, 8) if rotated else as_array(found.xyxy)
    if iou_type == "bbox":  # they are not read, but whoever asks should say that they are there
        fields |= {"masks": result.masks, "keypoints": result.keypoints}
    key = {"segm": "masks", "keypoints": "keypoints"}.get(iou_type)
    if key and len(found):
        if getattr(result, key) is None:
            raise place.error("no-shapes", f"there are no {key}", "Use a model that predicts them.")
        fields[key] = as_array(getattr(result, key).data)
        if key == "masks" and fields[key].shape[1:] != tuple(result.orig_shape):
            cause = "the masks have the size of the model's input, not the size of the image"
            raise place.error("mask-size", cause, "Predict with retina_masks=True.")
    return fields


def read(results: Iterable[Any], context: ReadContext) -> RawAnnotations:
    """Each is let go of at once, with its image."""
    from ..dataset.masks import Masks
    from ..dataset.raw_shapes import Given, RawShapes, RunLengths
    from ..dataset.rotated import hull

    if context.layout not in (None, "xyxy"):
        cause = f"they contain corners, but det_box is {context.layout!r}"
        raise Place(_GIVEN).error("bad-option", cause, "Remove det_box.")
    sizes: dict[str, Any] = {}
    iou_type, beside = context.iou_type, []
    boxes, scores, names, shapes = [np.zeros((0, 4))], [np.zeros(0)], list[str](), list[Given]()
    for result in results:
        if not is_results(result):
            cause = f"the list of Ultralytics' Results contains a {type(result).__name__}"
            raise InputError(cause, remedy="Give one flat list of Results.", kind="unknown-format")
        if (path := PurePath(result.path).as_posix()) in sizes:
            remedy = "Predict from image files, or set the path of each result."
            raise Place(_GIVEN).error("repeated-image", f"{path} appears twice", remedy)
        rotated = result.obb is not None and context.options.iou_type is None
        iou_type = "obb" if rotated else context.iou_type
        sizes[path], fields = result.orig_shape[::-1], fields_of(result, iou_type)
        own, count = fields["boxes"].astype(np.float64), len(fields["scores"])
        boxes.append(hull(own.reshape(-1, 4, 2)) if own.shape[1] == 8 else own)
        scores.append(fields["scores"])
        names += [result.names[label] for label in fields["labels"].tolist()]
        if count and context.iou_type == "segm":
            runs = (record.split(b" ")[2] for record in Masks.of_bitmaps(fields["masks"]).records())
            shapes += [RunLengths(result.orig_shape, counts) for counts in runs]
        elif count and context.iou_type == "keypoints":
            points = np.concatenate(
                [fields["keypoints"], np.ones_like(fields["keypoints"])], axis=2
            )
            shapes += [[row] for row in points[..., :3].reshape(count, -1).tolist()]
        else:
            shapes += [[row] for row in own.tolist()] if own.shape[1] == 8 else [None] * count
        for key, other in (("masks", "segm"), ("keypoints", "keypoints")):
            if getattr(result, key) is not None and other not in beside:
                beside.append(other)
                if context.options.iou_type is None:
                    advice = Phrase("To score the {}, give {iou_type:{}}.", key, other)
                    context.findings.unscored(key, advice)
    images, counts = list(sizes), [len(own) for own in scores[1:]]
    image = np.arange(len(images), dtype=np.int32).repeat(counts)
    classes, label = factorise(list(map(str, names)))
    values, given = np.concatenate(boxes), None
    if iou_type != "bbox":
        given = RawShapes.of(shapes, iou_type == "keypoints")
    if given and context.options.iou_type is None:  # so that they are never scored upright unasked
        values, given = values * np.nan, replace(given, rotated=np.ones(len(given), bool))
    return RawAnnotations(
        declared=Declared(
            "Ultralytics' detections",
            shapes_in_pixels=True,
            shapes_beside=beside,
            sized_by_shape=iou_type in ("obb", "probiou"),
            only_shape="obb" if iou_type in ("obb", "probiou") else "",
            seen=ImageChoice("the images that the detections list", images),
        ),
        images=images,
        classes=classes,
        image=image,
        label=label,
        values=values,
        score=np.concatenate(scores),
        place=lambda row: Place(_GIVEN, None, images[image[row]]),
        sizes=np.array(list(sizes.values()), np.float64).reshape(-1, 2),
        shapes=given,
    )
