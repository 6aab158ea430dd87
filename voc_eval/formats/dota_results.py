"""DOTA's task 1 results: `Task1_<class>.txt`, with lines of `image score x1 y1 ... x4 y4`."""

from collections.abc import Mapping

from ..io.files import File
from ..io.text import count_numbers
from .column_map import ColumnMap
from .context import ReadContext
from .lines import LineReader
from .raw import RawAnnotations
from .results_names import DOTA_NAME
from .sample import Claim, Sample
from .tables import with_corners
from .voc_results import by_class

_COLUMNS = ColumnMap({"score": 1}, [2, 3, 4, 5], "xyxy", 10, [0], more=range(6, 10))


def accept(sample: Sample) -> Claim:
    if not DOTA_NAME.fullmatch(sample.file.stem) or sample.context.column_order:
        return Claim.NO
    fits = sample.is_blank or any(count_numbers(row[1:]) >= 9 for row in sample.box_rows)
    return Claim.DECLARED if fits else Claim.NO


def read(files: Mapping[str, File], context: ReadContext) -> RawAnnotations:
    reader = LineReader(list(files.values()), _COLUMNS, context)
    raw = by_class(reader.read(), reader, files, "DOTA results")
    return with_corners(raw, context).declaring(only_shape="obb")
