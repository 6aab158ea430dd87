"""Text with a box on each line, whose columns are known: from a format, a header or a flag."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace

from ...progress import track
from ..column_map import ColumnMap, map_columns, names_a_box
from ..context import ReadContext
from ..io import limits
from ..io.delimited import BLANKS, split_text, trimmed
from ..io.files import File
from ..io.size_guards import screen_boxes
from ..io.table import Table
from ..io.text import count_numbers, number, read_text
from ..raw import RawAnnotations, concatenate
from .tables import boxes_in, no_boxes


def split_lines(file: File, context: ReadContext, limit: int = limits.IMAGE_FILE_BYTES) -> Table:
    """Return the lines as rows of any width, without empty cells at their ends."""

    def is_header(cells: Sequence[str]) -> bool:
        return _is_title(cells) and names_a_box(cells, context.scored)

    text = read_text(file, context.options.encoding, limit)
    screen_boxes(text, file.label, limits.LINES_PER_BOX, 4)
    table = split_text(text, file.label, context.problems, is_header, _is_title)
    if table.separator == "\t":  # tabs may only align the numbers
        table.rows = [[cell.strip() for cell in row if cell.strip()] for row in table.rows]
    elif table.separator != BLANKS:
        table.rows = [trimmed([cell.strip() for cell in row]) for row in table.rows]
    table.background_rows = False
    return table


def is_prose(rows: Sequence[Sequence[str]]) -> bool:
    """Say whether the rows are notes or a list of names, rather than damaged boxes."""
    return bool(rows) and all(
        count_numbers(cells) < 2 or (len(cells) == 2 and cells[1] in ("-1", "0", "1"))
        for cells in rows
    )


def _is_title(cells: Sequence[str]) -> bool:
    """A damaged first line still has numbers, and must be refused rather than passed over."""
    numbers = count_numbers(cells)
    if cells[0].startswith(("#", "//")):
        return cells[0] in ("#", "//") or cells[0].startswith("# ") or numbers < 4
    if len(cells) == 2 and cells[1].isdigit():  # as in "Run 7"
        return numbers == 1
    return not numbers or numbers < min(3, len(cells) - 1)


def aligned(table: Table, columns: ColumnMap, context: ReadContext) -> Table:
    """Give every row the width of the columns. A name with spaces fills several cells."""
    width, rows, bad = columns.width, list(table.rows), set()
    needed = [*columns.box, *(n for role, n in columns.at.items() if role != "difficult")]
    name_at = columns.image[-1] if columns.image else columns.at.get("class")
    for n, cells in enumerate(rows):
        if (extra := len(cells) - width) == 0:
            continue
        if extra < 0 and len(cells) > max(needed):  # the last columns are not read
            rows[n] = cells + [""] * -extra
        elif (
            extra > 0 and name_at is not None and (columns.image or number(cells[name_at]) is None)
        ):
            end = name_at + extra + 1
            rows[n] = [*cells[:name_at], " ".join(cells[name_at:end]), *cells[end:]]
        else:
            bad.add(n)
    for n in sorted(bad):
        cause = f"the line has {len(rows[n])} fields, not {width}"
        if len(bad) == len(rows) > 2:  # skipping them would leave nothing
            remedy = f"List its fields with {context.flag('columns')}, with - for one to pass over."
            raise table.place(n).error("bad-line", cause, remedy)
        context.bad_box(table.place(n), "bad-line", cause)
    return replace(table, rows=rows, header=[]).without(bad)


def read_images(
    files: Mapping[str, File],
    names: str,
    context: ReadContext,
    what: str,
    objects: Callable[[Table], Table],
) -> RawAnnotations:
    """Read a file for each image, with the named columns. `objects` picks the rows that count."""
    columns = map_columns(names.split(), context.scored)
    assert columns is not None
    parts = []
    for image, file in track(files.items(), "Reading labels", len(files)):
        part = no_boxes(what, [image])
        with context.problems.attempt():
            if is_prose((table := split_lines(file, context)).rows):
                context.problems.unread(file.label)
                continue
            table = objects(aligned(table, columns, context))
            part = boxes_in(table, columns, context, what, image)
        parts.append(part)
    return concatenate(parts or [no_boxes(what, [])])
