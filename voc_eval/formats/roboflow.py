"""Roboflow's response for each image, saved under its name: pixels, with x and y at the centre."""

from collections.abc import Mapping
from typing import Any

from msgspec import Struct, field

from ..findings import Place
from ..io import limits
from ..io.files import File
from ..io.json_text import parse_json, records_of
from .builder import Builder
from .context import ReadContext
from .raw import RawAnnotations
from .sample import Claim, Sample


class Point(Struct):
    x: float
    y: float
    class_id: int = 0  # of a keypoint


class Prediction(Struct):
    x: float
    y: float
    width: float
    height: float
    confidence: float
    label: str | int = field(name="class")  # its class_id need not be the ground truth's
    points: list[Point] | None = None
    rle: dict[str, Any] | None = None
    keypoints: list[Point] = []


class Size(Struct):
    width: float | None = None
    height: float | None = None


class Response(Struct):
    predictions: list[Prediction]
    image: Size = field(default_factory=Size)


def accept(sample: Sample) -> Claim:
    own, listed = {"x", "y", "class"}, "predictions" in sample.keys
    bare = own | {"detectionid"} <= sample.keys and "imagepath" not in sample.keys
    if bare or (listed and own <= sample.inner_keys and "imageid" not in sample.inner_keys):
        return Claim.DECLARED
    return Claim.when(False, listed and "image" in sample.keys)


def read(files: Mapping[str, File], context: ReadContext) -> RawAnnotations:
    builder = Builder(context)

    def read_file(image: str, file: File) -> None:
        data = parse_json(file.read(limits.IMAGE_FILE_BYTES), file.label, context.options.encoding)
        if isinstance(data, list) and not (
            data and isinstance(data[0], dict) and "predictions" in data[0]
        ):
            data = {"predictions": data}
        response, *others = records_of(data, Response, file.label)
        if others:
            cause = f"it contains the responses for {1 + len(others)} images"
            raise Place(file.label).error(
                "bad-record", cause, "Save each response in its own file, named after its image."
            )
        builder.add_image(image, Place(file.label), "", response.image.width, response.image.height)
        for position, one in enumerate(response.predictions, 1):
            _add(one, Place(file.label, None, f"prediction {position}"), builder)

    builder.each_file(files, read_file)
    return builder.finish("Roboflow responses", layout="cxcywh")


def _add(one: Prediction, place: Place, builder: Builder) -> None:
    numbers = [point.class_id for point in one.keypoints]
    if builder.context.iou_type == "keypoints" and numbers != [*range(len(numbers))]:
        cause = "keypoints with low confidence are missing, but OKS needs all of them"
        raise place.error("bad-keypoints", cause, "Predict with keypoint_confidence=0.")
    outline = None if one.points is None else [v for p in one.points for v in (p.x, p.y)]
    builder.add_object(
        str(one.label),
        [one.x, one.y, one.width, one.height],
        place,
        one.confidence,
        segmentation=one.rle or builder.mask_within(outline, place),
        keypoints=[value for point in one.keypoints for value in (point.x, point.y, 1)],
    )
