"""LabelMe JSON: one file for each image, whose id is the file's name."""

import io
import math
from base64 import b64decode
from collections.abc import Mapping
from functools import partial
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ..findings import Place, shown
from ..io import limits
from ..io.files import File
from ..io.images import image_file_name
from ..io.json_text import json_number, lower_keys, parse_json
from .builder import Builder, Geometry
from .context import ReadContext
from .raw import RawAnnotations
from .sample import Claim, Sample
from .shapes import Outline, bitmap, ellipse

_KINDS = ("rectangle", "polygon", "circle", "mask", "rotation", "oriented_rectangle")


def accept(sample: Sample) -> Claim:
    is_object = sample.text.startswith("{") and not sample.keys & {"bbox", "images", "xmin", "x1"}
    return Claim.when(
        "shapes" in sample.keys, is_object and sample.keys & {"imagepath", "imagedata"}
    )


def read(files: Mapping[str, File], context: ReadContext) -> RawAnnotations:
    builder = Builder(context)

    def read_file(image: str, file: File) -> None:
        data = file.read(limits.IMAGE_FILE_BYTES)
        document = parse_json(data, file.label, context.options.encoding)
        record = lower_keys(document) if isinstance(document, dict) else {}
        shapes = record.get("shapes", [] if "imagepath" in record else None)
        if not isinstance(shapes, list):
            context.findings.unread(file.label)
            return
        size = (json_number(record.get(key)) for key in ("imagewidth", "imageheight"))
        name = image_file_name(image, str(record.get("imagepath") or ""))
        builder.add_image(image, Place(file.label), name, *size)
        for position, shape in enumerate(shapes, 1):
            place = Place(file.label, None, f"shape {position}")
            _add_shape(lower_keys(shape) if isinstance(shape, dict) else {}, place, builder)

    builder.each_file(files, read_file)
    return builder.finish("LabelMe JSON")


def _add_shape(shape: dict[str, Any], place: Place, builder: Builder) -> None:
    if shape.get("label") == "__ignore__":  # the void label of LabelMe's converters
        builder.context.findings.unscored(f"__ignore__ in {place}")
    elif geometry := _geometry(shape, place, builder.context):
        flags = lower_keys(shape["flags"]) if isinstance(shape.get("flags"), dict) else {}
        facts = {key: str(value) for key, value in (flags | shape).items() if value is not None}
        difficult = builder.context.is_set("difficult", facts.get("difficult", ""), place)
        score, group = builder.score_in(facts), facts.get("groupid")
        builder.add_object(facts.get("label", ""), geometry, place, score, difficult, group)


def _geometry(shape: dict[str, Any], place: Place, context: ReadContext) -> Geometry | None:
    kind, given = str(shape.get("shapetype") or "polygon").strip().lower(), shape.get("points")
    if kind not in _KINDS:
        context.bad_box(place, "no-box", f"a {shown(kind)} shape is not a bounding box")
        return None
    pairs = given if isinstance(given, list) else []
    cells = (cell for pair in pairs if isinstance(pair, list) and len(pair) == 2 for cell in pair)
    points = [value for value in map(json_number, cells) if value is not None]
    if not len(points) == 2 * len(pairs) >= 4:
        context.bad_box(place, "bad-number", f"its points are {shown(given)}")
        return None
    if kind == "polygon":
        return Outline([points])
    if kind == "circle":
        radius = math.dist(points[:2], points[2:4])
        return ellipse(points[0], points[1], radius, radius, 0, context)
    xs, ys = points[::2], points[1::2]
    if max(len(set(xs)), len(set(ys))) > 2:
        return Outline([points], rotated=True)
    # The points come in the order of dragging. Unlike NumPy's, Python's min would hide a NaN.
    corners = [math.nan] * 4 if math.isnan(sum(points)) else [min(xs), min(ys), max(xs), max(ys)]
    if kind == "mask":  # its second point is its last pixel
        corners[2:] = corners[2] + 1, corners[3] + 1
        return bitmap(corners, partial(_pixels, str(shape.get("mask"))), context)
    return corners


def _pixels(text: str) -> NDArray[Any]:
    from PIL import Image

    try:
        return np.asarray(Image.open(io.BytesIO(b64decode(text)), formats=["PNG"]).convert("L"))
    except Image.DecompressionBombError as error:
        raise ValueError(error) from None
