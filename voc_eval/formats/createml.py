"""Apple's Create ML: pixels, with x and y at the centre. labelImg writes a file for each image."""

from collections.abc import Mapping

from msgspec import Struct

from ..findings import Place
from ..io.files import File
from ..io.json_text import read_as
from .builder import Builder, set_among_others
from .context import ReadContext
from .raw import RawAnnotations
from .sample import Claim, Sample


class Coordinates(Struct):
    x: float
    y: float
    width: float
    height: float


class Annotation(Struct):
    label: str | int
    coordinates: Coordinates
    confidence: float | None = None


class ImageRecord(Struct):
    image: str = ""
    annotations: list[Annotation] = []
    imagefilename: str = ""  # these two are Apple's own spelling
    annotation: list[Annotation] = []


def accept(sample: Sample) -> Claim:
    keys = sample.keys
    fits = keys & {"image", "imagefilename"} and keys & {"annotations", "annotation"}
    return Claim.when(fits and ("coordinates" in sample.inner_keys or not sample.inner_keys))


def read(files: Mapping[str, File], context: ReadContext) -> RawAnnotations:
    builder = Builder(context)
    for file in files.values():
        records = read_as(file, ImageRecord, context.options.encoding)
        if len(files) > 1 and len(records) > 1:
            raise set_among_others(file)
        for position, record in enumerate(records, 1):
            place = Place(file.label, None, f"record {position}")
            if not (name := record.image or record.imagefilename):
                raise place.error(
                    "bad-record",
                    "the record has no image name",
                    "Add one, or move the file elsewhere.",
                )
            builder.add_image(name, place, name)
            for one in (*record.annotations, *record.annotation):
                box = [one.coordinates.x, one.coordinates.y]
                box += [one.coordinates.width, one.coordinates.height]
                builder.add_object(str(one.label), box, place, one.confidence)
    raw = builder.finish("Create ML JSON", layout="cxcywh")
    return raw if context.is_detections else raw.with_short_ids()
