"""KITTI: `class truncated occluded alpha x1 y1 x2 y2 h w l x y z rotation`, and any score."""

from collections.abc import Mapping

import numpy as np

from ..dataset.boxes import MOST_NORMALISED
from ..io.files import File
from ..io.text import count_numbers, number
from .context import ReadContext
from .lines import LineReader, columns_named
from .raw import RawAnnotations
from .sample import Claim, Sample

_COLUMNS = "class - - - xmin ymin xmax ymax - - - - - - -"


def accept(sample: Sample) -> Claim:
    rows = sample.box_rows
    return Claim.when(rows and all(map(_is_kitti, rows)) and not sample.context.column_order)


def _is_kitti(row: list[str]) -> bool:
    """A polygon of seven points has as many numbers, but no small whole one for `occluded`."""
    if len(row) not in (15, 16) or count_numbers(row[1:]) < len(row) - 1:
        return False
    truncated, occluded, _, *box = (number(cell) or 0 for cell in row[1:8])
    return -1 <= truncated <= 2 and occluded in (-1, 0, 1, 2, 3) and max(box) > 2 * MOST_NORMALISED


def read(files: Mapping[str, File], context: ReadContext) -> RawAnnotations:
    columns = columns_named(
        f"{_COLUMNS} score" if context.is_detections else _COLUMNS,
        context,
        optional=context.is_detections,
    )
    reader = LineReader(list(files.values()), columns, context)
    table = reader.read(
        lambda row: row[:15] if len(row) == 16 and not context.is_detections else row
    )
    names, codes = table.texts[0]
    regions = np.array([name.lower() == "dontcare" for name in names], bool)[codes]
    if regions.any():
        count, first = f"{regions.sum():,}", reader.files[table.file[regions.argmax()]].label
        context.findings.unscored(
            f"KITTI's difficulty levels and {count} DontCare regions, as in {first}"
        )
        table = table.take(np.flatnonzero(~regions))
    return reader.per_image(table, list(files), "KITTI")
