"""Ultralytics' `Results.to_json()`, saved for each image under its name."""

from collections.abc import Mapping

from msgspec import Struct

from ..dataset.boxes import MOST_NORMALISED
from ..findings import Place
from ..io import limits
from ..io.files import File
from ..io.json_text import read_as
from .builder import Builder
from .context import ReadContext
from .raw import RawAnnotations
from .sample import Claim, Sample
from .shapes import Outline


class Box(Struct):
    x1: float
    y1: float
    x2: float
    y2: float
    x3: float | None = None  # a rotated box has four corners
    y3: float | None = None
    x4: float | None = None
    y4: float | None = None


class Points(Struct):
    x: list[float]
    y: list[float]  # `visible` plays no part in OKS

    def interleaved(self, *more: float) -> list[float]:
        return [value for point in zip(self.x, self.y, strict=False) for value in (*point, *more)]


class Detection(Struct):
    name: str | int  # its `class` need not be the ground truth's number
    confidence: float
    box: Box
    segments: Points | None = None
    keypoints: Points | None = None


def accept(sample: Sample) -> Claim:
    fits = {"name", "confidence", "box"} <= sample.keys and "x1" in sample.inner_keys
    return Claim.when(fits, sample.is_blank and not sample.alone)


def read(files: Mapping[str, File], context: ReadContext) -> RawAnnotations:
    builder, extremes = Builder(context), []

    def read_file(image: str, file: File) -> None:
        found = read_as(file, Detection, context.options.encoding, limits.IMAGE_FILE_BYTES)
        builder.add_image(image, Place(file.label))
        for position, one in enumerate(found, 1):
            given = (getattr(one.box, key) for key in Box.__struct_fields__)
            points = [value for value in given if value is not None]
            extremes.append(max(points))
            geometry = Outline([points], rotated=True) if len(points) == 8 else points[:4]
            place = Place(file.label, None, f"record {position}")
            mask = builder.mask_within(one.segments.interleaved() if one.segments else None, place)
            pose = one.keypoints and one.keypoints.interleaved(1)
            builder.add_object(
                str(one.name), geometry, place, one.confidence, segmentation=mask, keypoints=pose
            )

    builder.each_file(files, read_file)
    # Saved with normalize=True, no number of any file is a pixel.
    normalised = bool(extremes) and max(extremes) <= MOST_NORMALISED
    return builder.finish("Ultralytics JSON", normalised=normalised)
