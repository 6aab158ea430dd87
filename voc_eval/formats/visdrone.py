"""VisDrone-DET: `left,top,width,height,flag or score,class,truncation,occlusion`."""

from collections.abc import Mapping
from dataclasses import replace

import numpy as np

from ..dataset.boxes import to_corners
from ..dataset.declared import VISDRONE_UNSCORED, Aside
from ..io.files import File
from ..io.text import count_numbers, number
from ..kernels.arrays import Flags
from .context import ReadContext
from .lines import LineReader, columns_named
from .raw import RawAnnotations
from .sample import Claim, Sample
from .tables import finite_rows

_NAMES = "pedestrian people bicycle car van truck tricycle awning-tricycle bus motor"


def accept(sample: Sample) -> Claim:
    rows, is_detections = sample.box_rows, sample.context.is_detections
    return Claim.when(
        any(_is_visdrone(row, is_detections) for row in rows) and not sample.context.column_order
    )


def _is_visdrone(row: list[str], is_detections: bool) -> bool:
    if not len(row) == count_numbers(row) == 8 or max(number(c) or 0 for c in row[:4]) < 2:
        return False
    flag, label, *levels = map(number, row[4:])
    return (is_detections or flag in (0, 1)) and label in range(12) and {*levels} <= {-1, 0, 1, 2}


def read(files: Mapping[str, File], context: ReadContext) -> RawAnnotations:
    columns = columns_named("x y w h score class - -", context)
    reader = LineReader(list(files.values()), columns, context)
    raw = finite_rows(reader.per_image(reader.read(), list(files), "VisDrone"), context)
    names = dict(enumerate(_NAMES.split(), 1))
    if context.is_detections:
        return raw.declaring(
            usual_classes=names | dict(zip((0, 11), VISDRONE_UNSCORED, strict=True))
        )
    flag, corners = raw.score, to_corners(raw.values, "xywh")
    assert flag is not None
    for place in raw.places((flag != 0) & (flag != 1)):
        context.findings.refuse(place.error("bad-flag", "the flag is not 0 or 1", "Use 0 or 1."))
    numbers = np.array([number(name) for name in raw.classes], float)[raw.label]
    for place in raw.places((flag == 0) & ~np.isin(numbers, range(12))):
        context.bad_box(place, "unknown-class", "the class is not one of VisDrone's, 0 to 11")
    is_object = (numbers != 0) & (numbers != 11)

    def aside(rows: Flags) -> Aside | None:
        classes = [raw.classes[label] for label in raw.label[rows].tolist()]
        return Aside(raw.images, raw.image[rows], corners[rows], classes) if rows.any() else None

    raw = raw.declaring(
        benchmark="visdrone",
        usual_classes=names,
        regions=aside(numbers == 0),
        unfindable=aside(np.isin(numbers, list(names)) & (flag == 0)),
    )
    return replace(raw, score=None).keep(is_object & (flag != 0)).without_unused_classes()
