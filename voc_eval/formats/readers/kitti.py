"""KITTI: `class truncated occluded alpha x1 y1 x2 y2 h w l x y z rotation`, and any score."""

from collections.abc import Mapping

from ..checks.numbers import MOST_NORMALISED
from ..context import ReadContext
from ..io.files import File
from ..io.table import Table
from ..io.text import count_numbers, number
from ..raw import RawAnnotations
from ..sample import Claim, Sample
from .lines import read_images

_COLUMNS = "class - - - xmin ymin xmax ymax - - - - - - -"
_DONT_CARE = "dontcare"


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
    regions: list[str] = []

    def objects(table: Table) -> Table:
        marked = {n for n, row in enumerate(table.rows) if row[0].lower() == _DONT_CARE}
        regions.extend([table.file] * len(marked))
        return table.without(marked)

    raw = read_images(files, _COLUMNS + " score" * context.scored, context, "KITTI", objects)
    if regions:
        context.problems.passed_over(
            f"KITTI's difficulty levels and {len(regions):,} DontCare regions, as in {regions[0]}"
        )
    return raw
