"""A list of flat records, whose keys are the columns of a table: pandas' and supervision's."""

from collections.abc import Mapping
from itertools import chain
from typing import Any

from ..column_map import map_columns
from ..context import ReadContext
from ..io.files import File
from ..io.json_text import read_as
from ..io.table import Table
from ..problems import Place
from ..raw import RawAnnotations
from ..sample import Claim, Sample
from .csv import whole_set


def accept(sample: Sample) -> Claim:
    columns = map_columns(sorted(sample.keys), sample.context.scored)
    # One `box` column must hold four numbers, and not an object.
    flat = columns and (len(columns.box) == 4 or not sample.inner_keys)
    return Claim.when(False, flat)


def read(files: Mapping[str, File], context: ReadContext) -> RawAnnotations:
    (file,) = files.values()
    records = read_as(file, dict[str, Any], context.options.encoding)
    keys = list(dict.fromkeys(chain.from_iterable(records)))
    if not context.column_order and not map_columns(keys, context.scored):
        cause = "the keys of its records name no whole box"
        raise Place(file.label).error("columns", cause, "Call them xmin, ymin, xmax and ymax.")
    rows = [
        ["" if (v := record.get(key)) is None else str(v) for key in keys] for record in records
    ]
    table = Table(file.label, keys, rows, list(range(1, len(rows) + 1)), separator=None)
    return whole_set(table, context, "JSON rows")
