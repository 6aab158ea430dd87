"""A list of flat records, whose keys are the columns of a table: pandas' and supervision's."""

from collections.abc import Mapping
from itertools import chain
from typing import Any

from ..findings import Place
from ..io.files import File
from ..io.images import by_image
from ..io.json_text import read_as
from ..io.table import Table
from .column_map import map_columns
from .context import ReadContext
from .csv import whole_set
from .csv_per_image import read_tables
from .headers import is_of_one_image
from .raw import RawAnnotations
from .sample import Claim, Sample


def accept(sample: Sample) -> Claim:
    columns = map_columns(sorted(sample.keys), sample.context.is_detections)
    # One `box` column must hold four numbers, and not an object.
    flat = columns and (len(columns.box) == 4 or not sample.inner_keys)
    return Claim.when(False, flat and columns and (columns.image or "class" in columns.at))


def read(files: Mapping[str, File], context: ReadContext) -> RawAnnotations:
    first, *others = files.values()
    rows = None if others else _rows(first, context)
    if rows and not is_of_one_image(rows.header, rows.rows[:100], context.is_detections):
        return whole_set(rows, context, "JSON rows")
    return read_tables(by_image([first, *others]), context, _rows, "per-image JSON rows")


def _rows(file: File, context: ReadContext) -> Table:
    records = read_as(file, dict[str, Any], context.options.encoding)
    keys = list(dict.fromkeys(chain.from_iterable(records)))
    if records and not context.column_order and not map_columns(keys, context.is_detections):
        cause = "its records do not have keys for all four coordinates of a bounding box"
        raise Place(file.label).error("columns", cause, "Name the keys xmin, ymin, xmax and ymax.")
    rows = [["" if (v := one.get(key)) is None else str(v) for key in keys] for one in records]
    return Table(file.label, keys, rows, list(range(1, len(rows) + 1)), separator=None)
