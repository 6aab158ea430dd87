"""VisDrone-DET: `left,top,width,height,flag or score,class,truncation,occlusion`."""

from collections.abc import Mapping

import numpy as np

from ..context import ReadContext
from ..io.files import File
from ..io.text import count_numbers, number
from ..raw import RawAnnotations
from ..sample import Claim, Sample
from .lines import LineReader, columns_named

_NAMES = "pedestrian people bicycle car van truck tricycle awning-tricycle bus motor"
_NO_OBJECTS = (0, 11)  # an ignored region, and "others"


def accept(sample: Sample) -> Claim:
    rows, scored = sample.box_rows, sample.context.scored
    return Claim.when(
        any(_is_visdrone(row, scored) for row in rows) and not sample.context.column_order
    )


def _is_visdrone(row: list[str], scored: bool) -> bool:
    if not len(row) == count_numbers(row) == 8 or max(number(c) or 0 for c in row[:4]) < 2:
        return False
    flag, label, *levels = map(number, row[4:])
    return (scored or flag in (0, 1)) and label in range(12) and {*levels} <= {-1, 0, 1, 2}


def read(files: Mapping[str, File], context: ReadContext) -> RawAnnotations:
    columns = columns_named("x y w h score class - -", context)
    reader = LineReader(list(files.values()), columns, context)
    table = reader.read()
    names, codes = table.texts[columns.at["class"]]
    ignored = np.array([number(name) in _NO_OBJECTS for name in names], bool)[codes]
    ignored |= table.numbers[columns.at["score"]] == 0
    if ignored.any() and not context.scored:
        count, first = f"{ignored.sum():,}", reader.files[table.file[ignored.argmax()]].label
        context.problems.passed_over(
            f"VisDrone's {count} ignored regions and objects, as in {first}"
        )
        table = table.take(np.flatnonzero(~ignored))
    raw = reader.per_image(table, list(files), "VisDrone")
    raw.usual_classes = dict(enumerate(_NAMES.split(), 1))
    return raw
