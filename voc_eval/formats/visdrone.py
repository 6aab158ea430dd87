"""VisDrone-DET: `left,top,width,height,flag or score,class,truncation,occlusion`."""

from collections.abc import Mapping

import numpy as np

from ..io.files import File
from ..io.text import count_numbers, number
from .context import ReadContext
from .lines import LineReader, columns_named
from .raw import RawAnnotations
from .sample import Claim, Sample

_NAMES = "pedestrian people bicycle car van truck tricycle awning-tricycle bus motor"
_NO_OBJECTS = (0, 11)  # an ignored region, and "others"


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
    table = reader.read()
    names, codes = table.texts[columns.at["class"]]
    ignored = np.array([number(name) in _NO_OBJECTS for name in names], bool)[codes]
    ignored |= table.numbers[columns.at["score"]] == 0
    if ignored.any() and not context.is_detections:
        count, first = f"{ignored.sum():,}", reader.files[table.file[ignored.argmax()]].label
        context.findings.unscored(f"VisDrone's {count} ignored regions and objects, as in {first}")
        table = table.take(np.flatnonzero(~ignored))
    raw = reader.per_image(table, list(files), "VisDrone")
    return raw.declaring(usual_classes=dict(enumerate(_NAMES.split(), 1)))
