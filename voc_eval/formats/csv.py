"""A CSV or TSV table with a row for each box, and a column for its image."""

from codecs import BOM_UTF8
from collections.abc import Mapping, Sequence
from dataclasses import replace
from itertools import islice

import numpy as np

from ..dataset import ImageLabels
from ..dataset.boxes import looks_normalised
from ..findings import Findings, InputError, Phrase, Place
from ..io.codes import merged
from ..io.columns import ColumnTable, from_rows
from ..io.delimited import read_table, split_piece, to_width
from ..io.files import File
from ..io.images import is_image_file
from ..io.pieces import NeedsGeneralReader
from ..io.scanning import Rest, scan_files, stands_alone
from ..io.table import Table
from ..io.text import count_numbers, number, whole_number
from .column_map import ColumnMap, columns_remedy, given_columns, map_columns, names_a_box
from .context import ReadContext
from .headers import Header, is_of_one_image
from .raw import RawAnnotations
from .registry import TABLE
from .results_names import is_results_name
from .sample import Claim, Sample
from .tables import Places, boxes_in

_HEAD_LINES = 1100  # the header and the order of the columns are decided from these
_HEAD_BYTES = 1 << 20


def accept(sample: Sample) -> Claim:
    context, rows = sample.context, sample.box_rows
    columns = given_columns(context) or map_columns(sample.header, context.is_detections)
    if sample.suffix == ".txt":
        if not (sample.alone and rows) or is_results_name(sample.file):
            return Claim.NO
        if columns:  # without a class, detections may be those of the one in the file's name
            return Claim.when(
                columns.image and ("class" in columns.at or not context.is_detections)
            )
        by_path = all(
            is_image_file(row[0]) and (len(row) > 6 or not context.is_detections) for row in rows
        )
        return Claim.when(
            by_path or all(_ends_in_class(row, context.is_detections) for row in rows)
        )
    if context.column_order:
        return Claim.when(columns and columns.image and (sample.named or rows))
    if columns:
        return Claim.when(not is_of_one_image(sample.header, rows, context.is_detections))
    headerless = rows and len(rows[0]) in (6, 7) and count_numbers(rows[0][1:5]) == 4
    named = sample.named and sample.file.suffix in TABLE
    return Claim.when(
        any(_ends_in_class(row, context.is_detections) for row in rows), headerless or named
    )


def _ends_in_class(row: list[str], is_detections: bool) -> bool:
    """Whether it is path,x1,y1,x2,y2,class with a word for the class, and perhaps a score."""
    fits = len(row) in (6, 6 + is_detections) and count_numbers(row[1:5]) == 4
    return fits and count_numbers(row[5:]) < len(row[5:]) and row[-1].lower() != "difficult"


def read(files: Mapping[str, File], context: ReadContext) -> RawAnnotations:
    (file,) = files.values()
    raw = _scanned(file, context)
    return whole_set(table_of_boxes(file, context), context, "CSV") if raw is None else raw


def table_of_boxes(file: File, context: ReadContext) -> Table:
    def is_header(cells: Sequence[str]) -> bool:
        if context.column_order:
            return sum(map(bool, cells)) >= 4 and not count_numbers(cells)
        return names_a_box(cells, context.is_detections)

    encoding = context.options.encoding
    return read_table(file, is_header, encoding=encoding, findings=context.findings, numbers=4)


def _scanned(file: File, context: ReadContext) -> RawAnnotations | None:
    """Read a large table's head in the general way, and the rest with the scanner."""
    *lines, rest = (start := file.head(_HEAD_BYTES)).split(b"\n", _HEAD_LINES)
    data = start[: len(start) - len(rest)]
    trial = replace(context, findings=Findings(keep_going=True))
    if len(lines) < _HEAD_LINES or data.count(b"\r") != data.count(b"\r\n"):
        return None
    try:
        head = table_of_boxes(File(file.path, file.label, data), trial)
        alone = stands_alone(data.removeprefix(BOM_UTF8), head.separator or "")
        if len(head.rows) < _HEAD_LINES / 2 or not alone:
            return None
        header = header_of(head, context)
    except InputError:
        return None
    wanted = header.wanted._replace(width=len(head.rows[0]))
    if len(wanted.box) != 4 or not head.separator:
        return None

    def whole(_: int) -> Table:
        raise NeedsGeneralReader

    def piece(_: int, text: str, line: int) -> Table:
        return to_width(split_piece(text, line, head), wanted.width, trial.findings)

    try:
        rest_of_file = Rest(len(data), len(lines) + 1, head)
        table = scan_files([file], wanted, head.separator, whole, piece, rest_of_file)
    except NeedsGeneralReader:
        return None
    context.findings.absorb(trial.findings)
    return _annotations(table, head, header, context, "CSV")


def whole_set(rows: Table, context: ReadContext, what: str) -> RawAnnotations:
    header = header_of(rows, context)
    return _annotations(from_rows(rows, header.wanted), rows, header, context, what)


def header_of(head: Table, context: ReadContext) -> Header:
    """Return the columns that a flag, the header or the first rows give."""
    names = context.column_order or head.header or _by_position(head, context)
    given = given_columns(context) or (
        None if head.header else map_columns(names, context.is_detections)
    )
    header, width = Header(names, context, given), len(head.rows[0]) if head.rows else len(names)
    wanted = header.wanted
    if max(*wanted.box, *wanted.numbers, *wanted.texts, 0) >= width:
        cause = f"the table has only {width} columns"
    elif "x3" in header.columns.at and not header.columns.more:
        cause = (
            "the table has four corners for each box, but the columns are not named x1, y1 to x4, "
            "y4"
        )
    elif "mask" in header.columns.at and context.iou_type == "segm":
        cause = "masks cannot be read from a table"
        remedy = Phrase("Save them as COCO JSON, or use only the boxes with {iou_type:bbox}.")
        raise Place(head.file).error("no-shapes", cause, remedy)
    else:
        return header
    raise Place(head.file).error("columns", cause, columns_remedy(context))


def places_in(head: Table) -> Places:
    without_rows = replace(head, rows=[])
    return lambda _, line: replace(without_rows, lines=[line]).place(0)


def _annotations(
    table: ColumnTable, head: Table, header: Header, context: ReadContext, what: str
) -> RawAnnotations:
    places = places_in(head)
    if not (columns := header.choose(table, places)).image:
        cause = "the table has no image column"
        raise Place(head.file).error("columns", cause, columns_remedy(context))
    table = _without_remarks(table, columns, places, context)
    raw = boxes_in(table, columns, context, what, places, background_rows=True)
    names, image = merged([name.replace("\\", "/") for name in raw.images], raw.image)
    sizes = raw.sizes if len(names) == len(raw.images) else None
    raw = replace(raw, images=names, image=image, file_names=names, sizes=sizes)
    raw = raw.declaring(lists_empty_images=False)
    open_images = head.find("ImageID") is not None and head.find("LabelName") is not None
    if open_images or columns.layout == "cxcywh":
        raw = replace(raw, normalised=looks_normalised(raw.values))
    if open_images:
        raw = replace(raw, labels=ImageLabels("open-images")).declaring(benchmark="open-images")
    return raw if context.is_detections else raw.with_short_ids()


def _by_position(table: Table, context: ReadContext) -> list[str]:
    """Without a header: path,x1,y1,x2,y2,class, and a score before or after the class."""
    rows = list(islice((row for row in table.rows if "".join(row[1:]).strip()), _HEAD_LINES // 2))
    width, last = len(rows[0]) if rows else 6, ["class"]
    fits = width == 6 or (width == 7 and context.is_detections)
    if fits and width == 7:
        scores = [n for n in (5, 6) if _are_scores([row[n] for row in rows])]
        fits, last = len(scores) == 1, ["score", "class"] if scores == [5] else ["class", "score"]
    label = 5 + last.index("class")
    if fits and rows and all(number(row[label]) is not None for row in rows):
        # With numbers for classes, the class could as well come before the box.
        numbers = np.array([[number(cell) for cell in row[1:6]] for row in rows], np.float64)
        class_first = not (numbers[:, 0] % 1).any() and (numbers[:, 3:] >= numbers[:, 1:3]).all()
        fits = not class_first and all(whole_number(row[label].strip()) is not None for row in rows)
    if not fits or (rows and number(rows[0][1]) is None):
        cause = (
            "the table has no header with known column names, and its columns are not "
            "path,x1,y1,x2,y2,class"
        )
        raise table.place(0).error("columns", cause, columns_remedy(context))
    return ["image", "xmin", "ymin", "xmax", "ymax", *last]


def _are_scores(cells: Sequence[str]) -> bool:
    values = [number(cell) for cell in cells if cell.strip()]
    return None not in values and any(value % 1 for value in values if value)


def _without_remarks(
    table: ColumnTable, columns: ColumnMap, places: Places, context: ReadContext
) -> ColumnTable:
    """A title or a footer looks like an image without objects, except that it names no image."""
    names, codes = table.texts[columns.image[-1]]
    others = np.array([not is_image_file(name) for name in names])
    if others.all() or not others.any():
        return table
    remarks = np.flatnonzero(others[codes])
    rest = (texts for n, texts in table.texts.items() if n != columns.image[-1])
    if not np.isnan(table.boxes[remarks]).all() or any(
        t.distinct[c] for t in rest for c in t.codes[remarks]
    ):
        return table
    titles = (places(0, line) for line in table.line[remarks].tolist())
    context.findings.warn("title-row", "Skipped rows that look like titles", titles, len(remarks))
    return table.take(np.flatnonzero(~others[codes]))
