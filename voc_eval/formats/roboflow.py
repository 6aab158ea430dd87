"""Roboflow's response for each image, saved under its name: pixels, with x and y at the centre."""

from collections.abc import Mapping

from msgspec import Struct, field

from ..findings import Place
from ..io import limits
from ..io.files import File
from ..io.json_text import read_as
from .builder import Builder
from .context import ReadContext
from .raw import RawAnnotations
from .sample import Claim, Sample


class Prediction(Struct):
    x: float
    y: float
    width: float
    height: float
    confidence: float
    label: str | int = field(name="class")  # its class_id need not be the ground truth's


class Size(Struct):
    width: float | None = None
    height: float | None = None


class Response(Struct):
    predictions: list[Prediction]
    image: Size = field(default_factory=Size)


def accept(sample: Sample) -> Claim:
    listed = "predictions" in sample.keys
    return Claim.when(
        listed and {"x", "y", "class"} <= sample.inner_keys, listed and "image" in sample.keys
    )


def read(files: Mapping[str, File], context: ReadContext) -> RawAnnotations:
    builder = Builder(context)

    def read_file(image: str, file: File) -> None:
        responses = read_as(file, Response, context.options.encoding, limits.IMAGE_FILE_BYTES)
        if len(responses) > 1:
            cause = f"it holds the responses for {len(responses)} images"
            raise Place(file.label).error("bad-record", cause, "Save each under its image's name.")
        for response in responses:
            builder.add_image(
                image, Place(file.label), "", response.image.width, response.image.height
            )
            for position, one in enumerate(response.predictions, 1):
                box = [one.x, one.y, one.width, one.height]
                place = Place(file.label, None, f"prediction {position}")
                builder.add_object(str(one.label), box, place, one.confidence)

    builder.each_file(files, read_file)
    return builder.finish("Roboflow responses", layout="cxcywh")
