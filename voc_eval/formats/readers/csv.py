"""A CSV or TSV table with a row for each box, and a column for its image."""

from collections.abc import Mapping, Sequence
from dataclasses import replace

from ..checks.numbers import looks_normalised
from ..column_map import ColumnMap, columns_remedy, given_columns, map_columns, names_a_box
from ..context import ReadContext
from ..image_names import is_picture, short_ids
from ..io.delimited import read_table, trimmed
from ..io.files import File
from ..io.table import Table
from ..io.text import count_numbers, number, whole_number
from ..layouts.results_names import is_results_name
from ..problems import Place
from ..raw import RawAnnotations, merged
from ..sample import Claim, Sample
from .headers import by_header, is_of_one_image
from .tables import boxes_in


def accept(sample: Sample) -> Claim:
    context, rows = sample.context, sample.rows
    columns = given_columns(context) or map_columns(sample.header, context.scored)
    if sample.suffix != ".txt":
        if context.column_order:
            return Claim.when(columns and columns.image and (sample.alone or sample.box_rows))
        return Claim.when(_is_headerless(sample) if not columns else not is_of_one_image(sample))
    if not (sample.alone and rows) or is_results_name(sample.file):
        return Claim.NO
    return Claim.when(
        columns.image and "class" in columns.at if columns else _is_headerless(sample)
    )


def _is_headerless(sample: Sample) -> bool:
    """Whether the rows are path,x1,y1,x2,y2,class. In a .txt, that must not be an image's boxes."""
    rows, widths = sample.box_rows, (6, 7) if sample.context.scored else (6,)
    if not rows or any(len(row) not in widths or count_numbers(row[1:5]) < 4 for row in rows):
        return False
    return all(
        is_picture(row[0])
        or (count_numbers(row[5:]) < len(row[5:]) and row[-1].lower() != "difficult")
        or (sample.suffix != ".txt" and sample.rows[0] == rows[0])
        for row in rows
    )


def read(files: Mapping[str, File], context: ReadContext) -> RawAnnotations:
    (file,) = files.values()
    return whole_set(table_of_boxes(file, context), context, "CSV")


def table_of_boxes(file: File, context: ReadContext) -> Table:
    def is_header(cells: Sequence[str]) -> bool:
        if context.column_order:
            return sum(map(bool, cells)) >= 4 and not count_numbers(cells)
        return names_a_box(cells, context.scored)

    encoding = context.options.encoding
    return read_table(file, is_header, encoding=encoding, problems=context.problems, numbers=4)


def whole_set(table: Table, context: ReadContext, what: str) -> RawAnnotations:
    by_content = by_header if table.header else _by_position
    columns = given_columns(context) or by_content(table, context)
    if not columns.image:
        cause = "no column names the image"
        raise Place(table.file).error("columns", cause, columns_remedy(context))
    check_columns(table, columns, context)
    raw = boxes_in(_without_remarks(table, columns, context), columns, context, what)
    names, image = merged([name.replace("\\", "/") for name in raw.images], raw.image)
    sizes = raw.sizes if len(names) == len(raw.images) else None
    raw = replace(raw, images=names, image=image, file_names=names, sizes=sizes)
    raw.images, raw.lists_empty_images = names if context.scored else short_ids(names), False
    open_images = table.find("ImageID") is not None and table.find("LabelName") is not None
    if open_images or columns.layout == "cxcywh":
        raw.normalised = looks_normalised(raw.values)
    if open_images and raw.crowd is not None and raw.crowd.any():
        context.problems.passed_over("Open Images' rules for group-of boxes and verified labels")
    return raw


def check_columns(table: Table, columns: ColumnMap, context: ReadContext) -> None:
    width = len(table.rows[0]) if table.rows else None
    if width is not None and max(*columns.at.values(), *columns.box, *columns.image) >= width:
        cause = f"the table has only {width} columns"
    elif "x3" in columns.at:
        cause = "the table has four corners for each box, as rotated boxes do"
    else:
        return
    raise Place(table.file).error("columns", cause, columns_remedy(context))


def _by_position(table: Table, context: ReadContext) -> ColumnMap:
    """Without a header: path,x1,y1,x2,y2,class, and a score before or after the class."""
    rows = [row for row in table.rows if any(cell.strip() for cell in row[1:])]
    width = len(rows[0]) if rows else 6
    at = {"class": 5}
    fits = width == 6 or (width == 7 and context.scored)
    if fits and width == 7:
        scores = [n for n in (5, 6) if _are_scores([row[n] for row in rows[:1000]])]
        if fits := len(scores) == 1:
            at = {"score": scores[0], "class": 11 - scores[0]}
    if fits and rows and all(number(row[at["class"]]) is not None for row in rows[:1000]):
        # With numbers for classes, the class could as well come before the box.
        second, last = ({row[n] for row in rows} for n in (1, at["class"]))
        fits = len(last) < len(second) and all(whole_number(c.strip()) is not None for c in last)
        message = "The table has no header, and its class is guessed to follow the box"
        if fits:
            flag = context.flag("columns")
            context.problems.note("guessed-columns", f"{message} (see {flag})", [table.file])
    if not fits or (rows and number(rows[0][1]) is None):
        cause = "the table has no header with the usual names, and is not path,x1,y1,x2,y2,class"
        raise table.place(0).error("columns", cause, columns_remedy(context))
    return ColumnMap(at, [1, 2, 3, 4], "xyxy", width, [0])


def _are_scores(cells: Sequence[str]) -> bool:
    values = [number(cell) for cell in cells]
    return None not in values and any(value % 1 for value in values if value)


def _without_remarks(table: Table, columns: ColumnMap, context: ReadContext) -> Table:
    """A title or a footer looks like an image without objects, except that it names no picture."""
    names = table.texts(columns.image[-1])
    others = {name for name in set(names) if not is_picture(name)}
    if not others or len(others) == len(set(names)):
        return table
    remarks = [n for n, name in enumerate(names) if name in others]
    if any("".join(trimmed(table.rows[n])).strip() != names[n] for n in remarks):
        return table
    places = map(table.place, remarks)
    context.problems.note("title-row", "Rows were taken for titles", places, len(remarks))
    return table.without(set(remarks))
