"""The JSON of darknet's `detector test -out`: centres and sizes, as fractions of the image."""

import re
from collections.abc import Mapping

from msgspec import Struct

from ..dataset.declared import ImageChoice
from ..findings import Place
from ..io.files import File
from ..io.json_text import parse_json, records_of
from .builder import Builder
from .context import ReadContext
from .raw import RawAnnotations
from .sample import Claim, Sample

_FILENAME = re.compile(rb'"filename"\s*:\s*"[^"\n]*')


class Coordinates(Struct):
    center_x: float
    center_y: float
    width: float
    height: float


class Detection(Struct):
    name: str
    confidence: float
    relative_coordinates: Coordinates


class Frame(Struct):
    filename: str  # frame_id only counts the images
    objects: list[Detection]


def accept(sample: Sample) -> Claim:
    own = "relativecoordinates" in sample.inner_keys or not sample.inner_keys
    return Claim.when({"frameid", "objects"} <= sample.keys and own)


def read(files: Mapping[str, File], context: ReadContext) -> RawAnnotations:
    (file,), builder = files.values(), Builder(context)
    # On Windows darknet writes its paths without escaping them.
    data = _FILENAME.sub(
        lambda name: re.sub(rb"\\\\|\\/|\\(?!u[0-9a-fA-F]{4})", b"/", name[0]), file.read()
    )
    document = parse_json(data, file.label, context.options.encoding)
    for position, frame in enumerate(records_of(document, Frame, file.label), 1):
        place = Place(file.label, None, f"record {position}")
        builder.add_image(frame.filename, place)
        for one in frame.objects:
            at = one.relative_coordinates
            box = [at.center_x, at.center_y, at.width, at.height]
            builder.add_object(one.name, box, place, one.confidence)
    raw = builder.finish("darknet JSON", layout="cxcywh", normalised=True)
    return raw.declaring(seen=ImageChoice("the images that the detections list", raw.images))
