"""A table for each image, named after it, as YOLOv5's `results.pandas()` gives them."""

from collections.abc import Mapping

from ...progress import track
from ..checks.numbers import looks_normalised
from ..column_map import columns_remedy, given_columns
from ..context import ReadContext
from ..io.files import File
from ..problems import Place
from ..raw import RawAnnotations, concatenate
from ..sample import Claim, Sample
from .csv import check_columns, table_of_boxes
from .headers import by_header, is_of_one_image
from .tables import boxes_in, no_boxes

_WHAT = "per-image CSV"


def accept(sample: Sample) -> Claim:
    given = given_columns(sample.context)
    return Claim.when(not given.image and sample.box_rows if given else is_of_one_image(sample))


def read(files: Mapping[str, File], context: ReadContext) -> RawAnnotations:
    parts, given = [], given_columns(context)
    for image, file in track(files.items(), "Reading tables", len(files)):
        parts.append(no_boxes(_WHAT, [image]))
        with context.problems.attempt():
            if not (table := table_of_boxes(file, context)).rows:
                continue
            if not (given or table.header):
                cause = "the table has no header with the usual names"
                remedy = columns_remedy(context, "xmin,ymin,xmax,ymax,class")
                raise Place(file.label, 1).error("columns", cause, remedy)
            columns = given or by_header(table, context, one_image=True)
            if columns.image:
                cause = "the table has an image column, and the others here are each of one image"
                raise Place(file.label).error("columns", cause, "Name it alone, or move it away.")
            check_columns(table, columns, context)
            parts[-1] = boxes_in(table, columns, context, _WHAT, image)
    raw = concatenate(parts or [no_boxes(_WHAT, [])])
    raw.sizes, raw.normalised = None, raw.layout == "cxcywh" and looks_normalised(raw.values)
    return raw
