"""The metadata.jsonl of a Hugging Face image folder. Boxes are left, top, width and height."""

from collections.abc import Mapping
from dataclasses import replace

from msgspec import Struct

from ..findings import Place
from ..io.files import File
from ..io.json_text import read_as
from .builder import Builder
from .context import ReadContext
from .raw import RawAnnotations
from .sample import Claim, Sample


class Objects(Struct):
    bbox: list[tuple[float, float, float, float]]
    category: list[int | str] = []
    categories: list[int | str] = []
    area: list[float] = []
    iscrowd: list[bool | float] = []


class ImageRecord(Struct):
    file_name: str
    objects: Objects
    width: float | None = None
    height: float | None = None


def accept(sample: Sample) -> Claim:
    return Claim.when({"filename", "objects"} <= sample.keys and "bbox" in sample.inner_keys)


def read(files: Mapping[str, File], context: ReadContext) -> RawAnnotations:
    (file,), builder = files.values(), Builder(context)
    for position, record in enumerate(read_as(file, ImageRecord, context.options.encoding), 1):
        place, objects = Place(file.label, None, f"record {position}"), record.objects
        labels = objects.category or objects.categories
        areas, crowds = objects.area, objects.iscrowd
        with context.findings.attempt():
            name = record.file_name
            builder.add_image(name, place, name, record.width, record.height)
            if len(labels) != len(objects.bbox) or {len(areas), len(crowds)} - {0, len(labels)}:
                cause = "the lists in its objects differ in length"
                raise place.error("bad-record", cause, "Give each box a category.")
            for n, (label, box) in enumerate(zip(labels, objects.bbox, strict=True)):
                crowd, area = bool(crowds and crowds[n]), areas[n] if areas else None
                builder.add_object(str(label), box, place, difficult=crowd, area=area)
    raw = builder.finish("Hugging Face metadata", layout="xywh", classes_are="positions")
    return replace(raw, crowd=raw.difficult, difficult=None).with_short_ids()
