"""The metadata.jsonl of a Hugging Face image folder. Boxes are left, top, width and height."""

from collections.abc import Mapping
from typing import Any

from msgspec import Struct

from ..findings import Place
from ..io.files import File
from ..io.json_text import read_as, records_of
from .builder import Builder
from .context import ReadContext
from .raw import RawAnnotations
from .sample import Claim, Sample

# Each data set names its own columns.
_USUAL = dict.fromkeys(("categories", "category_id", "label", "labels"), "category")
_USUAL |= {"is_crowd": "iscrowd"}


class Annotation(Struct):
    bbox: tuple[float, float, float, float]
    category: int | str
    area: float | None = None
    iscrowd: bool | float | None = None
    difficult: bool | float | None = None
    segmentation: Any = None
    keypoints: Any = None


class ImageRecord(Struct):
    file_name: str
    objects: dict[str, Any] | list[dict[str, Any]]  # a list for each field, or a record each
    image_id: int | str | None = None
    width: float | None = None
    height: float | None = None


def accept(sample: Sample) -> Claim:
    return Claim.when({"filename", "objects"} <= sample.keys and "bbox" in sample.inner_keys)


def read(files: Mapping[str, File], context: ReadContext) -> RawAnnotations:
    (file,), builder = files.values(), Builder(context)
    records = read_as(file, ImageRecord, context.options.encoding)
    has_ids = len({record.image_id for record in records} - {None}) == len(records)
    for position, record in enumerate(records, 1):
        place, name = Place(file.label, None, f"record {position}"), record.file_name
        with context.findings.attempt():
            image = str(record.image_id) if has_ids else name
            builder.add_image(image, place, name, record.width, record.height)
            for one in records_of(_objects(record, place), Annotation, place):
                builder.add_object(
                    str(one.category),
                    one.bbox,
                    place,
                    difficult=bool(one.difficult),
                    crowd=bool(one.iscrowd),
                    area=one.area,
                    segmentation=one.segmentation,
                    keypoints=one.keypoints,
                )
    raw = builder.finish("Hugging Face metadata", layout="xywh", classes_are="positions")
    return raw if has_ids else raw.with_short_ids()


def _objects(record: ImageRecord, place: Place) -> list[dict[str, Any]]:
    objects = record.objects
    if isinstance(objects, dict):
        known = {*Annotation.__struct_fields__, *_USUAL}
        columns = {key: own for key, own in objects.items() if key in known and own}
        lengths = {len(own) if isinstance(own, list) else -1 for own in columns.values()}
        if len(lengths) > 1 or -1 in lengths:
            cause = "the lists in its objects differ in length"
            raise place.error("bad-record", cause, "Give each box a category.")
        objects = [
            dict(zip(columns, row, strict=True)) for row in zip(*columns.values(), strict=True)
        ]
    return [{_USUAL[key]: one[key] for key in _USUAL if key in one} | one for one in objects]
