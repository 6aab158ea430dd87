"""Collecting objects one by one, for the formats that hold a tree of elements."""

import math
from collections.abc import Callable, Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np

from ..dataset.boxes import Layout
from ..dataset.declared import Declared
from ..findings import InputError, Phrase, Place
from ..io.codes import factorise
from ..io.files import File
from ..io.text import clean, number
from ..progress import track
from .coco_shapes import shapes_in
from .context import ReadContext
from .raw import RawAnnotations
from .shapes import Outline, empty_mask, shape_column

Geometry = Sequence[float] | Outline  # a box in the format's layout, or a shape
_SCORES = ("score", "confidence", "conf", "probability", "prob")
_NO_BOX = (math.nan,) * 4
_BESIDE = {"segm": ("segmentation", "masks"), "keypoints": ("keypoints", "keypoints")}


class _Image(NamedTuple):
    file_name: str = ""
    width: float | None = None
    height: float | None = None


class _Object(NamedTuple):
    image: int
    name: str
    box: Sequence[float]
    shape: Outline | None
    score: float
    difficult: bool
    crowd: bool
    area: float | None
    place: Place
    beside: Mapping[str, Any]


def set_among_others(file: File) -> InputError:
    """For a format whose files hold either one image each, or the whole set."""
    cause = "it describes a whole data set, but there are other files beside it"
    remedy = Phrase("Name one of them, or its split with {image_set}.")
    return Place(file.label).error("several-sets", cause, remedy)


class Builder:
    def __init__(self, context: ReadContext) -> None:
        self.context = context
        self._images: dict[str, _Image] = {}
        self._objects: list[_Object] = []
        self._groups: dict[tuple[int, str, str], list[int]] = {}

    def each_file(self, files: Mapping[str, File], read: Callable[[str, File], None]) -> None:
        """Call `read` with the id and the file of each image."""
        for image, file in track(files.items(), "Reading annotations", len(files)):
            errors = self.context.findings.error_counts.total()
            with self.context.findings.attempt():
                read(image, file)
            if self.context.findings.error_counts.total() > errors:
                # Refused, but its detections are not on an unknown image.
                self._images.setdefault(clean(image), _Image())

    def add_image(
        self,
        name: str,
        place: Place,
        file_name: str = "",
        width: float | None = None,
        height: float | None = None,
    ) -> None:
        """Begin an image. The objects that follow belong to it."""
        if (name := clean(name)) in self._images:
            cause = f"the image {name!r} is annotated twice"
            raise place.error("repeated-image", cause, "Remove one of the two.")
        self._images[name] = _Image(file_name, width, height)

    def add_object(
        self,
        name: str,
        geometry: Geometry,
        place: Place,
        score: float | None = None,
        difficult: bool = False,
        group: str | None = None,
        area: float | None = None,
        crowd: bool = False,
        **beside: Any,
    ) -> None:
        """Outlines of one class and `group` are the pieces of one object.

        `beside` has any `segmentation` and `keypoints` that go with a box, as COCO writes them.
        """
        if not (name := clean(name)):
            self.context.bad_box(place, "no-class", "the object has no class name")
            return
        if score is None:
            score = self.context.missing_score(place) if self.context.is_detections else math.nan
        box, shape = (_NO_BOX, geometry) if isinstance(geometry, Outline) else (geometry, None)
        image = len(self._images) - 1
        if group is not None and not (shape and shape.rotated):
            self._groups.setdefault((image, name, group), []).append(len(self._objects))
        entry = _Object(image, name, box, shape, score, difficult, crowd, area, place, beside)
        self._objects.append(entry)

    def mask_within(self, points: Sequence[float] | None, place: Place) -> list[Any] | None:
        """Return a model's polygon as a `segmentation`. That of a speck has too few points."""
        if points is None or len(points) >= 6 or self.context.iou_type != "segm":
            return None if points is None else [points]
        return [empty_mask(place, self.context)]

    def score_in(self, texts: Mapping[str, str]) -> float | None:
        """Return the score among an object's fields, if it has one."""
        if text := next(filter(None, map(texts.get, _SCORES)), ""):
            return math.nan if (score := number(text)) is None else score
        return None

    def finish(
        self, what: str, layout: Layout = "xyxy", normalised: bool = False, **facts: Any
    ) -> RawAnnotations:
        absorbed = {row for rows in self._groups.values() for row in self._merge(rows)}
        objects = [entry for row, entry in enumerate(self._objects) if row not in absorbed]
        image, names, boxes, shapes, scores, difficult, crowds, areas, places, beside = (
            zip(*objects, strict=True) if objects else [()] * len(_Object._fields)
        )
        classes, label = factorise(names)
        sizes = [(one.width or math.nan, one.height or math.nan) for one in self._images.values()]
        column = shape_column({n: s for n, s in enumerate(shapes) if s}, len(objects))
        for iou_type, (key, words) in _BESIDE.items():
            if not any(own.get(key) for own in beside):
                continue
            if self.context.iou_type == iou_type:
                column, facts["pose_width"] = shapes_in(beside, key), 3
            elif self.context.is_detections and self.context.options.iou_type is None:
                advice = Phrase("To score them, give {iou_type:{}}.", iou_type)
                self.context.findings.unscored(f"the {words} in {places[0].file}", advice)
        return RawAnnotations(
            declared=Declared(what, **facts),
            images=list(self._images),
            classes=classes,
            image=np.array(image, np.int32),
            label=label,
            values=np.array(boxes, np.float64).reshape(-1, 4),
            shapes=column,
            place=places.__getitem__,
            score=np.array(scores, np.float64),
            difficult=np.array(difficult, bool),
            crowd=np.array(crowds, bool),
            area=np.array(areas, np.float64) if any(areas) else None,
            file_names=[one.file_name for one in self._images.values()],
            sizes=np.array(sizes, np.float64).reshape(-1, 2),
            layout=layout,
            normalised=normalised,
        )

    def _merge(self, rows: list[int]) -> list[int]:
        """Give a group's outlines to its box, or else to the first. Returns the rows left over."""
        pieces = {row: shape for row in rows if (shape := self._objects[row].shape)}
        boxes = [row for row in rows if row not in pieces]
        if not pieces or len(rows) == 1:
            return []
        if len(boxes) > 1:
            cause = "its group has several boxes, so it is not clear which one it belongs to"
            place = self._objects[min(pieces)].place
            self.context.bad_box(place, "multiple-boxes", cause, "keep only the boxes")
            return list(pieces)
        owner = (boxes or rows)[0]
        self._objects[owner] = self._objects[owner]._replace(
            shape=Outline([polygon for piece in pieces.values() for polygon in piece.polygons]),
            difficult=any(self._objects[row].difficult for row in rows),
            crowd=any(self._objects[row].crowd for row in rows),
        )
        return [row for row in rows if row != owner]
