"""A table for each image, named after it, as YOLOv5's `results.pandas()` gives them."""

from collections.abc import Callable, Mapping
from dataclasses import replace

from ..dataset.boxes import looks_normalised
from ..findings import Phrase, Place
from ..io.columns import from_rows
from ..io.files import File
from ..io.table import Table
from ..progress import track
from .column_map import columns_remedy, given_columns
from .context import ReadContext
from .csv import header_of, places_in, table_of_boxes
from .headers import is_of_one_image
from .raw import RawAnnotations, concatenate, no_boxes
from .sample import Claim, Sample
from .tables import boxes_in


def accept(sample: Sample) -> Claim:
    if given := given_columns(sample.context):
        return Claim.when(not given.image and sample.box_rows)
    return Claim.when(is_of_one_image(sample.header, sample.box_rows, sample.context.is_detections))


def read(files: Mapping[str, File], context: ReadContext) -> RawAnnotations:
    return read_tables(files, context, table_of_boxes, "per-image CSV")


def read_tables(
    files: Mapping[str, File],
    context: ReadContext,
    rows_of: Callable[[File, ReadContext], Table],
    what: str,
) -> RawAnnotations:
    parts = []
    for image, file in track(files.items(), "Reading tables", len(files)):
        parts.append(no_boxes(what, [image]))
        with context.findings.attempt():
            if not (rows := rows_of(file, context)).rows:
                continue
            if not (context.column_order or rows.header):
                cause = "the table has no header with known column names"
                remedy = columns_remedy(context, "xmin,ymin,xmax,ymax,class")
                raise Place(file.label, 1).error("columns", cause, remedy)
            if (header := header_of(rows, context)).columns.image:
                cause = (
                    "the table has an image column, so it is a complete data set, but there are "
                    "other files beside it"
                )
                remedy = Phrase("Give the path of one file, or choose its split with {image_set}.")
                raise Place(file.label).error("several-sets", cause, remedy)
            table, places = from_rows(rows, header.wanted), places_in(rows)
            columns = header.choose(table, places, one_image=True)
            parts[-1] = boxes_in(table, columns, context, what, places, [image], True)
    raw = concatenate(parts or [no_boxes(what, [])])
    return replace(raw, normalised=raw.layout == "cxcywh" and looks_normalised(raw.values))
