"""MMDetection's `DetInferencer`: preds/IMAGE.json, with parallel lists. Boxes are corners."""

from collections.abc import Mapping
from typing import Any

from msgspec import Struct

from ..findings import Place
from ..io import limits
from ..io.files import File
from ..io.json_text import read_as
from .builder import Builder
from .context import ReadContext
from .raw import RawAnnotations
from .sample import Claim, Sample


class Predictions(Struct):
    labels: list[int]  # positions in the model's list of classes
    scores: list[float]
    bboxes: list[tuple[float, float, float, float]]
    masks: list[dict[str, Any]] = []


def accept(sample: Sample) -> Claim:
    return Claim.when({"labels", "scores", "bboxes"} <= sample.keys and sample.text[0] == "{")


def read(files: Mapping[str, File], context: ReadContext) -> RawAnnotations:
    builder = Builder(context)

    def read_file(image: str, file: File) -> None:
        for found in read_as(file, Predictions, context.options.encoding, limits.IMAGE_FILE_BYTES):
            builder.add_image(image, Place(file.label))
            masks = found.masks or [{}] * len(found.labels)
            if not len(found.labels) == len(found.scores) == len(found.bboxes) == len(masks):
                cause = "its labels, scores, bboxes or masks differ in length"
                raise Place(file.label).error("bad-record", cause, "Export it again.")
            for n, box in enumerate(found.bboxes):
                place = Place(file.label, None, f"box {n + 1}")
                label, mask = str(found.labels[n]), masks[n] or None
                builder.add_object(label, box, place, found.scores[n], segmentation=mask)

    builder.each_file(files, read_file)
    return builder.finish("MMDetection predictions", classes_are="positions")
