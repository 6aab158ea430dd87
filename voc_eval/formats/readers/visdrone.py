"""VisDrone-DET: `left,top,width,height,flag or score,class,truncation,occlusion`."""

from collections.abc import Mapping

from ..context import ReadContext
from ..io.files import File
from ..io.table import Table
from ..io.text import count_numbers, number
from ..raw import RawAnnotations
from ..sample import Claim, Sample
from .lines import read_images

_NAMES = "pedestrian people bicycle car van truck tricycle awning-tricycle bus motor"
_NO_OBJECTS = (0, 11)  # an ignored region, and "others"


def accept(sample: Sample) -> Claim:
    rows, scored = sample.box_rows, sample.context.scored
    fits = rows and all(_is_visdrone(row, scored) for row in rows)
    return Claim.when(fits and "," in sample.text and not sample.context.column_order)


def _is_visdrone(row: list[str], scored: bool) -> bool:
    if not len(row) == count_numbers(row) == 8:
        return False
    flag, label, *levels = map(number, row[4:])
    return (scored or flag in (0, 1)) and label in range(12) and {*levels} <= {-1, 0, 1, 2}


def read(files: Mapping[str, File], context: ReadContext) -> RawAnnotations:
    regions: list[str] = []

    def objects(table: Table) -> Table:
        marked = {
            n
            for n, row in enumerate(table.rows)
            if not context.scored and (number(row[4]) == 0 or number(row[5]) in _NO_OBJECTS)
        }
        regions.extend([table.file] * len(marked))
        return table.without(marked)

    columns = f"x y w h {'score' if context.scored else '-'} class - -"
    raw = read_images(files, columns, context, "VisDrone", objects)
    raw.usual_classes = dict(enumerate(_NAMES.split(), 1))
    if regions:
        context.problems.passed_over(
            f"VisDrone's {len(regions):,} ignored regions and objects, as in {regions[0]}"
        )
    return raw
