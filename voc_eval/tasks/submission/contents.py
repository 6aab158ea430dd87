"""The files of an archive. Numbers are written by `repr`, which reads back to the same bits."""

import json
import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from itertools import repeat
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ...dataset import Detections
from ...dataset.boxes import to_corners, to_xywh
from ...findings import Findings, InputError, shown
from ...progress import track
from .benchmark import Id
from .checks import SPACED_ID

# Ids that no reader could get back from a line of fields between blanks.
_UNWRITABLE_ID = re.compile(r'[^\S ]|  |"|^(#|//)( |$)')
_ROWS_AT_ONCE = 50_000  # as Python objects, they take ten times the room of their text


def detection_files(
    detections: Detections, ids: Sequence[str], classes: Sequence[str], continuous: bool
) -> dict[str, bytes]:
    """Return each class's lines, in their given order: it breaks ties."""
    corners = to_corners(detections.boxes, detections.frame, pad=int(continuous))
    labels = {name: label for label, name in enumerate(detections.class_names)}
    files = {}
    for name in track(classes, "Writing results", len(classes)):
        rows = np.flatnonzero(detections.label == labels.get(name, -1))
        columns: list[NDArray[Any]] = [detections.image, detections.score, *corners.T]
        files[name] = "".join(
            f"{ids[image]} {score!r} {left!r} {top!r} {right!r} {bottom!r}\n"
            for image, score, left, top, right, bottom in _rows(c[rows] for c in columns)
        ).encode()
    return files


def classification_file(score: NDArray[np.float64], ids: Sequence[str]) -> bytes:
    """An image without a line ranks last, which is what minus infinity stands for."""
    scored = np.flatnonzero(score > -np.inf)
    return "".join(f"{ids[n]} {value!r}\n" for n, value in _rows((scored, score[scored]))).encode()


def coco_file(
    detections: Detections, ids: Sequence[Id], categories: Mapping[str, Id], continuous: bool
) -> bytes:
    boxes = to_xywh(detections.boxes, detections.frame, continuous and detections.frame == "voc")
    images = list(map(json.dumps, ids))
    classes = [json.dumps(categories.get(name)) for name in detections.class_names]
    columns = (detections.image, detections.label, *boxes.T, detections.score)
    starts = range(0, len(detections), _ROWS_AT_ONCE)
    boxed = detections.area is None  # a box that was made from the shape would come to size it

    def records(start: int) -> Iterator[str]:
        rows = np.arange(start, min(start + _ROWS_AT_ONCE, len(detections)))
        shapes = _shape_fields(detections, rows)
        for image, label, x, y, width, height, score in _rows(column[rows] for column in columns):
            box = (
                f'"bbox":[{x!r},{y!r},{width!r},{height!r}],'
                if boxed or not detections.shapes
                else ""
            )
            ids = f'"image_id":{images[image]},"category_id":{classes[label]}'
            yield f'{{{ids},{box}{next(shapes)}"score":{score!r}}}'

    parts = (",\n".join(records(n)).encode() for n in track(starts, "Writing results", len(starts)))
    return b"[%b]\n" % b",\n".join(parts)


def _shape_fields(detections: Detections, rows: NDArray[np.intp]) -> Iterator[str]:
    if detections.shapes is None or (shapes := detections.shapes.take(rows).as_coco()) is None:
        return repeat("")
    return (f'"{shapes[0]}":{json.dumps(shape, separators=(",", ":"))},' for shape in shapes[1])


def vet_ids(ids: Sequence[str], findings: Findings) -> None:
    """Refuse the ids that a line of VOC results cannot hold, and warn about those with spaces."""
    unwritable = [name for name in ids if _UNWRITABLE_ID.search(name)]
    remedy = "Rename the image, or write COCO results: -o FILE.zip."
    errors = (
        InputError(
            f"the image id {shown(name)} cannot be written in a line of VOC results",
            remedy=remedy,
            kind="unwritable-id",
        )
        for name in unwritable
    )
    findings.refuse_all(errors, len(unwritable))
    if spaced := [name for name in ids if " " in name]:
        findings.warn("spaced-id", SPACED_ID, spaced, len(spaced))


def _rows(columns: Iterable[NDArray[Any]]) -> Iterable[tuple[Any, ...]]:
    return zip(*(column.tolist() for column in columns), strict=True)
