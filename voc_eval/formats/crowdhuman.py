"""CrowdHuman's .odgt and CrowdDet's results: a record for each image, by lines or in a list."""

from collections.abc import Iterator, Mapping
from itertools import chain
from typing import TypeVar

import msgspec
import numpy as np
from msgspec import Struct

from ..dataset.declared import Declared
from ..findings import Place
from ..io.files import File
from ..io.json_text import parse_json, records_of
from ..io.limits import screen_json
from ..io.text import clean
from .context import ReadContext
from .raw import RawAnnotations
from .sample import Claim, Sample

Box = tuple[float, float, float, float]


class Extra(Struct, gc=False):
    ignore: bool | float = 0


class Annotation(Struct, gc=False):
    tag: str
    fbox: Box  # the full body
    extra: Extra | None = None

    @property
    def is_region(self) -> bool:
        return self.tag != "person" or bool(self.extra and self.extra.ignore)


class Detection(Struct, gc=False):
    box: Box
    score: float


class ImageRecord(Struct, kw_only=True):
    ID: str | int
    width: float | None = None
    height: float | None = None


class Annotated(ImageRecord):
    gtboxes: list[Annotation]


class Detected(ImageRecord):
    dtboxes: list[Detection]


Record = TypeVar("Record", Annotated, Detected)


def accept(sample: Sample) -> Claim:
    own = "id" in sample.keys and sample.keys & {"gtboxes", "dtboxes"}
    return Claim.DECLARED if own else Claim.NO


def read(files: Mapping[str, File], context: ReadContext) -> RawAnnotations:
    (file,) = files.values()
    places: dict[str, Place] = {}
    sizes, counts, boxes, numbers = [], [], list[Box](), list[float]()
    kind = Detected if context.is_detections else Annotated
    for place, record in _records(file, kind, context):  # type: ignore[type-var]
        if places.setdefault(name := clean(str(record.ID)), place) is not place:
            cause = f"the image {name!r} has two records"
            context.findings.refuse(place.error("repeated-image", cause, "Remove one of the two."))
            continue
        if isinstance(record, Detected):
            boxes += [one.box for one in record.dtboxes]
            numbers += [one.score for one in record.dtboxes]
        elif isinstance(record, Annotated):
            boxes += [one.fbox for one in record.gtboxes]
            numbers += [one.is_region for one in record.gtboxes]
        sizes.append((record.width, record.height))
        counts.append(len(boxes))
    first, listed = np.array([0, *counts]), list(places.values())
    image = np.arange(len(listed), dtype=np.int32).repeat(np.diff(first))
    return RawAnnotations(
        declared=Declared("CrowdHuman", benchmark="crowdhuman", is_as_published=True),
        images=list(places),
        sizes=np.array(sizes, np.float64).reshape(-1, 2),
        classes=["person"],
        image=image,
        label=np.zeros_like(image),
        values=np.fromiter(chain.from_iterable(boxes), np.float64, 4 * len(boxes)).reshape(-1, 4),
        layout="xywh",
        score=np.array(numbers, np.float64) if context.is_detections else None,
        crowd=None if context.is_detections else np.array(numbers, bool),
        place=lambda row: listed[image[row]]._replace(
            part=f"box {row - first[image[row]] + 1} of image {list(places)[image[row]]}"
        ),
    )


def _records(
    file: File, kind: type[Record], context: ReadContext
) -> Iterator[tuple[Place, Record]]:
    screen_json(data := file.read(), file.label)
    lines = [(n, line) for n, line in enumerate(data.splitlines(), 1) if line.strip()]
    try:
        decode = msgspec.json.Decoder(kind).decode
        yield from [(Place(file.label, n), decode(line)) for n, line in lines]
        return
    except msgspec.DecodeError:  # the general parser forgives more, and says where the damage is
        document = parse_json(data, file.label, context.options.encoding)
    items = document if isinstance(document, list) else [document]
    for n, item in enumerate(items):
        place = Place(file.label, None, f"record {n + 1}")
        place = Place(file.label, lines[n][0]) if len(items) == len(lines) else place
        with context.findings.attempt():
            yield place, records_of(item, kind, place)[0]
